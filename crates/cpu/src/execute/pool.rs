//! Threads that help with whichever jobs are on offer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// Launches come in bursts, and waking a thread takes about this long, so a thread waits as long before it sleeps.
const LINGER: Duration = Duration::from_micros(60);

type Work<'a> = dyn Fn() + Sync + 'a;

pub struct Pool {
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
    /// Their lifetime is a fiction that [`Offer`]'s destructor upholds.
    offers: Vec<&'static Job<'static>>,
    started: usize,
    sleeping: usize,
}

/// Work that several threads can do at once. A call returns when there is none left to begin.
struct Job<'a> {
    pool: &'a Pool,
    work: &'a Work<'a>,
    /// Changed only under the pool's lock.
    helpers: AtomicUsize,
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self { size, shared: Arc::default() }
    }

    /// Runs `own`, which may call its argument to have up to that many threads join in with `work`. Returns when they
    /// have all left.
    pub fn scope(&self, work: &Work<'_>, own: impl FnOnce(&mut dyn FnMut(usize))) {
        let job = Job { pool: self, work, helpers: AtomicUsize::new(0) };
        let mut offer = None;
        own(&mut |wanted| {
            if self.size > 0 && wanted > 0 {
                offer.get_or_insert_with(|| Offer::new(&job, wanted));
            }
        });
    }
}

/// Keeps a job open to the pool's threads.
struct Offer<'a>(&'a Job<'a>);

impl<'a> Offer<'a> {
    fn new(job: &'a Job<'a>, wanted: usize) -> Self {
        let (shared, wanted) = (&job.pool.shared, wanted.min(job.pool.size));
        let mut state = shared.state.lock();
        // SAFETY: dropping the offer, which never leaves `scope`, withdraws the job and waits until no thread uses it.
        state.offers.push(unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(job) });
        shared.on_offer.store(state.offers.len(), Ordering::Release);
        for _ in 0..wanted.min(state.sleeping) {
            shared.offered.notify_one();
        }
        while state.started < wanted {
            let shared = shared.clone();
            // A thread that cannot start only costs speed.
            let _ = std::thread::Builder::new().name("rosehip-worker".into()).spawn(move || shared.serve());
            state.started += 1;
        }
        Self(job)
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        let (job, shared) = (self.0, &self.0.pool.shared);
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
            drop(state);
            // The work reports its own failures.
            let _ = catch_unwind(AssertUnwindSafe(job.work));
            let mut state = self.state.lock();
            self.withdraw(&mut state, job);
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
