//! Hands each instruction and access of a workgroup to the checks that are on.

use std::ops::Range;
use std::sync::Arc;

use device::{Fault, ObservedAccess, Operation, Segment, Verdict, WaveState, WorkgroupObserver, WorkgroupStart};
use isa::Inst;
use semantics::facts::{Control, InstClass};
use settings::Check;

use super::barriers::Barriers;
use super::bounds::{self, RecentRegions};
use super::happens_before::Clocks;
use super::moment::{Moment, Run, first_lane, lanes_where};
use super::poison::Poison;
use super::races::{self, Visit};
use super::trace::Trace;
use super::waits::Scoreboard;
use super::whereabouts::{INSTRUCTIONS_BETWEEN_LOOKS, Whereabouts};
use crate::code::{CodeSite, WatchedModule};
use crate::measure::Tally;
use crate::memory::{Nature, Region};
use crate::touch::Touch;

pub struct WorkgroupWatch {
    run: Arc<Run>,
    /// The run's, nearer at hand.
    module: Arc<WatchedModule>,
    first_wave: u32,
    instructions: u32,
    checker: Option<Checker>,
    tally: Option<Tally>,
    trace: Option<Trace>,
}

struct Checker {
    provided: [Range<u64>; 2],
    regions: RecentRegions,
    lds: Option<Region>,
    scoreboards: Vec<Scoreboard>,
    barriers: Barriers,
    state: State,
}

/// What an access to a region changes.
struct State {
    clocks: Clocks,
    poison: Poison,
    /// The addresses that the current instruction acquires from. A release may arrive while it runs, so they are looked
    /// at again afterwards.
    acquiring: Vec<(Segment, u64, u32)>,
}

impl WorkgroupWatch {
    pub fn new(run: Arc<Run>, start: WorkgroupStart) -> Self {
        let (watcher, lanes) = (run.watcher, run.outline.kernel.wave_size.lanes());
        let threads = start.block.iter().product::<u32>() as usize;
        let waves = threads.div_ceil(lanes);
        let trace = Trace::of(&run, &start);
        let checker = watcher.tools.checks.any().then(|| Checker {
            provided: start.provided,
            regions: RecentRegions::default(),
            lds: None,
            scoreboards: (0..waves).map(|_| Scoreboard::default()).collect(),
            barriers: Barriers::new(threads, lanes),
            state: State { clocks: Clocks::new(waves), poison: Poison::new(waves), acquiring: Vec::new() },
        });
        Self {
            first_wave: run.outline.first_wave(start.id),
            module: run.outline.kernel.module.clone(),
            instructions: 0,
            checker,
            tally: watcher.measures().then(Tally::default),
            trace,
            run,
        }
    }

    /// Whether no tool cares about the instruction, as for most.
    #[inline(always)]
    fn can_skip(&self, wave: &WaveState<'_>) -> bool {
        let Self { checker: Some(checker), tally: None, trace: None, .. } = self else { return false };
        let is_idle = |site: &CodeSite| site.only_computes && !checker.scoreboards[wave.index].concerns(site);
        self.module.known_site(wave.pc).is_some_and(is_idle) && checker.state.poison.is_clean(wave.index)
    }

    #[inline(never)]
    fn examine(&mut self, inst: &Inst, wave: &WaveState<'_>) -> bool {
        let site = self.run.outline.kernel.site(wave.pc, inst);
        let now = Moment { run: &self.run, site, wave, wave_number: self.first_wave + wave.index as u32 };
        if let Some(tally) = &mut self.tally {
            tally.count_instruction(site, wave);
        }
        if let Some(checker) = &mut self.checker {
            checker.before(now, inst);
        }
        self.trace.as_mut().is_some_and(|trace| trace.before(now)) || site.acquires
    }
}

impl<'a> Moment<'a> {
    /// For an instruction that has been seen before.
    #[inline]
    fn again(run: &'a Run, first_wave: u32, wave: &'a WaveState<'a>) -> Option<Self> {
        let site = run.outline.kernel.module.known_site(wave.pc)?;
        Some(Self { run, site, wave, wave_number: first_wave + wave.index as u32 })
    }
}

impl WorkgroupObserver for WorkgroupWatch {
    fn before(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Verdict {
        self.instructions = self.instructions.wrapping_add(1);
        if self.instructions.is_multiple_of(INSTRUCTIONS_BETWEEN_LOOKS)
            && self.run.whereabouts.as_ref().is_some_and(Whereabouts::is_due)
        {
            return Verdict::Hold;
        }
        if !self.can_skip(wave) && self.examine(inst, wave) { Verdict::RunAndShow } else { Verdict::Run }
    }

    fn access(&mut self, access: &ObservedAccess<'_>, wave: &WaveState<'_>) {
        let Some(now) = Moment::again(&self.run, self.first_wave, wave) else { return };
        if let Some(tally) = &mut self.tally {
            tally.count_access(now.site, access);
        }
        if let Some(checker) = &mut self.checker {
            checker.access(now, access);
        }
    }

    fn after(&mut self, _: &Inst, wave: &WaveState<'_>) {
        let Some(now) = Moment::again(&self.run, self.first_wave, wave) else { return };
        if let Some(checker) = &mut self.checker {
            checker.acquire(now);
        }
        if let Some(trace) = &mut self.trace {
            trace.after(now);
        }
    }

    fn barrier_opens(&mut self) {
        if let Some(checker) = &mut self.checker {
            checker.barriers.open(&self.run);
            checker.state.clocks.meet();
        }
    }

    fn fault(&mut self, fault: &Fault, wave: &WaveState<'_>) {
        if let Some(now) = Moment::again(&self.run, self.first_wave, wave) {
            bounds::report_fault(now, fault);
        }
    }
}

impl Drop for WorkgroupWatch {
    fn drop(&mut self) {
        if let Some(tally) = &self.tally {
            self.run.measured.tally.lock().instructions.add(tally);
        }
    }
}

impl Checker {
    #[inline]
    fn before(&mut self, now: Moment<'_>, inst: &Inst) {
        self.scoreboards[now.wave.index].step(now);
        self.state.poison.step(now, inst);
        match now.site.facts().class {
            InstClass::Control(Control::Barrier) => self.barriers.arrive(now),
            InstClass::Control(Control::GridBarrier) => self.state.clocks.meet_grid(now),
            _ => {}
        }
    }

    fn access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        let scoreboard = &mut self.scoreboards[now.wave.index];
        let was_fenced = scoreboard.have_stores_landed();
        scoreboard.note_access(now, access);
        if access.segment == Segment::Scratch {
            return self.state.poison.through_scratch(now, access);
        }
        self.state.clocks.tick(now, access, was_fenced);
        if access.operation != Operation::Load {
            self.state.poison.check_written(now, access);
        }
        let mut lanes = access.lanes;
        while lanes != 0 {
            let address = access.addresses[first_lane(lanes)];
            let region = match access.segment {
                Segment::Lds => Some(&*self.lds.get_or_insert_with(|| Region::lds(now.run.lds_bytes))),
                _ if self.provided.iter().any(|provided| provided.contains(&address)) => {
                    lanes &=
                        !lanes_where(lanes, |lane| self.provided.iter().any(|it| it.contains(&access.addresses[lane])));
                    continue;
                }
                _ => self.regions.find(now.run, address),
            };
            let room = |lane: usize| region.map_or(0, |region| region.room(access.addresses[lane]));
            let inside = region.map_or(0, |region| lanes_within(region, access, lanes));
            match region {
                Some(region) if inside != 0 => {
                    self.state.touch(now, region, &ObservedAccess { lanes: inside, ..*access })
                }
                // Compilers widen scalar loads. What lies beyond the end is poison, and harmless until it is used.
                Some(region) if now.site.is_scalar && access.operation == Operation::Load && room(0) > 0 => {
                    self.state.touch(now, region, &ObservedAccess { bytes: room(0) as u32, ..*access });
                    return self.state.poison.beyond_end(now, access, room(0));
                }
                _ => return bounds::report_stray(now, access, first_lane(lanes), self.lds.as_ref()),
            }
            lanes &= !inside;
        }
    }

    fn acquire(&mut self, now: Moment<'_>) {
        let State { clocks, acquiring, .. } = &mut self.state;
        for (segment, address, bytes) in acquiring.drain(..) {
            let region = if segment == Segment::Lds { self.lds.as_ref() } else { self.regions.find(now.run, address) };
            region.inspect(|region| races::acquire_from(now, clocks, region, region.offsets(address, bytes.into())));
        }
        clocks.acquire(now);
    }
}

/// Those of `lanes` whose bytes all lie in the region, and in one variable.
#[inline]
fn lanes_within(region: &Region, access: &ObservedAccess<'_>, lanes: u64) -> u64 {
    let (start, bytes) = (region.addresses.start, u64::from(access.bytes));
    let span = first_lane(lanes)..64 - lanes.leading_zeros() as usize;
    let furthest = access.addresses[span].iter().map(|address| address.wrapping_sub(start)).max().unwrap_or(0);
    if furthest.saturating_add(bytes) <= region.size() && !matches!(region.nature, Nature::Image(_)) {
        return lanes;
    }
    lanes_where(lanes, |lane| region.room(access.addresses[lane]) >= bytes)
}

impl State {
    /// The access lies within the region.
    fn touch(&mut self, now: Moment<'_>, region: &Region, access: &ObservedAccess<'_>) {
        bounds::check_lifetime(now, region, access);
        if region.tenure.get().is_none() || !now.run.watcher.needs_shadow() {
            return;
        }
        let (touch, poison) = (races::touch_of(now, access), self.poison.in_data(now, access));
        let seen = Visit::new(now, &mut self.clocks, touch, poison).over(region, access);
        if touch == Touch::AcquireLoad || now.site.acquires && touch.is_atomic() {
            let places =
                device::lanes_of(access.lanes).map(|lane| (access.segment, access.addresses[lane], access.bytes));
            self.acquiring.extend(places);
            self.acquiring.dedup();
        }
        if seen.poison != 0 && region.starts_empty() && now.run.watcher.checks(Check::Uninit) {
            self.poison.found(now, region, access, seen);
        }
    }
}
