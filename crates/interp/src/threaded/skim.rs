//! The handlers of observed code that is skimmed. Instructions that only compute run as they do unobserved. Each other
//! one is shown, and then the observer is asked whether it can still do without what follows.

use std::ptr::NonNull;

use device::Verdict;
use semantics::Meaning;
use semantics::plain::{PlainScalarLoad, PlainTransfer};

use super::Plainness;
use super::control::{StepPointer, run_in_full};
use super::dispatch::{Early, File, Next, Operation};
use crate::program::{Block, Step};
use crate::{Interpreter, Stop};

pub struct ShownStep {
    step: StepPointer,
    /// The address of its block, and its place there.
    block: u64,
    index: usize,
    /// Whether anything runs unseen before the next step that is shown.
    precedes_skimming: bool,
    /// Whether it need not be shown if it turns out to use only the stack.
    is_optional: bool,
    access: Option<PlainAccess>,
    /// They run the step as if nobody watched. Only running in full shows an access.
    operations: Vec<Operation>,
}

/// An access whose addresses can be read from the registers.
enum PlainAccess {
    Lanes(PlainTransfer),
    Scalars(PlainScalarLoad),
}

impl ShownStep {
    pub fn new(
        block: &Block,
        index: usize,
        operations: Vec<Operation>,
        plainness: Plainness,
        precedes_skimming: bool,
        is_optional: bool,
    ) -> Self {
        let step @ Step { meaning, inst, .. } = &block.steps[index];
        let lanes =
            || meaning.plain_transfer(inst).filter(|_| plainness >= Plainness::Accesses).map(PlainAccess::Lanes);
        let plain = || meaning.plain_scalar_load(inst).map(PlainAccess::Scalars).or_else(lanes);
        let access = matches!(meaning, Meaning::Memory(_)).then(plain).flatten();
        Self {
            step: StepPointer::new(step),
            block: block.start,
            index,
            precedes_skimming,
            is_optional,
            access,
            operations,
        }
    }
}

struct ShownPointer(NonNull<ShownStep>);

// SAFETY: it stands for a shared reference.
unsafe impl Send for ShownPointer {}
// SAFETY: likewise.
unsafe impl Sync for ShownPointer {}

pub fn start_of_block(block: &Block) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, &start: &u64, m: &mut Interpreter) -> Next {
        ask(start, 0, start, m)
    }
    Operation::new(handler, Early::default(), block.start)
}

/// Shows the last step of a block, which the operations that follow run.
pub fn before_way_out(block: &Block, index: usize) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, early: Early, late: &(StepPointer, u64), m: &mut Interpreter) -> Next {
        // SAFETY: this is the step's handler.
        let step = unsafe { late.0.get() };
        match m.show_before(step) {
            verdict @ (Verdict::Hold | Verdict::Defer) => hold(late.1, early.bytes()[0].into(), step, verdict, m),
            _ => Next::FOLLOWING,
        }
    }
    let early = Early::new(Default::default(), [index as u8, 0, 0, 0]);
    Operation::new(handler, early, (StepPointer::new(&block.steps[index]), block.start))
}

/// # Safety
/// `shown` stays where it is for as long as the operation lives.
pub unsafe fn shown(shown: &ShownStep) -> Operation {
    Operation::new(show_and_run, Early::default(), ShownPointer(shown.into()))
}

extern "sysv64-unwind" fn show_and_run(_: File, _: Early, pointer: &ShownPointer, m: &mut Interpreter) -> Next {
    // SAFETY: the contract of `shown`, and this is the step's handler.
    let (shown, step) = unsafe { (pointer.0.as_ref(), pointer.0.as_ref().step.get()) };
    // SAFETY: the operations were prepared for the plainness of the thread that is running.
    let run = |m: &mut Interpreter| shown.operations.iter().all(|it| unsafe { it.run_alone(m) }.is_following());
    if let (true, Some(PlainAccess::Lanes(plain))) = (shown.is_optional, &shown.access)
        // SAFETY: such an access is prepared only for a CPU with AVX2.
        && unsafe { m.wave.is_on_stack(plain) }
    {
        return if run(m) { Next::FOLLOWING } else { Next::STOP };
    }
    let verdict = m.show_before(step);
    if matches!(verdict, Verdict::Hold | Verdict::Defer) {
        return hold(shown.block, shown.index, step, verdict, m);
    }
    let is_prepared = match &shown.access {
        // SAFETY: such an access is prepared only for a CPU with AVX2.
        Some(PlainAccess::Lanes(plain)) => unsafe { m.show_transfer(plain) },
        Some(PlainAccess::Scalars(plain)) => m.show_scalar_load(plain),
        None => true,
    };
    let goes_on = if is_prepared { run(m) } else { run_in_full(shown.step, m).is_following() };
    m.memory.displacement = 0;
    if !goes_on {
        return Next::STOP;
    }
    if verdict == Verdict::RunAndShow {
        m.show_after(step);
    }
    if shown.precedes_skimming { ask(shown.block, shown.index + 1, step.next_pc, m) } else { Next::FOLLOWING }
}

/// Leaves the thread at `pc`, after so many steps of the block, if the observer wants to see every one.
#[inline(always)]
fn ask(block: u64, steps: usize, pc: u64, m: &mut Interpreter) -> Next {
    if m.can_skim(pc) { Next::FOLLOWING } else { leave(block, steps, pc, None, m) }
}

/// Leaves the thread before `step`, which the observer does not want to run yet.
#[cold]
fn hold(block: u64, steps: usize, step: &Step, verdict: Verdict, m: &mut Interpreter) -> Next {
    leave(block, steps, step.next_pc - u64::from(step.inst.size), Some(verdict), m)
}

#[inline(always)]
fn leave(block: u64, steps: usize, pc: u64, verdict: Option<Verdict>, m: &mut Interpreter) -> Next {
    m.watch.iter_mut().for_each(|watch| (watch.skimmed_to, watch.verdict) = ((block, steps), verdict));
    (m.wave.pc, m.stop) = (pc, Some(Stop::Held));
    Next::STOP
}
