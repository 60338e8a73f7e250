//! How calls show themselves to people: the log of calls, and the function that debuggers stop at when one fails.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use abi::hipErrorInfo;
use messages::Log;
use runtime::Status;

/// What the program has asked for with `hipExtEnableLogging` and `hipExtSetLoggingParams`. The level is on AMD's scale.
pub static IS_ENABLED: AtomicBool = AtomicBool::new(false);
pub static AMD_LEVEL: AtomicU64 = AtomicU64::new(0);

/// Whether calls are logged that way. AMD's runtime logs failures from its level 1 on, and every call from 3.
pub fn is_on(has_failed: bool) -> bool {
    let (level, amd_level) = if has_failed { (Log::Info, 1) } else { (Log::Debug, 3) };
    level.is_on() || IS_ENABLED.load(Relaxed) && AMD_LEVEL.load(Relaxed) >= amd_level
}

/// Calls `__hipOnError`, which is the program's own if it has defined one.
pub fn call_error_hook(status: Status) {
    type Hook = Option<extern "C" fn(&hipErrorInfo)>;
    // SAFETY: the name is a C string, and HIP gives the function of that name this type.
    let hook: Hook = unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"__hipOnError".as_ptr())) };
    let (name, text) = (status.name().as_ptr() as u64, status.text().as_ptr() as u64);
    hook.inspect(|hook| hook(&hipErrorInfo { version: 1, code: status as u32, name, text }));
}
