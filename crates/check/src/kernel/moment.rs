//! What every check is given: the launch, and one of its waves at one instruction.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::{PAGE, WaveState};

use super::causes::Withheld;
use super::releases::Releases;
use super::stores::StoresUnderWay;
use super::whereabouts::Whereabouts;
use crate::code::CodeSite;
use crate::launch::{Outline, WavePosition};
use crate::measure::MeasuredKernel;
use crate::memory::{Region, Regions};
use crate::order::WorkId;
use crate::watcher::Watcher;

/// A launch under way.
pub struct Run {
    pub watcher: &'static Watcher,
    pub outline: Arc<Outline>,
    pub measured: Arc<MeasuredKernel>,
    pub work: WorkId,
    /// See [`crate::order::Order::floor_of`].
    pub floor: WorkId,
    pub lds_bytes: u32,
    pub is_cooperative: bool,
    /// The address of what the allocator behind `malloc` keeps for itself.
    pub heap_state: Option<u64>,
    pub releases: Releases,
    pub stores: StoresUnderWay,
    pub withheld: Withheld,
    /// The pages of ordinary host memory that it has used. The program may free them unseen, so no history outlasts
    /// the launch.
    pub pageable: Regions,
    /// This is there only if a launcher waits for the process.
    pub whereabouts: Option<Whereabouts>,
    pub is_traced: bool,
    /// This is there if the trace has the source form.
    pub traced_facts: Option<Arc<evaluator::LaunchFacts>>,
}

/// It goes by reference, because copying one that has just been made stalls the CPU.
pub type Moment<'a> = &'a WaveAtSite<'a>;

/// One wave at one instruction.
pub struct WaveAtSite<'a> {
    pub run: &'a Run,
    pub site: &'a CodeSite,
    pub wave: &'a WaveState<'a>,
    /// As [`WavePosition`] counts.
    pub wave_number: u32,
}

impl Run {
    pub fn region_containing(&self, address: u64) -> Option<Arc<Region>> {
        let Watcher { regions, allows_pageable_memory, back_end, .. } = self.watcher;
        regions.containing(address).or_else(|| self.pageable.containing(address)).or_else(|| {
            let page = address - address % PAGE..(address | (PAGE - 1)).checked_add(1)?;
            let is_allowed =
                allows_pageable_memory.load(Relaxed) && back_end.get()?.mappings().is_pageable(page.clone());
            is_allowed.then(|| self.pageable.insert_once(Region::pageable(page)))
        })
    }

    pub fn is_users(&self) -> bool {
        self.outline.kernel.module.is_users()
    }

    /// See [`Region::locate_for`].
    pub fn locate(&self, region: &Region, address: u64) -> String {
        region.locate_for(Some(&self.outline), address)
    }

    /// Tells a finding at `place` from those elsewhere.
    pub fn key<'a>(&self, place: &'a WavePosition) -> impl std::hash::Hash + use<'a> {
        (self.outline.kernel.module.id, place.offset, &place.callers)
    }
}

impl WaveAtSite<'_> {
    pub fn place(&self) -> WavePosition {
        let base = self.run.outline.kernel.module.base;
        let callers = self.wave.callers.iter().map(|caller| caller.wrapping_sub(base)).collect();
        WavePosition { wave: self.wave_number, offset: self.site.offset, callers }
    }

    /// Tells a finding here from those elsewhere.
    pub fn key(&self) -> impl std::hash::Hash {
        (self.run.outline.kernel.module.id, self.site.offset, self.wave.callers)
    }

    /// The lane to name for an access by `lane`. A scalar instruction acts for all that are active.
    pub fn lane_for(&self, lane: usize) -> usize {
        if self.site.is_scalar { first_lane(self.wave.exec) } else { lane }
    }

    pub fn site(&self, action: &str, lane: usize) -> report::Site {
        self.run.outline.site(action, &self.place(), self.lane_for(lane))
    }
}

/// Those of `lanes` for which something holds.
#[inline]
pub fn lanes_where(lanes: u64, mut holds: impl FnMut(usize) -> bool) -> u64 {
    device::lanes_of(lanes).fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane)
}

pub fn first_lane(lanes: u64) -> usize {
    lanes.trailing_zeros() as usize % 64
}
