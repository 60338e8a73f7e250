//! Flat accesses that turn out to reach the stack or LDS. An unoptimised build makes one for each use of a pointer.

use ir::{LiftedKernel, Primitive, Value, Width};
use semantics::{PRIVATE_APERTURE, SHARED_APERTURE, Space};

use super::address::{FARTHEST, Scattered};
use super::builder::{Otherwise, field};
use super::memory::{SlicedAccess, SlicedOperation};
use super::{Lowerer, Slices};

/// Each takes several times as many lines as a request to the interpreter, and compiling a long kernel costs enough.
const MOST_FLAT_ACCESSES: usize = 400;

/// The apertures for which a kernel's flat accesses get code. Any choice is sound, since the interpreter takes the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Apertures {
    None,
    Lds,
    LdsAndStack,
}

impl Apertures {
    /// A kernel that makes no other use of a memory is unlikely to point into it.
    pub fn likely_in(kernel: &LiftedKernel) -> Self {
        let accesses = || kernel.live.iter().filter_map(|&value| kernel.access(value));
        let count = |space: Space| accesses().filter(|(access, _)| access.space == space).count();
        if count(Space::Flat) > MOST_FLAT_ACCESSES {
            Self::None
        } else if count(Space::Scratch) > 0 {
            // In an unoptimised kernel, which always uses its stack, all accesses to dynamic LDS may be flat.
            Self::LdsAndStack
        } else if kernel.shape.least_lds_bytes > 0 || count(Space::Lds) > 0 {
            Self::Lds
        } else {
            Self::None
        }
    }
}

impl Lowerer<'_> {
    /// It is false if no lane is active, and true if an active lane reaches LDS or its stack. Otherwise either answer is
    /// sound, since [`Self::by_aperture`] serves global memory too, if slowly.
    pub(super) fn may_reach_an_aperture(&mut self, flat: &SlicedAccess) -> Value {
        let beyond: Slices = self.per_slice(|this, slice| {
            let is_global = this.is_surely_global(flat.address[slice]);
            this.g.not(is_global)
        });
        if self.is_scalar(&beyond) {
            let any = self.any_of(&flat.mask);
            return self.g.and(any, beyond[0]);
        }
        let active: Slices = self.per_slice(|this, slice| this.g.and(flat.mask[slice], beyond[slice]));
        self.any_of(&active)
    }

    /// Lanes that lie near one scalar are all global if that is well clear of both ends of global memory.
    fn is_surely_global(&mut self, address: Value) -> Value {
        let affine = self.affine(address).filter(|_| self.g[address].varying);
        let is_near = |offset: u64| (offset as i64).unsigned_abs() < FARTHEST as u64;
        match affine.filter(|it| (0..self.g.lanes).all(|lane| self.g.lane_of(it.table, lane).is_some_and(is_near))) {
            Some(affine) => {
                let above_margin = self.g.add_constant(affine.scalar, -FARTHEST as u64);
                self.g.less_constant(above_margin, (u64::from(SHARED_APERTURE) << 32) - 2 * FARTHEST as u64)
            }
            None => {
                let high = self.apply(Primitive::High, Width::W64, &[address]);
                self.g.less_constant(high, SHARED_APERTURE.into())
            }
        }
    }

    /// Serves a wave whose active lanes all reach their stacks, or all reach LDS. At least one lane is
    /// active. `interpret` takes the rest.
    pub(super) fn by_aperture(
        &mut self,
        flat: &SlicedAccess,
        interpret: impl FnOnce(&mut Self) -> Vec<Slices>,
    ) -> Vec<Slices> {
        if self.apertures == Apertures::None {
            return interpret(self);
        }
        let [offsets, apertures] = [Primitive::Low, Primitive::High].map(|half| SlicedAccess {
            address: self.per_slice(|this, slice| this.apply(half, Width::W64, &[flat.address[slice]])),
            ..flat.clone()
        });
        let lies_in = |this: &mut Self, aperture: u32| {
            this.all_active(&apertures, |this, high| this.g.equal_constant(high, aperture.into()))
        };

        let beyond_the_stack = |this: &mut Self| {
            let size = this.setting(field!(lds_bytes), Width::W32);
            let tests = [lies_in(this, SHARED_APERTURE), this.active_lanes_fit(&offsets, size)];
            let is_in_lds = this.all_of(tests);
            this.choose(is_in_lds, |this| this.within_lds(&offsets), Otherwise::Seldom, interpret)
        };
        if self.apertures == Apertures::Lds {
            return beyond_the_stack(self);
        }

        let first = self.of_first_active_lane(&offsets.address, &flat.mask);
        let on_stack = SlicedAccess { address: self.uniform(first), ..flat.clone() };
        let is_private = lies_in(self, PRIVATE_APERTURE);
        let is_one_place = self.all_active(&offsets, |this, offset| this.g.equal(offset, first));
        let tests = [is_private, is_one_place, self.stays_within_rows(&on_stack)];
        let is_one_row = self.all_of(tests);

        let scattered = |this: &mut Self| {
            let tests = [is_private, this.stays_within_rows(&offsets)];
            let is_on_stack = this.all_of(tests);
            this.choose(is_on_stack, |this| this.scratch_rows(&offsets), Otherwise::Perhaps, beyond_the_stack)
        };
        self.choose(is_one_row, |this| this.scratch_rows(&on_stack), Otherwise::Perhaps, scattered)
    }

    fn within_lds(&mut self, lanes: &SlicedAccess) -> Vec<Slices> {
        let scattered =
            Scattered { base: self.setting(field!(lds), Width::W64), index: lanes.address.clone(), scale: 1 };
        match lanes.operation {
            SlicedOperation::Load(ordering) => self.gather(&scattered, lanes, ordering),
            _ => self.lane_by_lane(&scattered, lanes, false),
        }
    }

    fn of_first_active_lane(&mut self, row: &Slices, mask: &Slices) -> Value {
        if self.is_scalar(row) {
            return row[0];
        }
        let (stash, active) = (self.context_address(field!(stash)), self.ballot(mask));
        self.store_row(stash, row);
        let lane = self.lowest_lane(active);
        let address = self.element(stash, lane, 4);
        self.load_scalar(address, 4, ir::Ordering::Read)
    }
}
