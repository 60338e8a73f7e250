//! The accesses that a launch's waves have released to other workgroups.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::launch::WAVES;
use crate::memory::Stamp;

#[derive(Default)]
pub struct Releases {
    count: AtomicU64,
    by_source: Mutex<FxHashMap<Source, Release>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    Wave(u32),
    Workgroup(u32),
}

/// Accesses before these times are released.
#[derive(Default)]
struct Release {
    earlier: u32,
    latest: u32,
    /// How many there had been before the latest.
    number: u64,
}

impl Releases {
    /// Covers what `wave` did before `own`, and what its workgroup did before `shared`.
    pub fn release(&self, wave: u32, own: u32, shared: u32) {
        let mut by_source = self.by_source.lock();
        for (source, time) in [(Source::Wave(wave), own), (Source::Workgroup(wave / WAVES), shared)] {
            let last = by_source.entry(source).or_default();
            if time > last.latest {
                *last = Release { earlier: last.latest, latest: time, number: self.count.fetch_add(1, SeqCst) };
            }
        }
    }

    /// How many releases there have been.
    pub fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    /// Whether `old` was released to a wave that has acquired so many releases.
    pub fn cover(&self, old: &Stamp, acquired: u64) -> bool {
        let by_source = self.by_source.lock();
        let mut releases =
            [Source::Wave(old.wave), Source::Workgroup(old.wave / WAVES)].into_iter().flat_map(|it| by_source.get(&it));
        releases.any(|it| old.time < it.earlier || old.time < it.latest && it.number < acquired)
    }
}
