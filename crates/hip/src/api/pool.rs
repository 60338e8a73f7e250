//! Memory pools and stream-ordered allocation.

use std::os::fd::{IntoRawFd, RawFd};

use abi::{hipMemAccessDesc, hipMemLocation, hipMemPoolProps};
use runtime::memory::{IpcHandle, PoolAttribute};
use runtime::{Handle, Status, require};

use super::OrStatus;
use crate::boundary::runtime_entry_points;
use crate::descriptor;
use crate::pointer::{In, Out};

const DEVICE_MEMORY: u32 = abi::hipMemAllocationTypePinned;

runtime_entry_points!(
    fn hipMallocAsync(hip: &Runtime, address: Out<u64>, size: u64, stream: Handle) -> Result {
        address.fill(|| {
            let stream = hip.stream(stream).or_status(Status::InvalidHandle)?;
            hip.allocate_from_pool(&*hip.pool(hip.pool_choice(stream.gpu, DEVICE_MEMORY)?.current())?, size, &stream)
        })
    }

    fn hipMallocFromPoolAsync(hip: &Runtime, address: Out<u64>, size: u64, pool: Handle, stream: Handle) -> Result {
        address.fill(|| {
            hip.allocate_from_pool(&*hip.pool(pool)?, size, &hip.stream(stream).or_status(Status::InvalidHandle)?)
        })
    }

    fn hipFreeAsync(hip: &Runtime, address: u64, stream: Handle) -> Result {
        let stream = hip.stream(stream).or_status(Status::InvalidHandle)?;
        // rocSPARSE frees the null pointer that an empty allocation has given it, which HIP 6 refuses.
        if address == 0 && hip.major >= 7 { Ok(()) } else { hip.free_later(address, &stream) }
    }

    fn hipDeviceGetDefaultMemPool(hip: &Runtime, pool: Out<Handle>, device: i32) -> Result {
        pool.fill(|| Ok(hip.pool_choice(hip.gpu(device)?, DEVICE_MEMORY)?.default))
    }

    fn hipDeviceGetMemPool(hip: &Runtime, pool: Out<Handle>, device: i32) -> Result {
        pool.set(hip.pool_choice(hip.gpu(device).or_status(Status::InvalidValue)?, DEVICE_MEMORY)?.current())
    }

    fn hipDeviceSetMemPool(hip: &Runtime, device: i32, pool: Handle) -> Result {
        hip.set_current_pool(hip.gpu(device).or_status(Status::InvalidValue)?, DEVICE_MEMORY, &*hip.pool(pool)?)
    }

    fn hipMemGetDefaultMemPool(hip: &Runtime, pool: Out<Handle>, location: In<hipMemLocation>, kind: u32) -> Result {
        pool.set(hip.pool_choice(hip.gpu_at(location.get()?)?, kind)?.default)
    }

    fn hipMemGetMemPool(hip: &Runtime, pool: Out<Handle>, location: In<hipMemLocation>, kind: u32) -> Result {
        pool.set(hip.pool_choice(hip.gpu_at(location.get()?)?, kind)?.current())
    }

    fn hipMemSetMemPool(hip: &Runtime, location: In<hipMemLocation>, kind: u32, pool: Handle) -> Result {
        hip.set_current_pool(hip.gpu_at(location.get()?)?, kind, &*hip.pool(pool)?).or_status(Status::InvalidValue)
    }

    fn hipMemPoolCreate(hip: &Runtime, pool: Out<Handle>, properties: In<hipMemPoolProps>) -> Result {
        pool.fill(|| hip.create_pool(&properties.get()?))
    }

    fn hipMemPoolDestroy(hip: &Runtime, pool: Handle) -> Result {
        hip.destroy_pool(&hip.pool(pool)?)
    }

    fn hipMemPoolTrimTo(hip: &Runtime, pool: Handle, bytes: u64) -> Result {
        hip.pool(pool)?.trim_to(bytes);
        Ok(())
    }

    fn hipMemPoolGetAttribute(hip: &Runtime, pool: Handle, attribute: u32, value: Out<u64>) -> Result {
        let attribute = PoolAttribute::from_code(attribute)?;
        let found = hip.pool(pool)?.attribute(attribute);
        if attribute.is_switch() { value.cast().set(found as u32) } else { value.set(found) }
    }

    fn hipMemPoolSetAttribute(hip: &Runtime, pool: Handle, attribute: u32, value: In<u64>) -> Result {
        let attribute = PoolAttribute::from_code(attribute)?;
        let value = if attribute.is_switch() { (value.cast::<u32>().get()? != 0).into() } else { value.get()? };
        hip.pool(pool)?.set_attribute(attribute, value)
    }

    fn hipMemPoolGetAccess(hip: &Runtime, flags: Out<u32>, pool: Handle, location: In<hipMemLocation>) -> Result {
        flags.set(hip.pool(pool)?.access(hip.gpu_at(location.get()?)?))
    }

    fn hipMemPoolSetAccess(hip: &Runtime, pool: Handle, list: In<hipMemAccessDesc>, count: usize) -> Result {
        require(!list.is_null(), "the list is null")?;
        hip.set_pool_access(&*hip.pool(pool)?, list.list(count)?)
    }

    fn hipMemPoolExportToShareableHandle(
        hip: &Runtime,
        handle: Out<RawFd>,
        pool: Handle,
        handle_type: u32,
        flags: u32,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        handle.fill(|| Ok(descriptor::holding(&hip.export_pool(&*hip.pool(pool)?, handle_type)?)?.into_raw_fd()))
    }

    fn hipMemPoolImportFromShareableHandle(
        hip: &Runtime,
        pool: Out<Handle>,
        // A pointer in C, but it holds the descriptor itself, and programs leave rubbish in its upper half.
        handle: RawFd,
        handle_type: u32,
        flags: u32,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        pool.fill(|| hip.import_pool(&descriptor::contents(handle)?, handle_type))
    }

    fn hipMemPoolExportPointer(hip: &Runtime, handle: Out<IpcHandle>, address: u64) -> Result {
        handle.fill(|| hip.export_memory(address))
    }

    fn hipMemPoolImportPointer(hip: &Runtime, address: Out<u64>, pool: Handle, handle: In<IpcHandle>) -> Result {
        hip.pool(pool)?;
        address.fill(|| hip.import_pool_memory(&handle.get()?))
    }
);
