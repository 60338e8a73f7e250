//! The wall clock, and noticing the waves that wait on it.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Instant;

use device::WALL_CLOCK_KHZ;

use crate::Wave;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
/// Device code takes zero for "never", and subtracts delays from the time.
const UPTIME_AT_START: u64 = 1 << 32;

#[derive(Default)]
pub struct WaveClock {
    /// The instruction and the wave.
    last_reader: Cell<(u64, (u32, u32))>,
    is_repeat: Cell<bool>,
    was_read: Cell<bool>,
}

impl WaveClock {
    pub(crate) fn read(&self, wave: &Wave) -> u64 {
        let reader = (wave.pc, wave.position);
        self.is_repeat.set(self.last_reader.replace(reader) == reader);
        self.was_read.set(true);
        UPTIME_AT_START + EPOCH.elapsed().as_nanos() as u64 / u64::from(1_000_000 / WALL_CLOCK_KHZ)
    }

    /// Whether a wave has just read it twice running in one place. It should give way, so that the delays of many waves
    /// overlap as they do on a GPU.
    pub(crate) fn take_repeat(&self) -> bool {
        self.is_repeat.take()
    }

    /// Whether it has been read since the last call.
    pub fn take_was_read(&self) -> bool {
        self.was_read.take()
    }
}
