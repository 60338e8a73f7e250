//! Copies of rectangles, in pitched memory or in arrays.

use runtime::memory::{CopyKind, CopyRequest, DriverCopy, Side};
use runtime::{Error, Handle, Result, Runtime, Status};

use super::OrStatus;
use super::copy::{copy_later, copy_now};
use crate::boundary::runtime_entry_points;

runtime_entry_points!(
    fn hipMemcpy2D(
        hip: &Runtime,
        target: u64,
        target_pitch: u64,
        source: u64,
        source_pitch: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
    ) -> Result {
        copy_now(hip, rectangle(Ok(Rows(target, target_pitch)), Ok(Rows(source, source_pitch)), width, height, kind)?)
    }

    fn hipMemcpy2DAsync(
        hip: &Runtime,
        target: u64,
        target_pitch: u64,
        source: u64,
        source_pitch: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        rectangle_later(
            hip,
            stream,
            rectangle(Ok(Rows(target, target_pitch)), Ok(Rows(source, source_pitch)), width, height, kind)?,
        )
    }

    fn hipMemcpy2DToArray(
        hip: &Runtime,
        array: Handle,
        x: u64,
        y: u64,
        source: u64,
        pitch: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
    ) -> Result {
        copy_now(hip, rectangle(within(hip, array, x, y), Ok(Rows(source, pitch)), width, height, kind)?)
    }

    fn hipMemcpy2DToArrayAsync(
        hip: &Runtime,
        array: Handle,
        x: u64,
        y: u64,
        source: u64,
        pitch: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        rectangle_later(hip, stream, rectangle(within(hip, array, x, y), Ok(Rows(source, pitch)), width, height, kind)?)
    }

    fn hipMemcpy2DFromArray(
        hip: &Runtime,
        target: u64,
        pitch: u64,
        array: Handle,
        x: u64,
        y: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
    ) -> Result {
        copy_now(hip, rectangle(Ok(Rows(target, pitch)), within(hip, array, x, y), width, height, kind)?)
    }

    fn hipMemcpy2DFromArrayAsync(
        hip: &Runtime,
        target: u64,
        pitch: u64,
        array: Handle,
        x: u64,
        y: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        rectangle_later(hip, stream, rectangle(Ok(Rows(target, pitch)), within(hip, array, x, y), width, height, kind)?)
    }

    fn hipMemcpy2DArrayToArray(
        hip: &Runtime,
        target: Handle,
        target_x: u64,
        target_y: u64,
        source: Handle,
        source_x: u64,
        source_y: u64,
        width: u64,
        height: u64,
        kind: CopyKind,
    ) -> Result {
        let (target, source) = (within(hip, target, target_x, target_y), within(hip, source, source_x, source_y));
        copy_now(hip, rectangle(target, source, width, height, kind)?)
    }
);

/// One end of a rectangle's copy.
enum End {
    /// An address and a pitch.
    Rows(u64, u64),
    Array(Side),
}

use End::Rows;

fn within(hip: &Runtime, array: Handle, x: u64, y: u64) -> Result<End> {
    hip.array(array).map(|_| End::Array(Side::array(array, [x, y, 0])))
}

fn rectangle(target: Result<End>, source: Result<End>, width: u64, height: u64, kind: CopyKind) -> Result<CopyRequest> {
    let side = |end, memory_type| match end {
        End::Array(side) => Ok(side),
        Rows(address, pitch) => {
            Status::InvalidPitchValue.unless(pitch >= width || height == 0, "a pitch is less than the width")?;
            Ok::<_, Error>(Side::pointer(memory_type, address, pitch))
        }
    };
    let [source_type, target_type] = kind.memory_types()?;
    let (source, target) = (side(source?, source_type)?, side(target?, target_type)?);
    Ok(CopyRequest::Driver(DriverCopy { source, target, extent: [width, height, 1] }))
}

fn rectangle_later(hip: &Runtime, stream: Handle, request: CopyRequest) -> Result {
    hip.stream(stream).or_status(Status::InvalidValue).and_then(|_| copy_later(hip, stream, request))
}
