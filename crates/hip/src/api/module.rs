//! Modules, and what can be asked of kernels and variables.

use std::ffi::c_char;
use std::sync::Arc;

use runtime::Host;
use runtime::program::{Function, registry};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::device::{check_bank_size, check_cache_preference};
use crate::boundary::Plain;
use crate::boundary::runtime_entry_points;
use crate::host::CHost;
use crate::pointer::{Out, Text};

/// `hipFuncAttributes`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FunctionAttributes {
    binary_version: u32,
    cache_mode: u32,
    constant_bytes: u64,
    scratch_bytes: u64,
    dynamic_lds_limit: u32,
    max_block_size: u32,
    registers: u32,
    lds_carveout: u32,
    ptx_version: u32,
    lds_bytes: u64,
}

runtime_entry_points!(
    fn hipModuleLoad(hip: &Runtime, module: Out<Handle>, path: Text) -> Result {
        module.fill(|| hip.load_module_file(path.path()?))
    }

    fn hipModuleLoadData(hip: &Runtime, module: Out<Handle>, image: u64) -> Result {
        require(image != 0, "the image is null")?;
        module.fill(|| hip.load_module(&CHost.image_at(image)?))
    }

    fn hipModuleUnload(hip: &Runtime, module: Handle) -> Result {
        hip.unload_module(module)
    }

    fn hipModuleGetFunction(hip: &Runtime, function: Out<Handle>, module: Handle, name: Text) -> Result {
        let name = name.name()?;
        function.fill(|| Ok(hip.function_named(&*hip.module(module)?, &name)?.handle))
    }

    fn hipModuleGetFunctionCount(hip: &Runtime, count: Out<u32>, module: Handle) -> Result {
        count.fill(|| Ok(hip.module(module)?.kernel_names()?.len() as u32))
    }

    fn hipLibraryEnumerateKernels(hip: &Runtime, kernels: Out<Handle>, room: u32, library: Handle) -> Result {
        let program = hip.module(library)?;
        let names = program.kernel_names()?.into_iter().take(room as usize);
        kernels.set_list(names.map(|name| Ok(hip.function_named(&program, &name)?.handle)).collect::<Result<Vec<_>>>()?)
    }

    fn hipKernelGetLibrary(hip: &Runtime, library: Out<Handle>, kernel: Handle) -> Result {
        library.fill(|| hip.module_of(&*hip.function(kernel)?))
    }

    fn hipKernelGetName(hip: &Runtime, name: Out<*const c_char>, kernel: Handle) -> Result {
        name.fill(|| Ok(hip.function(kernel)?.name.as_ptr()))
    }

    fn hipModuleGetGlobal(hip: &Runtime, address: Out<u64>, size: Out<u64>, module: Handle, name: Text) -> Result {
        let name = name.name()?;
        require(!address.is_null() || !size.is_null(), "both results are null")?;
        let variable = hip.module(module)?.variable(&name)?;
        address.offer(variable.start);
        size.offer(variable.end - variable.start);
        Ok(())
    }

    fn hipGetSymbolAddress(hip: &Runtime, address: Out<u64>, symbol: u64) -> Result {
        address.fill(|| Ok(hip.registered_variable(symbol)?.start))
    }

    fn hipGetSymbolSize(hip: &Runtime, size: Out<u64>, symbol: u64) -> Result {
        size.fill(|| hip.registered_variable(symbol).map(|variable| variable.end - variable.start))
    }

    fn hipGetFuncBySymbol(hip: &Runtime, function: Out<Handle>, key: u64) -> Result {
        function.set(hip.registered_function(key, hip.current_gpu())?.handle)
    }

    fn hipKernelNameRef(hip: &Runtime, function: Handle) -> Result<Plain<*const c_char>> {
        Ok(Plain(hip.function(function)?.name.as_ptr()))
    }

    fn hipKernelNameRefByPtr(_hip: &Runtime, key: u64, _stream: Handle) -> Result<Plain<*const c_char>> {
        Ok(Plain(registry::kernel_name(key).unwrap_or(0) as *const c_char))
    }

    fn hipFuncGetAttributes(hip: &Runtime, attributes: Out<FunctionAttributes>, key: u64) -> Result {
        attributes.fill(|| Ok(FunctionAttributes::of(hip, &*kernel(hip, key)?)))
    }

    /// `attribute` is a `hipFunction_attribute`.
    fn hipFuncGetAttribute(hip: &Runtime, value: Out<u32>, attribute: u32, function: Handle) -> Result {
        value.fill(|| {
            let it = FunctionAttributes::of(hip, &*hip.function(function)?);
            let sizes = [it.lds_bytes, it.constant_bytes, it.scratch_bytes].map(|size| size as u32);
            let rest =
                [it.registers, it.ptx_version, it.binary_version, it.cache_mode, it.dynamic_lds_limit, it.lds_carveout];
            let mut values = [it.max_block_size].into_iter().chain(sizes).chain(rest);
            values.nth(attribute as usize).ok_or_else(|| Error::invalid("the attribute is unknown"))
        })
    }

    fn hipFuncSetAttribute(hip: &Runtime, key: u64, attribute: u32, value: i32) -> Result {
        const DYNAMIC_LDS_LIMIT: u32 = 8;
        const LDS_CARVEOUT: u32 = 9;
        let function = kernel(hip, key)?;
        match attribute {
            DYNAMIC_LDS_LIMIT => function.set_dynamic_lds_limit(value),
            LDS_CARVEOUT => require((-1..=100).contains(&value), "the value is not a percentage"),
            _ => Err(Error::invalid("the attribute is unknown")),
        }
    }

    fn hipFuncSetCacheConfig(hip: &Runtime, key: u64, preference: u32) -> Result {
        kernel(hip, key).and(check_cache_preference(preference))
    }

    fn hipFuncSetSharedMemConfig(hip: &Runtime, key: u64, bank_size: u32) -> Result {
        kernel(hip, key).and(check_bank_size(bank_size))
    }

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

fn kernel(hip: &Runtime, key: u64) -> Result<Arc<Function>> {
    hip.any_function(key, hip.current_gpu())
}

fn module_kernel(hip: &Runtime, function: Handle) -> Result<Arc<Function>> {
    hip.function(function).or_status(Status::InvalidValue)
}

fn resident_blocks(blocks: Out<u32>, function: Result<Arc<Function>>, block_size: i32, lds: u64, flags: u32) -> Result {
    blocks.fill(|| {
        let function = function?;
        require(block_size > 0 && flags <= 1, "the block is empty, or the flags are unknown")?;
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
    require(!blocks.is_null() && !block_size.is_null() && flags <= 1, "a pointer is null, or the flags are unknown")?;
    let shape = function?.best_shape(limit, lds);
    blocks.set(shape.0).and(block_size.set(shape.1))
}

impl FunctionAttributes {
    fn of(hip: &Runtime, function: &Function) -> Self {
        let (major, minor, _) = hip.configuration().target.gpu.version();
        Self {
            binary_version: major * 10 + minor,
            cache_mode: 0,
            constant_bytes: 0,
            scratch_bytes: function.metadata.descriptor.scratch_bytes().into(),
            dynamic_lds_limit: function.dynamic_lds_limit(),
            max_block_size: function.max_block_size(),
            registers: function.metadata.vgprs,
            lds_carveout: 0,
            ptx_version: major * 10 + minor,
            lds_bytes: function.metadata.descriptor.lds_bytes().into(),
        }
    }
}
