//! Starting a wave, and running it until it stops.

use std::sync::Arc;

use codeobj::KernelDescriptor;
use device::{Fault, FaultKind, lanes_of};
use semantics::{Access, AccessKind, Address, CacheLine, Entry, Machine, Meaning, Pause, Space};
use semantics::{PRIVATE_APERTURE, Vectors};
use target::{Architecture, WaveSize};

use crate::clock::WaveClock;
use crate::memory::Memory;
use crate::observed::Watch;
use crate::prepared::Plainness;
use crate::program::{Cut, Step};
use crate::rows::Avx2;
use crate::{AddressSpace, DecodedCode, Segments, Wave};

/// Why [`Interpreter::run`] returned. After all but the last two, the wave can go on.
#[derive(Debug)]
pub enum Stop {
    Paused(Pause<u32>),
    /// The wave is at one of the [cuts](crate::cuts).
    Cut,
    /// The wave has something for the host.
    Interrupted,
    OutOfBudget,
    /// An observer has stopped the wave in the middle of its turn.
    Held,
    Ended,
    Failed(Box<Fault>),
}

/// What a new wave is told.
pub struct Start<'a> {
    pub descriptor: &'a KernelDescriptor,
    pub entry_point: u64,
    pub dispatch_packet: u64,
    pub queue: u64,
    pub arguments: u64,
    pub scratch_bytes: u32,
    pub workgroup: [u32; 3],
    /// The size of this workgroup.
    pub block: [u32; 3],
    pub wave_index: u32,
}

/// One thread's interpreter. It works on one wave at a time, which the caller swaps in.
pub struct Interpreter {
    pub wave: Box<Wave>,
    /// How many instructions it has run.
    pub executed: u64,
    pub clock: WaveClock,
    pub(crate) architecture: Architecture,
    pub(crate) vectors: Vectors,
    pub(crate) workspace: Vec<CacheLine>,
    pub(crate) memory: Memory,
    pub(crate) stop: Option<Stop>,
    pub(crate) watch: Option<Watch>,
}

impl Interpreter {
    pub fn new(address_space: Arc<dyn AddressSpace>, vectors: Vectors) -> Self {
        let wave = Wave::new(WaveSize::Wave32, vectors);
        Self {
            wave,
            executed: 0,
            clock: WaveClock::default(),
            architecture: Architecture::Gfx900,
            vectors,
            workspace: Vec::new(),
            memory: Memory::new(address_space),
            stop: None,
            watch: None,
        }
    }

    /// Kernels may also read the ranges in `constants`, which must stay valid until the launch ends.
    pub fn begin_launch(&mut self, architecture: Architecture, gpu: usize, constants: [std::ops::Range<u64>; 2]) {
        self.architecture = architecture;
        self.memory.begin_launch(gpu, constants);
    }

    /// This must come before the interpreter moves to another thread.
    pub fn end_launch(&mut self) {
        self.memory.end_launch();
    }

    pub fn start(&mut self, start: &Start<'_>) {
        let size = start.descriptor.wave_size();
        let [width, height, depth] = start.block;
        let (lanes, items) = (size.lanes() as u32, width * height * depth);
        let first = start.wave_index * lanes;
        self.wave.resize(size);
        self.wave.pc = start.entry_point;
        self.wave.callers.clear();
        self.wave.is_past_cut = false;
        self.wave.hold = None;
        self.wave.position = (start.workgroup[0], start.wave_index);
        self.wave.rows.drop_temporaries();

        let (work_items, _, [xs, ys, zs]) = self.wave.rows.allocate();
        let (mut lane, mut x, mut row) = (0, first % width, first / width);
        while lane < size.lanes() {
            let run = lane..size.lanes().min(lane + (width - x) as usize);
            xs[run.clone()].iter_mut().zip(x..).for_each(|(id, x)| *id = x);
            ys[run.clone()].fill(row % height);
            zs[run.clone()].fill(row / height);
            (lane, x, row) = (run.end, 0, row + 1);
        }
        let entry = Entry {
            dispatch_packet: start.dispatch_packet.into(),
            queue: start.queue.into(),
            arguments: start.arguments.into(),
            scratch_bytes: start.scratch_bytes.into(),
            workgroup: start.workgroup.map(Into::into),
            waves_in_workgroup: items.div_ceil(lanes),
            wave_index: start.wave_index.into(),
            work_items,
            exec: (u64::MAX >> (64 - lanes.min(items - first))).into(),
        };
        semantics::enter(self, start.descriptor, entry);
    }

    /// Runs for about `budget` instructions, up to the top of a loop, or until a block starts at `halt`.
    pub fn run(&mut self, program: &DecodedCode, segments: Segments<'_>, budget: u64, halt: Option<u64>) -> Stop {
        let limit = self.executed + budget;
        self.with_segments(segments, |this| match this.wave.rows.avx2() {
            // SAFETY: an `Avx2` only exists where the CPU has it.
            Some(avx2) => unsafe { this.run_with_avx2(program, limit, halt, avx2) },
            None => this.run_blocks(program, limit, halt, None),
        })
    }

    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn run_with_avx2(&mut self, program: &DecodedCode, limit: u64, halt: Option<u64>, avx2: Avx2) -> Stop {
        self.run_blocks(program, limit, halt, Some(avx2))
    }

    #[inline(always)]
    fn run_blocks(&mut self, program: &DecodedCode, limit: u64, halt: Option<u64>, avx2: Option<Avx2>) -> Stop {
        let (mut block, mut plainness) = (program.block_at(self.wave.pc), Plainness::of(self.wave.mode));
        loop {
            if block.cut.is_some_and(|cut| self.stops_at(cut)) {
                return Stop::Cut;
            }
            self.executed += block.steps.len() as u64 + 1;
            self.wave.pc = block.end;
            for step in &block.steps {
                if self.execute_prepared(step, plainness, avx2) {
                    continue;
                }
                if let Some(stop) = self.execute_in_full(program, step) {
                    return stop;
                }
                plainness = Plainness::of(self.wave.mode);
                if step.next_pc != block.end {
                    self.wave.pc = block.end;
                }
            }
            if let Some(obstacle) = &block.obstacle {
                return failure(obstacle.clone(), program, &self.wave, block.end);
            }
            if (self.executed >= limit && self.wave.pc < block.end) || Some(self.wave.pc) == halt {
                return Stop::OutOfBudget;
            }
            block = program.block_after(block, self.wave.pc);
        }
    }

    #[cold]
    pub(crate) fn stops_at(&mut self, cut: Cut) -> bool {
        let wave = &mut *self.wave;
        wave.is_past_cut = match cut {
            _ if wave.is_past_cut => false,
            Cut::Always => true,
            Cut::UnlessPrivate(register) => {
                let high = wave.rows.lanes(wave.rows.register(register));
                lanes_of(wave.exec()).any(|lane| high[lane] != PRIVATE_APERTURE)
            }
        };
        wave.is_past_cut
    }

    /// Runs the one instruction at the wave's `pc`.
    pub fn step(&mut self, program: &DecodedCode, segments: Segments<'_>) -> Option<Stop> {
        let block = program.block_at(self.wave.pc);
        match block.steps.first() {
            Some(step) => self.with_segments(segments, |this| this.execute(program, step)),
            None => Some(failure(block.obstacle.clone()?, program, &self.wave, block.end)),
        }
    }

    /// Does one access of the instruction at the wave's `pc`, with operands in fixed places: the address in `v0` and
    /// `v1`, the bytes in range in `v2` and the data from `v3` on. The result goes to `v0` on.
    pub fn access(
        &mut self,
        program: &DecodedCode,
        segments: Segments<'_>,
        kind: AccessKind,
        space: Space,
        bytes: u8,
    ) -> Option<Stop> {
        let step = program.block_at(self.wave.pc).steps.first()?;
        self.wave.rows.drop_temporaries();
        let [low, high, in_range, data @ ..] = std::array::from_fn::<_, 7, _>(|register| self.vgpr(register as u16));
        let access = Access { address: Address { space, low, high }, bytes, in_range: Some(in_range) };
        self.with_segments(segments, |this| {
            let results = match kind {
                AccessKind::Store => return this.store(access, data),
                AccessKind::Load => this.load(access),
                AccessKind::Atomic => {
                    let [low, high] =
                        this.atomic(access, step.meaning.atomic().expect("the translator saw an atomic"), data);
                    [low, high, high, high]
                }
            };
            (0..bytes.div_ceil(4).into()).zip(results).for_each(|(register, row)| this.set_vgpr(register, row));
        });
        self.take_stop(program, step)
    }

    pub(crate) fn execute(&mut self, program: &DecodedCode, step: &Step) -> Option<Stop> {
        if self.execute_prepared(step, Plainness::of(self.wave.mode), self.wave.rows.avx2()) {
            self.wave.pc = step.next_pc;
            return None;
        }
        self.execute_in_full(program, step)
    }

    /// Returns whether that could be done. It leaves `pc` alone.
    #[inline(always)]
    fn execute_prepared(&mut self, step: &Step, plainness: Plainness, avx2: Option<Avx2>) -> bool {
        let Some(avx2) = avx2.filter(|_| step.needs <= plainness) else { return false };
        for part in &step.prepared {
            if !part.execute(self, avx2) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn execute_in_full(&mut self, program: &DecodedCode, step: &Step) -> Option<Stop> {
        self.wave.pc = step.next_pc;
        self.wave.rows.drop_temporaries();
        if let Meaning::Routine(routine) = step.meaning {
            step.site.enter(
                #[inline(always)]
                || routine(self, &step.inst),
            );
        } else {
            if step.needs_fence {
                self.fence();
            }
            step.meaning.execute(self, &step.inst);
        }
        self.stop.as_ref()?;
        self.take_stop(program, step)
    }

    #[cold]
    fn take_stop(&mut self, program: &DecodedCode, step: &Step) -> Option<Stop> {
        Some(match self.stop.take()? {
            Stop::Failed(fault) => failure(fault.kind, program, &self.wave, step.next_pc - u64::from(step.inst.size)),
            stop => stop,
        })
    }

    pub(crate) fn check<T>(&mut self, outcome: Result<T, FaultKind>) -> Option<T> {
        outcome.map_err(|fault| Machine::fail(self, fault)).ok()
    }
}

pub(crate) fn failure(kind: FaultKind, program: &DecodedCode, wave: &Wave, pc: u64) -> Stop {
    let in_object = |pc: u64| program.code.bytes_from(pc).map(|_| pc - program.code.base());
    let callers = wave.callers.iter().copied().filter_map(in_object).collect();
    Stop::Failed(Box::new(Fault { kind, address: in_object(pc), callers, workgroup: None }))
}
