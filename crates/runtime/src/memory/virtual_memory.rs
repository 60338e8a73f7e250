//! HIP's rules for the core's virtual memory.

use std::os::fd::{OwnedFd, RawFd};

use abi::{hipMemAccessDesc, hipMemAllocationProp, hipMemLocation};
use device::{PAGE, Permission, Placement};
use platform::memory::Physical;

use crate::{Gpu, Handle, Result, Runtime, Status, require};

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

/// Those of memory that this process has not made through HIP.
fn assumed_properties(gpu: &Gpu) -> hipMemAllocationProp {
    hipMemAllocationProp {
        kind: abi::hipMemAllocationTypePinned,
        requestedHandleType: abi::hipMemHandleTypePosixFileDescriptor,
        location: location_of(gpu),
        ..Default::default()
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
        self.accessor(properties.location).map(|_| self.device().mappings().granularity())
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
        Ok(self.platform.reserve_addresses(size, alignment, hint)?)
    }

    pub fn free_addresses(&self, address: u64, size: u64) -> Result {
        require(size != 0, "the range is not a reservation")?;
        Ok(self.platform.free_addresses(address)?)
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
        let backing = self.device().mappings().create_backing(
            gpu.slot(),
            size,
            properties.requestedHandleType == abi::hipMemHandleTypePosixFileDescriptor,
        )?;
        let placement = if owner.is_some() { Placement::Device } else { Placement::Pinned };
        Ok(self.platform.retain_backing(Physical { placement, charge, ..Physical::new(gpu, backing, *properties) }))
    }

    pub fn import_backing(&self, descriptor: RawFd, handle_type: u32) -> Result<Handle> {
        require(handle_type == abi::hipMemHandleTypePosixFileDescriptor, "the handle is not a file descriptor")?;
        let backing = self.device().mappings().import_backing(descriptor)?;
        Ok(self.platform.retain_backing(Physical::new(self.current_gpu(), backing, ())))
    }

    pub fn export_backing(&self, handle: Handle, handle_type: u32) -> Result<OwnedFd> {
        require(handle_type == abi::hipMemHandleTypePosixFileDescriptor, "the handle is not a file descriptor")?;
        Ok(self.platform.backing(handle)?.backing.export()?)
    }

    pub fn backing_properties(&self, handle: Handle) -> Result<hipMemAllocationProp> {
        let physical = self.platform.backing(handle)?;
        Ok(physical.details.downcast_ref().copied().unwrap_or_else(|| assumed_properties(physical.gpu)))
    }

    pub fn retain_backing_at(&self, address: u64) -> Result<Handle> {
        Ok(self.platform.retain_backing(self.platform.backing_at(address)?))
    }

    pub fn release_backing(&self, handle: Handle) -> Result {
        Ok(self.platform.release_backing(handle)?)
    }

    pub fn map(&self, address: u64, size: u64, handle: Handle) -> Result {
        Ok(self.platform.map(address, size, handle)?)
    }

    pub fn unmap(&self, address: u64, size: u64) -> Result {
        Ok(self.platform.unmap(address, size)?)
    }

    pub fn set_access(&self, address: u64, size: u64, list: &[hipMemAccessDesc]) -> Result {
        require(!list.is_empty(), "the list is empty")?;
        for access in list {
            let (accessor, flags) = (self.accessor(access.location)?, checked_access(access)?);
            self.platform.set_access(address, size, accessor, permission(flags))?;
        }
        Ok(())
    }

    pub fn access(&self, address: u64, location: hipMemLocation) -> Result<u32> {
        Ok(match self.platform.access(address, self.accessor(location)?)? {
            Permission::None => abi::hipMemAccessFlagsProtNone,
            Permission::Read => abi::hipMemAccessFlagsProtRead,
            Permission::ReadWrite => abi::hipMemAccessFlagsProtReadWrite,
        })
    }
}
