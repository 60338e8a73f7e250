//! The workgroups that are resident on one thread.
//!
//! Workgroups start in order. Those that keep waiting may be waiting for one that has not begun, so their number
//! doubles until one finishes.

use std::time::Duration;

use fastrand::Rng;

use crate::{WaveOrder, WaveStatus};

/// Compiled code counts no instructions across barriers. It gives way after this many rounds.
pub const ROUNDS: u32 = 1 << 16;

/// Why a workgroup gave way, from the least to the most in need of others beside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Busy,
    Sleep,
    Clock,
    GridBarrier,
}

impl Wait {
    /// The reason of a workgroup whose waves have this set of statuses.
    pub fn of(statuses: u32) -> Self {
        let reasons = [(WaveStatus::AtGridBarrier, Self::GridBarrier), (WaveStatus::Asleep, Self::Sleep)];
        reasons.into_iter().find(|&(status, _)| statuses & status as u32 != 0).map_or(Self::Busy, |(_, wait)| wait)
    }

    /// How long the resident workgroups may wait in this way before [more](more_residents) are started.
    pub fn timeout(self) -> Duration {
        match self {
            Self::GridBarrier => Duration::ZERO,
            Self::Clock => Duration::from_micros(2),
            Self::Sleep => Duration::from_millis(1),
            Self::Busy => Duration::from_millis(200),
        }
    }
}

/// How many workgroups to start beside those that keep waiting. `most` is the occupancy that the device reports.
pub fn more_residents(residents: usize, most: usize) -> usize {
    residents.min(most.saturating_sub(residents))
}

/// The order under `--schedule`, in which one thread runs all workgroups. A seed decides it, and no clock has a say.
pub struct ShuffledGrid {
    rng: Rng,
    room: usize,
    most: usize,
    /// How often a workgroup has given way since one finished or the room grew.
    waits: usize,
}

impl ShuffledGrid {
    const FIRST_ROOM: usize = 8;
    /// This stands in for [`Wait::timeout`]. It counts for each resident workgroup.
    const MOST_WAITS: usize = 2000;

    pub fn new(seed: u64, most_residents: usize) -> Self {
        Self { rng: Rng::with_seed(seed), room: Self::FIRST_ROOM.min(most_residents), most: most_residents, waits: 0 }
    }

    /// How many workgroups are to be resident.
    pub fn room(&self) -> usize {
        self.room
    }

    pub fn order_for_new_workgroup(&mut self) -> WaveOrder {
        WaveOrder::Shuffled(self.rng.fork())
    }

    /// Picks the resident workgroup that runs next, if there is any.
    pub fn choose(&mut self, residents: usize) -> Option<usize> {
        self.rng.choice(0..residents)
    }

    pub fn note_finish(&mut self) {
        self.waits = 0;
    }

    pub fn note_wait(&mut self) {
        self.waits += 1;
        if self.waits > Self::MOST_WAITS * self.room {
            self.room += more_residents(self.room, self.most);
            self.waits = 0;
        }
    }
}
