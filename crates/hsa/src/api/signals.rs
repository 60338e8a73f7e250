//! Signals, waits for them and their handlers.

use std::sync::Arc;
use std::time::Duration;

use device::{PAGE, Placement, SharedBuffer};
use host::sanitizer::call_program;
use platform::Handle;
use platform::handles::fresh_handle;

use super::{distinct_agents, given};
use crate::boundary::{In, Out, Plain, entry_points};
use crate::constants::*;
use crate::shared::{CELL_BYTES, Cell, Shared};
use crate::signal::{Condition, Gate, Needs, Signal};
use crate::status::require;
use crate::{Error, Hsa, Result, Status, callbacks, clock};

/// What a wait for several signals gives when its time is up.
const TIMED_OUT: u32 = u32::MAX;

fn create(hsa: &'static Hsa, value: i64, attributes: u64) -> Result<Handle> {
    let is_shared = attributes & u64::from(HSA_AMD_SIGNAL_IPC) != 0;
    let cell = if is_shared { Cell::alone(Shared::new(hsa, PAGE)?) } else { Cell::new(hsa)? };
    let signal = Signal::new(cell, value);
    // This moves its page, which must not happen while the signal is in use.
    is_shared.then(|| signal.share()).transpose()?;
    Ok(hsa.add_signal(signal).handle())
}

fn update(hsa: &Hsa, signal: Handle, change: impl Fn(i64) -> i64) -> Result<i64> {
    let signal = hsa.signal(signal)?;
    let old = signal.update(change);
    hsa.note_seen(&signal);
    Ok(old)
}

fn change(hsa: &Hsa, signal: Handle, change: impl Fn(i64) -> i64) -> Result<Plain<()>> {
    hsa.signal(signal)?.update(change);
    Ok(Plain(()))
}

/// Each comes with its place in the lists. Null signals are left out.
fn conditions(
    hsa: &Hsa,
    signals: &[Handle],
    comparisons: In<u32>,
    values: In<i64>,
) -> Result<(Vec<u32>, Vec<Condition>)> {
    let tests = comparisons.list(signals.len())?.iter().zip(values.list(signals.len())?);
    let named = (0..).zip(signals).zip(tests).filter(|((_, signal), _)| **signal != 0);
    named
        .map(|((place, &signal), (&comparison, &value))| {
            Ok((place, Condition::new(hsa.signal(signal)?, comparison, value)?))
        })
        .collect()
}

/// Gives the index of a condition that holds, and the value that meets it.
fn wait_for_any(hsa: &Hsa, conditions: &[Condition], timeout: Duration) -> Option<(usize, i64)> {
    let first = || conditions.iter().enumerate().find_map(|(index, condition)| Some((index, condition.test()?)));
    hsa.wait_for(conditions, timeout, first).inspect(|&(index, _)| hsa.note_seen(&conditions[index].signal))
}

fn arm(hsa: &'static Hsa, condition: Condition, handler: extern "C" fn(i64, u64) -> bool, data: u64) {
    Gate::open_when(hsa, Needs::All, vec![condition], move |mut met| {
        let Some((condition, value)) = met.pop() else { return };
        callbacks::post(move || {
            hsa.note_seen(&condition.signal);
            if call_program(|| handler(value, data)) && !condition.signal.is_retired() {
                arm(hsa, condition, handler, data);
            }
        });
    });
}

entry_points!(
    fn hsa_signal_create(hsa: &Hsa, value: i64, count: u32, consumers: In<Handle>, signal: Out<Handle>) -> Result {
        distinct_agents(hsa, consumers, count).and_then(|()| signal.fill(|| create(hsa, value, 0)))
    }

    fn hsa_amd_signal_create(
        hsa: &Hsa,
        value: i64,
        count: u32,
        consumers: In<Handle>,
        attributes: u64,
        signal: Out<Handle>,
    ) -> Result {
        distinct_agents(hsa, consumers, count).and_then(|()| signal.fill(|| create(hsa, value, attributes)))
    }

    fn hsa_signal_destroy(hsa: &Hsa, handle: Handle) -> Result {
        require(handle != 0, "the signal is null")?;
        let signal = hsa.signal(handle)?;
        Status::InvalidSignal.unless(!signal.is_doorbell(), "a doorbell goes with its queue")?;
        hsa.signals.remove(handle);
        signal.retire();
        Ok(())
    }

    fn hsa_signal_load_scacquire(hsa: &Hsa, signal: Handle) -> Result<Plain<i64>> {
        let signal = hsa.signal(signal)?;
        let value = signal.load();
        hsa.note_seen(&signal);
        Ok(Plain(value))
    }

    fn hsa_signal_store_screlease(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        hsa.signal(signal).map(|signal| signal.store(value)).map(Plain)
    }

    fn hsa_signal_silent_store_screlease(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        hsa.signal(signal).map(|signal| signal.store_silently(value)).map(Plain)
    }

    fn hsa_signal_exchange_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<i64>> {
        update(hsa, signal, |_| value).map(Plain)
    }

    fn hsa_signal_cas_scacq_screl(hsa: &Hsa, signal: Handle, expected: i64, value: i64) -> Result<Plain<i64>> {
        update(hsa, signal, |old| if old == expected { value } else { old }).map(Plain)
    }

    fn hsa_signal_add_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        change(hsa, signal, |old| old.wrapping_add(value))
    }

    fn hsa_signal_subtract_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        change(hsa, signal, |old| old.wrapping_sub(value))
    }

    fn hsa_signal_and_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        change(hsa, signal, |old| old & value)
    }

    fn hsa_signal_or_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        change(hsa, signal, |old| old | value)
    }

    fn hsa_signal_xor_scacq_screl(hsa: &Hsa, signal: Handle, value: i64) -> Result<Plain<()>> {
        change(hsa, signal, |old| old ^ value)
    }

    /// A wait that the client wants to be active sleeps too, since the kernels need the cores.
    fn hsa_signal_wait_scacquire(
        hsa: &Hsa,
        signal: Handle,
        comparison: u32,
        value: i64,
        timeout: u64,
        _state: u32,
    ) -> Result<Plain<i64>> {
        let condition = [Condition::new(hsa.signal(signal)?, comparison, value)?];
        let met = wait_for_any(hsa, &condition, clock::duration(timeout));
        Ok(Plain(met.map(|(_, value)| value).unwrap_or_else(|| {
            let value = condition[0].signal.load();
            hsa.note_seen(&condition[0].signal);
            value
        })))
    }

    fn hsa_amd_signal_wait_any(
        hsa: &Hsa,
        count: u32,
        signals: In<Handle>,
        comparisons: In<u32>,
        values: In<i64>,
        timeout: u64,
        _state: u32,
        satisfying: Out<i64>,
    ) -> Result<Plain<u32>> {
        let (places, conditions) = conditions(hsa, signals.list(count as usize)?, comparisons, values)?;
        let met = wait_for_any(hsa, &conditions, clock::duration(if conditions.is_empty() { 0 } else { timeout }));
        Ok(Plain(met.inspect(|&(_, value)| satisfying.offer(value)).map_or(TIMED_OUT, |(index, _)| places[index])))
    }

    fn hsa_amd_signal_wait_all(
        hsa: &Hsa,
        count: u32,
        signals: In<Handle>,
        comparisons: In<u32>,
        values: In<i64>,
        timeout: u64,
        _state: u32,
        satisfying: Out<i64>,
    ) -> Result<Plain<u32>> {
        let (places, conditions) = conditions(hsa, signals.list(count as usize)?, comparisons, values)?;
        let mut seen = vec![None; conditions.len()];
        let have_all_held = || {
            seen.iter_mut().zip(&conditions).for_each(|(seen, condition)| *seen = seen.or_else(|| condition.test()));
            seen.iter().all(Option::is_some).then_some(0)
        };
        let outcome = hsa.wait_for(&conditions, clock::duration(timeout), have_all_held);
        conditions.iter().for_each(|condition| hsa.note_seen(&condition.signal));
        if !satisfying.is_null() {
            let value_at = |place| places.binary_search(&place).ok().and_then(|index| seen[index]).unwrap_or(0);
            satisfying.set_list((0..count).map(value_at))?;
        }
        Ok(Plain(outcome.unwrap_or(TIMED_OUT)))
    }

    fn hsa_signal_group_create(
        hsa: &Hsa,
        count: u32,
        signals: In<Handle>,
        consumer_count: u32,
        consumers: In<Handle>,
        group: Out<Handle>,
    ) -> Result {
        require(count != 0 && consumer_count != 0, "a list is empty")?;
        distinct_agents(hsa, consumers, consumer_count)?;
        let signals: Vec<Arc<Signal>> =
            signals.list(count as usize)?.iter().map(|&it| hsa.signal(it)).collect::<Result<_>>()?;
        group.fill(|| Ok(hsa.signal_groups.insert(fresh_handle(), signals)))
    }

    fn hsa_signal_group_destroy(hsa: &Hsa, group: Handle) -> Result {
        Status::InvalidSignalGroup.unless(hsa.signal_groups.remove(group).is_some(), "there is no such group")
    }

    fn hsa_signal_group_wait_any_scacquire(
        hsa: &Hsa,
        group: Handle,
        comparisons: In<u32>,
        values: In<i64>,
        _state: u32,
        signal: Out<Handle>,
        value: Out<i64>,
    ) -> Result {
        let signals =
            hsa.signal_groups.get(group).ok_or_else(|| Status::InvalidSignalGroup.because("there is no such group"))?;
        let handles: Vec<_> = signals.iter().map(|signal| signal.handle()).collect();
        require(!signal.is_null() && !value.is_null(), "a pointer is null")?;
        let met = wait_for_any(hsa, &conditions(hsa, &handles, comparisons, values)?.1, Duration::MAX);
        let (index, seen) = met.ok_or_else(|| Status::Failed.because("the wait timed out"))?;
        signal.set(handles[index]).and(value.set(seen))
    }

    fn hsa_amd_signal_value_pointer(hsa: &Hsa, signal: Handle, pointer: Out<u64>) -> Result {
        pointer.set(hsa.signal(signal)?.expose_value())
    }

    fn hsa_amd_signal_async_handler(
        hsa: &Hsa,
        signal: Handle,
        comparison: u32,
        value: i64,
        handler: Option<extern "C" fn(i64, u64) -> bool>,
        data: u64,
    ) -> Result {
        arm(hsa, Condition::new(hsa.signal(signal)?, comparison, value)?, given(handler)?, data);
        Ok(())
    }

    fn hsa_amd_async_function(_: &Hsa, function: Option<extern "C" fn(u64)>, data: u64) -> Result {
        given(function).map(|function| callbacks::post(move || call_program(|| function(data))))
    }

    fn hsa_amd_ipc_signal_create(hsa: &Hsa, signal: Handle, handle: Out<[u64; 4]>) -> Result {
        handle.fill(|| Ok(hsa.signal(signal).map_err(|error| Error::invalid(error.reason))?.share()?.0))
    }

    fn hsa_amd_ipc_signal_attach(hsa: &Hsa, handle: In<[u64; 4]>, signal: Out<Handle>) -> Result {
        // A card can share only its own memory, which the host cannot read.
        Status::NotSupported
            .unless(!hsa.platform.device.has_channels(), "with --device nvidia, signals cannot be shared")?;
        let memory = hsa.import(&hsa.gpus[0], &SharedBuffer(handle.get()?), CELL_BYTES, Placement::Pinned)?;
        signal.fill(|| Ok(hsa.add_signal(Signal::over(Cell::alone(Shared::of(memory)))).handle()))
    }

    fn hsa_amd_profiling_get_dispatch_time(hsa: &Hsa, agent: Handle, signal: Handle, times: Out<[u64; 2]>) -> Result {
        hsa.gpu(agent).and_then(|_| times.set(hsa.signal(signal)?.times()))
    }

    fn hsa_amd_profiling_get_async_copy_time(hsa: &Hsa, signal: Handle, times: Out<[u64; 2]>) -> Result {
        times.set(hsa.signal(signal)?.times())
    }

    fn hsa_amd_profiling_convert_tick_to_system_domain(
        hsa: &Hsa,
        agent: Handle,
        tick: u64,
        converted: Out<u64>,
    ) -> Result {
        hsa.gpu(agent).and_then(|_| converted.set(clock::to_system_ticks(tick)))
    }
);
