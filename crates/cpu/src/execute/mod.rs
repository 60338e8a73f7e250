//! Running grids: workgroups are shared out to threads, and each thread takes turns among a workgroup's waves.

mod engines;
mod float_environment;
mod forecast;
mod grid;
mod halt;
mod image;
mod kernel;
mod native_run;
mod permits;
mod pool;
mod stopwatch;
mod upgrade;
mod variant;
mod worker;
mod workgroup;

use std::sync::Arc;

use device::{Fault, FaultKind};
pub use image::CpuImage;
pub use kernel::CpuKernel;
use parking_lot::Mutex;
use semantics::Vectors;
use settings::{CpuFeatures, Engine, Settings};

use self::pool::ThreadPool;
use self::worker::Worker;
use crate::compile::{CompileQueue, NativeCompiler};
use crate::memory::AddressMap;

/// What all launches share.
pub struct Executor {
    address_map: Arc<AddressMap>,
    threads: usize,
    vectors: Vectors,
    engine: Engine,
    /// The seed of `--schedule`.
    schedule: Option<u64>,
    compiler: NativeCompiler,
    background: CompileQueue,
    /// For compilations that would hold the others up.
    long_background: CompileQueue,
    pool: ThreadPool,
    /// Kept here rather than in thread-locals, which are gone when a program's last destructors launch kernels.
    idle_workers: Mutex<Vec<Worker>>,
}

impl Executor {
    pub fn new(address_map: Arc<AddressMap>, threads: usize, settings: &Settings) -> Self {
        let bits = match system::cpu_features(settings.cpu_features) {
            CpuFeatures::Baseline => 128,
            CpuFeatures::Avx2 => 256,
            CpuFeatures::Native => 512,
        };
        // SAFETY: that level has just been found in this CPU.
        let vectors = unsafe { Vectors::assume(bits) };
        Self {
            address_map,
            threads,
            vectors,
            engine: settings.engine,
            schedule: settings.tools.schedule,
            compiler: NativeCompiler::new(settings),
            background: CompileQueue::new(threads.div_ceil(2)),
            long_background: CompileQueue::new(threads.div_ceil(4)),
            pool: ThreadPool::new(threads - 1),
            idle_workers: Mutex::default(),
        }
    }

    fn with_worker(&self, work: impl FnOnce(&mut Worker)) {
        let idle = self.idle_workers.lock().pop();
        let mut worker = idle.unwrap_or_else(|| Worker::new(self));
        float_environment::with_default(|| work(&mut worker));
        self.idle_workers.lock().push(worker);
    }
}

/// Stands for a panic, which has printed its own message.
fn internal_failure() -> Fault {
    FaultKind::Resources("rosehip itself failed, as it said above".into()).into()
}
