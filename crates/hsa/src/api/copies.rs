//! Copies, fills and prefetches.

use std::sync::atomic::Ordering::Relaxed;

use device::{Strided, Transfer};
use platform::Handle;

use crate::agent::COPY_ENGINES;
use crate::boundary::{In, Out, entry_points};
use crate::memory::Dependencies;
use crate::signal::Condition;
use crate::status::require;
use crate::{Error, Hsa, Result};

const ALL_ENGINES: u32 = (1 << COPY_ENGINES) - 1;

fn linear(target: u64, source: u64, size: u64) -> Result<Transfer> {
    require(target != 0 && source != 0, "an address is null")?;
    let extent = [size, 1, 1];
    Ok(Transfer { source: Strided::packed(source, extent), target: Strided::packed(target, extent), extent })
}

fn dependencies(hsa: &Hsa, count: u32, signals: In<Handle>, completion: Handle) -> Result<Dependencies> {
    let conditions = signals.list(count as usize)?.iter().map(|&signal| hsa.signal(signal).map(Condition::is_zero));
    Ok(Dependencies { conditions: conditions.collect::<Result<_>>()?, completion: hsa.optional_signal(completion)? })
}

/// A copy must have a signal for its completion.
fn copy_later(hsa: &'static Hsa, transfer: Transfer, agents: [Handle; 2], order: Dependencies) -> Result {
    agents.into_iter().try_for_each(|agent| hsa.agent(agent).map(drop))?;
    crate::Status::InvalidSignal.unless(order.completion.is_some(), "the signal for the completion is null")?;
    hsa.copy_later(transfer, order)
}

/// Takes an `hsa_pitched_ptr_t`.
fn corner(memory: In<[u64; 3]>, offset: In<[u32; 3]>, [width, height, depth]: [u64; 3]) -> Result<Strided> {
    let [address, row_pitch, slice_pitch] = memory.get()?;
    let holds_slice = row_pitch.checked_mul(height).is_some_and(|bytes| bytes <= slice_pitch);
    require(
        address != 0 && (height <= 1 || width <= row_pitch) && (depth <= 1 || holds_slice),
        "the memory is null, or a pitch is too small",
    )?;
    let whole = Strided { address, row_pitch, slice_pitch };
    Ok(Strided {
        address: whole.at(offset.get()?.map(u64::from)).ok_or_else(|| Error::invalid("the offset is absurd"))?,
        ..whole
    })
}

entry_points!(
    fn hsa_memory_copy(hsa: &Hsa, target: u64, source: u64, size: u64) -> Result {
        hsa.copy(linear(target, source, size)?)
    }

    fn hsa_amd_memory_fill(hsa: &Hsa, address: u64, value: u32, count: u64) -> Result {
        hsa.fill(address, value, count)
    }

    fn hsa_amd_memory_async_copy(
        hsa: &Hsa,
        target: u64,
        target_agent: Handle,
        source: u64,
        source_agent: Handle,
        size: u64,
        count: u32,
        signals: In<Handle>,
        completion: Handle,
    ) -> Result {
        let order = dependencies(hsa, count, signals, completion)?;
        copy_later(hsa, linear(target, source, size)?, [target_agent, source_agent], order)
    }

    fn hsa_amd_memory_async_copy_on_engine(
        hsa: &Hsa,
        target: u64,
        target_agent: Handle,
        source: u64,
        source_agent: Handle,
        size: u64,
        count: u32,
        signals: In<Handle>,
        completion: Handle,
        engine: u32,
    ) -> Result {
        require(engine & ALL_ENGINES != 0, "there is no such engine")?;
        let order = dependencies(hsa, count, signals, completion)?;
        copy_later(hsa, linear(target, source, size)?, [target_agent, source_agent], order)
    }

    fn hsa_amd_memory_async_copy_rect(
        hsa: &Hsa,
        target: In<[u64; 3]>,
        target_offset: In<[u32; 3]>,
        source: In<[u64; 3]>,
        source_offset: In<[u32; 3]>,
        extent: In<[u32; 3]>,
        agent: Handle,
        _direction: u32,
        count: u32,
        signals: In<Handle>,
        completion: Handle,
    ) -> Result {
        hsa.gpu(agent)?;
        let extent = extent.get()?.map(u64::from);
        let (source, target) = (corner(source, source_offset, extent)?, corner(target, target_offset, extent)?);
        copy_later(hsa, Transfer { source, target, extent }, [agent; 2], dependencies(hsa, count, signals, completion)?)
    }

    /// Every engine is always free, and as good as the others.
    fn hsa_amd_memory_copy_engine_status(hsa: &Hsa, target: Handle, source: Handle, engines: Out<u32>) -> Result {
        hsa.agent(target).and(hsa.agent(source)).and_then(|_| engines.set(ALL_ENGINES))
    }

    fn hsa_amd_profiling_async_copy_enable(hsa: &Hsa, is_on: u8) -> Result {
        hsa.memory.are_copies_profiled.store(is_on != 0, Relaxed);
        Ok(())
    }

    fn hsa_amd_svm_prefetch_async(
        hsa: &Hsa,
        address: u64,
        size: u64,
        agent: Handle,
        count: u32,
        signals: In<Handle>,
        completion: Handle,
    ) -> Result {
        let (gpu, order) = (hsa.agent(agent)?.gpu(), dependencies(hsa, count, signals, completion)?);
        hsa.note_prefetch(hsa.svm_pages(address, size)?, agent);
        hsa.run_later(gpu.unwrap_or(&hsa.gpus[0]), None, order);
        Ok(())
    }
);
