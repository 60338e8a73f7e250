//! Copies of rectangles and boxes, and copies to and from arrays.

use runtime::memory::{Copy3D, CopyKind, CopyRequest, DriverCopy, MemoryType, PitchedPointer, Place, Side};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::copy::{copy_batch, copy_later, copy_now};
use super::pointer_attribute::memory_type;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};
use crate::process;

/// Half of `hip_Memcpy2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PlanarSide {
    origin: [u64; 2],
    memory_type: u32,
    host: u64,
    device: u64,
    array: Handle,
    pitch: u64,
}

/// `hip_Memcpy2D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlanarCopy {
    sides: [PlanarSide; 2],
    extent: [u64; 2],
}

/// Half of HIP 5's `HIP_MEMCPY3D`, whose numbers have 32 bits.
#[derive(Clone, Copy)]
#[repr(C)]
struct OldSide {
    origin: [u32; 3],
    level: u32,
    memory_type: u32,
    pointers: [u64; 3],
    pitch: u32,
    height: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct OldDriverCopy {
    sides: [OldSide; 2],
    extent: [u32; 3],
}

/// `hipMemcpy3DPeerParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PeerCopy {
    source: Place,
    source_device: i32,
    target: Place,
    target_device: i32,
    extent: [u64; 3],
}

/// `hipMemcpy3DOperand`. A pointer is followed by the elements in a row and the rows in a slice; an array by an origin.
#[derive(Clone, Copy)]
#[repr(C)]
struct BatchOperand {
    kind: u32,
    pointer_or_array: u64,
    rest: [u64; 3],
}

/// `hipMemcpy3DBatchOp`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BatchCopy {
    operands: [BatchOperand; 2],
    extent: [u64; 3],
    hints: [u32; 2],
}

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

    fn hipMemcpyParam2D(hip: &Runtime, copy: In<PlanarCopy>) -> Result {
        copy_now(hip, copy.get()?.into())
    }

    fn hipMemcpyParam2DAsync(hip: &Runtime, copy: In<PlanarCopy>, stream: Handle) -> Result {
        copy_later(hip, stream, copy.get()?.into())
    }

    fn hipMemcpy3D(hip: &Runtime, copy: In<Copy3D>) -> Result {
        copy_now(hip, CopyRequest::Volume(copy.get()?))
    }

    fn hipMemcpy3DAsync(hip: &Runtime, copy: In<Copy3D>, stream: Handle) -> Result {
        copy_later(hip, stream, CopyRequest::Volume(copy.get()?))
    }

    fn hipDrvMemcpy3D(hip: &Runtime, copy: In<DriverCopy>) -> Result {
        copy_now(hip, driver_copy(copy)?)
    }

    fn hipDrvMemcpy3DAsync(hip: &Runtime, copy: In<DriverCopy>, stream: Handle) -> Result {
        copy_later(hip, stream, driver_copy(copy)?)
    }

    fn hipMemcpy3DPeer(hip: &Runtime, copy: In<PeerCopy>) -> Result {
        let copy = copy.get()?;
        hip.copy_between_peers(hip.gpu(copy.target_device)?, hip.gpu(copy.source_device)?, &copy.into())
    }

    fn hipMemcpy3DPeerAsync(hip: &Runtime, copy: In<PeerCopy>, stream: Handle) -> Result {
        let copy = copy.get()?;
        hip.gpu(copy.target_device).and(hip.gpu(copy.source_device))?;
        copy_later(hip, stream, copy.into())
    }

    fn hipMemcpy3DBatchAsync(
        hip: &Runtime,
        count: usize,
        copies: In<BatchCopy>,
        failed: Out<usize>,
        flags: u64,
        stream: Handle,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        copy_batch(hip, stream, copies.list(count)?.iter().map(|copy| copy.request(hip)), failed)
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

pub(super) fn driver_copy(copy: In<DriverCopy>) -> Result<CopyRequest> {
    if process::major() >= 6 {
        return copy.get().map(CopyRequest::Driver);
    }
    let OldDriverCopy { sides, extent } = copy.cast().get()?;
    let [source, target] =
        sides.map(|OldSide { origin, level, memory_type: code, pointers: [host, device, array], pitch, height }| {
            let (origin, level, pitch, height) = (origin.map(u64::from), level.into(), pitch.into(), height.into());
            Side { origin, level, memory_type: memory_type(code), host, device, array, pitch, height }
        });
    Ok(CopyRequest::Driver(DriverCopy { source, target, extent: extent.map(u64::from) }))
}

impl From<PlanarCopy> for CopyRequest {
    fn from(PlanarCopy { sides, extent: [width, height] }: PlanarCopy) -> Self {
        let [source, target] =
            sides.map(|PlanarSide { origin: [x, y], memory_type: code, host, device, array, pitch }| Side {
                origin: [x, y, 0],
                memory_type: memory_type(code),
                host,
                device,
                array,
                pitch,
                ..Side::default()
            });
        Self::Driver(DriverCopy { source, target, extent: [width, height, 1] })
    }
}

impl From<PeerCopy> for CopyRequest {
    fn from(PeerCopy { source, target, extent, .. }: PeerCopy) -> Self {
        Self::Volume(Copy3D { source, target, extent, kind: CopyKind::DEFAULT })
    }
}

impl BatchCopy {
    fn request(&self, hip: &Runtime) -> Result<CopyRequest> {
        const POINTER: u32 = 1;
        const ARRAY: u32 = 2;
        let array = self.operands.iter().find(|operand| operand.kind == ARRAY);
        let element_bytes = array.map_or(Ok(1), |array| hip.array(array.pointer_or_array)?.channels().texel_bytes())?;
        let [source, target] = self.operands.map(|BatchOperand { kind, pointer_or_array, rest }| match kind {
            ARRAY => Ok(Place { array: pointer_or_array, origin: rest, ..Place::default() }),
            POINTER => {
                let pitch = if rest[0] == 0 { self.extent[0] } else { rest[0] }.saturating_mul(element_bytes);
                let pointer = PitchedPointer { address: pointer_or_array, pitch, width: 0, height: rest[1] };
                Ok(Place { pointer, ..Place::default() })
            }
            _ => Err(Error::invalid("the type of operand is unknown")),
        });
        Ok(CopyRequest::Volume(Copy3D {
            source: source?,
            target: target?,
            extent: self.extent,
            kind: CopyKind::DEFAULT,
        }))
    }
}
