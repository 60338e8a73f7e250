//! Device memory: lazily committed mappings, and the map of all that kernels may touch.

mod address_map;
mod arena;
mod launches;
pub mod mapping;
mod pageable;
mod permissions;
mod range_map;
mod shared;
pub mod transfer;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use device::{Buffer, Error, PAGE, Permission, Result, SharedBuffer};
use parking_lot::Mutex;

pub use address_map::{AddressMap, Contents, Owned};
use arena::Arenas;
use mapping::Mapping;
use permissions::Permissions;
pub use shared::Backings;

/// Smaller allocations share arenas: a mapping for each would exhaust the kernel's limit on mappings.
const LARGE_BYTES: u64 = 1 << 20;
const ARENA_BYTES: u64 = 32 << 20;
const HUGE_PAGE: u64 = 2 << 20;
const ADDRESS_SPACE: u64 = 1 << 47;
/// Freed mappings of up to this many bytes in all are kept, since a fresh one costs a fault for each page.
const SPARE_BYTES: u64 = 64 << 20;
/// Kernels may use this much after a mapping's last buffer, since shipped code reads a little too far.
const SLACK: u64 = PAGE;
/// They may not use this much after that, so an overrun faults before it reaches the next mapping.
pub const GAP: u64 = PAGE;

#[derive(Default)]
pub struct Memory {
    pub map: Arc<AddressMap>,
    /// By the GPU that they belong to, if any. The map lists a whole arena at once.
    arenas: Mutex<BTreeMap<Option<usize>, Arenas<Owned>>>,
    spare: Mutex<Vec<Owned>>,
}

/// Whole pages, as on the hardware: so it can be shared alone, and a read just past its end does no harm.
pub struct CpuAllocation {
    memory: Arc<Memory>,
    addresses: Range<u64>,
    home: Option<usize>,
    /// `None` within an arena.
    own: Option<Owned>,
    granted: Mutex<Permissions>,
    shared: Mutex<Option<std::fs::File>>,
}

impl Memory {
    /// Memory without a `home` is open to every GPU.
    pub fn allocate(self: &Arc<Self>, home: Option<usize>, size: u64, alignment: u64) -> Result<CpuAllocation> {
        if size > ADDRESS_SPACE {
            return Err(Error::OutOfMemory(size));
        }
        let size = size.max(1).next_multiple_of(PAGE);
        let (start, own) = if size < LARGE_BYTES && alignment <= PAGE {
            (self.take_from_arena(home, size)?, None)
        } else {
            let own = listed(self.large_mapping(size + SLACK + GAP, alignment)?, home);
            (own.address(), Some(own))
        };
        let (granted, shared) = (Mutex::new(Permissions::NONE), Mutex::default());
        Ok(CpuAllocation { memory: self.clone(), addresses: start..start + size, home, own, granted, shared })
    }

    fn take_from_arena(&self, home: Option<usize>, size: u64) -> Result<u64> {
        let mut arenas = self.arenas.lock();
        let arenas = arenas.entry(home).or_default();
        loop {
            if let Some(address) = arenas.take(size) {
                return Ok(address);
            }
            let arena = listed(self.map.own(Mapping::anonymous(ARENA_BYTES, PAGE)?), home);
            let Range { start, end } = arena.addresses();
            arenas.add(start..end - SLACK - GAP, arena);
        }
    }

    fn large_mapping(&self, size: u64, alignment: u64) -> Result<Owned> {
        let mut spare = self.spare.lock();
        let suits = |mapping: &Owned| mapping.size() == size && mapping.address().is_multiple_of(alignment);
        if let Some(index) = spare.iter().rposition(suits) {
            return Ok(spare.remove(index));
        }
        drop(spare);
        Ok(self.map.own(match size {
            ..HUGE_PAGE => Mapping::anonymous(size, alignment)?,
            _ => Mapping::lowest(size, alignment.max(HUGE_PAGE))?.with_huge_pages(),
        }))
    }

    fn release(&self, mapping: Owned) {
        if mapping.size() > SPARE_BYTES / 2 {
            return;
        }
        mapping.withdraw();
        let mut spare = self.spare.lock();
        spare.push(mapping);
        while spare.iter().map(Owned::size).sum::<u64>() > SPARE_BYTES {
            spare.remove(0);
        }
    }

    /// AMD's runtime opens imported memory to every GPU.
    pub fn import(&self, shared: &SharedBuffer) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(listed(self.map.own(shared::open(shared, SLACK + GAP)?), None)))
    }

    pub fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(self.map.own(Mapping::reservation(size, alignment, hint)?)))
    }

    pub fn is_pageable(&self, addresses: Range<u64>) -> bool {
        !self.map.owns_any(addresses.clone()) && mapping::is_mapped(addresses)
    }
}

/// Lists all of a mapping but the gap at its end.
fn listed(mapping: Owned, home: Option<usize>) -> Owned {
    let Range { start, end } = mapping.addresses();
    mapping.list(start..end - GAP, home.map_or(Contents::Common, Contents::Local));
    mapping
}

impl Buffer for CpuAllocation {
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

    fn set_permission(&self, gpu: usize, permission: Permission) {
        let mut granted = self.granted.lock();
        if granted.of(gpu) != permission {
            *granted = granted.with(gpu, permission);
            let slack = if self.own.is_some() { SLACK } else { 0 };
            self.memory.map.grant(self.addresses.start..self.addresses.end + slack, *granted);
        }
    }

    fn discard(&self) {
        mapping::discard(self.addresses.clone());
    }
}

impl Drop for CpuAllocation {
    fn drop(&mut self) {
        if *self.granted.get_mut() != Permissions::NONE {
            self.memory.map.grant(self.addresses.clone(), Permissions::NONE);
        }
        if self.shared.get_mut().is_some() {
            mapping::replace(self.addresses.clone(), libc::PROT_READ | libc::PROT_WRITE);
        }
        match self.own.take() {
            Some(own) => self.memory.release(own),
            None => drop(self.memory.arenas.lock().entry(self.home).or_default().give_back(self.addresses.clone())),
        }
    }
}
