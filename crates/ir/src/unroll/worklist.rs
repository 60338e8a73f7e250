//! The order in which blocks or phases are copied, and how loops among them are peeled.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::junction::Junction;
use crate::cfg::reverse_postorder;
use crate::{Block, Graph};

/// A part of the source's control flow.
pub struct Order {
    /// In reverse postorder.
    pub blocks: Vec<Block>,
    indices: FxHashMap<Block, usize>,
    /// The targets of back edges.
    pub headers: FxHashSet<Block>,
}

impl Order {
    pub fn new<'a>(graph: &Graph, starts: &[Block], successors: impl Fn(Block) -> &'a [Block]) -> Self {
        let blocks = reverse_postorder(graph, starts, &successors);
        let (mut indices, mut headers) = (FxHashMap::default(), FxHashSet::default());
        for (index, &block) in blocks.iter().enumerate() {
            indices.insert(block, index);
            headers.extend(successors(block).iter().filter(|next| indices.contains_key(next)));
        }
        Self { blocks, indices, headers }
    }
}

/// A junction carries all the state that there is, so any edge may lead to an old copy of its target or to a new one.
pub struct Worklist<'a> {
    order: &'a Order,
    /// Each round of a loop with one of these as its header gets a copy of its own.
    peeled: &'a FxHashSet<Block>,
    /// By their indices in the order.
    pending: BTreeMap<usize, Junction>,
    /// The latest copies of the other headers, which back edges lead to.
    loops: FxHashMap<Block, Junction>,
    current: Option<usize>,
}

impl<'a> Worklist<'a> {
    pub fn new(order: &'a Order, peeled: &'a FxHashSet<Block>) -> Self {
        Self { order, peeled, pending: BTreeMap::new(), loops: FxHashMap::default(), current: None }
    }

    /// Where an edge from the current block to `target` leads.
    pub fn junction(&mut self, graph: &mut Graph, target: Block) -> &mut Junction {
        let index = self.order.indices[&target];
        match self.loops.get_mut(&target) {
            Some(header) if Some(index) <= self.current => header,
            _ => self.pending.entry(index).or_insert_with(|| Junction::new(graph)),
        }
    }

    /// Takes the next block. `open` is given its junction, and told whether more edges may come.
    pub fn next<T>(&mut self, open: impl FnOnce(Block, &mut Junction, bool) -> T) -> Option<(Block, T)> {
        let (index, mut junction) = self.pending.pop_first()?;
        let block = self.order.blocks[index];
        let is_loop = self.order.headers.contains(&block) && !self.peeled.contains(&block);
        let opened = open(block, &mut junction, is_loop);
        self.loops.extend(is_loop.then_some((block, junction)));
        self.current = Some(index);
        Some((block, opened))
    }
}
