//! Threads that run the driver's assembler. A launch does not wait for its code, so the kernels that a program queues
//! one after another are assembled side by side.
//!
//! The assembler is a library whose destructors would run under those threads when the process ends. So the end waits
//! for them first, and whatever is launched after that is assembled by its own thread.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

type Job = Box<dyn FnOnce() + Send>;

struct Assemblers {
    jobs: VecDeque<Job>,
    threads: usize,
}

static ASSEMBLERS: Mutex<Assemblers> = Mutex::new(Assemblers { jobs: VecDeque::new(), threads: 0 });

/// The process that has the threads, which a forked child has not.
static OWNER: OnceLock<u32> = OnceLock::new();
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// `exit` drops those of its thread before it runs any handler, even one that the assembler has registered only just now.
struct Patience;

impl Drop for Patience {
    fn drop(&mut self) {
        wait_for_all();
    }
}

thread_local!(static PATIENCE: Patience = const { Patience });

fn wait_for_all() {
    while is_assembling() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

extern "C" fn at_exit() {
    IS_ENDING.store(true, Relaxed);
    wait_for_all();
}

/// The caller does the first job, which loads the assembler, so that our handler runs before the assembler's. It also
/// does those for which no thread can start.
pub fn assign(job: impl FnOnce() + Send + 'static) {
    if OWNER.get().is_none() || IS_ENDING.load(Relaxed) || PATIENCE.try_with(|_| ()).is_err() {
        job();
        OWNER.get_or_init(|| {
            // SAFETY: the handler is a plain function of this library, with which it is unregistered.
            unsafe { libc::atexit(at_exit) };
            std::process::id()
        });
        return;
    }
    let mut assemblers = ASSEMBLERS.lock();
    assemblers.jobs.push_back(Box::new(job));
    if assemblers.threads < most_threads() {
        assemblers.threads += 1;
        drop(assemblers);
        if host::thread::spawn("rosehip-assemble", host::thread::PROGRAM_STACK, work).is_err() {
            work();
        }
    }
}

pub fn most_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

fn work() {
    let mut assemblers = ASSEMBLERS.lock();
    while let Some(job) = assemblers.jobs.pop_front() {
        parking_lot::MutexGuard::unlocked(&mut assemblers, job);
    }
    assemblers.threads -= 1;
}

/// Whether some launch may be waiting for its code, which counts as progress when the process is about to end.
pub fn is_assembling() -> bool {
    OWNER.get() == Some(&std::process::id()) && ASSEMBLERS.lock().threads > 0
}
