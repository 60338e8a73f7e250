//! Recovery points. The handler sends a thread that faults back to where it began the guarded work, as `longjmp` would.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::OnceLock;

use super::BadAccess;
use super::signal::Signal;
use crate::PAGE;

/// Holds each thread's innermost recovery point. A Rust thread-local may allocate when a handler first reads it.
static INNERMOST: OnceLock<libc::pthread_key_t> = OnceLock::new();

#[repr(C)]
struct RecoveryPoint {
    /// The assembly in `run` writes these two.
    stack_pointer: Cell<u64>,
    resume_at: Cell<u64>,
    covers: Cover,
    caught: Cell<Option<BadAccess>>,
}

/// Which faults are expected. Any other is the program's, such as one in a handler that has interrupted the work.
enum Cover {
    Instructions(Range<u64>),
    Addresses([Range<u64>; 2]),
}

/// Runs `work`, and abandons it if it faults within `addresses`. The thread must be [armed](super::arm) for that.
///
/// # Safety
/// Wherever `work` can fault, it owns nothing with a destructor and has left nothing half updated. It does not panic.
pub unsafe fn guarded<R, F: FnOnce() -> R>(addresses: [Range<u64>; 2], work: F) -> Result<R, BadAccess> {
    unsafe extern "C" fn enter<R, F: FnOnce() -> R>(call: *mut c_void) {
        // SAFETY: this is the pair below, which outlives the call.
        let (work, result) = unsafe { &mut *call.cast::<(Option<F>, Option<R>)>() };
        *result = work.take().map(|work| work());
    }
    let mut call = (Some(work), None::<R>);
    // SAFETY: the function takes that pair, and the caller vouches for abandoning it.
    unsafe { run(Cover::Addresses(addresses), enter::<R, F>, (&raw mut call).cast()) }?;
    Ok(call.1.expect("the work has returned"))
}

/// Calls generated code, and abandons it if one of its own instructions faults while the thread is [armed](super::arm).
///
/// # Safety
/// `code` starts with a C function that may be called with `argument`.
#[inline]
pub unsafe fn call_guarded(code: Range<u64>, argument: *mut c_void) -> Result<(), BadAccess> {
    // SAFETY: the caller's contract. A fault in the code itself leaves no frame behind but its own.
    unsafe {
        let function = std::mem::transmute::<u64, unsafe extern "C" fn(*mut c_void)>(code.start);
        run(Cover::Instructions(code), function, argument)
    }
}

/// # Safety
/// `function` may be called with `argument`, and abandoned at any fault that is covered.
#[inline]
unsafe fn run(
    covers: Cover,
    function: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
) -> Result<(), BadAccess> {
    let point = RecoveryPoint { stack_pointer: 0.into(), resume_at: 0.into(), covers, caught: None.into() };
    let key = *INNERMOST.get_or_init(new_key);
    // SAFETY: the caller's contract. The point is withdrawn before it goes. After a fault, execution resumes at the
    // label with the same stack pointer, and every register is either restored here or declared lost.
    unsafe {
        let outer = libc::pthread_getspecific(key);
        libc::pthread_setspecific(key, (&raw const point).cast());
        asm!(
            "push rbx",
            "push rbp",
            "lea rcx, [rip + 2f]",
            "mov [rsi], rsp",
            "mov [rsi + 8], rcx",
            "call rax",
            "2:",
            "pop rbp",
            "pop rbx",
            in("rax") function,
            in("rdi") argument,
            in("rsi") &raw const point,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
        libc::pthread_setspecific(key, outer);
    }
    point.caught.get().map_or(Ok(()), Err)
}

fn new_key() -> libc::pthread_key_t {
    let mut key = 0;
    // SAFETY: `key` takes the result.
    let status = unsafe { libc::pthread_key_create(&raw mut key, None) };
    assert!(status == 0, "the process has no thread-specific key left");
    key
}

/// Says whether the fault was expected. If so, the handler must return at once.
pub(super) fn recover(signal: Signal) -> bool {
    // SAFETY: the pointer is null, or to a point on this thread's stack. glibc reads it without a lock.
    let point =
        INNERMOST.get().and_then(|&key| unsafe { libc::pthread_getspecific(key).cast::<RecoveryPoint>().as_ref() });
    let Some(point) = point.filter(|point| point.resume_at.get() != 0 && !signal.was_sent()) else { return false };
    let Some(access) = point.covers.explain(signal) else { return false };
    point.caught.set(Some(access));
    // SAFETY: `run` has put the two there for this purpose.
    unsafe { signal.resume_at(point.resume_at.get(), point.stack_pointer.get()) };
    true
}

impl Cover {
    fn explain(&self, signal: Signal) -> Option<BadAccess> {
        const CANONICAL: u64 = 1 << 47;
        let access = signal.access();
        match self {
            Self::Instructions(code) => code.contains(&signal.pc()).then_some(access),
            Self::Addresses(ranges) if signal.has_address() => {
                let page = access.address / PAGE;
                let holds = |range: &Range<u64>| (range.start / PAGE..range.end.div_ceil(PAGE)).contains(&page);
                ranges.iter().any(holds).then_some(access)
            }
            Self::Addresses(ranges) => {
                let wild = ranges.iter().find(|range| range.end > CANONICAL)?;
                Some(BadAccess { address: wild.start.max(CANONICAL), write: false })
            }
        }
    }
}
