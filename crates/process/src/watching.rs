//! The process's watcher, if a tool is on, and its debugger, if it runs under one.

use std::sync::LazyLock;

use check::Watcher;
use debugger::Debugger;
use platform::{Cause, Result};

static WATCHER: LazyLock<Option<std::result::Result<Watcher, String>>> =
    LazyLock::new(|| crate::good_settings().filter(|settings| settings.tools.any()).map(Watcher::new));

static DEBUGGER: LazyLock<Option<std::io::Result<&Debugger>>> =
    LazyLock::new(|| crate::good_settings()?.debugger.as_deref().map(Debugger::connect));

/// Connects on the first call, and fails if `rosehip debug` has gone.
pub fn debugger() -> Result<Option<&'static Debugger>> {
    let debugger = DEBUGGER.as_ref().map(|debugger| debugger.as_ref().copied()).transpose();
    debugger.map_err(|why| Cause::CannotStart.because(format!("cannot reach the debugger: {why}")).announced())
}

pub fn watcher() -> Option<&'static Watcher> {
    WATCHER.as_ref()?.as_ref().ok()
}

/// Fails if a tool cannot use its files.
pub fn checked_watcher() -> Result<Option<&'static Watcher>> {
    let watcher = WATCHER.as_ref().map(|watcher| watcher.as_ref()).transpose();
    watcher.map_err(|why| Cause::CannotStart.because(why.clone()).announced())
}
