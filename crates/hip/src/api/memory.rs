//! Allocating and freeing.

use abi::{hipExtent, hipPitchedPtr};
use device::Placement;
use runtime::memory::{IpcHandle, Kind};
use runtime::{Result, Runtime, require};

use crate::boundary::runtime_entry_points;
use crate::pointer::Out;

runtime_entry_points!(
    fn hipMalloc(hip: &Runtime, address: Out<u64>, size: u64) -> Result {
        allocate(hip, address, size, Placement::Device, 0)
    }

    fn hipExtMallocWithFlags(hip: &Runtime, address: Out<u64>, size: u64, flags: u32) -> Result {
        const SIGNAL: u32 = abi::hipMallocSignalMemory;
        require(
            flags <= abi::hipDeviceMallocContiguous && (flags != SIGNAL || size == 8),
            "the flags are unknown, or a signal is not 8 bytes",
        )?;
        allocate(hip, address, size, if flags == SIGNAL { Placement::Pinned } else { Placement::Device }, flags)
    }

    fn hipHostMalloc(hip: &Runtime, address: Out<u64>, size: u64, flags: u32) -> Result {
        const BOTH_COHERENT_AND_NOT: u32 = abi::hipHostMallocCoherent | abi::hipHostMallocNonCoherent;
        address.set(0)?;
        require(flags & BOTH_COHERENT_AND_NOT != BOTH_COHERENT_AND_NOT, "the flags contradict each other")?;
        allocate(hip, address, size, Placement::Pinned, flags)
    }

    fn hipHostAlloc(hip: &Runtime, address: Out<u64>, size: u64, flags: u32) -> Result {
        const KNOWN: u32 = abi::hipHostAllocPortable | abi::hipHostAllocMapped | abi::hipHostAllocWriteCombined;
        let known = if hip.major >= 7 { KNOWN | abi::hipHostMallocUncached } else { KNOWN };
        require(flags & !known == 0, "a flag is unknown")?;
        allocate(hip, address, size, Placement::Pinned, flags)
    }

    fn hipMallocHost(hip: &Runtime, address: Out<u64>, size: u64) -> Result {
        allocate(hip, address, size, Placement::Pinned, 0)
    }

    fn hipMallocManaged(hip: &Runtime, address: Out<u64>, size: u64, flags: u32) -> Result {
        require(
            size > 0 && matches!(flags, abi::hipMemAttachGlobal | abi::hipMemAttachHost),
            "the size is 0, or the flags are unknown",
        )?;
        allocate(hip, address, size, Placement::Managed, 0)
    }

    fn hipMallocPitch(hip: &Runtime, address: Out<u64>, pitch: Out<u64>, width: u64, height: u64) -> Result {
        allocate_rows(hip, address, pitch, [width, height, 1])
    }

    fn hipMemAllocPitch(
        hip: &Runtime,
        address: Out<u64>,
        pitch: Out<u64>,
        width: u64,
        height: u64,
        element_bytes: u32,
    ) -> Result {
        require(
            width > 0 && height > 0 && matches!(element_bytes, 4 | 8 | 16),
            "a size is 0, or the element's is odd",
        )?;
        allocate_rows(hip, address, pitch, [width, height, 1])
    }

    fn hipMalloc3D(hip: &Runtime, pointer: Out<hipPitchedPtr>, extent: hipExtent) -> Result {
        let hipExtent { width: xsize, height: ysize, .. } = extent;
        pointer.fill(|| {
            hip.allocate_pitched(extent.to_array()).map(|(ptr, pitch)| hipPitchedPtr { ptr, pitch, xsize, ysize })
        })
    }

    fn hipFree(hip: &Runtime, address: u64) -> Result {
        hip.free(address)
    }

    fn hipMemGetInfo(hip: &Runtime, free: Out<u64>, total: Out<u64>) -> Result {
        free.offer(hip.current_gpu().free_bytes());
        total.offer(hip.current_gpu().total_bytes());
        Ok(())
    }

    fn hipHostRegister(hip: &Runtime, address: u64, size: u64, flags: u32) -> Result {
        hip.register_host_memory(address, size, flags)
    }

    fn hipHostUnregister(hip: &Runtime, address: u64) -> Result {
        hip.unregister_host_memory(address)
    }

    fn hipHostGetDevicePointer(hip: &Runtime, on_device: Out<u64>, address: u64, flags: u32) -> Result {
        require(flags == 0, "the flags are not 0")?;
        on_device.set(hip.known(address).map(|_| address)?)
    }

    fn hipHostGetFlags(hip: &Runtime, flags: Out<u32>, address: u64) -> Result {
        let allocation = hip.known(address)?;
        require(matches!(allocation.kind, Kind::Pinned | Kind::Managed), "HIP did not allocate it on the host")?;
        flags.set(allocation.flags)
    }

    fn hipIpcGetMemHandle(hip: &Runtime, handle: Out<IpcHandle>, address: u64) -> Result {
        handle.fill(|| hip.export_memory(address))
    }

    fn hipIpcOpenMemHandle(hip: &Runtime, address: Out<u64>, handle: IpcHandle, flags: u32) -> Result {
        require(flags == abi::hipIpcMemLazyEnablePeerAccess, "the flags are not hipIpcMemLazyEnablePeerAccess")?;
        address.fill(|| hip.import_memory(&handle))
    }

    fn hipIpcCloseMemHandle(hip: &Runtime, address: u64) -> Result {
        hip.close_imported_memory(address)
    }
);

/// Leaves null if it fails.
fn allocate(hip: &Runtime, address: Out<u64>, size: u64, placement: Placement, flags: u32) -> Result {
    address.fill(|| hip.allocate(size, placement, flags)).inspect_err(|_| address.offer(0))
}

fn allocate_rows(hip: &Runtime, address: Out<u64>, pitch: Out<u64>, extent: [u64; 3]) -> Result {
    require(!address.is_null() && !pitch.is_null(), "a pointer is null")?;
    let (found, found_pitch) = hip.allocate_pitched(extent)?;
    address.set(found).and(pitch.set(found_pitch))
}
