//! What HIP keeps for each host thread. None of it has a destructor, so it still works while the process exits.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use crate::graph::CaptureMode;
use crate::handles::fresh_handle;

/// Spills to the heap only when it is unusually deep.
pub type Stack<T> = RefCell<ManuallyDrop<SmallVec<[T; 4]>>>;

pub const fn empty_stack<T>() -> Stack<T> {
    RefCell::new(ManuallyDrop::new(SmallVec::new_const()))
}

thread_local! {
    pub(crate) static GPU: Cell<Option<usize>> = const { Cell::new(None) };
    pub(crate) static CONTEXTS: Stack<usize> = const { empty_stack() };
    pub(crate) static CAPTURE_MODE: Cell<CaptureMode> = const { Cell::new(CaptureMode::Global) };
    /// Set during a call from code that was compiled for per-thread default streams.
    pub static DEFAULT_STREAM_IS_OWN: Cell<bool> = const { Cell::new(false) };
    static ID: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn id() -> u64 {
    if ID.get() == 0 {
        ID.set(fresh_handle());
    }
    ID.get()
}
