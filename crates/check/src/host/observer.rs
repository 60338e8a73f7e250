//! What the runtime tells, and the bugs that show in it: calls that name memory which is not there.

use platform::memory::{self, Allocation};
use platform::queue::Queue;
use platform::{Observer, Prerequisite, Ticket};
use report::{Kind, counted};

use crate::memory::{Nature, Region, Tenure};
use crate::order::{CURRENT, OUTSIDE, WorkId};
use crate::watcher::Watcher;

impl Observer for Watcher {
    fn handed_out(&self, allocation: &Allocation) {
        use memory::Kind::*;
        let tenure = match allocation.kind {
            // The device's `malloc` carves up its blocks in ways of its own.
            Heap => return,
            _ if allocation.may_leak => Tenure::Free,
            Device | Pinned | Managed | Pool(_) => Tenure::UntilFreed,
            Registered | ManagedVariable | Image(_) | Graph | Imported | Mapped => Tenure::Free,
        };
        let region = self.regions.containing(allocation.address);
        let region = region.filter(|region| !matches!(region.nature, Nature::Borrowed)).unwrap_or_else(|| {
            self.regions.insert(Region::new(allocation.addresses(), Nature::Borrowed, self.host_call()))
        });
        region.tenure.get_or_init(|| tenure);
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

    fn submitted(&self, ticket: Ticket, queue: Queue, prerequisite: Prerequisite) {
        self.order.submit(ticket, queue, prerequisite, self.host_call());
    }

    fn performing(&self, ticket: Option<Ticket>) {
        CURRENT.set(ticket.map_or(OUTSIDE, |ticket| ticket as WorkId));
    }

    fn awaited(&self, ticket: Ticket) {
        self.order.host_waited_for(ticket as WorkId);
    }

    fn drained(&self, chosen: &dyn Fn(&Queue) -> bool) {
        self.order.host_drained(chosen);
    }
}
