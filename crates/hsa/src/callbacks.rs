//! The one thread on which clients' asynchronous callbacks run, one after the other, as in AMD's runtime.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

type Job = Box<dyn FnOnce() + Send>;

static JOBS: OnceLock<Sender<Job>> = OnceLock::new();

thread_local! {
    static IS_THAT_THREAD: Cell<bool> = const { Cell::new(false) };
}

pub fn post(job: impl FnOnce() + Send + 'static) {
    let start = || {
        let (sender, jobs) = mpsc::channel::<Job>();
        let serve = move || {
            IS_THAT_THREAD.set(true);
            jobs.into_iter().for_each(|job| job());
        };
        if let Err(why) = host::thread::spawn("rosehip-handler", host::thread::PROGRAM_STACK, serve) {
            messages::say(format_args!("HSA's callbacks cannot run, since their thread does not start: {why}"));
        }
        sender
    };
    // It fails only without the thread, which has been said.
    let _ = JOBS.get_or_init(start).send(Box::new(job));
}

/// Waits for what has been posted so far, unless that is what calls it.
pub fn finish() {
    let _ = mark().map(|mark| mark.recv());
}

/// AMD's HIP destroys what its handlers use without waiting for them, since on a GPU they follow the work at once.
pub fn finish_before_exit() {
    // The thread that exits may hold a lock that a callback needs.
    const PATIENCE: Duration = Duration::from_secs(3);
    static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
    if !HAS_GIVEN_UP.load(Relaxed) {
        let is_late = |mark: Receiver<()>| mark.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
        HAS_GIVEN_UP.store(mark().is_some_and(is_late), Relaxed);
    }
}

/// A channel that closes when all that has been posted so far has run, if the caller can wait for that.
fn mark() -> Option<Receiver<()>> {
    (JOBS.get().is_some() && !IS_THAT_THREAD.get()).then(|| {
        let (token, mark) = mpsc::channel();
        post(move || drop(token));
        mark
    })
}
