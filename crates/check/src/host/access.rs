//! Host code that uses device memory, or memory that work still has. The program has only aliases of the first, and the
//! pages of the second are protected, so either access faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use host::faults::{self, BadAccess};
use parking_lot::Mutex;
use report::{FOUND_BUGS, Kind, Site};

use crate::calls::{HostCall, return_addresses};
use crate::memory::{Region, Stamp};
use crate::order::{CURRENT, OUTSIDE};
use crate::touch::Touch;
use crate::watcher::Watcher;

/// Where the thread that is in the signal's handler was.
fn site_of(access: BadAccess, pc: u64) -> Site {
    let callers = return_addresses().into_iter().skip_while(|&frame| frame != pc).skip(1);
    let stack = HostCall { name: "", returns: [pc + 1].into_iter().chain(callers).collect() };
    stack.site(if access.write { "written" } else { "read" })
}

fn explain(work: impl Fn()) {
    faults::on_large_stack(&mut || _ = catch_unwind(AssertUnwindSafe(&work)));
}

impl Watcher {
    /// Test frameworks replace signal handlers as they go, so this is repeated with each allocation.
    pub(crate) fn catch_host_accesses(&'static self) {
        faults::observe(|access, pc| {
            // The program's other faults may be frequent, and may come while it holds the allocator's lock.
            if host::alias::resolve(access.address) != access.address {
                explain(|| self.end_after(access, pc));
                return false;
            }
            let page = self.regions.containing(access.address - access.address % device::PAGE);
            let Some(region) = page.filter(|it| it.guard.is_some() && !it.pages().contains(&pc)) else { return false };
            // Work that strays to a protected page is reported in other ways.
            if region.addresses.contains(&access.address) && CURRENT.get() == OUTSIDE {
                explain(|| self.check_host_access(&region, access, pc));
            }
            region.open_page(access.address);
            true
        });
    }

    fn check_host_access(&self, region: &Region, access: BadAccess, pc: u64) {
        let _unwatched = host::sanitizer::enter_library();
        let [write, read] = region.shadow.at(access.address - region.addresses.start);
        let races = |stamp: &Stamp| stamp.touch != Touch::None && !self.order.host_follows(stamp.work);
        let Some(rival) = [write].into_iter().chain(access.write.then_some(read)).find(races) else { return };
        let Some(work) = self.order.work(rival.work) else { return };
        self.findings.report(Kind::HostRace, (pc, self.key_of(&rival)), || {
            let (launch, verb) = (work.launch.get().map(Arc::as_ref), if access.write { "writes" } else { "reads" });
            let (place, other) =
                (region.locate_for(launch, access.address), if launch.is_some() { "kernel" } else { "copy" });
            let message = format!(
                "The host {verb} memory that a {other}'s {} may not have reached yet, at {place}. Wait for the stream \
                 or for an event first.",
                rival.touch.noun()
            );
            let sites = [self.site_of(&rival)].into_iter().chain(launch.map(|_| work.call.site("launched")));
            let sites = sites.map(|site| Site { stream: Some(work.stream_name()), ..site });
            (message, [site_of(access, pc)].into_iter().chain(sites).chain(region.history()).collect())
        });
        // One mistake makes one finding, however many pages it touches.
        region.drop_claims(|other| self.order.precedes(other, rival.work));
    }

    /// The program cannot go on after such an access. If the finding is suppressed, the signal takes its usual course.
    fn end_after(&self, access: BadAccess, pc: u64) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (_unwatched, _turn) = (host::sanitizer::enter_library(), ONE_AT_A_TIME.lock());
        if self.report_host_access(access, pc) {
            self.has_faulted.store(true, Relaxed);
            if self.finish() {
                // SAFETY: it takes no pointers.
                unsafe { libc::_exit(FOUND_BUGS.into()) };
            }
        }
    }

    /// Says whether the address is in device memory. The fault is in the program's code, which holds none of our locks.
    fn report_host_access(&self, access: BadAccess, pc: u64) -> bool {
        let Some(region) = self.regions.containing(access.address) else { return false };
        self.findings.report(Kind::DeviceMemoryOnHost, pc, || {
            let verb = if access.write { "wrote to" } else { "read" };
            let message = format!(
                "Host code {verb} device memory, which only kernels and copies can reach: {}.",
                region.locate(access.address)
            );
            (message, [site_of(access, pc)].into_iter().chain(region.history()).collect())
        });
        true
    }
}
