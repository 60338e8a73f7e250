//! A scalar that only one side of an `if` defines holds, on the other, whatever was last in its register. Often that
//! is a mask, whose ballot would then seem to be needed and keep the threads in lock step.
//!
//! Whenever some lane takes the `if`, every lane sees the value from inside it. So no lane can count on the older one,
//! unless the inside has merely brought it back.

use ir::Primitive::Xor;
use ir::{Block, Effect, Kernel, Op, Terminator};

use crate::record::Own;

pub fn forget(kernel: &mut Kernel) {
    let is_mask = derived_from(kernel, |op, _| *op == Op::Ballot);
    let may_restore = derived_from(kernel, |op, effect| {
        matches!(op, Op::Ballot | Op::ReadLane) || matches!(effect, Some(Effect::Load(_)))
    });
    for block in kernel.cfg.order.clone() {
        let Some((join, skip)) = skipping_edge(kernel, block) else { continue };
        let graph = &mut kernel.graph;
        for phi in graph[join].phis.clone() {
            let [stale, inside] = [skip, 1 - skip].map(|edge| graph[phi].args[edge]);
            if !graph[phi].varying && is_mask[stale.index()] && !may_restore[inside.index()] {
                graph[phi].args[skip] =
                    if graph.is_constant(inside) { inside } else { graph.undefined(graph[phi].width) };
            }
        }
    }
}

/// For each value, whether it is a source or a scalar number that is computed from one.
fn derived_from(kernel: &Kernel, is_source: impl Fn(&Op, Option<&Effect>) -> bool) -> Vec<bool> {
    let (graph, mut changed) = (&kernel.graph, true);
    let mut found = vec![false; graph.value_count()];
    while std::mem::take(&mut changed) {
        for &value in &kernel.live {
            let node = &graph[value];
            let inherits =
                !node.varying && node.width != ir::Width::Bool && node.args.iter().any(|arg| found[arg.index()]);
            let is_found = inherits || is_source(&node.op, kernel.effect(value));
            changed |= is_found && !std::mem::replace(&mut found[value.index()], true);
        }
    }
    found
}

/// If the block skips an `if` when no lane is active: where that ends, and which of the two edges there is the skip.
fn skipping_edge(kernel: &Kernel, block: Block) -> Option<(Block, usize)> {
    let graph = &kernel.graph;
    let Terminator::Branch(condition, [yes, no]) = graph[block].terminator else { return None };
    let (answer, [inside, mut join]) =
        graph.made_by_constant(Xor, condition).map_or((condition, [yes, no]), |(answer, _)| (answer, [no, yes]));
    let test = *graph[answer].args.first().filter(|_| matches!(graph[answer].op, Op::Field(_)))?;
    let mut from = block;
    while let (&Terminator::Jump(next), [_], []) =
        (&graph[join].terminator, &graph[join].predecessors[..], &graph[join].effects[..])
    {
        (from, join) = (join, next);
    }
    let [first, second] = graph[join].predecessors[..] else { return None };
    let other = if first == from { second } else { first };
    let is_if = Own::of(kernel, test) == Some(Own::AnyActive)
        && graph[inside].predecessors.len() == 1
        && kernel.cfg.dominates(inside, other)
        && !kernel.cfg.is_back_edge(other, join);
    is_if.then(|| (join, graph.edge(from, join)))
}
