//! The one thread on which clients' asynchronous callbacks run, one after the other, as in AMD's runtime.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};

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
    if JOBS.get().is_some() && !IS_THAT_THREAD.get() {
        let (token, dropped) = mpsc::channel::<()>();
        post(move || drop(token));
        let _ = dropped.recv();
    }
}
