//! Accesses to memory that is not there: beyond an allocation, freed, the host's own, or past the stack.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::{Fault, FaultKind, ObservedAccess, Operation, PAGE, Segment};
use report::{Kind, counted};
use smallvec::SmallVec;
use target::Architecture;

use super::moment::{Moment, Run, first_lane, lanes_where};
use crate::findings::FindingText;
use crate::memory::{Nature, Region};
use crate::order::OUTSIDE;
use crate::touch::Touch;

/// An allocation further than this from an address is unlikely to be the one that was meant.
const MOST_DISTANCE: u64 = 16 << 30;
const RECENT: usize = 8;

/// Spares a workgroup the search.
#[derive(Default)]
pub struct RecentRegions(SmallVec<[Arc<Region>; RECENT]>);

impl RecentRegions {
    #[inline]
    pub fn find(&mut self, run: &Run, address: u64) -> Option<&Arc<Region>> {
        let known = self.0.iter().position(|region| region.addresses.contains(&address));
        if known.is_none() {
            let region = run.region_containing(address)?;
            self.0.truncate(RECENT - 1);
            self.0.insert(0, region);
        }
        Some(&self.0[known.unwrap_or(0)])
    }
}

/// Triton masks the lanes of a store on gfx1250 by an address that lies beyond all LDS, whatever offset is added.
#[inline]
pub fn turned_off(now: Moment<'_>, access: &ObservedAccess<'_>) -> u64 {
    const NOWHERE: Range<u64> = i32::MAX as u64..i32::MAX as u64 + (1 << 16);
    let may_mask =
        access.operation == Operation::Store && now.run.outline.kernel.module.architecture == Architecture::Gfx1250;
    if may_mask { lanes_where(access.lanes, |lane| NOWHERE.contains(&access.addresses[lane])) } else { 0 }
}

fn touch_of(access: &ObservedAccess<'_>) -> Touch {
    match access.operation {
        Operation::Load => Touch::Read,
        Operation::Store => Touch::Store,
        Operation::Atomic => Touch::Accumulate,
    }
}

/// `A read of 4 bytes`.
fn subject(access: &ObservedAccess<'_>) -> String {
    let article = if access.operation == Operation::Atomic { "An" } else { "A" };
    format!("{article} {} of {}", touch_of(access).noun(), counted(access.bytes, "byte"))
}

pub fn describe(
    now: Moment<'_>,
    access: &ObservedAccess<'_>,
    lane: usize,
    what: String,
    region: Option<&Region>,
) -> FindingText {
    let sites =
        [now.site(touch_of(access).participle(), lane)].into_iter().chain(region.into_iter().flat_map(Region::history));
    (format!("{} {what}.", subject(access)), sites.collect())
}

#[inline]
pub fn check_lifetime(now: Moment<'_>, region: &Region, access: &ObservedAccess<'_>) {
    let Some(freed) = region.freed() else { return };
    if freed.at == OUTSIDE || !now.run.watcher.order.precedes(now.run.work, freed.at) {
        let lane = first_lane(access.lanes);
        now.run.report(Kind::UseAfterFree, now.key(), || {
            let what = format!("uses memory after it was freed, at {}", now.run.locate(region, access.addresses[lane]));
            describe(now, access, lane, what, Some(region))
        });
    }
}

/// For a lane whose bytes are not all in one region. `start` is the region that has the first of them.
#[cold]
pub fn report_stray(now: Moment<'_>, access: &ObservedAccess<'_>, lane: usize, start: Option<&Region>) {
    let (watcher, address) = (now.run.watcher, access.addresses[lane]);
    let out_of_bounds = |region: Option<&Region>| {
        now.run.report(Kind::OutOfBounds, now.key(), || {
            let what = match region {
                Some(region) => format!("is out of bounds, at {}", now.run.locate(region, address)),
                None if address < 1 << 32 => {
                    format!("is out of bounds, at {address:#x}, probably through a null pointer")
                }
                None => format!("is out of bounds, at {address:#x}, which is near no allocation"),
            };
            describe(now, access, lane, what, region)
        });
    };
    if access.segment == Segment::Lds {
        return out_of_bounds(start);
    }
    if watcher.regions.containing(address).is_some_and(|region| region.is_heap.load(Relaxed)) {
        return out_of_bounds(watcher.heap.nearest(address).as_ref().map(|(block, _)| &**block));
    }
    let nearest = watcher.regions.nearest(address).filter(|&(_, distance)| distance <= MOST_DISTANCE);
    let is_borrowed = |region: &Region| matches!(region.nature, Nature::Borrowed | Nature::Pageable);
    // One access may straddle mappings that a program has placed side by side.
    let ends = [address, address.wrapping_add(u64::from(access.bytes) - 1)].map(|end| now.run.region_containing(end));
    if ends.iter().all(|region| region.as_deref().is_some_and(is_borrowed)) {
        return;
    }
    let is_pageable =
        || watcher.back_end.get().is_some_and(|it| it.mappings().is_pageable(address..address.saturating_add(1)));
    if nearest.as_ref().is_some_and(|&(_, distance)| distance <= PAGE) || !is_pageable() {
        return out_of_bounds(nearest.as_ref().map(|(region, _)| &**region));
    }
    now.run.report(Kind::HostMemoryOnDevice, now.key(), || {
        let what = format!("uses ordinary host memory at {address:#x}, which HIP has neither allocated nor registered");
        describe(now, access, lane, what, None)
    });
}

pub fn report_fault(now: Moment<'_>, fault: &Fault) {
    if let FaultKind::StackOverflow { offset, size } = fault.kind {
        now.run.report(Kind::StackOverflow, now.key(), || {
            let message = format!(
                "A thread's stack overflowed, or an array on it was overrun: offset {} of its {} was used. \
                 hipLimitStackSize sets the room for calls.",
                offset as i32,
                counted(size, "byte")
            );
            (message, vec![now.site("used", first_lane(now.wave.exec))])
        });
    }
}
