//! Writing a word of memory, and waiting for one, in stream order.

use std::sync::Arc;
use std::time::Duration;

use device::Width;

use crate::Gpu;
use crate::memory::{Allocation, probe};

/// Nothing announces a store, so a wait looks again after ever longer pauses.
const FIRST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub struct ValueOperation {
    pub address: u64,
    pub width: Width,
    pub value: u64,
    /// `None` writes the value. Otherwise the stream waits until the word, under this mask, compares so with it.
    pub wait: Option<(Comparison, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    AtLeast,
    Equal,
    And,
    Nor,
}

pub struct WordTask {
    operation: ValueOperation,
    pause: Duration,
    memory: Arc<Allocation>,
}

impl Comparison {
    fn holds(self, word: u64, value: u64, mask: u64) -> bool {
        match self {
            Self::AtLeast => word & mask >= value,
            Self::Equal => word & mask == value,
            Self::And => word & mask & value != 0,
            Self::Nor => !(word | value) & mask != 0,
        }
    }
}

impl WordTask {
    pub fn new(operation: ValueOperation, memory: Arc<Allocation>) -> Self {
        Self { operation, pause: FIRST_PAUSE, memory }
    }

    pub fn waits(&self) -> bool {
        self.operation.wait.is_some()
    }

    /// Gives itself back while the stream must go on waiting.
    pub fn attempt(self, gpu: &Gpu) -> Option<Self> {
        let ValueOperation { address, width, value, wait } = self.operation;
        if self.memory.is_foreign()
            && let Err(fault) = probe(Some(address..address + width as u64), wait.is_none())
        {
            gpu.report_access("a stream's memory operation", fault);
            return None;
        }
        let device = &gpu.platform.device;
        let Some((comparison, mask)) = wait else {
            device.exchange(address, width, value);
            return None;
        };
        let word_mask = u64::MAX >> (64 - 8 * width as u32);
        if comparison.holds(device.load(address, width), value & word_mask, mask & word_mask) {
            return None;
        }
        std::thread::sleep(self.pause);
        Some(Self { pause: LONGEST_PAUSE.min(self.pause * 2), ..self })
    }
}
