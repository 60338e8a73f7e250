//! Graphs as wholes: their structure, their executables and what they own.

use runtime::HostFunction;
use runtime::{Handle, Result, Status, require};

use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out, Text};

const NEED_PARAMETERS: u64 = (abi::hipGraphInstantiateFlagUpload | abi::hipGraphInstantiateFlagDeviceLaunch) as u64;
const ALL_FLAGS: u64 = NEED_PARAMETERS
    | (abi::hipGraphInstantiateFlagAutoFreeOnLaunch | abi::hipGraphInstantiateFlagUseNodePriority) as u64;

runtime_entry_points!(
    fn hipGraphCreate(hip: &Runtime, graph: Out<Handle>, flags: u32) -> Result {
        require(flags == 0, "the flags are not 0")?;
        graph.fill(|| Ok(hip.create_graph()))
    }

    fn hipGraphClone(hip: &Runtime, clone: Out<Handle>, graph: Handle) -> Result {
        clone.fill(|| hip.clone_graph(graph))
    }

    fn hipGraphDestroy(hip: &Runtime, graph: Handle) -> Result {
        hip.destroy_graph(graph)
    }

    fn hipGraphDestroyNode(hip: &Runtime, node: Handle) -> Result {
        hip.destroy_node(node)
    }

    fn hipGraphAddDependencies(hip: &Runtime, graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Result {
        require(graph != 0, "the graph is null")?;
        from.list(count)?.iter().zip(to.list(count)?).try_for_each(|(&from, &to)| hip.add_edge(graph, from, to))
    }

    fn hipGraphRemoveDependencies(
        hip: &Runtime,
        graph: Handle,
        from: In<Handle>,
        to: In<Handle>,
        count: usize,
    ) -> Result {
        require(graph != 0, "the graph is null")?;
        from.list(count)?.iter().zip(to.list(count)?).try_for_each(|(&from, &to)| hip.remove_edge(graph, from, to))
    }

    fn hipGraphGetNodes(hip: &Runtime, graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Result {
        give_lists(&[(nodes, hip.graph_nodes(graph)?)], count)
    }

    fn hipGraphGetRootNodes(hip: &Runtime, graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Result {
        give_lists(&[(nodes, hip.graph_roots(graph)?)], count)
    }

    fn hipGraphGetEdges(hip: &Runtime, graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) -> Result {
        require(from.is_null() == to.is_null(), "only one of the lists is null")?;
        let (starts, ends) = hip.graph_edges(graph)?;
        give_lists(&[(from, starts), (to, ends)], count)
    }

    fn hipGraphNodeGetDependencies(hip: &Runtime, node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Result {
        give_lists(&[(nodes, hip.node_dependencies(node)?)], count)
    }

    fn hipGraphNodeGetDependentNodes(hip: &Runtime, node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Result {
        give_lists(&[(nodes, hip.node_dependents(node)?)], count)
    }

    fn hipGraphNodeFindInClone(hip: &Runtime, node: Out<Handle>, original: Handle, clone: Handle) -> Result {
        node.set(hip.node_in_clone(original, clone)?)
    }

    fn hipGraphGetId(hip: &Runtime, graph: Handle, id: Out<u32>) -> Result {
        id.set(hip.graph_id(graph)?)
    }

    fn hipGraphExecGetId(hip: &Runtime, executable: Handle, id: Out<u32>) -> Result {
        id.set(hip.executable_id(executable)?)
    }

    fn hipGraphNodeGetLocalId(hip: &Runtime, node: Handle, id: Out<u32>) -> Result {
        id.set(hip.node_ids(node)?.1)
    }

    fn hipGraphNodeGetToolsId(hip: &Runtime, node: Handle, id: Out<u64>) -> Result {
        id.set(hip.node_ids(node).map(|(graph, local)| u64::from(graph) << 32 | u64::from(local))?)
    }

    fn hipGraphDebugDotPrint(hip: &Runtime, graph: Handle, path: Text, flags: u32) -> Result {
        let text = hip.graph_as_dot(graph, flags)?;
        require(path.address() != 0, "the path is null")?;
        std::fs::write(path.path().unwrap_or("".as_ref()), text)
            .map_err(|error| Status::OperatingSystem.because(error.to_string()))
    }

    fn hipGraphInstantiate(hip: &Runtime, executable: Out<Handle>, graph: Handle) -> Result {
        executable.fill(|| hip.instantiate(graph, 0))
    }

    fn hipGraphInstantiateWithFlags(hip: &Runtime, executable: Out<Handle>, graph: Handle, flags: u64) -> Result {
        require(flags & (!ALL_FLAGS | NEED_PARAMETERS) == 0, "a flag is unknown, or needs parameters")?;
        executable.fill(|| hip.instantiate(graph, flags))
    }

    fn hipGraphInstantiateWithParams(
        hip: &Runtime,
        executable: Out<Handle>,
        graph: Handle,
        parameters: Out<abi::hipGraphInstantiateParams>,
    ) -> Result {
        parameters.update(|parameters| {
            let is_one_flag = parameters.flags & !ALL_FLAGS == 0 && parameters.flags.count_ones() <= 1;
            let outcome = require(is_one_flag, "a flag is unknown, or there are several")
                .and_then(|()| executable.fill(|| hip.instantiate(graph, parameters.flags)));
            parameters.errNode_out = 0;
            parameters.result_out =
                if outcome.is_ok() { abi::hipGraphInstantiateSuccess } else { abi::hipGraphInstantiateError };
            outcome
        })
    }

    fn hipGraphExecGetFlags(hip: &Runtime, executable: Handle, flags: Out<u64>) -> Result {
        flags.set(hip.executable_flags(executable)?)
    }

    fn hipGraphExecDestroy(hip: &Runtime, executable: Handle) -> Result {
        hip.destroy_executable(executable)
    }

    fn hipGraphLaunch(hip: &Runtime, executable: Handle, stream: Handle) -> Result {
        hip.launch_graph(executable, &hip.stream(stream)?)
    }

    /// An executable graph is ready as it is.
    fn hipGraphUpload(hip: &Runtime, executable: Handle, stream: Handle) -> Result {
        hip.executable_flags(executable).and(hip.stream(stream)).map(drop)
    }

    fn hipGraphExecUpdate(
        hip: &Runtime,
        executable: Handle,
        graph: Handle,
        failed_node: Out<Handle>,
        outcome: Out<u32>,
    ) -> Result {
        require(!failed_node.is_null() && !outcome.is_null(), "a pointer is null")?;
        let Some(failure) = hip.update_executable(executable, graph)? else {
            return outcome.set(abi::hipGraphExecUpdateSuccess);
        };
        failed_node.offer(failure.node);
        outcome.offer(failure.refusal as u32);
        Err(Status::GraphExecUpdateFailure.because(format!("the graphs differ in {:?}", failure.refusal)))
    }

    fn hipGraphNodeSetEnabled(hip: &Runtime, executable: Handle, node: Handle, is_enabled: u32) -> Result {
        hip.enable_step(executable, node, is_enabled != 0)
    }

    fn hipGraphNodeGetEnabled(hip: &Runtime, executable: Handle, node: Handle, is_enabled: Out<u32>) -> Result {
        is_enabled.set(hip.is_step_enabled(executable, node)?.into())
    }

    fn hipDeviceGetGraphMemAttribute(hip: &Runtime, device: i32, attribute: u32, value: Out<u64>) -> Result {
        value.set(hip.graph_memory(hip.gpu(device)?, attribute)?)
    }

    fn hipDeviceSetGraphMemAttribute(hip: &Runtime, device: i32, attribute: u32, value: In<u64>) -> Result {
        hip.reset_graph_memory_peak(hip.gpu(device)?, attribute, || value.get())
    }

    fn hipDeviceGraphMemTrim(hip: &Runtime, device: i32) -> Result {
        hip.gpu(device).map(|gpu| hip.trim_graph_memory(gpu))
    }

    fn hipUserObjectCreate(
        hip: &Runtime,
        object: Out<Handle>,
        data: u64,
        destructor: Option<extern "C" fn(u64)>,
        count: u32,
        flags: u32,
    ) -> Result {
        require(flags == abi::hipUserObjectNoDestructorSync, "the flags are not hipUserObjectNoDestructorSync")?;
        object.fill(|| hip.create_user_object(HostFunction { function: destructor, data }, count))
    }

    fn hipUserObjectRetain(hip: &Runtime, object: Handle, count: u32) -> Result {
        hip.retain_user_object(object, count)
    }

    fn hipUserObjectRelease(hip: &Runtime, object: Handle, count: u32) -> Result {
        hip.release_user_object(object, count)
    }

    fn hipGraphRetainUserObject(hip: &Runtime, graph: Handle, object: Handle, count: u32, flags: u32) -> Result {
        require(flags <= abi::hipGraphUserObjectMove, "the flags are unknown")?;
        hip.graph_retain_user_object(graph, object, count, flags == abi::hipGraphUserObjectMove)
    }

    fn hipGraphReleaseUserObject(hip: &Runtime, graph: Handle, object: Handle, count: u32) -> Result {
        hip.graph_release_user_object(graph, object, count)
    }
);

/// `count` comes as the room in each list and leaves as the number given. Null lists ask only for that number.
fn give_lists(lists: &[(Out<Handle>, Vec<Handle>)], count: Out<usize>) -> Result {
    let (first, length) = (lists[0].0, lists[0].1.len());
    if first.is_null() {
        return count.set(length);
    }
    let room = count.input().get()?;
    for (list, nodes) in lists {
        list.set_list(nodes.iter().copied().chain(std::iter::repeat(0)).take(room))?;
    }
    count.set(room.min(length))
}
