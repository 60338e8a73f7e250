//! Best-fit allocation of address ranges.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Arenas must not touch each other. `T` keeps one alive.
pub struct Arenas<T> {
    /// By start: the end and the owner.
    arenas: BTreeMap<u64, (u64, T)>,
    free_ends: BTreeMap<u64, u64>,
    /// The same free runs, as size and start.
    free_sizes: BTreeSet<(u64, u64)>,
}

impl<T> Default for Arenas<T> {
    fn default() -> Self {
        Self { arenas: BTreeMap::new(), free_ends: BTreeMap::new(), free_sizes: BTreeSet::new() }
    }
}

impl<T> Arenas<T> {
    pub fn add(&mut self, addresses: Range<u64>, owner: T) {
        self.arenas.insert(addresses.start, (addresses.end, owner));
        self.insert(addresses);
    }

    pub fn take(&mut self, size: u64) -> Option<u64> {
        let &(found, start) = self.free_sizes.range((size, 0)..).next()?;
        self.remove(start..start + found);
        if found > size {
            self.insert(start + size..start + found);
        }
        Some(start)
    }

    /// Gives up an arena that is now empty, unless there is little room without it.
    pub fn give_back(&mut self, mut run: Range<u64>) -> Option<T> {
        if let Some((&start, &end)) = self.free_ends.range(..run.start).next_back()
            && end == run.start
        {
            self.remove(start..end);
            run.start = start;
        }
        if let Some(&end) = self.free_ends.get(&run.end) {
            self.remove(run.end..end);
            run.end = end;
        }
        let is_whole = self.arenas.get(&run.start).is_some_and(|(end, _)| *end == run.end);
        if is_whole && self.free_sizes.last().is_some_and(|(size, _)| *size >= (run.end - run.start) / 2) {
            return self.arenas.remove(&run.start).map(|(_, owner)| owner);
        }
        self.insert(run);
        None
    }

    fn insert(&mut self, run: Range<u64>) {
        self.free_ends.insert(run.start, run.end);
        self.free_sizes.insert((run.end - run.start, run.start));
    }

    fn remove(&mut self, run: Range<u64>) {
        self.free_ends.remove(&run.start);
        self.free_sizes.remove(&(run.end - run.start, run.start));
    }
}

#[cfg(test)]
mod tests {
    use super::Arenas;

    #[test]
    fn freed_neighbours_merge_and_a_surplus_arena_goes() {
        let mut arenas = Arenas::default();
        arenas.add(0..30, 'a');
        assert_eq!([10, 10, 10, 1].map(|size| arenas.take(size)), [Some(0), Some(10), Some(20), None]);
        arenas.add(100..130, 'b');
        assert_eq!(arenas.give_back(0..10), None);
        assert_eq!(arenas.take(5), Some(0), "the smallest run that fits");
        assert_eq!([20..30, 0..5, 10..20].map(|run| arenas.give_back(run)), [None, None, Some('a')]);
        assert_eq!(arenas.take(30), Some(100));
        assert_eq!(arenas.give_back(100..130), None, "the last one stays");
    }
}
