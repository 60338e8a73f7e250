//! The system's timestamps. They are those of `CLOCK_MONOTONIC`, at the rate of the kernels' wall clock.

use std::time::{Duration, Instant};

pub const FREQUENCY: u64 = device::WALL_CLOCK_KHZ as u64 * 1000;
const TICK_NANOSECONDS: u64 = 1_000_000_000 / FREQUENCY;

pub fn ticks_at(time: Instant) -> u64 {
    static ORIGIN: std::sync::LazyLock<(Instant, u64)> = std::sync::LazyLock::new(|| {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `now` takes the result.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now) };
        (Instant::now(), now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64)
    });
    let (origin, nanoseconds) = *ORIGIN;
    let [after, before] = [time - origin, origin - time].map(|span| span.as_nanos() as u64);
    (nanoseconds + after - before) / TICK_NANOSECONDS
}

pub fn now() -> u64 {
    ticks_at(Instant::now())
}

pub fn duration(ticks: u64) -> Duration {
    Duration::from_nanos(ticks.saturating_mul(TICK_NANOSECONDS))
}
