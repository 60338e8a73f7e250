//! A workgroup on one thread: its waves take turns, in either engine, and meet at barriers.
//!
//! In each round the waves that can run take one turn each, from the first to the last.

mod native;
mod osr;

use std::ops::Range;
use std::sync::Arc;

use codegen::abi::{TURN, scratch_stride};
use device::{Fault, WorkgroupObserver, WorkgroupStart};
use interp::{Interpreter, Segments, Stop, Wave};
use semantics::{CacheLine, Pause};

use self::native::Waves;
use self::osr::InterpretedTime;
use super::engines::Engines;
use super::grid::{Grid, lds_bytes};
use super::shuffle::Shuffle;
use super::variant::Variant;

pub enum Progress {
    Finished,
    Waiting(Wait),
}

/// Why a workgroup gave way, from the least to the most in need of others beside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Busy,
    Sleep,
    Clock,
    GridBarrier,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ready,
    AtBarrier,
    /// Until so many grid barriers have been passed.
    AtGridBarrier(u64),
    Ended,
}

/// Where a wave's state is.
enum Home {
    /// It has yet to start in the interpreter, or has ended there.
    Nowhere,
    Parked(Box<Wave>),
    Frame,
}

struct Slot {
    status: Status,
    home: Home,
}

/// Why some wave has neither ended nor reached the barrier.
type Turn = Result<Option<Wait>, Box<Fault>>;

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
    shuffle: Option<Shuffle>,
}

impl Workgroup {
    /// Makes a workgroup that has yet to run, whose waves take their turns as `shuffle` says.
    pub fn shuffled(grid: &Grid<'_>, number: u64, shuffle: Shuffle) -> Self {
        let mut workgroup = Self { shuffle: Some(shuffle), ..Self::default() };
        workgroup.reset(grid, number);
        workgroup.prepare_to_interpret(grid);
        workgroup
    }

    fn reset(&mut self, grid: &Grid<'_>, number: u64) {
        self.id = grid.workgroup_id(number);
        self.block = grid.block_of(self.id);
        let lanes = grid.kernel.descriptor.wave_size().lanes();
        self.wave_count = (self.block.iter().product::<u32>() as usize).div_ceil(lanes);
        self.waves.clear();
        self.interpreted = None;
        self.osr = None;
        self.has_deoptimised = false;
        self.lds.resize(lds_bytes(grid.launch) as usize, 0);
        self.scratch_per_wave = scratch_stride(grid.launch.scratch_bytes) as usize / 4 * lanes;
        if self.scratch.len() < self.wave_count * self.scratch_per_wave {
            self.scratch = vec![0; self.wave_count * self.scratch_per_wave];
        }
    }

    fn prepare_to_interpret(&mut self, grid: &Grid<'_>) {
        self.waves.resize_with(self.wave_count, || Slot { status: Status::Ready, home: Home::Nowhere });
        self.observer = grid.launch.observer.map(|observer| {
            let provided = [grid.arguments(), grid.packet()];
            observer.workgroup(WorkgroupStart { id: self.id, block: self.block, provided })
        });
    }

    /// Runs the first of `claimed`, and with translated code as many more as finish without help.
    pub fn begin(&mut self, grid: &Grid<'_>, claimed: &mut Range<u64>, engines: &mut Engines) -> Progress {
        self.reset(grid, claimed.start);
        // A partial workgroup has another shape than the code was made for.
        let Some(compiled) = grid.variant.compiled().filter(|_| self.block == grid.launch.block) else {
            claimed.start += 1;
            self.prepare_to_interpret(grid);
            return self.run(grid, engines);
        };
        let turn = self.run_native(compiled, Waves::New(claimed), grid, engines);
        self.go_on(turn, grid, engines)
    }

    pub fn run(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        self.go_on(Ok(None), grid, engines)
    }

    fn go_on(&mut self, first: Turn, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        match first.and_then(|wait| if wait.is_some() { Ok(wait) } else { self.take_turns(grid, engines) }) {
            Ok(None) => {
                (self.osr, self.observer) = (None, None);
                Progress::Finished
            }
            Ok(Some(wait)) => {
                self.consider_osr(grid);
                Progress::Waiting(if engines.interpreter.clock.take_was_read() { wait.max(Wait::Clock) } else { wait })
            }
            Err(fault) => {
                self.observer = None;
                grid.fail(Fault { workgroup: Some(self.id), ..*fault });
                Progress::Finished
            }
        }
    }

    fn take_turns(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Turn {
        let started = engines.interpreter.executed;
        while !self.waves.is_empty() && !grid.should_stop() {
            let mut wait = None;
            for slot in &mut self.waves {
                match slot.status {
                    Status::AtGridBarrier(ticket) if grid.barriers_passed() < ticket => wait = Some(Wait::GridBarrier),
                    Status::AtGridBarrier(_) => slot.status = Status::Ready,
                    _ => {}
                }
            }
            wait = wait.max(self.run_round(grid, engines)?);
            if wait.is_some() || self.waves.iter().all(|slot| slot.status == Status::Ended) {
                return Ok(wait);
            }
            // A wave that is still ready is at a cut.
            if self.waves.iter().all(|slot| slot.status != Status::Ready) {
                self.open_barrier();
            }
            if engines.interpreter.executed - started > u64::from(TURN) * self.wave_count as u64 {
                return Ok(Some(Wait::Busy));
            }
        }
        Ok(None)
    }

    /// Translated code that has all the waves may go on for many rounds.
    fn run_round(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Turn {
        let (osr, order) = (self.osr.clone(), self.shuffle.as_mut().map(|it| it.order(self.wave_count)));
        let (mut turn, mut wait) = (0, None);
        while turn < self.waves.len() {
            let index = order.as_ref().map_or(turn, |order| order[turn]);
            let is_interpreted = |slot: &Slot| slot.status == Status::Ready && !self.runs_natively(slot);
            if is_interpreted(&self.waves[index]) {
                wait = wait.max(self.interpret(index, grid, engines)?);
            } else if self.waves[index].status == Status::Ready {
                let end = (index..self.waves.len()).find(|&later| is_interpreted(&self.waves[later]));
                let waves = index..end.unwrap_or(self.waves.len());
                let compiled = osr.as_ref().unwrap_or(grid.variant).compiled().expect("the wave runs natively");
                turn = waves.end - 1;
                wait = wait.max(self.run_native(compiled, Waves::Ready(waves), grid, engines)?);
            }
            turn += 1;
        }
        Ok(wait)
    }

    fn open_barrier(&mut self) {
        if let Some(observer) = &mut self.observer {
            observer.barrier_opens();
        }
        let waiting = self.waves.iter_mut().filter(|slot| slot.status == Status::AtBarrier);
        waiting.for_each(|slot| slot.status = Status::Ready);
    }

    fn runs_natively(&self, slot: &Slot) -> bool {
        slot.status == Status::Ready
            && match &slot.home {
                Home::Frame => true,
                Home::Parked(wave) => self.usable_osr().is_some_and(|osr| osr.can_take_over(wave)),
                Home::Nowhere => false,
            }
    }

    fn interpret(&mut self, index: usize, grid: &Grid<'_>, engines: &mut Engines) -> Turn {
        grid.launch.runs_in(device::Runner::Interpreter);
        match std::mem::replace(&mut self.waves[index].home, Home::Nowhere) {
            Home::Parked(wave) => engines.unpark(wave),
            _ => engines.interpreter.start(&grid.start_of(self.id, index)),
        }
        let halt = self.usable_osr().map(|osr| osr.entry_point());
        let (lds, scratch) =
            (&mut self.lds[..], &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave]);
        let stop = loop {
            let segments = Segments { lds, scratch };
            if self.observer.is_none() {
                break take_turn(&mut engines.interpreter, grid, segments, halt);
            }
            let turn = self.shuffle.as_mut().map_or(TURN.into(), Shuffle::turn);
            match engines.interpreter.run_observed(&grid.variant.program, segments, turn, &mut self.observer) {
                Stop::Interrupted => grid.launch.host.interrupt(),
                stop => break stop,
            }
        };
        self.end_turn(index, stop, grid, || engines.park())
    }

    /// Records how the turn of an interpreted wave ended. `park` takes its state, if it is to go on.
    fn end_turn(&mut self, index: usize, stop: Stop, grid: &Grid<'_>, park: impl FnOnce() -> Box<Wave>) -> Turn {
        let (status, wait) = match stop {
            Stop::Failed(fault) => return Err(fault),
            Stop::Ended => (Status::Ended, None),
            Stop::Cut | Stop::Interrupted => (Status::Ready, None),
            Stop::OutOfBudget => (Status::Ready, Some(Wait::Busy)),
            Stop::Paused(pause) => after(pause, grid),
        };
        let home = if status == Status::Ended { Home::Nowhere } else { Home::Parked(park()) };
        self.waves[index] = Slot { status, home };
        Ok(wait)
    }
}

/// Interprets the current wave for one turn, and serves its calls to the host meanwhile.
pub fn take_turn(interpreter: &mut Interpreter, grid: &Grid<'_>, segments: Segments<'_>, halt: Option<u64>) -> Stop {
    let (Segments { lds, scratch }, end) = (segments, interpreter.executed + u64::from(TURN));
    loop {
        let budget = end.saturating_sub(interpreter.executed);
        match interpreter.run(&grid.variant.program, Segments { lds, scratch }, budget, halt) {
            Stop::Interrupted => grid.launch.host.interrupt(),
            stop => return stop,
        }
    }
}

fn after(pause: Pause<u32>, grid: &Grid<'_>) -> (Status, Option<Wait>) {
    match pause {
        Pause::Barrier => (Status::AtBarrier, None),
        Pause::Sleep => (Status::Ready, Some(Wait::Sleep)),
        Pause::GridBarrier(others) => (Status::AtGridBarrier(grid.arrive_at_barrier(others)), Some(Wait::GridBarrier)),
    }
}
