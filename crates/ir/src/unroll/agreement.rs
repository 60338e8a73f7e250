//! Proving that the waves of a workgroup meet at the same barriers, and finding the values on which they agree there.
//!
//! Where waves may take different ways, those that reach another barrier must first come together in one block. Only the
//! phis up to that block can tell which way a wave has taken.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::phases::{Phases, Stop};
use crate::analysis::downstream;
use crate::{Block, KernelInput, LiftedKernel, Operator, Value};

#[derive(Default)]
pub struct Agreement {
    /// By value: whether two waves at one barrier may have different ones.
    differs: Vec<bool>,
    /// The blocks from whose start a barrier can be reached.
    before_barrier: FxHashSet<Block>,
    /// Those of them that only some waves may run.
    parted: FxHashSet<Block>,
}

impl Agreement {
    pub fn prove(kernel: &LiftedKernel, phases: &Phases) -> Option<Self> {
        let graph = &kernel.graph;
        let is_barrier = |block: &Block| phases.stops.get(block) == Some(&Stop::Barrier);
        let mut pending: Vec<Block> = kernel.cfg.order.iter().copied().filter(is_barrier).collect();
        let mut agreement = Self::default();
        while let Some(block) = pending.pop() {
            if agreement.before_barrier.insert(block) {
                pending.extend(&graph[block].predecessors);
            }
        }

        let mut telling = FxHashSet::default();
        loop {
            let is_source = |value: Value| match graph[value].op {
                Operator::Input(input) => input == KernelInput::WaveIndex as u8,
                Operator::Phi(block) => telling.contains(&block),
                ref op => matches!(op, Operator::Effect { .. }),
            };
            agreement.differs = downstream(kernel, is_source, |_| true);
            let known = telling.len();
            for &block in &kernel.cfg.order {
                if agreement.may_part_at(kernel, block) {
                    let (parted, join) = agreement.ways_from(kernel, block, is_barrier)?;
                    telling.extend(parted.iter().copied().chain(join));
                    agreement.parted.extend(parted);
                }
            }
            if telling.len() == known {
                return Some(agreement);
            }
        }
    }

    /// Values that were made after the proof count as differing.
    pub fn is_shared(&self, value: Value) -> bool {
        self.differs.get(value.index()) == Some(&false)
    }

    /// Whether a wave on this edge may be going to its end while others go on to a barrier.
    pub fn leaves_others(&self, kernel: &LiftedKernel, from: Block, to: Block) -> bool {
        (self.may_part_at(kernel, from) || self.parted.contains(&from)) && !self.before_barrier.contains(&to)
    }

    fn may_part_at(&self, kernel: &LiftedKernel, block: Block) -> bool {
        let condition = kernel.graph[block].terminator.operand();
        self.before_barrier.contains(&block) && condition.is_some_and(|condition| !self.is_shared(condition))
    }

    /// Returns the blocks on the ways from a branch, and the one in which they join. Gives `None` if a barrier comes first.
    fn ways_from(
        &self,
        LiftedKernel { graph, cfg, .. }: &LiftedKernel,
        branch: Block,
        is_barrier: impl Fn(&Block) -> bool,
    ) -> Option<(Vec<Block>, Option<Block>)> {
        let onward = |block: Block| {
            graph[block].terminator.successors().iter().copied().filter(|next| self.before_barrier.contains(next))
        };
        let mut found: FxHashSet<Block> = onward(branch).collect();
        let mut frontier: BTreeSet<(u32, Block)> = found.iter().map(|&block| (cfg.number(block), block)).collect();
        let mut parted = Vec::new();
        while frontier.len() > 1 {
            let (_, block) = frontier.pop_first().filter(|(_, block)| !is_barrier(block))?;
            frontier.extend(onward(block).filter(|&next| found.insert(next)).map(|next| (cfg.number(next), next)));
            parted.push(block);
        }
        let join = frontier.first().filter(|_| !parted.is_empty()).map(|&(_, block)| block);
        Some((parted, join))
    }
}
