//! Nodes and edges.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Graph, MOST_DEPTH, Neighbours, Node, State};
use crate::handles::fresh_handle;
use crate::{Action, Error, Gpu, Handle, Result, Runtime, Status, require};

impl State {
    pub(super) fn create(&mut self, gpu: &'static Gpu, is_owned: bool) -> Handle {
        let (handle, (nodes, clones, user_objects)) = (fresh_handle(), Default::default());
        let id = self.fresh_id();
        self.graphs
            .insert(handle, Graph { id, nodes_added: 0, gpu, nodes, clones, user_objects, is_owned, executable: 0 });
        handle
    }

    /// With its child graphs. Dropping the result may call user objects' destructors, so the lock should go first.
    #[must_use]
    pub(super) fn destroy(&mut self, handle: Handle) -> Vec<Graph> {
        let (mut doomed, mut removed) = (vec![handle], Vec::new());
        while let Some(graph) = doomed.pop().and_then(|handle| self.graphs.remove(&handle)) {
            doomed.extend(graph.nodes.iter().filter_map(|node| self.nodes.remove(node)?.child()));
            removed.push(graph);
        }
        removed
    }

    pub(super) fn add(&mut self, graph: Handle, dependencies: &[Handle], action: Action) -> Result<Handle> {
        self.graph(graph)?;
        let mut listed = Neighbours::default();
        for &dependency in dependencies {
            self.node_in(graph, dependency)?;
            require(listed.insert(dependency), "a dependency is listed twice")?;
        }
        let action = self.adopt(action, 0)?;
        let handle = fresh_handle();
        for &dependency in dependencies {
            self.node(dependency)?.dependents.insert(handle);
        }
        let (dependents, attributes, lent) = Default::default();
        let local_id = self.graph(graph)?.nodes_added;
        self.graph(graph)?.nodes_added = local_id.wrapping_add(1);
        self.nodes.insert(handle, Node { local_id, graph, action, dependencies: listed, dependents, attributes, lent });
        self.graph(graph)?.nodes.insert(handle);
        Ok(handle)
    }

    /// A node has its own copy of a child graph.
    pub(super) fn adopt(&mut self, action: Action, depth: usize) -> Result<Action> {
        match action {
            Action::Child(child) => self.duplicate(child, true, depth + 1).map(Action::Child),
            _ => Ok(action),
        }
    }

    fn duplicate(&mut self, original: Handle, is_owned: bool, depth: usize) -> Result<Handle> {
        require(depth <= MOST_DEPTH, "child graphs are nested too deeply")?;
        let Graph { gpu, nodes, user_objects, nodes_added, .. } = self.graph(original)?;
        let (gpu, nodes, user_objects, nodes_added) = (*gpu, nodes.clone(), user_objects.clone(), *nodes_added);
        Status::NotSupported
            .unless(!self.has_memory_nodes(&nodes), "a graph that allocates or frees cannot be copied")?;
        let graph = self.create(gpu, is_owned);
        let clones: FxHashMap<_, _> = nodes.iter().map(|&node| (node, fresh_handle())).collect();
        let cloned = |nodes: &Neighbours| nodes.iter().map(|node| clones[&node]).collect();
        for handle in &nodes {
            let node = &self.nodes[handle];
            let (dependencies, dependents) = (cloned(&node.dependencies), cloned(&node.dependents));
            let Node { local_id, attributes, .. } = *node;
            let action = self.adopt(node.action.clone(), depth).inspect_err(|_| drop(self.destroy(graph)))?;
            self.nodes.insert(
                clones[handle],
                Node { local_id, graph, action, dependencies, dependents, attributes, lent: Default::default() },
            );
            self.graph(graph)?.nodes.insert(clones[handle]);
        }
        let copy = self.graph(graph)?;
        (copy.clones, copy.user_objects, copy.nodes_added) = (clones, user_objects, nodes_added);
        Ok(graph)
    }

    fn has_memory_nodes(&self, nodes: &BTreeSet<Handle>) -> bool {
        nodes.iter().any(|node| self.nodes[node].action.concerns_memory())
    }

    /// Breadth first, so that graphs that were built alike come out alike.
    pub(super) fn in_order(&mut self, graph: Handle) -> Result<Vec<Handle>> {
        self.graph(graph)?;
        let nodes = &self.graphs[&graph].nodes;
        let mut waiting: FxHashMap<_, _> =
            nodes.iter().map(|node| (*node, self.nodes[node].dependencies.len())).collect();
        let mut order: Vec<_> = nodes.iter().copied().filter(|node| waiting[node] == 0).collect();
        let mut next = 0;
        while let Some(node) = order.get(next) {
            for dependent in self.nodes[node].dependents.iter() {
                if *waiting.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    order.push(dependent);
                }
            }
            next += 1;
        }
        require(order.len() == nodes.len(), "the graph has a cycle")?;
        Ok(order)
    }

    fn unlink(&mut self, from: Handle, to: Handle) -> Result {
        require(self.node(to)?.dependencies.remove(from), "there is no such edge")?;
        self.node(from)?.dependents.remove(to);
        Ok(())
    }
}

impl Action {
    pub(super) fn concerns_memory(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }
}

impl Node {
    pub(super) fn child(&self) -> Option<Handle> {
        if let Action::Child(graph) = self.action { Some(graph) } else { None }
    }
}

impl Runtime {
    pub fn create_graph(&self) -> Handle {
        self.graphs.state.lock().create(self.current_gpu(), false)
    }

    pub fn graph_id(&self, graph: Handle) -> Result<u32> {
        Ok(self.graphs.state.lock().graph(graph)?.id)
    }

    /// Gives the id of the node's graph, and that of the node within it.
    pub fn node_ids(&self, node: Handle) -> Result<(u32, u32)> {
        let mut state = self.graphs.state.lock();
        let Node { graph, local_id, .. } = *state.node(node)?;
        Ok((state.graph(graph)?.id, local_id))
    }

    pub fn clone_graph(&self, graph: Handle) -> Result<Handle> {
        self.graphs.state.lock().duplicate(graph, false, 0)
    }

    pub fn destroy_graph(&self, graph: Handle) -> Result {
        require(graph != 0, "the graph is null")?;
        let mut state = self.graphs.state.lock();
        let is_owned = state.graph(graph).map_err(|error| error.with_status(Status::IllegalState))?.is_owned;
        Status::IllegalState.unless(!is_owned, "the graph belongs to a node or a capture")?;
        let _removed = state.destroy(graph);
        drop(state);
        Ok(())
    }

    pub fn add_node(&self, graph: Handle, dependencies: &[Handle], action: Action) -> Result<Handle> {
        let mut state = self.graphs.state.lock();
        let claimed = if let Action::Free(memory) = &action { Some(memory.claim()?) } else { None };
        state.add(graph, dependencies, action).inspect_err(|_| claimed.iter().for_each(|memory| memory.unclaim()))
    }

    pub fn destroy_node(&self, handle: Handle) -> Result {
        let mut state = self.graphs.state.lock();
        let node = state.node(handle)?;
        Status::NotSupported
            .unless(!node.action.concerns_memory(), "a node that allocates or frees cannot be destroyed")?;
        let (graph, child) = (node.graph, node.child());
        let (mut dependencies, mut dependents) = (node.dependencies.iter(), node.dependents.iter());
        dependencies.try_for_each(|from| state.unlink(from, handle))?;
        dependents.try_for_each(|to| state.unlink(handle, to))?;
        state.nodes.remove(&handle);
        state.graph(graph)?.nodes.remove(&handle);
        let _removed = child.map(|child| state.destroy(child));
        drop(state);
        Ok(())
    }

    pub fn add_edge(&self, graph: Handle, from: Handle, to: Handle) -> Result {
        let mut state = self.graphs.state.lock();
        state.node_in(graph, from)?;
        let dependencies = &mut state.node_in(graph, to)?.dependencies;
        require(from != to && dependencies.insert(from), "the edge is a loop, or there already")?;
        state.node(from)?.dependents.insert(to);
        Ok(())
    }

    pub fn remove_edge(&self, graph: Handle, from: Handle, to: Handle) -> Result {
        let mut state = self.graphs.state.lock();
        state.node_in(graph, to)?;
        state.unlink(from, to)
    }

    /// Each comes after its dependencies.
    pub fn graph_nodes(&self, graph: Handle) -> Result<Vec<Handle>> {
        self.graphs.state.lock().in_order(graph)
    }

    pub fn graph_roots(&self, graph: Handle) -> Result<Vec<Handle>> {
        let mut state = self.graphs.state.lock();
        let nodes = state.graph(graph)?.nodes.clone();
        Ok(nodes.into_iter().filter(|node| state.nodes[node].dependencies.is_empty()).collect())
    }

    /// The nodes that they come from, and those that they go to.
    pub fn graph_edges(&self, graph: Handle) -> Result<(Vec<Handle>, Vec<Handle>)> {
        let mut state = self.graphs.state.lock();
        let nodes = state.graph(graph)?.nodes.clone();
        Ok(nodes.iter().flat_map(|from| state.nodes[from].dependents.iter().map(|to| (*from, to))).unzip())
    }

    pub fn node_dependencies(&self, node: Handle) -> Result<Vec<Handle>> {
        Ok(self.graphs.state.lock().node(node)?.dependencies.iter().collect())
    }

    pub fn node_dependents(&self, node: Handle) -> Result<Vec<Handle>> {
        Ok(self.graphs.state.lock().node(node)?.dependents.iter().collect())
    }

    pub fn node_in_clone(&self, original: Handle, clone: Handle) -> Result<Handle> {
        let mut state = self.graphs.state.lock();
        let found = state.graph(clone)?.clones.get(&original).copied().filter(|node| state.nodes.contains_key(node));
        found.ok_or_else(|| Error::invalid("the graph has no clone of the node"))
    }
}
