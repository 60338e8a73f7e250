//! Launches that are refused, and whether the program reads their errors.

use std::sync::atomic::Ordering::Relaxed;

use settings::Check;

use crate::findings::Refusal;
use crate::watcher::Watcher;

/// Tells the calling thread from all others that are alive.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Watcher {
    /// The current call is a launch whose result the program cannot see. Libraries leave empty grids to be refused.
    pub fn launch_was_refused(&self, error: String) {
        if self.checks(Check::Api) && !self.has_faulted.load(Relaxed) && self.host_call().caller().is_users {
            self.findings.suspect(Refusal { thread: this_thread(), call: self.host_call(), error });
        }
    }

    pub fn last_error_was_read(&self) {
        self.findings.acquit(this_thread());
    }

    pub fn last_error_was_lost(&self) {
        self.findings.report_refusals(Some(this_thread()));
    }
}
