//! What HIP keeps for each GPU, and which GPU is current. As in AMD's runtime, a context is just another name for a GPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use parking_lot::Mutex;

use crate::graph::GraphMemoryUse;
use crate::handles::fresh_handle;
use crate::memory::PoolChoice;
use crate::thread::{CONTEXTS, GPU};
use crate::{Gpu, Handle, Result, Runtime, Status};

const DEFAULT_FLAGS: u32 = abi::hipDeviceScheduleSpin;

pub struct PrimaryContext {
    pub handle: Handle,
    /// These three are hints that programs may set and read back.
    pub flags: AtomicU32,
    pub cache_preference: AtomicU32,
    pub scratch_threshold: AtomicU64,
    pub(crate) execution_context: Handle,
    /// The pools of device memory, and those of managed memory.
    pub(crate) pools: [PoolChoice; 2],
    pub(crate) graph_memory: Mutex<GraphMemoryUse>,
    /// A bit for each GPU whose memory this one has asked to use.
    peers: AtomicU64,
}

impl PrimaryContext {
    pub(crate) fn new() -> Self {
        Self {
            handle: fresh_handle(),
            flags: DEFAULT_FLAGS.into(),
            cache_preference: 0.into(),
            scratch_threshold: u64::MAX.into(),
            execution_context: fresh_handle(),
            pools: [PoolChoice::new(), PoolChoice::new()],
            graph_memory: Mutex::default(),
            peers: 0.into(),
        }
    }
}

impl Runtime {
    pub fn primary(&self, gpu: &Gpu) -> &'static PrimaryContext {
        &self.contexts[gpu.index]
    }

    pub fn gpus(&self) -> &'static [Gpu] {
        self.gpus
    }

    /// Fails while the GPU has a fault.
    pub fn gpu(&self, ordinal: i32) -> Result<&'static Gpu> {
        let gpu = self.gpu_despite_fault(ordinal)?;
        gpu.require_working()?;
        Ok(gpu)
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
        let gpu = self.gpus.iter().find(|gpu| self.primary(gpu).handle == context);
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

    /// Opens the memory of `peer` to the current GPU, or closes it.
    pub fn set_peer_access(&self, peer: &Gpu, enabled: bool) -> Result {
        let gpu = self.current_gpu();
        Status::InvalidDevice.unless(peer != gpu, "a device is not its own peer")?;
        self.device().mappings().set_peer_access(gpu.slot(), peer.slot(), enabled);
        let (peers, bit) = (&self.primary(gpu).peers, 1 << peer.index);
        if enabled {
            Status::PeerAccessAlreadyEnabled.unless(peers.fetch_or(bit, Relaxed) & bit == 0, "it is enabled")
        } else {
            Status::PeerAccessNotEnabled.unless(peers.fetch_and(!bit, Relaxed) & bit != 0, "it is not enabled")
        }
    }

    pub fn synchronize_gpu(&self, gpu: &Gpu) -> Result {
        self.forbid_during_any_capture(Status::StreamCaptureUnsupported)?;
        gpu.drain();
        self.after_synchronizing(gpu)
    }

    /// Ends every call that has waited for work.
    pub(crate) fn after_synchronizing(&self, gpu: &Gpu) -> Result {
        self.release_surplus_pool_memory();
        Ok(gpu.outcome()?)
    }

    /// As with AMD's runtime, modules, device variables, events and host memory outlive a reset.
    pub fn reset_gpu(&self, gpu: &'static Gpu) {
        gpu.drain();
        for stream in self.streams.remove_where(|stream| stream.gpu == gpu) {
            self.graphs.forget_stream(&stream);
        }
        self.images.release_all(gpu);
        self.release_device_memory(gpu);
        self.reset_pools(gpu);
        let context = self.primary(gpu);
        context.flags.store(DEFAULT_FLAGS, Relaxed);
        context.cache_preference.store(0, Relaxed);
        context.scratch_threshold.store(u64::MAX, Relaxed);
        context.peers.store(0, Relaxed);
        gpu.recover();
    }
}
