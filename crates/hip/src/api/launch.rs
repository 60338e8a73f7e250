//! Launching kernels.

use abi::{HIP_LAUNCH_CONFIG, dim3, hipFunctionLaunchParams, hipLaunchAttribute, hipLaunchConfig_t, hipLaunchParams};
use runtime::Action;
use runtime::program::{Arguments, KernelLaunch, LaunchConfiguration, cooperative};
use runtime::stream::Stream;
use runtime::thread::{Stack, empty_stack};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::OrStatus;
use crate::boundary::entry_points;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// A pointer to each argument.
pub(super) type Parameters = In<In<u8>>;

/// What `<<<…>>>` sets aside while the arguments are evaluated.
struct Configuration {
    blocks: dim3,
    block: dim3,
    lds: u64,
    stream: Handle,
    /// From `hipSetupArgument`.
    arguments: Vec<u8>,
}

thread_local! {
    static CONFIGURATIONS: Stack<Configuration> = const { empty_stack() };
}

entry_points!(
    fn __hipPushCallConfiguration(blocks: dim3, block: dim3, lds: u64, stream: Handle) -> Result {
        CONFIGURATIONS
            .with_borrow_mut(|stack| stack.push(Configuration { blocks, block, lds, stream, arguments: Vec::new() }));
        Ok(())
    }

    fn __hipPopCallConfiguration(blocks: Out<dim3>, block: Out<dim3>, lds: Out<u64>, stream: Out<Handle>) -> Result {
        let top = pop_configuration()?;
        blocks.set(top.blocks).and(block.set(top.block)).and(lds.set(top.lds)).and(stream.set(top.stream))
    }

    fn hipSetupArgument(argument: In<u8>, size: usize, offset: usize) -> Result {
        require(offset.saturating_add(size) as u64 <= codeobj::limits::KERNARG_BYTES, "the argument lies too far out")?;
        CONFIGURATIONS.with_borrow_mut(|stack| {
            let arguments = &mut stack.last_mut().ok_or_else(not_configured)?.arguments;
            arguments.resize(arguments.len().max(offset + size), 0);
            argument.list(size).map(|bytes| arguments[offset..][..size].copy_from_slice(bytes))
        })
    }
);

runtime_entry_points!(
    fn hipLaunchKernel(
        hip: &Runtime,
        key: u64,
        blocks: dim3,
        block: dim3,
        parameters: Parameters,
        lds: u64,
        stream: Handle,
    ) -> Result {
        let (stream, launch) = by_key(hip, key, shape(blocks, block, lds), &Given::Each(parameters), stream)?;
        hip.submit(&stream, Action::Kernel(launch))
    }

    fn hipExtLaunchKernel(
        hip: &Runtime,
        key: u64,
        blocks: dim3,
        block: dim3,
        parameters: Parameters,
        lds: u64,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) -> Result {
        submit_timed(hip, by_key(hip, key, shape(blocks, block, lds), &Given::Each(parameters), stream)?, start, stop)
    }

    fn hipLaunchByPtr(hip: &Runtime, key: u64) -> Result {
        let Configuration { blocks, block, lds, stream, arguments } = pop_configuration()?;
        let (stream, launch) = by_key(hip, key, shape(blocks, block, lds), &Given::SetUp(arguments), stream)?;
        hip.submit(&stream, Action::Kernel(launch))
    }

    fn hipLaunchKernelExC(hip: &Runtime, config: In<hipLaunchConfig_t>, key: u64, parameters: Parameters) -> Result {
        let config = config.get()?;
        let cluster = cluster_among(In::of_field(config.attrs), config.numAttrs)?;
        let shape = LaunchConfiguration { cluster, ..shape(config.gridDim, config.blockDim, config.dynamicSmemBytes) };
        let prepared = by_key(hip, key, shape, &Given::Each(parameters), config.stream)?;
        submit_with(hip, prepared, In::of_field(config.attrs), config.numAttrs)
    }

    fn hipLaunchCooperativeKernel(
        hip: &Runtime,
        key: u64,
        blocks: dim3,
        block: dim3,
        parameters: Parameters,
        lds: u32,
        stream: Handle,
    ) -> Result {
        hip.stream(stream)?;
        let shape = shape(blocks, block, lds.into());
        Status::InvalidConfiguration
            .unless(shape.block_size() <= target::Gpu::MAX_WORKGROUP_SIZE.into(), "the block is too large")?;
        let most_lds = hip.configuration().target.gpu.multiprocessor.lds_bytes_per_workgroup;
        Status::CooperativeLaunchTooLarge.unless(lds <= most_lds, "the block needs too much LDS")?;
        let (stream, launch) = by_key(hip, key, shape, &Given::Each(parameters), stream)?;
        hip.submit(&stream, Action::Kernel(cooperative(launch)?))
    }

    fn hipModuleLaunchKernel(
        hip: &Runtime,
        function: Handle,
        blocks_x: u32,
        blocks_y: u32,
        blocks_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: u32,
        stream: Handle,
        parameters: Parameters,
        extra: Extra,
    ) -> Result {
        let is_short = hip.major >= 7 || blocks_y.max(blocks_z) <= 1 << 16;
        require(blocks_x <= i32::MAX as u32 && is_short, "the grid has too many blocks")?;
        let shape =
            LaunchConfiguration::of_blocks([blocks_x, blocks_y, blocks_z], [block_x, block_y, block_z], lds.into());
        let (stream, launch) = by_handle(hip, function, shape, Given::either(parameters, extra), stream)?;
        hip.submit(&stream, Action::Kernel(launch))
    }

    /// Its grid counts work-items, not blocks.
    fn hipExtModuleLaunchKernel(
        hip: &Runtime,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: u64,
        stream: Handle,
        parameters: Parameters,
        extra: Extra,
        start: Handle,
        stop: Handle,
    ) -> Result {
        let shape = LaunchConfiguration {
            grid: [grid_x, grid_y, grid_z].map(u64::from),
            block: [block_x, block_y, block_z],
            cluster: None,
            dynamic_lds: lds,
        };
        submit_timed(hip, by_handle(hip, function, shape, Given::either(parameters, extra), stream)?, start, stop)
    }

    fn hipDrvLaunchKernelEx(
        hip: &Runtime,
        config: In<HIP_LAUNCH_CONFIG>,
        function: Handle,
        parameters: Parameters,
        extra: Extra,
    ) -> Result {
        let config = config.get()?;
        let blocks = [config.gridDimX, config.gridDimY, config.gridDimZ];
        let block = [config.blockDimX, config.blockDimY, config.blockDimZ];
        let cluster = cluster_among(In::of_field(config.attrs), config.numAttrs)?;
        let shape = LaunchConfiguration::of_blocks(blocks, block, config.sharedMemBytes.into());
        let shape = LaunchConfiguration { cluster, ..shape };
        let prepared = by_handle(hip, function, shape, Given::either(parameters, extra), config.hStream)?;
        submit_with(hip, prepared, In::of_field(config.attrs), config.numAttrs)
    }

    fn hipModuleLaunchCooperativeKernel(
        hip: &Runtime,
        function: Handle,
        blocks_x: u32,
        blocks_y: u32,
        blocks_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: u32,
        stream: Handle,
        parameters: Parameters,
    ) -> Result {
        let shape =
            LaunchConfiguration::of_blocks([blocks_x, blocks_y, blocks_z], [block_x, block_y, block_z], lds.into());
        let (stream, launch) = by_handle(hip, function, shape, Ok(Given::Each(parameters)), stream)?;
        hip.submit(&stream, Action::Kernel(cooperative(launch)?))
    }

    fn hipExtLaunchMultiKernelMultiDevice(
        hip: &Runtime,
        launches: In<hipLaunchParams>,
        count: u32,
        flags: u32,
    ) -> Result {
        on_several_gpus(hip, launches, count, flags, |launch| one_of_several(hip, launch))
    }

    fn hipLaunchCooperativeKernelMultiDevice(
        hip: &Runtime,
        launches: In<hipLaunchParams>,
        count: u32,
        flags: u32,
    ) -> Result {
        on_several_gpus(hip, launches, count, flags, |launch| one_of_several(hip, launch).and_then(all_resident))
    }

    fn hipModuleLaunchCooperativeKernelMultiDevice(
        hip: &Runtime,
        launches: In<hipFunctionLaunchParams>,
        count: u32,
        flags: u32,
    ) -> Result {
        on_several_gpus(hip, launches, count, flags, |launch| {
            let blocks = [launch.gridDimX, launch.gridDimY, launch.gridDimZ];
            let block = [launch.blockDimX, launch.blockDimY, launch.blockDimZ];
            check_one_of_several(block, launch.hStream)?;
            let shape = LaunchConfiguration::of_blocks(blocks, block, launch.sharedMemBytes.into());
            let given = Given::Each(In::of_field(launch.kernelParams));
            by_handle(hip, launch.function, shape, Ok(given), launch.hStream).and_then(all_resident)
        })
    }
);

/// Markers, each followed by a value: a buffer that holds all the arguments, and its size.
pub(super) type Extra = In<In<u8>>;

pub(super) enum Given {
    Each(Parameters),
    Packed(In<u8>),
    SetUp(Vec<u8>),
}

impl Given {
    pub(super) fn either(parameters: Parameters, extra: Extra) -> Result<Self> {
        if extra.is_null() {
            return Ok(Self::Each(parameters));
        }
        require(parameters.is_null(), "the arguments are given twice")?;
        let has = |index, marker| extra.element(index).get().is_ok_and(|it| it.address() == marker);
        require(has(0, 1) && has(2, 2) && has(4, 3), "extra is not a buffer, its size and the end marker")?;
        extra.element(1).get().map(Self::Packed)
    }
}

impl Arguments for Given {
    fn read(&self, index: usize, offset: usize, bytes: &mut [u8]) -> Result {
        let source = match self {
            Self::Each(pointers) => pointers.element(index).get()?,
            Self::Packed(buffer) => buffer.element(offset),
            Self::SetUp(all) => {
                let argument =
                    all.get(offset..offset + bytes.len()).ok_or_else(|| Error::invalid("an argument is missing"))?;
                bytes.copy_from_slice(argument);
                return Ok(());
            }
        };
        source.list(bytes.len()).map(|argument| bytes.copy_from_slice(argument))
    }
}

type Prepared = (Stream, Box<KernelLaunch>);

pub(super) fn shape(blocks: dim3, block: dim3, lds: u64) -> LaunchConfiguration {
    LaunchConfiguration::of_blocks(blocks.to_array(), block.to_array(), lds)
}

fn launch_stream(hip: &Runtime, stream: Handle) -> Result<Stream> {
    let found = hip.stream(stream);
    if hip.major >= 7 { found } else { found.or_status(Status::InvalidValue) }
}

fn by_key(hip: &Runtime, key: u64, shape: LaunchConfiguration, given: &Given, stream: Handle) -> Result<Prepared> {
    let stream = launch_stream(hip, stream)?;
    Ok((stream, hip.prepare_launch(hip.any_function(key, stream.gpu)?, key, shape, given)?))
}

fn by_handle(
    hip: &Runtime,
    function: Handle,
    shape: LaunchConfiguration,
    given: Result<Given>,
    stream: Handle,
) -> Result<Prepared> {
    Ok((launch_stream(hip, stream)?, hip.prepare_launch(hip.function(function)?, function, shape, &given?)?))
}

fn all_resident((stream, launch): Prepared) -> Result<Prepared> {
    Ok((stream, cooperative(launch)?))
}

/// Either event may be null.
fn submit_timed(hip: &Runtime, (stream, launch): Prepared, start: Handle, stop: Handle) -> Result {
    let record =
        |event| (event != 0).then(|| hip.event(event).map(Action::Record)).transpose().or_status(Status::InvalidValue);
    let actions = [record(start)?, Some(Action::Kernel(launch)), record(stop)?];
    actions.into_iter().flatten().try_for_each(|action| hip.submit(&stream, action))
}

fn on_several_gpus<T: Copy>(
    hip: &Runtime,
    launches: In<T>,
    count: u32,
    flags: u32,
    prepare: impl Fn(&T) -> Result<Prepared>,
) -> Result {
    require((1..=hip.gpus().len()).contains(&(count as usize)), "there are no launches, or more than devices")?;
    hip.launch_on_several_gpus(launches.list(count as usize)?.iter().map(prepare).collect::<Result<_>>()?, flags)
}

fn check_one_of_several(block: [u32; 3], stream: Handle) -> Result {
    Status::InvalidConfiguration.unless(!block.contains(&0), "the block is empty")?;
    Status::InvalidHandle.unless(stream != 0, "each launch needs a stream, which names its device")
}

fn one_of_several(hip: &Runtime, launch: &hipLaunchParams) -> Result<Prepared> {
    check_one_of_several(launch.blockDim.to_array(), launch.stream)?;
    let shape = shape(launch.gridDim, launch.blockDim, launch.sharedMem);
    by_key(hip, launch.func, shape, &Given::Each(In::of_field(launch.args)), launch.stream)
}

/// The attributes that are not looked at are only hints.
fn submit_with(
    hip: &Runtime,
    (stream, mut launch): Prepared,
    attributes: In<hipLaunchAttribute>,
    count: u32,
) -> Result {
    for attribute in attributes.list(count as usize)? {
        if attribute.id == abi::hipLaunchAttributeCooperative && attribute.val.cooperative() != 0 {
            launch = cooperative(launch)?;
        }
    }
    hip.submit(&stream, Action::Kernel(launch))
}

/// The blocks of a cluster, if an attribute gives them.
pub(super) fn cluster_among(attributes: In<hipLaunchAttribute>, count: u32) -> Result<Option<[u32; 3]>> {
    let given = attributes.list(count as usize)?.iter().rfind(|it| it.id == abi::hipLaunchAttributeClusterDimension);
    Ok(given.map(|it| bytemuck::pod_read_unaligned::<dim3>(&it.val.pad()[..size_of::<dim3>()]).to_array()))
}

fn not_configured() -> Error {
    Status::MissingConfiguration.because("no launch has been configured")
}

fn pop_configuration() -> Result<Configuration> {
    CONFIGURATIONS.with_borrow_mut(|stack| stack.pop()).ok_or_else(not_configured)
}
