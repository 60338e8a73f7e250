//! Indices that run out of one variable and into its neighbour. This needs debug information.
//!
//! The variable that was meant is the one that the source names at the instruction's column, or else the one that holds
//! the constant part of the address. Compilers merge and fold accesses, so either needs a second piece of evidence.

use std::sync::atomic::Ordering::Relaxed;

use device::{ObservedAccess, Operation, Segment};
use isa::Register;
use report::Kind;
use symbols::{Variable, Variables};

use super::bounds::describe;
use super::moment::{Moment, first_lane, lanes_where};
use crate::code::{Aim, Makeup};
use crate::memory::Region;

/// A constant part may lie this far before its array, as in `tile[i - 1]`.
const NEAR: u64 = 16;

/// An access, and the variables that it lies among.
struct Scene<'a> {
    now: Moment<'a>,
    access: &'a ObservedAccess<'a>,
    aim: &'a Aim,
    variables: &'a Variables,
    /// The address that theirs count from.
    origin: u64,
}

/// Gives the lanes that it has reported. They are not checked further, so that an overrun is not taken for a race.
#[inline]
pub fn in_lds(now: Moment<'_>, access: &ObservedAccess<'_>) -> u64 {
    if now.run.is_users() { check(now, access, now.run.outline.kernel.shared(), 0) } else { 0 }
}

/// Likewise, for an access to a code object's `image`.
pub fn among_variables(now: Moment<'_>, access: &ObservedAccess<'_>, image: &Region) -> u64 {
    let module = &now.run.outline.kernel.module;
    if module.is_users() && module.base == image.addresses.start {
        check(now, access, module.variables(), module.base)
    } else {
        0
    }
}

#[inline]
pub fn on_stack(now: Moment<'_>, access: &ObservedAccess<'_>) {
    if now.run.is_users()
        && now.run.outline.kernel.aim(now.site).is_some_and(|it| it.is_indexed && it.mention.subscript.is_some())
    {
        check_frame(now, access);
    }
}

fn check_frame(now: Moment<'_>, access: &ObservedAccess<'_>) -> Option<u64> {
    let module = &now.run.outline.kernel.module;
    let (_, function) = module.code.declarations().functions.range(..=u64::from(now.site.offset)).next_back()?;
    // Where the stack is a buffer, its pointers count the bytes of all lanes.
    let scale = if module.architecture.has_architected_scratch() { 1 } else { now.wave.lanes as u32 };
    let base = match now.wave.callers {
        [] => 0,
        _ => now.wave.read(Register::Sgpr(function.frame_register?), 0) / scale,
    };
    Some(check(now, access, &function.stack, base.into()))
}

#[inline(never)]
fn check(now: Moment<'_>, access: &ObservedAccess<'_>, variables: &Variables, origin: u64) -> u64 {
    let Some(aim) = now.run.outline.kernel.aim(now.site).filter(|_| !variables.0.is_empty()) else { return 0 };
    let scene = Scene { now, access, aim, variables, origin };
    let overrun = match scene.named() {
        Some(named) => scene.by_name(named),
        None => scene.by_base(),
    };
    let Some((meant, strays)) = overrun.filter(|_| now.run.watcher.checks(Kind::OutOfBounds.check())) else { return 0 };
    scene.report(meant, first_lane(strays));
    strays
}

impl<'a> Scene<'a> {
    fn offset(&self, lane: usize) -> u64 {
        let offset = self.access.addresses[lane].wrapping_sub(self.origin);
        if self.access.segment == Segment::Global { offset } else { offset as i32 as u64 }
    }

    /// Compilers widen loads and merge the accesses of neighbouring scalars, so only the first byte counts.
    fn lanes_outside(&self, variable: &Variable) -> u64 {
        lanes_where(self.access.lanes, |lane| !variable.addresses.contains(&self.offset(lane)))
    }

    /// The one array of that name which the instruction's function can see.
    fn named(&self) -> Option<&'a Variable> {
        let mention = &self.aim.mention;
        let subscript =
            mention.subscript.as_ref().filter(|it| it.is_target == (self.access.operation != Operation::Load))?;
        let is_visible = |it: &&Variable| it.function.is_none() || it.function == mention.function;
        let mut candidates = self.variables.0.iter().filter(|it| it.name == subscript.name).filter(is_visible);
        let only = candidates.next().filter(|_| candidates.next().is_none())?;
        // With more subscripts than the array has, its elements are pointers.
        only.shape.as_ref().filter(|shape| subscript.depth <= shape.extents.len()).map(|_| only)
    }

    fn by_name(&self, named: &'a Variable) -> Option<(&'a Variable, u64)> {
        let (strays, has_hit) = (self.lanes_outside(named), &self.aim.has_hit[usize::from(self.access.piece?) % 2]);
        if strays != self.access.lanes && !has_hit.load(Relaxed) {
            has_hit.store(true, Relaxed);
        }
        // Where the source chooses between two arrays, one instruction may serve both and have the column of either.
        let landing = self.variables.containing(self.offset(first_lane(Some(strays).filter(|&it| it != 0)?)));
        if self.makeup() == Makeup::Chosen || landing.is_some_and(|it| self.aim.mention.may_choose(&it.name)) {
            return None;
        }
        // An instruction with two pieces may stand for two accesses to different variables, and has the place of one.
        let is_single = self.now.site.data_of(&ObservedAccess { piece: Some(1), ..*self.access }).is_empty();
        let is_based = || self.base().is_some_and(|base| named.addresses.contains(&base));
        // The order of `__shared__` variables of one size may have been guessed wrong.
        let is_alike =
            |it: &&Variable| it.addresses.end - it.addresses.start == named.addresses.end - named.addresses.start;
        let is_placed = self.access.segment != Segment::Lds || self.variables.0.iter().filter(is_alike).count() == 1;
        let is_own_place = !self.now.run.outline.kernel.may_borrow_place(self.now.site, self.aim);
        let is_sure =
            self.aim.mention.is_current && is_own_place && named.function.is_some() && is_placed && landing.is_some();
        (has_hit.load(Relaxed) || is_single && (is_sure || is_based())).then_some((named, strays))
    }

    /// For an access through a pointer. Some of its lanes must be in the variable, and others not.
    fn by_base(&self) -> Option<(&'a Variable, u64)> {
        let first = self.variables.containing(self.offset(first_lane(self.access.lanes)));
        if first.is_some_and(|first| self.lanes_outside(first) == 0) {
            return None;
        }
        let base = self.base()?;
        let candidates = [base.wrapping_add(NEAR), base].into_iter().filter_map(|it| self.variables.containing(it));
        let mut touched =
            candidates.map(|it| (it, self.lanes_outside(it))).filter(|&(_, strays)| strays != self.access.lanes);
        let (meant, strays) = touched.next().filter(|&(it, strays)| strays != 0 && it.shape.is_some())?;
        let landing = self.variables.containing(self.offset(first_lane(strays)));
        landing.is_none_or(|it| !self.aim.mention.may_choose(&it.name)).then_some((meant, strays))
    }

    fn makeup(&self) -> Makeup {
        self.now.run.outline.kernel.makeup(self.now.site, self.aim)
    }

    /// The constant part of the address, as the variables count.
    fn base(&self) -> Option<u64> {
        let (wave, lane) = (self.now.wave, first_lane(self.access.lanes));
        match (self.access.segment, self.aim.base?) {
            (Segment::Lds, register) => {
                let immediate = (self.access.addresses[lane] as u32).wrapping_sub(wave.read(register, lane));
                let Makeup::Constant(constant) = self.makeup() else { return None };
                Some(constant.wrapping_add(immediate) as i32 as u64)
            }
            (Segment::Global, Register::Sgpr(low)) => {
                let [low, high] = [low, low + 1].map(|index| u64::from(wave.read(Register::Sgpr(index), 0)));
                Some((high << 32 | low).wrapping_sub(self.origin))
            }
            _ => None,
        }
    }

    #[cold]
    fn report(&self, meant: &Variable, lane: usize) {
        self.now.run.report(Kind::OutOfBounds, self.now.key(), || {
            let (offset, neighbour) = (self.offset(lane), self.variables.containing(self.offset(lane)));
            let what = match self.access.segment {
                Segment::Lds => "__shared__ array",
                Segment::Scratch => "local array",
                Segment::Global => "device variable",
            };
            let element = meant.element_at(offset).unwrap_or_else(|| "an address".to_owned());
            let landing =
                neighbour.map(|it| format!(" and in {}", it.element_at(offset).unwrap_or_else(|| it.name.clone())));
            let (declaration, landing) = (meant.declaration(), landing.unwrap_or_default());
            let text = format!("is out of bounds, at {element}, which lies outside the {what} {declaration}{landing}");
            describe(self.now, self.access, lane, text, None)
        });
    }
}
