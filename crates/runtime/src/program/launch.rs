//! Checking a launch and taking its arguments.

use std::sync::Arc;

use codeobj::ArgumentKind;
use platform::program::{GridSync, Grids};

use super::{Function, KernelLaunch};
use crate::stream::{Stream, Synchronise, Work};
use crate::{Action, Error, Result, Runtime, Status, require};

#[derive(Clone, Copy, Debug)]
pub struct LaunchConfiguration {
    /// In work-items.
    pub grid: [u64; 3],
    pub block: [u32; 3],
    /// The blocks of a cluster, if the program has asked for clusters.
    pub cluster: Option<[u32; 3]>,
    pub dynamic_lds: u64,
}

/// The program's arguments to a kernel.
pub trait Arguments {
    /// Fills `bytes` with the argument of this index, which lies at this offset of the segment.
    fn read(&self, index: usize, offset: usize, bytes: &mut [u8]) -> Result;
}

impl LaunchConfiguration {
    pub fn of_blocks(blocks: [u32; 3], block: [u32; 3], dynamic_lds: u64) -> Self {
        Self {
            grid: std::array::from_fn(|axis| u64::from(blocks[axis]) * u64::from(block[axis])),
            block,
            cluster: None,
            dynamic_lds,
        }
    }

    pub fn block_size(&self) -> u64 {
        self.block.iter().fold(1, |size, &along| size.saturating_mul(along.into()))
    }
}

pub fn cooperative(mut launch: Box<KernelLaunch>) -> Result<Box<KernelLaunch>> {
    let fits = launch.workgroups() <= launch.resident_workgroups().into();
    Status::CooperativeLaunchTooLarge.unless(fits, "the workgroups cannot all be resident at once")?;
    launch.grid_sync = Some(GridSync::Alone);
    Ok(launch)
}

/// The blocks of a cluster: those that were asked for, or else those that the kernel is built for.
pub fn cluster_of(function: &Function, asked: Option<[u32; 3]>) -> Result<[u32; 3]> {
    let (built, architecture) = (function.metadata.cluster, function.model.architecture);
    let cluster = asked.or(built).unwrap_or([1; 3]);
    if !architecture.allows_cluster(cluster) {
        let most = architecture.max_cluster_size();
        return Err(Status::InvalidClusterSize.because(format!("the cluster is empty, or has more blocks than {most}")));
    }
    Status::InvalidClusterSize
        .unless(built.is_none_or(|it| it == cluster), "the kernel is built for other clusters")?;
    Ok(cluster)
}

impl Runtime {
    pub fn prepare_launch(
        &self,
        function: Arc<Function>,
        key: u64,
        shape: LaunchConfiguration,
        given: &dyn Arguments,
    ) -> Result<Box<KernelLaunch>> {
        let LaunchConfiguration { grid, block, cluster, mut dynamic_lds } = shape;
        Status::InvalidConfiguration.unless(
            grid.iter().all(|&size| size <= u32::MAX.into()),
            "the grid has 2^32 work-items or more along an axis",
        )?;
        let bad_shape = self.since_hip_7(Status::InvalidConfiguration, Status::InvalidValue);
        bad_shape.unless(!grid.contains(&0), "the grid or the block is empty")?;
        Status::InvalidConfiguration.unless(!block.contains(&0), "the block is empty")?;
        bad_shape
            .unless(shape.block_size() <= target::Gpu::MAX_WORKGROUP_SIZE.into(), "the block has over 1024 threads")?;
        if shape.block_size() > function.max_block_size().into() {
            let (name, size, bound) = (&function.metadata.name, shape.block_size(), function.max_block_size());
            let reason = format!("kernel {name} was launched with {size} threads in a block, but built for {bound}");
            return Err(Status::LaunchFailure.because(reason).announced());
        }
        let grid = grid.map(|size| size as u32);
        let block = std::array::from_fn(|axis| block[axis].min(grid[axis]));
        let is_uniform = (0..3).all(|axis| grid[axis].is_multiple_of(block[axis]));
        require(is_uniform || !function.metadata.uniform_workgroup_size, "the kernel needs a grid of whole blocks")?;

        let cluster = cluster_of(&function, cluster)?;
        let divides = |axis: usize| grid[axis].is_multiple_of(block[axis] * cluster[axis]);
        Status::InvalidClusterSize
            .unless(cluster == [1; 3] || (0..3).all(divides), "the grid is not made of whole clusters")?;

        let mut launch = Box::new(KernelLaunch { key, grid, block, cluster, ..KernelLaunch::single(function) });
        let KernelLaunch { function, arguments, .. } = &mut *launch;
        function.layout.clear(arguments);
        for (index, parameter) in function.layout.parameters.iter().enumerate() {
            let bytes = &mut arguments[parameter.offset as usize..][..parameter.size as usize];
            given.read(index, parameter.offset as usize, bytes)?;
            if let (ArgumentKind::DynamicLds { align }, Some(word)) = (parameter.kind, bytes.first_chunk_mut()) {
                let fixed = u64::from(function.metadata.descriptor.lds_bytes());
                let start = (fixed + dynamic_lds.min(u32::MAX.into())).next_multiple_of(align.max(1).into());
                dynamic_lds = start + u64::from(u32::from_le_bytes(*word)) - fixed;
                *word = (start as u32).to_le_bytes();
            }
        }
        let (fixed, most) =
            (function.metadata.descriptor.lds_bytes(), function.model.multiprocessor.lds_bytes_per_workgroup);
        if dynamic_lds.saturating_add(fixed.into()) > most.into() {
            let name = &function.metadata.name;
            let error = Error::invalid(format!(
                "kernel {name} needs {fixed} + {dynamic_lds} bytes of LDS, and may have {most}"
            ));
            // What the compiler has allowed is too much only for a card, so no program expects this error.
            return Err(if fixed > most { error.announced() } else { error });
        }
        launch.dynamic_lds = dynamic_lds as u32;
        Ok(launch)
    }

    /// Cooperative launches can also synchronise with each other. `flags` may waive the wait before and the wait after.
    pub fn launch_on_several_gpus(&self, mut launches: Vec<(Stream, Box<KernelLaunch>)>, flags: u32) -> Result {
        const NO_WAIT_BEFORE: u32 = abi::hipCooperativeLaunchMultiDeviceNoPreSync;
        const NO_WAIT_AFTER: u32 = abi::hipCooperativeLaunchMultiDeviceNoPostSync;
        require(flags <= NO_WAIT_BEFORE | NO_WAIT_AFTER, "the flags are unknown")?;
        let streams: Vec<_> = launches.iter().map(|&(stream, _)| stream).collect();
        let is_first_on_gpu =
            |(index, stream): (usize, &Stream)| streams[..index].iter().all(|it| it.gpu != stream.gpu);
        Status::InvalidDevice.unless(streams.iter().enumerate().all(is_first_on_gpu), "two streams share a device")?;

        let sizes = launches.iter().map(|(_, launch)| launch.work_items()).collect();
        let grids = Arc::new(Grids::new(self.current_gpu(), sizes)?);
        for (index, (_, launch)) in (0..).zip(&mut launches) {
            launch.grid_sync = launch.grid_sync.as_ref().map(|_| GridSync::Among(grids.clone(), index));
        }
        if flags & NO_WAIT_BEFORE == 0 {
            streams.iter().for_each(Stream::drain);
        }
        // No launch may wait for its own end, since it may need the others.
        for (stream, launch) in launches {
            if self.is_captured(&stream)? {
                self.graphs.capture(&stream, Action::Kernel(launch))?;
            } else {
                stream.push(Work::Kernel(launch), Synchronise::Never);
            }
        }
        if flags & NO_WAIT_AFTER == 0 {
            streams.iter().for_each(Stream::drain);
            streams.iter().try_for_each(|stream| stream.gpu.outcome())?;
        }
        Ok(())
    }
}
