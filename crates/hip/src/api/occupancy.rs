//! How many of a kernel's blocks fit on a GPU.

use std::sync::Arc;

use abi::hipLaunchConfig_t;
use runtime::program::{Function, cluster_of};
use runtime::{Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::function::kernel;
use super::launch::{cluster_among, shape};
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

runtime_entry_points!(
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
        hip: &Runtime,
        blocks: Out<u32>,
        key: u64,
        block_size: i32,
        lds: u64,
    ) -> Result {
        resident_blocks(blocks, kernel(hip, key), block_size, lds, 0)
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        hip: &Runtime,
        blocks: Out<u32>,
        key: u64,
        block_size: i32,
        lds: u64,
        flags: u32,
    ) -> Result {
        resident_blocks(blocks, kernel(hip, key), block_size, lds, flags)
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        hip: &Runtime,
        blocks: Out<u32>,
        function: Handle,
        block_size: i32,
        lds: u64,
    ) -> Result {
        resident_blocks(blocks, module_kernel(hip, function), block_size, lds, 0)
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        hip: &Runtime,
        blocks: Out<u32>,
        function: Handle,
        block_size: i32,
        lds: u64,
        flags: u32,
    ) -> Result {
        resident_blocks(blocks, module_kernel(hip, function), block_size, lds, flags)
    }

    fn hipOccupancyMaxPotentialBlockSize(
        hip: &Runtime,
        blocks: Out<u32>,
        block_size: Out<u32>,
        key: u64,
        lds: u64,
        limit: u32,
    ) -> Result {
        best_shape(blocks, block_size, kernel(hip, key), lds, limit, 0)
    }

    fn hipModuleOccupancyMaxPotentialBlockSize(
        hip: &Runtime,
        blocks: Out<u32>,
        block_size: Out<u32>,
        function: Handle,
        lds: u64,
        limit: u32,
    ) -> Result {
        best_shape(blocks, block_size, module_kernel(hip, function), lds, limit, 0)
    }

    fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        hip: &Runtime,
        blocks: Out<u32>,
        block_size: Out<u32>,
        function: Handle,
        lds: u64,
        limit: u32,
        flags: u32,
    ) -> Result {
        best_shape(blocks, block_size, module_kernel(hip, function), lds, limit, flags)
    }

    fn hipOccupancyMaxActiveClusters(
        hip: &Runtime,
        clusters: Out<u32>,
        key: u64,
        config: In<hipLaunchConfig_t>,
    ) -> Result {
        let config = config.get()?;
        let cluster = cluster_among(In::of_field(config.attrs), config.numAttrs)?;
        let block_size = shape(config.gridDim, config.blockDim, 0).block_size().min(u32::MAX.into()) as u32;
        require(block_size > 0, "the block is empty")?;
        let function = kernel(hip, key)?;
        let blocks =
            function.resident_blocks(block_size, config.dynamicSmemBytes) * function.model.multiprocessor_count();
        clusters.set(blocks / cluster_of(&function, cluster)?.iter().product::<u32>())
    }

    fn hipOccupancyMaxPotentialClusterSize(
        hip: &Runtime,
        size: Out<u32>,
        key: u64,
        config: In<hipLaunchConfig_t>,
    ) -> Result {
        let function = config.get().and(kernel(hip, key))?;
        let built = function.metadata.cluster.map(|_| cluster_of(&function, None)).transpose()?;
        size.set(built.map_or(function.model.architecture.max_cluster_size(), |cluster| cluster.iter().product()))
    }

    fn hipOccupancyAvailableDynamicSMemPerBlock(
        hip: &Runtime,
        lds: Out<u64>,
        key: u64,
        blocks: i32,
        block_size: i32,
    ) -> Result {
        lds.fill(|| Ok(kernel(hip, key)?.available_dynamic_lds(blocks.max(0) as u32, block_size.max(0) as u32)?.into()))
    }
);

fn module_kernel(hip: &Runtime, function: Handle) -> Result<Arc<Function>> {
    hip.function(function).or_status(Status::InvalidValue)
}

fn resident_blocks(blocks: Out<u32>, function: Result<Arc<Function>>, block_size: i32, lds: u64, flags: u32) -> Result {
    blocks.fill(|| {
        let function = function?;
        require(
            block_size > 0 && flags <= abi::hipOccupancyDisableCachingOverride,
            "the block is empty, or the flags are unknown",
        )?;
        Ok(function.resident_blocks(block_size as u32, lds))
    })
}

fn best_shape(
    blocks: Out<u32>,
    block_size: Out<u32>,
    function: Result<Arc<Function>>,
    lds: u64,
    limit: u32,
    flags: u32,
) -> Result {
    require(
        !blocks.is_null() && !block_size.is_null() && flags <= abi::hipOccupancyDisableCachingOverride,
        "a pointer is null, or the flags are unknown",
    )?;
    let shape = function?.best_shape(limit, lds);
    blocks.set(shape.0).and(block_size.set(shape.1))
}
