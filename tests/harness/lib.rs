//! Compiles a source under `tests/` with the real compiler, and runs it through the built launcher.
//!
//! ```ignore
//! harness::passes("runtime/streams.hip");
//!
//! let program = Build::new("runtime/fault.hip").targets(&["gfx90a"]).hip(5).program();
//! Run::new(&program).engine("jit").arg("trap").finish().exits(1).complains("trapped");
//! ```

mod build;
mod files;
mod manual;
mod ptx;
mod run;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub use build::{Build, cached};
pub use files::{compile_c, write_script};
pub use manual::assert_table_is_current;
pub use ptx::{assert_assembles, ptx_of};
pub use run::{Outcome, Run};

/// One of each wave size.
pub const TARGETS: &[&str] = &["gfx1100", "gfx90a"];
/// One of each family.
pub const FAMILIES: &[&str] = &["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
pub const ENGINES: &[&str] = &["interpret", "jit"];

/// Asserts that a program exits with 0 on each of [`TARGETS`] in each of [`ENGINES`].
#[track_caller]
pub fn passes(source: &str) {
    for run in Build::new(source).runs() {
        run.finish().succeeds();
    }
}

/// Tests that are carried to another machine are told where they are as cargo tells them.
pub fn repository() -> &'static Path {
    static TESTS: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into());
    TESTS.parent().expect("tests/ is in the repository")
}

fn target_folder() -> PathBuf {
    repository().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// `$ROSEHIP_LAUNCHER`, or else the release build, brought up to date.
pub fn launcher() -> &'static Path {
    static LAUNCHER: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("ROSEHIP_LAUNCHER").map(PathBuf::from).unwrap_or_else(|| {
            let cargo =
                Command::new(env!("CARGO")).args(["build", "--release", "-q"]).current_dir(repository()).status();
            assert!(cargo.expect("cargo starts").success(), "the launcher does not build");
            target_folder().join("release/rosehip")
        })
    });
    &LAUNCHER
}
