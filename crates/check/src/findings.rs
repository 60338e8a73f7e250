//! Printing each finding once, and counting its repeats.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use report::{Finding, Identity, Kind, Results, Site, Suppressions};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Watcher;

/// The program may die at any time, so each of the first findings is delivered at once. Later ones go in batches.
const BATCH: usize = 64;

/// A sentence, and the places that it speaks of.
pub type Description = (String, Vec<Site>);

pub struct Findings {
    suppressions: Suppressions,
    state: Mutex<State>,
    /// How many HIP calls have begun.
    calls: AtomicU64,
}

#[derive(Default)]
struct State {
    results: Results,
    /// Each leads to an index of the findings, unless the finding is suppressed.
    by_key: FxHashMap<(Kind, u64), Option<usize>>,
    by_identity: HashMap<Identity, Option<usize>>,
    /// For each finding, the count of calls when the journal last got it.
    journalled: FxHashMap<usize, u64>,
}

impl Findings {
    pub fn new(suppressions: Suppressions) -> Self {
        Self { suppressions, state: Mutex::default(), calls: 0.into() }
    }

    pub fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    pub fn results(&self) -> Results {
        self.state.lock().results.clone()
    }
}

impl Watcher {
    /// `key` is a cheap way to know a repeat, for which `describe` is not called.
    #[cold]
    pub(crate) fn report(&self, kind: Kind, key: impl Hash, describe: impl FnOnce() -> Description) {
        if !self.checks(kind.check()) {
            return;
        }
        let State { results, by_key, by_identity, journalled } = &mut *self.findings.state.lock();
        let known = results.findings.len();
        let index = *by_key.entry((kind, FxBuildHasher.hash_one(key))).or_insert_with(|| {
            let (message, sites) = describe();
            let finding = Finding { kind, message, count: 0, process: self.process().id, sites };
            *by_identity.entry(finding.identity()).or_insert_with(|| {
                if self.findings.suppressions.cover(&finding) {
                    results.suppressed += 1;
                    return None;
                }
                messages::say(&finding);
                results.findings.push(finding);
                Some(known)
            })
        });
        let Some(index) = index else { return };
        results.findings[index].count += 1;
        // A repeat after a further call may belong to another test, which must fail too.
        let calls = self.findings.calls.load(Relaxed);
        if journalled.insert(index, calls) != Some(calls) {
            messages::journal::add_finding(&results.findings[index]);
        }
        let keeps_file = self.inbox.is_some() || self.tools.report.as_ref().is_some_and(|file| !is_stream(file));
        if index == known && keeps_file && (index < BATCH || index.is_multiple_of(BATCH)) {
            self.deliver(results.clone());
        }
    }
}

/// A pipe or a terminal takes the report only once.
fn is_stream(path: &std::path::Path) -> bool {
    path.exists() && !path.is_file()
}
