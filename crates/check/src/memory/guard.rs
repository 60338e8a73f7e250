//! Protecting the pages of pinned and managed memory that the host must still wait for.
//!
//! While work uses an allocation, its pages are open. Afterwards those that the work touched are protected until the
//! host has waited for it. An access of the host's then faults, and the shadow says whether it is a race.

use std::ops::Range;
use std::sync::Arc;

use device::PAGE;
use host::mappings::{self, Protection};
use parking_lot::Mutex;

use super::Region;
use crate::order::{Order, WorkId};

/// Beyond so many, the oldest are forgotten.
const MOST_CLAIMS: usize = 64;

#[derive(Default)]
pub struct Guard(Mutex<State>);

#[derive(Default)]
struct State {
    /// How much work is using the allocation now.
    users: usize,
    claims: Vec<Claim>,
    is_protected: bool,
}

/// Pages that some work has read or written.
struct Claim {
    work: WorkId,
    pages: Range<u64>,
    allows: Protection,
}

/// The allocations that one copy, or one thread's share of a launch, is using.
#[derive(Default)]
pub struct Uses(Vec<Use>);

struct Use {
    region: Arc<Region>,
    /// From the lowest byte to the highest, of those that are read and those that are written.
    extents: [Option<Range<u64>>; 2],
}

impl Uses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Comes before an access to a region that has a guard.
    pub fn add(&mut self, region: &Arc<Region>, bytes: &Range<u64>, writes: bool) {
        let index = self.0.iter().position(|it| Arc::ptr_eq(&it.region, region)).unwrap_or_else(|| {
            region.change_guard(|state| state.users += 1);
            self.0.push(Use { region: region.clone(), extents: [None, None] });
            self.0.len() - 1
        });
        let extent = self.0[index].extents[usize::from(writes)].get_or_insert(bytes.clone());
        *extent = extent.start.min(bytes.start)..extent.end.max(bytes.end);
    }

    /// Claims the pages for `work`, unless the host need not wait for it. Gives the regions.
    pub fn end(&mut self, work: WorkId, order: &Order) -> impl Iterator<Item = Arc<Region>> {
        self.0.drain(..).map(move |Use { region, extents }| {
            let extents = extents.into_iter().zip([Protection::ReadOnly, Protection::None]);
            let claims =
                extents.filter_map(|(bytes, allows)| Some(Claim { work, pages: region.pages_of(bytes?), allows }));
            region.change_guard(|state| {
                for new in claims.filter(|_| !order.host_follows(work)) {
                    let is_same = |old: &Claim| (&old.pages, old.allows) == (&new.pages, new.allows);
                    state.claims.retain(|old| !is_same(old) || !order.precedes(old.work, work));
                    state.claims.push(new);
                }
                state.claims.drain(..state.claims.len().saturating_sub(MOST_CLAIMS));
                state.users -= 1;
            });
            region
        })
    }
}

impl Region {
    pub fn pages(&self) -> Range<u64> {
        self.addresses.start..self.addresses.end.next_multiple_of(PAGE)
    }

    /// A system call fails on a protected page, and a program may well read a file into the bytes next to a copy. So
    /// pages that hold other bytes too are left out, unless there are no others.
    fn pages_of(&self, Range { start, end }: Range<u64>) -> Range<u64> {
        let end = if end >= self.addresses.end { self.pages().end } else { end };
        let whole = start.next_multiple_of(PAGE)..end - end % PAGE;
        if whole.is_empty() { start - start % PAGE..end.next_multiple_of(PAGE) } else { whole }
    }

    /// Drops the claims of the work that `is_over`, and says whether any are left.
    pub fn drop_claims(&self, is_over: impl Fn(WorkId) -> bool) -> bool {
        let Some(Guard(state)) = &self.guard else { return false };
        if state.lock().claims.iter().any(|claim| is_over(claim.work)) {
            self.change_guard(|state| state.claims.retain(|claim| !is_over(claim.work)));
        }
        !state.lock().claims.is_empty()
    }

    /// Lets the host at the page around `address`, until the claims next change.
    pub fn open_page(&self, address: u64) {
        let _state = self.guard.as_ref().map(|Guard(state)| state.lock());
        protect(address - address % PAGE..(address | (PAGE - 1)) + 1, Protection::ReadWrite);
    }

    fn change_guard(&self, change: impl FnOnce(&mut State)) {
        let Some(Guard(state)) = &self.guard else { return };
        let state = &mut *state.lock();
        change(state);
        if std::mem::take(&mut state.is_protected) {
            protect(self.pages(), Protection::ReadWrite);
        }
        if state.users == 0 && !state.claims.is_empty() {
            state.is_protected = true;
            // The program may have replaced the signal's handler since the last time.
            host::faults::install();
            for allows in [Protection::ReadOnly, Protection::None] {
                state.claims.iter().filter(|it| it.allows == allows).for_each(|it| protect(it.pages.clone(), allows));
            }
        }
    }
}

fn protect(pages: Range<u64>, protection: Protection) {
    // SAFETY: the pages are those of an allocation of the back end's, and the handler opens any that is touched.
    unsafe { mappings::protect(pages, protection) }
}
