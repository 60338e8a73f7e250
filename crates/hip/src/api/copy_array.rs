//! Copies of a run of bytes to and from arrays.

use runtime::memory::{CopyKind, CopyRequest, DriverCopy, MemoryType, Side};
use runtime::{Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::copy::{copy_later, copy_now};
use crate::boundary::runtime_entry_points;

runtime_entry_points!(
    fn hipMemcpyToArray(
        hip: &Runtime,
        array: Handle,
        x: u64,
        y: u64,
        source: u64,
        size: u64,
        kind: CopyKind,
    ) -> Result {
        let [source_type, _] = kind.memory_types()?;
        copy_wrapping(hip, array, [x, y], Side::pointer(source_type, source, 0), size, |array, memory| (array, memory))
    }

    fn hipMemcpyFromArray(
        hip: &Runtime,
        target: u64,
        array: Handle,
        x: u64,
        y: u64,
        size: u64,
        kind: CopyKind,
    ) -> Result {
        let [_, target_type] = kind.memory_types()?;
        copy_wrapping(hip, array, [x, y], Side::pointer(target_type, target, 0), size, |array, memory| (memory, array))
    }

    fn hipMemcpyHtoA(hip: &Runtime, array: Handle, offset: u64, source: u64, size: u64) -> Result {
        copy_now(hip, row(in_row(array, offset)?, pointer(MemoryType::HOST, source)?, size))
    }

    fn hipMemcpyHtoAAsync(hip: &Runtime, array: Handle, offset: u64, source: u64, size: u64, stream: Handle) -> Result {
        copy_later(hip, stream, row(in_row(array, offset)?, pointer(MemoryType::HOST, source)?, size))
    }

    fn hipMemcpyAtoH(hip: &Runtime, target: u64, array: Handle, offset: u64, size: u64) -> Result {
        copy_now(hip, row(pointer(MemoryType::HOST, target)?, in_row(array, offset)?, size))
    }

    fn hipMemcpyAtoHAsync(hip: &Runtime, target: u64, array: Handle, offset: u64, size: u64, stream: Handle) -> Result {
        copy_later(hip, stream, row(pointer(MemoryType::HOST, target)?, in_row(array, offset)?, size))
    }

    fn hipMemcpyDtoA(hip: &Runtime, array: Handle, offset: u64, source: u64, size: u64) -> Result {
        copy_now(hip, row(in_row(array, offset)?, pointer(MemoryType::DEVICE, source)?, size))
    }

    fn hipMemcpyAtoD(hip: &Runtime, target: u64, array: Handle, offset: u64, size: u64) -> Result {
        copy_now(hip, row(pointer(MemoryType::DEVICE, target)?, in_row(array, offset)?, size))
    }

    fn hipMemcpyAtoA(
        hip: &Runtime,
        target: Handle,
        target_offset: u64,
        source: Handle,
        source_offset: u64,
        size: u64,
    ) -> Result {
        copy_now(hip, row(in_row(target, target_offset)?, in_row(source, source_offset)?, size))
    }
);

fn in_row(array: Handle, offset: u64) -> Result<Side> {
    require(array != 0, "the array is null").map(|()| Side::array(array, [offset, 0, 0]))
}

fn pointer(memory_type: MemoryType, address: u64) -> Result<Side> {
    require(address != 0, "a pointer is null").map(|()| Side::pointer(memory_type, address, 0))
}

fn row(target: Side, source: Side, size: u64) -> CopyRequest {
    CopyRequest::Driver(DriverCopy { source, target, extent: [size, 1, 1] })
}

/// Copies bytes that run on from row to row of an array: the rest of the first row, whole rows, and part of the last.
/// `order` gives the target and then the source.
fn copy_wrapping(
    hip: &Runtime,
    array: Handle,
    [x, y]: [u64; 2],
    memory: Side,
    size: u64,
    order: fn(Side, Side) -> (Side, Side),
) -> Result {
    let row = hip.array(array).or_status(Status::InvalidValue)?.row_bytes();
    require(x < row, "the offset passes the edge of the array")?;
    let head = size.min(row - x);
    let (rows, tail) = ((size - head) / row, (size - head) % row);
    let parts = [([x, 0], 0, [head, 1]), ([0, 1], head, [row, rows]), ([0, 1 + rows], size - tail, [tail, 1])];
    // The last comes first, so that nothing is copied if it does not fit.
    parts.into_iter().rev().try_for_each(|([x, down], skipped, [width, height])| {
        let memory = Side { origin: [skipped, 0, 0], ..memory };
        let (target, source) = order(Side::array(array, [x, y.saturating_add(down), 0]), memory);
        copy_now(hip, CopyRequest::Driver(DriverCopy { source, target, extent: [width, height, 1] }))
    })
}
