//! The checker, and the other tools that watch kernels run.

mod corpus;

use std::ffi::OsStr;
use std::fs;

use harness::{Outcome, Run};
use serde_json::Value;

const FOUND_BUGS: i32 = 86;

fn checked(program: impl AsRef<OsStr>) -> Run {
    Run::new(program).switch("--check")
}

fn json(path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn findings_of(run: Run) -> (Outcome, Vec<Value>) {
    let report = tempfile::NamedTempFile::new().unwrap();
    let outcome = run.flag("--report", report.path()).finish();
    (outcome, json(&report)["findings"].as_array().unwrap().clone())
}
