//! What a pointer points at.

use std::sync::atomic::Ordering::Relaxed;

use abi::hipPointerAttribute_t;
use runtime::memory::{Kind, MemoryType, NO_ORDINAL};
use runtime::{Error, Result, Runtime, Status, require};

use super::OrStatus;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};
use crate::start;

const OLD_MEMORY_TYPES: [(u32, MemoryType); 5] = [
    (abi::hipMemoryTypeHost5, MemoryType::HOST),
    (abi::hipMemoryTypeDevice5, MemoryType::DEVICE),
    (abi::hipMemoryTypeArray5, MemoryType::ARRAY),
    (abi::hipMemoryTypeUnified5, MemoryType::UNIFIED),
    (abi::hipMemoryTypeManaged5, MemoryType::MANAGED),
];

runtime_entry_points!(
    fn hipPointerGetAttributes(hip: &Runtime, attributes: Out<hipPointerAttribute_t>, address: u64) -> Result {
        let Some(allocation) = hip.allocation(address) else {
            require(start::major() >= if address == 0 { 7 } else { 6 }, "HIP does not know the pointer")?;
            return attributes.set(hipPointerAttribute_t { device: NO_ORDINAL, ..Default::default() });
        };
        let memory_type = match allocation.is_on_host() {
            true if allocation.is_managed() && start::major() >= 6 => MemoryType::MANAGED,
            true => MemoryType::HOST,
            false => MemoryType::DEVICE,
        };
        attributes.set(hipPointerAttribute_t {
            kind: memory_type_code(memory_type),
            device: allocation.gpu.ordinal(),
            devicePointer: address,
            hostPointer: if allocation.is_on_host() { address } else { 0 },
            isManaged: allocation.is_managed().into(),
            allocationFlags: allocation.flags,
        })
    }

    fn hipPointerGetAttribute(hip: &Runtime, value: Out<u32>, attribute: u32, address: u64) -> Result {
        require(!value.is_null(), "a pointer is null")?;
        pointer_attribute(hip, value, attribute, address)
    }

    /// An attribute that the pointer lacks is no error here.
    fn hipDrvPointerGetAttributes(
        hip: &Runtime,
        count: u32,
        attributes: In<u32>,
        values: In<Out<u32>>,
        address: u64,
    ) -> Result {
        require(count > 0 && address != 0, "there are no attributes, or the pointer is null")?;
        for (&attribute, &value) in attributes.list(count as usize)?.iter().zip(values.list(count as usize)?) {
            let _ = pointer_attribute(hip, value, attribute, address);
        }
        Ok(())
    }

    fn hipPointerSetAttribute(hip: &Runtime, value: In<u32>, attribute: u32, address: u64) -> Result {
        let value = value.get()?;
        require(
            attribute == abi::HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS && value <= 1 && address != 0,
            "that cannot be set",
        )?;
        hip.known(address).or_status(Status::InvalidDevicePointer)?.is_synchronous.store(value == 1, Relaxed);
        Ok(())
    }

    fn hipMemPtrGetInfo(hip: &Runtime, address: u64, size: Out<u64>) -> Result {
        let extent =
            if address == 0 && start::major() >= 7 { 0..0 } else { hip.known(address)?.extent_around(address) };
        size.set(extent.end - extent.start)
    }

    fn hipMemGetAddressRange(hip: &Runtime, start: Out<u64>, size: Out<u64>, address: u64) -> Result {
        let extent = hip.known(address).or_status(Status::NotFound)?.extent_around(address);
        start.offer(extent.start);
        size.offer(extent.end - extent.start);
        Ok(())
    }
);

/// In the numbering of this library's major version.
pub(super) fn memory_type_code(memory_type: MemoryType) -> u32 {
    let old = OLD_MEMORY_TYPES.iter().find(|old| old.1 == memory_type).filter(|_| start::major() == 5);
    old.map_or(memory_type.0, |old| old.0)
}

pub(super) fn memory_type(code: u32) -> MemoryType {
    if start::major() == 5 {
        OLD_MEMORY_TYPES.iter().find(|old| old.0 == code).map(|old| old.1).unwrap_or_default()
    } else {
        MemoryType(code)
    }
}

/// Each result has the size that AMD's runtime writes.
fn pointer_attribute(hip: &Runtime, value: Out<u32>, attribute: u32, address: u64) -> Result {
    let (pointer, switch) = (value.cast::<u64>(), value.cast::<bool>());
    let Some(allocation) = hip.allocation(address) else {
        match attribute {
            abi::HIP_POINTER_ATTRIBUTE_MEMORY_TYPE if hip.array(address).is_ok() => {
                return value.set(memory_type_code(MemoryType::ARRAY));
            }
            abi::HIP_POINTER_ATTRIBUTE_DEVICE_POINTER
            | abi::HIP_POINTER_ATTRIBUTE_HOST_POINTER
            | abi::HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => pointer.offer(0),
            abi::HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS
            | abi::HIP_POINTER_ATTRIBUTE_IS_MANAGED
            | abi::HIP_POINTER_ATTRIBUTE_MAPPED => switch.offer(false),
            abi::HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => value.cast().offer(NO_ORDINAL),
            _ => value.offer(0),
        }
        return Err(Error::invalid("HIP does not know the pointer"));
    };
    let (extent, is_on_host) = (allocation.extent_around(address), allocation.is_on_host());
    match attribute {
        abi::HIP_POINTER_ATTRIBUTE_CONTEXT if start::major() >= 7 => pointer.set(hip.primary(allocation.gpu).handle),
        abi::HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            value.set(memory_type_code(if is_on_host { MemoryType::HOST } else { MemoryType::DEVICE }))
        }
        abi::HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => pointer.set(address),
        abi::HIP_POINTER_ATTRIBUTE_HOST_POINTER => pointer
            .set(if is_on_host { address } else { 0 })
            .and(require(is_on_host, "the host cannot reach the memory")),
        abi::HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => switch.set(allocation.is_synchronous.load(Relaxed)),
        abi::HIP_POINTER_ATTRIBUTE_BUFFER_ID => value.set(allocation.id),
        abi::HIP_POINTER_ATTRIBUTE_IS_MANAGED => switch.set(allocation.is_managed()),
        abi::HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => value.cast().set(allocation.gpu.ordinal()),
        abi::HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => pointer.set(extent.start),
        abi::HIP_POINTER_ATTRIBUTE_RANGE_SIZE if extent.end - extent.start > u32::MAX.into() => {
            pointer.set(extent.end - extent.start)
        }
        abi::HIP_POINTER_ATTRIBUTE_RANGE_SIZE => value.set((extent.end - extent.start) as u32),
        abi::HIP_POINTER_ATTRIBUTE_MAPPED => switch.set(true),
        abi::HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.set(allocation.flags),
        abi::HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE if start::major() >= 7 => {
            pointer.set(if let Kind::Pool(pool) = allocation.kind { pool } else { 0 })
        }
        abi::HIP_POINTER_ATTRIBUTE_CONTEXT
        | abi::HIP_POINTER_ATTRIBUTE_P2P_TOKENS
        | abi::HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE
        | abi::HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES
        | abi::HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE
        | abi::HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => {
            Err(Status::NotSupported.because("AMD's runtime lacks that attribute too"))
        }
        _ => Err(Error::invalid("the attribute is unknown")),
    }
}
