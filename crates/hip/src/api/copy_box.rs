//! Copies that a struct describes, in each of HIP's layouts.

use runtime::memory::{Copy3D, CopyEndpoint, CopyKind, CopyRequest, DriverCopy, PitchedPointer, Side};
use runtime::{Error, Handle, Result, Runtime, require};

use super::copy::{copy_batch, copy_later, copy_now};
use super::pointer_attribute::memory_type;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};
use crate::start;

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
    source: CopyEndpoint,
    source_device: i32,
    target: CopyEndpoint,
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

pub(super) fn driver_copy(copy: In<DriverCopy>) -> Result<CopyRequest> {
    if start::major() >= 6 {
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
            ARRAY => Ok(CopyEndpoint { array: pointer_or_array, origin: rest, ..CopyEndpoint::default() }),
            POINTER => {
                let pitch = if rest[0] == 0 { self.extent[0] } else { rest[0] }.saturating_mul(element_bytes);
                let pointer = PitchedPointer { address: pointer_or_array, pitch, width: 0, height: rest[1] };
                Ok(CopyEndpoint { pointer, ..CopyEndpoint::default() })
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
