//! A wild access by translated code raises a signal. The handler sends the thread back to where it called that code,
//! across no frame but the code's own.

use std::arch::asm;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use codegen::abi::{Context, Entry};
use device::FaultKind;
use parking_lot::Mutex;

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
/// Test frameworks replace handlers between their cases, but not between launches this close together.
const TRUSTED_FOR: Duration = Duration::from_micros(100);

/// A handler may not take locks or touch thread-locals, so it searches these.
static LANDINGS: boxcar::Vec<Landing> = boxcar::Vec::new();
static DISPLACED: [Displaced; 2] = [const { Displaced::new() }; 2];
static LAST_CHECKED: Mutex<Option<Instant>> = Mutex::new(None);

/// Where one thread's call resumes after a fault.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Landing {
    stack_pointer: AtomicU64,
    resume_at: AtomicU64,
    /// Zero outside a call.
    thread: AtomicU64,
    code: [AtomicU64; 2],
    faulted: AtomicBool,
    address: AtomicU64,
    wrote: AtomicBool,
}

/// The program's own action for a signal.
struct Displaced {
    action: UnsafeCell<libc::sigaction>,
    is_set: AtomicBool,
}

// SAFETY: `action` is written under `LAST_CHECKED` while our handler is not installed, and read by that handler.
unsafe impl Sync for Displaced {}

impl Displaced {
    const fn new() -> Self {
        // SAFETY: all zeroes are the default action.
        Self { action: UnsafeCell::new(unsafe { zeroed() }), is_set: AtomicBool::new(false) }
    }
}

/// Puts our handler in front of whatever the program has installed by now.
pub fn catch_faults(now: Instant) {
    let mut last_checked = LAST_CHECKED.lock();
    if last_checked.is_some_and(|then| now.saturating_duration_since(then) < TRUSTED_FOR) {
        return;
    }
    *last_checked = Some(now);
    for (signal, displaced) in SIGNALS.into_iter().zip(&DISPLACED) {
        // SAFETY: all zeroes are a valid action, and the pointers are to live ones. For `displaced`, see its `Sync`.
        unsafe {
            let (mut current, mut ours): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
            (ours.sa_sigaction, ours.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
            libc::sigaction(signal, std::ptr::null(), &raw mut current);
            if current.sa_sigaction != ours.sa_sigaction {
                *displaced.action.get() = current;
                displaced.is_set.store(true, Release);
                libc::sigaction(signal, &raw const ours, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    const WRITE_FAULT: i64 = 2;
    // SAFETY: the kernel passes valid pointers to a handler with SA_SIGINFO.
    let (info, registers, thread) =
        unsafe { (&*info, &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs, libc::pthread_self()) };
    let pc = registers[libc::REG_RIP as usize] as u64;
    let is_ours = |landing: &&Landing| {
        landing.thread.load(Relaxed) == thread
            && (landing.code[0].load(Relaxed)..landing.code[1].load(Relaxed)).contains(&pc)
    };
    let was_sent = info.si_code <= 0;
    let Some(landing) = LANDINGS.iter().map(|(_, landing)| landing).find(is_ours).filter(|_| !was_sent) else {
        return step_aside(signal, was_sent);
    };
    // SAFETY: these two signals carry an address.
    landing.address.store(unsafe { info.si_addr() } as u64, Relaxed);
    landing.wrote.store(registers[libc::REG_ERR as usize] & WRITE_FAULT != 0, Relaxed);
    landing.faulted.store(true, Relaxed);
    registers[libc::REG_RSP as usize] = landing.stack_pointer.load(Relaxed) as i64;
    registers[libc::REG_RIP as usize] = landing.resume_at.load(Relaxed) as i64;
}

/// The fault is the program's: it happens again under the program's own action. Should that action hand it back to
/// us, as one that restores its predecessor does, the default follows.
fn step_aside(signal: c_int, was_sent: bool) {
    let displaced = &DISPLACED[usize::from(signal != SIGNALS[0])];
    // SAFETY: these calls are safe in a handler. For `displaced`, see its `Sync`.
    unsafe {
        let action = if displaced.is_set.swap(false, Acquire) { *displaced.action.get() } else { zeroed() };
        libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        if was_sent {
            libc::raise(signal);
        }
    }
}

impl Landing {
    /// It is never freed, and serves one thread at a time.
    pub fn new() -> &'static Self {
        &LANDINGS[LANDINGS.push(Self::default())]
    }

    /// # Safety
    /// `entry` may be called with `context`, and is all within `code`.
    pub(super) unsafe fn call(&self, entry: Entry, code: Range<u64>, context: *mut Context) -> Result<(), FaultKind> {
        self.code[0].store(code.start, Relaxed);
        self.code[1].store(code.end, Relaxed);
        // SAFETY: the caller's contract. After a fault, execution resumes at the label with the same stack pointer, and
        // every register is either restored here or declared lost.
        unsafe {
            self.thread.store(libc::pthread_self(), Relaxed);
            asm!(
                "push rbx",
                "push rbp",
                "mov [rsi], rsp",
                "lea rcx, [rip + 2f]",
                "mov [rsi + 8], rcx",
                "call rax",
                "2:",
                "vzeroupper",
                "pop rbp",
                "pop rbx",
                in("rax") entry,
                in("rdi") context,
                in("rsi") self,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            );
        }
        self.thread.store(0, Relaxed);
        if !self.faulted.load(Relaxed) {
            return Ok(());
        }
        self.faulted.store(false, Relaxed);
        Err(FaultKind::Memory { address: self.address.load(Relaxed), write: self.wrote.load(Relaxed) })
    }
}
