//! Queues, their indices and their settings.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use platform::Handle;

use crate::agent::Agent;
use crate::boundary::{In, Out, Plain, entry_points};
use crate::constants::*;
use crate::queue::{AqlQueue, ErrorCallback, Ring, SIZES};
use crate::status::require;
use crate::{Error, Result, Status};

fn check_shape(size: u32, kind: u32) -> Result {
    require(size.is_power_of_two(), "the size is not a power of two")?;
    require(kind <= HSA_QUEUE_TYPE_COOPERATIVE, "the type is unknown")?;
    Status::OutOfResources.unless(size <= *SIZES.end(), "the queue is too long")
}

entry_points!(
    /// The sizes of stacks and of LDS are only hints, since each packet has its own.
    fn hsa_queue_create(
        hsa: &Hsa,
        agent: Handle,
        size: u32,
        kind: u32,
        callback: Option<extern "C" fn(u32, u64, u64)>,
        data: u64,
        _scratch_bytes: u32,
        _lds_bytes: u32,
        queue: Out<u64>,
    ) -> Result {
        check_shape(size, kind)?;
        let gpu =
            hsa.agent(agent)?.gpu().ok_or_else(|| Status::InvalidQueueCreation.because("the CPU takes no packets"))?;
        let on_error = callback.map(|function| ErrorCallback { function, data });
        queue.fill(|| {
            let queue = AqlQueue::new(hsa, gpu, size.max(*SIZES.start()), kind, on_error)?;
            Ok(hsa.queues.insert(queue.ring.address(), queue))
        })
    }

    fn hsa_soft_queue_create(
        hsa: &Hsa,
        region: Handle,
        size: u32,
        kind: u32,
        features: u32,
        doorbell: Handle,
        queue: Out<u64>,
    ) -> Result {
        check_shape(size, kind)?;
        require(
            hsa.region(region)?.is_global() && hsa.signal(doorbell).is_ok(),
            "the region or the doorbell is unsuitable",
        )?;
        queue.fill(|| {
            let ring = Ring::new(hsa, size, kind, features, doorbell)?;
            Ok(hsa.queues.insert(ring.address(), AqlQueue::soft(hsa, ring)))
        })
    }

    fn hsa_queue_destroy(hsa: &Hsa, queue: u64) -> Result {
        hsa.queue(queue)?;
        hsa.queues.remove(queue).inspect(|queue| queue.close());
        Ok(())
    }

    fn hsa_queue_inactivate(hsa: &Hsa, queue: u64) -> Result {
        hsa.queue(queue).map(|queue| queue.stop())
    }

    fn hsa_queue_load_read_index_scacquire(hsa: &Hsa, queue: u64) -> Result<Plain<u64>> {
        Ok(Plain(hsa.queue(queue)?.ring.read_index().load(SeqCst)))
    }

    fn hsa_queue_store_read_index_screlease(hsa: &Hsa, queue: u64, value: u64) -> Result<Plain<()>> {
        hsa.queue(queue).map(|queue| queue.ring.read_index().store(value, SeqCst)).map(Plain)
    }

    fn hsa_queue_load_write_index_scacquire(hsa: &Hsa, queue: u64) -> Result<Plain<u64>> {
        Ok(Plain(hsa.queue(queue)?.ring.write_index().load(SeqCst)))
    }

    fn hsa_queue_store_write_index_screlease(hsa: &Hsa, queue: u64, value: u64) -> Result<Plain<()>> {
        hsa.queue(queue).map(|queue| queue.ring.write_index().store(value, SeqCst)).map(Plain)
    }

    fn hsa_queue_add_write_index_scacq_screl(hsa: &Hsa, queue: u64, value: u64) -> Result<Plain<u64>> {
        Ok(Plain(hsa.queue(queue)?.ring.write_index().fetch_add(value, SeqCst)))
    }

    fn hsa_queue_cas_write_index_scacq_screl(hsa: &Hsa, queue: u64, expected: u64, value: u64) -> Result<Plain<u64>> {
        let (Ok(old) | Err(old)) =
            hsa.queue(queue)?.ring.write_index().compare_exchange(expected, value, SeqCst, SeqCst);
        Ok(Plain(old))
    }

    fn hsa_amd_queue_get_info(hsa: &Hsa, queue: u64, attribute: u32, value: Out<u64>) -> Result {
        let queue = hsa.queue(queue)?;
        value.set(match attribute {
            HSA_AMD_QUEUE_INFO_AGENT => Agent::Gpu(queue.processor()?.gpu).handle(),
            HSA_AMD_QUEUE_INFO_DOORBELL_ID => queue.processor()?.doorbell.handle(),
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }

    fn hsa_amd_queue_set_priority(hsa: &Hsa, queue: u64, priority: u32) -> Result {
        require(priority <= HSA_AMD_QUEUE_PRIORITY_HIGH, "the priority is unknown")?;
        hsa.queue(queue)?.processor()?.is_urgent.store(priority == HSA_AMD_QUEUE_PRIORITY_HIGH, Relaxed);
        Ok(())
    }

    /// As with HIP's streams, the mask can be read back, but kernels run on all the cores that there are.
    fn hsa_amd_queue_cu_set_mask(hsa: &Hsa, queue: u64, bits: u32, mask: In<u32>) -> Result {
        require(bits.is_multiple_of(32), "the count is not a multiple of 32")?;
        let queue = hsa.queue(queue)?;
        let (processor, given) = (queue.processor()?, mask.list(bits as usize / 32)?);
        let all = crate::queue::all_units(processor.gpu);
        let chosen = all.iter().zip(given.iter().chain(std::iter::repeat(&0))).map(|(all, given)| all & given);
        *processor.unit_mask.lock() = if bits == 0 { all } else { chosen.collect() };
        Ok(())
    }

    fn hsa_amd_queue_cu_get_mask(hsa: &Hsa, queue: u64, bits: u32, mask: Out<u32>) -> Result {
        require(bits != 0 && bits.is_multiple_of(32), "the count is not a multiple of 32")?;
        let known = hsa.queue(queue)?.processor()?.unit_mask.lock().clone();
        mask.set_list(known.into_iter().chain(std::iter::repeat(0)).take(bits as usize / 32))
    }

    fn hsa_amd_profiling_set_profiler_enabled(hsa: &Hsa, queue: u64, is_on: i32) -> Result {
        hsa.queue(queue).map(|queue| queue.ring.set_profiled(is_on != 0))
    }
);
