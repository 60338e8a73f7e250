//! A card cannot interrupt us, so a thread watches for what its kernels ask of the host.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use device::{Fault, FaultKind, HostServices};
use parking_lot::Mutex;
use ptx::abi::Mailbox;

use crate::channel::refusal;
use crate::memory;

/// Requests come in bursts, so the thread sleeps for a tenth of the time since the last, up to this.
const LONGEST_NAP: Duration = Duration::from_millis(2);
const SHORTEST_NAP: Duration = Duration::from_micros(50);

/// The address of each list of requests, and that of its mailbox.
#[derive(Default)]
pub struct Mailboxes(Mutex<Vec<[u64; 2]>>);

impl Mailboxes {
    /// Those two addresses, or zeros if the launch has no such list.
    pub fn of(&self, host: &'static dyn HostServices) -> Result<[u64; 2], Fault> {
        let Some(requests) = host.requests() else { return Ok([0; 2]) };
        let mut all = self.0.lock();
        if let Some(&known) = all.iter().find(|known| known[0] == requests) {
            return Ok(known);
        }
        let mailbox = memory::new_mailbox().map_err(refusal)?;
        // Requests may call the program's own functions.
        host::thread::spawn("rosehip-hostcall", host::thread::PROGRAM_STACK, move || watch(mailbox, host))
            .map_err(|error| FaultKind::Resources(error.to_string()))?;
        Ok(*all.push_mut([requests, std::ptr::from_ref(mailbox) as u64]))
    }
}

fn watch(mailbox: &Mailbox<AtomicU64>, host: &'static dyn HostServices) {
    for slot in mailbox.slots.iter().cycle() {
        let since = Instant::now();
        while slot.load(Relaxed) == 0 {
            match (since.elapsed() / 10).min(LONGEST_NAP) {
                nap if nap < SHORTEST_NAP => thread::yield_now(),
                nap => thread::sleep(nap),
            }
        }
        host.serve(slot.swap(0, Acquire));
    }
}
