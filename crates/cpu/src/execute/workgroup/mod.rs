//! A workgroup on one thread: its waves take turns, in either engine, and meet at barriers.
//!
//! The [`turns`] crate decides their order.

mod native;
mod observed;
mod osr;

use std::mem::{replace, swap};
use std::ops::Range;
use std::sync::Arc;

use codegen::abi::scratch_stride;
use device::{Fault, WorkgroupObserver};
use interp::{DecodedCode, Interpreter, Segments, Start, Stop, Wave};
use semantics::{Bits, CacheLine, Pause};
use turns::{TURN, Wait, WaveOrder, WaveStatus};

use self::native::Waves;
use self::osr::InterpretedTime;
use super::engines::Engines;
use super::grid::{Grid, lds_bytes};
use super::upgrade::LaunchCode;
use super::variant::Variant;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkgroupStop {
    Finished,
    Waiting(Wait),
    /// An observer has stopped one of its waves, or wants to see its fault.
    Held,
}

/// Where a wave's state is.
enum Home {
    /// It has yet to start in the interpreter, or has ended there.
    Nowhere,
    Parked(Box<Wave>),
    Frame,
}

struct Slot {
    status: WaveStatus,
    /// A wave at the grid barrier goes on once so many of those have been passed.
    ticket: u64,
    home: Home,
    has_failed: bool,
}

impl Slot {
    fn ready(home: Home) -> Self {
        Self { status: WaveStatus::Ready, ticket: 0, home, has_failed: false }
    }

    /// Has `run` interpret the wave, which begins as `start` says if it is new. Returns whether an observer holds it.
    #[inline(always)]
    fn take_turn(
        &mut self,
        start: &Start<'_>,
        grid: &Grid<'_>,
        engines: &mut Engines,
        run: impl FnOnce(&mut Interpreter) -> Stop,
    ) -> Result<bool, Box<Fault>> {
        // A parked wave changes places with the interpreter's own for the length of its turn.
        match &mut self.home {
            Home::Parked(wave) => swap(wave, &mut engines.interpreter.wave),
            _ => engines.interpreter.start(start),
        }
        let stop = run(&mut engines.interpreter);
        let is_held = matches!(stop, Stop::Held);
        let is_over = matches!(stop, Stop::Ended) || matches!(stop, Stop::Failed(_)) && !grid.halts_at_faults();
        match (&mut self.home, is_over) {
            (Home::Parked(wave), false) => swap(wave, &mut engines.interpreter.wave),
            (home, false) => *home = Home::Parked(engines.park()),
            (home, true) => {
                if let Home::Parked(spare) = replace(home, Home::Nowhere) {
                    engines.recycle(Some(spare));
                }
            }
        }
        self.end_turn(stop, grid).map(|()| is_held)
    }

    #[inline(always)]
    fn end_turn(&mut self, stop: Stop, grid: &Grid<'_>) -> Result<(), Box<Fault>> {
        match stop {
            Stop::Failed(fault) => {
                self.has_failed = true;
                return Err(fault);
            }
            Stop::Ended => self.status = WaveStatus::Ended,
            Stop::Cut | Stop::Interrupted => self.status = WaveStatus::AtCut,
            Stop::OutOfBudget | Stop::Held => self.status = WaveStatus::Ready,
            Stop::Paused(pause) => self.pause(pause, grid),
        }
        Ok(())
    }

    #[inline]
    fn pause(&mut self, pause: Pause<u32>, grid: &Grid<'_>) {
        self.status = match pause {
            Pause::Barrier => WaveStatus::AtBarrier,
            Pause::Sleep => WaveStatus::Asleep,
            Pause::GridBarrier(others) => {
                self.ticket = grid.arrive_at_barrier(others);
                WaveStatus::AtGridBarrier
            }
        };
    }
}

/// `None` says that the workgroup keeps the thread.
type Outcome = Result<Option<WorkgroupStop>, Box<Fault>>;

#[derive(Default)]
pub struct Workgroup {
    id: [u32; 3],
    block: [u32; 3],
    wave_count: usize,
    /// The list is empty until it is needed: translated code mostly runs a workgroup from start to end by itself.
    waves: Vec<Slot>,
    lds: Vec<u8>,
    scratch: Vec<u32>,
    /// Scratch is counted in dwords.
    scratch_per_wave: usize,
    frames: Vec<CacheLine>,
    interpreted: Option<InterpretedTime>,
    /// The OSR code that the frames belong to, if they do not belong to the launch's own code.
    osr: Option<Arc<Variant>>,
    /// The OSR code has deoptimised once, as it does when it starts inside a call, so it is not entered again.
    has_deoptimised: bool,
    observer: Option<Box<dyn WorkgroupObserver>>,
    /// The code that it runs in front of that observer.
    observed_program: Option<Arc<DecodedCode>>,
    /// It ends the launch once the observer has seen it.
    fault: Option<Fault>,
    order: WaveOrder,
    /// The waves whose turns in this round are not over, with the next at the end. Only a halt leaves any between runs.
    round: Vec<usize>,
    /// The interpreter's count of instructions when this workgroup last got the thread.
    executed_before: u64,
}

impl Workgroup {
    /// Makes a workgroup that has yet to run, whose waves take their turns in this `order`.
    pub fn new(grid: &Grid<'_>, number: u64, order: WaveOrder) -> Self {
        let mut workgroup = Self { order, ..Self::default() };
        workgroup.reset(grid, number);
        workgroup.prepare_to_interpret();
        workgroup
    }

    fn reset(&mut self, grid: &Grid<'_>, number: u64) {
        self.id = grid.workgroup_id(number);
        self.block = grid.block_of(self.id);
        let lanes = grid.kernel.descriptor.wave_size().lanes();
        self.wave_count = (self.block.iter().product::<u32>() as usize).div_ceil(lanes);
        self.waves.clear();
        self.round.clear();
        self.interpreted = None;
        (self.osr, self.observer, self.observed_program) = (None, None, None);
        self.has_deoptimised = false;
        self.lds.resize(lds_bytes(grid.launch) as usize, 0);
        self.scratch_per_wave = scratch_stride(grid.launch.scratch_bytes) as usize / 4 * lanes;
        if self.scratch.len() < self.wave_count * self.scratch_per_wave {
            self.scratch = vec![0; self.wave_count * self.scratch_per_wave];
        }
    }

    fn prepare_to_interpret(&mut self) {
        self.waves.resize_with(self.wave_count, || Slot::ready(Home::Nowhere));
    }

    /// Runs the first of `claimed`, and with translated code as many more as finish without help.
    pub fn begin(&mut self, grid: &Grid<'_>, claimed: &mut Range<u64>, engines: &mut Engines) -> WorkgroupStop {
        self.reset(grid, claimed.start);
        // A partial workgroup has another shape than the code was made for.
        let may_run_compiled = self.block == grid.launch.block && !grid.launch.is_observed();
        let Some(compiled) = grid.code().map(LaunchCode::fastest).filter(|_| may_run_compiled) else {
            claimed.start += 1;
            self.prepare_to_interpret();
            return self.run(grid, engines);
        };
        let first_round = self.run_native(compiled, Waves::New(claimed), grid, engines);
        match first_round.map(|progress| progress.or_else(|| self.end_round())).transpose() {
            Some(outcome) => self.give_way(outcome, grid, engines),
            None => self.run(grid, engines),
        }
    }

    pub fn run(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> WorkgroupStop {
        if let Some(fault) = self.fault.take() {
            return self.fail(fault, grid);
        }
        self.meet_observer(grid);
        let outcome = self.run_rounds(grid, engines);
        self.give_way(outcome, grid, engines)
    }

    fn fail(&mut self, fault: Fault, grid: &Grid<'_>) -> WorkgroupStop {
        (self.observer, self.observed_program) = (None, None);
        grid.fail(fault);
        WorkgroupStop::Finished
    }

    fn give_way(
        &mut self,
        outcome: Result<WorkgroupStop, Box<Fault>>,
        grid: &Grid<'_>,
        engines: &mut Engines,
    ) -> WorkgroupStop {
        match outcome {
            Ok(WorkgroupStop::Held) => WorkgroupStop::Held,
            Ok(WorkgroupStop::Finished) => {
                (self.osr, self.observer, self.observed_program) = (None, None, None);
                self.waves.clear();
                WorkgroupStop::Finished
            }
            Ok(WorkgroupStop::Waiting(wait)) => {
                self.consider_osr(grid);
                WorkgroupStop::Waiting(if engines.interpreter.clock.take_was_read() {
                    wait.max(Wait::Clock)
                } else {
                    wait
                })
            }
            Err(fault) => {
                let fault = Fault { workgroup: Some(self.id), ..*fault };
                if !grid.halts_at_faults() {
                    return self.fail(fault, grid);
                }
                self.fault = Some(fault);
                WorkgroupStop::Held
            }
        }
    }

    fn run_rounds(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Result<WorkgroupStop, Box<Fault>> {
        if self.round.is_empty() {
            self.executed_before = engines.interpreter.executed;
        }
        while !grid.should_stop() {
            let progress = if self.round.is_empty() && self.begin_round(grid) {
                self.interpret_round(grid, engines).map(|()| None)
            } else {
                self.take_turns(grid, engines)
            };
            if let Some(progress) = progress?.or_else(|| self.end_round()) {
                return Ok(progress);
            }
            if engines.interpreter.executed - self.executed_before > u64::from(TURN) * self.wave_count as u64 {
                return Ok(WorkgroupStop::Waiting(Wait::Busy));
            }
        }
        Ok(WorkgroupStop::Finished)
    }

    /// Returns whether it is the common kind, in which the interpreter has every wave and nobody watches. Only other
    /// rounds need a plan.
    fn begin_round(&mut self, grid: &Grid<'_>) -> bool {
        let mut is_common = self.observer.is_none() && self.osr.is_none() && matches!(self.order, WaveOrder::Usual);
        for Slot { status, ticket, home, .. } in &mut self.waves {
            if status.goes_on() || *status == WaveStatus::AtGridBarrier && grid.barriers_passed() >= *ticket {
                *status = WaveStatus::Ready;
            }
            is_common &= !matches!(home, Home::Frame);
        }
        if !is_common {
            self.order.plan_round(self.wave_count, &mut self.round);
        }
        is_common
    }

    /// Runs the rest of the round. Translated code that has all the waves may go on for many rounds.
    fn take_turns(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Outcome {
        let osr = self.osr.clone();
        while let Some(&index) = self.round.last() {
            let is_interpreted = |slot: &Slot| slot.status == WaveStatus::Ready && !self.runs_natively(slot);
            if self.runs_natively(&self.waves[index]) {
                // Translated code has the usual order, so it takes all waves up to the next that is interpreted.
                let end = (index..self.waves.len()).find(|&later| is_interpreted(&self.waves[later]));
                let waves = index..end.unwrap_or(self.waves.len());
                let compiled = osr.as_ref().unwrap_or(grid.variant).compiled().expect("the wave runs natively");
                self.round.retain(|wave| !waves.contains(wave));
                if let Some(progress) = self.run_native(compiled, Waves::Ready(waves), grid, engines)? {
                    self.round.clear();
                    return Ok(Some(progress));
                }
                continue;
            }
            if self.waves[index].status == WaveStatus::Ready && self.interpret(index, grid, engines)? {
                return Ok(Some(WorkgroupStop::Held));
            }
            self.round.pop();
        }
        Ok(None)
    }

    /// Returns `None` if another round follows at once.
    fn end_round(&mut self) -> Option<WorkgroupStop> {
        let statuses = self.waves.iter().fold(0, |statuses, slot| statuses | slot.status as u32);
        let end = turns::after_round::<Bits>(statuses.into());
        if end.gives_way.get() {
            return Some(WorkgroupStop::Waiting(Wait::of(statuses)));
        }
        if end.is_finished.get() {
            return Some(WorkgroupStop::Finished);
        }
        if end.resumes.get() == WaveStatus::AtBarrier as u32 {
            self.open_barrier();
        }
        None
    }

    fn open_barrier(&mut self) {
        if let Some(observer) = &mut self.observer {
            observer.barrier_opens();
        }
        let waiting = self.waves.iter_mut().filter(|slot| slot.status == WaveStatus::AtBarrier);
        waiting.for_each(|slot| slot.status = WaveStatus::Ready);
    }

    #[inline]
    fn runs_natively(&self, slot: &Slot) -> bool {
        slot.status == WaveStatus::Ready
            && match &slot.home {
                Home::Frame => true,
                Home::Parked(wave) => self.usable_osr().is_some_and(|osr| osr.can_take_over(wave)),
                Home::Nowhere => false,
            }
    }

    #[inline(never)]
    fn interpret_round(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Result<(), Box<Fault>> {
        grid.launch.runs_in(device::Runner::Interpreter);
        let (lds, scratch, program) = (&mut self.lds[..], &mut self.scratch[..], &*grid.variant.program);
        let (mut start, stride) = (grid.start_of(self.id, self.block, 0), self.scratch_per_wave);
        for index in turns::usual_order(self.wave_count) {
            let slot = &mut self.waves[index];
            if slot.status == WaveStatus::Ready {
                start.wave_index = index as u32;
                let segments = Segments { lds, scratch: &mut scratch[index * stride..][..stride] };
                slot.take_turn(&start, grid, engines, |interpreter| {
                    run_turn(interpreter, program, grid, segments, None)
                })?;
            }
        }
        Ok(())
    }

    /// Gives a wave its turn in the interpreter, and returns whether an observer holds it.
    fn interpret(&mut self, index: usize, grid: &Grid<'_>, engines: &mut Engines) -> Result<bool, Box<Fault>> {
        grid.launch.runs_in(device::Runner::Interpreter);
        let (start, halt) = (grid.start_of(self.id, self.block, index), self.usable_osr().map(|osr| osr.entry_point()));
        let (lds, scratch) =
            (&mut self.lds[..], &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave]);
        self.waves[index].take_turn(&start, grid, engines, |interpreter| {
            loop {
                let segments = Segments { lds, scratch };
                let Some(program) = &self.observed_program else { break take_turn(interpreter, grid, segments, halt) };
                let turn = || self.order.next_turn();
                match interpreter.run_observed(program, segments, turn, &mut self.observer) {
                    Stop::Interrupted => grid.launch.host.interrupt(),
                    stop => break stop,
                }
            }
        })
    }

    /// Records how an interpreted wave has stopped. `park` takes its state, if it is to go on.
    fn end_turn(
        &mut self,
        index: usize,
        stop: Stop,
        grid: &Grid<'_>,
        park: impl FnOnce() -> Box<Wave>,
    ) -> Result<(), Box<Fault>> {
        let slot = &mut self.waves[index];
        slot.end_turn(stop, grid)?;
        slot.home = if slot.status == WaveStatus::Ended { Home::Nowhere } else { Home::Parked(park()) };
        Ok(())
    }
}

/// Interprets the current wave for one turn, and serves its calls to the host meanwhile.
#[inline(always)]
pub fn take_turn(interpreter: &mut Interpreter, grid: &Grid<'_>, segments: Segments<'_>, halt: Option<u64>) -> Stop {
    run_turn(interpreter, &grid.variant.program, grid, segments, halt)
}

#[inline(always)]
fn run_turn(
    interpreter: &mut Interpreter,
    program: &DecodedCode,
    grid: &Grid<'_>,
    segments: Segments<'_>,
    halt: Option<u64>,
) -> Stop {
    let (Segments { lds, scratch }, end) = (segments, interpreter.executed + u64::from(TURN));
    loop {
        let budget = end.saturating_sub(interpreter.executed);
        match interpreter.run(program, Segments { lds, scratch }, budget, halt) {
            Stop::Interrupted => grid.launch.host.interrupt(),
            stop => return stop,
        }
    }
}
