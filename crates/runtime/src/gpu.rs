//! One emulated GPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;

use crate::fault::Health;
use crate::graph::GraphMemoryUse;
use crate::handles::fresh_handle;
use crate::platform::Platform;
use crate::services::Services;
use crate::stream::{Queue, Role};
use crate::{Error, Handle, Result, Runtime, Status, require};

/// How long the end of the process, or of a test, waits for work that shows no progress.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Gpu {
    pub index: usize,
    pub context: Handle,
    /// Hints that programs may set and read back.
    pub flags: AtomicU32,
    pub cache_preference: AtomicU32,
    pub(crate) platform: &'static Platform,
    pub(crate) services: Services,
    pub(crate) health: Health,
    pub(crate) default_pool: Handle,
    pub(crate) current_pool: AtomicU64,
    pub(crate) graph_memory: Mutex<GraphMemoryUse>,
    is_active: AtomicBool,
    used_bytes: AtomicU64,
    limits: [AtomicU64; 3],
    /// A bit for each GPU.
    peers: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    StackBytes,
    PrintfBytes,
    HeapBytes,
}

/// Counts against a GPU's memory while it lives.
pub struct Charge {
    gpu: &'static Gpu,
    bytes: u64,
}

impl Limit {
    /// In HIP's order, each with its default and its largest value.
    const ALL: [(Self, u64, u64); 3] = [
        (Self::StackBytes, 1 << 10, 128 << 10),
        (Self::PrintfBytes, 4 << 20, u32::MAX as u64),
        (Self::HeapBytes, 8 << 20, u64::MAX),
    ];

    /// AMD's runtime tells negative codes from those that are too large.
    pub fn from_code(code: i32) -> Result<Self> {
        Status::UnsupportedLimit.unless(code >= 0, "there is no such limit")?;
        Self::ALL.get(code as usize).map(|&(limit, ..)| limit).ok_or_else(|| Error::invalid("there is no such limit"))
    }
}

impl Gpu {
    /// `hipDeviceScheduleSpin`.
    const DEFAULT_FLAGS: u32 = 1;

    pub(crate) fn new(platform: &'static Platform, index: usize) -> Self {
        let default_pool = fresh_handle();
        Self {
            index,
            context: fresh_handle(),
            flags: Self::DEFAULT_FLAGS.into(),
            cache_preference: 0.into(),
            platform,
            services: Services::default(),
            health: Health::default(),
            default_pool,
            current_pool: default_pool.into(),
            graph_memory: Mutex::default(),
            is_active: false.into(),
            used_bytes: 0.into(),
            limits: Limit::ALL.map(|(_, default, _)| default.into()),
            peers: 0.into(),
        }
    }

    pub fn ordinal(&self) -> i32 {
        self.index as i32
    }

    pub fn model(&self) -> &'static target::Gpu {
        self.platform.configuration.target.gpu
    }

    /// Unlike its ordinal, this does not change with `HIP_VISIBLE_DEVICES`.
    pub fn slot(&self) -> usize {
        self.platform.configuration.slots[self.index]
    }

    pub fn total_bytes(&self) -> u64 {
        self.platform.configuration.gpu_memory
    }

    pub fn free_bytes(&self) -> u64 {
        self.total_bytes() - self.used_bytes.load(Relaxed)
    }

    /// Whether the program has used it since the last reset.
    pub fn is_active(&self) -> bool {
        self.is_active.load(Relaxed)
    }

    pub fn activate(&self) {
        self.is_active.store(true, Relaxed);
    }

    pub(crate) fn charge(&'static self, size: u64) -> Result<Charge> {
        let bytes = size.checked_next_multiple_of(device::PAGE).unwrap_or(u64::MAX);
        let add = |used: u64| used.checked_add(bytes).filter(|&used| used <= self.total_bytes());
        self.used_bytes.fetch_update(Relaxed, Relaxed, add).map(|_| Charge { gpu: self, bytes }).map_err(|used| {
            let (free, total) = (self.total_bytes() - used, self.total_bytes());
            Status::OutOfMemory.because(format!("{size} bytes wanted, {free} of {total} free; --memory sets the total"))
        })
    }

    pub fn limit(&self, limit: Limit) -> u64 {
        self.limits[limit as usize].load(Relaxed)
    }

    pub fn set_limit(&self, limit: Limit, value: u64) -> Result {
        require(value <= Limit::ALL[limit as usize].2.min(self.total_bytes() - 1), "the value is too large")?;
        self.limits[limit as usize].store(value, Relaxed);
        Ok(())
    }

    pub(crate) fn round_limit_up(&self, limit: Limit, unit: u64) -> u64 {
        let rounded = self.limit(limit).next_multiple_of(unit);
        self.limits[limit as usize].store(rounded, Relaxed);
        rounded
    }

    pub fn set_peer_access(&self, peer: &Self, enabled: bool) -> Result {
        Status::InvalidDevice.unless(peer.index != self.index, "a device is not its own peer")?;
        self.platform.device.set_peer_access(self.slot(), peer.slot(), enabled);
        let bit = 1 << peer.index;
        if enabled {
            Status::PeerAccessAlreadyEnabled.unless(self.peers.fetch_or(bit, Relaxed) & bit == 0, "it is enabled")
        } else {
            Status::PeerAccessNotEnabled.unless(self.peers.fetch_and(!bit, Relaxed) & bit != 0, "it is not enabled")
        }
    }

    /// Waits for all its streams.
    pub(crate) fn drain(&self) {
        self.platform.scheduler.wait_for_all(Queue::all_of(self.index, Role::Null..=Role::Independent));
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.gpu.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

impl Runtime {
    pub fn synchronize_gpu(&self, gpu: &Gpu) -> Result {
        self.graphs.forbid_during_any_capture(Status::StreamCaptureUnsupported)?;
        gpu.drain();
        self.after_synchronizing(gpu)
    }

    /// Ends every call that has waited for work.
    pub(crate) fn after_synchronizing(&self, gpu: &Gpu) -> Result {
        self.release_surplus_pool_memory();
        gpu.outcome()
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
        gpu.health.recover();
        gpu.flags.store(Gpu::DEFAULT_FLAGS, Relaxed);
        gpu.cache_preference.store(0, Relaxed);
        gpu.peers.store(0, Relaxed);
        gpu.is_active.store(false, Relaxed);
    }

    /// Waits for the work of all GPUs, unless it stops advancing. Says whether it has finished. The checker does not
    /// take this for synchronisation.
    pub fn wait_while_advancing(&self, is_advancing: &dyn Fn() -> bool) -> bool {
        self.platform.scheduler.wait_while_progressing(EXIT_TIMEOUT, is_advancing)
    }

    /// Lets work in flight finish, so that its output is not lost; but an endless kernel does not hold the process up.
    /// `is_advancing` says whether the back end has got further within a launch since it was last asked.
    pub fn prepare_to_exit(&self, is_advancing: &dyn Fn() -> bool) {
        static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
        let scheduler = &self.platform.scheduler;
        if !HAS_GIVEN_UP.load(Relaxed) && !self.wait_while_advancing(is_advancing) {
            messages::say(format_args!(
                "the program is exiting, and its GPU work has not advanced in {EXIT_TIMEOUT:?}"
            ));
            self.gpus.iter().for_each(|gpu| gpu.health.set_cancelled(true));
            HAS_GIVEN_UP.store(!scheduler.wait_while_progressing(EXIT_TIMEOUT, &|| false), Relaxed);
            self.gpus.iter().for_each(|gpu| gpu.health.set_cancelled(false));
        }
    }
}
