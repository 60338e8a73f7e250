//! A long table that takes memory only around the entries in use.

use std::sync::OnceLock;

const GROUP: usize = 256;

pub struct Sparse<T> {
    length: usize,
    groups: Box<[OnceLock<Group<T>>]>,
}

type Group<T> = Box<[OnceLock<T>]>;

fn vacant<T>(count: usize) -> Group<T> {
    (0..count).map(|_| OnceLock::new()).collect()
}

impl<T> Sparse<T> {
    pub fn new(length: usize) -> Self {
        Self { length, groups: vacant(length.div_ceil(GROUP)) }
    }

    #[inline]
    pub fn get_or_init(&self, index: usize, make: impl FnOnce() -> T) -> &T {
        self.groups[index / GROUP].get_or_init(|| vacant(self.length.min(GROUP)))[index % GROUP].get_or_init(make)
    }

    /// The entries in use, with their indices.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let groups = self.groups.iter().enumerate().filter_map(|(number, group)| Some((number * GROUP, group.get()?)));
        groups.flat_map(|(first, group)| (first..).zip(group).filter_map(|(index, entry)| Some((index, entry.get()?))))
    }
}
