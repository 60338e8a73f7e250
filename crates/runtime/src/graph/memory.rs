//! Memory that a graph allocates. Its address is fixed when the node is made; it counts against the GPU from a launch
//! of that node until it is freed.

use std::collections::hash_map::Entry;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use abi::{hipMemAccessDesc, hipMemPoolProps};
use device::{PAGE, Placement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::memory::{Allocation, Kind, checked_access, pinned_pool_on};
use crate::stream::{Stream, Work};
use crate::{Action, Error, Gpu, Result, Runtime, Status, require};
use platform::Charge;

pub struct GraphMemory {
    pub allocation: Arc<Allocation>,
    pub properties: hipMemPoolProps,
    /// The address and length of the program's own list, which is given back as it is, as AMD's runtime does.
    pub access_list: (u64, usize),
    has_free_node: AtomicBool,
    usage: &'static Mutex<GraphMemoryUse>,
}

/// A GPU's graph memory, by address.
#[derive(Default)]
pub struct GraphMemoryUse {
    all: FxHashMap<u64, Weak<GraphMemory>>,
    live: FxHashMap<u64, (Arc<GraphMemory>, Charge)>,
    /// By `hipGraphMemAttributeType`: bytes in use, their peak, bytes held, and their peak.
    counts: [u64; 4],
}

impl GraphMemory {
    pub(crate) fn allocate(self: Arc<Self>) -> Result {
        let Allocation { gpu, address, size, .. } = *self.allocation;
        let mut usage = self.usage.lock();
        if let Entry::Vacant(entry) = usage.live.entry(address) {
            entry.insert((self.clone(), gpu.charge(size)?));
            let [used, used_peak, held, held_peak] = &mut usage.counts;
            *used += size;
            (*used_peak, *held) = (*used.max(used_peak), *used.max(held));
            *held_peak = *held.max(held_peak);
        }
        Ok(())
    }

    pub(super) fn is_live(&self) -> bool {
        self.usage.lock().live.contains_key(&self.allocation.address)
    }

    /// Says whether it was allocated.
    pub(super) fn take_live(&self) -> bool {
        let mut usage = self.usage.lock();
        let was_live = usage.live.remove(&self.allocation.address).is_some();
        if was_live {
            usage.counts[0] -= self.allocation.size;
        }
        was_live
    }

    /// The work keeps the memory mapped for what is ahead of it in the stream.
    pub(crate) fn free(self: Arc<Self>) -> Work {
        self.take_live();
        Work::Release(self)
    }

    pub(super) fn claim(self: &Arc<Self>) -> Result<Arc<Self>> {
        require(!self.has_free_node.swap(true, Relaxed), "another node frees the memory").map(|()| self.clone())
    }

    pub(super) fn unclaim(&self) {
        self.has_free_node.store(false, Relaxed);
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        let Allocation { gpu, address, .. } = *self.allocation;
        self.usage.lock().all.remove(&address);
        gpu.platform.allocations.remove(address);
    }
}

impl Runtime {
    /// `attribute` is a `hipGraphMemAttributeType`.
    pub fn graph_memory(&self, gpu: &Gpu, attribute: u32) -> Result<u64> {
        self.primary(gpu)
            .graph_memory
            .lock()
            .counts
            .get(attribute as usize)
            .copied()
            .ok_or_else(|| Error::invalid("the attribute is unknown"))
    }

    pub fn reset_graph_memory_peak(&self, gpu: &Gpu, attribute: u32, value: impl FnOnce() -> Result<u64>) -> Result {
        require(
            matches!(attribute, abi::hipGraphMemAttrUsedMemHigh | abi::hipGraphMemAttrReservedMemHigh) && value()? == 0,
            "only a peak can be set, and only to 0",
        )?;
        self.primary(gpu).graph_memory.lock().counts[attribute as usize] = 0;
        Ok(())
    }

    pub fn trim_graph_memory(&self, gpu: &Gpu) {
        gpu.drain();
        let mut usage = self.primary(gpu).graph_memory.lock();
        let idle = usage.all.iter().filter(|(address, _)| !usage.live.contains_key(address));
        let idle: Vec<_> = idle.filter_map(|(_, memory)| memory.upgrade()).collect();
        idle.iter().for_each(|memory| memory.allocation.buffer.discard());
        usage.counts[2] = usage.counts[0];
        drop(usage);
    }

    pub fn create_graph_memory(
        &self,
        properties: hipMemPoolProps,
        access: &[hipMemAccessDesc],
        size: u64,
    ) -> Result<Arc<GraphMemory>> {
        require(properties.allocType == abi::hipMemAllocationTypePinned, "the type of allocation is not pinned")?;
        let gpu = self.gpu_at(properties.location)?;
        require(size != 0, "the size is 0")?;
        access.iter().try_for_each(|access| self.gpu_at(access.location).and(checked_access(access)).map(drop))?;
        Status::OutOfMemory.unless(size <= gpu.total_bytes(), "the GPU has less memory than that")?;
        let buffer = self.device().allocate(gpu.slot(), size, PAGE, Placement::Device)?;
        let allocation = self.platform.allocations.insert(Allocation::of(gpu, buffer, size, Kind::Graph));
        // AMD's runtime does so whatever the list says.
        allocation.open_to_all();
        let access_list = (if access.is_empty() { 0 } else { access.as_ptr() as u64 }, access.len());
        let usage = &self.primary(gpu).graph_memory;
        let memory = Arc::new(GraphMemory { allocation, properties, access_list, has_free_node: false.into(), usage });
        usage.lock().all.insert(memory.allocation.address, Arc::downgrade(&memory));
        Ok(memory)
    }

    pub fn graph_memory_at(&self, address: u64) -> Result<Arc<GraphMemory>> {
        let found = self.primary(self.known(address)?.gpu).graph_memory.lock().all.get(&address).cloned();
        found.and_then(|memory| memory.upgrade()).ok_or_else(|| Error::invalid("the memory is not a graph's"))
    }

    pub(crate) fn capture_allocation(&self, stream: &Stream, gpu: &Gpu, size: u64) -> Result<u64> {
        let memory = self.create_graph_memory(pinned_pool_on(gpu), &[], size)?;
        let address = memory.allocation.address;
        self.graphs.capture(stream, Action::Allocate(memory)).map(|()| address)
    }

    pub(crate) fn free_graph_memory(&self, stream: &Stream, address: u64) -> Result {
        let memory = self.graph_memory_at(address)?;
        if self.graphs.is_capturing(stream) {
            return self.graphs.capture(stream, Action::Free(memory.claim()?));
        }
        require(memory.take_live(), "the graph's memory is not allocated")?;
        self.enqueue(stream, Action::Free(memory))
    }
}
