//! A workgroup on one thread: its waves take turns, in either engine, and meet at barriers.

mod native;
mod relief;

use std::ops::Range;
use std::sync::Arc;

use codegen::abi::{scratch_stride, state};
use device::{Fault, WorkgroupObserver, WorkgroupStart};
use interp::{Segments, Stop, Wave};
use semantics::{CacheLine, Pause};

use self::relief::Stint;
use super::engines::Engines;
use super::grid::{Grid, lds_bytes};
use super::shuffle::Shuffle;
use super::variant::Variant;

/// The instructions in one turn of an interpreted wave that does not pause by itself.
const TURN: u64 = 20_000;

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
    /// Empty until they are needed: translated code mostly runs a workgroup from start to end by itself.
    waves: Vec<Slot>,
    lds: Vec<u8>,
    scratch: Vec<u32>,
    /// In dwords.
    scratch_per_wave: usize,
    frames: Vec<CacheLine>,
    stint: Option<Stint>,
    /// The code that the frames belong to, if not the launch's own.
    relief: Option<Arc<Variant>>,
    /// That code has handed a wave back, as it does when it started inside a call. Going to and fro would be slow.
    has_bounced: bool,
    /// From then on its waves go from the last to the first. Programs often let thread 0 overwrite what all have just
    /// read, with no barrier between. That works on a GPU, where the wave with more to do comes late.
    has_passed_barrier: bool,
    observer: Option<Box<dyn WorkgroupObserver>>,
    shuffle: Option<Shuffle>,
}

impl Workgroup {
    /// One that has yet to run, whose waves take their turns as `shuffle` says.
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
        (self.stint, self.relief, self.has_bounced, self.has_passed_barrier) = (None, None, false, false);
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
        let turn = self.run_native(compiled, state::NEW, claimed, grid, engines);
        self.go_on(turn, grid, engines)
    }

    pub fn run(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        self.go_on(Ok(None), grid, engines)
    }

    fn go_on(&mut self, first: Turn, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        match first.and_then(|wait| if wait.is_some() { Ok(wait) } else { self.take_turns(grid, engines) }) {
            Ok(None) => {
                (self.relief, self.observer) = (None, None);
                Progress::Finished
            }
            Ok(Some(wait)) => {
                self.consider_relief(grid);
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
            let relief = self.relief.clone();
            if let Some(compiled) = relief.as_ref().unwrap_or(grid.variant).compiled()
                && self.waves.iter().any(|slot| self.runs_natively(slot))
            {
                wait = wait.max(self.run_native(compiled, state::READY, &mut (0..1), grid, engines)?);
            }
            let order = self.shuffle.as_mut().map(|shuffle| shuffle.order(self.wave_count));
            for turn in 0..self.waves.len() {
                let usual = if self.has_passed_barrier { self.waves.len() - 1 - turn } else { turn };
                let index = order.as_ref().map_or(usual, |order| order[turn]);
                if self.waves[index].status == Status::Ready && !matches!(self.waves[index].home, Home::Frame) {
                    wait = wait.max(self.interpret(index, grid, engines)?);
                }
            }
            if wait.is_some() {
                return Ok(wait);
            }
            // Every wave has ended or is at the barrier.
            if self.waves.iter().all(|slot| slot.status == Status::Ended) {
                break;
            }
            self.has_passed_barrier = true;
            if let Some(observer) = &mut self.observer {
                observer.barrier_opens();
            }
            self.waves
                .iter_mut()
                .filter(|slot| slot.status == Status::AtBarrier)
                .for_each(|slot| slot.status = Status::Ready);
            if engines.interpreter.executed - started > TURN * self.wave_count as u64 {
                return Ok(Some(Wait::Busy));
            }
        }
        Ok(None)
    }

    fn runs_natively(&self, slot: &Slot) -> bool {
        slot.status == Status::Ready
            && match &slot.home {
                Home::Frame => true,
                Home::Parked(wave) => self.open_relief().is_some_and(|relief| relief.can_take_over(wave)),
                Home::Nowhere => false,
            }
    }

    fn interpret(&mut self, index: usize, grid: &Grid<'_>, engines: &mut Engines) -> Turn {
        match std::mem::replace(&mut self.waves[index].home, Home::Nowhere) {
            Home::Parked(wave) => engines.unpark(wave),
            _ => engines.interpreter.start(&grid.start_of(self.id, index)),
        }
        let halt = self.open_relief().map(|relief| relief.entry_point());
        let (status, wait) = loop {
            let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
            let (program, segments) = (&grid.kernel.program, Segments { lds: &mut self.lds, scratch });
            let stop = if self.observer.is_some() {
                let turn = self.shuffle.as_mut().map_or(TURN, Shuffle::turn);
                engines.interpreter.run_observed(program, segments, turn, &mut self.observer)
            } else {
                engines.interpreter.run(program, segments, TURN, halt)
            };
            match stop {
                Stop::Interrupted => grid.launch.host.interrupt(),
                Stop::Failed(fault) => return Err(fault),
                Stop::Ended => break (Status::Ended, None),
                Stop::OutOfBudget => break (Status::Ready, Some(Wait::Busy)),
                Stop::Paused(pause) => break after(pause, grid),
            }
        };
        self.waves[index] =
            Slot { status, home: if status == Status::Ended { Home::Nowhere } else { Home::Parked(engines.park()) } };
        Ok(wait)
    }
}

fn after(pause: Pause<u32>, grid: &Grid<'_>) -> (Status, Option<Wait>) {
    match pause {
        Pause::Barrier => (Status::AtBarrier, None),
        Pause::Sleep => (Status::Ready, Some(Wait::Sleep)),
        Pause::GridBarrier(others) => (Status::AtGridBarrier(grid.arrive_at_barrier(others)), Some(Wait::GridBarrier)),
    }
}
