//! The memory behind `malloc` in kernels.
//!
//! As in AMD's runtime, `hipLimitMallocHeapSize` is the size that the heap starts with. It grows from there for as long
//! as the GPU has memory.

use device::{Fill, PAGE, Placement, Strided};
use parking_lot::Mutex;

use crate::gpu::Charge;
use crate::memory::{Allocation, Kind};
use crate::{Cause, Gpu, Limit, Result};

const STATE_BYTES: u64 = 128 << 10;
/// The allocator tells its slabs from other blocks by their alignment.
const SLAB_BYTES: u64 = 2 << 20;

pub struct Heap {
    /// The device library keeps its allocator here.
    pub state: Allocation,
    initial_slabs: usize,
    /// The GPU's memory that is set aside for those of them that the allocator has not asked for.
    unused_slabs: Mutex<Vec<Charge>>,
}

impl Heap {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let (state, extent) = (Allocation::internal(gpu, STATE_BYTES)?, [STATE_BYTES, 1, 1]);
        let zeroes = Fill { target: Strided::packed(state.address, extent), extent, pattern: [0; 4] };
        gpu.platform.device.fill(&zeroes).map_err(|fault| Cause::InvalidArgument.because(fault.to_string()))?;
        let wanted = gpu.round_limit_up(Limit::HeapBytes, SLAB_BYTES) / SLAB_BYTES;
        let slabs: Vec<_> = (0..wanted).map_while(|_| gpu.charge(SLAB_BYTES).ok()).collect();
        Ok(Self { state, initial_slabs: slabs.len(), unused_slabs: slabs.into() })
    }

    pub fn allocate(&self, size: u64) -> Result<u64> {
        let (gpu, is_slab) = (self.state.gpu, size == SLAB_BYTES);
        if is_slab {
            self.unused_slabs.lock().pop();
        }
        let block = Allocation::aligned(gpu, size, if is_slab { size } else { PAGE }, Placement::Device, Kind::Heap)?;
        Ok(gpu.platform.allocations.insert(block).address)
    }

    pub fn free(&self, address: u64) {
        let (gpu, allocations) = (self.state.gpu, &self.state.gpu.platform.allocations);
        let size = allocations.find(address).filter(|block| matches!(block.kind, Kind::Heap)).map(|block| block.size);
        if size.is_none() || !allocations.remove(address) {
            return messages::say_once("a kernel freed memory that it had not allocated");
        }
        let mut unused = self.unused_slabs.lock();
        if size == Some(SLAB_BYTES) && unused.len() < self.initial_slabs {
            unused.extend(gpu.charge(SLAB_BYTES).ok());
        }
    }
}
