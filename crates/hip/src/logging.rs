//! How calls show themselves to people: the log of calls, and the function that debuggers stop at when one fails.

use std::cell::RefCell;
use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use abi::hipErrorInfo;
use messages::Log;
use runtime::Status;

/// What the program has asked for with `hipExtEnableLogging` and `hipExtSetLoggingParams`. The level is on AMD's scale.
pub static IS_ENABLED: AtomicBool = AtomicBool::new(false);
pub static AMD_LEVEL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static TRACED_RESULTS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Whether calls are logged that way. AMD's runtime logs failures from its level 1 on, and every call from 3.
pub fn is_on(has_failed: bool) -> bool {
    let (level, amd_level) = if has_failed { (Log::Info, 1) } else { (Log::Debug, 3) };
    level.is_on() || IS_ENABLED.load(Relaxed) && AMD_LEVEL.load(Relaxed) >= amd_level
}

/// The results that the current call has written, each after a comma.
pub fn take_results() -> String {
    TRACED_RESULTS.try_with(RefCell::take).unwrap_or_default()
}

/// Calls `__hipOnError`, which is the program's own if it has defined one.
pub fn call_error_hook(status: Status) {
    type Hook = Option<extern "C" fn(&hipErrorInfo)>;
    // SAFETY: the name is a C string, and HIP gives the function of that name this type.
    let hook: Hook = unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"__hipOnError".as_ptr())) };
    let (name, text) = (status.name().as_ptr() as u64, status.text().as_ptr() as u64);
    hook.inspect(|hook| hook(&hipErrorInfo { version: 1, code: status as u32, name, text }));
}

pub fn describe(name: &str, value: &dyn Debug) -> String {
    format!("{}={}", name.trim_start_matches('_'), readable(value))
}

pub fn trace_result(value: &dyn Debug) {
    if is_on(false) {
        // The thread may be past its destructors.
        let _ = TRACED_RESULTS.try_with(|results| *results.borrow_mut() += &format!(", {}", readable(value)));
    }
}

/// Numbers that are too large for sizes are addresses or handles.
pub fn readable(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    text.parse::<u64>().ok().filter(|&number| number >> 40 != 0).map_or(text, |number| format!("{number:#x}"))
}
