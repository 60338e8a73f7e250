//! The checker, and the other tools that watch kernels run.

mod corpus;
mod looking;
mod reports;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use harness::{Build, Outcome, Run};
use serde_json::Value;

const FOUND_BUGS: i32 = 86;

fn tools() -> PathBuf {
    Build::new("check/tools.hip").flags(&["-g"]).program()
}

/// The line of `tools.hip` that a comment marks.
fn line(mark: &str) -> usize {
    include_str!("tools.hip").lines().position(|line| line.ends_with(&format!("  // {mark}"))).expect(mark) + 1
}

fn place(mark: &str) -> String {
    format!("tools.hip:{}", line(mark))
}

fn checked(program: impl AsRef<OsStr>) -> Run {
    Run::new(program).switch("--check")
}

fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn findings_of(run: Run) -> (Outcome, Vec<Value>) {
    let report = tempfile::NamedTempFile::new().unwrap();
    let outcome = run.flag("--report", report.path()).finish();
    (outcome, json(&report)["findings"].as_array().unwrap().clone())
}
