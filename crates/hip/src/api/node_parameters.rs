//! The structs that describe a node, and the actions that they stand for.

use std::sync::Arc;

use abi::{HIP_MEMSET_NODE_PARAMS6, dim3, hipBatchMemOpNodeParams, hipGraphNodeParams, hipGraphNodeParams_variant};
use abi::{hipHostNodeParams, hipKernelNodeParams, hipMemAllocNodeParams, hipMemcpy3DParms, hipMemsetParams};
use runtime::memory::FillRequest;
use runtime::stream::Event;
use runtime::{Action, Error, Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::copy_box::{volume_copy, volume_parameters};
use super::launch::{Given, shape};
use super::stream::{batched_operation, value_operations};
use crate::pointer::{In, Out, host_function};

pub trait NodeParameters: Copy + std::fmt::Debug {
    fn action(self, hip: &Runtime) -> Result<Action>;

    /// Gives `None` if the node does something else.
    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>>;
}

impl NodeParameters for hipKernelNodeParams {
    fn action(self, hip: &Runtime) -> Result<Action> {
        require(self.func != 0, "the kernel is null")?;
        let function = hip.any_function(self.func, hip.current_gpu())?;
        let given = Given::either(In::of_field(self.kernelParams), In::of_field(self.extra))?;
        let shape = shape(self.gridDim, self.blockDim, self.sharedMemBytes.into());
        hip.prepare_launch(function, self.func, shape, &given).map(Action::Kernel)
    }

    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Kernel(launch) = action else { return Ok(None) };
        let offsets = launch.function.layout.parameters.iter().map(|parameter| parameter.offset);
        Ok(Some(Self {
            blockDim: dim3::of(launch.block),
            func: launch.key,
            gridDim: dim3::of(launch.blocks()),
            kernelParams: hip.lend(node, &launch.arguments, offsets)?.1,
            sharedMemBytes: launch.dynamic_lds,
            ..Self::default()
        }))
    }
}

impl NodeParameters for hipMemcpy3DParms {
    fn action(self, hip: &Runtime) -> Result<Action> {
        hip.copy_action(volume_copy(self))
    }

    fn of(hip: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Copy(request) = action else { return Ok(None) };
        Ok(Some(volume_parameters(hip.as_volume_copy(&request)?)))
    }
}

impl NodeParameters for hipMemsetParams {
    fn action(self, hip: &Runtime) -> Result<Action> {
        let Self { dst, elementSize, height, pitch, value, width, .. } = self;
        hip.fill_action(FillRequest::planar(dst, pitch, [width, height], elementSize, value))
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Fill(FillRequest { target, extent: [width, height, _], element_bytes, value }) = action else {
            return Ok(None);
        };
        let (dst, pitch) = (target.address, target.row_pitch);
        Ok(Some(Self { dst, elementSize: element_bytes, height, pitch, value, width, ..Self::default() }))
    }
}

impl NodeParameters for hipHostNodeParams {
    fn action(self, _: &Runtime) -> Result<Action> {
        host_function(self).checked().map(Action::Host)
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Host(host) = action else { return Ok(None) };
        Ok(Some(Self { function: host.function.map_or(0, |function| function as usize as u64), userData: host.data }))
    }
}

impl NodeParameters for hipMemAllocNodeParams {
    fn action(self, hip: &Runtime) -> Result<Action> {
        let access = In::of_field(self.accessDescs);
        hip.create_graph_memory(self.poolProps, access.list(self.accessDescCount as usize)?, self.bytesize)
            .map(Action::Allocate)
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Allocate(memory) = action else { return Ok(None) };
        Ok(Some(Self {
            poolProps: memory.properties,
            accessDescs: memory.access_list.0,
            accessDescCount: memory.access_list.1 as u64,
            bytesize: memory.allocation.size,
            dptr: memory.allocation.address,
        }))
    }
}

impl NodeParameters for hipBatchMemOpNodeParams {
    fn action(self, hip: &Runtime) -> Result<Action> {
        hip.context(self.ctx).or_status(Status::InvalidValue)?;
        hip.value_action(value_operations(In::of_field(self.paramArray), self.count, self.flags)?)
    }

    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Values(operations) = action else { return Ok(None) };
        let operations: Vec<_> = operations.iter().map(batched_operation).collect();
        let (start, _) = hip.lend(node, bytemuck::cast_slice(&operations), std::iter::empty())?;
        let ctx = hip.primary(hip.current_gpu()).handle;
        Ok(Some(Self { ctx, count: operations.len() as u32, paramArray: start, ..Self::default() }))
    }
}

/// Before HIP 7, the driver-style functions had a struct of their own.
pub fn driver_fill(hip: &Runtime, parameters: In<hipMemsetParams>) -> Result<Action> {
    if hip.major >= 7 {
        return parameters.get()?.action(hip);
    }
    let HIP_MEMSET_NODE_PARAMS6 { dst, pitch, value, elementSize, width, height } = parameters.cast().get()?;
    hip.fill_action(FillRequest::planar(dst, pitch, [width, height], elementSize, value))
}

pub fn event_action(hip: &Runtime, event: Handle, make: fn(Arc<Event>) -> Action) -> Result<Action> {
    hip.event(event).or_status(Status::InvalidValue).map(make)
}

pub fn any_action(hip: &Runtime, parameters: Out<hipGraphNodeParams>) -> Result<Action> {
    let hipGraphNodeParams { kind, variant, .. } = parameters.input().get()?;
    match kind {
        abi::hipGraphNodeTypeKernel => variant.kernel().action(hip),
        abi::hipGraphNodeTypeMemcpy => variant.memcpy().copyParams.action(hip),
        abi::hipGraphNodeTypeMemset => variant.memset().action(hip),
        abi::hipGraphNodeTypeHost => variant.host().action(hip),
        abi::hipGraphNodeTypeGraph => Ok(Action::Child(variant.graph().graph)),
        abi::hipGraphNodeTypeEmpty => Ok(Action::Empty),
        abi::hipGraphNodeTypeWaitEvent => event_action(hip, variant.eventWait().event, Action::Wait),
        abi::hipGraphNodeTypeEventRecord => event_action(hip, variant.eventRecord().event, Action::Record),
        abi::hipGraphNodeTypeExtSemaphoreSignal | abi::hipGraphNodeTypeExtSemaphoreWait => {
            Err(Status::NotSupported.because("external semaphores are not supported").announced())
        }
        abi::hipGraphNodeTypeMemAlloc => parameters.update(|parameters| {
            let mut allocation = variant.alloc();
            let action = allocation_action(hip, &mut allocation);
            parameters.variant = hipGraphNodeParams_variant::from_alloc(allocation);
            action
        }),
        abi::hipGraphNodeTypeMemFree => hip.graph_memory_at(variant.free().dptr).map(Action::Free),
        _ => Err(Error::invalid("the type of node is unknown")),
    }
}

/// Also puts the address in the parameters.
pub fn allocation_action(hip: &Runtime, parameters: &mut hipMemAllocNodeParams) -> Result<Action> {
    let action = parameters.action(hip);
    parameters.dptr = if let Ok(Action::Allocate(memory)) = &action { memory.allocation.address } else { 0 };
    action
}
