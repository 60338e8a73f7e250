//! A scalar that only one side of an `if` defines holds, on the other, whatever was last in its register. Often that
//! is a mask, whose ballot would then seem to be needed and keep the threads in lock step.
//!
//! Whenever some lane takes the `if`, every lane sees the value from inside it. So no lane can count on the older one,
//! unless the inside has merely brought it back.
//!
//! ```text
//! before:
//!     %stale = Ballot %mask
//!     branch %is_any_lane_active, inside, join
//! join(before, inside):
//!     %scalar = Phi %stale, %defined_inside  =>  %scalar = Phi undefined, %defined_inside
//! ```

use ir::Primitive::Xor;
use ir::{Block, Effect, LiftedKernel, Operator, Terminator, Value, downstream};
use rustc_hash::FxHashMap;

pub fn forget(kernel: &mut LiftedKernel) {
    let is_mask = derived_from(kernel, |value| kernel.graph[value].op == Operator::Ballot);
    // A register may hold a mask on one path and a number on another.
    let is_number = derived_from(kernel, |value| {
        let is_plain = |arg: &Value| !is_mask[arg.index()] && !kernel.graph.is_constant(*arg);
        matches!(kernel.graph[value].op, Operator::Phi(_))
            && is_mask[value.index()]
            && kernel.graph[value].args.iter().any(is_plain)
    });
    let mut may_restore = derived_from(kernel, |value| {
        matches!(kernel.graph[value].op, Operator::Ballot | Operator::ReadLane)
            || matches!(kernel.effect(value), Some(Effect::Load(_)))
    });
    let (earliest, mut settled) = (kernel.cfg.earliest_blocks(&kernel.graph, &kernel.live), FxHashMap::default());
    // From the innermost `if` outwards.
    for block in kernel.cfg.order.clone().into_iter().rev() {
        let Some((join, skip)) = skipping_edge(kernel, block) else { continue };
        let graph = &mut kernel.graph;
        for phi in graph[join].phis.clone() {
            let [stale, inside] = [skip, 1 - skip].map(|edge| graph[phi].args[edge]);
            let inside = settled.get(&inside).copied().unwrap_or(inside);
            let is_stale = is_mask.get(stale.index()) == Some(&true) && may_restore.get(inside.index()) == Some(&false);
            if graph[phi].varying || !is_stale {
                continue;
            }
            if kernel.cfg.dominates(earliest[inside.index()], block) {
                graph[phi].args.fill(inside);
                settled.insert(phi, inside);
            } else if !is_number[stale.index()] {
                graph[phi].args[skip] = graph.undefined(graph[phi].width);
                may_restore[phi.index()] = false;
            }
        }
    }
}

/// For each value, whether it is a source or a scalar number that is computed from one.
fn derived_from(kernel: &LiftedKernel, is_source: impl Fn(Value) -> bool) -> Vec<bool> {
    let graph = &kernel.graph;
    downstream(kernel, is_source, |value| !graph[value].varying && graph[value].width != ir::Width::Bool)
}

/// If the block skips an `if` when no lane is active: where that ends, and which of the two edges there is the skip.
fn skipping_edge(kernel: &LiftedKernel, block: Block) -> Option<(Block, usize)> {
    let graph = &kernel.graph;
    let Terminator::Branch(condition, [yes, no]) = graph[block].terminator else { return None };
    let (answer, [inside, mut join]) =
        graph.made_by_constant(Xor, condition).map_or((condition, [yes, no]), |(answer, _)| (answer, [no, yes]));
    let test = *graph[answer].args.first().filter(|_| matches!(graph[answer].op, Operator::Field(_)))?;
    let mut from = block;
    while let (&Terminator::Jump(next), [_], []) =
        (&graph[join].terminator, &graph[join].predecessors[..], &graph[join].effects[..])
    {
        (from, join) = (join, next);
    }
    let [first, second] = graph[join].predecessors[..] else { return None };
    let other = if first == from { second } else { first };
    let is_if = kernel.effect(test) == Some(&Effect::AnyActive)
        && graph[inside].predecessors.len() == 1
        && kernel.cfg.dominates(inside, other)
        && !kernel.cfg.is_back_edge(other, join);
    is_if.then(|| (join, graph.edge(from, join)))
}
