//! Matrix products, which a routine of the caller's does in the context's [`Matrices`].

use std::mem::offset_of;

use ir::{Ordering, Value, Width};
use semantics::DenseProduct;

use super::builder::field;
use super::{Lowerer, Slices};
use crate::abi::{Matrices, SUM_SLOTS};
use crate::effect::{LaneLayout, SliceEffect};

/// What the slots for sums hold. A product that adds to an earlier one's result then finds it in place.
#[derive(Default)]
pub struct ResidentSums {
    slots: [Vec<Slices>; SUM_SLOTS],
    /// How many slots have been taken.
    taken: usize,
}

impl Lowerer<'_> {
    /// `registers` are those of A, B and C. `rows` says which row of the result each run of lanes has.
    pub(super) fn multiply(&mut self, mut product: DenseProduct, rows: &[u8], registers: &[Slices]) -> Vec<Slices> {
        let (size, lanes) = (usize::from(product.size), self.kernel.graph.lanes);
        let (factors, addends) = registers.split_at(registers.len() - size * size / lanes);
        let (a, b) = factors.split_at(factors.len() / 2);
        for (offset, factor) in [(offset_of!(Matrices, a), a), (offset_of!(Matrices, b), b)] {
            let stride = product.stride(factor.len(), lanes);
            for (first, &slice) in (0..).step_by(self.g.lanes).zip(factor.iter().flatten()) {
                if first % stride < size {
                    self.store_in_matrices(offset + 4 * (first / stride * size + first % stride), slice);
                }
            }
        }

        let resident = self.resident_sums.slots.iter().position(|sums| sums == addends);
        self.resident_sums.taken += usize::from(resident.is_none());
        let slot = resident.unwrap_or(self.resident_sums.taken % SUM_SLOTS);
        let (start, slice_lanes) = (offset_of!(Matrices, sums) + slot * size_of::<[u32; 1024]>(), self.g.lanes);
        let place = |first: usize| start + 4 * (usize::from(rows[first / size]) * size + first % size);
        if addends.iter().flatten().all(|&slice| self.g.constant_of(slice) == Some(0)) {
            product = product.starting_at_zero();
        } else if resident.is_none() {
            let slices = (0..).step_by(slice_lanes).zip(addends.iter().flatten());
            slices.for_each(|(first, &slice)| self.store_in_matrices(place(first), slice));
        }

        let args =
            [self.setting(field!(multiply), Width::W64), self.number(product.encode()), self.number(slot as u32)];
        self.fixed(SliceEffect::Call, &args);
        let register = |index: usize| {
            self.per_slice(|this, slice| {
                let address = this.in_matrices(place(index * lanes + slice * slice_lanes));
                this.load(address, 4, LaneLayout::Dense, None, Ordering::Read)[0]
            })
        };
        let sums: Vec<Slices> = (0..addends.len()).map(register).collect();
        self.resident_sums.slots[slot] = sums.clone();
        sums
    }

    fn in_matrices(&mut self, offset: usize) -> Value {
        let matrices = self.setting(field!(matrices), Width::W64);
        self.g.add_constant(matrices, offset as u64)
    }

    fn store_in_matrices(&mut self, offset: usize, slice: Value) {
        let address = self.in_matrices(offset);
        self.store(address, 4, LaneLayout::Dense, &[slice], None);
    }
}
