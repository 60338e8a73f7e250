//! A graph in Graphviz's language.

use super::{MOST_DEPTH, State};
use crate::memory::{MemoryType, Side};
use crate::{Action, Handle, Result, Runtime, require};

/// The `hipGraphDebugDotFlags` that add details.
const VERBOSE: u32 = abi::hipGraphDebugDotFlagsVerbose;
const KERNELS: u32 = abi::hipGraphDebugDotFlagsKernelNodeParams | abi::hipGraphDebugDotFlagsKernelNodeAttributes;
const COPIES: u32 = abi::hipGraphDebugDotFlagsMemcpyNodeParams;
const FILLS: u32 = abi::hipGraphDebugDotFlagsMemsetNodeParams;
const HOST_FUNCTIONS: u32 = abi::hipGraphDebugDotFlagsHostNodeParams;
const EVENTS: u32 = abi::hipGraphDebugDotFlagsEventNodeParams;
const HANDLES: u32 = abi::hipGraphDebugDotFlagsHandles;

impl Runtime {
    pub fn graph_as_dot(&self, graph: Handle, flags: u32) -> Result<String> {
        let flags = if flags & VERBOSE == 0 { flags } else { u32::MAX };
        Ok(format!("digraph dot {{\n{}}}\n", self.cluster(&mut self.graphs.state.lock(), graph, flags, 0)?))
    }

    fn cluster(&self, state: &mut State, graph: Handle, flags: u32, depth: usize) -> Result<String> {
        require(depth <= MOST_DEPTH, "child graphs are nested too deeply")?;
        let mut text = format!("subgraph cluster_{graph:x} {{\n");
        for handle in state.graph(graph)?.nodes.clone() {
            let node = &state.nodes[&handle];
            let (mut lines, detail_flags, detail) = self.describe(&node.action);
            lines.extend((flags & detail_flags != 0).then_some(detail));
            lines.extend((flags & HANDLES != 0).then(|| format!("node {handle:#x}")));
            let label = lines
                .iter()
                .map(|line| line.replace('\\', "\\\\").replace('"', "\\\""))
                .collect::<Vec<_>>()
                .join("\\n");
            text += &format!("  node_{handle:x} [shape=box, label=\"{label}\"];\n");
            text.extend(node.dependents.iter().map(|dependent| format!("  node_{handle:x} -> node_{dependent:x};\n")));
            if let Some(child) = node.child() {
                text += &self.cluster(state, child, flags, depth + 1)?;
            }
        }
        Ok(text + "}\n")
    }

    /// The lines of a label, the flags that ask for more, and that line.
    fn describe(&self, action: &Action) -> (Vec<String>, u32, String) {
        let (title, subject, flags, detail) = match action {
            Action::Kernel(launch) => {
                let shape =
                    format!("{:?} blocks of {:?}, {} bytes of LDS", launch.blocks(), launch.block, launch.dynamic_lds);
                ("KERNEL", Some(launch.function.metadata.name.clone()), KERNELS, shape)
            }
            Action::Copy(request) => {
                let copy = self.as_driver_copy(request).unwrap_or_default();
                let direction = format!("{}to{}", self.letter(&copy.source), self.letter(&copy.target));
                let [from, to] = request.addresses();
                ("MEMCPY", Some(direction), COPIES, format!("{:?} bytes from {from:#x} to {to:#x}", copy.extent))
            }
            Action::Fill(fill) => (
                "MEMSET",
                None,
                FILLS,
                format!("{:?} times {:#x} at {:#x}", fill.extent, fill.value, fill.target.address),
            ),
            Action::Host(host) => ("HOST", None, HOST_FUNCTIONS, format!("data {:#x}", host.data)),
            Action::Child(graph) => ("GRAPH", Some(format!("cluster_{graph:x}")), 0, String::new()),
            Action::Empty => ("EMPTY", None, 0, String::new()),
            Action::Wait(event) => ("EVENT_WAIT", None, EVENTS, format!("event {:#x}", event.handle)),
            Action::Record(event) => ("EVENT_RECORD", None, EVENTS, format!("event {:#x}", event.handle)),
            Action::Allocate(memory) => ("MEM_ALLOC", None, VERBOSE, format!("{:#x?}", memory.allocation.addresses())),
            Action::Free(memory) => ("MEM_FREE", None, VERBOSE, format!("{:#x?}", memory.allocation.addresses())),
            Action::Values(operations) => ("BATCH_MEM_OP", None, VERBOSE, format!("{} operations", operations.len())),
        };
        ([title.to_owned()].into_iter().chain(subject).collect(), flags, detail)
    }

    fn letter(&self, side: &Side) -> char {
        match side.memory_type {
            MemoryType::ARRAY => 'A',
            _ if self.allocation(side.address()).is_some_and(|allocation| !allocation.is_on_host()) => 'D',
            _ => 'H',
        }
    }
}
