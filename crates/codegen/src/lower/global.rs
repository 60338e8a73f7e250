//! Global memory, where inactive lanes must touch nothing.

use ir::{Ordering, Value};

use super::address::Pattern;
use super::builder::{Otherwise, field};
use super::memory::{Lanes, Operation};
use super::{Lowerer, Slices};
use crate::VectorUnit;
use crate::effect::Layout;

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
            &|this, patterns| this.load_patterns(patterns, lanes.bytes, Some(&lanes.mask), ordering),
            &|this| {
                let scattered = this.scattered(&lanes.address);
                this.gather(&scattered, lanes, ordering)
            },
        )
    }

    /// Turns a value that no active lane wants elsewhere, and says when the other patterns can be read.
    fn safe_to_load(&mut self, mut patterns: Vec<Pattern>, lanes: &Lanes) -> (Value, Vec<Pattern>) {
        let original = patterns.clone();
        let mut must_be_full = Vec::new();
        for (pattern, &mask) in patterns.iter_mut().zip(&lanes.mask) {
            if pattern.has_stride(0) {
                let sharers = original.iter().zip(&lanes.mask).filter(|(other, _)| *other == pattern);
                let wanted = self.any_of(&sharers.map(|(_, &mask)| mask).collect::<Slices>());
                let nowhere = self.context_address(field!(nowhere));
                pattern.base = self.g.select(wanted, pattern.base, nowhere);
            } else if !pattern.is_plain_vector(lanes.bytes) {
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

        // AVX2's masked stores are no faster than a loop on some CPUs.
        if self.unit == VectorUnit::Avx512 && patterns.iter().all(|pattern| pattern.is_plain_vector(lanes.bytes)) {
            let masked = |this: &mut Self| {
                this.per_slice::<(), ()>(|this, slice| {
                    this.store(
                        patterns[slice].base,
                        lanes.bytes,
                        Layout::Masked,
                        &lanes.data_of(slice),
                        Some(lanes.mask[slice]),
                    );
                });
                Vec::new()
            };
            return self.choose(regular.guard, masked, otherwise, |this| this.each_global_lane(lanes));
        }
        let full = self.all_of(lanes.mask.clone());
        let guard = self.g.and(regular.guard, full);
        self.choose(guard, |this| this.store_patterns(patterns, lanes), otherwise, |this| this.each_global_lane(lanes))
    }
}
