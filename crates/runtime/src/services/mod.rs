//! What kernels ask of the host: `printf`, `malloc` and calls.

mod hostcall;
mod printf_buffer;

use std::sync::OnceLock;

use device::{Fill, Strided};
use parking_lot::Mutex;

pub use printf_buffer::PrintfBuffer;

use crate::handles::Handles;
use crate::memory::Allocation;
use crate::{Gpu, Result};

/// The device library keeps the state of its allocator here.
const HEAP_BYTES: u64 = 128 << 10;

/// Each part is made when a kernel first takes it.
#[derive(Default)]
pub struct Services {
    hostcall_buffer: OnceLock<Allocation>,
    heap: OnceLock<Allocation>,
    messages: Mutex<hostcall::Messages>,
    /// What the GPU's texture objects hold.
    pub(crate) textures: Handles<[u32; 16]>,
}

impl Services {
    pub fn hostcall_buffer(&self, gpu: &'static Gpu) -> Result<u64> {
        address_of(&self.hostcall_buffer, || hostcall::new_buffer(gpu))
    }

    pub fn heap(&self, gpu: &'static Gpu) -> Result<u64> {
        address_of(&self.heap, || {
            let heap = Allocation::internal(gpu, HEAP_BYTES)?;
            let extent = [HEAP_BYTES, 1, 1];
            gpu.platform.device.fill(&Fill { target: Strided::packed(heap.address, extent), extent, pattern: [0; 4] });
            Ok(heap)
        })
    }
}

fn address_of(slot: &OnceLock<Allocation>, make: impl FnOnce() -> Result<Allocation>) -> Result<u64> {
    match slot.get() {
        Some(allocation) => Ok(allocation.address),
        None => make().map(|made| slot.get_or_init(|| made).address),
    }
}
