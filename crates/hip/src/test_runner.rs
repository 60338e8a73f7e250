//! What the pytest plug-in calls. These functions are no part of HIP, and may change with the plug-in.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use messages::journal;
use runtime::Status;

use crate::boundary::{LAST_FAILURE, LAST_STATUS};

/// The journal also gets the faults that stand, since [`rosehip_end_test`] is going to clear them.
///
/// # Safety
/// `path` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_use_journal(path: *const c_char) {
    // SAFETY: the caller's contract above.
    let path = unsafe { CStr::from_ptr(path) };
    journal::move_to(OsStr::from_bytes(path.to_bytes()).into());
    process::started().inspect(|platform| platform.faults().for_each(journal::add_fault));
}

/// Lets the work that a test has left behind finish, and keeps its faults from failing the next test. Returns false if
/// that work has stopped advancing.
#[unsafe(no_mangle)]
extern "C" fn rosehip_end_test() -> bool {
    let Some(platform) = process::started() else { return true };
    let _unwatched = host::sanitizer::enter_library();
    let has_finished = process::wait_for_work();
    if has_finished && platform.forget_faults() {
        LAST_STATUS.set(Status::Success);
        LAST_FAILURE.set(Status::Success);
    }
    has_finished
}
