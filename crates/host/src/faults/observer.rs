//! A tool that explains the program's own faults.

use std::arch::naked_asm;
use std::sync::OnceLock;

use super::BadAccess;
use super::signal::Signal;
use crate::thread::PROGRAM_STACK;

/// It takes the access and the address of the instruction, and says whether the instruction can now be tried again.
type Observer = Box<dyn Fn(BadAccess, u64) -> bool + Send + Sync>;

static OBSERVER: OnceLock<Observer> = OnceLock::new();

/// Has `observer` called in the handler, before the program's action, for each fault outside a guarded access. Only
/// the first observer is kept.
pub fn observe(observer: impl Fn(BadAccess, u64) -> bool + Send + Sync + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
    super::install();
}

/// Says whether the observer has removed the fault's cause.
pub(super) fn notify(signal: Signal) -> bool {
    signal.has_address() && OBSERVER.get().is_some_and(|observer| observer(signal.access(), signal.pc()))
}

/// An observer may find itself on an alternate signal stack of a few kilobytes. This moves it to a large one, from
/// which an unwinder still reaches the frames that faulted. `work` must not panic.
pub fn on_large_stack(mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: &mut &mut dyn FnMut()) {
        work();
    }
    let mut stack = Vec::<u128>::with_capacity(PROGRAM_STACK as usize / size_of::<u128>());
    // SAFETY: the stack is aligned, and nothing else uses it.
    unsafe { switch_stack(&mut work, enter, stack.spare_capacity_mut().as_mut_ptr_range().end.cast()) };
}

/// # Safety
/// `top` is the aligned end of a stack that is large enough for `function`.
#[unsafe(naked)]
unsafe extern "C" fn switch_stack(
    argument: &mut &mut dyn FnMut(),
    function: extern "C" fn(&mut &mut dyn FnMut()),
    top: *mut u8,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
