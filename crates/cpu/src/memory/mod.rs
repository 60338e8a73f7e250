//! Device memory: lazily committed mappings, and the map of all that kernels may touch.

mod arena;
pub mod mapping;
mod reach;
mod shared;
pub mod transfer;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use device::{Buffer, Error, PAGE, Result, SharedBuffer};
use parking_lot::Mutex;

use arena::Arenas;
use mapping::Mapping;
pub use reach::Reach;
use reach::Reachable;
pub use shared::Backings;

/// Smaller allocations share arenas: a mapping for each would exhaust the kernel's limit on mappings.
const LARGE_BYTES: u64 = 1 << 20;
const ARENA_BYTES: u64 = 32 << 20;
const HUGE_PAGE: u64 = 2 << 20;
const ADDRESS_SPACE: u64 = 1 << 47;
/// Freed mappings of up to this many bytes in all are kept, since a fresh one costs a fault for each page.
const SPARE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Memory {
    pub reach: Arc<Reach>,
    arenas: Mutex<Arenas<Reachable>>,
    spare: Mutex<Vec<Mapping>>,
}

/// Whole pages, as on the hardware: so it can be shared alone, and a read just past its end does no harm.
pub struct Allocation {
    memory: Arc<Memory>,
    addresses: Range<u64>,
    /// `None` within an arena.
    own: Option<Reachable>,
    shared: Mutex<Option<std::fs::File>>,
}

impl Memory {
    pub fn allocate(self: &Arc<Self>, size: u64, alignment: u64) -> Result<Allocation> {
        if size > ADDRESS_SPACE {
            return Err(Error::OutOfMemory(size));
        }
        let size = size.max(1).next_multiple_of(PAGE);
        let (start, own) = if size < LARGE_BYTES && alignment <= PAGE {
            (self.take_from_arena(size)?, None)
        } else {
            let own = self.reach.own(self.large_mapping(size + PAGE, alignment)?);
            (own.addresses().start, Some(own))
        };
        Ok(Allocation { memory: self.clone(), addresses: start..start + size, own, shared: Mutex::default() })
    }

    fn take_from_arena(&self, size: u64) -> Result<u64> {
        let mut arenas = self.arenas.lock();
        loop {
            if let Some(address) = arenas.take(size) {
                return Ok(address);
            }
            let arena = self.reach.own(Mapping::anonymous(ARENA_BYTES, PAGE)?);
            let Range { start, end } = arena.addresses();
            arenas.add(start..end - PAGE, arena);
        }
    }

    fn large_mapping(&self, size: u64, alignment: u64) -> Result<Mapping> {
        let mut spare = self.spare.lock();
        let suits = |mapping: &Mapping| mapping.size() == size && mapping.addresses().start.is_multiple_of(alignment);
        if let Some(index) = spare.iter().rposition(suits) {
            return Ok(spare.remove(index));
        }
        drop(spare);
        if size < HUGE_PAGE {
            return Mapping::anonymous(size, alignment);
        }
        Ok(Mapping::anonymous(size, alignment.max(HUGE_PAGE))?.with_huge_pages())
    }

    fn release(&self, mapping: Mapping) {
        if mapping.size() > SPARE_BYTES / 2 {
            return self.reach.retire(mapping);
        }
        let mut spare = self.spare.lock();
        spare.push(mapping);
        while spare.iter().map(Mapping::size).sum::<u64>() > SPARE_BYTES {
            self.reach.retire(spare.remove(0));
        }
    }

    pub fn register(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        if !mapping::is_mapped(addresses.clone()) {
            return Err(io::Error::other("the memory is not mapped").into());
        }
        Ok(Box::new(self.reach.borrow(addresses)))
    }

    pub fn import(&self, shared: &SharedBuffer) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(self.reach.own(shared::open(shared)?)))
    }

    pub fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Mapping::reservation(size, alignment, hint)?))
    }

    pub fn is_pageable(&self, addresses: Range<u64>) -> bool {
        let is_spare = self.spare.lock().iter().any(|mapping| mapping.addresses().contains(&addresses.start));
        !is_spare && !self.reach.owns(addresses.start) && mapping::is_mapped(addresses)
    }
}

impl Allocation {
    /// Zeroes it without touching its pages, and lends out its bytes.
    pub fn zeroed_bytes(&mut self) -> &mut [u8] {
        self.discard();
        let Range { start, end } = self.addresses;
        // SAFETY: these pages are mapped and belong to this allocation alone, which is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(start as *mut u8, (end - start) as usize) }
    }
}

impl Buffer for Allocation {
    fn address(&self) -> u64 {
        self.addresses.start
    }

    fn share(&self) -> Result<SharedBuffer> {
        let mut shared = self.shared.lock();
        let file = match &mut *shared {
            Some(file) => file,
            none => none.insert(shared::move_to_file(self.addresses.clone())?),
        };
        shared::name(file)
    }

    fn discard(&self) {
        mapping::discard(self.addresses.clone());
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.shared.get_mut().is_some() {
            mapping::replace(self.addresses.clone(), libc::PROT_READ | libc::PROT_WRITE);
        }
        match self.own.take() {
            Some(own) => self.memory.release(own.withdraw()),
            None => drop(self.memory.arenas.lock().give_back(self.addresses.clone())),
        }
    }
}
