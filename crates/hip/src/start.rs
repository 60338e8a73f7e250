//! HIP's runtime, which starts on the process's core at the first call that needs a GPU, and its version.

use std::sync::OnceLock;

use process::Front;
use runtime::{Result, Runtime};

pub use crate::front::major;
use crate::host::{CHost, code_targets};

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// That of the last release of the major whose functions are all here.
pub fn version() -> i32 {
    let (minor, patch) = match major() {
        5 => (7, 31921),
        6 => (4, 43484),
        _ => (18, 0),
    };
    i32::from(major()) * 10_000_000 + minor * 100_000 + patch
}

/// Starts the runtime, unless it has started.
pub fn runtime() -> Result<&'static Runtime> {
    if let Some(runtime) = started_runtime() {
        return Ok(runtime);
    }
    // AMD's runtime aborts at a fault before HIP 7. From then on the program decides.
    let platform = process::platform(Front { code_targets, leaves_faults_to_program: major() >= 7 })?;
    Ok(RUNTIME.get_or_init(|| Runtime::new(platform, major(), &CHost)))
}

/// Fails while the current GPU has a fault.
pub fn working_runtime() -> Result<&'static Runtime> {
    let runtime = runtime()?;
    runtime.current_gpu().require_working()?;
    Ok(runtime)
}

pub fn started_runtime() -> Option<&'static Runtime> {
    process::started().and(RUNTIME.get())
}
