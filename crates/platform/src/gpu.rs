//! One emulated GPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::fault::Health;
use crate::queue::{Point, Queue, QueueEntry, Role, Synchronise, Task, Work};
use crate::services::Services;
use crate::{Cause, Platform, Result};

pub struct Gpu {
    pub index: usize,
    pub platform: &'static Platform,
    pub(crate) services: Services,
    pub(crate) health: Health,
    is_active: AtomicBool,
    used_bytes: AtomicU64,
    limits: [AtomicU64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    StackBytes,
    PrintfBytes,
    HeapBytes,
}

/// Counts against a GPU's memory while it lives.
pub struct Charge {
    gpu: &'static Gpu,
    bytes: u64,
}

impl Limit {
    /// Each limit has a default and a largest value.
    const ALL: [(Self, u64, u64); 3] = [
        (Self::StackBytes, 1 << 10, 128 << 10),
        (Self::PrintfBytes, 4 << 20, u32::MAX as u64),
        (Self::HeapBytes, 8 << 20, u64::MAX),
    ];
}

impl Gpu {
    pub(crate) fn new(platform: &'static Platform, index: usize) -> Self {
        Self {
            index,
            platform,
            services: Services::default(),
            health: Health::default(),
            is_active: false.into(),
            used_bytes: 0.into(),
            limits: Limit::ALL.map(|(_, default, _)| default.into()),
        }
    }

    pub fn ordinal(&self) -> i32 {
        self.index as i32
    }

    pub fn model(&self) -> &'static target::Gpu {
        self.platform.configuration.target.gpu
    }

    /// Whether its kernels may use memory that the program has neither allocated through the runtime nor registered.
    pub fn reaches_pageable_memory(&self) -> bool {
        let configuration = &self.platform.configuration;
        configuration.target.xnack && configuration.hardware.reaches_pageable_memory(self.slot())
    }

    /// Unlike its ordinal, this does not change with `HIP_VISIBLE_DEVICES`.
    pub fn slot(&self) -> usize {
        self.platform.configuration.slots[self.index]
    }

    pub fn total_bytes(&self) -> u64 {
        self.platform.configuration.gpu_memory
    }

    pub fn free_bytes(&self) -> u64 {
        self.total_bytes() - self.used_bytes.load(Relaxed)
    }

    /// Whether the program has used it since the last reset.
    pub fn is_active(&self) -> bool {
        self.is_active.load(Relaxed)
    }

    pub fn activate(&self) {
        self.is_active.store(true, Relaxed);
    }

    pub fn charge(&'static self, size: u64) -> Result<Charge> {
        let bytes = size.checked_next_multiple_of(device::PAGE).unwrap_or(u64::MAX);
        let add = |used: u64| used.checked_add(bytes).filter(|&used| used <= self.total_bytes());
        self.used_bytes.fetch_update(Relaxed, Relaxed, add).map(|_| Charge { gpu: self, bytes }).map_err(|used| {
            let (free, total) = (self.total_bytes() - used, self.total_bytes());
            Cause::OutOfMemory.because(format!("{size} bytes wanted, {free} of {total} free; --memory sets the total"))
        })
    }

    pub fn limit(&self, limit: Limit) -> u64 {
        self.limits[limit as usize].load(Relaxed)
    }

    pub fn set_limit(&self, limit: Limit, value: u64) -> Result {
        let largest = Limit::ALL[limit as usize].2.min(self.total_bytes() - 1);
        Cause::InvalidArgument.unless(value <= largest, "the value is too large")?;
        self.limits[limit as usize].store(value, Relaxed);
        Ok(())
    }

    pub(crate) fn round_limit_up(&self, limit: Limit, unit: u64) -> u64 {
        let rounded = self.limit(limit).next_multiple_of(unit);
        self.limits[limit as usize].store(rounded, Relaxed);
        rounded
    }

    /// Puts work at the end of one of this GPU's queues.
    pub fn submit(&'static self, queue: Queue, work: Work, synchronise: Synchronise) -> Point {
        self.platform.configuration.observer.inspect(|observer| observer.submitting(&work));
        self.platform.scheduler.submit(queue, QueueEntry::Run(Task { gpu: self, work }), synchronise)
    }

    /// Tells back ends that specialise on textures which descriptors lie at `address`. `None` withdraws them.
    pub fn note_texture(&self, address: u64, descriptors: Option<[u32; 16]>) {
        match descriptors {
            Some(descriptors) => drop(self.services.textures.insert(address, descriptors)),
            None => drop(self.services.textures.remove(address)),
        }
    }

    /// Ends a reset, for which the front has released what it keeps on this GPU.
    pub fn recover(&self) {
        self.health.recover();
        self.is_active.store(false, Relaxed);
    }

    /// Waits for all its queues.
    pub fn drain(&self) {
        self.platform.scheduler.wait_for_all(Queue::all_of(self.index, Role::Null..=Role::Independent));
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.gpu.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// The identifier of the GPU in a slot. As on AMD's GPUs, its bytes are hexadecimal digits.
pub fn uuid(slot: usize) -> [u8; 16] {
    let digits = format!("{:016x}", unique_id(slot));
    std::array::from_fn(|index| digits.as_bytes()[index])
}

pub fn unique_id(slot: usize) -> u64 {
    slot as u64 + 1
}

/// Each GPU is device 0 on a bus of its own, in domain 0.
pub fn pci_bus(slot: usize) -> u8 {
    slot as u8 + 1
}
