//! The end of a process or of a test: the last work, and the faults that stand.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::{Gpu, Platform};

/// How long the end of the process, or of a test, waits for work that shows no progress.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

impl Platform {
    /// Waits for the work of all GPUs, unless it stops advancing. Says whether it has finished. The checker does not
    /// take this for synchronisation.
    pub fn wait_while_advancing(&'static self, is_advancing: &dyn Fn() -> bool) -> bool {
        self.scheduler.wait_while_progressing(EXIT_TIMEOUT, is_advancing)
    }

    /// Lets work in flight finish, so that its output is not lost; but an endless kernel does not hold the process up.
    /// `is_advancing` says whether the back end has got further within a launch since it was last asked.
    pub fn prepare_to_exit(&'static self, is_advancing: &dyn Fn() -> bool) {
        static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
        let scheduler = &self.scheduler;
        if !HAS_GIVEN_UP.load(Relaxed) && !self.wait_while_advancing(is_advancing) {
            messages::say(format_args!(
                "the program is exiting, and its GPU work has not advanced in {EXIT_TIMEOUT:?}"
            ));
            self.gpus().iter().for_each(|gpu| gpu.health.set_cancelled(true));
            HAS_GIVEN_UP.store(!scheduler.wait_while_progressing(EXIT_TIMEOUT, &|| false), Relaxed);
            self.gpus().iter().for_each(|gpu| gpu.health.set_cancelled(false));
        }
        self.on_exit.get().inspect(|tell_clients| tell_clients());
    }

    /// The explanations of the faults that stand.
    pub fn faults(&'static self) -> impl Iterator<Item = String> {
        self.gpus().iter().filter_map(|gpu| gpu.health.reason())
    }

    /// Lets the GPUs work again with all their memory, which a reset would free. Says whether any had a fault.
    pub fn forget_faults(&'static self) -> bool {
        let faulted: Vec<_> = self.gpus().iter().filter(|gpu| gpu.has_faulted()).collect();
        for gpu in &faulted {
            gpu.drain();
            gpu.health.recover();
        }
        !faulted.is_empty()
    }

    /// Whether a fault stands that the program must not end well with. This takes no lock.
    pub fn forbids_success(&self) -> bool {
        let forbids = |gpu: &Gpu| gpu.health.forbids_success(self.configuration.leaves_faults_to_program);
        self.gpus.get().is_some_and(|gpus| gpus.iter().any(forbids))
    }
}
