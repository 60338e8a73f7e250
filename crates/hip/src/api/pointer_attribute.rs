//! What a pointer points at.

use std::sync::atomic::Ordering::Relaxed;

use runtime::memory::{Kind, MemoryType, NO_ORDINAL};
use runtime::{Error, Result, Runtime, Status, require};

use super::OrStatus;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};
use crate::start;

/// `hipPointerAttribute_t`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PointerAttributes {
    memory_type: u32,
    device: i32,
    on_device: u64,
    on_host: u64,
    is_managed: u32,
    flags: u32,
}

/// By HIP 5's numbers.
const OLD_MEMORY_TYPES: [MemoryType; 5] =
    [MemoryType::HOST, MemoryType::DEVICE, MemoryType::ARRAY, MemoryType::UNIFIED, MemoryType::MANAGED];

/// `hipPointer_attribute`.
const MEMORY_TYPE: u32 = 2;
const IS_SYNCHRONOUS: u32 = 6;

runtime_entry_points!(
    fn hipPointerGetAttributes(hip: &Runtime, attributes: Out<PointerAttributes>, address: u64) -> Result {
        let Some(allocation) = hip.allocation(address) else {
            require(start::major() >= if address == 0 { 7 } else { 6 }, "HIP does not know the pointer")?;
            return attributes.set(PointerAttributes { device: NO_ORDINAL, ..Default::default() });
        };
        let memory_type = match allocation.is_on_host() {
            true if allocation.is_managed() && start::major() >= 6 => MemoryType::MANAGED,
            true => MemoryType::HOST,
            false => MemoryType::DEVICE,
        };
        attributes.set(PointerAttributes {
            memory_type: memory_type_code(memory_type),
            device: allocation.gpu.ordinal(),
            on_device: address,
            on_host: if allocation.is_on_host() { address } else { 0 },
            is_managed: allocation.is_managed().into(),
            flags: allocation.flags,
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
        require(attribute == IS_SYNCHRONOUS && value <= 1 && address != 0, "that cannot be set")?;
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
    let old = OLD_MEMORY_TYPES.iter().position(|&old| old == memory_type).filter(|_| start::major() == 5);
    old.map_or(memory_type.0, |code| code as u32)
}

pub(super) fn memory_type(code: u32) -> MemoryType {
    if start::major() == 5 {
        OLD_MEMORY_TYPES.get(code as usize).copied().unwrap_or_default()
    } else {
        MemoryType(code)
    }
}

/// Each result has the size that AMD's runtime writes.
fn pointer_attribute(hip: &Runtime, value: Out<u32>, attribute: u32, address: u64) -> Result {
    let (pointer, switch) = (value.cast::<u64>(), value.cast::<bool>());
    let Some(allocation) = hip.allocation(address) else {
        match attribute {
            MEMORY_TYPE if hip.array(address).is_ok() => return value.set(memory_type_code(MemoryType::ARRAY)),
            3 | 4 | 11 => pointer.offer(0),
            IS_SYNCHRONOUS | 8 | 13 => switch.offer(false),
            9 => value.cast().offer(NO_ORDINAL),
            _ => value.offer(0),
        }
        return Err(Error::invalid("HIP does not know the pointer"));
    };
    let (extent, is_on_host) = (allocation.extent_around(address), allocation.is_on_host());
    match attribute {
        1 if start::major() >= 7 => pointer.set(hip.primary(allocation.gpu).handle),
        MEMORY_TYPE => value.set(memory_type_code(if is_on_host { MemoryType::HOST } else { MemoryType::DEVICE })),
        3 => pointer.set(address),
        4 => pointer
            .set(if is_on_host { address } else { 0 })
            .and(require(is_on_host, "the host cannot reach the memory")),
        IS_SYNCHRONOUS => switch.set(allocation.is_synchronous.load(Relaxed)),
        7 => value.set(allocation.id),
        8 => switch.set(allocation.is_managed()),
        9 => value.cast().set(allocation.gpu.ordinal()),
        11 => pointer.set(extent.start),
        12 if extent.end - extent.start > u32::MAX.into() => pointer.set(extent.end - extent.start),
        12 => value.set((extent.end - extent.start) as u32),
        13 => switch.set(true),
        16 => value.set(allocation.flags),
        17 if start::major() >= 7 => pointer.set(if let Kind::Pool(pool) = allocation.kind { pool } else { 0 }),
        1 | 5 | 10 | 14 | 15 | 17 => Err(Status::NotSupported.because("AMD's runtime lacks that attribute too")),
        _ => Err(Error::invalid("the attribute is unknown")),
    }
}
