//! HSA's front: what stands behind `libhsa-runtime64.so.1`. OpenMP, OpenACC, OpenCL and AMD's own HIP library are its
//! clients.
//!
//! A client writes packets into a [`queue`] and rings its doorbell. The ringing thread turns them into work for the
//! core's scheduler, each followed by a completion that changes the packet's [`signal`]. The modules under [`api`] convert
//! the arguments of the C functions.

mod agent;
mod api;
mod boundary;
mod callbacks;
mod clock;
mod constants;
mod executable;
mod faults;
mod image;
mod memory;
mod queue;
mod shared;
mod signal;
mod status;

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use platform::handles::Handles;
use platform::{Gpu, Platform};
use process::Front;
use process::code::Census;
use target::Target;

use crate::status::{Error, Result, Status};

/// There is one in a process, and it is never dropped. The last `hsa_shut_down` empties it.
struct Hsa {
    platform: &'static Platform,
    gpus: &'static [Gpu],
    cells: shared::Cells,
    signals: Handles<Arc<signal::Signal>>,
    signal_groups: Handles<Vec<Arc<signal::Signal>>>,
    queues: Handles<Arc<queue::AqlQueue>>,
    memory: memory::Memory,
    executables: executable::Executables,
    images: image::Images,
    event_handlers: Mutex<Vec<faults::EventHandler>>,
}

static HSA: OnceLock<Hsa> = OnceLock::new();
/// How many calls of `hsa_init` no `hsa_shut_down` has matched.
static CLIENTS: AtomicI32 = AtomicI32::new(0);
/// The first client's start waits for the last one's end.
static TRANSITION: Mutex<()> = Mutex::new(());

impl Hsa {
    fn running() -> Result<&'static Self> {
        let hsa = HSA.get().filter(|_| CLIENTS.load(Acquire) > 0 && process::started().is_some());
        hsa.ok_or_else(|| Status::NotInitialized.because("this process has not called hsa_init"))
    }

    /// Counts one more client, unless it would be the first or one too many.
    fn join() -> bool {
        let add = |count: i32| count.checked_add(1).filter(|_| count > 0);
        process::started().is_some() && CLIENTS.fetch_update(AcqRel, Acquire, add).is_ok()
    }

    /// Counts one client fewer, unless it is the last.
    fn leave() -> bool {
        CLIENTS.fetch_update(AcqRel, Acquire, |count| (count > 1).then_some(count - 1)).is_ok()
    }

    fn start() -> Result {
        // A client is told of a fault through its callbacks, and then decides how the program ends.
        let front = Front { code_targets: || Census::default().with_loaded_files(), leaves_faults_to_program: true };
        let platform = process::platform(front)?;
        let _transition = TRANSITION.lock();
        HSA.get_or_init(|| Self::new(platform));
        let counted = CLIENTS.fetch_update(AcqRel, Acquire, |count| count.checked_add(1));
        counted.map(drop).map_err(|_| Status::RefcountOverflow.because("hsa_init has been called too often"))
    }

    fn new(platform: &'static Platform) -> Self {
        platform.on_interrupt.get_or_init(|| || HSA.get().into_iter().for_each(Self::interrupt));
        platform.on_exit.get_or_init(|| callbacks::finish_before_exit);
        Self {
            platform,
            gpus: platform.gpus(),
            cells: shared::Cells::default(),
            signals: Handles::default(),
            signal_groups: Handles::default(),
            queues: Handles::default(),
            memory: memory::Memory::default(),
            executables: executable::Executables::default(),
            images: image::Images::default(),
            event_handlers: Mutex::default(),
        }
    }

    fn stop(&'static self) -> Result {
        // The client may unload its code next, and its callbacks may still call us.
        callbacks::finish();
        let _transition = TRANSITION.lock();
        let before = CLIENTS.fetch_update(AcqRel, Acquire, |count| (count > 0).then_some(count - 1));
        if before.map_err(|_| Status::NotInitialized.because("another thread has shut HSA down"))? == 1 {
            self.queues.remove_where(|_| true).iter().for_each(|queue| queue.close());
            self.signal_groups.remove_where(|_| true);
            self.signals.remove_where(|_| true).iter().for_each(|signal| signal.retire());
            self.event_handlers.lock().clear();
            self.images.clear();
            self.executables.clear();
            self.release_all_memory();
        }
        Ok(())
    }

    /// A kernel has changed some signal, which may be a doorbell.
    fn interrupt(&self) {
        signal::wake_sleepers();
        self.queues.all().iter().for_each(queue::AqlQueue::resume);
    }

    fn target(&self) -> Target {
        *self.platform.configuration.target
    }
}
