//! Copies of a run of bytes.

use runtime::memory::{Blocking, CopyKind, CopyRequest, LinearCopy};
use runtime::{Handle, Result, Runtime, Status};

use crate::boundary::runtime_entry_points;

runtime_entry_points!(
    fn hipMemcpy(hip: &Runtime, target: u64, source: u64, size: u64, kind: CopyKind) -> Result {
        copy_now(hip, linear(target, source, size, kind))
    }

    fn hipMemcpyAsync(hip: &Runtime, target: u64, source: u64, size: u64, kind: CopyKind, stream: Handle) -> Result {
        copy_later(hip, stream, linear(target, source, size, kind))
    }

    fn hipMemcpyWithStream(
        hip: &Runtime,
        target: u64,
        source: u64,
        size: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        hip.copy(&hip.stream(stream)?, &linear(target, source, size, kind), Blocking::UnlessCaptured)
    }

    fn hipMemcpyHtoD(hip: &Runtime, target: u64, source: u64, size: u64) -> Result {
        copy_now(hip, linear(target, source, size, CopyKind::HOST_TO_DEVICE))
    }

    fn hipMemcpyHtoDAsync(hip: &Runtime, target: u64, source: u64, size: u64, stream: Handle) -> Result {
        copy_later(hip, stream, linear(target, source, size, CopyKind::HOST_TO_DEVICE))
    }

    fn hipMemcpyDtoH(hip: &Runtime, target: u64, source: u64, size: u64) -> Result {
        copy_now(hip, linear(target, source, size, CopyKind::DEVICE_TO_HOST))
    }

    fn hipMemcpyDtoHAsync(hip: &Runtime, target: u64, source: u64, size: u64, stream: Handle) -> Result {
        copy_later(hip, stream, linear(target, source, size, CopyKind::DEVICE_TO_HOST))
    }

    fn hipMemcpyDtoD(hip: &Runtime, target: u64, source: u64, size: u64) -> Result {
        copy_now(hip, linear(target, source, size, CopyKind::DEVICE_TO_DEVICE))
    }

    fn hipMemcpyDtoDAsync(hip: &Runtime, target: u64, source: u64, size: u64, stream: Handle) -> Result {
        copy_later(hip, stream, linear(target, source, size, CopyKind::DEVICE_TO_DEVICE))
    }

    fn hipMemcpyPeer(
        hip: &Runtime,
        target: u64,
        target_device: i32,
        source: u64,
        source_device: i32,
        size: u64,
    ) -> Result {
        let request = linear(target, source, size, CopyKind::DEVICE_TO_DEVICE);
        hip.copy_between_peers(hip.gpu(target_device)?, hip.gpu(source_device)?, &request)
    }

    fn hipMemcpyPeerAsync(
        hip: &Runtime,
        target: u64,
        target_device: i32,
        source: u64,
        source_device: i32,
        size: u64,
        stream: Handle,
    ) -> Result {
        hip.gpu(target_device).and(hip.gpu(source_device))?;
        copy_later(hip, stream, linear(target, source, size, CopyKind::DEVICE_TO_DEVICE))
    }

    fn hipMemcpyToSymbol(hip: &Runtime, symbol: u64, source: u64, size: u64, offset: u64, kind: CopyKind) -> Result {
        copy_now(hip, to_symbol(hip, symbol, source, size, offset, kind)?)
    }

    fn hipMemcpyToSymbolAsync(
        hip: &Runtime,
        symbol: u64,
        source: u64,
        size: u64,
        offset: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        copy_later(hip, stream, to_symbol(hip, symbol, source, size, offset, kind)?)
    }

    fn hipMemcpyFromSymbol(hip: &Runtime, target: u64, symbol: u64, size: u64, offset: u64, kind: CopyKind) -> Result {
        copy_now(hip, from_symbol(hip, target, symbol, size, offset, kind)?)
    }

    fn hipMemcpyFromSymbolAsync(
        hip: &Runtime,
        target: u64,
        symbol: u64,
        size: u64,
        offset: u64,
        kind: CopyKind,
        stream: Handle,
    ) -> Result {
        copy_later(hip, stream, from_symbol(hip, target, symbol, size, offset, kind)?)
    }
);

pub(super) fn copy_now(hip: &Runtime, request: CopyRequest) -> Result {
    hip.copy(&hip.stream(0)?, &request, Blocking::Yes)
}

pub(super) fn copy_later(hip: &Runtime, stream: Handle, request: CopyRequest) -> Result {
    hip.copy(&hip.stream(stream)?, &request, Blocking::No)
}

pub(super) fn linear(target: u64, source: u64, size: u64, kind: CopyKind) -> CopyRequest {
    CopyRequest::Linear(LinearCopy { target, source, size, kind })
}

pub(super) fn to_symbol(
    hip: &Runtime,
    symbol: u64,
    source: u64,
    size: u64,
    offset: u64,
    kind: CopyKind,
) -> Result<CopyRequest> {
    check_direction(kind, CopyKind::DEVICE_TO_HOST)?;
    Ok(linear(hip.within_variable(symbol, offset, size)?, source, size, kind))
}

pub(super) fn from_symbol(
    hip: &Runtime,
    target: u64,
    symbol: u64,
    size: u64,
    offset: u64,
    kind: CopyKind,
) -> Result<CopyRequest> {
    check_direction(kind, CopyKind::HOST_TO_DEVICE)?;
    Ok(linear(target, hip.within_variable(symbol, offset, size)?, size, kind))
}

fn check_direction(kind: CopyKind, backwards: CopyKind) -> Result {
    kind.memory_types()?;
    Status::InvalidMemcpyDirection
        .unless(![CopyKind::HOST_TO_HOST, backwards].contains(&kind), "a variable is on the device")
}
