//! Addresses and memory that programs get separately, and put together themselves.

use std::collections::BTreeMap;
use std::os::fd::{OwnedFd, RawFd};
use std::sync::Arc;

use abi::{hipMemAccessDesc, hipMemAllocationProp, hipMemLocation};
use device::{Backing, Buffer, PAGE, Permission, Placement};
use rustc_hash::FxHashMap;

use super::{Allocation, Kind};
use crate::handles::fresh_handle;
use crate::{Error, Gpu, Handle, Result, Runtime, Status, require};
use platform::Charge;

#[derive(Default)]
pub struct VirtualMemory {
    /// By address, with their sizes.
    reservations: BTreeMap<u64, (u64, Box<dyn Buffer>)>,
    /// With the number of references that the program holds.
    backings: FxHashMap<Handle, (Arc<Physical>, u64)>,
    windows: BTreeMap<u64, Window>,
}

struct Physical {
    handle: Handle,
    gpu: &'static Gpu,
    backing: Box<dyn Backing>,
    properties: hipMemAllocationProp,
    _charge: Option<Charge>,
}

struct Window {
    end: u64,
    physical: Arc<Physical>,
    /// The flags of each GPU, and last the host's.
    access: Vec<u32>,
}

pub(super) fn location_of(gpu: &Gpu) -> hipMemLocation {
    hipMemLocation { kind: abi::hipMemLocationTypeDevice, id: gpu.ordinal() }
}

/// Gives the flags, if they are known.
pub(crate) fn checked_access(access: &hipMemAccessDesc) -> Result<u32> {
    let known = [abi::hipMemAccessFlagsProtNone, abi::hipMemAccessFlagsProtRead, abi::hipMemAccessFlagsProtReadWrite];
    require(known.contains(&access.flags), "the access flags are unknown").map(|()| access.flags)
}

/// Takes checked `hipMemAccessFlags`.
fn permission(flags: u32) -> Permission {
    match flags {
        abi::hipMemAccessFlagsProtNone => Permission::None,
        abi::hipMemAccessFlagsProtReadWrite => Permission::ReadWrite,
        _ => Permission::Read,
    }
}

impl VirtualMemory {
    fn physical(&mut self, handle: Handle) -> Result<&mut (Arc<Physical>, u64)> {
        self.backings.get_mut(&handle).ok_or_else(|| Error::invalid("there is no such allocation handle"))
    }

    fn retain(&mut self, physical: Arc<Physical>) -> Handle {
        let handle = physical.handle;
        self.backings.entry(handle).or_insert((physical, 0)).1 += 1;
        handle
    }

    fn window_around(&self, address: u64) -> Result<(u64, &Window)> {
        let found = self.windows.range(..=address).next_back().filter(|(_, window)| address < window.end);
        found
            .map(|(&start, window)| (start, window))
            .ok_or_else(|| Error::invalid(format!("nothing is mapped at {address:#x}")))
    }

    /// The starts of the windows that cover the range with no gap, and where the last one ends.
    fn covering(&self, address: u64, size: u64) -> Result<(Vec<u64>, u64)> {
        require(size != 0, "the size is 0")?;
        let (mut starts, mut end) = (Vec::new(), address);
        while end - address < size {
            let (start, window) = self.window_around(end)?;
            starts.push(start);
            end = window.end;
        }
        Ok((starts, end))
    }

    fn exactly_covering(&self, address: u64, size: u64) -> Result<Vec<u64>> {
        let (starts, end) = self.covering(address, size)?;
        require(starts[0] == address && end - address == size, "the range is not made of whole mappings")?;
        Ok(starts)
    }

    fn is_any_mapped(&self, address: u64, size: u64) -> bool {
        self.windows.range(..address + size).next_back().is_some_and(|(_, window)| window.end > address)
    }
}

impl Runtime {
    pub fn gpu_at(&self, location: hipMemLocation) -> Result<&'static Gpu> {
        require(location.kind == abi::hipMemLocationTypeDevice, "the location is not a device")?;
        self.gpu(location.id).map_err(|error| error.with_status(Status::InvalidValue))
    }

    pub fn granularity(&self, properties: &hipMemAllocationProp) -> Result<u64> {
        let is_uncached = self.since_hip_7(properties.kind == abi::hipMemAllocationTypeUncached, false);
        require(
            properties.kind == abi::hipMemAllocationTypePinned || is_uncached,
            "the type of allocation is unknown",
        )?;
        self.accessor(properties.location).map(|_| self.device().granularity())
    }

    /// Gives the GPU at a location, or `None` for the host.
    fn accessor(&self, location: hipMemLocation) -> Result<Option<&'static Gpu>> {
        let on_host = abi::hipMemLocationTypeHost..=abi::hipMemLocationTypeHostNumaCurrent;
        if self.major < 7 || !on_host.contains(&location.kind) {
            return self.gpu_at(location).map(Some);
        }
        require(location.kind != abi::hipMemLocationTypeHostNuma || location.id >= 0, "there is no such NUMA node")?;
        Status::NotSupported
            .unless(!self.device().has_channels(), "with --device nvidia, only a card's memory can be mapped")?;
        Ok(None)
    }

    pub fn reserve_addresses(&self, size: u64, alignment: u64, hint: u64) -> Result<u64> {
        let is_sound = size != 0 && size.is_multiple_of(PAGE) && (alignment == 0 || alignment.is_power_of_two());
        let status = self.since_hip_7(Status::InvalidValue, Status::OutOfMemory);
        status.unless(is_sound, "the size is not whole pages, or the alignment is not a power of two")?;
        let reservation = self.device().reserve(size, alignment.max(PAGE), hint)?;
        let address = reservation.address();
        self.virtual_memory.lock().reservations.insert(address, (size, reservation));
        Ok(address)
    }

    /// Whatever is still mapped there goes too.
    pub fn free_addresses(&self, address: u64, size: u64) -> Result {
        let mut memory = self.virtual_memory.lock();
        require(size != 0 && memory.reservations.contains_key(&address), "the range is not a reservation")?;
        let reservation = memory.reservations.remove(&address);
        let end = address + reservation.as_ref().map_or(0, |(size, _)| *size);
        let windows = memory.windows.extract_if(address..end, |_, _| true).collect();
        drop(memory);
        self.close_windows(windows);
        Ok(())
    }

    pub fn create_backing(&self, size: u64, properties: &hipMemAllocationProp) -> Result<Handle> {
        self.granularity(properties)?;
        require(size != 0 && size.is_multiple_of(PAGE), "the size is not a multiple of the granularity")?;
        Status::NotSupported.unless(
            properties.requestedHandleType <= abi::hipMemHandleTypePosixFileDescriptor,
            "only a file descriptor can be a handle",
        )?;
        let owner = self.accessor(properties.location)?;
        let charge = owner.map(|gpu| self.making_room(gpu, || gpu.charge(size))).transpose()?;
        Status::OutOfMemory.unless(
            owner.is_some() || size <= self.configuration().host_memory,
            "the host has less memory than that",
        )?;
        let gpu = owner.unwrap_or(self.current_gpu());
        let backing = self.device().create_backing(
            gpu.slot(),
            size,
            properties.requestedHandleType == abi::hipMemHandleTypePosixFileDescriptor,
        )?;
        let physical = Physical { handle: fresh_handle(), gpu, backing, properties: *properties, _charge: charge };
        Ok(self.virtual_memory.lock().retain(Arc::new(physical)))
    }

    pub fn import_backing(&self, descriptor: RawFd, handle_type: u32) -> Result<Handle> {
        require(handle_type == abi::hipMemHandleTypePosixFileDescriptor, "the handle is not a file descriptor")?;
        let (gpu, backing) = (self.current_gpu(), self.device().import_backing(descriptor)?);
        let properties = hipMemAllocationProp {
            kind: abi::hipMemAllocationTypePinned,
            requestedHandleType: handle_type,
            location: location_of(gpu),
            ..Default::default()
        };
        let physical = Physical { handle: fresh_handle(), gpu, backing, properties, _charge: None };
        Ok(self.virtual_memory.lock().retain(Arc::new(physical)))
    }

    pub fn export_backing(&self, handle: Handle, handle_type: u32) -> Result<OwnedFd> {
        require(handle_type == abi::hipMemHandleTypePosixFileDescriptor, "the handle is not a file descriptor")?;
        Ok(self.virtual_memory.lock().physical(handle)?.0.backing.export()?)
    }

    pub fn backing_properties(&self, handle: Handle) -> Result<hipMemAllocationProp> {
        Ok(self.virtual_memory.lock().physical(handle)?.0.properties)
    }

    pub fn retain_backing_at(&self, address: u64) -> Result<Handle> {
        let mut memory = self.virtual_memory.lock();
        let physical = memory.window_around(address)?.1.physical.clone();
        Ok(memory.retain(physical))
    }

    /// The memory lives on while it is mapped.
    pub fn release_backing(&self, handle: Handle) -> Result {
        let mut memory = self.virtual_memory.lock();
        let (_, references) = memory.physical(handle)?;
        *references -= 1;
        if *references == 0 {
            memory.backings.remove(&handle);
        }
        Ok(())
    }

    pub fn map(&self, address: u64, size: u64, handle: Handle) -> Result {
        let mut memory = self.virtual_memory.lock();
        let physical = memory.physical(handle)?.0.clone();
        require(size != 0 && size <= physical.backing.size(), "the size is 0 or more than the handle has")?;
        require((address | size).is_multiple_of(PAGE), "the range is not whole pages")?;
        let reservation = memory.reservations.range(..=address).next_back();
        let is_reserved =
            reservation.is_some_and(|(start, (reserved, _))| address.saturating_add(size) <= start + reserved);
        require(is_reserved && !memory.is_any_mapped(address, size), "the range is not reserved, or already mapped")?;
        let buffer = physical.backing.map(address..address + size)?;
        let is_on_gpu = physical.properties.location.kind == abi::hipMemLocationTypeDevice;
        let placement = if is_on_gpu { Placement::Device } else { Placement::Pinned };
        self.platform.allocations.insert(Allocation::of(physical.gpu, buffer, size, Kind::Mapped).placed(placement));
        memory.windows.insert(address, Window { end: address + size, physical, access: vec![0; self.gpus.len() + 1] });
        Ok(())
    }

    pub fn unmap(&self, address: u64, size: u64) -> Result {
        let mut memory = self.virtual_memory.lock();
        let starts = memory.exactly_covering(address, size)?;
        let windows = starts.iter().filter_map(|start| memory.windows.remove_entry(start)).collect();
        drop(memory);
        self.close_windows(windows);
        Ok(())
    }

    /// Work that was queued earlier may still be using them.
    fn close_windows(&self, windows: Vec<(u64, Window)>) {
        for (start, window) in windows {
            self.gpus.iter().filter(|gpu| window.access[gpu.index] != 0).for_each(Gpu::drain);
            self.platform.allocations.remove(start);
        }
    }

    pub fn set_access(&self, address: u64, size: u64, list: &[hipMemAccessDesc]) -> Result {
        require(!list.is_empty(), "the list is empty")?;
        let mut memory = self.virtual_memory.lock();
        let (_, end) = memory.covering(address, size)?;
        require(memory.windows.contains_key(&address) && size.is_multiple_of(PAGE), "the range is not whole mappings")?;
        for access in list {
            let (gpu, flags) = (self.accessor(access.location)?, checked_access(access)?);
            for (&start, window) in memory.windows.range_mut(address..end) {
                window.access[gpu.map_or(self.gpus.len(), |gpu| gpu.index)] = flags;
                if let Some(gpu) = gpu {
                    self.known(start)?.buffer.set_permission(gpu.slot(), permission(flags));
                }
            }
        }
        Ok(())
    }

    pub fn access(&self, address: u64, location: hipMemLocation) -> Result<u32> {
        let index = self.accessor(location)?.map_or(self.gpus.len(), |gpu| gpu.index);
        Ok(self.virtual_memory.lock().window_around(address)?.1.access[index])
    }

    /// A range may run on through neighbouring mappings.
    pub(super) fn check_mapped_range(&self, address: u64, size: u64, needed: Permission) -> Result {
        let memory = self.virtual_memory.lock();
        let (starts, _) = memory.covering(address, size.max(1))?;
        let is_open = |start| memory.windows[start].access.iter().any(|&flags| permission(flags) >= needed);
        require(starts.iter().all(is_open), "no device has been given that access to the mapping")
    }
}
