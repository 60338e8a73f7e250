//! Setting memory to a value.

use abi::{hipExtent, hipPitchedPtr};
use device::Strided;
use runtime::memory::{Blocking, FillRequest};
use runtime::{Handle, Result, Runtime};

use crate::boundary::runtime_entry_points;

runtime_entry_points!(
    fn hipMemset(hip: &Runtime, address: u64, value: u32, size: u64) -> Result {
        fill_now(hip, run(address, value as u8, size))
    }

    fn hipMemsetAsync(hip: &Runtime, address: u64, value: u32, size: u64, stream: Handle) -> Result {
        fill_later(hip, stream, run(address, value as u8, size))
    }

    fn hipMemsetD8(hip: &Runtime, address: u64, value: u8, count: u64) -> Result {
        fill_now(hip, run(address, value, count))
    }

    fn hipMemsetD8Async(hip: &Runtime, address: u64, value: u8, count: u64, stream: Handle) -> Result {
        fill_later(hip, stream, run(address, value, count))
    }

    fn hipMemsetD16(hip: &Runtime, address: u64, value: u16, count: u64) -> Result {
        fill_now(hip, run(address, value, count))
    }

    fn hipMemsetD16Async(hip: &Runtime, address: u64, value: u16, count: u64, stream: Handle) -> Result {
        fill_later(hip, stream, run(address, value, count))
    }

    fn hipMemsetD32(hip: &Runtime, address: u64, value: u32, count: u64) -> Result {
        fill_now(hip, run(address, value, count))
    }

    fn hipMemsetD32Async(hip: &Runtime, address: u64, value: u32, count: u64, stream: Handle) -> Result {
        fill_later(hip, stream, run(address, value, count))
    }

    fn hipMemset2D(hip: &Runtime, address: u64, pitch: u64, value: u32, width: u64, height: u64) -> Result {
        fill_now(hip, rows(address, pitch, value as u8, width, height))
    }

    fn hipMemset2DAsync(
        hip: &Runtime,
        address: u64,
        pitch: u64,
        value: u32,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Result {
        fill_later(hip, stream, rows(address, pitch, value as u8, width, height))
    }

    fn hipMemsetD2D8(hip: &Runtime, address: u64, pitch: u64, value: u8, width: u64, height: u64) -> Result {
        fill_now(hip, rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D8Async(
        hip: &Runtime,
        address: u64,
        pitch: u64,
        value: u8,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Result {
        fill_later(hip, stream, rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D16(hip: &Runtime, address: u64, pitch: u64, value: u16, width: u64, height: u64) -> Result {
        fill_now(hip, rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D16Async(
        hip: &Runtime,
        address: u64,
        pitch: u64,
        value: u16,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Result {
        fill_later(hip, stream, rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D32(hip: &Runtime, address: u64, pitch: u64, value: u32, width: u64, height: u64) -> Result {
        fill_now(hip, rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D32Async(
        hip: &Runtime,
        address: u64,
        pitch: u64,
        value: u32,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Result {
        fill_later(hip, stream, rows(address, pitch, value, width, height))
    }

    fn hipMemset3D(hip: &Runtime, pointer: hipPitchedPtr, value: u32, extent: hipExtent) -> Result {
        fill_now(hip, slices(pointer, value, extent))
    }

    fn hipMemset3DAsync(
        hip: &Runtime,
        pointer: hipPitchedPtr,
        value: u32,
        extent: hipExtent,
        stream: Handle,
    ) -> Result {
        fill_later(hip, stream, slices(pointer, value, extent))
    }
);

fn fill_now(hip: &Runtime, request: FillRequest) -> Result {
    hip.fill(&hip.stream(0)?, &request, Blocking::Yes)
}

fn fill_later(hip: &Runtime, stream: Handle, request: FillRequest) -> Result {
    hip.fill(&hip.stream(stream)?, &request, Blocking::No)
}

fn run(address: u64, value: impl Into<u32>, count: u64) -> FillRequest {
    rows(address, 0, value, count, 1)
}

fn rows<T: Into<u32>>(address: u64, pitch: u64, value: T, width: u64, height: u64) -> FillRequest {
    FillRequest::planar(address, pitch, [width, height], size_of::<T>() as u32, value.into())
}

fn slices(pointer: hipPitchedPtr, value: u32, extent: hipExtent) -> FillRequest {
    let hipPitchedPtr { ptr: address, pitch, ysize: height, .. } = pointer;
    let target = Strided { address, row_pitch: pitch, slice_pitch: pitch.saturating_mul(height) };
    FillRequest { target, extent: extent.to_array(), element_bytes: 1, value }
}
