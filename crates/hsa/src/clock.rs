//! Timestamps, which are those of `CLOCK_MONOTONIC`. An agent's tick at the rate of the kernels' wall clock.

use std::time::{Duration, Instant};

/// AMD's HIP takes the system's ticks for nanoseconds without asking.
pub const SYSTEM_FREQUENCY: u64 = 1_000_000_000;
pub const AGENT_FREQUENCY: u64 = device::WALL_CLOCK_KHZ as u64 * 1000;
const TICK_NANOSECONDS: u64 = SYSTEM_FREQUENCY / AGENT_FREQUENCY;

pub fn agent_ticks_at(time: Instant) -> u64 {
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

pub fn to_system_ticks(agent_ticks: u64) -> u64 {
    agent_ticks.wrapping_mul(TICK_NANOSECONDS)
}

pub fn agent_now() -> u64 {
    agent_ticks_at(Instant::now())
}

pub fn duration(system_ticks: u64) -> Duration {
    Duration::from_nanos(system_ticks)
}
