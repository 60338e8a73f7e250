//! The stretch of a wave's control flow over which a value is needed.

use ir::{Block, Cfg, Graph};
use rustc_hash::FxHashSet;

/// Blocks are numbered in reverse postorder.
pub struct Lifetimes {
    numbers: Vec<u32>,
    predecessors: Vec<Vec<u32>>,
}

impl Lifetimes {
    /// The graph's pauses must still lead straight on.
    pub fn new(graph: &Graph) -> Self {
        let cfg = Cfg::new(graph);
        let mut numbers = vec![0; graph.block_count()];
        cfg.order.iter().zip(0..).for_each(|(block, number)| numbers[block.index()] = number);
        let predecessors = |&block: &Block| {
            let reachable = graph[block].predecessors.iter().filter(|&&from| cfg.is_reachable(from));
            reachable.map(|from| numbers[from.index()]).collect()
        };
        Self { predecessors: cfg.order.iter().map(predecessors).collect(), numbers }
    }

    /// The first and last of the blocks on the ways from `home`, which dominates `users`, to any of them.
    pub fn span(&self, home: Block, users: impl Iterator<Item = Block>) -> (u32, u32) {
        let first = self.numbers[home.index()];
        let mut pending: Vec<u32> = users.map(|user| self.numbers[user.index()]).collect();
        let (mut seen, mut last) = (FxHashSet::from_iter([first]), first);
        while let Some(number) = pending.pop() {
            if seen.insert(number) {
                last = last.max(number);
                pending.extend(&self.predecessors[number as usize]);
            }
        }
        (first, last)
    }
}
