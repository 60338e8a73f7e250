//! The current GPU. As in AMD's runtime, a context is just another name for a GPU.

use crate::thread::{CONTEXTS, GPU};
use crate::{Gpu, Handle, Result, Runtime, Status};

impl Runtime {
    pub fn gpus(&self) -> &'static [Gpu] {
        self.gpus
    }

    /// Fails while the GPU has a fault.
    pub fn gpu(&self, ordinal: i32) -> Result<&'static Gpu> {
        self.gpu_despite_fault(ordinal).and_then(|gpu| gpu.require_working().map(|()| gpu))
    }

    pub fn gpu_despite_fault(&self, ordinal: i32) -> Result<&'static Gpu> {
        let gpu = usize::try_from(ordinal).ok().and_then(|index| self.gpus.get(index));
        gpu.ok_or_else(|| Status::InvalidDevice.because(format!("there is no device {ordinal}")))
    }

    pub fn current_gpu(&self) -> &'static Gpu {
        &self.gpus[GPU.get().unwrap_or(0)]
    }

    pub fn set_current_gpu(&self, gpu: &Gpu) {
        GPU.set(Some(gpu.index));
    }

    /// Chooses the GPU of a thread that has not yet chosen one.
    pub fn prefer_gpu(&self, gpu: &Gpu) {
        GPU.set(GPU.get().or(Some(gpu.index)));
    }

    pub fn context(&self, context: Handle) -> Result<&'static Gpu> {
        let gpu = self.gpus.iter().find(|gpu| gpu.context == context);
        gpu.ok_or_else(|| Status::InvalidContext.because("the handle is not a context"))
    }

    pub fn push_context(&self, gpu: &Gpu) {
        CONTEXTS.with_borrow_mut(|stack| stack.push(gpu.index));
        self.set_current_gpu(gpu);
    }

    pub fn pop_context(&self) -> Option<&'static Gpu> {
        CONTEXTS.with_borrow_mut(|stack| {
            let popped = stack.pop()?;
            GPU.set(stack.last().copied().or(GPU.get()));
            Some(&self.gpus[popped])
        })
    }

    pub fn destroy_context(&self, gpu: &Gpu) {
        if CONTEXTS.with_borrow(|stack| stack.last() == Some(&gpu.index)) {
            self.pop_context();
        }
    }
}
