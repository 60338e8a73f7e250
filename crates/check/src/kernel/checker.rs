//! The checks' state for one workgroup, and the way of each access through them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::{ObservedAccess, Operation, Segment, WorkgroupStart};
use isa::Inst;
use settings::Check;

use super::barriers::Barriers;
use super::bounds::{self, RecentRegions};
use super::happens_before::Clocks;
use super::heap::AllocatorCalls;
use super::moment::{Moment, Run, first_lane, lanes_where};
use super::overruns;
use super::poison::{Poison, PoisonData, Seen};
use super::races::{self, Visit};
use super::staging::Staging;
use super::stores::StoreUnderWay;
use super::waits::Scoreboard;
use crate::code::{Event, Sketch};
use crate::memory::{Nature, Region, Spans, Uses};
use crate::touch::Touch;

pub struct Checker {
    provided: [Range<u64>; 2],
    regions: RecentRegions,
    lds: Arc<Region>,
    scoreboards: Vec<Scoreboard>,
    staging: Staging,
    barriers: Barriers,
    allocator: AllocatorCalls,
    state: State,
}

/// What an access to a region changes.
struct State {
    /// Those of the current access.
    spans: Spans,
    clocks: Clocks,
    poison: Poison,
    store: Arc<StoreUnderWay>,
    /// The addresses that the current instruction acquires from. A release may arrive while it runs, so they are looked
    /// at again afterwards.
    acquiring: Vec<(Segment, u64, u32)>,
    /// These last for the whole launch. A kernel with a fence may be passing data to the host while it runs.
    uses: Uses,
    has_fenced: bool,
    has_signalled: bool,
}

impl Checker {
    pub fn new(run: &Run) -> Self {
        Self {
            provided: Default::default(),
            regions: RecentRegions::default(),
            lds: Region::lds(run.lds_bytes).into(),
            scoreboards: Vec::new(),
            staging: Staging::default(),
            barriers: Barriers::default(),
            allocator: AllocatorCalls::default(),
            state: State {
                spans: Spans::default(),
                clocks: Clocks::new(0),
                poison: Poison::default(),
                store: run.stores.add(),
                acquiring: Vec::new(),
                uses: Uses::default(),
                has_fenced: false,
                has_signalled: false,
            },
        }
    }

    /// Forgets the workgroup before.
    pub fn begin(&mut self, run: &Run, start: &WorkgroupStart) {
        let (threads, lanes) = (start.block.iter().product::<u32>() as usize, run.outline.kernel.wave_size.lanes());
        let waves = threads.div_ceil(lanes);
        (self.provided, self.staging, self.allocator) =
            (start.provided.clone(), Staging::default(), AllocatorCalls::default());
        self.lds.shadow.clear();
        self.scoreboards.resize_with(waves, Scoreboard::default);
        self.scoreboards.iter_mut().for_each(Scoreboard::clear);
        self.barriers.begin(threads, lanes);
        self.state.clocks = Clocks::new(waves);
        self.state.poison.begin(waves);
    }

    /// Takes all that a launch has used.
    pub fn end_launch(all: &mut [Box<Self>], run: &Run) {
        if all.iter().any(|it| it.state.has_fenced) && all.iter().any(|it| !it.state.uses.is_empty()) {
            run.watcher.signal_host(run.work);
        }
        all.iter_mut().for_each(|checker| run.watcher.claim(&mut checker.state.uses, run.work));
    }

    /// Arithmetic matters only if it names a register that is still loading, or that holds poison.
    #[inline(always)]
    pub fn can_skim<'a>(&self, wave: usize, skimmed: impl Fn() -> &'a Sketch) -> bool {
        self.state.store.end();
        self.scoreboards[wave].pending().is_none_or(|pending| !pending.meets(skimmed()))
            && self.state.poison.registers(wave).is_none_or(|tainted| !tainted.meets(skimmed()))
    }

    #[inline(always)]
    pub fn before(&mut self, now: Moment<'_>, inst: &Inst) {
        self.state.store.end();
        self.scoreboards[now.wave.index].step(now);
        self.state.poison.step(now, inst);
        match now.site.event {
            Event::None => {}
            Event::Barrier => self.barriers.arrive(now),
            Event::GridBarrier => self.state.clocks.meet_grid(now),
            Event::Signal { is_of_cluster } => {
                self.staging.signal(now.wave.index, &self.scoreboards[now.wave.index]);
                self.state.clocks.signal(now, is_of_cluster);
            }
            Event::Await { is_of_cluster } => self.state.clocks.await_signals(now, is_of_cluster),
            Event::Leap => self.allocator.leap(now, inst),
            Event::Invalidation => {
                self.state.has_fenced = true;
                self.state.clocks.invalidate(now);
            }
            Event::Shuffle(shuffle) => self.state.poison.shuffle(now, inst, shuffle),
        }
    }

    pub fn open_barrier(&mut self, run: &Run) {
        self.barriers.open(run);
        self.staging.open_barrier(&self.scoreboards);
        self.state.clocks.meet();
    }

    #[inline]
    pub fn access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        let scoreboard = &mut self.scoreboards[now.wave.index];
        let was_fenced = scoreboard.have_stores_landed();
        scoreboard.note_access(now, access);
        if access.segment == Segment::Scratch {
            overruns::on_stack(now, access);
            return self.state.poison.through_scratch(now, access);
        }
        self.state.clocks.tick(now, access, was_fenced);
        if access.operation != Operation::Load && self.state.poison.registers(now.wave.index).is_some() {
            self.state.poison.check_written(now, access);
        }
        let mut lanes = access.lanes;
        if access.segment == Segment::Lds {
            self.staging.access(now, access, scoreboard);
            lanes &= !bounds::turned_off(now, access);
            lanes &= !overruns::in_lds(now, &ObservedAccess { lanes, ..*access });
        }
        if lanes == access.lanes {
            lanes &= !self.access_region(now, access);
        }
        while lanes != 0 {
            lanes &= !self.access_region(now, &ObservedAccess { lanes, ..*access });
        }
    }

    /// Deals with the lanes that go where the first does, and gives those.
    #[inline(never)]
    fn access_region(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) -> u64 {
        let (first, block) = (first_lane(access.lanes), &mut None);
        let is_provided = |lane: usize| self.provided.iter().any(|provided| provided.contains(&access.addresses[lane]));
        let region = match access.segment {
            Segment::Lds => Some(&self.lds),
            _ if is_provided(first) => return lanes_where(access.lanes, is_provided),
            _ => match self.regions.find(now.run, access.addresses[first]) {
                Some(region) if region.tenure.get().is_none() && self.allocator.divides(now, region) => {
                    *block = now.run.watcher.heap.containing(access.addresses[first]);
                    block.as_ref()
                }
                region => region,
            },
        };
        let Some(region) = region else {
            bounds::report_stray(now, access, first, None);
            return access.lanes;
        };
        self.state.spans.find(access, access.lanes);
        let (extent, is_image) = (&self.state.spans.extent, matches!(region.nature, Nature::Image(_)));
        if region.addresses.start <= extent.start && extent.end <= region.addresses.end && !is_image {
            self.state.touch(now, region, access);
            return access.lanes;
        }
        self.state.touch_at_edge(now, region, access)
    }

    pub fn acquire(&mut self, now: Moment<'_>) {
        let State { clocks, acquiring, .. } = &mut self.state;
        for (segment, address, bytes) in acquiring.drain(..) {
            let region = match segment {
                Segment::Lds => Some(self.lds.clone()),
                _ => self.regions.find(now.run, address).cloned(),
            };
            let is_heap = region.as_ref().is_some_and(|region| region.is_heap.load(Relaxed));
            if let Some(region) = if is_heap { now.run.watcher.heap.containing(address) } else { region } {
                races::acquire_from(
                    now,
                    clocks,
                    &region,
                    region.offsets(address, region.room(address).min(bytes.into())),
                );
            }
        }
        clocks.acquire(now);
    }
}

impl State {
    /// For an access whose first lane starts in the region, but that may leave it or one of its variables. Gives the
    /// lanes that it has dealt with.
    #[inline(never)]
    fn touch_at_edge(&mut self, now: Moment<'_>, region: &Arc<Region>, access: &ObservedAccess<'_>) -> u64 {
        let (first, is_image) = (first_lane(access.lanes), matches!(region.nature, Nature::Image(_)));
        let (bytes, room) = (u64::from(access.bytes), |lane: usize| region.room(access.addresses[lane]));
        let overrun = if is_image { overruns::among_variables(now, access, region) } else { 0 };
        let inside = lanes_where(access.lanes & !overrun, |lane| room(lane) >= bytes);
        if inside != 0 {
            self.touch_part(now, region, &ObservedAccess { lanes: inside, ..*access });
        }
        if inside | overrun != 0 {
            return inside | overrun;
        }
        if now.site.is_scalar && access.operation == Operation::Load && room(0) > 0 {
            // Compilers widen scalar loads. What lies beyond the end is poison, and harmless until it is used.
            self.touch_part(now, region, &ObservedAccess { bytes: room(0) as u32, ..*access });
            self.poison.beyond_end(now, access, room(0));
        } else if access.segment == Segment::Lds && access.operation == Operation::Load && !now.run.is_users() {
            self.poison.beyond_lds(now, access);
        } else {
            bounds::report_stray(now, access, first, Some(region));
        }
        access.lanes
    }

    #[inline(never)]
    fn touch_part(&mut self, now: Moment<'_>, region: &Arc<Region>, access: &ObservedAccess<'_>) {
        self.spans.find(access, access.lanes);
        self.touch(now, region, access);
    }

    /// The access lies within the region, and its spans have been found.
    #[inline(never)]
    fn touch(&mut self, now: Moment<'_>, region: &Arc<Region>, access: &ObservedAccess<'_>) {
        let watcher = now.run.watcher;
        bounds::check_lifetime(now, region, access);
        if region.tenure.get().is_none() || !watcher.needs_shadow() {
            return;
        }
        let (touch, mut found) = (races::touch_of(now, access), None);
        let poison = match self.poison.registers(now.wave.index) {
            None => &PoisonData::NONE,
            Some(_) => found.insert(self.poison.in_data(now, access)),
        };
        if region.is_open_to_host() {
            self.share(now, region, access, touch);
        }
        let stamp = self.clocks.stamp(now, touch, access.segment);
        if access.operation == Operation::Store && access.segment == Segment::Global {
            self.store.begin(&stamp, access, races::shows_values(now, access));
        }
        let needs_value =
            watcher.checks(Check::Uninit) && (access.operation == Operation::Load || now.site.builds_on_memory);
        let visit =
            Visit::new(now, &mut self.clocks, region, access, stamp, poison, needs_value && region.starts_empty());
        let mut seen = visit.over(&self.spans);
        if touch.is_sum() && now.site.acquires {
            now.run.outline.has_counted.store(true, Relaxed);
        } else if touch == Touch::AcquireLoad || now.site.acquires && touch.is_atomic() {
            let places =
                device::lanes_of(access.lanes).map(|lane| (access.segment, access.addresses[lane], access.bytes));
            self.acquiring.extend(places);
            self.acquiring.dedup();
        }
        if needs_value && region.is_filled() {
            seen = Seen::in_filled(region, access);
        }
        if seen.poison != 0 {
            self.poison.found(now, region, access, seen);
        }
    }

    /// For memory that the host can see. The host may be polling a flag there, or be polled.
    fn share(&mut self, now: Moment<'_>, region: &Arc<Region>, access: &ObservedAccess<'_>, touch: Touch) {
        if region.guard.is_some() {
            self.uses.add(region, &self.spans.extent, access.operation != Operation::Load);
        }
        let is_flag = matches!(touch, Touch::Signal | Touch::CompareSwap) || now.site.polls || now.site.is_volatile;
        if (is_flag || self.has_fenced) && !std::mem::replace(&mut self.has_signalled, true) {
            now.run.watcher.signal_host(now.run.work);
        }
    }
}
