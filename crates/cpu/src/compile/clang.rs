//! Finding clang and having it compile LLVM IR.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::child;

/// Far beyond the largest kernel that is translated.
const PATIENCE: Duration = Duration::from_secs(600);

/// The IR is optimised and scheduled already, so only the code generator runs.
const FLAGS: &str = "-x ir - -c -o - -O2 -fPIC -w -Xclang -disable-llvm-passes -mllvm -enable-misched=false";

pub struct Clang(PathBuf);

impl Clang {
    /// Numbered names come first, since a plain `clang` may be too old.
    pub fn find() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let rocm = [env::var_os("ROCM_PATH").map(PathBuf::from), Some("/opt/rocm".into())];
        let folders: Vec<PathBuf> =
            env::split_paths(&path).chain(rocm.into_iter().flatten().map(|rocm| rocm.join("llvm/bin"))).collect();
        let names = (15..=30).rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
        names
            .flat_map(|name| folders.iter().map(move |folder| folder.join(&name)))
            .find(|path| path.is_file())
            .map(Self)
    }

    pub fn compile(&self, llvm_ir: &str) -> Result<Vec<u8>, String> {
        let name = self.0.display();
        let outcome = child::run(&self.0, FLAGS.split(' '), llvm_ir.as_bytes(), PATIENCE);
        match outcome.map_err(|error| format!("{name} could not be run: {error}"))? {
            child::Outcome { status: 0, output, .. } => Ok(output),
            child::Outcome { status, errors, .. } => {
                let errors = String::from_utf8_lossy(&errors);
                Err(format!(
                    "{name} failed with status {status}: {}",
                    errors.lines().next().unwrap_or("it said nothing")
                ))
            }
        }
    }
}
