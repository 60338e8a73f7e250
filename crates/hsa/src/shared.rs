//! Memory that the runtime, its clients and their kernels all use: that of signals, queues and image descriptors.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use device::Placement;
use parking_lot::Mutex;
use platform::memory::{Allocation, Kind};

use crate::{Hsa, Result};

pub const CELL_BYTES: u64 = 64;
const CHUNK_BYTES: u64 = 64 << 10;
/// So many other cells are used before one is used again, so that a dead handle stays dead for a while.
const RESTING_CELLS: usize = 512;

/// Part of an allocation that the host can dereference. Others change it at any time, so every access is atomic.
#[derive(Clone)]
pub struct Shared {
    allocation: Arc<Allocation>,
    address: u64,
    size: u64,
}

impl Shared {
    /// It is all zero.
    pub fn new(hsa: &Hsa, size: u64) -> Result<Self> {
        let shared = Self::of(Allocation::new(&hsa.gpus[0], size, Placement::Pinned, Kind::Pinned)?);
        shared.clear();
        Ok(shared)
    }

    /// # Panics
    /// Unless the memory is pinned.
    pub fn of(memory: Allocation) -> Self {
        assert!(memory.is_pinned());
        Self { address: memory.address, size: memory.size, allocation: Arc::new(memory) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn buffer(&self) -> &dyn device::Buffer {
        &*self.allocation.buffer
    }

    fn clear(&self) {
        (0..self.size).step_by(8).for_each(|offset| self.word(offset).store(0, Relaxed));
    }

    fn checked(&self, offset: u64, bytes: u64) -> u64 {
        assert!(offset.is_multiple_of(bytes) && offset < self.size && bytes <= self.size - offset);
        self.address + offset
    }

    pub fn word(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: the word is aligned and lies in pinned memory, which `self` keeps.
        unsafe { AtomicU64::from_ptr(self.checked(offset, 8) as *mut u64) }
    }

    pub fn dword(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: the same.
        unsafe { AtomicU32::from_ptr(self.checked(offset, 4) as *mut u32) }
    }
}

/// The unused cells, the longest unused first.
#[derive(Default)]
pub struct Cells(Mutex<VecDeque<Shared>>);

/// [`CELL_BYTES`] of shared memory.
pub struct Cell {
    pub memory: Shared,
    home: Option<&'static Cells>,
}

impl Cell {
    /// It is all zero.
    pub fn new(hsa: &'static Hsa) -> Result<Self> {
        let mut unused = hsa.cells.0.lock();
        if unused.len() <= RESTING_CELLS {
            let chunk = Shared::new(hsa, CHUNK_BYTES)?;
            for address in (chunk.address..chunk.address + CHUNK_BYTES).step_by(CELL_BYTES as usize) {
                unused.push_front(Shared { address, size: CELL_BYTES, ..chunk.clone() });
            }
        }
        let memory = unused.pop_front().expect("there are more than rest");
        memory.clear();
        Ok(Self { memory, home: Some(&hsa.cells) })
    }

    /// One that has an allocation to itself, as it must to be shared with another process.
    pub fn alone(memory: Shared) -> Self {
        Self { memory, home: None }
    }

    pub fn is_alone(&self) -> bool {
        self.home.is_none()
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.home.inspect(|cells| cells.0.lock().push_back(self.memory.clone()));
    }
}
