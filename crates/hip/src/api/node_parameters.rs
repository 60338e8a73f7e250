//! The structs that describe a node, and the actions that they stand for.

use runtime::memory::{Access, Copy3D, CopyRequest, FillRequest, PoolProperties};
use runtime::{Action, HostFunction};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::launch::{Extra, Given, Parameters, shape};
use super::stream::BatchedOperation;
use super::{Dim3, OrStatus};
use crate::pointer::{In, Out};

pub trait NodeParameters: Copy + std::fmt::Debug {
    fn action(self, hip: &Runtime) -> Result<Action>;

    /// Gives `None` if the node does something else.
    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>>;
}

/// `hipKernelNodeParams`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KernelParameters {
    block: Dim3,
    extra: Extra,
    key: u64,
    blocks: Dim3,
    parameters: Parameters,
    lds: u32,
}

/// `hipMemsetParams`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillParameters {
    address: u64,
    element_bytes: u32,
    height: u64,
    pitch: u64,
    value: u32,
    width: u64,
}

/// `HIP_MEMSET_NODE_PARAMS`, which HIP 7 has dropped for `hipMemsetParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DriverFillParameters {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    size: [u64; 2],
}

/// `hipMemAllocNodeParams`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AllocationParameters {
    properties: PoolProperties,
    access: In<Access>,
    access_count: usize,
    size: u64,
    /// A result.
    pub address: u64,
}

/// `hipBatchMemOpNodeParams`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BatchParameters {
    context: Handle,
    count: u32,
    operations: In<BatchedOperation>,
    flags: u32,
}

impl NodeParameters for KernelParameters {
    fn action(self, hip: &Runtime) -> Result<Action> {
        require(self.key != 0, "the kernel is null")?;
        let (function, given) =
            (hip.any_function(self.key, hip.current_gpu())?, Given::either(self.parameters, self.extra)?);
        hip.prepare_launch(function, self.key, shape(self.blocks, self.block, self.lds.into()), &given)
            .map(Action::Kernel)
    }

    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Kernel(launch) = action else { return Ok(None) };
        let (_, pointers) =
            hip.lend(node, &launch.arguments, launch.function.parameters().map(|parameter| parameter.offset))?;
        let (extra, parameters) = (In::for_program(0), In::for_program(pointers));
        let (block, blocks) = (Dim3(launch.block), Dim3(launch.blocks()));
        Ok(Some(Self { block, extra, key: launch.key, blocks, parameters, lds: launch.dynamic_lds }))
    }
}

impl NodeParameters for Copy3D {
    fn action(self, hip: &Runtime) -> Result<Action> {
        hip.copy_action(CopyRequest::Volume(self))
    }

    fn of(hip: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Copy(request) = action else { return Ok(None) };
        hip.as_volume_copy(&request).map(Some)
    }
}

impl NodeParameters for FillParameters {
    fn action(self, hip: &Runtime) -> Result<Action> {
        let Self { address, element_bytes, height, pitch, value, width } = self;
        hip.fill_action(FillRequest::planar(address, pitch, [width, height], element_bytes, value))
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Fill(FillRequest { target, extent: [width, height, _], element_bytes, value }) = action else {
            return Ok(None);
        };
        Ok(Some(Self { address: target.address, element_bytes, height, pitch: target.row_pitch, value, width }))
    }
}

impl NodeParameters for HostFunction {
    fn action(self, _: &Runtime) -> Result<Action> {
        self.checked().map(Action::Host)
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        Ok(if let Action::Host(function) = action { Some(function) } else { None })
    }
}

impl NodeParameters for AllocationParameters {
    fn action(self, hip: &Runtime) -> Result<Action> {
        hip.create_graph_memory(self.properties, self.access.list(self.access_count)?, self.size).map(Action::Allocate)
    }

    fn of(_: &Runtime, _: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Allocate(memory) = action else { return Ok(None) };
        let (access, access_count) = (In::for_program(memory.access_list.0), memory.access_list.1);
        let (size, address) = (memory.allocation.size, memory.allocation.address);
        Ok(Some(Self { properties: memory.properties, access, access_count, size, address }))
    }
}

impl NodeParameters for BatchParameters {
    fn action(self, hip: &Runtime) -> Result<Action> {
        hip.context(self.context).or_status(Status::InvalidValue)?;
        hip.value_action(BatchedOperation::read_all(self.operations, self.count, self.flags)?)
    }

    fn of(hip: &Runtime, node: Handle, action: Action) -> Result<Option<Self>> {
        let Action::Values(operations) = action else { return Ok(None) };
        let words: Vec<_> = operations.iter().map(BatchedOperation::words).collect();
        let (start, _) = hip.lend(node, bytemuck::cast_slice(&words), std::iter::empty())?;
        let (context, count) = (hip.primary(hip.current_gpu()).handle, operations.len() as u32);
        Ok(Some(Self { context, count, operations: In::for_program(start), flags: 0 }))
    }
}

pub fn driver_fill(hip: &Runtime, parameters: In<DriverFillParameters>) -> Result<Action> {
    if hip.major >= 7 {
        return parameters.cast::<FillParameters>().get()?.action(hip);
    }
    let DriverFillParameters { address, pitch, value, element_bytes, size } = parameters.get()?;
    hip.fill_action(FillRequest::planar(address, pitch, size, element_bytes, value))
}

pub fn event_action(
    hip: &Runtime,
    event: Handle,
    make: fn(std::sync::Arc<runtime::stream::Event>) -> Action,
) -> Result<Action> {
    hip.event(event).or_status(Status::InvalidValue).map(make)
}

/// `hipGraphNodeParams`: a type, and from its third word the parameters of that type.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct AnyParameters(Out<u64>);

impl AnyParameters {
    pub fn action(self, hip: &Runtime) -> Result<Action> {
        let (node_type, rest) = (self.0.input().cast::<u32>().get()?, self.rest().input());
        match node_type {
            0 => rest.cast::<KernelParameters>().get()?.action(hip),
            1 => rest.element(2).cast::<Copy3D>().get()?.action(hip),
            2 => rest.cast::<FillParameters>().get()?.action(hip),
            3 => rest.cast::<HostFunction>().get()?.action(hip),
            4 => rest.get().map(Action::Child),
            5 => Ok(Action::Empty),
            6 => event_action(hip, rest.get()?, Action::Wait),
            7 => event_action(hip, rest.get()?, Action::Record),
            8 | 9 => Err(Status::NotSupported.because("external semaphores are not supported").announced()),
            10 => allocation_action(hip, self.rest().cast()),
            11 => hip.graph_memory_at(rest.get()?).map(Action::Free),
            _ => Err(Error::invalid("the type of node is unknown")),
        }
    }

    fn rest(self) -> Out<u64> {
        self.0.element(2)
    }
}

/// Also tells the program the address.
pub fn allocation_action(hip: &Runtime, parameters: Out<AllocationParameters>) -> Result<Action> {
    parameters.update(|parameters| {
        let action = parameters.action(hip);
        parameters.address = if let Ok(Action::Allocate(memory)) = &action { memory.allocation.address } else { 0 };
        action
    })
}
