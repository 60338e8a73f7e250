//! Scattered accesses as a scalar loop over the active lanes, from the lowest up.

use ir::{Ordering, Primitive, Recorded, Terminator, Value, Width};
use semantics::{Atomic, AtomicKind};

use super::address::Scattered;
use super::affine::Affine;
use super::builder::{Otherwise, field};
use super::memory::{SlicedAccess, SlicedOperation};
use super::{Lowerer, Slices};
use crate::abi::STASH_ROW_BYTES;
use crate::effect::{LaneLayout, SliceEffect};

/// The rows of the stash: two for the index, four each for the data and the results, and one for a combined atomic.
pub const FIRST_DATA_ROW: usize = 2;
pub const FIRST_RESULT_ROW: usize = 6;
const COMBINED_ROW: usize = 10;
/// So many lanes are quicker taken out of their registers than stashed.
const FEW_LANES: u32 = 4;

/// Such an atomic is usually made by one lane alone, for which its own instruction is quicker than a loop.
fn is_one_instruction(atomic: Atomic) -> bool {
    matches!(atomic.kind, AtomicKind::Add | AtomicKind::CompareSwap)
}

impl Lowerer<'_> {
    /// `shared` says that other threads may be using the memory.
    pub(super) fn lane_by_lane(&mut self, scattered: &Scattered, lanes: &SlicedAccess, shared: bool) -> Vec<Slices> {
        let stash_row =
            |this: &mut Self, row: usize| this.context_address(field!(stash) + row as u32 * STASH_ROW_BYTES);
        let rows = [&scattered.index; FIRST_DATA_ROW].into_iter().chain(&lanes.data);
        let rows: Vec<&Slices> = rows.collect();
        let (mut mask, has_one_address) = (self.ballot(&lanes.mask), self.is_scalar(&scattered.index));
        if has_one_address && lanes.operation == SlicedOperation::Store {
            mask = self.highest_lane_alone(mask);
        }
        if let SlicedOperation::Atomic { atomic, .. } = lanes.operation
            && shared
            && !self.is_seldom
        {
            mask = self.update_quads(atomic, lanes, mask);
        }
        let has_few_lanes = self.g.constant_of(mask).is_some_and(|known| known.count_ones() <= FEW_LANES);
        // Where each row is stashed, unless its lanes are read directly.
        let mut places = Vec::new();
        for (number, &row) in rows.iter().enumerate() {
            let first = rows.iter().position(|&other| other == row).unwrap_or(number);
            let place = (!self.is_scalar(row) && !has_few_lanes).then(|| stash_row(self, first));
            if let Some(address) = place.filter(|_| first == number) {
                self.store_row(address, row);
            }
            places.push(place);
        }

        let results: Vec<Value> =
            (0..lanes.result_dwords()).map(|dword| stash_row(self, FIRST_RESULT_ROW + dword)).collect();
        let is_brief = has_few_lanes
            || !shared && matches!(lanes.operation, SlicedOperation::Atomic { .. }) && !self.g[self.block].fallback;
        // With a `copy` of the memory, the lanes update that instead.
        let each_lane = |this: &mut Self, copy: Option<Value>| {
            this.for_each_lane(mask, is_brief, |this, lane| {
                let own = |(row, place): (&&Slices, Option<Value>)| {
                    let (Some(place), bytes) = (place, this.g[row[0]].width.bits() / 8) else {
                        return this.known_lane(row, this.g.constant_of(lane).unwrap_or(0) as usize);
                    };
                    let address = this.element(place, lane, bytes.into());
                    this.load_scalar(address, bytes as u8, Ordering::Read)
                };
                let values: Vec<Value> = rows.iter().zip(places.iter().copied()).map(own).collect();
                let (address, data) = (this.pointer(scattered, values[0]), &values[FIRST_DATA_ROW..]);
                let dwords = match lanes.operation {
                    SlicedOperation::Store => return this.store(address, lanes.bytes, LaneLayout::Scalar, data, None),
                    SlicedOperation::Load(ordering) => {
                        this.load(address, lanes.bytes, LaneLayout::Scalar, None, ordering)
                    }
                    SlicedOperation::Atomic { atomic, .. } => match copy {
                        Some(copy) => this.update(atomic, copy, data, false),
                        None => this.update(if shared { atomic } else { atomic.in_lds() }, address, data, shared),
                    },
                };
                for (dword, &row) in dwords.into_iter().zip(&results) {
                    let address = this.element(row, lane, 4);
                    this.store_scalar(address, dword);
                }
            })
        };
        match lanes.operation {
            SlicedOperation::Atomic { atomic, .. } if shared && has_one_address && !is_one_instruction(atomic) => {
                let (address, copy) = (self.pointer(scattered, scattered.index[0]), stash_row(self, COMBINED_ROW));
                let none = self.g.equal_constant(mask, 0);
                // One compare-and-swap publishes what all the lanes have done in turn, so no other update comes between.
                let combined = |this: &mut Self| {
                    this.swap_until_unchanged(address, atomic.bytes, |this, expected| {
                        this.store_scalar(copy, expected);
                        each_lane(this, Some(copy));
                        this.load_scalar(copy, atomic.bytes, Ordering::Fixed)
                    });
                    Vec::new()
                };
                let any = self.g.not(none);
                self.choose(any, combined, Otherwise::Perhaps, |_| Vec::new());
            }
            _ => each_lane(self, None),
        }
        results.into_iter().map(|row| self.load_row(row, 4)).collect()
    }

    fn known_lane(&mut self, row: &Slices, lane: usize) -> Value {
        let (slice, lane) = (row[lane / self.g.lanes], self.number((lane % self.g.lanes) as u32));
        let Some(Affine { scalar, table }) = self.affine(slice) else { return self.g.read_lane(slice, lane) };
        let own = self.g.read_lane(table, lane);
        self.g.add(scalar, own)
    }

    /// Where lanes store to one address, the last one's value stays.
    fn highest_lane_alone(&mut self, mask: Value) -> Value {
        let width = self.g[mask].width;
        let (top, zeros) =
            (self.g.constant(width, 1 << (width.bits() - 1)), self.g.unary(Primitive::LeadingZeros, mask));
        let zeros = if width == Width::W64 { self.g.unary(Primitive::Low, zeros) } else { zeros };
        let highest = self.g.shift_right(top, zeros);
        self.g.and(mask, highest)
    }

    pub(super) fn lowest_lane(&mut self, mask: Value) -> Value {
        let lane = self.g.unary(Primitive::TrailingZeros, mask);
        if self.g[lane].width == Width::W64 { self.g.unary(Primitive::Low, lane) } else { lane }
    }

    /// A brief body is unrolled if the lanes are known.
    pub(super) fn for_each_lane(&mut self, mask: Value, is_brief: bool, body: impl Fn(&mut Self, Value)) {
        if let Some(known) = self.g.constant_of(mask).filter(|_| is_brief) {
            for lane in (0..64).filter(|lane| known >> lane & 1 != 0) {
                let lane = self.number(lane);
                body(self, lane);
            }
            return;
        }
        let [header, after] = [self.g.new_block(), self.g.new_block()];
        self.g[after].fallback = self.g[self.block].fallback;
        let none = self.g.equal_constant(mask, 0);
        self.g.terminate(self.block, Terminator::Branch(none, [after, header]));
        self.block = header;
        let left = self.g.phi(header, self.g[mask].width, false);
        let lane = self.lowest_lane(left);
        body(self, lane);
        let below = self.g.add_constant(left, u64::MAX);
        let rest = self.g.and(left, below);
        let done = self.g.equal_constant(rest, 0);
        self.g.terminate(self.block, Terminator::Branch(done, [after, header]));
        self.g[left].args.extend([mask, rest]);
        self.block = after;
    }

    /// Returns the dwords of the old value.
    fn update(&mut self, atomic: Atomic, address: Value, data: &[Value], shared: bool) -> Vec<Value> {
        let is_wide = atomic.bytes == 8;
        let operands = [0, 2].map(|low| if is_wide { self.g.pack(data[low], data[low + 1]) } else { data[low] });
        let old = if shared {
            self.update_shared(atomic, address, operands)
        } else {
            self.update_own(atomic, address, operands)
        };
        if is_wide { [Primitive::Low, Primitive::High].map(|half| self.g.unary(half, old)).into() } else { vec![old] }
    }

    fn updated(&mut self, atomic: Atomic, old: Value, operands: [Value; 2]) -> Value {
        self.g.record(|| atomic.update(Recorded(old), operands.map(Recorded)).0)
    }

    fn update_own(&mut self, atomic: Atomic, address: Value, operands: [Value; 2]) -> Value {
        let old = self.load_scalar(address, atomic.bytes, Ordering::Read);
        let new = self.updated(atomic, old, operands);
        self.store_scalar(address, new);
        old
    }

    fn update_shared(&mut self, atomic: Atomic, address: Value, operands: [Value; 2]) -> Value {
        match atomic.kind {
            AtomicKind::Add => self.fixed(SliceEffect::FetchAdd, &[address, operands[0]]),
            AtomicKind::CompareSwap => self.fixed(SliceEffect::CompareExchange, &[address, operands[1], operands[0]]),
            _ => self.swap_until_unchanged(address, atomic.bytes, |this, old| this.updated(atomic, old, operands)),
        }
    }

    /// Replaces a value with what `update` makes of it, and returns the value that was replaced.
    fn swap_until_unchanged(
        &mut self,
        address: Value,
        bytes: u8,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let first = self.load_scalar(address, bytes, Ordering::Fixed);
        let [retry, after] = [self.g.new_block(), self.g.new_block()];
        self.g.terminate(self.block, Terminator::Jump(retry));
        self.block = retry;
        let expected = self.g.phi(retry, self.g[first].width, false);
        let new = update(self, expected);
        let found = self.fixed(SliceEffect::CompareExchange, &[address, expected, new]);
        let swapped = self.g.equal(found, expected);
        self.g.terminate(self.block, Terminator::Branch(swapped, [after, retry]));
        self.g[expected].args.extend([first, found]);
        self.block = after;
        found
    }
}
