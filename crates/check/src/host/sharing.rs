//! Making races with the host show whatever the timing.
//!
//! The pages that work touches can be protected only once it has run. So a call that submits work on pinned or managed
//! memory returns only after that, although the program still may not count on it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

use platform::queue::Work;
use settings::Check;

use crate::memory::Uses;
use crate::order::{OUTSIDE, WorkId};
use crate::watcher::Watcher;

/// The work may be waiting for something that the host has yet to do. So the call returns if nothing advances for this long.
const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_NAP: Duration = Duration::from_millis(1);

thread_local! {
    /// The first and the last such work that the current call has submitted.
    static UNSETTLED: Cell<Option<(WorkId, WorkId)>> = const { Cell::new(None) };
}

impl Watcher {
    pub(super) fn shares_memory(&self, work: &Work) -> bool {
        let is_guarded = |address| self.regions.containing(address).is_some_and(|region| region.guard.is_some());
        self.watches_host_for(Check::Stream)
            && match work {
                Work::Kernel(launch) => {
                    let words = launch.arguments.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
                    words.filter(|word| (1 << 32..1 << 47).contains(word)).any(is_guarded)
                }
                Work::Copy(copy) => {
                    is_guarded(copy.transfer.source.address) || is_guarded(copy.transfer.target.address)
                }
                Work::Fill(fill, _) => is_guarded(fill.target.address),
                _ => false,
            }
    }

    pub(super) fn settle_later(&self, id: WorkId) {
        UNSETTLED.set(Some((UNSETTLED.get().map_or(id, |(first, _)| first), id)));
    }

    /// Comes at the end of each call, where the runtime holds no lock.
    pub fn settle(&self) {
        /// The last work that was waited for in vain. Until it ends, no other is.
        static STALLED: AtomicU32 = AtomicU32::new(OUTSIDE);
        let Some((first, last)) = UNSETTLED.take() else { return };
        let has_ended = |id| self.order.work(id).is_none_or(|work| work.has_ended.load(Acquire));
        let shares_memory = |&id: &WorkId| self.order.work(id).is_some_and(|work| work.traits.shares_memory);
        // Work that follows a wait for a value has no floor.
        for id in (first..=last).filter(shares_memory).filter(|&id| self.order.floor_of(id) != WorkId::MAX) {
            let (mut seen, mut since) = (0, Instant::now());
            while !has_ended(id) && !self.order.host_follows(id) && has_ended(STALLED.load(Relaxed)) {
                let progress = self.progress.load(Relaxed);
                if std::mem::replace(&mut seen, progress) != progress && self.order.precedes(progress as WorkId, id) {
                    since = Instant::now();
                }
                if since.elapsed() > PATIENCE {
                    STALLED.store(id, Relaxed);
                }
                std::thread::sleep(LONGEST_NAP.min(since.elapsed() / 2));
            }
        }
    }

    /// Says that some work, or one of its workgroups, has ended.
    pub(crate) fn advance(&self, work: WorkId) {
        self.progress.store(((self.progress.load(Relaxed) >> 32) + 1) << 32 | u64::from(work), Relaxed);
    }

    /// Protects the pages that `work` has used, until the host has waited for it.
    pub(crate) fn claim(&self, uses: &mut Uses, work: WorkId) {
        for region in uses.end(work, &self.order) {
            let mut claimed = self.claimed.lock();
            if !claimed.iter().any(|other| Arc::ptr_eq(other, &region)) {
                claimed.push(region);
            }
        }
    }

    /// Comes after the host has waited for something.
    pub(crate) fn drop_claims(&self) {
        self.claimed.lock().retain(|region| region.drop_claims(|work| self.order.host_follows(work)));
    }

    /// The work may tell the host through memory how far it has got, so the host need not wait for it.
    pub(crate) fn signal_host(&self, work: WorkId) {
        self.order.signal_host(work);
        self.drop_claims();
    }
}
