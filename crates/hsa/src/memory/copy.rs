//! Copies and fills. Nothing but their signals orders them, so each is a queue of its own.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::{Fill, Strided, Transfer};
use platform::Gpu;
use platform::memory::{Allocation, Kind};
use platform::queue::{CopyTask, Point, Synchronise, Work};

use crate::queue::{follow, new_core_queue, work_behind};
use crate::signal::{Condition, Gate, Needs, Signal};
use crate::status::require;
use crate::{Error, Hsa, Result};

/// Handing a copy of no more than this to another thread would take longer than making it.
const MOST_INLINE_BYTES: u64 = 256 << 10;

/// What asynchronous work waits for, and what it changes when it has ended.
pub struct Dependencies {
    pub conditions: Vec<Condition>,
    pub completion: Option<Arc<Signal>>,
}

impl Hsa {
    /// `None` is the program's ordinary memory.
    fn side(&self, side: Strided, extent: [u64; 3]) -> Result<Option<Arc<Allocation>>> {
        require(side.address != 0, "an address is null")?;
        let end = side.end(extent).ok_or_else(|| Error::invalid("the size is absurd"))?;
        let allocation = self.platform.allocations.find(side.address);
        let is_sound = match allocation.as_deref() {
            // The program's own memory and mappings go on beyond their entries, and the back end guards them.
            Some(Allocation { kind: Kind::Registered | Kind::Mapped, .. }) => true,
            Some(allocation) => end <= allocation.addresses().end,
            None => self.platform.device.mappings().is_pageable(side.address..end),
        };
        if !is_sound {
            let size = end - side.address;
            self.platform.configuration.observer.inspect(|observer| observer.refused_range(side.address, size));
            let problem = if allocation.is_some() { "overrun their allocation" } else { "are not all mapped" };
            return Err(Error::invalid(format!("a copy's {size} bytes from {:#x} {problem}", side.address)).announced());
        }
        Ok(allocation)
    }

    /// Also gives the GPU that does it.
    fn copy_task(&self, transfer: Transfer) -> Result<(&'static Gpu, CopyTask)> {
        let [source, target] = [transfer.source, transfer.target].map(|side| self.side(side, transfer.extent));
        let task = CopyTask::new(transfer, source?, target?);
        if self.platform.device.has_channels() {
            task.probe_pageable_sides()?;
        }
        Ok((task.owners().into_iter().flatten().next().unwrap_or(&self.gpus[0]), task))
    }

    pub fn copy(&self, transfer: Transfer) -> Result {
        if transfer.extent.contains(&0) {
            return Ok(());
        }
        let (gpu, task) = self.copy_task(transfer)?;
        let (end, outcome) = task.submit(gpu, new_core_queue(gpu), Synchronise::Always);
        self.platform.scheduler.report_reached(end);
        Ok(outcome.and(gpu.outcome())?)
    }

    pub fn fill(&self, address: u64, value: u32, count: u64) -> Result {
        require(address != 0 && address.is_multiple_of(4), "the address is null or not aligned")?;
        let extent = [count.saturating_mul(4), 1, 1];
        if count == 0 {
            return Ok(());
        }
        let (target, pattern) = (Strided::packed(address, extent), value.to_le_bytes());
        let memory = self.side(target, extent)?.map_or_else(|| self.known(address), Ok)?;
        let gpu = memory.gpu;
        let end =
            gpu.submit(new_core_queue(gpu), Work::Fill(Fill { target, extent, pattern }, memory), Synchronise::Always);
        self.platform.scheduler.report_reached(end);
        Ok(gpu.outcome()?)
    }

    pub fn copy_later(&'static self, transfer: Transfer, dependencies: Dependencies) -> Result {
        if transfer.extent.contains(&0) {
            self.run_later(&self.gpus[0], None, dependencies);
        } else {
            let (gpu, task) = self.copy_task(transfer)?;
            self.run_later(gpu, Some(task), dependencies);
        }
        Ok(())
    }

    pub fn run_later(&'static self, gpu: &'static Gpu, copy: Option<CopyTask>, dependencies: Dependencies) {
        let Dependencies { conditions, completion } = dependencies;
        let is_short = copy.as_ref().is_none_or(|copy| copy.bytes() <= MOST_INLINE_BYTES);
        let start = self.memory.are_copies_profiled.load(Relaxed).then(Arc::<OnceLock<Instant>>::default);
        // Only the caller makes the copy itself. Others who open the gate may be in the midst of the scheduler's work.
        let is_ready = conditions.iter().all(|condition| condition.test().is_some());
        let synchronise = if is_short && is_ready { Synchronise::IfFirst } else { Synchronise::Never };
        Gate::open_when(self, Needs::All, conditions, move |met| {
            let queue = new_core_queue(gpu);
            follow(self, queue, &work_behind(&met));
            start.clone().map(|start| gpu.submit(queue, Work::Timestamp(start), synchronise));
            if let Some(copy) = copy {
                gpu.submit(queue, Work::Copy(copy), synchronise);
            }
            let complete = move |ticket, time| match completion {
                _ if gpu.has_faulted() => self.deliver_fault(gpu, None),
                Some(signal) => {
                    signal.complete(Point { queue, ticket }, start.and_then(|start| Some([*start.get()?, time])))
                }
                None => {}
            };
            gpu.submit(queue, Work::Completion(Box::new(complete)), synchronise);
        });
    }
}
