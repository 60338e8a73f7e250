//! `rosehip sdk` and `rosehip env`. The base comes from Debian's archive, and all else from a mock of it.

mod building;
mod installing;
mod mirror;
mod versions;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use harness::Run;
use tempfile::TempDir;

/// A `ROSEHIP_TOOLS` of one test's own, which has the base and an awkward name.
struct Tools(TempDir);

impl Tools {
    fn new() -> Self {
        static BASE: LazyLock<PathBuf> = LazyLock::new(|| {
            let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sdk-base");
            let first_use =
                Run::new("sh").arg("-c").arg("hipconfig --platform && ls $ROCM_PATH/include/hip/hip_runtime.h");
            first_use.env("ROSEHIP_TOOLS", &tools).timeout(900).finish().succeeds().prints("amd/");
            Run::launcher(["sdk", "install"]).env("ROSEHIP_TOOLS", &tools).timeout(900).finish().succeeds();
            tools
        });
        let folder = tempfile::Builder::new().prefix("it's a tool ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        assert!(Command::new("cp").arg("-al").arg(BASE.join("sdk")).arg(folder.path()).status().unwrap().success());
        fs::remove_file(folder.path().join("sdk/lock")).unwrap();
        Self(folder)
    }

    fn serve(&self, run: Run) -> Run {
        run.env("ROSEHIP_TOOLS", self.0.path())
    }

    fn sdk(&self, words: &str) -> Run {
        self.serve(Run::launcher(["sdk"].into_iter().chain(words.split(' '))))
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("sdk/rocm")
    }

    /// Runs a script under `rosehip run`, in this folder. `$SOURCES` is the folder of these tests.
    fn shell(&self, script: &str) -> Run {
        let run = Run::new("bash").arg("-euc").arg(format!("cd \"$ROSEHIP_TOOLS\"\n{script}"));
        self.serve(run).env("SOURCES", harness::repository().join("tests/sdk"))
    }
}
