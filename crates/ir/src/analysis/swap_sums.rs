//! Recognising a loop around a compare-and-swap that only adds a float, which is what `atomicAdd` is compiled to.
//!
//! One atomic addition does what such a loop does when its first try succeeds. The two are equal only if a try that
//! fails is of no consequence: the lane is sure to try again, with the value that it found, and keeps nothing else.
//!
//! ```text
//! loop(before, loop):
//!     %mask = Phi %entering, %failed
//!     %expected = Phi %first, %found
//!     %found = Atomic(CompareSwap) %mask, %address, (FloatAdd %expected, %addend), %expected
//!     %failed = And %mask, (not (Equal %found, %expected))
//!     branch (Any %failed), loop, after
//! ```

use semantics::AtomicKind;

use crate::Primitive::{And, Equal, FloatAdd, High, Low, Or, Pack, Select, Xor};
use crate::analysis::upstream;
use crate::{AccessOperands, Block, Effect, Graph, LiftedKernel, Operator, Terminator, Value, Width};

/// The most truth values that a loop's masks may be made of.
const MOST_ATOMS: usize = 12;

pub struct SwapSum {
    /// The compare-and-swap.
    pub swap: Value,
    pub addend: Value,
    /// The value that the swap expects, and then each of its halves, with the like part of what it found.
    pub expected_and_found: [(Value, Value); 3],
    /// Whether a lane's try has succeeded.
    pub success: Value,
    /// Whether any lane tries again.
    pub vote: Value,
}

impl SwapSum {
    /// Matches a loop of this one block. It may add pure values to the graph.
    pub fn find(kernel: &mut LiftedKernel, block: Block) -> Option<Self> {
        let data = &kernel.graph[block];
        if data.predecessors.len() != 2 || !data.predecessors.contains(&block) {
            return None;
        }
        let is_marker = |effect: &Value| {
            use Effect::*;
            matches!(kernel.effect(*effect), Some(AnyActive | AwaitStores | AwaitMemory | Fence))
        };
        let accesses: Vec<Value> = data.effects.iter().copied().filter(|it| !is_marker(it)).collect();
        let [swap] = accesses[..] else { return None };
        let Effect::Atomic(access, atomic) = *kernel.effect(swap)? else { return None };
        let graph = &mut kernel.graph;
        let AccessOperands { mask, address, in_range, data } = graph.access_operands(swap);
        let (AtomicKind::CompareSwap, &[new_low, new_high, expected_low, expected_high]) = (atomic.kind, data) else {
            return None;
        };
        graph.place = graph[swap].place;
        let (result, is_wide) = ([0, 4].map(|offset| graph.field(swap, offset, Width::W32)), access.bytes == 8);
        let whole = |graph: &mut Graph, [low, high]: [Value; 2]| if is_wide { graph.pack(low, high) } else { low };
        let [new, expected, found] =
            [[new_low, new_high], [expected_low, expected_high], result].map(|halves| whole(graph, halves));
        let terms: [Value; 2] = graph.made_by(FloatAdd, new)?;
        let addend = terms[1 - terms.iter().position(|&term| term == expected)?];

        let retry = Retry { graph, block, mask, expected, found, result };
        // A lane that is out of range would find zero, and not what memory holds.
        let is_in_range = graph.constant_of(in_range).is_some_and(|room| room >= access.bytes.into());
        let is_steady = [addend, address].iter().all(|&value| !retry.changes(value));
        if !is_in_range || !is_steady || !retry.keeps_only_what_it_found() {
            return None;
        }
        let [success, vote] = retry.only_way_out()?;
        let expected_and_found =
            [(expected, found), (expected_low, result[0]), (expected_high, result[usize::from(is_wide)])];
        Some(Self { swap, addend, expected_and_found, success, vote })
    }
}

/// A block that branches to itself, and the operands and results of its compare-and-swap.
struct Retry<'a> {
    graph: &'a Graph,
    block: Block,
    mask: Value,
    expected: Value,
    found: Value,
    result: [Value; 2],
}

impl Retry<'_> {
    fn changes(&self, value: Value) -> bool {
        let home = |value: Value| match self.graph[value].op {
            Operator::Phi(block) | Operator::Effect { block, .. } => Some(block),
            _ => None,
        };
        upstream(self.graph, [value], |value| home(value).is_none()).into_iter().any(|it| home(it) == Some(self.block))
    }

    /// What a phi of the loop becomes for the next try, in the lanes that have just tried.
    fn next(&self, phi: Value) -> Value {
        let next = self.graph[phi].args[self.graph.edge(self.block, self.block)];
        self.graph
            .made_by::<3>(Select, next)
            .filter(|&[mask, ..]| mask == self.mask)
            .map_or(next, |[_, tried, _]| tried)
    }

    /// Nothing counts the tries, or remembers an earlier one.
    fn keeps_only_what_it_found(&self) -> bool {
        let graph = self.graph;
        let is_of_this_try = |phi: Value| {
            let is_open = |value: Value| matches!(graph[value].op, Operator::Primitive(..)) && self.changes(value);
            let mut sources = upstream(graph, [self.next(phi)], is_open).into_iter().filter(|&value| !is_open(value));
            sources.all(|value| value == self.expected || self.result.contains(&value) || !self.changes(value))
        };
        let next = || self.next(self.expected);
        graph[self.expected].op == Operator::Phi(self.block)
            && (next() == self.found || graph.made_by(Pack, next()) == Some(self.result))
            && graph[self.block].phis.iter().all(|&phi| is_mask(graph, phi) || is_of_this_try(phi))
    }

    /// The test for success and the vote to go on, if a try that succeeds is the lane's last, and one that fails changes
    /// no mask.
    fn only_way_out(&self) -> Option<[Value; 2]> {
        let graph = self.graph;
        let Terminator::Branch(condition, [first, _]) = graph[self.block].terminator else { return None };
        let (vote, is_inverted) = graph.made_by_constant(Xor, condition).map_or((condition, false), |it| (it.0, true));
        if graph[vote].op != Operator::Any
            || graph[self.mask].op != Operator::Phi(self.block)
            || (first == self.block) == is_inverted
        {
            return None;
        }
        let (goes_on, edge) = (graph[vote].args[0], graph.edge(self.block, self.block));
        let masks: Vec<Value> = graph[self.block].phis.iter().copied().filter(|&it| is_mask(graph, it)).collect();
        // What the loop does not change is taken as it is, since it may be computed in any number of steps.
        let is_logic = |value| is_logic(graph, value) && self.changes(value);
        let roots = masks.iter().flat_map(|&phi| [phi, graph[phi].args[0], graph[phi].args[1]]).chain([goes_on]);
        let is_atom = |&value: &Value| !is_logic(value) && constant_bit(graph, value).is_none();
        let atoms: Vec<Value> = upstream(graph, roots, is_logic).into_iter().filter(is_atom).collect();
        let is_success = |&value: &Value| {
            graph
                .made_by(Equal, value)
                .is_some_and(|it| it == [self.found, self.expected] || it == [self.expected, self.found])
        };
        let success = atoms.iter().copied().find(is_success)?;
        let is_right = |choice: u32| {
            let holds = |value| evaluate(graph, value, &atoms, choice);
            // Every try starts as the first did, if none that fails changes anything.
            let keeps = |edge: usize| masks.iter().all(|&phi| holds(phi) == holds(graph[phi].args[edge]));
            match holds(self.mask) && !holds(success) {
                _ if !keeps(1 - edge) => true,
                true => keeps(edge) && holds(goes_on),
                false => !holds(graph[self.mask].args[edge]) && !holds(goes_on),
            }
        };
        (atoms.len() <= MOST_ATOMS && (0..1 << atoms.len()).all(is_right)).then_some([success, vote])
    }
}

/// A mask may also be kept in a scalar, as a bit for each lane. A scalar that is none fails the test of masks.
fn is_mask(graph: &Graph, phi: Value) -> bool {
    graph[phi].width == Width::Bool || !graph[phi].varying
}

fn is_logic(graph: &Graph, value: Value) -> bool {
    matches!(graph[value].op, Operator::Primitive(And | Or | Xor | Low | High, _) | Operator::Ballot)
}

fn constant_bit(graph: &Graph, value: Value) -> Option<bool> {
    graph.constant_of(value).filter(|&bits| bits == 0 || bits == graph[value].width.ones()).map(|bits| bits != 0)
}

/// One lane's bit of a mask, where `choice` has a bit for each atom.
fn evaluate(graph: &Graph, value: Value, atoms: &[Value], choice: u32) -> bool {
    let side = |index: usize| evaluate(graph, graph[value].args[index], atoms, choice);
    if let Some(index) = atoms.iter().position(|&atom| atom == value) {
        return choice >> index & 1 != 0;
    }
    match graph[value].op {
        Operator::Primitive(And, _) => side(0) && side(1),
        Operator::Primitive(Or, _) => side(0) || side(1),
        Operator::Primitive(Xor, _) => side(0) != side(1),
        _ => constant_bit(graph, value).unwrap_or_else(|| side(0)),
    }
}
