//! A workgroup on one thread: its waves take turns, and meet at barriers.

use std::mem::swap;
use std::ops::Range;

use device::Fault;
use interp::{Interpreter, Segments, Start, Stop, Wave};
use semantics::Pause;
use target::WaveSize;

use super::Executor;
use super::grid::Grid;

/// The instructions in one turn of a wave that does not pause by itself.
const TURN: u64 = 20_000;
const SPARE_WAVES: usize = 64;

/// What a thread runs waves with.
pub struct Engines {
    pub interpreter: Interpreter,
    #[allow(clippy::vec_box)] // They are swapped with the interpreter's.
    spare_waves: Vec<Box<Wave>>,
    vectorise: bool,
}

impl Engines {
    pub fn new(executor: &Executor) -> Self {
        let interpreter = Interpreter::new(executor.reach.clone(), executor.vectorise);
        Self { interpreter, spare_waves: Vec::new(), vectorise: executor.vectorise }
    }

    pub fn trim(&mut self) {
        self.spare_waves.truncate(SPARE_WAVES);
    }

    /// Takes the interpreter's wave away.
    fn park(&mut self) -> Box<Wave> {
        let mut wave = self.spare_waves.pop().unwrap_or_else(|| Wave::new(WaveSize::Wave32, self.vectorise));
        swap(&mut wave, &mut self.interpreter.wave);
        wave
    }

    fn unpark(&mut self, mut wave: Box<Wave>) {
        swap(&mut wave, &mut self.interpreter.wave);
        self.spare_waves.push(wave);
    }
}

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

struct Slot {
    status: Status,
    /// `None` before the wave's first turn.
    parked: Option<Box<Wave>>,
}

#[derive(Default)]
pub struct Workgroup {
    id: [u32; 3],
    block: [u32; 3],
    waves: Vec<Slot>,
    lds: Vec<u8>,
    scratch: Vec<u32>,
    /// In dwords.
    scratch_per_wave: usize,
}

impl Workgroup {
    /// Takes the first of `claimed`.
    pub fn begin(&mut self, grid: &Grid<'_>, claimed: &mut Range<u64>, _: &mut Engines) {
        self.id = grid.workgroup_id(claimed.start);
        claimed.start += 1;
        self.block = grid.block_of(self.id);
        let lanes = grid.kernel.descriptor.wave_size().lanes();
        let waves = (self.block.iter().product::<u32>() as usize).div_ceil(lanes);
        self.waves.clear();
        self.waves.resize_with(waves, || Slot { status: Status::Ready, parked: None });
        self.lds.resize(grid.launch.lds_bytes.next_multiple_of(512) as usize, 0);
        self.scratch_per_wave = grid.launch.scratch_bytes.next_multiple_of(16) as usize / 4 * lanes;
        if self.scratch.len() < waves * self.scratch_per_wave {
            self.scratch = vec![0; waves * self.scratch_per_wave];
        }
    }

    pub fn run(&mut self, grid: &Grid<'_>, engines: &mut Engines) -> Progress {
        loop {
            let mut wait = None;
            for index in 0..self.waves.len() {
                match self.take_turn(index, grid, engines) {
                    Ok(reason) => wait = wait.max(reason),
                    Err(fault) => {
                        grid.fail(Fault { workgroup: Some(self.id), ..*fault });
                        return Progress::Finished;
                    }
                }
            }
            if let Some(wait) = wait {
                return Progress::Waiting(wait);
            }
            // Every wave has ended or is at the barrier.
            let mut released = false;
            for slot in self.waves.iter_mut().filter(|slot| slot.status == Status::AtBarrier) {
                (slot.status, released) = (Status::Ready, true);
            }
            if !released || grid.should_stop() {
                return Progress::Finished;
            }
        }
    }

    /// Returns why the wave has neither ended nor reached the barrier.
    fn take_turn(&mut self, index: usize, grid: &Grid<'_>, engines: &mut Engines) -> Result<Option<Wait>, Box<Fault>> {
        match self.waves[index].status {
            Status::Ended | Status::AtBarrier => return Ok(None),
            Status::AtGridBarrier(ticket) if grid.barriers_passed() < ticket => return Ok(Some(Wait::GridBarrier)),
            Status::AtGridBarrier(_) | Status::Ready => {}
        }
        match self.waves[index].parked.take() {
            Some(wave) => engines.unpark(wave),
            None => engines.interpreter.start(&self.start(index, grid)),
        }
        let (status, wait) = loop {
            let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
            match engines.interpreter.run(&grid.kernel.program, Segments { lds: &mut self.lds, scratch }, TURN) {
                Stop::Interrupted => grid.launch.host.interrupt(),
                Stop::Failed(fault) => return Err(fault),
                Stop::Ended => break (Status::Ended, None),
                Stop::OutOfBudget => break (Status::Ready, Some(Wait::Busy)),
                Stop::Paused(Pause::Sleep) => break (Status::Ready, Some(Wait::Sleep)),
                Stop::Paused(Pause::Barrier) => break (Status::AtBarrier, None),
                Stop::Paused(Pause::GridBarrier(others)) => {
                    break (Status::AtGridBarrier(grid.arrive_at_barrier(others)), Some(Wait::GridBarrier));
                }
            }
        };
        self.waves[index] = Slot { status, parked: (status != Status::Ended).then(|| engines.park()) };
        Ok(wait)
    }

    fn start<'a>(&self, index: usize, grid: &Grid<'a>) -> Start<'a> {
        Start {
            descriptor: &grid.kernel.descriptor,
            entry_point: grid.kernel.entry_point(),
            dispatch_packet: grid.packet().start,
            queue: grid.queue(),
            arguments: grid.arguments().start,
            scratch_bytes: grid.launch.scratch_bytes,
            workgroup: self.id,
            block: self.block,
            wave_index: index as u32,
        }
    }
}
