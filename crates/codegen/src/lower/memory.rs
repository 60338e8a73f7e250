//! What accesses have in common, whatever memory they reach.

use ir::{MemoryAccess, Ordering, Value, Width};
use semantics::{AccessKind, Atomic, Space};

use super::address::{Pattern, Regular, Scattered};
use super::bounds::AccessSite;
use super::builder::{Otherwise, field};
use super::{Lowerer, Slices};
use crate::VectorUnit;
use crate::effect::{LaneLayout, SliceEffect};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlicedOperation {
    Load(Ordering),
    Store,
    /// `answers` says whether the old value is used.
    Atomic {
        atomic: Atomic,
        answers: bool,
    },
}

impl SlicedOperation {
    pub fn kind(self) -> AccessKind {
        match self {
            Self::Load(_) => AccessKind::Load,
            Self::Store => AccessKind::Store,
            Self::Atomic { .. } => AccessKind::Atomic,
        }
    }
}

#[derive(Clone)]
pub struct SlicedAccess {
    /// For an access to global memory that has yet to be checked.
    pub unchecked: Option<AccessSite>,
    pub operation: SlicedOperation,
    pub bytes: u8,
    pub mask: Slices,
    pub address: Slices,
    pub data: Vec<Slices>,
}

/// From each slice's dwords to each dword's slices.
pub fn rows(slices: Vec<Vec<Value>>) -> Vec<Slices> {
    (0..slices[0].len()).map(|dword| slices.iter().map(|dwords| dwords[dword]).collect()).collect()
}

impl SlicedAccess {
    pub fn data_of(&self, slice: usize) -> Vec<Value> {
        self.data.iter().map(|row| row[slice]).collect()
    }

    pub fn result_dwords(&self) -> usize {
        match self.operation {
            SlicedOperation::Store | SlicedOperation::Atomic { answers: false, .. } => 0,
            _ => self.bytes.div_ceil(4).into(),
        }
    }
}

impl Pattern {
    pub fn layout(&self, bytes: u8) -> LaneLayout {
        if self.has_stride(bytes) && bytes <= 8 {
            LaneLayout::Dense
        } else {
            LaneLayout::Offsets(self.offsets.as_slice().into())
        }
    }

    /// Whether a masked load or store could do it.
    pub fn is_plain_vector(&self, bytes: u8, unit: VectorUnit) -> bool {
        let narrowest = if unit == VectorUnit::Avx512 { 1 } else { 4 };
        (narrowest..=8).contains(&bytes) && self.has_stride(bytes)
    }

    /// Whether each lane reads its own dword and its neighbours', so that each dword of the result is a plain vector.
    pub fn is_sliding(&self, bytes: u8) -> bool {
        bytes > 4 && self.has_stride(4)
    }
}

impl Lowerer<'_> {
    pub(super) fn load_scalars(&mut self, address: Value, bytes: u8) -> Vec<Slices> {
        self.load(address, bytes, LaneLayout::Scalar, None, Ordering::Read)
            .into_iter()
            .map(|dword| self.uniform(dword))
            .collect()
    }

    /// Returns the dwords that were read. What is rare goes to the interpreter.
    pub(super) fn access(
        &mut self,
        access: MemoryAccess,
        operation: SlicedOperation,
        unchecked: Option<AccessSite>,
        mut args: Vec<Slices>,
    ) -> Vec<Slices> {
        let data = args.split_off(3);
        let [mask, address, mut in_range] = args.try_into().expect("three are left");
        let mut all = SlicedAccess { unchecked, operation, bytes: access.bytes, mask, address, data };
        if let SlicedOperation::Load(_) = operation {
            self.fill_empty_slices(&mut all.mask, [&mut all.address, &mut in_range]);
        }
        let beyond: Slices = self.per_slice(|this, slice| this.g.less_constant(in_range[slice], access.bytes.into()));
        let mut lanes = all.clone();
        let mut odd = Vec::new();
        self.per_slice::<(), ()>(|this, slice| {
            let whole = this.g.not(beyond[slice]);
            lanes.mask[slice] = this.g.and(all.mask[slice], whole);
            if access.bytes > 4 {
                let none = this.g.less_constant(in_range[slice], 4);
                let part = this.g.xor(beyond[slice], none);
                odd.push(this.g.and(all.mask[slice], part));
            }
        });
        let mut any_odd = self.any_of(&odd);
        if access.space == Space::Flat {
            let in_aperture = self.may_reach_an_aperture(&lanes);
            any_odd = self.g.or(any_odd, in_aperture);
        }
        let ordinary = self.g.not(any_odd);
        let interpret = |this: &mut Self| this.interpret_access(access, &all, &in_range);
        let directly = |this: &mut Self| {
            let mut results = match access.space {
                Space::Global | Space::Flat => {
                    // As in the interpreter, a sequentially consistent load must not pass an earlier store.
                    if access.may_synchronise && matches!(operation, SlicedOperation::Load(_)) {
                        this.fixed(SliceEffect::Fence, &[]);
                    }
                    this.global(&lanes)
                }
                Space::Lds => this.lds(&lanes, interpret),
                Space::Scratch => this.scratch(&lanes, interpret),
            };
            let zero = this.number(0);
            for row in &mut results {
                *row = this.per_slice(|this, slice| this.g.select(beyond[slice], zero, row[slice]));
            }
            results
        };
        let is_whole = beyond.iter().all(|&beyond| self.g.constant_of(beyond) == Some(0));
        if access.space == Space::Flat && is_whole {
            return self.choose(ordinary, directly, Otherwise::Seldom, |this| this.by_aperture(&all, interpret));
        }
        self.choose(ordinary, directly, Otherwise::Seldom, interpret)
    }

    /// For a load, a slice with no active lane may repeat another slice. Nothing uses its result, so it then costs nothing.
    pub(super) fn fill_empty_slices<const N: usize>(&self, mask: &mut Slices, operands: [&mut Slices; N]) {
        let is_empty: Vec<bool> = mask.iter().map(|&slice| self.g.constant_of(slice) == Some(0)).collect();
        let Some(active) = is_empty.iter().position(|&is_empty| !is_empty) else { return };
        for row in operands.into_iter().chain([mask]) {
            (0..row.len()).filter(|&slice| is_empty[slice]).for_each(|slice| row[slice] = row[active]);
        }
    }

    /// Reads every lane, active or not, except where `mask` says otherwise for a plain vector.
    pub(super) fn load_patterns(
        &mut self,
        patterns: &[Pattern],
        bytes: u8,
        mask: Option<&Slices>,
        ordering: Ordering,
    ) -> Vec<Slices> {
        if patterns.iter().all(|pattern| pattern.is_sliding(bytes)) {
            let dword = |offset: u64| {
                let moved =
                    |pattern: &Pattern| Pattern { base: self.g.add_constant(pattern.base, offset), ..pattern.clone() };
                let patterns: Vec<Pattern> = patterns.iter().map(moved).collect();
                self.load_patterns(&patterns, 4, mask, ordering)
            };
            return (0..bytes.into()).step_by(4).flat_map(dword).collect();
        }
        let is_one_value = patterns.iter().all(|pattern| pattern.has_stride(0) && *pattern == patterns[0]);
        let mut loaded: Vec<(&Pattern, Vec<Value>)> = Vec::new();
        rows(self.per_slice(|this, slice| {
            let pattern = &patterns[slice];
            let mask = mask
                .map(|mask| mask[slice])
                .filter(|&mask| pattern.is_plain_vector(bytes, this.unit) && this.g.constant_of(mask) != Some(1));
            let layout = match mask {
                Some(_) => LaneLayout::Masked,
                None if pattern.has_stride(0) => LaneLayout::Scalar,
                None => pattern.layout(bytes),
            };
            // A plain load is better done again than kept in a register for a later slice.
            let is_worth_keeping = is_one_value || matches!(layout, LaneLayout::Offsets(_));
            if let Some((_, dwords)) = loaded.iter().find(|(other, _)| is_worth_keeping && *other == pattern) {
                return dwords.clone();
            }
            loaded.push_mut((pattern, this.load(pattern.base, bytes, layout, mask, ordering))).1.clone()
        }))
    }

    /// Writes every lane, except in slices that are known to have no active one.
    pub(super) fn store_patterns(&mut self, patterns: &[Pattern], lanes: &SlicedAccess) -> Vec<Slices> {
        self.per_slice::<(), ()>(|this, slice| {
            if this.g.constant_of(lanes.mask[slice]) == Some(0) {
                return;
            }
            this.store(
                patterns[slice].base,
                lanes.bytes,
                patterns[slice].layout(lanes.bytes),
                &lanes.data_of(slice),
                None,
            );
        });
        Vec::new()
    }

    /// A load for each lane takes long to compile, so only wide ones that are likely to run are written out.
    pub(super) fn gather(&mut self, scattered: &Scattered, lanes: &SlicedAccess, ordering: Ordering) -> Vec<Slices> {
        if lanes.bytes < 4 || (lanes.bytes > 4 && self.is_seldom) {
            return self.lane_by_lane(scattered, lanes, false);
        }
        rows(self.per_slice(|this, slice| {
            if lanes.bytes == 4 {
                let args = [scattered.base, this.g.splat(scattered.index[slice]), this.g.splat(lanes.mask[slice])];
                let gather = this.effect(SliceEffect::Gather { scale: scattered.scale }, ordering, &args, true);
                return vec![this.g.field(gather, 0, Width::W32)];
            }
            let (pointers, nowhere) =
                (this.pointer(scattered, scattered.index[slice]), this.context_address(field!(nowhere)));
            let pointers = this.g.select(lanes.mask[slice], pointers, nowhere);
            this.load(pointers, lanes.bytes, LaneLayout::Pointers, None, ordering)
        }))
    }

    /// Loads by the first pattern that holds at run time, contiguous or uniform, and otherwise by `anyhow`.
    pub(super) fn load_if_regular(
        &mut self,
        lanes: &SlicedAccess,
        origin: Option<Value>,
        strides: &[u8],
        by_patterns: &impl Fn(&mut Self, Regular) -> Regular,
        load: &impl Fn(&mut Self, &[Pattern]) -> Vec<Slices>,
        anyhow: &impl Fn(&mut Self) -> Vec<Slices>,
    ) -> Vec<Slices> {
        let known = self.regular(&lanes.address, origin, None).map(|regular| (regular, Otherwise::Seldom, &[][..]));
        let guessed = |this: &mut Self| {
            let (&stride, rest) = strides.split_first()?;
            Some((this.regular(&lanes.address, origin, Some(stride))?, Otherwise::Perhaps, rest))
        };
        let Some((regular, otherwise, rest)) = known.or_else(|| guessed(self)) else { return anyhow(self) };
        let Regular { patterns, guard } = by_patterns(self, regular);
        self.choose(
            guard,
            |this| load(this, &patterns),
            otherwise,
            |this| {
                if rest.is_empty() {
                    anyhow(this)
                } else {
                    this.load_if_regular(lanes, origin, rest, by_patterns, load, anyhow)
                }
            },
        )
    }
}
