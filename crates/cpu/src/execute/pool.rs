//! Threads that help with whichever jobs are on offer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// Launches come in bursts, and waking a thread takes about this long, so a thread waits as long before it sleeps.
const LINGER: Duration = Duration::from_micros(60);

type Work<'a> = dyn Fn() + Sync + 'a;

pub struct ThreadPool {
    size: usize,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// The length of `State::offers`, for lingering threads.
    on_offer: AtomicUsize,
    offered: Condvar,
    left: Condvar,
}

#[derive(Default)]
struct State {
    /// Their lifetime is a fiction that [`Closing`]'s destructor upholds.
    offers: Vec<&'static Job<'static>>,
    started: usize,
    sleeping: usize,
    working: usize,
}

/// Work that several threads can do at once. A call returns when there is none left to begin.
struct Job<'a> {
    pool: &'a ThreadPool,
    work: &'a Work<'a>,
    /// Changed only under the pool's lock.
    helpers: AtomicUsize,
    /// How many more are wanted. Likewise.
    places: AtomicUsize,
    was_offered: AtomicBool,
}

impl ThreadPool {
    pub fn new(size: usize) -> Self {
        Self { size, shared: Arc::default() }
    }

    /// Runs `own`, which may call its argument to have up to that many threads join in with `work`. Returns when they
    /// have all left.
    pub fn scope(&self, work: &Work<'_>, own: impl FnOnce(&mut dyn FnMut(usize))) {
        let job = Job {
            pool: self,
            work,
            helpers: AtomicUsize::new(0),
            places: AtomicUsize::new(0),
            was_offered: false.into(),
        };
        let (_closing, mut offered) = (Closing(&job), 0);
        own(&mut |wanted| {
            let wanted = wanted.min(self.size);
            if wanted > offered {
                job.offer(wanted - std::mem::replace(&mut offered, wanted), wanted);
            }
        });
    }
}

impl Job<'_> {
    /// Adds `places` for helpers, which makes `wanted` in all.
    fn offer(&self, places: usize, wanted: usize) {
        let shared = &self.pool.shared;
        let mut state = shared.state.lock();
        shared.withdraw(&mut state, self);
        self.places.fetch_add(places, Ordering::Relaxed);
        self.was_offered.store(true, Ordering::Relaxed);
        // SAFETY: `Closing`, which never leaves `scope`, withdraws the job and waits until no thread uses it.
        state.offers.push(unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(self) });
        shared.on_offer.store(state.offers.len(), Ordering::Release);
        shared.wake_one(&state, self);
        while state.started < wanted {
            let shared = shared.clone();
            // A thread that cannot start only costs speed.
            if host::thread::spawn("rosehip-worker", host::thread::OWN_STACK, move || shared.serve()).is_err() {
                break;
            }
            state.started += 1;
        }
    }
}

/// Ends a job's scope, even in a panic.
struct Closing<'a>(&'a Job<'a>);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let (job, shared) = (self.0, &self.0.pool.shared);
        if !job.was_offered.load(Ordering::Relaxed) {
            return;
        }
        shared.withdraw(&mut shared.state.lock(), job);
        linger_until(|| job.helpers.load(Ordering::Acquire) == 0);
        let mut state = shared.state.lock();
        while job.helpers.load(Ordering::Acquire) > 0 {
            shared.left.wait(&mut state);
        }
    }
}

impl Shared {
    fn withdraw(&self, state: &mut State, job: &Job<'_>) {
        state.offers.retain(|offer| !std::ptr::addr_eq(*offer, job));
        self.on_offer.store(state.offers.len(), Ordering::Release);
    }

    /// Each thread that joins wakes two more, so that the one with the job pays for only one system call.
    fn wake_one(&self, state: &State, job: &Job<'_>) {
        if state.sleeping > 0 && job.places.load(Ordering::Relaxed) > state.started - state.sleeping - state.working {
            self.offered.notify_one();
        }
    }

    fn serve(&self) {
        loop {
            let seen = linger_until(|| self.on_offer.load(Ordering::Acquire) > 0);
            let mut state = self.state.lock();
            let Some(&job) = state.offers.iter().min_by_key(|job| job.helpers.load(Ordering::Relaxed)) else {
                if !seen {
                    state.sleeping += 1;
                    self.offered.wait(&mut state);
                    state.sleeping -= 1;
                }
                continue;
            };
            job.helpers.fetch_add(1, Ordering::Relaxed);
            state.working += 1;
            if job.places.fetch_sub(1, Ordering::Relaxed) == 1 {
                self.withdraw(&mut state, job);
            }
            self.wake_one(&state, job);
            self.wake_one(&state, job);
            drop(state);
            // The work reports its own failures.
            let _ = catch_unwind(AssertUnwindSafe(job.work));
            let mut state = self.state.lock();
            self.withdraw(&mut state, job);
            state.working -= 1;
            job.helpers.fetch_sub(1, Ordering::Release);
            self.left.notify_all();
        }
    }
}

fn linger_until(condition: impl Fn() -> bool) -> bool {
    if condition() {
        return true;
    }
    let start = Instant::now();
    while start.elapsed() < LINGER {
        if condition() {
            return true;
        }
        std::hint::spin_loop();
    }
    false
}
