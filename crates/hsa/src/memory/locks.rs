//! The program's own memory, opened to kernels.
//!
//! Locks may nest and overlap, but the core's registrations may not. So a lock holds *pieces*: one for each stretch of
//! it that had none, and those of earlier locks for the rest.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use platform::Platform;
use platform::memory::{Allocation, Kind};

use crate::status::require;
use crate::{Error, Hsa, Result};

#[derive(Default)]
pub struct Locks {
    /// By their first address, the newest last.
    locks: BTreeMap<u64, Vec<Lock>>,
    /// What shared virtual memory has opened. Nothing says when the program unmaps that.
    shared: Vec<Arc<Piece>>,
    pieces: BTreeMap<u64, Weak<Piece>>,
}

struct Lock {
    end: u64,
    /// Those of the pool that it was locked to.
    flags: u32,
    _pieces: Vec<Arc<Piece>>,
}

struct Piece {
    platform: &'static Platform,
    addresses: Range<u64>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.platform.allocations.remove(self.addresses.start);
    }
}

impl Locks {
    fn piece(&self, allocation: &Allocation) -> Option<Arc<Piece>> {
        self.pieces.get(&allocation.address)?.upgrade()
    }

    fn forget_dead_pieces(&mut self, addresses: Range<u64>) {
        self.pieces.extract_if(addresses, |_, piece| piece.strong_count() == 0).for_each(drop);
    }

    fn cover(&mut self, hsa: &Hsa, addresses: Range<u64>) -> Result<Vec<Arc<Piece>>> {
        let (platform, known) = (hsa.platform, hsa.platform.allocations.within(addresses.clone()));
        let mut pieces: Vec<_> = known.iter().filter_map(|allocation| self.piece(allocation)).collect();
        let mut start = addresses.start;
        for next in
            known.iter().map(|allocation| allocation.addresses()).chain(std::iter::once(addresses.end..addresses.end))
        {
            let gap = start..next.start;
            start = next.end;
            if gap.is_empty() {
                continue;
            }
            let buffer = match platform.device.mappings().register(gap.clone()) {
                // OpenMP locks constants too before it copies them, which needs no lock here.
                Err(why) if platform.device.has_channels() && platform.device.mappings().is_pageable(gap.clone()) => {
                    messages::Log::Info
                        .say(format_args!("the card cannot lock {gap:#x?}, so only copies can use it: {why}"));
                    continue;
                }
                outcome => outcome?,
            };
            platform.allocations.insert(Allocation::of(&hsa.gpus[0], buffer, gap.end - gap.start, Kind::Registered));
            let piece = pieces.push_mut(Arc::new(Piece { platform, addresses: gap.clone() }));
            self.pieces.insert(gap.start, Arc::downgrade(piece));
        }
        Ok(pieces)
    }
}

pub fn checked_range(address: u64, size: u64) -> Result<Range<u64>> {
    require(address != 0 && size != 0, "the address is null or the size is 0")?;
    let end = address.checked_add(size).filter(|&end| end < 1 << 63);
    Ok(address..end.ok_or_else(|| Error::invalid("the size is absurd"))?)
}

impl Hsa {
    /// Kernels reach the memory at the same addresses.
    pub fn lock(&self, address: u64, size: u64, flags: u32) -> Result {
        let (addresses, mut locks) = (checked_range(address, size)?, self.memory.locks.lock());
        let lock = Lock { end: addresses.end, flags, _pieces: locks.cover(self, addresses)? };
        locks.locks.entry(address).or_default().push(lock);
        Ok(())
    }

    pub fn unlock(&self, address: u64) -> Result {
        let mut locks = self.memory.locks.lock();
        let end = locks.locks.get_mut(&address).and_then(Vec::pop).map(|lock| lock.end);
        let end = end.ok_or_else(|| Error::invalid(format!("no lock starts at {address:#x}")))?;
        locks.locks.extract_if(address..=address, |_, others| others.is_empty()).for_each(drop);
        locks.forget_dead_pieces(address..end);
        Ok(())
    }

    /// The addresses and the flags of a lock. `registered` is what `address` lies in, which may be HIP's.
    pub(super) fn lock_around(&self, address: u64, registered: &Allocation) -> Option<(Range<u64>, u32)> {
        let locks = self.memory.locks.lock();
        if locks.piece(registered).is_none() {
            return Some((registered.addresses(), super::pool::FINE));
        }
        let mut earlier =
            locks.locks.range(..=address).rev().flat_map(|(&start, all)| all.iter().map(move |it| (start, it)));
        earlier.find(|(_, lock)| address < lock.end).map(|(start, lock)| (start..lock.end, lock.flags))
    }

    pub(super) fn open_for_svm(&self, addresses: Range<u64>) -> Result {
        let mut locks = self.memory.locks.lock();
        for piece in locks.cover(self, addresses)? {
            if !locks.shared.iter().any(|known| Arc::ptr_eq(known, &piece)) {
                locks.shared.push(piece);
            }
        }
        Ok(())
    }

    /// The runtime has been given these addresses, so the program has unmapped what it had there.
    pub fn forget_svm(&self, addresses: Range<u64>) {
        let is_apart =
            |piece: &Arc<Piece>| piece.addresses.end <= addresses.start || addresses.end <= piece.addresses.start;
        self.memory.locks.lock().shared.retain(is_apart);
        self.memory.svm.lock().clear(addresses);
    }
}
