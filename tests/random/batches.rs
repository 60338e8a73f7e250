//! Kernels are compiled and run in batches, each for one target.

use std::env;
use std::ops::Range;

use harness::{ENGINES, Run};

pub const KERNELS_PER_BATCH: u32 = 50;

/// `BATCHES=7..9` and `ENGINES=interpret` narrow a long test down.
pub fn chosen(all: Range<u32>) -> (Range<u32>, Vec<&'static str>) {
    let range = env::var("BATCHES").map_or(all, |range| {
        let (first, end) = range.split_once("..").expect("BATCHES is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    (range, env::var("ENGINES").map_or(ENGINES.into(), |engines| engines.leak().split(',').collect()))
}

/// `prepare` says how a batch was built, and gives the run that compares it with the host.
pub fn assert_agreement(range: Range<u32>, engines: &[&str], prepare: impl Fn(u32) -> (String, Run)) {
    let mut failed = 0;
    for batch in range {
        let (origin, run) = prepare(batch);
        let outcomes = engines.iter().map(|engine| run.clone().engine(engine).finish());
        let failures = outcomes.filter(|outcome| !outcome.status.success());
        let report: String = failures.map(|outcome| format!("batch {batch}, {origin}: {outcome}\n")).collect();
        eprint!("batch {batch}: {}\n{report}", if report.is_empty() { "agrees" } else { "differs" });
        failed += u32::from(!report.is_empty());
    }
    assert_eq!(failed, 0);
}
