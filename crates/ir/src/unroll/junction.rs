//! Where ways meet in the unrolled graph, and their variables become phis.

use std::collections::BTreeMap;

use crate::{Block, Graph, Value, Width};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// A wave's copy of one of the source's values.
    Own(u32, Value),
    /// Whether a wave takes no part in the barriers any more.
    HasLeft(u32),
    /// The number of the block at which a wave resumes after a cut, or zero.
    Cut(u32),
    /// What all waves have for one of the source's values at the next barrier.
    Shared(Value),
    /// The number of the block at which all waves resume after the next barrier, or zero.
    Barrier,
}

/// A variable that is absent is not needed on this way.
pub type Variables = BTreeMap<Variable, Value>;

pub struct Junction {
    pub block: Block,
    /// In the order of the block's predecessors.
    edges: Vec<Variables>,
    /// If it was opened with edges still to come.
    phis: Variables,
}

impl Junction {
    pub fn new(graph: &mut Graph) -> Self {
        Self { block: graph.new_block(), edges: Vec::new(), phis: Variables::new() }
    }

    /// Goes with each edge that is added to the block.
    pub fn connect(&mut self, graph: &mut Graph, variables: Variables) {
        for (variable, &phi) in &self.phis {
            let input = variables.get(variable).copied().unwrap_or_else(|| graph.undefined(graph[phi].width));
            graph[phi].args.push(input);
        }
        self.edges.push(variables);
    }

    /// All edges must be there.
    pub fn open(&mut self, graph: &mut Graph) -> Variables {
        let mut merged: Variables = self.edges.iter().flatten().map(|(&variable, &value)| (variable, value)).collect();
        for (variable, value) in &mut merged {
            let inputs = || self.edges.iter().map(|edge| edge.get(variable).copied());
            let exists_on_all = graph.is_constant(*value) || inputs().all(|input| input.is_some());
            if !exists_on_all || inputs().flatten().any(|input| input != *value) {
                let varying = inputs().flatten().any(|input| graph[input].varying);
                *value = self.phi(graph, *variable, graph[*value].width, varying);
            }
        }
        graph[self.block].position = graph.place.position;
        merged
    }

    /// Every variable must be listed, with its width and whether it may vary.
    pub fn open_early(
        &mut self,
        graph: &mut Graph,
        variables: impl IntoIterator<Item = (Variable, Width, bool)>,
    ) -> Variables {
        (graph[self.block].position, graph[self.block].gains_edges) = (graph.place.position, true);
        let phi = |(variable, width, varying)| (variable, self.phi(graph, variable, width, varying));
        self.phis = variables.into_iter().map(phi).collect();
        self.phis.clone()
    }

    fn phi(&self, graph: &mut Graph, variable: Variable, width: Width, varying: bool) -> Value {
        let (phi, absent) = (graph.phi(self.block, width, varying), graph.undefined(width));
        graph[phi].args = self.edges.iter().map(|edge| edge.get(&variable).copied().unwrap_or(absent)).collect();
        phi
    }
}
