//! A [`CountedLoop`] gets a second loop in front of it, which runs several rounds at a time and without their tests.
//! The loop itself is left the last few rounds, so nothing after it changes.

use ir::Primitive::{Equal, Less};
use ir::{Block, Width};

use super::{PtxOperand, Writer, emit};
use crate::analysis::{CountedLoop, Known, UNROLLED_ROUNDS};

impl Writer<'_> {
    /// Follows the header's own label, and ends with the one to which the loop itself goes back.
    pub(super) fn unroll(&mut self, counted: &CountedLoop, starts: &[Option<Known>]) {
        let header = counted.body[0];
        self.choose_loop(counted);
        for round in 0..UNROLLED_ROUNDS {
            for &block in counted.body.iter().filter(|&&block| !self.plan.short_ifs.contains(block)) {
                let Some(known) = &starts[block.index()] else { continue };
                self.round = Some(round);
                self.place_label(format_args!("{block}_{round}"));
                self.block(block, known.clone(), starts);
            }
        }
        self.round = None;
        self.place_label(format_args!("{header}_{UNROLLED_ROUNDS}"));
        self.choose_loop(counted);
        self.place_label(format_args!("{header}_rest"));
    }

    /// Where an edge leads from the block that is being written.
    pub(super) fn label(&self, from: Block, to: Block) -> String {
        let goes_back = self.kernel.cfg.is_back_edge(from, to);
        match self.round {
            Some(round) => format!("{to}_{}", round + u64::from(goes_back)),
            None if goes_back && self.plan.counted_loops.contains_key(&to) => format!("{to}_rest"),
            None => to.to_string(),
        }
    }

    /// Goes to the unrolled rounds if the counter is short of its bound in the last of them too.
    fn choose_loop(&mut self, &CountedLoop { ref body, counter, step, offset, bound, comparison, .. }: &CountedLoop) {
        let (width, header) = (self.graph[counter].width, body[0]);
        self.known.clear();
        let (own, bound, bits) = (self.incoming(counter, 0), self.operand(bound, 0), width.bits());
        let tested = self.compute(width, format_args!("add.u{bits}"), &[own, PtxOperand::Constant(width, offset)]);
        let [low, high] = if step > 0 { [tested, bound] } else { [bound, tested] };
        let distance = self.compute(width, format_args!("sub.u{bits}"), &[high, low]);
        let reach = PtxOperand::Constant(width, (UNROLLED_ROUNDS - 1) * step.unsigned_abs());
        let mut is_far = self.compute(Width::Bool, format_args!("setp.gt.u{bits}"), &[distance, reach]);
        if comparison != Equal {
            let sign = if comparison == Less { 'u' } else { 's' };
            is_far = self.compute(Width::Bool, format_args!("setp.lt.and.{sign}{bits}"), &[low, high, is_far]);
        }
        emit!(self, "@{is_far} bra {header}_0");
        emit!(self, "bra {header}_rest");
    }
}
