//! Copies and fills, on several threads if they are large. Every address is one that [`device::Device`] may be given.

use std::ops::Range;
use std::thread;

use device::host_memory::move_bytes;
use device::{Fill, Transfer};

/// One core cannot fill the memory bus, but a thread pays for itself only with this much to do.
const BYTES_PER_THREAD: u64 = 4 << 20;

pub fn copy(&Transfer { source, target, extent }: &Transfer, threads: usize) {
    if !source.is_packed(extent) || !target.is_packed(extent) {
        return source.rows(extent).zip(target.rows(extent)).for_each(|(from, to)| move_bytes(from, to, extent[0]));
    }
    let size = extent.iter().product();
    let overlaps = source.address.abs_diff(target.address) < size;
    in_parts(size, if overlaps { 1 } else { threads }, |part| {
        move_bytes(source.address + part.start, target.address + part.start, part.end - part.start);
    });
}

pub fn fill(&Fill { target, extent, pattern }: &Fill, threads: usize) {
    if !target.is_packed(extent) {
        return target.rows(extent).for_each(|row| fill_bytes(row, extent[0], pattern));
    }
    in_parts(extent.iter().product(), threads, |part| {
        fill_bytes(target.address + part.start, part.end - part.start, pattern);
    });
}

fn in_parts(size: u64, threads: usize, work: impl Fn(Range<u64>) + Sync) {
    let parts = (size / BYTES_PER_THREAD).min(threads as u64);
    if parts <= 1 {
        return work(0..size);
    }
    let step = size.div_ceil(parts).next_multiple_of(device::PAGE);
    thread::scope(|scope| {
        for start in (step..size).step_by(step as usize) {
            let work = &work;
            let part = move || work(start..size.min(start + step));
            if thread::Builder::new().spawn_scoped(scope, part).is_err() {
                part();
            }
        }
        work(0..step);
    });
}

fn fill_bytes(address: u64, size: u64, pattern: [u8; 4]) {
    // SAFETY: the range is mapped, and the program may not use it while it is being filled.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size as usize) };
    if pattern == [pattern[0]; 4] {
        return bytes.fill(pattern[0]);
    }
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(pattern);
    rest.copy_from_slice(&pattern[..rest.len()]);
}
