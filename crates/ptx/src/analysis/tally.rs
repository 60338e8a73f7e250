//! Linked warps that meet only a few times can do so at the workgroup's barrier, which does not wait for threads that have
//! ended. They then need not agree on any branch. A warp that goes round a meeting comes to the barrier on that edge
//! instead, so that all come there equally often.
//!
//! That keeps the order, since what leads to a meeting has fewer behind it than what follows. It holds nothing up for good
//! only if threads wait for each other in no other way.

use ir::{Block, Effect, LiftedKernel, Meetings};

use super::divergence::{Divergence, only_ends};

/// Each may have to be written on many edges.
const MOST_MEETINGS: u32 = 3;

pub struct Tally {
    /// How many meetings lie behind the start and the end of each block, on the way that has the most.
    behind: Vec<[u32; 2]>,
    /// Whether each block does nothing but end the wave.
    only_ends: Vec<bool>,
}

impl Tally {
    pub fn find(kernel: &LiftedKernel, meetings: &Meetings) -> Option<Self> {
        let LiftedKernel { graph, cfg, live, polling_loops, .. } = kernel;
        let pauses = |&value| matches!(kernel.effect(value), Some(Effect::Pause(_)));
        (polling_loops.is_empty() && !live.iter().any(pauses)).then_some(())?;
        let mut behind = vec![[0; 2]; graph.block_count()];
        for &block in &cfg.order {
            let start = graph[block].predecessors.iter().map(|from| behind[from.index()][1]).max().unwrap_or(0);
            let own = graph[block].effects.iter().filter(|&&effect| meetings.before(effect)).count() as u32;
            behind[block.index()] = [start, start + own];
        }
        let is_settled = |&block: &Block| {
            let mut tops = graph[block].terminator.successors().iter().filter(|&&to| cfg.is_back_edge(block, to));
            let [_, end] = behind[block.index()];
            end <= MOST_MEETINGS && tops.all(|top| behind[top.index()][0] == end)
        };
        cfg.order.iter().all(is_settled).then_some(())?;
        let mut this = Self { behind, only_ends: vec![false; graph.block_count()] };
        cfg.order.iter().for_each(|&block| this.only_ends[block.index()] = only_ends(kernel, block));
        Some(this)
    }

    /// A warp must come to the barrier as one, so it cannot make up for a meeting where its threads have parted.
    pub fn suits(&self, LiftedKernel { graph, cfg, .. }: &LiftedKernel, divergence: &Divergence) -> bool {
        let misses_none =
            |&from: &Block| graph[from].terminator.successors().iter().all(|&to| self.missed(from, to) == 0);
        cfg.order.iter().filter(|&&block| divergence.at(block)).all(misses_none)
    }

    /// The meetings that a warp goes round on an edge, unless it leaves.
    pub fn missed(&self, from: Block, to: Block) -> u32 {
        if self.only_ends[to.index()] { 0 } else { self.behind[to.index()][0] - self.behind[from.index()][1] }
    }
}
