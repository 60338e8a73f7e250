//! Copies that a struct describes, in each of HIP's layouts.

use abi::{HIP_MEMCPY3D, HIP_MEMCPY3D5, hip_Memcpy2D, hipExtent};
use abi::{hipMemcpy3DParms, hipMemcpy3DPeerParms, hipPitchedPtr, hipPos};
use runtime::memory::{Copy3D, CopyEndpoint, CopyKind, CopyRequest, DriverCopy, Side};
use runtime::{Handle, Result};

use super::copy::{copy_later, copy_now};
use super::pointer_attribute::{memory_type, memory_type_code};
use crate::boundary::runtime_entry_points;
use crate::pointer::In;
use crate::start;

runtime_entry_points!(
    fn hipMemcpyParam2D(hip: &Runtime, copy: In<hip_Memcpy2D>) -> Result {
        copy_now(hip, planar_copy(copy.get()?))
    }

    fn hipMemcpyParam2DAsync(hip: &Runtime, copy: In<hip_Memcpy2D>, stream: Handle) -> Result {
        copy_later(hip, stream, planar_copy(copy.get()?))
    }

    fn hipMemcpy3D(hip: &Runtime, copy: In<hipMemcpy3DParms>) -> Result {
        copy_now(hip, volume_copy(copy.get()?))
    }

    fn hipMemcpy3DAsync(hip: &Runtime, copy: In<hipMemcpy3DParms>, stream: Handle) -> Result {
        copy_later(hip, stream, volume_copy(copy.get()?))
    }

    fn hipDrvMemcpy3D(hip: &Runtime, copy: In<HIP_MEMCPY3D>) -> Result {
        copy_now(hip, driver_copy(copy)?)
    }

    fn hipDrvMemcpy3DAsync(hip: &Runtime, copy: In<HIP_MEMCPY3D>, stream: Handle) -> Result {
        copy_later(hip, stream, driver_copy(copy)?)
    }

    fn hipMemcpy3DPeer(hip: &Runtime, copy: In<hipMemcpy3DPeerParms>) -> Result {
        let copy = copy.get()?;
        hip.copy_between_peers(hip.gpu(copy.dstDevice)?, hip.gpu(copy.srcDevice)?, &peer_copy(copy))
    }

    fn hipMemcpy3DPeerAsync(hip: &Runtime, copy: In<hipMemcpy3DPeerParms>, stream: Handle) -> Result {
        let copy = copy.get()?;
        hip.gpu(copy.dstDevice).and(hip.gpu(copy.srcDevice))?;
        copy_later(hip, stream, peer_copy(copy))
    }
);

/// Reads `HIP_MEMCPY3D` in either of its layouts, which have the same fields.
macro_rules! read_driver_copy {
    ($copy:expr) => {{
        let copy = $copy;
        let source = Side {
            origin: [copy.srcXInBytes, copy.srcY, copy.srcZ].map(u64::from),
            level: copy.srcLOD.into(),
            pitch: copy.srcPitch.into(),
            height: copy.srcHeight.into(),
            ..side(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray)
        };
        let target = Side {
            origin: [copy.dstXInBytes, copy.dstY, copy.dstZ].map(u64::from),
            level: copy.dstLOD.into(),
            pitch: copy.dstPitch.into(),
            height: copy.dstHeight.into(),
            ..side(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray)
        };
        DriverCopy { source, target, extent: [copy.WidthInBytes, copy.Height, copy.Depth].map(u64::from) }
    }};
}

fn side(code: u32, host: u64, device: u64, array: Handle) -> Side {
    Side { memory_type: memory_type(code), host, device, array, ..Side::default() }
}

#[allow(clippy::useless_conversion, reason = "only the old layout's numbers need widening")]
pub(super) fn driver_copy(copy: In<HIP_MEMCPY3D>) -> Result<CopyRequest> {
    Ok(CopyRequest::Driver(match start::major() {
        6.. => read_driver_copy!(copy.get()?),
        _ => read_driver_copy!(copy.cast::<HIP_MEMCPY3D5>().get()?),
    }))
}

pub(super) fn driver_parameters(DriverCopy { source, target, extent }: DriverCopy) -> HIP_MEMCPY3D {
    let mut copy = HIP_MEMCPY3D::default();
    [copy.srcXInBytes, copy.srcY, copy.srcZ] = source.origin;
    [copy.dstXInBytes, copy.dstY, copy.dstZ] = target.origin;
    [copy.srcLOD, copy.srcPitch, copy.srcHeight] = [source.level, source.pitch, source.height];
    [copy.dstLOD, copy.dstPitch, copy.dstHeight] = [target.level, target.pitch, target.height];
    [copy.srcHost, copy.srcDevice, copy.srcArray] = [source.host, source.device, source.array];
    [copy.dstHost, copy.dstDevice, copy.dstArray] = [target.host, target.device, target.array];
    [copy.srcMemoryType, copy.dstMemoryType] = [source.memory_type, target.memory_type].map(memory_type_code);
    [copy.WidthInBytes, copy.Height, copy.Depth] = extent;
    copy
}

fn planar_copy(copy: hip_Memcpy2D) -> CopyRequest {
    let source = side(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray);
    let target = side(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray);
    CopyRequest::Driver(DriverCopy {
        source: Side { origin: [copy.srcXInBytes, copy.srcY, 0], pitch: copy.srcPitch, ..source },
        target: Side { origin: [copy.dstXInBytes, copy.dstY, 0], pitch: copy.dstPitch, ..target },
        extent: [copy.WidthInBytes, copy.Height, 1],
    })
}

fn endpoint(array: Handle, origin: hipPos, pointer: hipPitchedPtr) -> CopyEndpoint {
    CopyEndpoint { array, origin: origin.to_array(), pointer }
}

pub(super) fn volume_copy(copy: hipMemcpy3DParms) -> CopyRequest {
    let source = endpoint(copy.srcArray, copy.srcPos, copy.srcPtr);
    let target = endpoint(copy.dstArray, copy.dstPos, copy.dstPtr);
    CopyRequest::Volume(Copy3D { source, target, extent: copy.extent.to_array(), kind: CopyKind(copy.kind) })
}

pub(super) fn volume_parameters(Copy3D { source, target, extent, kind }: Copy3D) -> hipMemcpy3DParms {
    let mut copy = hipMemcpy3DParms { extent: hipExtent::of(extent), kind: kind.0, ..Default::default() };
    (copy.srcArray, copy.srcPos, copy.srcPtr) = (source.array, hipPos::of(source.origin), source.pointer);
    (copy.dstArray, copy.dstPos, copy.dstPtr) = (target.array, hipPos::of(target.origin), target.pointer);
    copy
}

fn peer_copy(copy: hipMemcpy3DPeerParms) -> CopyRequest {
    let source = endpoint(copy.srcArray, copy.srcPos, copy.srcPtr);
    let target = endpoint(copy.dstArray, copy.dstPos, copy.dstPtr);
    CopyRequest::Volume(Copy3D { source, target, extent: copy.extent.to_array(), kind: CopyKind::DEFAULT })
}
