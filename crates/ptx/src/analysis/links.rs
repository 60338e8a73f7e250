//! Keeping the two warps of a wave of 64 in step, with a barrier of their own.
//!
//! That costs less than two lanes in each thread where registers are many, or where all inner loops run without a meeting.
//! It is sound only if both warps come to the same meetings.

use ir::{Block, Effect, LiftedKernel, Meetings, downstream};
use rustc_hash::FxHashSet;

use super::Tally;
use crate::record::Own;

/// A multiprocessor has few barriers, so each wave names its own by a constant.
const MOST_WAVES: u32 = 8;
/// A thread has room for two lanes of so many, and its warp then meets for nothing.
const FEW_VGPRS: u32 = 64;
/// With two lanes in each thread, twice as many stacks are resident, and larger ones overflow the cache.
const SMALL_STACK: u32 = 64;

pub enum Links {
    Tallied(Tally),
    /// Neither warp may end early, and they agree on each branch that is not left to threads.
    InStep {
        /// The blocks that branch on a scalar from memory. A race may give each warp another value of it.
        unsure: FxHashSet<Block>,
    },
}

impl Links {
    /// Gives links that keep the warps in step. A [`Tally`] may take their place.
    pub fn find(kernel: &LiftedKernel, vgprs: u32, meetings: &Meetings) -> Option<Self> {
        let LiftedKernel { graph, cfg, live, .. } = kernel;
        let parts_warps = |&value| match kernel.effect(value) {
            Some(Effect::Fail(_)) => true,
            Some(Effect::LoadScalars(access)) => access.coherent,
            _ => matches!(Own::of(kernel, value), Some(Own::WallClock | Own::Cycles)),
        };
        let meets_in = |block: &Block| graph[*block].effects.iter().any(|&effect| meetings.before(effect));
        let is_header = |&block: &Block| graph[block].predecessors.iter().any(|&from| cfg.is_back_edge(from, block));
        let loops = cfg.order.iter().filter(|it| is_header(it)).map(|&header| cfg.loop_body(graph, header));
        let innermost: Vec<_> = loops.filter(|body| !body[1..].iter().any(is_header)).collect();
        let meets_often = meetings.are_in_lds || innermost.is_empty() || innermost.iter().flatten().any(meets_in);
        let pairs_well = meets_often && vgprs <= FEW_VGPRS && kernel.shape.scratch_bytes <= SMALL_STACK;
        if kernel.waves() > MOST_WAVES || pairs_well || live.iter().any(parts_warps) {
            return None;
        }
        let is_loaded = downstream(
            kernel,
            |value| matches!(kernel.effect(value), Some(Effect::LoadScalars(_))),
            |value| !graph[value].varying && kernel.effect(value).is_none(),
        );
        let is_unsure = |block: &Block| graph[*block].terminator.operand().is_some_and(|it| is_loaded[it.index()]);
        Some(Self::InStep { unsure: cfg.order.iter().copied().filter(is_unsure).collect() })
    }

    pub fn must_agree_at(&self, block: Block) -> bool {
        matches!(self, Self::InStep { unsure } if unsure.contains(&block))
    }
}
