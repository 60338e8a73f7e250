//! A kernel's attributes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use abi::hipFuncAttributes;
use runtime::program::Function;
use runtime::{Error, Handle, Result, Runtime, require};

use super::device::{check_bank_size, check_cache_preference};
use crate::boundary::runtime_entry_points;
use crate::pointer::Out;

const OF_CLUSTERS: RangeInclusive<u32> =
    abi::hipFuncAttributeClusterDimMustBeSet..=abi::hipFuncAttributeClusterSchedulingPolicyPreference;

runtime_entry_points!(
    fn hipFuncGetAttributes(hip: &Runtime, attributes: Out<hipFuncAttributes>, key: u64) -> Result {
        attributes.fill(|| Ok(attributes_of(hip, &*kernel(hip, key)?)))
    }

    /// `attribute` is a `hipFunction_attribute`.
    fn hipFuncGetAttribute(hip: &Runtime, value: Out<i32>, attribute: u32, function: Handle) -> Result {
        value.fill(|| attribute_of(hip, &*hip.function(function)?, attribute))
    }

    fn hipFuncSetAttribute(hip: &Runtime, key: u64, attribute: u32, value: i32) -> Result {
        set_attribute(hip, &*kernel(hip, key)?, attribute, value)
    }

    fn hipFuncSetCacheConfig(hip: &Runtime, key: u64, preference: u32) -> Result {
        kernel(hip, key).and(check_cache_preference(preference))
    }

    fn hipKernelGetAttribute(hip: &Runtime, value: Out<i32>, attribute: u32, kernel: Handle, device: i32) -> Result {
        value.fill(|| attribute_of(hip, &*library_kernel(hip, kernel, device)?, attribute))
    }

    fn hipKernelSetAttribute(hip: &Runtime, attribute: u32, value: i32, kernel: Handle, device: i32) -> Result {
        require(kernel != 0, "the kernel is null")?;
        set_attribute(hip, &*library_kernel(hip, kernel, device)?, attribute, value)
    }

    fn hipKernelSetAttributeForDevice(
        hip: &Runtime,
        kernel: Handle,
        attribute: u32,
        value: i32,
        device: i32,
    ) -> Result {
        set_attribute(hip, &*library_kernel(hip, kernel, device)?, attribute, value)
    }

    fn hipKernelSetCacheConfig(hip: &Runtime, kernel: Handle, preference: u32, device: i32) -> Result {
        library_kernel(hip, kernel, device).and(check_cache_preference(preference))
    }

    fn hipKernelGetParamInfo(hip: &Runtime, kernel: Handle, index: usize, offset: Out<u64>, size: Out<u64>) -> Result {
        require(kernel != 0, "the kernel is null")?;
        let function = hip.function(kernel)?;
        let parameter =
            function.layout.parameters.get(index).ok_or_else(|| Error::invalid("there is no such parameter"))?;
        offset.set(parameter.offset.into()).map(|()| size.offer(parameter.size.into()))
    }

    fn hipFuncSetSharedMemConfig(hip: &Runtime, key: u64, bank_size: u32) -> Result {
        kernel(hip, key).and(check_bank_size(bank_size))
    }
);

pub(super) fn kernel(hip: &Runtime, key: u64) -> Result<Arc<Function>> {
    hip.any_function(key, hip.current_gpu())
}

/// The GPUs are all alike, so a kernel has the same attributes on each.
fn library_kernel(hip: &Runtime, kernel: Handle, device: i32) -> Result<Arc<Function>> {
    let function = hip.function(kernel)?;
    hip.gpu(device).map(|_| function)
}

fn attributes_of(hip: &Runtime, function: &Function) -> hipFuncAttributes {
    let (major, minor, _) = hip.configuration().target.gpu.version();
    hipFuncAttributes {
        binaryVersion: (major * 10 + minor) as i32,
        localSizeBytes: function.metadata.descriptor.scratch_bytes().into(),
        maxDynamicSharedSizeBytes: hip.dynamic_lds_limit(function) as i32,
        maxThreadsPerBlock: function.max_block_size() as i32,
        numRegs: function.metadata.vgprs as i32,
        ptxVersion: (major * 10 + minor) as i32,
        sharedSizeBytes: function.metadata.descriptor.lds_bytes().into(),
        ..Default::default()
    }
}

fn attribute_of(hip: &Runtime, function: &Function, attribute: u32) -> Result<i32> {
    let all = attributes_of(hip, function);
    Ok(match attribute {
        abi::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => all.maxThreadsPerBlock,
        abi::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => all.sharedSizeBytes as i32,
        abi::HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => all.constSizeBytes as i32,
        abi::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => all.localSizeBytes as i32,
        abi::HIP_FUNC_ATTRIBUTE_NUM_REGS => all.numRegs,
        abi::HIP_FUNC_ATTRIBUTE_PTX_VERSION => all.ptxVersion,
        abi::HIP_FUNC_ATTRIBUTE_BINARY_VERSION => all.binaryVersion,
        abi::HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => all.cacheModeCA,
        abi::HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => all.maxDynamicSharedSizeBytes,
        abi::HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => all.preferredShmemCarveout,
        _ if OF_CLUSTERS.contains(&attribute) => cluster_attribute(function, attribute),
        _ => return Err(Error::invalid("the attribute is unknown")),
    })
}

/// After the first come the width, the height and the depth that the kernel is built for.
fn cluster_attribute(function: &Function, attribute: u32) -> i32 {
    let axis = (attribute - OF_CLUSTERS.start()).wrapping_sub(1) as usize;
    function.metadata.cluster.and_then(|cluster| cluster.get(axis).copied()).unwrap_or(0) as i32
}

/// `hipFuncAttribute` and `hipFunction_attribute` have the same numbers for what can be set.
fn set_attribute(hip: &Runtime, function: &Function, attribute: u32, value: i32) -> Result {
    match attribute {
        abi::hipFuncAttributeMaxDynamicSharedMemorySize => hip.set_dynamic_lds_limit(function, value),
        abi::hipFuncAttributePreferredSharedMemoryCarveout => {
            require((-1..=100).contains(&value), "the value is not a percentage")
        }
        _ if OF_CLUSTERS.contains(&attribute) => {
            // The last two only allow large clusters, and say where they should go.
            let is_hint = attribute >= OF_CLUSTERS.end() - 1 && function.model.architecture.max_cluster_size() > 1;
            let stays = value == cluster_attribute(function, attribute);
            require(is_hint || stays, "only a kernel's code or its launch can ask for clusters, on a GPU that has them")
        }
        _ => Err(Error::invalid("the attribute is unknown, or cannot be set")),
    }
}
