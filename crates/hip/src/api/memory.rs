//! Allocating and freeing, and hints about managed memory.

use abi::{hipExtent, hipMemLocation, hipPitchedPtr};
use device::Placement;
use runtime::memory::{HOST_ORDINAL, IpcHandle, Kind, NO_ORDINAL};
use runtime::{Error, Handle, Result, Runtime, require};

use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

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
        require(flags <= 7, "a flag is unknown")?;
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

    fn hipMemAdvise(hip: &Runtime, address: u64, size: u64, advice: u32, device: i32) -> Result {
        hip.advise(address, size, advice, device)
    }

    fn hipMemAdvise_v2(hip: &Runtime, address: u64, size: u64, advice: u32, location: hipMemLocation) -> Result {
        hip.advise(address, size, advice, ordinal(location)?)
    }

    fn hipMemPrefetchAsync(hip: &Runtime, address: u64, size: u64, device: i32, stream: Handle) -> Result {
        hip.stream(stream).and_then(|_| hip.prefetch(address, size, device))
    }

    fn hipMemPrefetchAsync_v2(
        hip: &Runtime,
        address: u64,
        size: u64,
        location: hipMemLocation,
        flags: u32,
        stream: Handle,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        hip.stream(stream).and_then(|_| hip.prefetch(address, size, ordinal(location)?))
    }

    fn hipMemRangeGetAttribute(
        hip: &Runtime,
        data: Out<i32>,
        room: usize,
        attribute: u32,
        address: u64,
        size: u64,
    ) -> Result {
        range_attribute(hip, data, room, attribute, address, size)
    }

    fn hipMemRangeGetAttributes(
        hip: &Runtime,
        data: In<Out<i32>>,
        rooms: In<usize>,
        attributes: In<u32>,
        count: usize,
        address: u64,
        size: u64,
    ) -> Result {
        require(count > 0, "there are no attributes")?;
        let mut each = data.list(count)?.iter().zip(rooms.list(count)?).zip(attributes.list(count)?);
        each.try_for_each(|((&data, &room), &attribute)| range_attribute(hip, data, room, attribute, address, size))
    }

    /// Every stream and the host can always reach managed memory, so this only checks its arguments.
    fn hipStreamAttachMemAsync(hip: &Runtime, stream: Handle, address: u64, size: u64, flags: u32) -> Result {
        let is_null = hip.stream(stream)?.is_null();
        require(
            matches!(flags, abi::hipMemAttachGlobal | abi::hipMemAttachHost)
                || flags == abi::hipMemAttachSingle && !is_null,
            "the flags do not suit the stream",
        )?;
        require(size == 0 || size == hip.known(address)?.size, "the size is not that of the whole allocation")?;
        hip.known(address).map(drop)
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

fn ordinal(location: hipMemLocation) -> Result<i32> {
    match location.kind {
        abi::hipMemLocationTypeDevice => Ok(location.id),
        abi::hipMemLocationTypeHost..=abi::hipMemLocationTypeHostNumaCurrent => Ok(HOST_ORDINAL),
        _ => Err(Error::invalid("the type of location is unknown")),
    }
}

/// `attribute` is a `hipMemRangeAttribute`.
fn range_attribute(hip: &Runtime, data: Out<i32>, room: usize, attribute: u32, address: u64, size: u64) -> Result {
    const ACCESSORS: u32 = abi::hipMemRangeAttributeAccessedBy;
    const COHERENCY: u32 = abi::hipMemRangeAttributeCoherencyMode;
    require(
        room == 4 || attribute == ACCESSORS && room > 0 && room.is_multiple_of(4),
        "the result has the wrong size",
    )?;
    require(attribute == COHERENCY || hip.known(address)?.keeps_advice(), "the memory is not managed")?;
    let advice = hip.advice(address, size)?;
    match attribute {
        abi::hipMemRangeAttributeReadMostly => data.set(advice.is_read_mostly.into()),
        abi::hipMemRangeAttributePreferredLocation => data.set(advice.preferred_location.unwrap_or(NO_ORDINAL)),
        ACCESSORS => data.set_list(advice.accessors().chain(std::iter::repeat(NO_ORDINAL)).take(room / 4)),
        abi::hipMemRangeAttributeLastPrefetchLocation => data.set(advice.last_prefetch_location.unwrap_or(NO_ORDINAL)),
        COHERENCY => {
            data.set(advice.is_coarse_grained.map_or(abi::hipMemRangeCoherencyModeIndeterminate as i32, i32::from))
        }
        _ => Err(Error::invalid("the attribute is unknown")),
    }
}
