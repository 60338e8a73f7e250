//! The process's watcher, if a tool is on.

use std::sync::LazyLock;

use check::Watcher;
use platform::{Cause, Result};

static WATCHER: LazyLock<Option<std::result::Result<Watcher, String>>> =
    LazyLock::new(|| crate::good_settings().filter(|settings| settings.tools.any()).map(Watcher::new));

pub fn watcher() -> Option<&'static Watcher> {
    WATCHER.as_ref()?.as_ref().ok()
}

/// Fails if a tool cannot use its files.
pub fn checked_watcher() -> Result<Option<&'static Watcher>> {
    let watcher = WATCHER.as_ref().map(|watcher| watcher.as_ref()).transpose();
    watcher.map_err(|why| Cause::CannotStart.because(why.clone()).announced())
}
