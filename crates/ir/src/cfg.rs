//! The shape of control flow: order, dominators and loops. It need not be reducible.

use crate::{Block, Graph, Operator, Value};

const UNREACHABLE: u32 = u32::MAX;

#[derive(Clone)]
pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    number: Vec<u32>,
    parent: Vec<Block>,
    /// Each block's subtree of the dominator tree, as a range of preorder numbers.
    subtree: Vec<std::ops::Range<u32>>,
}

impl Cfg {
    pub fn new(graph: &Graph) -> Self {
        let order = reverse_postorder(graph, &[Block::ENTRY], |block| graph[block].terminator.successors());
        let count = graph.block_count();
        let mut number = vec![UNREACHABLE; count];
        order.iter().zip(0..).for_each(|(block, position)| number[block.index()] = position);
        let mut cfg = Self { order, number, parent: vec![Block::ENTRY; count], subtree: vec![0..0; count] };
        cfg.find_dominators(graph);
        cfg.number_subtrees();
        cfg
    }

    fn find_dominators(&mut self, graph: &Graph) {
        let (mut first_round, mut changed) = (true, true);
        let (mut search, mut last_search) = (0u32, vec![0; self.parent.len()]);
        while std::mem::take(&mut changed) {
            for position in 1..self.order.len() {
                let block = self.order[position];
                let known =
                    |other: &Block| self.is_reachable(*other) && !(first_round && self.is_back_edge(*other, block));
                // No path is climbed twice for one block, or a dispatcher's many edges would each climb the whole tree.
                search += 1;
                let parent = graph[block].predecessors.iter().copied().filter(known).reduce(|mut a, mut b| {
                    while a != b {
                        if self.is_back_edge(a, b) {
                            a = self.parent[a.index()];
                        } else if std::mem::replace(&mut last_search[b.index()], search) == search {
                            break;
                        } else {
                            b = self.parent[b.index()];
                        }
                    }
                    a
                });
                let parent = parent.expect("a reachable block has an earlier predecessor");
                changed |= first_round || self.parent[block.index()] != parent;
                self.parent[block.index()] = parent;
            }
            first_round = false;
        }
    }

    fn number_subtrees(&mut self) {
        let mut sizes = vec![1; self.parent.len()];
        for block in self.order[1..].iter().rev() {
            sizes[self.parent[block.index()].index()] += sizes[block.index()];
        }
        let mut next_free = vec![1; self.parent.len()];
        self.subtree[0] = 0..sizes[0];
        for block in &self.order[1..] {
            let (own, parent) = (block.index(), self.parent[block.index()].index());
            self.subtree[own] = next_free[parent]..next_free[parent] + sizes[own];
            next_free[own] = next_free[parent] + 1;
            next_free[parent] += sizes[own];
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.number[block.index()] != UNREACHABLE
    }

    /// Its index in [`Self::order`].
    pub(crate) fn number(&self, block: Block) -> u32 {
        self.number[block.index()]
    }

    /// Every cycle has such an edge.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.number[from.index()] >= self.number[to.index()]
    }

    /// The entry is its own.
    pub fn immediate_dominator(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.subtree[above.index()].contains(&self.subtree[below.index()].start)
    }

    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let (mut earlier, later) = if self.is_back_edge(a, b) { (b, a) } else { (a, b) };
        while earlier != Block::ENTRY && !self.dominates(earlier, later) {
            earlier = self.parent[earlier.index()];
        }
        earlier
    }

    /// The blocks on the cycles through a back edge to `header`, which comes first.
    pub fn loop_body(&self, graph: &Graph, header: Block) -> Vec<Block> {
        let is_later = |block: &&Block| self.is_reachable(**block) && self.is_back_edge(**block, header);
        let mut pending: Vec<Block> = graph[header].predecessors.iter().filter(is_later).copied().collect();
        if pending.is_empty() {
            return pending;
        }
        let mut seen = rustc_hash::FxHashSet::from_iter([header]);
        let mut body = vec![header];
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                body.push(block);
                pending.extend(graph[block].predecessors.iter().filter(is_later));
            }
        }
        body
    }

    /// How many loops each block is in.
    pub fn loop_depths(&self, graph: &Graph) -> Vec<u32> {
        let mut depths = vec![0; graph.block_count()];
        self.order
            .iter()
            .flat_map(|&header| self.loop_body(graph, header))
            .for_each(|block| depths[block.index()] += 1);
        depths
    }

    /// The values that effects and branches need. Operands come before their users, except those of phis.
    pub fn live_values(&self, graph: &Graph) -> Vec<Value> {
        let mut search =
            Search { graph, seen: vec![false; graph.value_count()], found: Vec::new(), pending: Vec::new() };
        self.order.iter().flat_map(|&block| graph.roots(block)).for_each(|root| search.visit(root));
        while let Some(value) = search.pending.pop() {
            search.visit(value);
        }
        search.found
    }

    /// For each of `live`, the first block in which its operands exist.
    pub fn earliest_blocks(&self, graph: &Graph, live: &[Value]) -> Vec<Block> {
        let mut earliest = vec![Block::ENTRY; graph.value_count()];
        for &value in live {
            earliest[value.index()] = match graph[value].op {
                Operator::Phi(block) | Operator::Effect { block, .. } => block,
                _ => {
                    let homes = graph[value].args.iter().map(|arg| earliest[arg.index()]);
                    homes.max_by_key(|block| self.number[block.index()]).unwrap_or(Block::ENTRY)
                }
            };
        }
        earliest
    }
}

struct Search<'a> {
    graph: &'a Graph,
    seen: Vec<bool>,
    found: Vec<Value>,
    /// The operands of phis.
    pending: Vec<Value>,
}

impl Search<'_> {
    fn visit(&mut self, value: Value) {
        if std::mem::replace(&mut self.seen[value.index()], true) {
            return;
        }
        let node = &self.graph[value];
        match node.op {
            Operator::Phi(_) => self.pending.extend(&node.args),
            _ => node.args.iter().for_each(|&arg| self.visit(arg)),
        }
        self.found.push(value);
    }
}

pub(crate) fn reverse_postorder<'a>(
    graph: &Graph,
    starts: &[Block],
    successors: impl Fn(Block) -> &'a [Block],
) -> Vec<Block> {
    let (mut seen, mut order, mut path) = (vec![false; graph.block_count()], Vec::new(), Vec::new());
    for &start in starts {
        if !std::mem::replace(&mut seen[start.index()], true) {
            path.push((start, 0));
        }
        while let Some((block, visited)) = path.pop() {
            match successors(block).iter().nth_back(visited) {
                None => order.push(block),
                Some(&next) => {
                    path.push((block, visited + 1));
                    if !std::mem::replace(&mut seen[next.index()], true) {
                        path.push((next, 0));
                    }
                }
            }
        }
    }
    order.reverse();
    order
}
