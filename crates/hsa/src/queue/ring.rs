//! What a client sees of a queue: an `amd_queue_t`, and the ring of packets.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use platform::Handle;

use crate::constants::*;
use crate::shared::Shared;
use crate::{Hsa, Result};

/// With room for the fields of `amd_queue_v2_t`.
const HEADER_BYTES: u64 = device::PAGE;
const PACKET_BYTES: u64 = 64;

/// Offsets in `amd_queue_t`.
const TYPE: u64 = 0;
const FEATURES: u64 = 4;
const BASE: u64 = 8;
const DOORBELL: u64 = 16;
const SIZE: u64 = 24;
const ID: u64 = 32;
const WRITE_INDEX: u64 = 56;
const READ_INDEX: u64 = 128;
const READ_INDEX_OFFSET: u64 = 136;
const PROPERTIES: u64 = 180;

pub struct Ring {
    memory: Shared,
    /// In packets. It is a power of two.
    size: u64,
}

impl Ring {
    pub fn new(hsa: &Hsa, size: u32, kind: u32, features: u32, doorbell: Handle) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let memory = Shared::new(hsa, HEADER_BYTES + u64::from(size) * PACKET_BYTES)?;
        let dwords = [
            (TYPE, kind),
            (FEATURES, features),
            (SIZE, size),
            (READ_INDEX_OFFSET, READ_INDEX as u32),
            (PROPERTIES, AMD_QUEUE_PROPERTIES_IS_PTR64),
        ];
        let dwords = dwords.into_iter().chain(target::QUEUE_APERTURES);
        dwords.for_each(|(offset, dword)| memory.dword(offset).store(dword, Relaxed));
        let words =
            [(BASE, memory.address() + HEADER_BYTES), (DOORBELL, doorbell), (ID, NEXT_ID.fetch_add(1, Relaxed))];
        words.into_iter().for_each(|(offset, word)| memory.word(offset).store(word, Relaxed));
        let ring = Self { memory, size: size.into() };
        (0..ring.size).for_each(|index| ring.invalidate(index));
        Ok(ring)
    }

    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn write_index(&self) -> &AtomicU64 {
        self.memory.word(WRITE_INDEX)
    }

    pub fn read_index(&self) -> &AtomicU64 {
        self.memory.word(READ_INDEX)
    }

    pub fn is_profiled(&self) -> bool {
        self.memory.dword(PROPERTIES).load(Relaxed) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING != 0
    }

    pub fn set_profiled(&self, is_on: bool) {
        let bit = AMD_QUEUE_PROPERTIES_ENABLE_PROFILING;
        self.memory.dword(PROPERTIES).update(Relaxed, Relaxed, |old| if is_on { old | bit } else { old & !bit });
    }

    fn offset(&self, index: u64) -> u64 {
        HEADER_BYTES + index % self.size * PACKET_BYTES
    }

    pub fn packet_address(&self, index: u64) -> u64 {
        self.address() + self.offset(index)
    }

    /// `None` until the producer has written the header, which it does last.
    pub fn packet(&self, index: u64) -> Option<[u32; 16]> {
        let dword = |place: usize| self.memory.dword(self.offset(index) + 4 * place as u64).load(Acquire);
        (dword(0) & 0xff != HSA_PACKET_TYPE_INVALID).then(|| std::array::from_fn(dword))
    }

    fn invalidate(&self, index: u64) {
        self.memory.dword(self.offset(index)).store(HSA_PACKET_TYPE_INVALID, Relaxed);
    }

    /// Gives the packet's slot back to the producers.
    pub fn release(&self, index: u64) {
        self.invalidate(index);
        self.read_index().store(index + 1, Release);
    }
}
