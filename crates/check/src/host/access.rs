//! Host code that uses device memory. The program has only aliases of it, so the access faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use host::faults::{self, BadAccess};
use parking_lot::Mutex;
use report::{FOUND_BUGS, Kind};

use crate::calls::{HostCall, return_addresses};
use crate::watcher::Watcher;

impl Watcher {
    /// Test frameworks replace signal handlers as they go, so this is repeated with each allocation.
    pub(crate) fn catch_host_accesses(&'static self) {
        faults::observe(|access, pc| {
            // The program's other faults may be frequent, and may come while it holds the allocator's lock.
            if host::alias::resolve(access.address) != access.address {
                faults::on_large_stack(&mut || _ = catch_unwind(AssertUnwindSafe(|| self.end_after(access, pc))));
            }
        });
    }

    /// The program cannot go on after such an access. If the finding is suppressed, the signal takes its usual course.
    fn end_after(&self, access: BadAccess, pc: u64) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (_unwatched, _turn) = (host::sanitizer::enter_library(), ONE_AT_A_TIME.lock());
        if self.report_host_access(access.address, pc, access.write) {
            self.has_faulted.store(true, Relaxed);
            if self.finish() {
                // SAFETY: it takes no pointers.
                unsafe { libc::_exit(FOUND_BUGS.into()) };
            }
        }
    }

    /// Says whether the address is in device memory. The fault is in the program's code, which holds none of our locks.
    fn report_host_access(&self, address: u64, pc: u64, writes: bool) -> bool {
        let Some(region) = self.regions.containing(address) else { return false };
        let callers = return_addresses().into_iter().skip_while(|&frame| frame != pc).skip(1);
        let access = HostCall { name: "", returns: [pc + 1].into_iter().chain(callers).collect() };
        self.findings.report(Kind::DeviceMemoryOnHost, pc, || {
            let (verb, action) = if writes { ("wrote to", "written") } else { ("read", "read") };
            let message = format!(
                "Host code {verb} device memory, which only kernels and copies can reach: {}.",
                region.locate(address)
            );
            (message, [access.site(action)].into_iter().chain(region.history()).collect())
        });
        true
    }
}
