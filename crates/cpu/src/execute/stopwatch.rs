//! What interpreting costs a thread. On a crowded machine the wall clock would overstate that, and so have kernels
//! compiled that never repay it.

use std::time::Duration;

#[derive(Default)]
pub struct Stopwatch {
    /// The thread's CPU time at the last lap, if it was read then.
    last: Option<Duration>,
}

impl Stopwatch {
    /// Reading the CPU time is a system call, which is not worth it for less than this.
    const LEAST_LAP: Duration = Duration::from_micros(50);

    /// The part of `wall`, the time since the last lap, in which this thread has run.
    pub fn lap(&mut self, wall: Duration) -> Duration {
        let now = (wall >= Self::LEAST_LAP).then(thread_time);
        match (std::mem::replace(&mut self.last, now), now) {
            (Some(before), Some(now)) => wall.min(now - before),
            _ => wall,
        }
    }
}

fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` takes the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
