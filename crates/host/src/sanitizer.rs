//! What ThreadSanitizer must be told, if the program was built with it.
//!
//! It sees this library's calls of `malloc`, `free`, `memcpy` and the like, but none of its locks or atomics, and would
//! report races among them. So it ignores all that the library does, and is told instead what order the library
//! promises to the program.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::marker::PhantomData;

/// The sanitizer's function of that name, or `None` in a process without it.
macro_rules! weak {
    ($name:literal: $type:ty) => {{
        let address: usize;
        // SAFETY: the loader has put the function's address in the table, or zero. The type is that of its declaration.
        unsafe {
            asm!(
                concat!(".weak ", $name),
                concat!("mov {}, qword ptr [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
            std::mem::transmute::<usize, Option<$type>>(address)
        }
    }};
}

thread_local! {
    static IS_IGNORED: Cell<bool> = const { Cell::new(false) };
}

/// The sanitizer knows a lock by its address.
static ORDER: u64 = 0;

/// Undoes [`enter_library`] when it is dropped.
#[must_use]
pub struct Scope {
    was_ignored: bool,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Scope {
    #[inline]
    fn ignoring(is_ignored: bool) -> Self {
        Self { was_ignored: set_ignored(is_ignored), stays_on_its_thread: PhantomData }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        set_ignored(self.was_ignored);
    }
}

/// Has the calling thread's accesses ignored.
#[inline]
pub fn enter_library() -> Scope {
    Scope::ignoring(true)
}

/// Runs a function of the program's, which is watched. It follows all that was released, and is then released itself.
pub fn call_program<R>(function: impl FnOnce() -> R) -> R {
    let _watched = Scope::ignoring(false);
    acquire();
    let result = function();
    release();
    result
}

/// What this thread has done so far happens before every later [`acquire`].
#[inline]
pub fn release() {
    weak!("__tsan_release": extern "C" fn(&u64)).inspect(|release| release(&ORDER));
}

#[inline]
pub fn acquire() {
    weak!("__tsan_acquire": extern "C" fn(&u64)).inspect(|acquire| acquire(&ORDER));
}

/// Returns the earlier state.
#[inline]
fn set_ignored(is_ignored: bool) -> bool {
    // In spite of their names, these two cover writes as well.
    let Some(begin) = weak!("AnnotateIgnoreReadsBegin": extern "C" fn(*const c_char, c_int)) else { return false };
    let Some(end) = weak!("AnnotateIgnoreReadsEnd": extern "C" fn(*const c_char, c_int)) else { return false };
    let was_ignored = IS_IGNORED.replace(is_ignored);
    if was_ignored != is_ignored {
        (if is_ignored { begin } else { end })(c"rosehip".as_ptr(), 0);
    }
    was_ignored
}
