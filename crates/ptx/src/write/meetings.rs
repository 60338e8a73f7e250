//! What all the threads of a wave do together, be they one warp or two that are linked.

use ir::Block;
use ir::Width::{Bool, W32};

use super::lanes::WHOLE_WARP;
use super::{PtxOperand, Writer, emit};
use crate::analysis::Links;

impl Writer<'_> {
    /// Also orders the threads' accesses to memory.
    pub(super) fn meet(&mut self) {
        match self.plan.links {
            None => emit!(self, "bar.warp.sync {WHOLE_WARP}"),
            Some(Links::Tallied(_)) => emit!(self, "{}.sync 0", self.barrier()),
            Some(Links::InStep { .. }) => {
                for (is_own, barrier) in self.barriers() {
                    emit!(self, "{}{}.sync {barrier}, 64", is_own.guard(), self.barrier());
                }
            }
        }
    }

    pub(super) fn make_up_meetings(&mut self, from: Block, to: Block) {
        if let Some(Links::Tallied(tally)) = &self.plan.links {
            (0..tally.missed(from, to)).for_each(|_| self.meet());
        }
    }

    pub(super) fn in_any_thread(&mut self, holds: PtxOperand) -> PtxOperand {
        if !matches!(self.plan.links, Some(Links::InStep { .. })) {
            return self.compute(Bool, "vote.sync.any.pred", &[holds, WHOLE_WARP]);
        }
        let result = self.in_register(PtxOperand::FALSE);
        for (is_own, barrier) in self.barriers() {
            emit!(self, "{}{}.red.or.pred {result}, {barrier}, 64, {holds}", is_own.guard(), self.barrier());
        }
        result
    }

    /// That of each wave, and whether it is the thread's. The first is the workgroup's.
    fn barriers(&mut self) -> Vec<(PtxOperand, u32)> {
        if self.waves == 1 {
            return vec![(PtxOperand::TRUE, 1)];
        }
        let own = self.compute(W32, "shr.u32", &[PtxOperand::Named("%thread"), 6.into()]);
        (0..self.waves).map(|wave| (self.compute(Bool, "setp.eq.u32", &[own, wave.into()]), wave + 1)).collect()
    }
}
