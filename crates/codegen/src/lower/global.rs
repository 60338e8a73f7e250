//! Global memory, where inactive lanes must touch nothing.

use ir::{Ordering, Value};

use super::address::Pattern;
use super::builder::{Otherwise, field};
use super::memory::{Lanes, Operation};
use super::{Lowerer, Slices};
use crate::VectorUnit;
use crate::effect::{Effect, Layout, Prefetch};

impl Lowerer<'_> {
    pub(super) fn global(&mut self, lanes: &Lanes) -> Vec<Slices> {
        match lanes.operation {
            Operation::Load(ordering) => self.load_global(lanes, ordering),
            Operation::Store => self.store_global(lanes),
            Operation::Atomic { .. } => self.each_global_lane(lanes),
        }
    }

    fn each_global_lane(&mut self, lanes: &Lanes) -> Vec<Slices> {
        let scattered = self.scattered(&lanes.address);
        self.lane_by_lane(&scattered, lanes, true)
    }

    fn load_global(&mut self, lanes: &Lanes, ordering: Ordering) -> Vec<Slices> {
        self.load_if_regular(
            lanes,
            None,
            &[lanes.bytes, 0],
            &|this, patterns| this.safe_to_load(patterns, lanes),
            &|this, patterns| {
                this.prefetching(|this| this.load_patterns(patterns, lanes.bytes, Some(&lanes.mask), ordering))
            },
            &|this| {
                let scattered = this.scattered(&lanes.address);
                let gather = |this: &mut Self| this.gather(&scattered, lanes, ordering);
                if lanes.bytes > 4 { this.prefetching(gather) } else { gather(this) }
            },
        )
    }

    fn prefetching(&mut self, load: impl FnOnce(&mut Self) -> Vec<Slices>) -> Vec<Slices> {
        let first = self.effects.len();
        let rows = load(self);
        for effect in &mut self.effects[first..] {
            if let (Effect::Load(transfer), false) = (effect, self.is_seldom) {
                transfer.prefetch = Prefetch::Wanted;
            }
        }
        rows
    }

    /// Turns a value that no active lane wants elsewhere, and says when the other patterns can be read.
    fn safe_to_load(&mut self, mut patterns: Vec<Pattern>, lanes: &Lanes) -> (Value, Vec<Pattern>) {
        let original = patterns.clone();
        let slides = patterns.iter().all(|pattern| pattern.is_sliding(lanes.bytes));
        let mut must_be_full = Vec::new();
        for (pattern, &mask) in patterns.iter_mut().zip(&lanes.mask) {
            if pattern.has_stride(0) {
                let sharers = original.iter().zip(&lanes.mask).filter(|(other, _)| *other == pattern);
                let wanted = self.any_of(&sharers.map(|(_, &mask)| mask).collect::<Slices>());
                let nowhere = self.context_address(field!(nowhere));
                pattern.base = self.g.select(wanted, pattern.base, nowhere);
            } else if !slides && !pattern.is_plain_vector(lanes.bytes, self.unit) {
                must_be_full.push(mask);
            }
        }
        (self.all_of(must_be_full), patterns)
    }

    fn store_global(&mut self, lanes: &Lanes) -> Vec<Slices> {
        let known = self.regular(&lanes.address, None, None).map(|regular| (regular, Otherwise::Seldom));
        let regular =
            known.or_else(|| Some((self.regular(&lanes.address, None, Some(lanes.bytes))?, Otherwise::Perhaps)));
        // Where lanes share an address, as a rule only one is active.
        let regular = regular.filter(|(regular, _)| !regular.patterns[0].has_stride(0));
        let Some((regular, otherwise)) = regular else { return self.each_global_lane(lanes) };
        let patterns = &regular.patterns;

        let is_plain = patterns.iter().all(|pattern| pattern.is_plain_vector(lanes.bytes, self.unit));
        if is_plain && self.unit == VectorUnit::Avx512 {
            let masked = |this: &mut Self| {
                this.per_slice::<(), ()>(|this, slice| {
                    this.store_slice(&patterns[slice], lanes, slice, Layout::Masked)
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
    fn store_partial_slices(&mut self, patterns: &[Pattern], lanes: &Lanes) -> Vec<Slices> {
        self.per_slice::<(), ()>(|this, slice| {
            let store = |layout: Layout| {
                move |this: &mut Self| {
                    this.store_slice(&patterns[slice], lanes, slice, layout);
                    Vec::new()
                }
            };
            let [full, any] = [this.all_of([lanes.mask[slice]]), this.g.any(lanes.mask[slice])];
            this.choose(full, store(Layout::Dense), Otherwise::Perhaps, |this| {
                this.choose(any, store(Layout::Masked), Otherwise::Perhaps, |_| Vec::new())
            });
        });
        Vec::new()
    }

    fn store_slice(&mut self, pattern: &Pattern, lanes: &Lanes, slice: usize, layout: Layout) {
        let mask = (layout == Layout::Masked).then_some(lanes.mask[slice]);
        self.store(pattern.base, lanes.bytes, layout, &lanes.data_of(slice), mask);
    }
}
