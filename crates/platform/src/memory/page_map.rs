//! A value for each page of the address space, such as the hints that a program has given about it.

use std::collections::BTreeMap;
use std::ops::Range;

use device::PAGE;

/// Each entry holds from its address up to the next. Before the first, pages have the default.
#[derive(Default)]
pub struct PageMap<T>(BTreeMap<u64, T>);

impl<T: Copy + Default + PartialEq> PageMap<T> {
    pub fn clear(&mut self, addresses: Range<u64>) {
        if !self.0.is_empty() {
            self.change(addresses, |value| *value = T::default());
        }
    }

    fn at(&self, address: u64) -> T {
        self.0.range(..=address).next_back().map_or_else(T::default, |(_, &value)| value)
    }

    /// Changes every page that has any of the addresses.
    pub fn change(&mut self, addresses: Range<u64>, change: impl Fn(&mut T)) {
        let pages = addresses.start / PAGE * PAGE..addresses.end.next_multiple_of(PAGE);
        for edge in [pages.start, pages.end] {
            self.0.insert(edge, self.at(edge));
        }
        self.0.range_mut(pages.clone()).for_each(|(_, value)| change(value));
        let mut before = self.at(pages.start.saturating_sub(1));
        let repeats = |_: &u64, value: &mut T| std::mem::replace(&mut before, *value) == *value;
        self.0.extract_if(pages.start..=pages.end, repeats).for_each(drop);
    }

    /// Folds the values of those pages with `common`, which must not mind a repeat.
    pub fn over(&self, addresses: Range<u64>, common: impl Fn(T, T) -> T) -> T {
        self.0.range(addresses.clone()).fold(self.at(addresses.start), |so_far, (_, &value)| common(so_far, value))
    }
}
