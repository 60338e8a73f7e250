//! Where a kernel's `__shared__` variables lie.
//!
//! The debug information gives them no addresses, so this repeats what LLVM does. The result is believed only if it has
//! the size that the kernel asks for, and no other choice of variables has that size too.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::declarations::EntryId;
use crate::{Declarations, Variable, Variables, span};

/// Every subset of the doubtful variables is tried, up to this many of them.
const MOST_DOUBTFUL: usize = 10;
const MOST_LAYOUTS: usize = 1 << 13;
/// LLVM aligns a variable to its size, up to this.
const WIDEST_ACCESS: u64 = 16;

impl Declarations {
    /// `bytes` is the size of the kernel's static LDS. A function that was not inlined has its variables in another
    /// block, so if the kernel `makes_calls`, only those that are surely its own can be placed.
    pub fn shared_variables(&self, entry: u64, bytes: u64, makes_calls: bool) -> Variables {
        let Some(kernel) = self.functions.get(&entry).filter(|_| bytes > 0) else { return Variables::default() };
        let those = |is_chosen: &dyn Fn(Option<_>) -> bool| -> Vec<_> {
            self.shared.iter().filter(|(owner, _)| is_chosen(*owner)).map(|(_, variable)| variable).collect()
        };
        let own = those(&|owner| owner.is_some_and(|owner| kernel.origins.contains(&owner)));
        let ownerless = those(&|owner| owner.is_none() && !makes_calls);
        // The compiler may also have dropped some of the kernel's own.
        let choices = [(&own[..], &[][..]), (&own, &ownerless), (&[], &own)];
        choices.into_iter().find_map(|(sure, doubtful)| only_fit(sure, doubtful, bytes)).unwrap_or_default()
    }
}

/// Where LLVM may have put a variable.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Nowhere,
    Kernels,
    /// This comes first, and is the same in all kernels that have it.
    Modules,
}

impl Declarations {
    /// The same with the variables of the functions that the kernel calls, as far as all layouts that fit agree on them.
    /// `callers` gives the kernels with static LDS that can reach a function. `is_alone` says that there is no other.
    pub fn agreed_shared_variables(
        &self,
        (entry, bytes): (u64, u64),
        is_alone: bool,
        callers: &dyn Fn(u64) -> Vec<u64>,
    ) -> Variables {
        use Block::{Kernels, Modules, Nowhere};
        // For each variable of a function: the kernels that have it themselves or in a callee, and those of the second kind.
        let users = |owner: EntryId| {
            let holders = self.functions.iter().filter(|(_, function)| function.origins.contains(&owner));
            let pairs =
                Vec::from_iter(holders.flat_map(|(&code, _)| callers(code).into_iter().map(move |it| (it, code))));
            let indirect = pairs.iter().filter(|(kernel, code)| kernel != code).map(|&(kernel, _)| kernel);
            (pairs.iter().any(|&(kernel, _)| kernel == entry), BTreeSet::from_iter(indirect))
        };
        let uses: Vec<_> = self.shared.iter().map(|(owner, _)| owner.map(users)).collect();
        // LLVM gives the module's block to the variables with one set of several kernels.
        let sets: BTreeSet<_> = uses.iter().flatten().map(|(_, set)| set).filter(|set| set.len() > 1).collect();
        let is_settled = sets.len() == 1 && uses.iter().all(Option::is_some);
        let choices = |may_be_dropped: bool| -> Vec<(&Variable, Vec<Block>)> {
            let blocks = |used: &Option<(bool, BTreeSet<u64>)>| match used {
                None if is_alone => Some(vec![Kernels, Nowhere]),
                None => Some(vec![Kernels, Modules, Nowhere]),
                Some((false, _)) => None,
                Some((true, set)) if set.len() < 2 => Some(vec![Kernels]),
                Some(_) => Some(if is_settled { vec![Modules] } else { vec![Kernels, Modules] }),
            };
            let chosen = self.shared.iter().zip(&uses).filter_map(|((_, it), used)| Some((it, blocks(used)?, used)));
            let dropped = |used: &Option<_>| (may_be_dropped && used.is_some()).then_some(Nowhere);
            chosen.map(|(it, blocks, used)| (it, blocks.into_iter().chain(dropped(used)).collect())).collect()
        };
        [false, true].into_iter().find_map(|it| agreement(&choices(it), bytes)).unwrap_or_default()
    }
}

/// `None` if no layout fits.
fn agreement(choices: &[(&Variable, Vec<Block>)], bytes: u64) -> Option<Variables> {
    let count = choices.iter().try_fold(1usize, |count, (_, blocks)| count.checked_mul(blocks.len()));
    let layouts = (0..count.filter(|&count| count <= MOST_LAYOUTS)?).map(|mut number| {
        let mut pick = |blocks: &[Block]| {
            blocks[{
                let all = number;
                number /= blocks.len();
                all % blocks.len()
            }]
        };
        let picked: Vec<_> = choices.iter().map(|(variable, blocks)| (*variable, pick(blocks))).collect();
        let block = |block| laid_out(picked.iter().filter(|it| it.1 == block).map(|it| it.0).collect()).0;
        let (mut first, second) = (block(Block::Modules), block(Block::Kernels));
        let end = first.last().map_or(0, |last| last.addresses.end);
        let start = end.checked_next_multiple_of(second.iter().map(alignment).max().unwrap_or(1)).unwrap_or(u64::MAX);
        let moved =
            |it: Variable| Variable { addresses: span(start.saturating_add(it.addresses.start), size(&it)), ..it };
        first.extend(second.into_iter().map(moved));
        Variables(first)
    });
    layouts.filter(|layout| fits(layout, bytes)).reduce(|mut agreed, other| {
        let is_same =
            |a: &Variable, b: &Variable| (&a.addresses, &a.name, &a.function) == (&b.addresses, &b.name, &b.function);
        agreed.0.retain(|variable| other.0.iter().any(|it| is_same(it, variable)));
        agreed
    })
}

/// Dynamic LDS follows at its own alignment.
fn fits(layout: &Variables, bytes: u64) -> bool {
    let ends_well =
        |end: u64| [1, 4, 8, WIDEST_ACCESS].iter().any(|&it| end.checked_next_multiple_of(it) == Some(bytes));
    layout.0.last().is_some_and(|last| ends_well(last.addresses.end))
}

fn size(variable: &Variable) -> u64 {
    variable.addresses.end - variable.addresses.start
}

fn alignment(variable: &Variable) -> u64 {
    let declared = variable.shape.as_ref().map_or(1, |shape| shape.alignment);
    declared.max(size(variable).min(WIDEST_ACCESS).next_power_of_two())
}

fn only_fit(sure: &[&Variable], doubtful: &[&Variable], bytes: u64) -> Option<Variables> {
    let subsets = if doubtful.len() <= MOST_DOUBTFUL { 1u32 << doubtful.len() } else { 0 };
    let layouts = (0..subsets).map(|subset| {
        let chosen = (0..).zip(doubtful).filter(|(index, _)| subset >> index & 1 != 0).map(|(_, variable)| variable);
        laid_out(sure.iter().chain(chosen).copied().collect())
    });
    let mut fitting = layouts.filter(|layout| fits(layout, bytes));
    let first = fitting.next()?;
    let outline =
        |layout: &Variables| Vec::from_iter(layout.0.iter().map(|it| (it.addresses.clone(), it.name.clone())));
    fitting.all(|other| outline(&other) == outline(&first)).then_some(first)
}

/// Each next variable is the one that needs the least padding, then the most aligned, then the largest, and then the
/// first by its mangled name.
fn laid_out(mut left: Vec<&Variable>) -> Variables {
    left.sort_by_cached_key(|it| {
        (Reverse((alignment(it), size(it))), it.function.clone(), format!("{}{}", it.name.len(), it.name))
    });
    let mut placed = Vec::<Variable>::new();
    loop {
        let end = placed.last().map_or(0, |last| last.addresses.end);
        let starts = left.iter().map(|variable| end.checked_next_multiple_of(alignment(variable)).unwrap_or(u64::MAX));
        let Some((start, index)) = starts.zip(0..).min() else { return Variables(placed) };
        let variable = left.remove(index);
        placed.push(Variable { addresses: span(start, size(variable)), ..variable.clone() });
    }
}
