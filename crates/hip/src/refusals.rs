//! Telling the checker what becomes of the error of a `<<<...>>>` launch, which has no result that could be looked at.

use std::cell::Cell;
use std::ffi::CStr;

use process::Watcher;
use runtime::Error;

thread_local! {
    /// The compiler puts this call just before each such launch.
    static FOLLOWS_POP: Cell<bool> = const { Cell::new(false) };
}

/// Comes at the end of every call.
pub fn note_call(watcher: &Watcher, name: &CStr, failure: Option<&Error>) {
    let name = name.to_bytes();
    let follows_pop = FOLLOWS_POP.replace(name == b"__hipPopCallConfiguration");
    if matches!(name, b"hipGetLastError" | b"hipPeekAtLastError" | b"hipExtGetLastError") {
        return watcher.last_error_was_read();
    }
    // Before HIP 7, every call replaces the last error, except for a few that only look something up.
    let is_lookup = name.starts_with(b"hipGetError") || name.starts_with(b"__hip");
    if crate::start::major() < 7 && failure.is_none() && !is_lookup {
        watcher.last_error_was_lost();
    }
    if let Some(error) = failure.filter(|_| follows_pop && name.starts_with(b"hipLaunchKernel")) {
        watcher.launch_was_refused(format!("{}, since {}", error.status.name().to_string_lossy(), error.reason));
    }
}
