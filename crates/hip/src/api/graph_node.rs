//! Adding nodes, and reading and changing what they do.

use abi::{HIP_MEMCPY3D, hipAccessPolicyWindow, hipBatchMemOpNodeParams, hipGraphNodeParams, hipHostNodeParams};
use abi::{hipKernelNodeParams, hipMemAllocNodeParams, hipMemcpy3DParms, hipMemsetParams};
use runtime::memory::{CopyKind, CopyRequest};
use runtime::stream::Stream;
use runtime::{Action, Error, Handle, Result, Runtime, Status, require};

use super::copy::{from_symbol, linear, to_symbol};
use super::copy_box::{driver_copy, driver_parameters};
use super::node_parameters::{NodeParameters, allocation_action, any_action, driver_fill, event_action};
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// For each way to describe an action: the functions that add such a node, change one, and change one in an executable
/// graph. They differ only in what they do with the action.
macro_rules! node_functions {
    ($([$add:ident $(, $set:ident)? $(; $set_executable:ident)?] $parameters:tt => |$hip:ident| $action:expr;)*) => {$(
        node_functions!(@add $add $parameters $hip $action);
        $(node_functions!(@set $set $parameters $hip $action);)?
        $(node_functions!(@set_executable $set_executable $parameters $hip $action);)?
    )*};
    (@add $name:ident ($($parameters:tt)*) $hip:ident $action:expr) => {
        runtime_entry_points!(
            fn $name(
                $hip: &Runtime,
                node: Out<Handle>,
                graph: Handle,
                dependencies: In<Handle>,
                count: usize,
                $($parameters)*
            ) -> Result {
                require(graph != 0, "the graph is null")?;
                node.fill(|| $hip.add_node(graph, dependencies.list(count)?, $action?))
            }
        );
    };
    (@set $name:ident ($($parameters:tt)*) $hip:ident $action:expr) => {
        runtime_entry_points!(
            fn $name($hip: &Runtime, node: Handle, $($parameters)*) -> Result {
                $hip.set_node_action(node, $action?)
            }
        );
    };
    (@set_executable $name:ident ($($parameters:tt)*) $hip:ident $action:expr) => {
        runtime_entry_points!(
            fn $name($hip: &Runtime, executable: Handle, node: Handle, $($parameters)*) -> Result {
                $hip.set_step_action(executable, node, $action?)
            }
        );
    };
}

node_functions! {
    [hipGraphAddNode, hipGraphNodeSetParams; hipGraphExecNodeSetParams]
    (parameters: Out<hipGraphNodeParams>) => |hip| any_action(hip, parameters);

    [hipGraphAddKernelNode, hipGraphKernelNodeSetParams; hipGraphExecKernelNodeSetParams]
    (parameters: In<hipKernelNodeParams>) => |hip| parameters.get()?.action(hip);

    [hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams; hipGraphExecMemcpyNodeSetParams]
    (parameters: In<hipMemcpy3DParms>) => |hip| parameters.get()?.action(hip);

    [hipDrvGraphAddMemcpyNode, hipDrvGraphMemcpyNodeSetParams; hipDrvGraphExecMemcpyNodeSetParams]
    (parameters: In<HIP_MEMCPY3D>) => |hip| hip.copy_action(driver_copy(parameters)?);

    [hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D; hipGraphExecMemcpyNodeSetParams1D]
    (target: u64, source: u64, size: u64, kind: CopyKind) => |hip| hip.copy_action(linear(target, source, size, kind));

    [hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol]
    (symbol: u64, source: u64, size: u64, offset: u64, kind: CopyKind)
        => |hip| hip.copy_action(to_symbol(hip, symbol, source, size, offset, kind)?);

    [hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol]
    (target: u64, symbol: u64, size: u64, offset: u64, kind: CopyKind)
        => |hip| hip.copy_action(from_symbol(hip, target, symbol, size, offset, kind)?);

    [hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams; hipGraphExecMemsetNodeSetParams]
    (parameters: In<hipMemsetParams>) => |hip| parameters.get()?.action(hip);

    [hipDrvGraphAddMemsetNode; hipDrvGraphExecMemsetNodeSetParams]
    (parameters: In<hipMemsetParams>) => |hip| driver_fill(hip, parameters);

    [hipGraphAddHostNode, hipGraphHostNodeSetParams; hipGraphExecHostNodeSetParams]
    (parameters: In<hipHostNodeParams>) => |hip| parameters.get()?.action(hip);

    [hipGraphAddChildGraphNode; hipGraphExecChildGraphNodeSetParams]
    (child: Handle) => |hip| Result::Ok(Action::Child(child));

    [hipGraphAddEmptyNode]
    () => |hip| Result::Ok(Action::Empty);

    [hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent; hipGraphExecEventRecordNodeSetEvent]
    (event: Handle) => |hip| event_action(hip, event, Action::Record);

    [hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent; hipGraphExecEventWaitNodeSetEvent]
    (event: Handle) => |hip| event_action(hip, event, Action::Wait);

    [hipGraphAddMemAllocNode]
    (parameters: Out<hipMemAllocNodeParams>) => |hip| parameters.update(|it| allocation_action(hip, it));

    [hipGraphAddMemFreeNode]
    (address: u64) => |hip| hip.graph_memory_at(address).map(Action::Free);

    [hipGraphAddBatchMemOpNode, hipGraphBatchMemOpNodeSetParams; hipGraphExecBatchMemOpNodeSetParams]
    (parameters: In<hipBatchMemOpNodeParams>) => |hip| parameters.get()?.action(hip);
}

runtime_entry_points!(
    fn hipGraphExecMemcpyNodeSetParamsToSymbol(
        hip: &Runtime,
        executable: Handle,
        node: Handle,
        symbol: u64,
        source: u64,
        size: u64,
        offset: u64,
        kind: CopyKind,
    ) -> Result {
        set_symbol_step(hip, executable, node, to_symbol(hip, symbol, source, size, offset, kind))
    }

    fn hipGraphExecMemcpyNodeSetParamsFromSymbol(
        hip: &Runtime,
        executable: Handle,
        node: Handle,
        target: u64,
        symbol: u64,
        size: u64,
        offset: u64,
        kind: CopyKind,
    ) -> Result {
        set_symbol_step(hip, executable, node, from_symbol(hip, target, symbol, size, offset, kind))
    }

    fn hipGraphNodeGetType(hip: &Runtime, node: Handle, node_type: Out<u32>) -> Result {
        node_type.set(hip.node_action(node)?.node_type())
    }

    fn hipGraphKernelNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<hipKernelNodeParams>) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipGraphMemcpyNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<hipMemcpy3DParms>) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipGraphMemsetNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<hipMemsetParams>) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipGraphHostNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<hipHostNodeParams>) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipGraphMemAllocNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<hipMemAllocNodeParams>) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipGraphBatchMemOpNodeGetParams(
        hip: &Runtime,
        node: Handle,
        parameters: Out<hipBatchMemOpNodeParams>,
    ) -> Result {
        get_parameters(hip, node, parameters)
    }

    fn hipDrvGraphMemcpyNodeGetParams(hip: &Runtime, node: Handle, parameters: Out<HIP_MEMCPY3D>) -> Result {
        let Action::Copy(request) = hip.node_action(node)? else { return Err(other_type()) };
        parameters.set(driver_parameters(hip.as_driver_copy(&request)?))
    }

    fn hipGraphChildGraphNodeGetGraph(hip: &Runtime, node: Handle, graph: Out<Handle>) -> Result {
        let Action::Child(child) = hip.node_action(node)? else { return Err(other_type()) };
        graph.set(child)
    }

    fn hipGraphEventRecordNodeGetEvent(hip: &Runtime, node: Handle, result: Out<Handle>) -> Result {
        let Action::Record(event) = hip.node_action(node)? else { return Err(other_type()) };
        result.set(event.handle)
    }

    fn hipGraphEventWaitNodeGetEvent(hip: &Runtime, node: Handle, result: Out<Handle>) -> Result {
        let Action::Wait(event) = hip.node_action(node)? else { return Err(other_type()) };
        result.set(event.handle)
    }

    fn hipGraphMemFreeNodeGetParams(hip: &Runtime, node: Handle, address: Out<u64>) -> Result {
        let Action::Free(memory) = hip.node_action(node)? else { return Err(other_type()) };
        address.set(memory.allocation.address)
    }

    fn hipGraphKernelNodeGetAttribute(hip: &Runtime, node: Handle, attribute: u32, value: Out<i32>) -> Result {
        let attributes = hip.kernel_attributes(node)?;
        match attribute {
            abi::hipLaunchAttributeAccessPolicyWindow => value.cast().set(attributes.access_policy),
            abi::hipLaunchAttributeCooperative => value.set(attributes.cooperative),
            abi::hipLaunchAttributePriority => value.set(attributes.priority),
            _ => Err(Error::invalid("the attribute is unknown")),
        }
    }

    fn hipGraphKernelNodeSetAttribute(hip: &Runtime, node: Handle, attribute: u32, value: In<i32>) -> Result {
        let (mut attributes, [lowest, highest]) = (hip.kernel_attributes(node)?, Stream::PRIORITIES);
        match (attribute, value.get()?) {
            (abi::hipLaunchAttributeAccessPolicyWindow, _) => {
                attributes.access_policy = checked_policy(value.cast().get()?)?
            }
            (abi::hipLaunchAttributeCooperative, cooperative) => attributes.cooperative = cooperative,
            (abi::hipLaunchAttributePriority, priority) if (highest..=lowest).contains(&priority) => {
                attributes.priority = priority
            }
            _ => return Err(Error::invalid("the attribute is unknown, or its value out of range")),
        }
        hip.set_kernel_attributes(node, attributes)
    }

    fn hipGraphKernelNodeCopyAttributes(hip: &Runtime, source: Handle, target: Handle) -> Result {
        hip.set_kernel_attributes(target, hip.kernel_attributes(source)?)
    }
);

fn get_parameters<T: NodeParameters>(hip: &Runtime, node: Handle, parameters: Out<T>) -> Result {
    parameters.fill(|| T::of(hip, node, hip.node_action(node)?)?.ok_or_else(other_type))
}

/// No GPU has a window of more than 0 bytes.
fn checked_policy(policy: hipAccessPolicyWindow) -> Result<hipAccessPolicyWindow> {
    let is_sound = (0.0..=1.0).contains(&policy.hitRatio) && policy.missProp != abi::hipAccessPropertyPersisting;
    require(is_sound && policy.num_bytes == 0, "the GPU has no such access policy").map(|()| policy)
}

fn other_type() -> Error {
    Error::invalid("the node is of another type")
}

/// An executable graph cannot change a copy's direction, so an impossible one gives the same error as any other.
fn set_symbol_step(hip: &Runtime, executable: Handle, node: Handle, request: Result<CopyRequest>) -> Result {
    let request = request.map_err(|error| match error.status {
        Status::InvalidMemcpyDirection => error.with_status(Status::InvalidValue),
        _ => error,
    });
    hip.set_step_action(executable, node, hip.copy_action(request?)?)
}
