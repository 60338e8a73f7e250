//! A workgroup on one thread: its waves take turns, in either engine, and meet at barriers.

use std::ops::Range;

use codegen::abi::{scratch_stride, state};
use device::{Fault, FaultKind};
use interp::{Segments, Stop, Wave};
use semantics::Pause;

use super::engines::Engines;
use super::grid::{Grid, lds_bytes};
use super::native_run::{CacheLine, NativeRun};
use crate::native::{Compiled, LdsWindow};

/// The instructions in one turn of an interpreted wave that does not pause by itself.
const TURN: u64 = 20_000;

pub enum Progress {
    Finished,
    Waiting(Wait),
}

/// Why a workgroup gave way, from the least to the most certain that it needs another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Busy,
    Sleep,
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
}

impl Workgroup {
    /// Runs the first of `claimed`, and with translated code as many more as finish without help.
    pub fn begin(&mut self, grid: &Grid<'_>, claimed: &mut Range<u64>, engines: &mut Engines) -> Progress {
        self.id = grid.workgroup_id(claimed.start);
        self.block = grid.block_of(self.id);
        let lanes = grid.kernel.descriptor.wave_size().lanes();
        self.wave_count = (self.block.iter().product::<u32>() as usize).div_ceil(lanes);
        self.waves.clear();
        self.lds.resize(lds_bytes(grid.launch) as usize, 0);
        self.scratch_per_wave = scratch_stride(grid.launch.scratch_bytes) as usize / 4 * lanes;
        if self.scratch.len() < self.wave_count * self.scratch_per_wave {
            self.scratch = vec![0; self.wave_count * self.scratch_per_wave];
        }

        // A partial workgroup has another shape than the code was made for.
        let Some(compiled) = grid.variant.compiled().filter(|_| self.block == grid.launch.block) else {
            claimed.start += 1;
            self.waves.resize_with(self.wave_count, || Slot { status: Status::Ready, home: Home::Nowhere });
            return self.run(grid, engines);
        };
        let lines = self.wave_count * compiled.frame_bytes as usize / size_of::<CacheLine>();
        self.frames.resize(lines.max(self.frames.len()), CacheLine([0; _]));
        let (first_x, whole_in_row) = (self.id[0], grid.launch.grid[0] / self.block[0]);
        let end_x = (u64::from(first_x) + claimed.end - claimed.start).min(whole_in_row.into()) as u32;
        let turn = self.run_native(compiled, state::NEW, end_x, grid, engines);
        claimed.start += u64::from(self.id[0] - first_x) + 1;
        self.go_on(turn, grid, engines)
    }

    pub fn run(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        self.go_on(Ok(None), grid, engines)
    }

    fn go_on(&mut self, first: Turn, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        match first.and_then(|wait| if wait.is_some() { Ok(wait) } else { self.take_turns(grid, engines) }) {
            Ok(wait) => wait.map_or(Progress::Finished, Progress::Waiting),
            Err(fault) => {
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
            let is_native = |slot: &Slot| matches!(slot.home, Home::Frame);
            if let Some(compiled) = grid.variant.compiled()
                && self.waves.iter().any(|slot| is_native(slot) && slot.status == Status::Ready)
            {
                wait = wait.max(self.run_native(compiled, state::READY, self.id[0] + 1, grid, engines)?);
            }
            for index in 0..self.waves.len() {
                if self.waves[index].status == Status::Ready && !is_native(&self.waves[index]) {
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

    fn interpret(&mut self, index: usize, grid: &Grid<'_>, engines: &mut Engines) -> Turn {
        match std::mem::replace(&mut self.waves[index].home, Home::Nowhere) {
            Home::Parked(wave) => engines.unpark(wave),
            _ => engines.interpreter.start(&grid.start_of(self.id, index)),
        }
        let (status, wait) = loop {
            let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
            match engines.interpreter.run(&grid.kernel.program, Segments { lds: &mut self.lds, scratch }, TURN) {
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

    /// Afterwards this is the last workgroup that was begun, and it has no waves if it has finished.
    fn run_native(
        &mut self,
        compiled: &Compiled,
        resume: u32,
        end_x: u32,
        grid: &Grid<'_>,
        engines: &mut Engines,
    ) -> Turn {
        let stride = compiled.frame_bytes as usize / size_of::<CacheLine>();
        for (slot, frame) in self.waves.iter().zip(self.frames.iter_mut().step_by(stride)) {
            frame.0[0] = frame.0[0] & !state::MASK
                | match (slot.status, &slot.home) {
                    (Status::Ended, _) => state::ENDED,
                    (Status::Ready, Home::Frame) => state::READY,
                    (Status::AtBarrier, Home::Frame) => state::AT_BARRIER,
                    _ => state::ELSEWHERE,
                };
        }
        let window = engines.lds_window.take().map_or_else(LdsWindow::new, Ok);
        let mut window = window
            .map_err(|error| Box::new(FaultKind::Resources(format!("no address space for LDS: {error}")).into()))?;
        if resume != state::NEW {
            window.bytes(self.lds.len()).copy_from_slice(&self.lds);
        }
        let mut run = NativeRun {
            grid,
            engines,
            workgroup: self.id,
            end_x,
            lds: window.bytes(self.lds.len()),
            scratch: &mut self.scratch,
            scratch_per_wave: self.scratch_per_wave,
            frames: &mut self.frames,
            adopted: Vec::new(),
            fault: None,
        };
        let in_budget = run.call(compiled, resume);
        let NativeRun { workgroup: [x, ..], adopted, fault, .. } = run;
        let window = engines.lds_window.insert(window);
        self.id[0] = x.min(end_x - 1);
        if let Some(fault) = fault {
            return Err(fault.into());
        }
        if x == end_x || grid.should_stop() {
            self.waves.clear();
            return Ok(None);
        }

        let size = self.lds.len();
        self.lds.copy_from_slice(window.bytes(size));
        self.waves.resize_with(self.wave_count, || Slot { status: Status::Ready, home: Home::Frame });
        let mut wait = (!in_budget).then_some(Wait::Busy);
        for (slot, CacheLine([word, others, ..])) in self.waves.iter_mut().zip(self.frames.iter().step_by(stride)) {
            let (status, reason) = match word & state::MASK {
                state::ELSEWHERE => continue,
                state::ENDED => (Status::Ended, None),
                state::AT_BARRIER => after(Pause::Barrier, grid),
                state::ASLEEP => after(Pause::Sleep, grid),
                state::AT_GRID_BARRIER => after(Pause::GridBarrier(*others), grid),
                _ => (Status::Ready, Some(Wait::Busy)),
            };
            (slot.status, wait) = (status, wait.max(reason));
        }
        for (index, wave) in adopted {
            self.waves[index] = Slot { status: Status::Ready, home: Home::Parked(wave) };
        }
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
