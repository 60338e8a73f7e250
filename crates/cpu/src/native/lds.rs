//! LDS in the middle of enough zeroes that translated code need only clamp the offsets of its loads.

use std::io;

use codegen::abi::LDS_REACH;
use device::PAGE;

use crate::memory::mapping::Mapping;

/// Several times the LDS of any GPU.
const CAPACITY: usize = 1 << 20;

pub struct LdsWindow {
    mapping: Mapping,
    /// All is zero from here on.
    used: usize,
}

impl LdsWindow {
    /// It takes address space, but no memory until it is written.
    pub fn new() -> io::Result<Self> {
        let mapping = Mapping::reservation(2 * LDS_REACH, PAGE, 0).map_err(io::Error::other)?;
        let start = mapping.addresses().start;
        let parts = [
            (start, mapping.size() as usize, libc::PROT_READ),
            (start + LDS_REACH, CAPACITY, libc::PROT_READ | libc::PROT_WRITE),
        ];
        for (start, size, protection) in parts {
            // SAFETY: the pages belong to the mapping, which nothing uses yet.
            if unsafe { libc::mprotect(start as *mut _, size, protection) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self { mapping, used: 0 })
    }

    pub fn bytes(&mut self, size: usize) -> &mut [u8] {
        // SAFETY: so many bytes are writable there, and `self` is borrowed for as long as they are.
        let all = unsafe {
            std::slice::from_raw_parts_mut((self.mapping.addresses().start + LDS_REACH) as *mut u8, CAPACITY)
        };
        if let Some(stale) = all.get_mut(size..std::mem::replace(&mut self.used, size)) {
            stale.fill(0);
        }
        // A masked load that reaches into an untouched page is very slow, and does not bring the page in.
        for neighbour in [all.as_ptr().wrapping_sub(1), &all[size]] {
            // SAFETY: the whole window is readable.
            unsafe { neighbour.read_volatile() };
        }
        &mut all[..size]
    }
}
