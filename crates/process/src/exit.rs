//! The end of the process: the last GPU work, and the status that a fault or a finding leaves.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use check::Watcher;

use crate::watching;

const FAILED: c_int = report::FOUND_BUGS as c_int;

/// The process that started the core. A child of `vfork` shares its memory, but not its faults.
static OWNER: AtomicU32 = AtomicU32::new(0);
static HAS_FINDINGS: AtomicBool = AtomicBool::new(false);

/// The loader calls these before the constructors of the program and of its libraries, and after their destructors.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = before_constructors;
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = after_destructors;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    /// The C library passes these handlers the status too.
    fn __cxa_at_quick_exit(handler: extern "C" fn(*mut c_void, c_int), library: *mut c_void) -> c_int;
    fn quick_exit(status: c_int) -> !;
}

/// For when the core starts. Work ends before older static objects are destroyed, since it may use them.
pub fn wait_for_work_at_exit() {
    OWNER.store(std::process::id(), Relaxed);
    // SAFETY: the handler is a plain function of a library that is never unloaded.
    unsafe { libc::atexit(finish_work) };
}

/// Waits for the work of all GPUs, unless it stops advancing. Says whether it has finished.
pub fn wait_for_work() -> bool {
    crate::started().is_none_or(|platform| platform.wait_while_advancing(&is_advancing))
}

/// Ends a program that has not heeded a fault, and would wait for its work for ever. Its other threads are still
/// running, so no destructor is called.
pub fn end_after_fault() -> ! {
    messages::say("the exit status is 86, since the program would wait for ever for a GPU that has faulted");
    watching::watcher().map(Watcher::finish);
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(null_mut()) };
    rosehip_exit_at_once(FAILED)
}

/// NVIDIA's driver tidies up at exit, which crashes a forked child: its mappings are not inherited. So there the exit
/// ends just before the driver's handlers, which are older than this one.
pub fn spare_orphans_the_drivers_exit() {
    extern "C" fn end_if_orphaned(status: c_int, _: *mut c_void) {
        if OWNER.load(Relaxed) != std::process::id() {
            // SAFETY: a null stream means all of them.
            unsafe { libc::fflush(null_mut()) };
            rosehip_exit_at_once(status);
        }
    }
    // SAFETY: the handler is a plain function of a library that is never unloaded.
    unsafe { on_exit(end_if_orphaned, null_mut()) };
}

/// A front puts this before the C library's `_exit`, which calls no handler, and which is how forked children usually end.
#[unsafe(no_mangle)]
extern "C" fn rosehip_exit_at_once(status: c_int) -> ! {
    let status = if hides_fault(status) { FAILED } else { status };
    loop {
        // SAFETY: the call takes no pointers.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

extern "C" fn before_constructors() {
    extern "C" fn at_quick_exit(_: *mut c_void, status: c_int) {
        if hides_fault(status) {
            // SAFETY: as with `exit` in `conclude`.
            unsafe { quick_exit(FAILED) };
        }
    }
    // SAFETY: the handler is a plain function of a library that is never unloaded.
    unsafe { __cxa_at_quick_exit(at_quick_exit, null_mut()) };
}

extern "C" fn finish_work() {
    let _unwatched = host::sanitizer::enter_library();
    crate::started().inspect(|platform| platform.prepare_to_exit(&is_advancing));
}

extern "C" fn after_destructors() {
    if crate::started().is_none() {
        return;
    }
    let _unwatched = host::sanitizer::enter_library();
    // Destructors may have launched kernels and freed memory.
    finish_work();
    HAS_FINDINGS.store(watching::watcher().is_some_and(Watcher::finish), Relaxed);
    // SAFETY: the handler is a plain function of a library that is never unloaded. Added now, it runs when every other
    // library has been finalised too, and has written what it had buffered.
    unsafe { on_exit(conclude, null_mut()) };
}

extern "C" fn conclude(status: c_int, _: *mut c_void) {
    if HAS_FINDINGS.load(Relaxed) || hides_fault(status) {
        // SAFETY: glibc lets a handler exit again. It goes on with the remaining handlers, and flushes the streams.
        unsafe { libc::exit(FAILED) };
    }
}

/// Says so on standard error too. A signal handler may call this.
fn hides_fault(status: c_int) -> bool {
    const WORDS: &str =
        "rosehip: the exit status is 86 instead of 0, since the program has not handled a GPU's fault\n";
    let hides = status as u8 == 0
        && crate::started().is_some_and(|platform| platform.forbids_success())
        && OWNER.load(Relaxed) == std::process::id();
    if hides {
        // SAFETY: the pointer and the length are those of a constant.
        unsafe { libc::write(libc::STDERR_FILENO, WORDS.as_ptr().cast(), WORDS.len()) };
    }
    hides
}

fn is_advancing() -> bool {
    let is_stopped = || watching::debugger().is_ok_and(|debugger| debugger.is_some_and(|it| it.is_stopped()));
    cpu::is_advancing() || nvidia::is_assembling() || is_stopped()
}
