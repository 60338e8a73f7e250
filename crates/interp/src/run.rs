//! Running a wave until it stops.

use std::sync::Arc;

use device::{Fault, FaultKind, lanes_of};
use isa::Banks;
use semantics::facts::{Condition, Control};
use semantics::{Access, AccessKind, Address, CacheLine, Machine, Meaning, Pause, Space};
use semantics::{PRIVATE_APERTURE, Vectors};
use target::{Architecture, PRIVATE_LANE_BITS, WaveSize};

use crate::clock::WaveClock;
use crate::memory::Memory;
use crate::observed::Watch;
use crate::program::{Cut, Step};
use crate::start::FirstState;
use crate::threaded::Turn;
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

/// One thread's interpreter. It works on one wave at a time, which the caller swaps in.
pub struct Interpreter {
    pub wave: Box<Wave>,
    /// How many instructions it has run.
    pub executed: u64,
    pub clock: WaveClock,
    /// The table of [`device::Counters`] that code with probes adds to.
    pub counts: Box<[u64]>,
    pub(crate) architecture: Architecture,
    pub(crate) vectors: Vectors,
    pub(crate) workspace: Vec<CacheLine>,
    pub(crate) memory: Memory,
    pub(crate) stop: Option<Stop>,
    pub(crate) watch: Option<Watch>,
    /// Room for the addresses of an access that is shown.
    pub(crate) shown_addresses: Box<[u64; 64]>,
    pub(crate) turn: Turn,
    /// By the index of the wave.
    pub(crate) first_states: Vec<FirstState>,
}

impl Interpreter {
    pub fn new(address_space: Arc<dyn AddressSpace>, vectors: Vectors) -> Self {
        let wave = Wave::new(WaveSize::Wave32, vectors);
        Self {
            wave,
            executed: 0,
            clock: WaveClock::default(),
            counts: Box::default(),
            architecture: Architecture::Gfx900,
            vectors,
            workspace: Vec::new(),
            memory: Memory::new(address_space),
            stop: None,
            watch: None,
            shown_addresses: Box::new([0; _]),
            turn: Turn::default(),
            first_states: Vec::new(),
        }
    }

    /// Kernels may also read the ranges in `constants`, which must stay valid until the launch ends.
    pub fn begin_launch(&mut self, architecture: Architecture, gpu: usize, constants: [std::ops::Range<u64>; 2]) {
        self.architecture = architecture;
        self.first_states.iter_mut().for_each(FirstState::forget);
        self.memory.begin_launch(gpu, constants);
    }

    /// This must come before the interpreter moves to another thread.
    pub fn end_launch(&mut self) {
        self.memory.end_launch();
    }

    /// Runs for about `budget` instructions, up to the top of a loop, or until a block starts at `halt`.
    #[inline(always)]
    pub fn run(&mut self, program: &DecodedCode, segments: Segments<'_>, budget: u64, halt: Option<u64>) -> Stop {
        let limit = self.executed + budget;
        self.with_segments(segments, |this| this.run_threads(program, limit, halt.unwrap_or(u64::MAX)))
    }

    #[inline(always)]
    pub(crate) fn banks(&self) -> Banks {
        self.wave.mode.banks(self.architecture)
    }

    #[inline]
    pub(crate) fn stops_at(&mut self, cut: Cut) -> bool {
        let wave = &mut *self.wave;
        wave.is_past_cut = match cut {
            _ if wave.is_past_cut => false,
            Cut::Always => true,
            Cut::UnlessPrivate(register) => {
                let high = wave.rows.lanes(wave.rows.register(register));
                lanes_of(wave.exec()).any(|lane| high[lane] & !PRIVATE_LANE_BITS != PRIVATE_APERTURE)
            }
        };
        wave.is_past_cut
    }

    /// Counts the wave's active lanes at the probe `step`, whose slots start at `slot`.
    #[inline(always)]
    pub(crate) fn count(&mut self, slot: u32, step: &Step) {
        let threads = u64::from(self.wave.exec().count_ones());
        self.counts[slot as usize] += threads;
        if let Some(Control::Branch(condition @ (Condition::Scc(_) | Condition::AnyVcc(_)))) = Control::of(step.inst.op)
            && condition.holds(self).get()
        {
            self.counts[slot as usize + 1] += threads;
        }
    }

    /// Runs the one instruction at the wave's `pc`.
    pub fn step(&mut self, program: &DecodedCode, segments: Segments<'_>) -> Option<Stop> {
        let block = program.block_at(self.wave.pc, self.banks());
        match block.steps.first() {
            Some(step) => self.with_segments(segments, |this| this.execute_in_full(program, step)),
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
        let step = program.block_at(self.wave.pc, self.banks()).steps.first()?;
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

    #[inline(always)]
    pub(crate) fn execute_in_full(&mut self, program: &DecodedCode, step: &Step) -> Option<Stop> {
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
        self.wave.failed_lane = self.memory.lane;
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
