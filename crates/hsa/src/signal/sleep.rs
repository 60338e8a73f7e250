//! Threads that wait for signals.
//!
//! A call that changes a signal wakes its watchers, and a kernel's interrupt wakes all who sleep here. Kernels may also
//! change a signal silently, as those on a card always do, so a sleeper looks again after ever longer naps.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use platform::queue::{Queue, Role};

use super::Condition;
use crate::Hsa;

/// Short kernels end sooner than a thread can go to sleep and wake.
const SPIN: Duration = Duration::from_micros(60);
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// While no GPU has work, only a program that writes to a signal's memory behind our back could change it silently.
const IDLE_NAP: Duration = Duration::from_millis(100);

static SLEEPERS: Mutex<Vec<Arc<Alarm>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Alarm {
    has_rung: Mutex<bool>,
    ringing: Condvar,
}

/// Interrupts ring the alarm until this is dropped.
pub struct Sleeper(pub Arc<Alarm>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        *self.has_rung.lock() = true;
        self.ringing.notify_one();
    }
}

impl Sleeper {
    pub fn new(alarm: Arc<Alarm>) -> Self {
        SLEEPERS.lock().push(alarm.clone());
        Self(alarm)
    }

    /// `None` sleeps until the alarm rings.
    pub fn sleep(&self, longest: Option<Duration>) {
        let mut has_rung = self.0.has_rung.lock();
        match longest {
            _ if *has_rung => {}
            Some(longest) => drop(self.0.ringing.wait_for(&mut has_rung, longest)),
            None => self.0.ringing.wait(&mut has_rung),
        }
        *has_rung = false;
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        SLEEPERS.lock().retain(|alarm| !Arc::ptr_eq(alarm, &self.0));
    }
}

pub fn wake_sleepers() {
    SLEEPERS.lock().iter().for_each(Alarm::wake_by_ref);
}

impl Hsa {
    /// On a card, this also lets go of the work that has finished, and so changes its signals.
    fn has_work(&self) -> bool {
        let last = Queue::all_of(self.gpus.len() - 1, Role::Independent..=Role::Independent);
        self.platform.scheduler.is_any_busy(Queue::null(0)..=*last.end())
    }

    /// For a wait that has lasted so long.
    pub(super) fn nap(&self, waited: Duration, is_exposed: bool) -> Duration {
        (waited / 4).clamp(SHORTEST_NAP, if is_exposed || self.has_work() { LONGEST_NAP } else { IDLE_NAP })
    }

    /// Gives the first result of `test`, which looks at the `conditions`, or `None` after the timeout.
    pub fn wait_for<T>(
        &self,
        conditions: &[Condition],
        timeout: Duration,
        mut test: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let found = test();
        if found.is_some() || timeout.is_zero() {
            return found;
        }
        let start = Instant::now();
        self.platform.scheduler.hurry();
        while start.elapsed() < SPIN.min(timeout) {
            if self.platform.device.has_channels() {
                self.has_work();
            }
            if let Some(found) = test() {
                return Some(found);
            }
            thread::yield_now();
        }
        let (sleeper, signals) = (Sleeper::new(Arc::default()), || conditions.iter().map(|it| &it.signal));
        let _watches: Vec<_> = signals().map(|signal| signal.watch(sleeper.0.clone().into())).collect();
        loop {
            let (found, waited) = (test(), start.elapsed());
            if found.is_some() || waited >= timeout {
                return found;
            }
            let is_exposed = signals().any(|signal| signal.is_exposed.load(Relaxed));
            sleeper.sleep(Some(self.nap(waited, is_exposed).min(timeout - waited)));
        }
    }
}
