//! Copies and fills, put on a stream of the current card.

use device::{Fill, Strided, Transfer};

use crate::driver::{PlanarCopy, Result, Rows, Stream, cuda, output};

/// The most that the driver takes.
const LARGEST_PITCH: u64 = i32::MAX as u64;

fn slices(place: Strided, depth: u64) -> impl Iterator<Item = Strided> {
    (0..depth).map(move |slice| Strided { address: place.address + slice * place.slice_pitch, ..place })
}

/// How far the driver's allocation or registration reaches from an address in it.
fn bytes_left(address: u64) -> Option<u64> {
    const RANGE_START: u32 = 11;
    const RANGE_SIZE: u32 = 12;
    let ask = |attribute| output(|value| (cuda().cuPointerGetAttribute)(value, attribute, address)).ok();
    (ask(RANGE_START)? + ask(RANGE_SIZE)?).checked_sub(address).filter(|&bytes| bytes > 0)
}

/// The driver refuses a copy that leaves a registration, even for the next one. Overlapping locks make such neighbours.
fn copy_row(mut from: u64, mut to: u64, mut bytes: u64, stream: Stream) -> Result {
    let attempt = |from, to, bytes| (cuda().cuMemcpyAsync)(to, from, bytes, stream).check();
    while let Err(refusal) = attempt(from, to, bytes) {
        let head = [from, to].into_iter().filter_map(bytes_left).min().filter(|&head| head < bytes).ok_or(refusal)?;
        attempt(from, to, head)?;
        (from, to, bytes) = (from + head, to + head, bytes - head);
    }
    Ok(())
}

pub fn copy(&Transfer { source, target, extent }: &Transfer, stream: Stream) -> Result {
    const ANY_MEMORY: u32 = 4;
    let [width, height, depth] = extent;
    let linear = |from, to, bytes| copy_row(from, to, bytes, stream);
    if source.is_packed(extent) && target.is_packed(extent) {
        return linear(source.address, target.address, extent.iter().product());
    }
    if [source, target].iter().any(|side| !(width..=LARGEST_PITCH).contains(&side.row_pitch)) {
        return source.rows(extent).zip(target.rows(extent)).try_for_each(|(from, to)| linear(from, to, width));
    }
    let rows = |side: Strided| Rows {
        memory_type: ANY_MEMORY,
        address: side.address,
        pitch: side.row_pitch,
        ..Rows::default()
    };
    slices(source, depth).zip(slices(target, depth)).try_for_each(|(source, target)| {
        let copy = PlanarCopy { source: rows(source), target: rows(target), extent: [width, height] };
        (cuda().cuMemcpy2DAsync_v2)(&copy, stream).check()
    })
}

pub fn fill(&Fill { target, extent, pattern }: &Fill, stream: Stream) -> Result {
    let [width, height, depth] = extent;
    let is_one_byte = pattern == [pattern[0]; 4];
    if target.is_packed(extent) {
        return fill_row(target.address, extent.iter().product(), pattern, stream);
    }
    if !is_one_byte || !(width..=LARGEST_PITCH).contains(&target.row_pitch) {
        return target.rows(extent).try_for_each(|row| fill_row(row, width, pattern, stream));
    }
    slices(target, depth).try_for_each(|slice| {
        (cuda().cuMemsetD2D8Async)(slice.address, slice.row_pitch, pattern[0], width, height, stream).check()
    })
}

fn fill_row(address: u64, bytes: u64, pattern: [u8; 4], stream: Stream) -> Result {
    if pattern == [pattern[0]; 4] {
        return (cuda().cuMemsetD8Async)(address, pattern[0], bytes, stream).check();
    }
    // The driver fills only aligned dwords with a pattern.
    let head = (address.wrapping_neg() % 4).min(bytes);
    let dwords = (bytes - head) / 4;
    if dwords > 0 {
        let turned = u32::from_le_bytes(pattern).rotate_right(8 * head as u32);
        (cuda().cuMemsetD32Async)(address + head, turned, dwords, stream).check()?;
    }
    (0..head)
        .chain(head + 4 * dwords..bytes)
        .try_for_each(|byte| (cuda().cuMemsetD8Async)(address + byte, pattern[byte as usize % 4], 1, stream).check())
}
