//! Where a kernel's `__shared__` variables lie.
//!
//! The debug information gives them no addresses, so this repeats what LLVM does. The result is believed only if it has
//! the size that the kernel asks for, and no other choice of variables has that size too.

use std::cmp::Reverse;

use crate::{Declarations, Variable, Variables, span};

/// Every subset of the doubtful variables is tried, up to this many of them.
const MOST_DOUBTFUL: usize = 10;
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

fn only_fit(sure: &[&Variable], doubtful: &[&Variable], bytes: u64) -> Option<Variables> {
    let subsets = if doubtful.len() <= MOST_DOUBTFUL { 1u32 << doubtful.len() } else { 0 };
    let layouts = (0..subsets).map(|subset| {
        let chosen = (0..).zip(doubtful).filter(|(index, _)| subset >> index & 1 != 0).map(|(_, variable)| variable);
        laid_out(sure.iter().chain(chosen).copied().collect())
    });
    // Dynamic LDS follows at its own alignment.
    let fits = |end: u64| [1, 4, 8, WIDEST_ACCESS].iter().any(|&it| end.checked_next_multiple_of(it) == Some(bytes));
    let mut fitting = layouts.filter(|layout| layout.0.last().is_some_and(|last| fits(last.addresses.end)));
    let first = fitting.next()?;
    let outline =
        |layout: &Variables| Vec::from_iter(layout.0.iter().map(|it| (it.addresses.clone(), it.name.clone())));
    fitting.all(|other| outline(&other) == outline(&first)).then_some(first)
}

/// Each next variable is the one that needs the least padding, then the most aligned, then the largest, and then the
/// first by its mangled name.
fn laid_out(mut left: Vec<&Variable>) -> Variables {
    let size = |variable: &Variable| variable.addresses.end - variable.addresses.start;
    let alignment = |variable: &Variable| {
        let declared = variable.shape.as_ref().map_or(1, |shape| shape.alignment);
        declared.max(size(variable).min(WIDEST_ACCESS).next_power_of_two())
    };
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
