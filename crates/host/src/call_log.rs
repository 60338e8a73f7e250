//! The text of a C call in the log.

use std::cell::RefCell;
use std::fmt::Debug;

thread_local! {
    /// What the current call has written, each after a comma.
    static RESULTS: RefCell<String> = const { RefCell::new(String::new()) };
}

pub(crate) fn add_result(value: &dyn Debug) {
    // The thread may be past its destructors.
    let _ = RESULTS.try_with(|results| *results.borrow_mut() += &format!(", {}", readable(value)));
}

pub fn argument(name: &str, value: &dyn Debug) -> String {
    format!("{}={}", name.trim_start_matches('_'), readable(value))
}

/// The line for the call that has just ended. `reason` says why it failed.
pub fn line(function: &str, arguments: &[String], returned: &dyn Debug, reason: Option<&str>) -> String {
    let results = RESULTS.try_with(RefCell::take).unwrap_or_default();
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{function}({}) = {}{results}{reason}", arguments.join(", "), readable(returned))
}

/// Numbers that are too large for sizes are addresses or handles.
fn readable(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    text.parse::<u64>().ok().filter(|&number| number >> 40 != 0).map_or(text, |number| format!("{number:#x}"))
}
