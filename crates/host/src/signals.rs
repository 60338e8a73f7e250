//! The signal mask of the calling thread.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, sigset_t};

/// A thread raises these by its own instructions. If one is blocked then, Linux kills the process.
const SYNCHRONOUS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// Gives the thread its earlier mask back when it is dropped.
#[must_use]
pub struct SavedMask {
    /// `None` if the mask has not changed.
    earlier: Option<sigset_t>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl SavedMask {
    fn of(earlier: Option<sigset_t>) -> Self {
        Self { earlier, stays_on_its_thread: PhantomData }
    }
}

impl Drop for SavedMask {
    fn drop(&mut self) {
        if let Some(earlier) = &self.earlier {
            change(SIG_SETMASK, earlier);
        }
    }
}

/// Blocks the signals that others send. A thread that starts meanwhile inherits that, so it never takes a signal that
/// the program means to handle, or to wait for, on a thread of its own.
pub fn block_asynchronous() -> SavedMask {
    SavedMask::of(Some(change(SIG_BLOCK, &all_but(&SYNCHRONOUS))))
}

pub fn block_all() -> SavedMask {
    SavedMask::of(Some(change(SIG_BLOCK, &all_but(&[]))))
}

/// This is for a thread of our own, whose parent may have had every signal blocked.
pub(crate) fn unblock_synchronous_for_good() {
    change(SIG_UNBLOCK, &only(&SYNCHRONOUS));
}

pub(crate) fn unblock(signals: &[c_int]) -> SavedMask {
    let earlier = change(SIG_UNBLOCK, &only(signals));
    SavedMask::of(signals.iter().any(|&signal| contains(&earlier, signal)).then_some(earlier))
}

pub(crate) fn contains(set: &sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is initialised.
    unsafe { libc::sigismember(set, signal) == 1 }
}

/// Returns the earlier mask.
fn change(how: c_int, set: &sigset_t) -> sigset_t {
    let mut earlier = only(&[]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(how, set, &raw mut earlier) };
    earlier
}

fn only(signals: &[c_int]) -> sigset_t {
    // SAFETY: all zeroes are the empty set.
    unsafe {
        let mut set = MaybeUninit::zeroed().assume_init();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut set, signal));
        set
    }
}

fn all_but(signals: &[c_int]) -> sigset_t {
    let mut set = only(&[]);
    // SAFETY: the set is initialised.
    unsafe {
        libc::sigfillset(&raw mut set);
        signals.iter().for_each(|&signal| _ = libc::sigdelset(&raw mut set, signal));
    }
    set
}

/// Ends the process as a debugger does, with no handler or destructor.
pub fn kill_process() {
    // SAFETY: the calls take no pointers.
    unsafe { libc::kill(libc::getpid(), libc::SIGKILL) };
}
