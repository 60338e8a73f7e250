//! The handlers that lead from block to block, and the one that runs an instruction in full.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use isa::Banks;
use semantics::facts::Condition;
use semantics::{Machine, Pause};

use super::Plainness;
use super::dispatch::{self, CallSite, Early, File, Next, Operation};
use crate::program::{Block, Cut, Step};
use crate::rows::Row;
use crate::run::failure;
use crate::{DecodedCode, Interpreter, Stop};

/// What the handlers know of the turn that is running.
#[derive(Default)]
pub(crate) struct Turn {
    program: Option<NonNull<DecodedCode>>,
    plainness: Plainness,
    banks: Banks,
    /// The turn ends at the next jump backwards once the interpreter has run this many instructions.
    limit: u64,
    /// It also ends where a block starts at this address.
    halt: u64,
    /// The number of the program in which the last turn started, the address, and the link for that.
    last_start: Option<(u64, u64, NonNull<Link>)>,
}

// SAFETY: the pointers are only used during `run_threads`, which has borrowed the program that they lead into.
unsafe impl Send for Turn {}

impl Turn {
    /// # Safety
    /// Only a handler may call this, and it must not keep the reference.
    unsafe fn program<'a>(&self) -> &'a DecodedCode {
        // SAFETY: handlers that call this only run within `run_threads`.
        unsafe { self.program.expect("a turn is running").as_ref() }
    }
}

/// A step of the program that the operation belongs to. Neither moves, and they are dropped together.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct StepPointer(NonNull<Step>);

// SAFETY: it stands for a shared reference.
unsafe impl Send for StepPointer {}
// SAFETY: likewise.
unsafe impl Sync for StepPointer {}

impl StepPointer {
    pub fn new(step: &Step) -> Self {
        Self(step.into())
    }

    /// # Safety
    /// Only a handler may call this, for a step of its own.
    #[inline(always)]
    pub unsafe fn get<'a>(self) -> &'a Step {
        // SAFETY: a handler's step belongs to the program that is running.
        unsafe { self.0.as_ref() }
    }
}

/// The operands of a thread's first operation, which describes the block and is never run.
struct Header {
    start: u64,
    /// That of the operation after this one.
    site: CallSite,
}

const NO_CUT: u8 = 0;
const CUT: u8 = 1;
const CUT_UNLESS_PRIVATE: u8 = 2;

/// The early operands are the plainness, the banks, the kind of cut with its register, and the count of instructions.
pub fn header(block: &Block, plainness: Plainness, site: CallSite) -> Operation {
    let (cut, register) = match block.cut {
        None => (NO_CUT, 0),
        Some(Cut::Always) => (CUT, 0),
        Some(Cut::UnlessPrivate(register)) => (CUT_UNLESS_PRIVATE, register),
    };
    let bytes = [plainness as u8, block.banks.0, cut, block.steps.len() as u8 + 1];
    Operation::new(unreachable, Early::new([Row(register); 2], bytes), Header { start: block.start, site })
}

/// The last operation of a thread, which is only read.
pub fn padding() -> Operation {
    Operation::new(unreachable, Early::default(), ())
}

extern "sysv64-unwind" fn unreachable<Late>(_: File, _: Early, _: &Late, _: &mut Interpreter) -> Next {
    unreachable!("a thread is entered after its header, and left before its padding")
}

/// A guess at the thread that runs next: null, or the header of one in the same program.
#[derive(Default)]
pub(crate) struct Link(AtomicPtr<Operation>);

impl Link {
    /// Goes on at `pc`, unless the wave stops at a cut there.
    #[inline(always)]
    fn follow(&self, pc: u64, m: &mut Interpreter) -> Next {
        let first = self.0.load(Ordering::Acquire);
        // SAFETY: a link holds nothing but headers, which live as long as it does.
        if let Some((early, header)) = unsafe { first.as_ref().map(|first| first.operands::<Header>()) }
            && let [plainness, banks, cut, cost] = early.bytes()
            && (header.start, [plainness, banks]) == (pc, [m.turn.plainness as u8, m.turn.banks.0])
        {
            if cut != NO_CUT {
                return Self::enter_at_cut(first, m);
            }
            m.executed += u64::from(cost);
            return Next::at(header.site, first.wrapping_add(1));
        }
        self.mend_and_follow(pc, m)
    }

    #[cold]
    #[inline(never)]
    extern "sysv64-unwind" fn mend_and_follow(&self, pc: u64, m: &mut Interpreter) -> Next {
        // SAFETY: links are followed by handlers, and at the start of a turn.
        let program = unsafe { m.turn.program() };
        let thread = program.thread(program.block_at(pc, m.turn.banks), m.turn.plainness);
        self.0.store(thread.operations.as_ptr().cast_mut(), Ordering::Release);
        let first = thread.operations.as_ptr();
        // Another thread may change the link again at any time, so this one follows a copy.
        Self(AtomicPtr::new(first.cast_mut())).follow(pc, m)
    }

    #[inline(never)]
    extern "sysv64-unwind" fn enter_at_cut(first: *const Operation, m: &mut Interpreter) -> Next {
        // SAFETY: `follow` has found a header there.
        let (early, header) = unsafe { (*first).operands::<Header>() };
        let ([_, _, cut, cost], [Row(register), _]) = (early.bytes(), early.rows());
        if m.stops_at(if cut == CUT { Cut::Always } else { Cut::UnlessPrivate(register) }) {
            return stop(header.start, Stop::Cut, m);
        }
        m.executed += u64::from(cost);
        Next::at(header.site, first.wrapping_add(1))
    }
}

impl Interpreter {
    /// `halt` is an address at which no block starts if there is nowhere to halt.
    #[inline(always)]
    pub(crate) fn run_threads(&mut self, program: &DecodedCode, limit: u64, halt: u64) -> Stop {
        self.turn.banks = self.banks();
        let (turn, pc) = (&mut self.turn, self.wave.pc);
        (turn.program, turn.plainness, turn.limit, turn.halt) =
            (Some(program.into()), Plainness::of(&self.wave), limit, halt);
        // A round's waves mostly start at one place. The CPU can then go ahead before it has read the wave's address.
        let link = match turn.last_start {
            // SAFETY: no other program has this number, so the link is one of this program's.
            Some((number, start, link)) if (number, start) == (program.number, pc) => unsafe { link.as_ref() },
            _ => {
                let link = program.link_to(pc);
                turn.last_start = Some((program.number, pc, link.into()));
                link
            }
        };
        let first = link.follow(pc, self);
        // SAFETY: `Thread::new` ends each list with a way out and its padding. It uses handlers that need AVX2 only above
        // the lowest plainness, and links lead only to threads of the wave's own plainness.
        unsafe { dispatch::run(self, first) };
        self.stop.take().expect("a handler that stops says why")
    }
}

/// The operands of a way from one block to the next.
struct Edge {
    link: Link,
    /// Where it leads. For a computed jump, this is the end of the block instead.
    address: u64,
}

#[inline(always)]
fn go(link: &Link, target: u64, is_backward: bool, m: &mut Interpreter) -> Next {
    if (m.executed >= m.turn.limit && is_backward) || target == m.turn.halt {
        return out_of_budget(target, m);
    }
    link.follow(target, m)
}

#[inline(never)]
extern "sysv64-unwind" fn out_of_budget(pc: u64, m: &mut Interpreter) -> Next {
    stop(pc, Stop::OutOfBudget, m)
}

#[inline(always)]
fn stop(pc: u64, why: Stop, m: &mut Interpreter) -> Next {
    (m.wave.pc, m.stop) = (pc, Some(why));
    Next::STOP
}

/// Leaves `block` for `target` if the condition holds.
pub fn branch(condition: Condition, block: &Block, target: u64) -> Operation {
    macro_rules! handlers {
        ($($variant:ident $(($flag:literal))?),*) => {
            match condition {
                $(Condition::$variant $(($flag))? => {
                    extern "sysv64-unwind" fn handler(_: File, early: Early, edge: &Edge, m: &mut Interpreter) -> Next {
                        if !Condition::$variant $(($flag))?.holds(m).get() {
                            return Next::FOLLOWING;
                        }
                        go(&edge.link, edge.address, early.bytes()[0] != 0, m)
                    }
                    handler
                })*
            }
        };
    }
    let handler = handlers!(Always, Scc(false), Scc(true), AnyVcc(false), AnyVcc(true), AnyExec(false), AnyExec(true));
    let early = Early::new(Default::default(), [(target < block.end).into(), 0, 0, 0]);
    Operation::new(handler, early, Edge { link: Link::default(), address: target })
}

/// Goes on with the address and the MODE that the block's last instruction has left.
pub fn computed_jump(block: &Block) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, edge: &Edge, m: &mut Interpreter) -> Next {
        (m.turn.plainness, m.turn.banks) = (Plainness::of(&m.wave), m.banks());
        go(&edge.link, m.wave.pc, m.wave.pc < edge.address, m)
    }
    Operation::new(handler, Early::default(), Edge { link: Link::default(), address: block.end })
}

pub fn barrier(block: &Block) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, &end: &u64, m: &mut Interpreter) -> Next {
        m.wave.pc = end;
        m.pause(Pause::Barrier);
        Next::STOP
    }
    Operation::new(handler, Early::default(), block.end)
}

pub fn end(block: &Block) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, &end: &u64, m: &mut Interpreter) -> Next {
        m.wave.pc = end;
        semantics::leave_cluster(m);
        m.end();
        Next::STOP
    }
    Operation::new(handler, Early::default(), block.end)
}

/// Fails with the reason why the instruction after the block cannot run.
pub fn obstacle(block: &Block) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, &start: &u64, m: &mut Interpreter) -> Next {
        // SAFETY: this is a handler.
        let program = unsafe { m.turn.program() };
        let block = program.block_at(start, m.turn.banks);
        let why = block.obstacle.clone().expect("the block had one before");
        stop(block.end, failure(why, program, &m.wave, block.end), m)
    }
    Operation::new(handler, Early::default(), block.start)
}

/// Counts the lanes that come to a probe.
pub fn count(step: &Step, slot: u32) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, early: Early, step: &StepPointer, m: &mut Interpreter) -> Next {
        // SAFETY: this is the step's handler.
        m.count(u32::from_le_bytes(early.bytes()), unsafe { step.get() });
        Next::FOLLOWING
    }
    Operation::new(handler, Early::new(Default::default(), slot.to_le_bytes()), StepPointer::new(step))
}

pub fn in_full(step: &Step) -> Operation {
    extern "sysv64-unwind" fn handler(_: File, _: Early, &step: &StepPointer, m: &mut Interpreter) -> Next {
        run_in_full(step, m)
    }
    Operation::new(handler, Early::default(), StepPointer::new(step))
}

/// Only a handler may call this.
#[inline(never)]
pub extern "sysv64-unwind" fn run_in_full(StepPointer(step): StepPointer, m: &mut Interpreter) -> Next {
    // SAFETY: a handler's step belongs to the program that is running.
    let (program, step) = unsafe { (m.turn.program(), step.as_ref()) };
    match m.execute_in_full(program, step) {
        None => Next::FOLLOWING,
        stop => {
            m.stop = stop;
            Next::STOP
        }
    }
}
