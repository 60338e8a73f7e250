//! Kernels must not inherit a program's rounding mode, its traps, or the flushing that `-ffast-math` switches on.

use std::arch::asm;

const DEFAULT: u32 = 0x1f80;
const STICKY_FLAGS: u32 = 0x3f;

pub fn with_default(work: impl FnOnce()) {
    let mut program = 0u32;
    // SAFETY: it writes the four bytes of `program`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut program, options(nostack)) };
    if program & !STICKY_FLAGS != DEFAULT {
        set(DEFAULT);
    }
    work();
    // The flags that the kernel raised are not the program's either.
    set(program);
}

fn set(control: u32) {
    // SAFETY: the value is the default, which Rust assumes, or what the program itself had set.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack)) };
}
