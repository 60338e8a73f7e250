//! Global memory, where inactive lanes must touch nothing.

use std::ops::Range;

use ir::{Ordering, Value};

use super::address::{Pattern, Regular, Scattered};
use super::bounds::Patterned;
use super::builder::{Otherwise, field};
use super::memory::{SlicedAccess, SlicedOperation};
use super::{Lowerer, Slices};
use crate::VectorUnit;
use crate::effect::{LaneLayout, Prefetch, SliceEffect};

impl Lowerer<'_> {
    pub(super) fn global(&mut self, lanes: &SlicedAccess) -> Vec<Slices> {
        match lanes.operation {
            SlicedOperation::Load(ordering) => {
                let checked = self.checked_if_regular(lanes);
                self.load_global(checked.as_ref().unwrap_or(lanes), ordering)
            }
            SlicedOperation::Store => {
                let checked = self.checked_if_regular(lanes);
                self.prefetching(|this| this.store_global(checked.as_ref().unwrap_or(lanes)))
            }
            SlicedOperation::Atomic { .. } => self.each_global_lane(lanes),
        }
    }

    fn each_global_lane(&mut self, lanes: &SlicedAccess) -> Vec<Slices> {
        let scattered = self.checked_scattered(lanes);
        self.lane_by_lane(&scattered, lanes, true)
    }

    fn checked_scattered(&mut self, lanes: &SlicedAccess) -> Scattered {
        let scattered = self.scattered(&lanes.address);
        lanes.unchecked.inspect(|&site| self.check_scattered(site, &scattered, &lanes.mask));
        scattered
    }

    /// Checks the patterns now if they are sure to hold. The access is then done with checking, and is returned so.
    fn checked_if_regular(&mut self, lanes: &SlicedAccess) -> Option<SlicedAccess> {
        let (site, regular) = (lanes.unchecked?, self.regular(&lanes.address, None, None)?);
        self.g.constant_of(regular.guard).filter(|&holds| holds == 1)?;
        self.check_patterns(&[Patterned { site, patterns: regular.patterns, mask: lanes.mask.clone() }]);
        Some(SlicedAccess { unchecked: None, ..lanes.clone() })
    }

    /// Patterns that are not permitted count as not holding. The other way round has a check of its own.
    fn guarded(&mut self, regular: Regular, lanes: &SlicedAccess) -> Regular {
        let Some(site) = lanes.unchecked else { return regular };
        let permitted = self.patterns_are_permitted(site, &regular.patterns);
        Regular { guard: self.g.and(regular.guard, permitted), ..regular }
    }

    fn load_global(&mut self, lanes: &SlicedAccess, ordering: Ordering) -> Vec<Slices> {
        self.load_if_regular(
            lanes,
            None,
            &[lanes.bytes, 0],
            &|this, regular| {
                let regular = this.guarded(regular, lanes);
                this.safe_to_load(regular, lanes)
            },
            &|this, patterns| {
                this.prefetching(|this| this.load_patterns(patterns, lanes.bytes, Some(&lanes.mask), ordering))
            },
            &|this| {
                let scattered = this.checked_scattered(lanes);
                let gather = |this: &mut Self| this.gather(&scattered, lanes, ordering);
                if lanes.bytes > 4 { this.prefetching(gather) } else { gather(this) }
            },
        )
    }

    fn prefetching(&mut self, access: impl FnOnce(&mut Self) -> Vec<Slices>) -> Vec<Slices> {
        let first = self.effects.len();
        let rows = access(self);
        for effect in &mut self.effects[first..] {
            if let (SliceEffect::Load(transfer) | SliceEffect::Store(transfer), false) = (effect, self.is_seldom) {
                transfer.prefetch = Prefetch::Wanted;
            }
        }
        rows
    }

    /// Turns a value that no active lane wants elsewhere, and says when the other patterns can be read.
    fn safe_to_load(&mut self, Regular { mut patterns, guard }: Regular, lanes: &SlicedAccess) -> Regular {
        let original = patterns.clone();
        let slides = patterns.iter().all(|pattern| pattern.is_sliding(lanes.bytes));
        let mut whole = Vec::new();
        for (pattern, &mask) in patterns.iter_mut().zip(&lanes.mask) {
            if pattern.has_stride(0) {
                let sharers = original.iter().zip(&lanes.mask).filter(|(other, _)| *other == pattern);
                let wanted = self.any_of(&sharers.map(|(_, &mask)| mask).collect::<Slices>());
                let nowhere = self.context_address(field!(nowhere));
                pattern.base = self.g.select(wanted, pattern.base, nowhere);
            } else if !slides && !pattern.is_plain_vector(lanes.bytes, self.unit) {
                whole.push((pattern.clone(), mask));
            }
        }
        let readable = self.are_readable_whole(&whole, lanes.bytes);
        Regular { patterns, guard: self.g.and(guard, readable) }
    }

    /// Inactive lanes may be read if they lie in one page with an active one, since memory is mapped by the page.
    fn are_readable_whole(&mut self, slices: &[(Pattern, Value)], bytes: u8) -> Value {
        const PAGE: u64 = 4096;
        let masks: Slices = slices.iter().map(|slice| slice.1).collect();
        let full = self.all_of(masks.clone());
        let spans = self.spans(slices.iter().map(|slice| &slice.0), bytes);
        let [(base, Range { start, end })] = spans[..] else { return full };
        let Some(room) = PAGE.checked_sub((end - start) as u64) else { return full };
        let first = self.g.add_constant(base, start as u64);
        let in_page = self.g.and_constant(first, PAGE - 1);
        let (fits, any) = (self.g.less_constant(in_page, room + 1), self.any_of(&masks));
        let shares_page = self.g.and(fits, any);
        self.g.or(full, shares_page)
    }

    fn store_global(&mut self, lanes: &SlicedAccess) -> Vec<Slices> {
        let known = self.regular(&lanes.address, None, None).map(|regular| (regular, Otherwise::Seldom));
        let regular =
            known.or_else(|| Some((self.regular(&lanes.address, None, Some(lanes.bytes))?, Otherwise::Perhaps)));
        // Of the lanes that share an address, the loop stores only one.
        let regular = regular.filter(|(regular, _)| !regular.patterns[0].has_stride(0));
        let Some((regular, otherwise)) = regular else { return self.each_global_lane(lanes) };
        let regular = self.guarded(regular, lanes);
        let patterns = &regular.patterns;

        let is_plain = patterns.iter().all(|pattern| pattern.is_plain_vector(lanes.bytes, self.unit));
        if is_plain && self.unit == VectorUnit::Avx512 {
            let masked = |this: &mut Self| {
                this.per_slice::<(), ()>(|this, slice| {
                    this.store_slice(&patterns[slice], lanes, slice, LaneLayout::Masked)
                });
                Vec::new()
            };
            return self.choose(regular.guard, masked, otherwise, |this| this.each_global_lane(lanes));
        }
        let full = self.all_of(lanes.mask.clone());
        let guard = self.g.and(regular.guard, full);
        let in_part = |this: &mut Self| match this.g.constant_of(regular.guard) {
            Some(1) if is_plain => this.store_partial_slices(patterns, lanes),
            _ => this.each_global_lane(lanes),
        };
        self.choose(guard, |this| this.store_patterns(patterns, lanes), otherwise, in_part)
    }

    /// AVX2's masked stores are slow on some CPUs, so whole slices do without.
    fn store_partial_slices(&mut self, patterns: &[Pattern], lanes: &SlicedAccess) -> Vec<Slices> {
        self.per_slice::<(), ()>(|this, slice| {
            let store = |layout: LaneLayout| {
                move |this: &mut Self| {
                    this.store_slice(&patterns[slice], lanes, slice, layout);
                    Vec::new()
                }
            };
            let [full, any] = [this.all_of([lanes.mask[slice]]), this.g.any(lanes.mask[slice])];
            this.choose(full, store(LaneLayout::Dense), Otherwise::Perhaps, |this| {
                this.choose(any, store(LaneLayout::Masked), Otherwise::Perhaps, |_| Vec::new())
            });
        });
        Vec::new()
    }

    fn store_slice(&mut self, pattern: &Pattern, lanes: &SlicedAccess, slice: usize, layout: LaneLayout) {
        let mask = (layout == LaneLayout::Masked).then_some(lanes.mask[slice]);
        self.store(pattern.base, lanes.bytes, layout, &lanes.data_of(slice), mask);
    }
}
