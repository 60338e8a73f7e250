//! The nodes at the other end of a node's edges.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::Handle;
use crate::handles::fresh_handle;

/// Programs read them back in the order in which they were added. One node may have nearly all others as its own, so
/// each is kept with a rising number instead of in a list.
#[derive(Default)]
pub(super) struct Neighbours(BTreeMap<Handle, u64>);

impl Neighbours {
    /// Says whether it is new.
    pub fn insert(&mut self, node: Handle) -> bool {
        let number = fresh_handle();
        *self.0.entry(node).or_insert(number) == number
    }

    /// Says whether it was there.
    pub fn remove(&mut self, node: Handle) -> bool {
        self.0.remove(&node).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Handle> + use<> {
        let mut numbered: SmallVec<[_; 4]> = self.0.iter().map(|(&node, &number)| (number, node)).collect();
        numbered.sort_unstable();
        numbered.into_iter().map(|(_, node)| node)
    }
}

impl FromIterator<Handle> for Neighbours {
    fn from_iter<I: IntoIterator<Item = Handle>>(nodes: I) -> Self {
        Self(nodes.into_iter().map(|node| (node, fresh_handle())).collect())
    }
}
