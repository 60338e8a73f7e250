//! Host code that uses device memory. The program has only aliases of it, so the access faults.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use report::{FOUND_BUGS, Kind};

use super::HostCall;
use super::call::return_addresses;
use crate::Watcher;

/// The watcher, and the program's own action.
static GUARD: Mutex<Option<(&Watcher, libc::sigaction)>> = Mutex::new(None);

impl Watcher {
    /// Test frameworks replace signal handlers as they go, so this is repeated with each allocation.
    pub(crate) fn catch_host_accesses(&'static self) {
        let mut guard = GUARD.lock();
        // SAFETY: all zeroes are a valid action, and the pointers are to live ones.
        unsafe {
            let (mut ours, mut displaced): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
            (ours.sa_sigaction, ours.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSEGV, &raw const ours, &raw mut displaced);
            if displaced.sa_sigaction != ours.sa_sigaction {
                *guard = Some((self, displaced));
            }
        }
    }

    /// Says whether the address is in device memory. The fault is in the program's code, which holds none of our locks.
    fn report_host_access(&self, address: u64, pc: u64, writes: bool) -> bool {
        let Some(region) = self.regions.containing(address) else { return false };
        let callers = return_addresses().into_iter().skip_while(|&frame| frame != pc).skip(1);
        let access = HostCall { name: "", returns: [pc + 1].into_iter().chain(callers).collect() };
        self.report(Kind::DeviceMemoryOnHost, pc, || {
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

/// The program cannot go on after such an access.
extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    const WRITE_FAULT: i64 = 2;
    // SAFETY: the kernel passes valid pointers to a handler with SA_SIGINFO, and this signal carries an address.
    let (address, was_sent, registers) = unsafe {
        ((*info).si_addr() as u64, (*info).si_code <= 0, (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs)
    };
    let (pc, writes) = (registers[libc::REG_RIP as usize] as u64, registers[libc::REG_ERR as usize] & WRITE_FAULT != 0);
    let mut guard = GUARD.lock();
    let displaced = guard.take().map(|(watcher, displaced)| {
        if !was_sent && watcher.report_host_access(address, pc, writes) {
            watcher.has_faulted.store(true, Relaxed);
            if watcher.finish() {
                // SAFETY: it takes no pointers.
                unsafe { libc::_exit(FOUND_BUGS.into()) };
            }
        }
        displaced
    });
    // SAFETY: the action was the program's, or is the default. The fault happens again under it.
    unsafe {
        libc::sigaction(signal, &displaced.unwrap_or(zeroed()), std::ptr::null_mut());
        if was_sent {
            libc::raise(signal);
        }
    }
}
