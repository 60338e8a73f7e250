//! Finding the loops that may spin until another wave stores something, and so must read memory afresh.

use rustc_hash::FxHashSet;
use semantics::Space;

use crate::{Block, Effect, LiftedKernel, MemoryAccess, Value, WaveRegister};

/// The headers of loops in which a branch depends on a read that could change from one round to the next.
pub fn polling_loops(kernel: &LiftedKernel) -> FxHashSet<Block> {
    let LiftedKernel { graph, cfg, live, .. } = kernel;
    let earliest = cfg.earliest_blocks(graph, live);
    let polls = |&header: &Block| {
        let body = FxHashSet::from_iter(cfg.loop_body(graph, header));
        let is_inside = |value: &Value| body.contains(&earliest[value.index()]);
        let mut pending: Vec<Value> = body.iter().filter_map(|&block| graph[block].terminator.operand()).collect();
        let is_spill =
            |store: &&Value| matches!(kernel.effect(**store), Some(Effect::Store(access)) if may_be_private(access));
        let spills = body.iter().flat_map(|&block| &graph[block].effects).filter(is_spill);
        let mut spilled: Vec<Value> = spills.flat_map(|&store| graph.access_operands(store).data).copied().collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !is_inside(&value) || !seen.insert(value) {
                continue;
            }
            let rereads =
                || kernel.access(value).is_some_and(|(access, address)| access.coherent || !is_inside(&address));
            let may_change = match kernel.effect(value) {
                Some(Effect::Load(access)) if access.space == Space::Lds => kernel.waves() > 1,
                Some(Effect::Load(access)) => access.space != Space::Scratch && rereads(),
                Some(Effect::LoadScalars(_)) => rereads(),
                Some(Effect::Atomic(..)) => true,
                Some(Effect::Interpret { writes, .. }) => matches!(writes.first(), Some(WaveRegister::Sgpr(_))),
                _ => false,
            };
            if may_change {
                return true;
            }
            // Unoptimised code passes what it read through scratch.
            if matches!(kernel.effect(value), Some(Effect::Load(access)) if may_be_private(access)) {
                pending.append(&mut spilled);
            }
            pending.extend(&graph[value].args);
        }
        false
    };
    cfg.order.iter().copied().filter(polls).collect()
}

fn may_be_private(access: &MemoryAccess) -> bool {
    matches!(access.space, Space::Scratch | Space::Flat)
}
