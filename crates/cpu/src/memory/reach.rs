//! What kernels may touch. A launch remembers what it has looked up, so pages stay mapped until it has ended.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use device::{Buffer, PAGE};
use parking_lot::{Mutex, RwLock};

use super::mapping::{self, Mapping};

#[derive(Default)]
pub struct Reach {
    /// By start. Borrowed ranges need not be whole pages, so two may share one.
    ranges: RwLock<BTreeMap<u64, Entry>>,
    launches: Mutex<Launches>,
}

struct Entry {
    end: u64,
    is_owned: bool,
}

#[derive(Default)]
struct Launches {
    started: u64,
    /// Their numbers, in order.
    running: Vec<u64>,
    /// Each with the number of the first launch that cannot have seen it.
    retired: VecDeque<(u64, Mapping)>,
}

/// Keeps a range within reach.
pub struct Reachable {
    reach: Arc<Reach>,
    addresses: Range<u64>,
    mapping: Option<Mapping>,
}

impl Reach {
    /// The whole pages around `address`, if kernels may touch it.
    pub fn mapped(&self, address: u64) -> Option<Range<u64>> {
        let ranges = self.ranges.read();
        let (start, entry) = ranges.range(..=address | (PAGE - 1)).next_back()?;
        let mut end = entry.end.next_multiple_of(PAGE);
        // One access may straddle mappings that a program has placed side by side.
        if let Some(next) = ranges.get(&end).filter(|next| !next.is_owned && address < end) {
            end = next.end.next_multiple_of(PAGE);
        }
        (address < end).then(|| start - start % PAGE..end)
    }

    pub fn owns(&self, address: u64) -> bool {
        self.ranges.read().range(..=address).next_back().is_some_and(|(_, entry)| entry.is_owned && address < entry.end)
    }

    pub fn own(self: &Arc<Self>, mapping: Mapping) -> Reachable {
        self.insert(mapping.addresses(), Some(mapping))
    }

    pub fn borrow(self: &Arc<Self>, addresses: Range<u64>) -> Reachable {
        self.insert(addresses, None)
    }

    fn insert(self: &Arc<Self>, addresses: Range<u64>, mapping: Option<Mapping>) -> Reachable {
        self.ranges.write().insert(addresses.start, Entry { end: addresses.end, is_owned: mapping.is_some() });
        Reachable { reach: self.clone(), addresses, mapping }
    }

    /// Unmaps pages that are out of reach, once no launch can remember them.
    pub fn retire(&self, mapping: Mapping) {
        mapping::discard(mapping.addresses());
        let mut launches = self.launches.lock();
        if !launches.running.is_empty() {
            let next = launches.started;
            launches.retired.push_back((next, mapping));
        }
    }

    pub fn during_launch<T>(&self, launch: impl FnOnce() -> T) -> T {
        let mut launches = self.launches.lock();
        let number = launches.started;
        launches.started += 1;
        launches.running.push(number);
        drop(launches);

        let result = launch();

        let mut launches = self.launches.lock();
        launches.running.retain(|&other| other != number);
        let oldest = launches.running.first().copied().unwrap_or(u64::MAX);
        while launches.retired.pop_front_if(|(first_unaware, _)| *first_unaware <= oldest).is_some() {}
        result
    }
}

impl Reachable {
    pub fn addresses(&self) -> Range<u64> {
        self.addresses.clone()
    }

    /// Takes the result of [`Reach::own`] out of reach again.
    pub fn withdraw(mut self) -> Mapping {
        self.mapping.take().expect("only owned ranges are withdrawn")
    }
}

impl Buffer for Reachable {
    fn address(&self) -> u64 {
        self.addresses.start
    }
}

impl Drop for Reachable {
    fn drop(&mut self) {
        self.reach.ranges.write().remove(&self.addresses.start);
        if let Some(mapping) = self.mapping.take() {
            self.reach.retire(mapping);
        }
    }
}
