//! What the runtime tells, and the bugs that show in it: calls that name memory which is not there.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, Release};

use platform::memory::{self, Allocation};
use platform::queue::{Queue, Work};
use platform::{Observer, Prerequisite, Ticket};
use report::{Kind, counted};
use settings::Check;

use crate::memory::{Nature, Region, Tenure};
use crate::order::{CURRENT, OUTSIDE, Traits, WorkId};
use crate::watcher::Watcher;

thread_local! {
    /// Those of the work that this thread is about to submit.
    static NEXT: Cell<Option<Traits>> = const { Cell::new(None) };
}

impl Observer for Watcher {
    fn handed_out(&self, allocation: &Allocation) {
        use memory::Kind::*;
        let tenure = match allocation.kind {
            Heap => {
                return self
                    .regions
                    .containing(allocation.address)
                    .iter()
                    .for_each(|it| it.is_heap.store(true, Relaxed));
            }
            _ if allocation.may_leak => Tenure::Free,
            Device | Pinned | Managed | Pool(_) => Tenure::UntilFreed,
            Registered | ManagedVariable | Image(_) | Graph | Imported | Mapped => Tenure::Free,
        };
        let region = self.regions.containing(allocation.address);
        let region = region.filter(|region| !matches!(region.nature, Nature::Borrowed)).unwrap_or_else(|| {
            self.regions.insert(Region::new(allocation.addresses(), Nature::Borrowed, self.host_call()))
        });
        region.tenure.get_or_init(|| tenure);
        // Libraries may count on the zeroes that AMD's runtime happens to give.
        if matches!(allocation.kind, Pinned | Managed)
            && self.checks(Check::Uninit)
            && region.allocated.caller().has_lines
        {
            region.fill();
        }
    }

    fn withdrawn(&self, address: u64) {
        if self.regions.containing(address).is_some_and(|region| matches!(region.nature, Nature::Borrowed)) {
            self.regions.remove(address);
        }
    }

    fn freed(&self, address: u64, ticket: Ticket) {
        if let Some(region) = self.regions.containing(address) {
            region.mark_freed(self.host_call(), ticket as WorkId);
            self.check_last_uses(&region, ticket as WorkId);
        }
    }

    fn refused_free(&self, address: u64) {
        let (call, region) = (self.host_call(), self.regions.containing(address));
        self.findings.report(Kind::InvalidFree, call, || {
            let message = match &region {
                Some(region) if region.freed().is_some() => format!("{} was freed a second time.", region.title()),
                Some(region) => {
                    format!("The freed pointer is not the start of an allocation, but {}.", region.locate(address))
                }
                None => format!("The freed pointer, {address:#x}, was not allocated by HIP or HSA."),
            };
            (
                message,
                [call.site("freed")].into_iter().chain(region.iter().flat_map(|region| region.history())).collect(),
            )
        });
    }

    fn refused_range(&self, address: u64, size: u64) {
        let Some(region) = self.regions.containing(address) else { return };
        let (call, is_freed) = (self.host_call(), region.freed().is_some());
        self.findings.report(if is_freed { Kind::UseAfterFree } else { Kind::OutOfBounds }, call, || {
            let problem = if is_freed { "freed memory" } else { "memory out of bounds" };
            let place = region.locate(address);
            let message = format!("{} refused {problem}: {} from {place}.", call.name, counted(size, "byte"));
            (message, [call.site("passed")].into_iter().chain(region.history()).collect())
        });
    }

    fn misdirected_copy(&self, stated: [bool; 2], actual: [bool; 2]) {
        let call = self.host_call();
        // AMD's runtime goes by the pointers, and with XNACK on, the host's memory is the device's too.
        if self.checks(Check::Api) && !self.allows_pageable_memory.load(Relaxed) && call.caller().has_lines {
            self.findings.report(Kind::CopyDirection, call, || {
                let [stated, actual] = [stated, actual].map(|sides| sides.map(|it| if it { "device" } else { "host" }).join(" to "));
                let message = format!(
                    "{} was told to copy from {stated}, but its pointers lead from {actual}. The destination comes first.",
                    call.name
                );
                (message, vec![call.site("copied")])
            });
        }
    }

    fn tells_branches_apart(&self) -> bool {
        self.checks(Check::Stream)
    }

    fn submitting(&self, work: &Work) {
        let mut traits = Traits { shares_memory: self.shares_memory(work), ..Traits::default() };
        if let Work::Kernel(launch) = work {
            let occupancy = || launch.function.occupancy(launch.block.iter().product(), launch.dynamic_lds.into());
            traits.is_chosen = self.selection.chooses(&launch.function.metadata.name);
            traits.occupancy = self.tools.profile.is_some().then(occupancy);
        }
        NEXT.set(Some(traits));
    }

    fn submitted(&self, ticket: Ticket, queue: Queue, prerequisite: Prerequisite) {
        let traits = NEXT.take().unwrap_or_default();
        self.order.submit(ticket, queue, prerequisite, self.host_call(), traits);
        if traits.shares_memory {
            self.settle_later(ticket as WorkId);
        }
    }

    fn performing(&self, ticket: Option<Ticket>) {
        let last = CURRENT.replace(ticket.map_or(OUTSIDE, |ticket| ticket as WorkId));
        if let Some(work) = self.order.work(last) {
            work.has_ended.store(true, Release);
            self.advance(last);
        }
    }

    fn awaited(&self, ticket: Ticket) {
        self.order.host_waited_for(ticket as WorkId);
        self.drop_claims();
    }

    fn drained(&self, chosen: &dyn Fn(&Queue) -> bool) {
        self.order.host_drained(chosen);
        self.drop_claims();
    }
}
