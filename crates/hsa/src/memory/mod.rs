//! Allocating, freeing and describing memory. It lies in the core's one table, so HIP's pointers are known here too.

mod copy;
mod locks;
mod pool;
mod svm;
mod virtual_memory;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use device::{Permission, Placement, SharedBuffer};
use parking_lot::Mutex;
use platform::Gpu;
use platform::memory::{Allocation, Kind};
use rustc_hash::FxHashMap;

pub use self::copy::Dependencies;
pub use self::pool::Pool;
use crate::agent::Agent;
use crate::constants::*;
use crate::faults::Event;
use crate::status::require;
use crate::{Error, Hsa, Result, Status};

#[derive(Default)]
pub struct Memory {
    /// By the id of the allocation.
    notes: Mutex<FxHashMap<u32, Notes>>,
    locks: Mutex<locks::Locks>,
    svm: Mutex<platform::memory::PageMap<svm::Attributes>>,
    pub are_copies_profiled: AtomicBool,
}

/// What HSA keeps about an allocation.
#[derive(Default)]
struct Notes {
    /// It is `None` if HSA has not made the allocation.
    origin: Option<Origin>,
    user_data: u64,
    /// A bit for each agent that has been given access, by its node.
    guests: u128,
    on_free: Vec<FreeCallback>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Pool(Pool),
    Attached,
    /// Addresses for shared virtual memory, which are ready for use.
    Unregistered,
}

#[derive(Clone, Copy)]
pub struct FreeCallback {
    pub address: u64,
    pub function: extern "C" fn(u64, u64),
    pub data: u64,
}

/// `hsa_amd_pointer_info_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PointerInfo {
    pub size: u32,
    kind: u32,
    agent_base: u64,
    host_base: u64,
    bytes: u64,
    user_data: u64,
    owner: u64,
    global_flags: u32,
    is_registered: u32,
}

// SAFETY: its fields are integers that fill it without a gap.
unsafe impl bytemuck::NoUninit for PointerInfo {}

impl Hsa {
    fn adopt(&self, mut allocation: Allocation, origin: Origin) -> u64 {
        // A client is a runtime with pools of its own, which `hsa_shut_down` or the end of the process frees.
        allocation.may_leak = true;
        self.forget_svm(allocation.addresses());
        self.memory.notes.lock().insert(allocation.id, Notes { origin: Some(origin), ..Notes::default() });
        self.platform.allocations.insert(allocation).address
    }

    fn origin(&self, allocation: &Allocation) -> Option<Origin> {
        self.memory.notes.lock().get(&allocation.id)?.origin
    }

    fn known(&self, address: u64) -> Result<Arc<Allocation>> {
        let found = self.platform.allocations.find(address);
        found.ok_or_else(|| Status::InvalidAllocation.because(format!("HSA knows no memory at {address:#x}")))
    }

    /// The GPU that stands for a pool in the core, which gives even the host's memory to some GPU.
    fn keeper(&self, pool: Pool) -> &'static Gpu {
        pool.owner.gpu().unwrap_or(&self.gpus[0])
    }

    pub fn allocate(&self, pool: Pool, size: u64) -> Result<u64> {
        require(size != 0, "the size is 0")?;
        let fits = pool.is_global() && size <= self.pool_bytes(pool);
        Status::InvalidAllocation.unless(fits, "the pool has less memory than that, or none to allocate")?;
        let kind = if pool.owner == Agent::Cpu { Kind::Pinned } else { Kind::Device };
        Ok(self.adopt(Allocation::new(self.keeper(pool), size, pool.placement(), kind)?, Origin::Pool(pool)))
    }

    /// Unlike HIP, this waits for no work: the client knows which of its packets use the memory.
    pub fn free(&self, address: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        self.release(address, |origin| matches!(origin, Origin::Pool(_))).inspect_err(|_| {
            self.platform.configuration.observer.inspect(|observer| observer.refused_free(address));
            if let Some(queue) = self.queues.all().iter().find(|queue| queue.ring.packet_address(0) == address) {
                let owner = queue.processor.as_ref().map_or(Agent::Cpu, |processor| Agent::Gpu(processor.gpu));
                self.announce(&Event::memory_in_use(owner, address));
            }
        })
    }

    fn release(&self, address: u64, is_suitable: fn(Origin) -> bool) -> Result {
        let allocation = self.known(address)?;
        let mut notes = self.memory.notes.lock();
        let is_ours = notes.get(&allocation.id).and_then(|notes| notes.origin).is_some_and(is_suitable);
        Status::InvalidAllocation
            .unless(is_ours && allocation.address == address, "no such allocation starts there")?;
        let callbacks = notes.remove(&allocation.id).unwrap_or_default().on_free;
        drop(notes);
        self.platform.allocations.remove(address);
        self.memory.svm.lock().clear(allocation.addresses());
        for FreeCallback { address, function, data } in callbacks {
            host::sanitizer::call_program(|| function(address, data));
        }
        Ok(())
    }

    pub fn release_all_memory(&self) {
        let notes = std::mem::take(&mut *self.memory.notes.lock());
        let is_ours = |allocation: &Allocation| notes.get(&allocation.id).is_some_and(|notes| notes.origin.is_some());
        self.platform.allocations.remove_where(is_ours);
        *self.memory.locks.lock() = locks::Locks::default();
        *self.memory.svm.lock() = Default::default();
    }

    pub fn call_at_free(&self, callback: FreeCallback) -> Result {
        let allocation = self.known(callback.address)?;
        let mut notes = self.memory.notes.lock();
        let notes = notes.get_mut(&allocation.id).filter(|notes| matches!(notes.origin, Some(Origin::Pool(_))));
        notes.ok_or_else(|| Status::InvalidAllocation.because("the memory is not from a pool"))?.on_free.push(callback);
        Ok(())
    }

    pub fn cancel_call_at_free(&self, address: u64, function: usize) -> Result {
        let (allocation, mut notes) = (self.platform.allocations.find(address), self.memory.notes.lock());
        let callbacks = allocation.and_then(|allocation| notes.get_mut(&allocation.id)).map(|notes| &mut notes.on_free);
        let is_named = |it: &mut FreeCallback| it.address == address && it.function as usize == function;
        require(callbacks.is_some_and(|all| all.extract_if(.., is_named).count() > 0), "there is no such callback")
    }

    /// Access is only ever added, as with the core's other fronts.
    pub fn allow_access(&self, agents: &[Agent], address: u64) -> Result {
        let allocation = self.known(address).map_err(|error| Error::invalid(error.reason))?;
        let is_closed = !allocation.is_on_host() && !self.platform.device.is_open_to_host();
        require(!(is_closed && agents.contains(&Agent::Cpu)), "the host cannot reach a GPU's memory here")?;
        for agent in agents {
            if matches!(allocation.kind, Kind::Mapped) {
                self.platform.set_access(allocation.address, allocation.size, agent.gpu(), Permission::ReadWrite)?;
            }
            agent.gpu().inspect(|gpu| allocation.open_to(gpu));
            self.memory.notes.lock().entry(allocation.id).or_default().guests |= 1 << agent.node();
        }
        Ok(())
    }

    pub fn set_user_data(&self, address: u64, data: u64) -> Result {
        let allocation = self.known(address).map_err(|error| Error::invalid(error.reason))?;
        self.memory.notes.lock().entry(allocation.id).or_default().user_data = data;
        Ok(())
    }

    /// Also gives the agents that can reach the memory.
    pub fn describe(&self, address: u64) -> (PointerInfo, Vec<Agent>) {
        let at = |kind, addresses: std::ops::Range<u64>| {
            let (agent_base, host_base, bytes) = (addresses.start, addresses.start, addresses.end - addresses.start);
            PointerInfo { kind, agent_base, host_base, bytes, ..PointerInfo::default() }
        };
        let Some(allocation) = self.platform.allocations.find(address) else {
            let reserved = self.platform.reservation_around(address);
            return (reserved.map(|it| at(HSA_EXT_POINTER_TYPE_RESERVED_ADDR, it)).unwrap_or_default(), Vec::new());
        };
        let notes = self.memory.notes.lock().get(&allocation.id).map(|it| (it.origin, it.user_data, it.guests));
        let (origin, user_data, guests) = notes.unwrap_or_default();
        let (owner, flags) =
            if allocation.is_on_host() { (Agent::Cpu, pool::FINE) } else { (Agent::Gpu(allocation.gpu), pool::COARSE) };
        let (kind, addresses, global_flags) = match (origin, &allocation.kind) {
            (Some(Origin::Pool(pool)), _) => (HSA_EXT_POINTER_TYPE_HSA, allocation.addresses(), pool.flags),
            (Some(Origin::Unregistered), _) => {
                return (at(HSA_EXT_POINTER_TYPE_RESERVED_ADDR, allocation.addresses()), Vec::new());
            }
            (_, Kind::Imported) => (HSA_EXT_POINTER_TYPE_IPC, allocation.addresses(), flags),
            (_, Kind::Mapped) => (HSA_EXT_POINTER_TYPE_HSA_VMEM, allocation.addresses(), flags),
            (_, Kind::Registered) => match self.lock_around(address, &allocation) {
                Some((addresses, flags)) => (HSA_EXT_POINTER_TYPE_LOCKED, addresses, flags),
                None => return Default::default(),
            },
            _ => (HSA_EXT_POINTER_TYPE_HSA, allocation.addresses(), flags),
        };
        let reaches = |agent: &Agent| match allocation.kind {
            Kind::Mapped => self.platform.access(address, agent.gpu()).is_ok_and(|it| it != Permission::None),
            _ => allocation.is_on_host() || *agent == owner || guests >> agent.node() & 1 == 1,
        };
        let info =
            PointerInfo { user_data, owner: owner.handle(), global_flags, is_registered: 1, ..at(kind, addresses) };
        (info, self.agents().filter(reaches).collect())
    }

    pub fn share(&self, address: u64, size: u64) -> Result<SharedBuffer> {
        let allocation = self.known(address).map_err(|error| Error::invalid(error.reason))?;
        let is_whole =
            allocation.address == address && (1..=allocation.size.next_multiple_of(device::PAGE)).contains(&size);
        require(
            is_whole && matches!(allocation.kind, Kind::Device | Kind::Pinned),
            "only a whole allocation can be shared",
        )?;
        // The back end may move the pages.
        allocation.gpu.drain();
        Ok(allocation.buffer.share()?)
    }

    /// Gives memory of another process, which nobody has been handed yet.
    pub fn import(
        &self,
        gpu: &'static Gpu,
        shared: &SharedBuffer,
        size: u64,
        placement: Placement,
    ) -> Result<Allocation> {
        let buffer = self.platform.device.mappings().import(gpu.slot(), shared)?;
        Ok(Allocation::of(gpu, buffer, size, Kind::Imported).placed(placement))
    }

    pub fn attach(&self, gpu: &'static Gpu, shared: &SharedBuffer, size: u64) -> Result<u64> {
        require(
            (1..=gpu.total_bytes().max(self.platform.configuration.host_memory)).contains(&size),
            "the size is 0 or absurd",
        )?;
        Ok(self.adopt(self.import(gpu, shared, size, Placement::Device)?, Origin::Attached))
    }

    pub fn detach(&self, address: u64) -> Result {
        self.release(address, |origin| origin == Origin::Attached).map_err(|error| Error::invalid(error.reason))
    }
}
