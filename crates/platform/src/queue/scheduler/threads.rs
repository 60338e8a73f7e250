//! The stream threads, which run the work that no thread of the program waits for.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::state::State;
use super::{Runnable, Scheduler};
use crate::queue::Queue;

/// This many stream threads start at once. Each further one starts only when the others seem stuck, for instance in
/// kernels that wait for a kernel which has no thread yet.
const EAGER_THREADS: u32 = 4;
const MOST_THREADS: u32 = 256;
const PATIENCE_PER_THREAD: Duration = Duration::from_millis(2);
/// While work keeps arriving, a thread looks for it this often, which spares each submission a system call.
pub const NAP: Duration = Duration::from_micros(200);
/// How often a stream thread looks at work in flight that nobody waits for.
const FLIGHT_NAP: Duration = Duration::from_micros(30);
/// A queue that has been given so much during one such nap is taken to be busy.
const BRISK_FEEDING: u32 = 8;
/// How long a thread that has been hurried looks for further work before it naps.
const LINGER: Duration = Duration::from_micros(100);
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

impl<T: Runnable> Scheduler<T> {
    /// Sees to it that a stream thread will look at what is ready.
    pub(super) fn wake_threads(&'static self, state: &mut State<T>) {
        if state.ready.is_empty() || state.watching > 0 {
            return;
        }
        // Host functions run on these threads.
        let start = || host::thread::spawn("rosehip-stream", host::thread::PROGRAM_STACK, || self.serve()).is_ok();
        if self.wakeup.notify_one() || state.serving < MOST_THREADS && start() {
            state.watching += 1;
        }
    }

    /// For a thread that waits for work and cannot do it itself. A stream thread begins at once, and expects more.
    pub fn hurry(&self) {
        self.state.lock().is_hurried = true;
        self.nudge.notify_one();
    }

    /// Says whether something has been submitted after `ticket` within [`LINGER`].
    fn linger(&self, ticket: u64) -> bool {
        let start = Instant::now();
        while self.newest.load(Relaxed) == ticket && start.elapsed() < LINGER {
            thread::yield_now();
        }
        self.newest.load(Relaxed) != ticket
    }

    /// Polling a card holds up the thread that is launching on it, which polls by itself now and then.
    fn leaves_alone(state: &mut State<T>, queue: Queue) -> bool {
        let (is_hurried, backlog) = (state.is_hurried, state.backlog(queue));
        let is_being_fed = std::mem::take(&mut backlog.fed) >= BRISK_FEEDING;
        backlog.is_running || is_being_fed && backlog.can_do_without_turn() && !is_hurried
    }

    /// A stream thread. It counts as watching at the top of the loop.
    fn serve(&'static self) {
        let mut state = self.state.lock();
        let mut seen_ticket = 0;
        loop {
            if state.ready.is_empty() {
                if state.watching == 1 && state.is_hurried {
                    let ticket = state.last_ticket;
                    state.is_hurried = MutexGuard::unlocked(&mut state, || self.linger(ticket));
                    continue;
                }
                if state.watching == 1 && seen_ticket != state.last_ticket {
                    seen_ticket = state.last_ticket;
                    self.nudge.wait_for(&mut state, NAP);
                    continue;
                }
                state.watching -= 1;
                if self.wakeup.wait_for(&mut state, IDLE_LIFETIME).timed_out() {
                    return;
                }
                continue;
            }
            if state.serving >= EAGER_THREADS {
                let (turns, timeout) = (state.turns, PATIENCE_PER_THREAD * state.serving);
                MutexGuard::unlocked(&mut state, || thread::sleep(timeout));
                if state.turns != turns {
                    continue;
                }
            }
            state.watching -= 1;
            state.serving += 1;
            let mut in_vain = 0;
            while in_vain < state.ready.len()
                && let Some((_, queue)) = state.ready.pop_front()
            {
                in_vain += 1;
                if Self::leaves_alone(&mut state, queue) {
                    state.make_ready(queue, false);
                } else if self.take_turn(&mut state, queue) {
                    in_vain = 0;
                }
            }
            state.serving -= 1;
            state.watching += 1;
            if !state.ready.is_empty() {
                MutexGuard::unlocked(&mut state, || thread::sleep(FLIGHT_NAP));
            }
        }
    }
}
