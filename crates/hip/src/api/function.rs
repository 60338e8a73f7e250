//! A kernel's attributes.

use std::sync::Arc;

use runtime::program::Function;
use runtime::{Error, Handle, Result, Runtime, require};

use super::device::{check_bank_size, check_cache_preference};
use crate::boundary::runtime_entry_points;
use crate::pointer::Out;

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
            DYNAMIC_LDS_LIMIT => hip.set_dynamic_lds_limit(&function, value),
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
);

pub(super) fn kernel(hip: &Runtime, key: u64) -> Result<Arc<Function>> {
    hip.any_function(key, hip.current_gpu())
}

impl FunctionAttributes {
    fn of(hip: &Runtime, function: &Function) -> Self {
        let (major, minor, _) = hip.configuration().target.gpu.version();
        Self {
            binary_version: major * 10 + minor,
            cache_mode: 0,
            constant_bytes: 0,
            scratch_bytes: function.metadata.descriptor.scratch_bytes().into(),
            dynamic_lds_limit: hip.dynamic_lds_limit(function),
            max_block_size: function.max_block_size(),
            registers: function.metadata.vgprs,
            lds_carveout: 0,
            ptx_version: major * 10 + minor,
            lds_bytes: function.metadata.descriptor.lds_bytes().into(),
        }
    }
}
