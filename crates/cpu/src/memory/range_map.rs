//! Values for ranges of addresses that do not overlap.

use std::collections::BTreeMap;
use std::ops::Range;

/// By start, each with its end.
pub struct RangeMap<T>(BTreeMap<u64, (u64, T)>);

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> RangeMap<T> {
    pub fn insert(&mut self, Range { start, end }: Range<u64>, value: T) {
        self.0.insert(start, (end, value));
    }

    pub fn remove(&mut self, start: u64) {
        self.0.remove(&start);
    }

    pub fn remove_overlapping(&mut self, addresses: Range<u64>) {
        loop {
            let Some((found, _)) = self.overlapping(addresses.clone()).next() else { return };
            self.remove(found.start);
        }
    }

    pub fn get_mut(&mut self, start: u64) -> Option<&mut T> {
        self.0.get_mut(&start).map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().map(|(_, value)| value)
    }

    /// The last range that starts at or below `address`.
    pub fn starting_by(&self, address: u64) -> Option<(Range<u64>, &T)> {
        self.0.range(..=address).next_back().map(|(&start, (end, value))| (start..*end, value))
    }

    pub fn around(&self, address: u64) -> Option<(Range<u64>, &T)> {
        self.starting_by(address).filter(|(range, _)| address < range.end)
    }

    /// The first start at or above `address`.
    pub fn next_start(&self, address: u64) -> Option<u64> {
        self.0.range(address..).next().map(|(&start, _)| start)
    }

    /// The highest comes first.
    pub fn overlapping(&self, addresses: Range<u64>) -> impl Iterator<Item = (Range<u64>, &T)> {
        let below_end = self.0.range(..addresses.end).rev().map(|(&start, (end, value))| (start..*end, value));
        below_end.take_while(move |(range, _)| range.end > addresses.start)
    }
}
