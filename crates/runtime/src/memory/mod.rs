//! Allocating, freeing, copying and describing memory.

mod advice;
mod copy;
mod copy_request;
mod fill;
mod ipc;
mod pool;
mod virtual_memory;

use std::sync::Arc;

use device::{Permission, Placement};

pub(crate) use advice::AdviceMap;
pub use advice::{Advice, HOST_ORDINAL, NO_ORDINAL};
pub use copy::Blocking;
pub use copy_request::{Copy3D, CopyEndpoint, CopyKind, CopyRequest, DriverCopy, LinearCopy, MemoryType, Side};
pub use fill::FillRequest;
pub use ipc::IpcHandle;
pub use platform::memory::{Allocation, Kind};
pub(crate) use pool::pinned_pool_on;
pub use pool::{Pool, PoolAttribute, PoolChoice};
pub(crate) use virtual_memory::checked_access;

use crate::stream::Stream;
use crate::{Error, Gpu, Result, Runtime, Status, require};

/// Of the rows of pitched memory, and of memory under a texture.
pub const PITCH_ALIGNMENT: u64 = 256;

impl Runtime {
    /// Gives null for no bytes. `flags` are only kept for the program to read back.
    pub fn allocate(&self, size: u64, placement: Placement, flags: u32) -> Result<u64> {
        self.graphs.forbid_unsafe_call()?;
        if size == 0 {
            return Ok(0);
        }
        let kind = || match placement {
            Placement::Device => Kind::Device,
            Placement::Pinned => Kind::Pinned,
            Placement::Managed => Kind::Managed,
        };
        let gpu = self.current_gpu();
        let mut allocation = self.making_room(gpu, || Allocation::new(gpu, size, placement, kind()))?;
        allocation.flags = flags;
        Ok(self.platform.allocations.insert(allocation).address)
    }

    /// Gives the address and the pitch.
    pub fn allocate_pitched(&self, [width, height, depth]: [u64; 3]) -> Result<(u64, u64)> {
        let pitch =
            width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or_else(|| Error::invalid("the width is absurd"))?;
        Ok((self.allocate(pitch.saturating_mul(height).saturating_mul(depth), Placement::Device, 0)?, pitch))
    }

    /// Frees memory of any placement, once its GPU has finished what it was given.
    pub fn free(&self, address: u64) -> Result {
        self.graphs.forbid_unsafe_call()?;
        if address == 0 {
            return Ok(());
        }
        let allocation = self.allocation_to_free(address)?;
        let (gpu, is_pooled) = (allocation.gpu, matches!(allocation.kind, Kind::Pool(_)));
        drop(allocation);
        if is_pooled && self.since_hip_7(true, false) {
            return self.free_later(address, &Stream::null(gpu));
        }
        gpu.drain();
        self.free_later(address, &Stream::unordered(gpu))?;
        self.after_synchronizing(gpu)
    }

    /// The pages' own protection says whether kernels may write. AMD's runtime ignores `hipHostRegisterReadOnly`, whose
    /// value also means coarse-grained.
    pub fn register_host_memory(&self, address: u64, size: u64, flags: u32) -> Result {
        self.graphs.forbid_unsafe_call()?;
        const KNOWN: u32 = abi::hipHostRegisterPortable
            | abi::hipHostRegisterMapped
            | abi::hipHostRegisterIoMemory
            | abi::hipHostRegisterReadOnly;
        let unknown = flags & !KNOWN & !self.since_hip_7(abi::hipExtHostRegisterUncached, 0);
        require(address != 0 && size != 0 && unknown == 0, "the address, the size or the flags are wrong")?;
        let addresses = address..address.checked_add(size).ok_or_else(|| Error::invalid("the size is absurd"))?;
        // Before HIP 7, a program may forget to unregister memory, and register the same address again.
        let is_registered = |old: Arc<Allocation>| matches!(old.kind, Kind::Registered) && old.address == address;
        if self.since_hip_7(false, true) && self.allocation(address).is_some_and(is_registered) {
            self.unregister_host_memory(address)?;
        }
        let is_new = !self.platform.allocations.overlaps(addresses.clone());
        Status::HostMemoryAlreadyRegistered.unless(is_new, "some of the memory is already known to HIP")?;
        let mut allocation =
            Allocation::of(self.current_gpu(), self.device().mappings().register(addresses)?, size, Kind::Registered);
        allocation.flags = flags;
        self.platform.allocations.insert(allocation);
        Ok(())
    }

    pub fn unregister_host_memory(&self, address: u64) -> Result {
        self.graphs.forbid_unsafe_call()?;
        require(address != 0, "the address is null")?;
        let allocation = self.allocation(address).filter(|allocation| matches!(allocation.kind, Kind::Registered));
        let allocation = allocation.ok_or_else(|| Status::HostMemoryNotRegistered.because("it was not registered"))?;
        require(allocation.address == address, "the address is not the one that was registered")?;
        // The program may unmap it next, so no GPU may still be using it.
        self.gpus.iter().for_each(Gpu::drain);
        self.forget(&allocation)?;
        self.after_synchronizing(allocation.gpu)
    }

    /// The allocation that `address` lies in.
    pub fn allocation(&self, address: u64) -> Option<Arc<Allocation>> {
        self.platform.allocations.find(address)
    }

    pub fn known(&self, address: u64) -> Result<Arc<Allocation>> {
        self.allocation(address).ok_or_else(|| Error::invalid(format!("HIP knows no memory at {address:#x}")))
    }

    pub(crate) fn known_range(&self, address: u64, size: u64) -> Result<Arc<Allocation>> {
        let allocation = self.known(address).map_err(|error| self.refuse_range(address, size, error.reason.into()))?;
        self.check_range(&allocation, address, size)?;
        Ok(allocation)
    }

    /// `address` lies in `allocation`.
    pub(crate) fn check_range(&self, allocation: &Allocation, address: u64, size: u64) -> Result {
        if matches!(allocation.kind, Kind::Mapped) {
            return Ok(self.platform.check_mapped_range(address, size, Permission::Read)?);
        }
        match allocation.extent_around(address).end - address {
            room if size <= room => Ok(()),
            room => Err(self.refuse_range(
                address,
                size,
                format!("{size} bytes from {address:#x} overrun the allocation, which has {room}"),
            )),
        }
    }

    /// Comes after [`Self::check_range`].
    pub(crate) fn check_writable(&self, allocation: &Allocation, address: u64, size: u64) -> Result {
        match allocation.kind {
            Kind::Mapped => Ok(self.platform.check_mapped_range(address, size, Permission::ReadWrite)?),
            _ => Ok(()),
        }
    }

    fn refuse_range(&self, address: u64, size: u64, reason: String) -> Error {
        self.observer().inspect(|observer| observer.refused_range(address, size));
        Error::invalid(reason)
    }

    fn allocation_to_free(&self, address: u64) -> Result<Arc<Allocation>> {
        let found = self.known(address).and_then(|allocation| {
            require(allocation.address == address, "the address is inside an allocation, not at its start")?;
            Ok(allocation)
        });
        found.inspect_err(|_| _ = self.observer().inspect(|observer| observer.refused_free(address)))
    }

    /// The memory itself goes when no queued work refers to it.
    fn forget(&self, allocation: &Allocation) -> Result {
        self.advice.lock().clear(allocation.addresses());
        require(self.platform.allocations.remove(allocation.address), "another thread has freed the memory")
    }

    pub(crate) fn release_device_memory(&self, gpu: &Gpu) {
        let is_doomed = |it: &Allocation| it.gpu == gpu && matches!(it.kind, Kind::Device | Kind::Pool(_));
        self.platform.allocations.remove_where(is_doomed);
    }
}
