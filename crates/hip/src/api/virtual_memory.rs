//! Virtual memory management.

use std::os::fd::{IntoRawFd, RawFd};

use abi::{hipMemAccessDesc, hipMemAllocationProp, hipMemLocation};
use runtime::{Handle, Result, require};

use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

runtime_entry_points!(
    fn hipMemGetAllocationGranularity(
        hip: &Runtime,
        bytes: Out<u64>,
        properties: In<hipMemAllocationProp>,
        option: u32,
    ) -> Result {
        require(option <= abi::hipMemAllocationGranularityRecommended, "the option is unknown")?;
        bytes.set(hip.granularity(&properties.get()?)?)
    }

    fn hipMemAddressReserve(
        hip: &Runtime,
        address: Out<u64>,
        size: u64,
        alignment: u64,
        hint: u64,
        flags: u64,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        address.fill(|| hip.reserve_addresses(size, alignment, hint))
    }

    fn hipMemAddressFree(hip: &Runtime, address: u64, size: u64) -> Result {
        hip.free_addresses(address, size)
    }

    fn hipMemCreate(
        hip: &Runtime,
        handle: Out<Handle>,
        size: u64,
        properties: In<hipMemAllocationProp>,
        flags: u64,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        handle.fill(|| hip.create_backing(size, &properties.get()?))
    }

    fn hipMemRelease(hip: &Runtime, handle: Handle) -> Result {
        hip.release_backing(handle)
    }

    fn hipMemRetainAllocationHandle(hip: &Runtime, handle: Out<Handle>, address: u64) -> Result {
        handle.fill(|| hip.retain_backing_at(address))
    }

    fn hipMemGetAllocationPropertiesFromHandle(
        hip: &Runtime,
        properties: Out<hipMemAllocationProp>,
        handle: Handle,
    ) -> Result {
        properties.set(hip.backing_properties(handle)?)
    }

    fn hipMemMap(hip: &Runtime, address: u64, size: u64, offset: u64, handle: Handle, flags: u64) -> Result {
        require(offset == 0 && flags == 0, "the offset or the flags are not 0")?;
        hip.map(address, size, handle)
    }

    fn hipMemUnmap(hip: &Runtime, address: u64, size: u64) -> Result {
        hip.unmap(address, size)
    }

    fn hipMemSetAccess(hip: &Runtime, address: u64, size: u64, list: In<hipMemAccessDesc>, count: usize) -> Result {
        hip.set_access(address, size, list.list(count)?)
    }

    fn hipMemGetAccess(hip: &Runtime, flags: Out<u64>, location: In<hipMemLocation>, address: u64) -> Result {
        flags.set(hip.access(address, location.get()?)?.into())
    }

    fn hipMemExportToShareableHandle(
        hip: &Runtime,
        shared: Out<RawFd>,
        handle: Handle,
        handle_type: u32,
        flags: u64,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        shared.fill(|| Ok(hip.export_backing(handle, handle_type)?.into_raw_fd()))
    }

    fn hipMemImportFromShareableHandle(
        hip: &Runtime,
        handle: Out<Handle>,
        shared: In<RawFd>,
        handle_type: u32,
    ) -> Result {
        handle.fill(|| hip.import_backing(descriptor(shared)?, handle_type))
    }
);

/// Some releases of AMD's runtime take the descriptor cast to a pointer, and some its address.
fn descriptor(handle: In<RawFd>) -> Result<RawFd> {
    const MOST_DESCRIPTORS: u64 = 1 << 20;
    if (1..MOST_DESCRIPTORS).contains(&handle.address()) { Ok(handle.address() as RawFd) } else { handle.get() }
}
