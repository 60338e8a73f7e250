//! A kernel's code for one shape of launch, and the decision to compile it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use device::{FaultKind, Launch};
use interp::{Code, DecodedCode, Wave};
use ir::{KnownArguments, LaunchShape, StartingPoint};
use parking_lot::Mutex;
use settings::Engine;

use super::upgrade::Upgrades;
use super::{CpuKernel, Executor};
use crate::compile::{CompileError, CompileTask, Effort, Heat, Subject, cost};
use crate::native::NativeCode;

/// Inlining can make a translation far longer than its machine code suggests. One of more lines is put off until it too
/// is likely to repay its cost.
const LONG_TRANSLATION: usize = 150_000;
/// Heat goes to the cache each time that it has grown by this much, or by half of this process's share if that is more.
const HEAT_STEP_NANOS: u64 = 4_000_000;
/// Threads wait no longer than this for code that their own launch has earned.
const LONGEST_REST: Duration = Duration::from_secs(5);

pub struct Variant {
    executor: Arc<Executor>,
    /// What the interpreter runs.
    pub program: Arc<DecodedCode>,
    subject: Subject,
    compiled: OnceLock<Result<NativeCode, CompileError>>,
    pub upgrades: Upgrades,
    is_queued: AtomicBool,
    /// Until when threads may wait for the code.
    end_of_rest: OnceLock<Instant>,
    /// What earlier runs have spent.
    earlier: Heat,
    /// It includes theirs.
    interpreted_nanos: AtomicU64,
    /// When `interpreted_nanos` reaches this, it goes to the cache.
    next_heat_nanos: AtomicU64,
    /// What compiling will cost, once that has been put off, and zero before.
    long_compile_nanos: AtomicU64,
    /// How long a workgroup took lately when interpreted and when compiled, or zero before the first.
    workgroup_nanos: [AtomicU64; 2],
    /// The OSR code, which takes over waves in the middle of a long run, from the place where one of them last was.
    osr: Mutex<Option<Arc<Variant>>>,
}

/// Knowing the workgroup's size shows how indices are aligned. An uneven grid takes only the first dword, so that not
/// every size of its partial workgroups needs a translation.
fn hidden_block_size(kernel: &CpuKernel, launch: &Launch<'_>) -> KnownArguments {
    let is_even = (0..3).all(|axis| launch.grid[axis].is_multiple_of(launch.block[axis]));
    let offsets = kernel.workgroup_size_offsets.iter().copied().take(if is_even { usize::MAX } else { 1 });
    LaunchShape::dwords_at(offsets, launch.arguments)
}

fn has_small_grid(launch: &Launch<'_>) -> bool {
    launch.grid.iter().all(|&length| length <= LaunchShape::SMALL_GRID)
}

impl Variant {
    pub fn new(kernel: &CpuKernel, launch: &Launch<'_>) -> Self {
        let shape = LaunchShape {
            block: launch.block,
            cluster: launch.cluster,
            argument_bytes: launch.arguments.len() as u32,
            known_arguments: hidden_block_size(kernel, launch),
            scratch_bytes: launch.scratch_bytes,
            least_lds_bytes: kernel.descriptor.lds_bytes().min(launch.lds_bytes),
            has_small_grid: has_small_grid(launch),
        };
        let origin = StartingPoint { pc: kernel.entry_point().wrapping_sub(kernel.image.base()), resumed_in: None };
        let program = kernel.program_for(launch).clone();
        let (cuts, probes) = (program.cuts().clone(), program.probes().clone());
        let subject =
            Subject { code: kernel.image.clone(), descriptor: kernel.descriptor, origin, shape, cuts, probes };
        Self::of(kernel.executor.clone(), program, subject)
    }

    fn of(executor: Arc<Executor>, program: Arc<DecodedCode>, subject: Subject) -> Self {
        let only_interprets = executor.engine == Engine::Interpret || program.is_observed();
        let cached = if only_interprets { Err(Heat::default()) } else { executor.compiler.cached(&subject) };
        // Without the interpreter, nothing would tell when the best code has been earned.
        let is_final = |code: &NativeCode| executor.engine != Engine::Jit || !code.prospects.may_unroll;
        let cached = cached.and_then(|code| if is_final(&code) { Ok(code) } else { Err(Heat::default()) });
        let earlier = cached.as_ref().err().copied().unwrap_or_default();
        Self {
            is_queued: (cached.is_ok() || only_interprets).into(),
            compiled: cached.map_or_else(|_| OnceLock::new(), |compiled| Ok(compiled).into()),
            upgrades: Upgrades::new(executor.clone(), subject.clone()),
            executor,
            program,
            subject,
            earlier,
            interpreted_nanos: earlier.interpreted_nanos.into(),
            next_heat_nanos: if only_interprets { u64::MAX } else { earlier.interpreted_nanos + HEAT_STEP_NANOS }
                .into(),
            long_compile_nanos: earlier.long_compile_nanos().into(),
            workgroup_nanos: Default::default(),
            end_of_rest: OnceLock::new(),
            osr: Mutex::new(None),
        }
    }

    /// Only the interpreter can show waves to an observer.
    pub fn engine(&self) -> Engine {
        if self.program.is_observed() { Engine::Interpret } else { self.executor.engine }
    }

    pub fn serves(&self, launch: &Launch<'_>) -> bool {
        let shape @ LaunchShape { block, argument_bytes, scratch_bytes, least_lds_bytes, .. } = &self.subject.shape;
        (*block, *argument_bytes as usize, *scratch_bytes)
            == (launch.block, launch.arguments.len(), launch.scratch_bytes)
            && shape.cluster == launch.cluster
            && self.program.is_observed() == launch.is_observed()
            && self.program.probes().is_empty() == launch.counters.is_none()
            && *least_lds_bytes <= launch.lds_bytes
            && (!shape.has_small_grid || has_small_grid(launch))
            && shape.has_known_arguments_of(launch.arguments)
    }

    pub fn compiled(&self) -> Option<&NativeCode> {
        self.compiled.get()?.as_ref().ok()
    }

    fn is_long(&self) -> bool {
        self.long_compile_nanos.load(Relaxed) > 0
    }

    pub fn compile_now(&self) -> Result<&NativeCode, FaultKind> {
        let compile = || self.executor.compiler.compile(&self.subject, Effort::Full);
        let outcome = self.compiled.get_or_init(|| crate::progress::advance_throughout(compile));
        outcome.as_ref().map_err(|why| FaultKind::Compiler(why.to_string()))
    }

    /// Earlier runs have ended before a compilation in the background could, so this one waits for it.
    pub fn compile_if_overdue(self: &Arc<Self>) {
        if !self.earlier.has_earned_code() || self.is_long() || self.is_queued.load(Relaxed) {
            return;
        }
        self.compile_soon();
        if !self.wait_for_code(Instant::now() + Heat::LONGEST_WAIT) {
            // The estimate was far too low, so no later run waits.
            self.long_compile_nanos.fetch_max(Heat::LONGEST_WAIT.as_nanos() as u64, Relaxed);
            self.keep_heat();
        }
    }

    /// Waits while the kernel is on its way through the compiler. Returns whether that ended before the deadline.
    fn wait_for_code(&self, deadline: Instant) -> bool {
        let is_on_its_way = || self.compiled.get().is_none() && self.is_queued.load(Relaxed);
        crate::progress::advance_throughout(|| {
            while is_on_its_way() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        !is_on_its_way()
    }

    /// Interpreting gets little done while the compiler runs, and takes cores from it. So a thread waits for the code once
    /// the launch is sure to outlast the compiler, or interpreting has cost twice as much. Returns whether it may have.
    pub fn rest_if_code_is_coming(&self, nanos_to_come: u64) -> bool {
        if self.engine() != Engine::Auto || !self.is_queued.load(Relaxed) || self.is_long() {
            return false;
        }
        let (cost, threads) = (self.compile_nanos(), self.executor.threads as u64);
        let is_due = nanos_to_come / threads >= cost || self.interpreted_nanos.load(Relaxed) / threads >= 2 * cost;
        if is_due {
            let longest = Duration::from_nanos(4 * cost).min(LONGEST_REST);
            self.wait_for_code(*self.end_of_rest.get_or_init(|| Instant::now() + longest));
        }
        is_due
    }

    fn keep_heat(&self) {
        let (interpreted_nanos, is_long) = (self.interpreted_nanos.load(Relaxed), self.is_long());
        if self.compiled.get().is_none() && self.subject.origin.resumed_in.is_none() {
            let runs = self.earlier.runs + 1;
            let heat = Heat { interpreted_nanos, runs, compile_nanos: self.compile_nanos(), is_long };
            self.executor.compiler.keep_heat(&self.subject, heat);
        }
    }

    fn compile_soon(self: &Arc<Self>) {
        if !self.is_queued.swap(true, Relaxed) {
            let queue = if self.is_long() { &self.executor.long_background } else { &self.executor.background };
            queue.add(Arc::downgrade(self) as _);
        }
    }

    pub fn compile_nanos(&self) -> u64 {
        let slices = self.executor.compiler.slices(&self.subject);
        cost::of_instructions(self.program.decoded(), slices).max(self.long_compile_nanos.load(Relaxed))
    }

    fn put_off(self: &Arc<Self>, lines: usize) {
        let cost = cost::of_lines(lines);
        self.long_compile_nanos.store(cost, Relaxed);
        self.is_queued.store(false, Relaxed);
        self.keep_heat();
        if self.interpreted_nanos.load(Relaxed) >= cost / 2 {
            self.compile_soon();
        }
    }

    pub fn workgroup_nanos(&self) -> &AtomicU64 {
        &self.workgroup_nanos[usize::from(self.compiled().is_some())]
    }

    /// Compiles in the background once interpreting has cost half as much as that, or is about to cost more.
    pub fn note_interpreting(self: &Arc<Self>, nanos: u64, nanos_to_come: u64) {
        let spent = self.interpreted_nanos.fetch_add(nanos, Relaxed) + nanos;
        let step = HEAT_STEP_NANOS.max((spent - self.earlier.interpreted_nanos) / 2);
        if self.next_heat_nanos.fetch_update(Relaxed, Relaxed, |next| (spent >= next).then_some(spent + step)).is_ok() {
            self.keep_heat();
        }
        let stake = (2 * spent).max(spent.saturating_add(nanos_to_come));
        if stake >= cost::LEAST_NANOS && !self.is_queued.load(Relaxed) && stake >= self.compile_nanos() {
            self.compile_soon();
        }
    }

    /// Has OSR code compiled that starts where this wave is, unless some is on its way.
    pub fn request_osr(&self, wave: &Wave) {
        let mut osr = self.osr.lock();
        if self.engine() == Engine::Interpret
            || self.subject.code.bytes_from(wave.pc).is_none()
            || osr.as_ref().is_some_and(|osr| osr.compiled().is_none())
        {
            return;
        }
        let origin = StartingPoint { pc: wave.pc.wrapping_sub(self.subject.code.base()), resumed_in: Some(wave.mode) };
        let subject = Subject { origin, ..self.subject.clone() };
        let variant = Arc::new(Self::of(self.executor.clone(), self.program.clone(), subject));
        variant.interpreted_nanos.store(u64::MAX, Relaxed);
        variant.compile_soon();
        *osr = Some(variant);
    }

    /// Returns the OSR code, once it is compiled.
    pub fn osr(&self) -> Option<Arc<Self>> {
        self.osr.lock().clone().filter(|osr| osr.compiled().is_some())
    }

    pub fn entry_point(&self) -> u64 {
        self.subject.code.base().wrapping_add(self.subject.origin.pc)
    }

    pub fn can_take_over(&self, wave: &Wave) -> bool {
        wave.pc == self.entry_point() && self.subject.origin.resumed_in == Some(wave.mode)
    }
}

impl CompileTask for Variant {
    fn urgency(&self) -> u64 {
        self.interpreted_nanos.load(Relaxed)
    }

    fn run(self: Arc<Self>) {
        // What it was put off for may have been an estimate.
        let expected_lines = cost::lines_for(self.long_compile_nanos.load(Relaxed));
        let most_lines = LONG_TRANSLATION.max(2 * expected_lines);
        let outcome = match self.executor.compiler.compile(&self.subject, Effort::Limited { most_lines }) {
            Err(CompileError::TooLong { lines }) => return self.put_off(lines),
            outcome => outcome,
        };
        if let Err(why) = self.compiled.get_or_init(|| outcome) {
            messages::say_first_cause("a busy kernel is interpreted, which is much slower", why);
        }
    }
}
