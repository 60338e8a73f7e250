//! HSA's rules for the core's virtual memory.

use std::os::fd::RawFd;
use std::sync::Arc;

use device::{PAGE, Placement};
use platform::Handle;
use platform::memory::{Allocation, Kind, Physical};

use super::{Origin, Pool, pool};
use crate::agent::Agent;
use crate::status::require;
use crate::{Error, Hsa, Result, Status};

/// HSA lets any handle be exported, but an exportable one takes a file descriptor. So only this many at once are.
const MOST_EXPORTABLE: usize = 256;

struct Details {
    pool: Pool,
    /// An `hsa_amd_memory_type_t`.
    kind: u32,
    _counted: Option<Arc<()>>,
}

impl Hsa {
    /// Addresses that are not to be registered are for shared virtual memory, and can be used at once.
    pub fn reserve(&self, size: u64, alignment: u64, hint: u64, is_registered: bool) -> Result<u64> {
        require(size != 0 && (alignment == 0 || alignment.is_power_of_two()), "the size or the alignment is wrong")?;
        if !is_registered {
            let memory =
                Allocation::aligned(&self.gpus[0], size, alignment.max(PAGE), Placement::Managed, Kind::Managed)?;
            return Ok(self.adopt(memory, Origin::Unregistered));
        }
        require(size.is_multiple_of(PAGE), "the size is not whole pages")?;
        let address = self.platform.reserve_addresses(size, alignment, hint)?;
        self.forget_svm(address..address + size);
        Ok(address)
    }

    pub fn free_addresses(&self, address: u64, size: u64) -> Result {
        if self.platform.allocations.find(address).is_some_and(|it| self.origin(&it) == Some(Origin::Unregistered)) {
            return self.release(address, |origin| origin == Origin::Unregistered);
        }
        let reserved = self.platform.reservation_around(address).filter(|reserved| reserved.start == address);
        let reserved = reserved.ok_or_else(|| Status::InvalidAllocation.because("no reservation starts there"))?;
        require(reserved.end - address == size, "the size is not the reservation's")?;
        Status::ResourceFree.unless(!self.platform.allocations.overlaps(reserved), "memory is still mapped there")?;
        Ok(self.platform.free_addresses(address)?)
    }

    pub fn create_backing(&self, pool: Pool, size: u64, kind: u32) -> Result<Handle> {
        static EXPORTABLE: std::sync::LazyLock<Arc<()>> = std::sync::LazyLock::new(Arc::default);
        let (device, gpu) = (&self.platform.device, self.keeper(pool));
        require(size != 0 && size.is_multiple_of(PAGE), "the size is not whole pages")?;
        Status::InvalidAllocation
            .unless(pool.is_global() && size <= self.pool_bytes(pool), "the pool has less memory")?;
        let is_possible = pool.owner != Agent::Cpu || !device.has_channels();
        Status::NotSupported.unless(is_possible, "with --device nvidia, only a card's memory can be mapped")?;
        let charge = pool.owner.gpu().map(|gpu| gpu.charge(size)).transpose()?;
        let counted = (Arc::strong_count(&EXPORTABLE) <= MOST_EXPORTABLE).then(|| EXPORTABLE.clone());
        let backing = device.mappings().create_backing(gpu.slot(), size, counted.is_some())?;
        let physical = Physical::new(gpu, backing, Details { pool, kind, _counted: counted });
        Ok(self.platform.retain_backing(Physical { placement: pool.placement(), charge, ..physical }))
    }

    pub fn import_backing(&self, descriptor: RawFd) -> Result<Handle> {
        let backing = self.platform.device.mappings().import_backing(descriptor)?;
        Ok(self.platform.retain_backing(Physical::new(&self.gpus[0], backing, ())))
    }

    pub fn backing(&self, handle: Handle) -> Result<Arc<Physical>> {
        self.platform.backing(handle).map_err(no_such_allocation)
    }

    /// The pool and the type that it was made with.
    pub fn backing_properties(&self, handle: Handle) -> Result<(Pool, u32)> {
        let physical = self.backing(handle)?;
        let assumed = (Pool { owner: Agent::Gpu(physical.gpu), flags: pool::COARSE }, 0);
        Ok(physical.details.downcast_ref().map_or(assumed, |details: &Details| (details.pool, details.kind)))
    }

    pub fn mapping_at(&self, address: u64) -> Result<Arc<Physical>> {
        self.platform.backing_at(address).map_err(no_such_allocation)
    }
}

fn no_such_allocation(failure: platform::Failure) -> Error {
    Status::InvalidAllocation.because(failure.reason)
}
