//! Proving that no loop waits for anything.

use rustc_hash::FxHashSet;

use super::upstream;
use crate::{Block, LiftedKernel, Operator, Value};

/// Whether the number of rounds of every loop follows from the values with which a wave enters it. Then nothing that
/// another wave stores can end one.
pub fn has_only_counted_loops(kernel: &LiftedKernel) -> bool {
    kernel.cfg.order.iter().all(|&header| {
        let body = kernel.cfg.loop_body(&kernel.graph, header);
        body.is_empty() || is_counted(kernel, header, &body.into_iter().collect())
    })
}

fn is_counted(kernel: &LiftedKernel, header: Block, body: &FxHashSet<Block>) -> bool {
    let LiftedKernel { graph, cfg, .. } = kernel;
    let latches: Vec<Block> = graph[header].predecessors.iter().copied().filter(|from| body.contains(from)).collect();
    let leads_out = |block: &Block| graph[*block].terminator.successors().iter().any(|next| !body.contains(next));
    let exits: Vec<Block> = body.iter().copied().filter(leads_out).collect();
    let mut effects = body.iter().flat_map(|&block| &graph[block].effects);
    if exits.is_empty()
        || latches.iter().any(|&latch| !cfg.dominates(header, latch))
        || effects.any(|&effect| kernel.access(effect).is_some_and(|(access, _)| access.coherent))
    {
        return false;
    }

    let is_open = |value: Value| match graph[value].op {
        Operator::Phi(block) => body.contains(&block),
        Operator::Effect { .. } => false,
        _ => true,
    };
    let deciding = |blocks: &mut dyn Iterator<Item = &Block>| {
        upstream(graph, blocks.filter_map(|&block| graph[block].terminator.operand()), is_open)
    };
    let is_read_here =
        |&value: &Value| matches!(graph[value].op, Operator::Effect { block, .. } if body.contains(&block));
    if !deciding(&mut body.iter()).iter().any(is_read_here) {
        return true;
    }
    // What is read decides some branch, so no exit may depend on which way the wave went.
    let merges_ways =
        |&value: &Value| matches!(graph[value].op, Operator::Phi(block) if block != header && body.contains(&block));
    let [latch] = latches[..] else { return false };
    exits.iter().all(|&exit| cfg.dominates(exit, latch))
        && !deciding(&mut exits.iter()).iter().any(|value| is_read_here(value) || merges_ways(value))
}
