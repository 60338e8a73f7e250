//! Atomics on dwords that follow each other, four lanes to one compare-and-swap of 16 bytes.
//!
//! A swap that succeeds has found all four values unchanged, so it does at once what the lanes would do in turn.

use ir::{Ordering, Recorded, Terminator, Value, Width};
use semantics::Atomic;

use super::builder::{Otherwise, field};
use super::lane_loop::{FIRST_DATA_ROW, FIRST_RESULT_ROW};
use super::memory::SlicedAccess;
use super::{Lowerer, Slices};
use crate::abi::STASH_ROW_BYTES;
use crate::effect::SliceEffect;

const QUAD_BYTES: u64 = 16;

impl Lowerer<'_> {
    /// The access has been checked. Returns the lanes that are left to do, and has put the others' old values in the stash.
    pub(super) fn update_quads(&mut self, atomic: Atomic, lanes: &SlicedAccess, mask: Value) -> Value {
        let Some(regular) = self.regular(&lanes.address, None, None).filter(|_| lanes.bytes == 4) else { return mask };
        let (first, slice_bytes) = (regular.patterns[0].base, 4 * self.g.lanes as u64);
        let mut patterns = regular.patterns.iter().zip(0..);
        if !patterns.all(|(it, slice)| it.has_stride(4) && it.base == self.g.add_constant(first, slice * slice_bytes)) {
            return mask;
        }
        let misalignment = self.g.and_constant(first, QUAD_BYTES - 1);
        let (is_aligned, is_full) = (self.g.equal_constant(misalignment, 0), self.all_of(lanes.mask.clone()));
        let applies = self.all_of([regular.guard, is_aligned, is_full]);
        let swap = |this: &mut Self| {
            let left = this.swap_quads(atomic, lanes, first, mask);
            vec![smallvec::smallvec![left]]
        };
        self.choose(applies, swap, Otherwise::Perhaps, |_| vec![smallvec::smallvec![mask]])[0][0]
    }

    /// Stops at the first swap that fails.
    fn swap_quads(&mut self, atomic: Atomic, lanes: &SlicedAccess, first: Value, mask: Value) -> Value {
        let old = self.load_row(first, 4);
        let new: Slices = self.per_slice(|this, slice| {
            let operands = [0, 2].map(|dword| Recorded(lanes.data[dword][slice]));
            this.g.record(|| atomic.update(Recorded(old[slice]), operands).0)
        });
        let rows = [(FIRST_RESULT_ROW, old), (FIRST_DATA_ROW, new)].map(|(row, values)| {
            let address = self.context_address(field!(stash) + row as u32 * STASH_ROW_BYTES);
            self.store_row(address, &values);
            address
        });
        let (header, [onward, after]) = (self.begin_loop(), [self.g.new_block(), self.g.new_block()]);
        let [offset, left] = [Width::W64, self.g[mask].width].map(|width| self.g.phi(header, width, false));
        let [target, expected, desired] = [first, rows[0], rows[1]].map(|start| self.g.add(start, offset));
        let outcome = self.effect(SliceEffect::SwapQuad, Ordering::Fixed, &[target, expected, desired], false);
        let has_failed = self.g.equal_constant(outcome, 0);
        self.g.terminate(header, Terminator::Branch(has_failed, [after, onward]));

        let (next, rest) = (self.g.add_constant(offset, QUAD_BYTES), self.g.shift_left_constant(left, 4));
        let (is_done, start) = (self.g.equal_constant(rest, 0), self.g.constant(Width::W64, 0));
        self.g.terminate(onward, Terminator::Branch(is_done, [after, header]));
        self.g[offset].args.extend([start, next]);
        self.g[left].args.extend([mask, rest]);
        self.block = after;
        let undone = self.g.phi(after, self.g[mask].width, false);
        self.g[undone].args.extend([left, rest]);
        undone
    }
}
