//! Putting a launch's findings in the order of their causes.
//!
//! A missing barrier often shows first as a read of memory that another wave has yet to write, and only then as a race.
//! So reads of uninitialised memory are withheld until the launch ends, and dropped if they turn out to race.

use std::hash::{BuildHasher, Hash};

use parking_lot::Mutex;
use report::Kind;
use rustc_hash::FxBuildHasher;

use super::moment::Run;
use crate::findings::FindingText;

#[derive(Default)]
pub struct Withheld(Mutex<Vec<Read>>);

struct Read {
    key: u64,
    /// Of the load.
    offset: u32,
    times: u64,
    text: FindingText,
}

impl Run {
    /// For anything but a race. It may follow from a value that was not initialised, so those come first.
    #[cold]
    pub fn report(&self, kind: Kind, key: impl Hash, describe: impl FnOnce() -> FindingText) {
        self.report_withheld();
        self.watcher.findings.report(kind, key, describe);
    }

    pub fn report_withheld(&self) {
        for Read { key, times, text, .. } in std::mem::take(&mut *self.withheld.0.lock()) {
            self.watcher.findings.report_hashed(Kind::UninitialisedRead, key, times, || text);
        }
    }

    /// `offset` is that of the load.
    #[cold]
    pub fn report_uninitialised(&self, key: impl Hash, offset: u32, describe: impl FnOnce() -> FindingText) {
        let (key, findings, mut withheld) =
            (FxBuildHasher.hash_one(key), &self.watcher.findings, self.withheld.0.lock());
        match withheld.iter_mut().find(|read| read.key == key) {
            Some(read) => read.times += 1,
            None if self.outline.kernel.module.raced.lock().contains(&offset) => {}
            None if findings.listener.get().is_some() || findings.knows(Kind::UninitialisedRead, key) => {
                findings.report_hashed(Kind::UninitialisedRead, key, 1, describe);
            }
            None => withheld.push(Read { key, offset, times: 1, text: describe() }),
        }
    }

    /// Comes before a race between the instructions at these offsets is reported.
    pub fn note_race(&self, kind: Kind, offsets: &[u32]) {
        if self.watcher.checks(kind.check()) {
            let mut withheld = self.withheld.0.lock();
            self.outline.kernel.module.raced.lock().extend(offsets);
            withheld.retain(|read| !offsets.contains(&read.offset));
        }
    }
}
