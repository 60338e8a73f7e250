//! Finding things by name without copying the names, of which one object may hold tens of megabytes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Pairs of a name's hash and its position in some list, sorted.
#[derive(Debug)]
pub(crate) struct NameIndex(Vec<(u64, usize)>);

impl NameIndex {
    pub fn new<'n>(names: impl Iterator<Item = &'n [u8]>) -> Self {
        let mut pairs: Vec<_> = names.map(|name| FxBuildHasher.hash_one(name)).zip(0..).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// The positions that may hold `name`, in order.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = usize> {
        let wanted = FxBuildHasher.hash_one(name.as_bytes());
        let first = self.0.partition_point(|&(hash, _)| hash < wanted);
        self.0[first..].iter().take_while(move |&&(hash, _)| hash == wanted).map(|&(_, position)| position)
    }
}
