//! The process's watcher, if a tool is on, and how its findings end the process.

use std::sync::LazyLock;

use check::Watcher;
use runtime::{Result, Status};

use crate::process;

static WATCHER: LazyLock<Option<std::result::Result<Watcher, String>>> =
    LazyLock::new(|| process::good_settings().filter(|settings| settings.tools.any()).map(Watcher::new));

/// The loader calls this after the destructors of the program and of its libraries, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_END: extern "C" fn() = finish;

pub fn watcher() -> Option<&'static Watcher> {
    WATCHER.as_ref()?.as_ref().ok()
}

/// Fails if a tool cannot use its files.
pub fn checked_watcher() -> Result<Option<&'static Watcher>> {
    let watcher = WATCHER.as_ref().map(|watcher| watcher.as_ref()).transpose();
    watcher.map_err(|why| Status::NotInitialized.because(why.clone()).announced())
}

extern "C" fn finish() {
    if process::started_runtime().is_some() && watcher().is_some_and(Watcher::finish) {
        // SAFETY: null stands for every stream. Only the C library's own clean-up is cut short.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(report::FOUND_BUGS.into());
        }
    }
}
