//! Accesses to memory that may fault, and the one handler of SIGSEGV and SIGBUS.
//!
//! The handler tries three things in turn. It ends a guarded access with an error (`recovery`); it shows the fault to
//! the observer, if there is one (`observer`); and it passes the signal on to the program's own action (`chain`).

mod chain;
mod observer;
mod recovery;
mod signal;

use std::arch::asm;
use std::ops::Range;

pub use chain::install;
pub use observer::{observe, on_large_stack};
pub use recovery::{call_guarded, guarded};

use crate::PAGE;
use crate::signals::{self, SavedMask};

const SIGNALS: [libc::c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// An access that faulted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAccess {
    pub address: u64,
    pub write: bool,
}

/// While this lives, faults on its thread reach our handler, unless the program replaces that meanwhile.
#[must_use]
pub struct Armed {
    _mask: SavedMask,
}

/// This takes three system calls, since the program may have changed its handlers or this thread's mask at any time.
pub fn arm() -> Armed {
    install();
    Armed { _mask: signals::unblock(&SIGNALS) }
}

impl Armed {
    /// Finds out whether every byte can be read, or written too. It changes none of them.
    pub fn probe(&self, addresses: Range<u64>, write: bool) -> Result<(), BadAccess> {
        let Range { start, end } = addresses;
        let touch_each_page = || {
            let mut address = start;
            while address < end {
                // SAFETY: neither instruction changes memory, and a fault is caught.
                unsafe {
                    if write {
                        asm!("lock or byte ptr [{}], 0", in(reg) address, options(nostack));
                    } else {
                        asm!("cmp byte ptr [{}], 0", in(reg) address, options(nostack, readonly));
                    }
                }
                address = (address | (PAGE - 1)).saturating_add(1);
            }
        };
        // SAFETY: the closure owns only numbers.
        unsafe { guarded([addresses, 0..0], touch_each_page) }.map_err(|access| BadAccess { write, ..access })
    }
}
