//! Copies and fills, on several threads if they are large. Those that touch memory which is not ours are guarded.

use std::ops::Range;
use std::thread;

use device::host_memory::move_bytes;
use device::{Denial, FaultKind, Fill, Strided, Transfer};
use host::faults;

use super::AddressMap;

type Result = std::result::Result<(), FaultKind>;

/// One core cannot fill the memory bus, but a thread pays for itself only with this much to do.
const BYTES_PER_THREAD: u64 = 4 << 20;

pub fn copy(map: &AddressMap, &Transfer { source, target, extent }: &Transfer, threads: usize) -> Result {
    let sides = Sides::check(map, Some(source), target, extent)?;
    if !source.is_packed(extent) || !target.is_packed(extent) {
        let rows = || source.rows(extent).zip(target.rows(extent));
        return sides.access(|| rows().for_each(|(from, to)| move_bytes(from, to, extent[0])));
    }
    let size = extent.iter().product();
    let overlaps = source.address.abs_diff(target.address) < size;
    in_parts(size, if overlaps { 1 } else { threads }, |Range { start, end }| {
        sides.access(|| move_bytes(source.address + start, target.address + start, end - start))
    })
}

pub fn fill(map: &AddressMap, &Fill { target, extent, pattern }: &Fill, threads: usize) -> Result {
    let sides = Sides::check(map, None, target, extent)?;
    if !target.is_packed(extent) {
        return sides.access(|| target.rows(extent).for_each(|row| fill_bytes(row, extent[0], pattern)));
    }
    in_parts(extent.iter().product(), threads, |Range { start, end }| {
        sides.access(|| fill_bytes(target.address + start, end - start, pattern))
    })
}

/// The source and the target from their first bytes to their last, if either may fault.
struct Sides(Option<[Range<u64>; 2]>);

impl Sides {
    fn check(
        map: &AddressMap,
        source: Option<Strided>,
        target: Strided,
        extent: [u64; 3],
    ) -> std::result::Result<Self, FaultKind> {
        let span = |side: Strided| side.address..side.end(extent).unwrap_or(u64::MAX);
        let (source, target) = (source.map_or(0..0, span), span(target));
        let source_may_fault = !source.is_empty() && map.check_transfer(source.clone(), false)?;
        let target_may_fault = map.check_transfer(target.clone(), true)?;
        Ok(Self((source_may_fault || target_may_fault).then_some([source, target])))
    }

    /// Being `Copy`, the work owns nothing that a fault could leave behind.
    fn access(&self, work: impl FnOnce() + Copy) -> Result {
        let Some(sides) = self.0.clone() else {
            work();
            return Ok(());
        };
        let _armed = faults::arm();
        // SAFETY: the callers above only count rows and move bytes.
        unsafe { faults::guarded(sides, work) }.map_err(|bad| FaultKind::Denied {
            address: bad.address,
            write: bad.write,
            why: Denial::Host,
        })
    }
}

fn in_parts(size: u64, threads: usize, work: impl Fn(Range<u64>) -> Result + Sync) -> Result {
    let parts = (size / BYTES_PER_THREAD).min(threads as u64);
    if parts <= 1 {
        return work(0..size);
    }
    let step = size.div_ceil(parts).next_multiple_of(device::PAGE);
    let part = |start: u64| work(start..size.min(start + step));
    thread::scope(|scope| {
        let help = |start| host::thread::spawn_scoped(scope, "rosehip-copy", move || part(start)).map_err(|_| start);
        let helpers: Vec<_> = (step..size).step_by(step as usize).map(help).collect();
        helpers.into_iter().fold(part(0), |outcome, helper| {
            outcome.and(helper.map_or_else(part, |helper| helper.join().expect("moving bytes does not panic")))
        })
    })
}

fn fill_bytes(address: u64, size: u64, pattern: [u8; 4]) {
    // SAFETY: the range is mapped or guarded, and the program may not use it while it is being filled.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size as usize) };
    if pattern == [pattern[0]; 4] {
        return bytes.fill(pattern[0]);
    }
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(pattern);
    rest.copy_from_slice(&pattern[..rest.len()]);
}
