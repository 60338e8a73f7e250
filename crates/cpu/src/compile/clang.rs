//! Having clang compile LLVM IR.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use settings::Settings;

use super::child::{self, ChildOutput};

/// Far beyond what clang takes, even on a crowded machine.
const TIMEOUT: Duration = Duration::from_secs(20);
const TIMEOUT_PER_LINE: Duration = Duration::from_millis(10);

/// The IR is optimised and scheduled already, so only the code generator runs.
const FLAGS: &str = "-x ir - -c -o - -O2 -fPIC -w -Xclang -disable-llvm-passes -mllvm -enable-misched=false \
                     -mllvm -disable-machine-sink";

pub struct Clang {
    named: Option<PathBuf>,
    found: OnceLock<Result<PathBuf, String>>,
    timeout: Option<Duration>,
}

impl Clang {
    pub fn new(settings: &Settings) -> Self {
        Self { named: settings.clang.clone(), found: OnceLock::new(), timeout: settings.compile_timeout }
    }

    pub fn path(&self) -> Result<&PathBuf, &String> {
        self.found.get_or_init(|| system::clang(self.named.as_deref())).as_ref()
    }

    pub fn compile(&self, llvm_ir: &str) -> Result<Vec<u8>, String> {
        let (path, lines) = (self.path()?, llvm_ir.lines().count() as u32);
        let (name, timeout) = (path.display(), self.timeout.unwrap_or(TIMEOUT + TIMEOUT_PER_LINE * lines));
        let outcome = child::run(path, FLAGS.split(' '), llvm_ir.as_bytes(), timeout);
        match outcome.map_err(|error| format!("{name} could not be run: {error}"))? {
            ChildOutput { status: 0, output, .. } => Ok(output),
            ChildOutput { status: child::TIMED_OUT, .. } => {
                Err(format!("{name} did not finish within {timeout:.0?} (see --compile-timeout)"))
            }
            ChildOutput { status, errors, .. } => {
                let errors = String::from_utf8_lossy(&errors);
                Err(format!(
                    "{name} failed with status {status}: {}",
                    errors.lines().next().unwrap_or("it said nothing")
                ))
            }
        }
    }
}
