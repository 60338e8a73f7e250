//! Which major of HIP the process runs. Each `libamdhip64.so.N` is a thin front that jumps into this core, and the
//! first one to be loaded decides.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

const NEWEST: u8 = 7;
const UNKNOWN: u8 = 0;

static MAJOR: AtomicU8 = AtomicU8::new(UNKNOWN);

// The preloaded library refers to this, so that the core's thread-local storage is static if a program starts with it.
std::arch::global_asm!(
    ".pushsection .tbss.anchor, \"awT\", @nobits",
    ".globl thread_anchor",
    ".type thread_anchor, @tls_object",
    "thread_anchor: .zero 1",
    ".size thread_anchor, 1",
    ".symver thread_anchor, rosehip_thread_anchor@@rosehip",
    ".popsection",
);

pub fn major() -> u8 {
    match MAJOR.load(Relaxed) {
        UNKNOWN => major_before_constructors(),
        major => major,
    }
}

/// A library that does not name HIP among its needs may call it before the front's constructor has run.
#[cold]
fn major_before_constructors() -> u8 {
    // SAFETY: the name is a C string. The symbol is a constant byte of a front, which is never unloaded.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"rosehip_hip_major".as_ptr()).cast::<u8>().as_ref() };
    found.copied().unwrap_or(NEWEST)
}

/// Each front's constructor calls this.
#[unsafe(no_mangle)]
extern "C" fn rosehip_note_hip_major(major: u8) {
    // HIP 7 only adds rules to HIP 6, but HIP 6 gave new values to some of HIP 5's constants.
    if let Err(first) = MAJOR.compare_exchange(UNKNOWN, major, Relaxed, Relaxed)
        && (first == 5) != (major == 5)
    {
        messages::say_once(format_args!(
            "the process has loaded HIP {first} and HIP {major}. One runtime serves both as HIP {first}, and the two \
             differ in the values of hipMemoryType"
        ));
    }
}
