//! Graphs: building them by hand or by capture, and running them.

mod branches;
mod capture;
mod dot;
mod executable;
mod memory;
mod neighbours;
mod node;
mod structure;
mod user_object;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use capture::CapturedPoint;
pub use capture::{CaptureInfo, CaptureMode};
pub use executable::{UpdateFailure, UpdateRefusal};
pub use memory::GraphMemory;
pub(crate) use memory::GraphMemoryUse;
pub use node::KernelAttributes;

use self::neighbours::Neighbours;
use crate::handles::Handles;
use crate::{Action, Error, Gpu, Handle, Result};

/// Child graphs may nest this deep.
const MOST_DEPTH: usize = 256;

#[derive(Default)]
pub(crate) struct Graphs {
    state: Mutex<State>,
    /// How many captures there are, so that programs with none take no lock.
    captures: AtomicUsize,
    executables: Handles<Arc<Mutex<executable::Executable>>>,
    user_objects: Mutex<FxHashMap<Handle, user_object::Entry>>,
}

#[derive(Default)]
struct State {
    graphs: FxHashMap<Handle, Graph>,
    nodes: FxHashMap<Handle, Node>,
    captures: Vec<capture::Capture>,
    /// Graphs and executable graphs are numbered together, from 1.
    last_id: u32,
}

struct Graph {
    id: u32,
    /// The local id of the next node.
    nodes_added: u32,
    gpu: &'static Gpu,
    /// Handles rise, so these are in the order of their creation.
    nodes: BTreeSet<Handle>,
    /// For a clone: its nodes by those of the original.
    clones: FxHashMap<Handle, Handle>,
    user_objects: FxHashMap<Handle, user_object::Held>,
    /// Whether a node or a capture owns it, so that the program may not destroy it.
    is_owned: bool,
    /// The last executable made from it.
    executable: Handle,
}

struct Node {
    local_id: u32,
    graph: Handle,
    action: Action,
    dependencies: Neighbours,
    dependents: Neighbours,
    attributes: KernelAttributes,
    lent: node::Lent,
}

impl State {
    fn fresh_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    fn graph(&mut self, handle: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(&handle).ok_or_else(|| Error::invalid("there is no such graph"))
    }

    fn node(&mut self, handle: Handle) -> Result<&mut Node> {
        self.nodes.get_mut(&handle).ok_or_else(|| Error::invalid("there is no such node"))
    }

    fn node_in(&mut self, graph: Handle, handle: Handle) -> Result<&mut Node> {
        let node = self.node(handle)?;
        if node.graph == graph { Ok(node) } else { Err(Error::invalid("the node belongs to another graph")) }
    }
}
