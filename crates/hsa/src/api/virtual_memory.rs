//! Reserving addresses, and mapping memory at them.

use std::os::fd::IntoRawFd;

use device::Permission;
use platform::Handle;

use crate::Error;
use crate::boundary::{In, Out, entry_points};
use crate::constants::*;
use crate::status::require;

/// `hsa_amd_memory_access_desc_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    permission: u32,
    agent: Handle,
}

fn is_registered(flags: u64) -> bool {
    flags & u64::from(HSA_AMD_VMEM_ADDRESS_NO_REGISTER) == 0
}

entry_points!(
    fn hsa_amd_vmem_address_reserve(hsa: &Hsa, address: Out<u64>, size: u64, hint: u64, flags: u64) -> Result {
        address.fill(|| hsa.reserve(size, 0, hint, is_registered(flags)))
    }

    fn hsa_amd_vmem_address_reserve_align(
        hsa: &Hsa,
        address: Out<u64>,
        size: u64,
        hint: u64,
        alignment: u64,
        flags: u64,
    ) -> Result {
        address.fill(|| hsa.reserve(size, alignment, hint, is_registered(flags)))
    }

    fn hsa_amd_vmem_address_free(hsa: &Hsa, address: u64, size: u64) -> Result {
        hsa.free_addresses(address, size)
    }

    fn hsa_amd_vmem_handle_create(
        hsa: &Hsa,
        pool: Handle,
        size: u64,
        kind: u32,
        _flags: u64,
        handle: Out<Handle>,
    ) -> Result {
        require(kind <= MEMORY_TYPE_PINNED, "the type is unknown")?;
        handle.fill(|| hsa.create_backing(hsa.pool(pool)?, size, kind))
    }

    fn hsa_amd_vmem_handle_release(hsa: &Hsa, handle: Handle) -> Result {
        Ok(hsa.platform.release_backing(hsa.backing(handle)?.handle)?)
    }

    fn hsa_amd_vmem_retain_alloc_handle(hsa: &Hsa, handle: Out<Handle>, address: u64) -> Result {
        handle.fill(|| Ok(hsa.platform.retain_backing(hsa.mapping_at(address)?)))
    }

    fn hsa_amd_vmem_get_alloc_properties_from_handle(
        hsa: &Hsa,
        handle: Handle,
        pool: Out<Handle>,
        kind: Out<u32>,
    ) -> Result {
        hsa.backing_properties(handle).and_then(|found| pool.set(found.0.handle()).and(kind.set(found.1)))
    }

    fn hsa_amd_vmem_export_shareable_handle(hsa: &Hsa, descriptor: Out<i32>, handle: Handle, _flags: u64) -> Result {
        descriptor.fill(|| Ok(hsa.backing(handle)?.backing.export()?.into_raw_fd()))
    }

    fn hsa_amd_vmem_import_shareable_handle(hsa: &Hsa, descriptor: i32, handle: Out<Handle>) -> Result {
        handle.fill(|| hsa.import_backing(descriptor))
    }

    fn hsa_amd_vmem_map(hsa: &Hsa, address: u64, size: u64, offset: u64, handle: Handle, _flags: u64) -> Result {
        require(offset == 0, "as in AMD's runtime, the offset must be 0")?;
        Ok(hsa.platform.map(address, size, handle)?)
    }

    fn hsa_amd_vmem_unmap(hsa: &Hsa, address: u64, size: u64) -> Result {
        hsa.mapping_at(address).and_then(|_| Ok(hsa.platform.unmap(address, size)?))
    }

    fn hsa_amd_vmem_set_access(hsa: &Hsa, address: u64, size: u64, list: In<Access>, count: usize) -> Result {
        require(count != 0, "the list is empty")?;
        hsa.mapping_at(address)?;
        for access in list.list(count)? {
            let permission = match access.permission {
                HSA_ACCESS_PERMISSION_NONE => Permission::None,
                HSA_ACCESS_PERMISSION_RO => Permission::Read,
                HSA_ACCESS_PERMISSION_WO | HSA_ACCESS_PERMISSION_RW => Permission::ReadWrite,
                _ => return Err(Error::invalid("the permission is unknown")),
            };
            let gpu = hsa.agent(access.agent)?.gpu();
            require(gpu.is_some() || !hsa.platform.device.has_channels(), "the host cannot reach a card's memory")?;
            hsa.platform.set_access(address, size, gpu, permission)?;
        }
        Ok(())
    }

    fn hsa_amd_vmem_get_access(hsa: &Hsa, address: u64, permission: Out<u32>, agent: Handle) -> Result {
        hsa.mapping_at(address)?;
        permission.set(match hsa.platform.access(address, hsa.agent(agent)?.gpu())? {
            Permission::None => HSA_ACCESS_PERMISSION_NONE,
            Permission::Read => HSA_ACCESS_PERMISSION_RO,
            Permission::ReadWrite => HSA_ACCESS_PERMISSION_RW,
        })
    }
);
