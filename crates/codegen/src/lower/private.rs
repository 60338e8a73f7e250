//! LDS and scratch. No other thread sees them, so a masked store can be a load, a blend and a plain store.

use std::ops::Range;

use ir::{Ordering, Primitive, Value, Width};

use super::address::{FARTHEST, Pattern, Scattered};
use super::builder::{Otherwise, field};
use super::memory::{SlicedAccess, SlicedOperation};
use super::{Lowerer, Slices};
use crate::abi::scratch_stride;

impl Lowerer<'_> {
    /// `interpret` takes the accesses that reach beyond the end.
    pub(super) fn lds(
        &mut self,
        lanes: &SlicedAccess,
        interpret: impl FnOnce(&mut Self) -> Vec<Slices>,
    ) -> Vec<Slices> {
        let (origin, size) = (self.setting(field!(lds), Width::W64), self.setting(field!(lds_bytes), Width::W32));
        let scattered = Scattered { base: origin, index: lanes.address.clone(), scale: 1 };
        if let SlicedOperation::Load(ordering) = lanes.operation {
            return self.load_if_regular(
                lanes,
                Some(origin),
                &[lanes.bytes, 0],
                &|_, regular| regular,
                &|this, patterns| this.load_patterns(patterns, lanes.bytes, None, ordering),
                &|this| {
                    let index = this.per_slice(|this, slice| this.near_lds(lanes.address[slice], 0));
                    this.gather(&Scattered { index, ..scattered }, lanes, ordering)
                },
            );
        }
        let lane_by_lane = |this: &mut Self| {
            let fits = this.active_lanes_fit(lanes, size);
            this.choose(fits, |this| this.lane_by_lane(&scattered, lanes, false), Otherwise::Seldom, interpret)
        };
        let known = self.regular(&lanes.address, Some(origin), None).map(|regular| (regular, Otherwise::Seldom));
        let regular = known
            .or_else(|| Some((self.regular(&lanes.address, Some(origin), Some(lanes.bytes))?, Otherwise::Perhaps)));
        let is_store = lanes.operation == SlicedOperation::Store;
        let regular = regular
            .filter(|(regular, _)| is_store && regular.patterns.iter().all(|pattern| is_apart(pattern, lanes.bytes)));
        let Some((regular, otherwise)) = regular else { return lane_by_lane(self) };

        let mut guards = vec![regular.guard];
        guards.extend(self.patterns_fit(&regular.patterns, lanes.bytes, origin, size));
        let blends = regular.patterns.iter().all(|pattern| pattern.has_stride(lanes.bytes) && lanes.bytes <= 8);
        if !blends {
            guards.push(self.all_of(lanes.mask.clone()));
        }
        let guard = self.all_of(guards);
        let store = |this: &mut Self| {
            if blends {
                this.blend_into(&regular.patterns, lanes)
            } else {
                this.store_patterns(&regular.patterns, lanes)
            }
        };
        self.choose(guard, store, otherwise, lane_by_lane)
    }

    /// An offset that leads to the same bytes as `offset`, or to other zeroes, and stays within
    /// [`LDS_REACH`](crate::abi::LDS_REACH). Offsets down to `-below` are kept, since constants may be added to them.
    pub(super) fn near_lds(&mut self, offset: Value, below: u64) -> Value {
        const BEYOND_ANY_LDS: u64 = 2 * FARTHEST as u64;
        if self.g[offset].facts.max <= BEYOND_ANY_LDS {
            return offset;
        }
        let (raised, most) = (self.g.add_constant(offset, below), self.number((below + BEYOND_ANY_LDS) as u32));
        let clamped = self.g.apply(Primitive::Min, Width::W32, &[raised, most]);
        self.g.add_constant(clamped, below.wrapping_neg())
    }

    fn always_fits(&self, offset: Value, bytes: u64) -> bool {
        self.g[offset].facts.max.saturating_add(bytes) <= self.kernel.shape.least_lds_bytes.into()
    }

    /// One condition for each base that the patterns have.
    fn patterns_fit(&mut self, patterns: &[Pattern], bytes: u8, origin: Value, size: Value) -> Vec<Value> {
        let spans = self.spans(patterns, bytes);
        let size = self.g.unary(Primitive::ZeroExtend, size);
        let fits = |(base, Range { start, end }): (Value, Range<i64>)| {
            let offset = self.g.sub(base, origin);
            let (first, room) =
                (self.g.add_constant(offset, start as u64), self.g.add_constant(size, (start - end + 1) as u64));
            if self.always_fits(first, (end - start) as u64) {
                return self.truth(true);
            }
            let zero = self.g.constant(Width::W64, 0);
            let room = self.g.apply(Primitive::MaxSigned, Width::W64, &[room, zero]);
            self.g.less(first, room)
        };
        spans.into_iter().map(fits).collect()
    }

    pub(super) fn active_lanes_fit(&mut self, lanes: &SlicedAccess, size: Value) -> Value {
        let (room, zero) = (self.g.add_constant(size, 1u64.wrapping_sub(lanes.bytes.into())), self.number(0));
        let room = self.g.apply(Primitive::MaxSigned, Width::W32, &[room, zero]);
        self.all_active(lanes, |this, address| {
            if this.always_fits(address, lanes.bytes.into()) { this.truth(true) } else { this.g.less(address, room) }
        })
    }

    /// Whether `test` holds for the address of each active lane. A slice with one address counts as active.
    pub(super) fn all_active(&mut self, lanes: &SlicedAccess, test: impl Fn(&mut Self, Value) -> Value) -> Value {
        let each: Slices = self.per_slice(|this, slice| {
            let (holds, inactive) = (test(this, lanes.address[slice]), this.g.not(lanes.mask[slice]));
            if this.g[lanes.address[slice]].varying { this.g.or(holds, inactive) } else { holds }
        });
        self.all_of(each)
    }

    fn blend_into(&mut self, patterns: &[Pattern], lanes: &SlicedAccess) -> Vec<Slices> {
        self.per_slice::<(), ()>(|this, slice| {
            if this.g.constant_of(lanes.mask[slice]) == Some(0) {
                return;
            }
            let (base, layout) = (patterns[slice].base, patterns[slice].layout(lanes.bytes));
            let old = this.load(base, lanes.bytes, layout.clone(), None, Ordering::Read);
            let new =
                old.into_iter().zip(lanes.data_of(slice)).map(|(old, new)| this.g.select(lanes.mask[slice], new, old));
            let new: Vec<Value> = new.collect();
            this.store(base, lanes.bytes, layout, &new, None);
        });
        Vec::new()
    }

    /// Each dword of scratch is a row of the wave's lanes. `interpret` takes accesses that straddle rows or overflow.
    pub(super) fn scratch(
        &mut self,
        lanes: &SlicedAccess,
        interpret: impl FnOnce(&mut Self) -> Vec<Slices>,
    ) -> Vec<Slices> {
        let ordinary = self.stays_within_rows(lanes);
        self.choose(ordinary, |this| this.scratch_rows(lanes), Otherwise::Seldom, interpret)
    }

    /// Whether [`Self::scratch_rows`] can do the access.
    pub(super) fn stays_within_rows(&mut self, lanes: &SlicedAccess) -> Value {
        if let SlicedOperation::Atomic { .. } = lanes.operation {
            return self.truth(false);
        }
        let size = scratch_stride(self.kernel.shape.scratch_bytes);
        self.all_active(lanes, |this, offset| {
            let fits = this.g.less_constant(offset, (size + 1).saturating_sub(lanes.bytes.into()).into());
            let misalignment = this.g.and_constant(offset, u64::from(lanes.bytes.min(4)) - 1);
            let aligned = this.g.equal_constant(misalignment, 0);
            this.g.and(fits, aligned)
        })
    }

    pub(super) fn scratch_rows(&mut self, lanes: &SlicedAccess) -> Vec<Slices> {
        let size = scratch_stride(self.kernel.shape.scratch_bytes);
        let (all_waves, wave) = (self.setting(field!(scratch), Width::W64), self.wave_index());
        let origin = self.element(all_waves, wave, u64::from(size) * self.kernel.graph.lanes as u64);
        (0..lanes.bytes.div_ceil(4).into()).flat_map(|dword| self.scratch_row(origin, lanes, dword)).collect()
    }

    fn scratch_row(&mut self, origin: Value, whole: &SlicedAccess, dword: usize) -> Vec<Slices> {
        let (wave_lanes, slice_lanes) = (self.kernel.graph.lanes as u64, self.g.lanes);
        let data = whole.data.get(dword).cloned().into_iter().collect();
        let mut lanes = SlicedAccess { bytes: whole.bytes.min(4), data, ..whole.clone() };
        let origin = self.g.add_constant(origin, dword as u64 * 4 * wave_lanes);
        let row_offsets: Slices = self.per_slice(|this, slice| {
            let row = this.g.and_constant(whole.address[slice], !3);
            let row = this.g.mul_constant(row, wave_lanes);
            this.g.add_constant(row, (4 * slice * slice_lanes) as u64)
        });
        let bytes_in: Slices =
            self.per_slice(|this, slice| this.g.and_constant(whole.address[slice], 4 - u64::from(lanes.bytes)));
        if whole.address.iter().any(|&offset| self.g[offset].varying) {
            let index = self.per_slice(|this, slice| {
                let columns = this.g.table(Width::W32, |lane| 4 * lane as u64);
                let within = this.g.add(columns, bytes_in[slice]);
                this.g.add(row_offsets[slice], within)
            });
            let scattered = Scattered { base: origin, index, scale: 1 };
            return match lanes.operation {
                SlicedOperation::Load(ordering) => self.gather(&scattered, &lanes, ordering),
                _ => self.lane_by_lane(&scattered, &lanes, false),
            };
        }

        let offsets: Vec<u32> = (0..slice_lanes as u32).map(|lane| 4 * lane).collect();
        let patterns: Vec<Pattern> = self.per_slice(|this, slice| Pattern {
            base: this.element(origin, row_offsets[slice], 1),
            offsets: offsets.clone(),
        });
        let old = self.load_patterns(&patterns, 4, None, Ordering::Read).remove(0);
        let field = u64::MAX >> (64 - 8 * lanes.bytes);
        let row = self.per_slice(|this, slice| {
            let shift = this.g.shift_left_constant(bytes_in[slice], 3);
            let Some(data) = lanes.data.first() else {
                let shifted = this.g.shift_right(old[slice], shift);
                return this.g.and_constant(shifted, field);
            };
            let [hole, new] = [this.number(field as u32), this.g.and_constant(data[slice], field)]
                .map(|bits| this.g.shift_left(bits, shift));
            let others = this.g.not(hole);
            let kept = this.g.and(old[slice], others);
            let merged = this.g.or(kept, new);
            this.g.select(lanes.mask[slice], merged, old[slice])
        });
        if lanes.data.is_empty() {
            return vec![row];
        }
        (lanes.bytes, lanes.data) = (4, vec![row]);
        self.store_patterns(&patterns, &lanes)
    }
}

/// Whether no two lanes overlap.
fn is_apart(pattern: &Pattern, bytes: u8) -> bool {
    let mut offsets = pattern.offsets.clone();
    offsets.sort_unstable();
    offsets.windows(2).all(|pair| pair[1] - pair[0] >= bytes.into())
}
