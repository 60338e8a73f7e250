//! What kernels ask of the host: `printf`, `malloc` and calls.

mod heap;
mod hostcall;
mod printf_buffer;

use std::sync::OnceLock;

use parking_lot::Mutex;

pub use printf_buffer::PrintfBuffer;

use self::heap::Heap;
use crate::handles::Handles;
use crate::memory::Allocation;
use crate::{Gpu, Result};

/// Each part is made when a kernel first takes it.
#[derive(Default)]
pub struct Services {
    hostcall_buffer: OnceLock<Allocation>,
    heap: OnceLock<Heap>,
    messages: Mutex<hostcall::Messages>,
    /// What the GPU's texture objects hold.
    pub textures: Handles<[u32; 16]>,
}

impl Services {
    pub fn hostcall_buffer(&self, gpu: &'static Gpu) -> Result<u64> {
        made_once(&self.hostcall_buffer, || hostcall::new_buffer(gpu)).map(|buffer| buffer.address)
    }

    pub fn heap(&self, gpu: &'static Gpu) -> Result<&Heap> {
        made_once(&self.heap, || Heap::new(gpu))
    }
}

fn made_once<T>(slot: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    // Two heaps at once would compete for the GPU's memory.
    static MAKING: Mutex<()> = Mutex::new(());
    let _making = slot.get().is_none().then(|| MAKING.lock());
    slot.get().map_or_else(|| make().map(|made| slot.get_or_init(|| made)), Ok)
}
