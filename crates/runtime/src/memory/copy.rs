//! Checking copies, and deciding whether the host waits for them.

use std::sync::Arc;

use device::{Strided, Transfer};
use platform::Observer;
use platform::queue::CopyTask;

use super::{Allocation, Copy3D, CopyKind, CopyRequest, DriverCopy, LinearCopy, MemoryType, Side};
use crate::stream::{Stream, Synchronise};
use crate::{Action, Error, Gpu, Result, Runtime, Status, require};

/// Smaller work is done at once on an idle stream: handing it to another thread would take longer.
pub const QUICK_BYTES: u64 = 64 << 10;
/// Up to this much pageable memory is set aside so that the host need not wait for a busy stream.
const STAGED_BYTES: u64 = 4 << 20;

/// Whether the function that the program called has `Async` in its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    Yes,
    No,
    /// It has not, but it names a stream, which may be capturing.
    UnlessCaptured,
    /// It has, but the program may change the source as soon as the call returns.
    UntilSourceIsRead,
}

/// Of copies between pinned buffers, AMD's runtime waits only for the linear ones.
fn stays_on_host(copy: &CopyTask, request: &CopyRequest) -> bool {
    let is_pinned = |side: &Option<Arc<Allocation>>| side.as_ref().is_some_and(|side| side.is_pinned());
    matches!(request, CopyRequest::Linear(_)) && is_pinned(&copy.source) && is_pinned(&copy.target)
}

/// AMD's runtime opens device memory to every GPU when it copies from one GPU to another, and when it copies rows
/// within one GPU or on another's stream. Programs that never ask for peer access may work for that reason.
fn open_as_amd_does(copy: &CopyTask, request: &CopyRequest, current: &Gpu) {
    let is_linear = matches!(request, CopyRequest::Linear(_));
    let opens = match copy.owners() {
        [Some(source), Some(target)] => source != target || !is_linear,
        [Some(owner), None] | [None, Some(owner)] => owner != current && !is_linear,
        [None, None] => false,
    };
    [&copy.source, &copy.target].into_iter().flatten().filter(|_| opens).for_each(|side| side.open_to_all());
}

/// Pinned and managed memory pass for either side's.
fn check_direction(observer: &dyn Observer, copy: &CopyTask, kind: CopyKind) {
    let Some(types) = kind.memory_types().ok().filter(|_| kind != CopyKind::DEFAULT) else { return };
    let stated = types.map(|side| side == MemoryType::DEVICE);
    let is_on_device =
        |side: &Option<Arc<Allocation>>, stated| side.as_ref().is_some_and(|it| stated || !it.is_on_host());
    let actual = [is_on_device(&copy.source, stated[0]), is_on_device(&copy.target, stated[1])];
    if stated != actual {
        observer.misdirected_copy(stated, actual);
    }
}

impl Runtime {
    pub fn copy(&self, stream: &Stream, request: &CopyRequest, blocking: Blocking) -> Result {
        if blocking == Blocking::Yes {
            self.forbid_during_any_capture(Status::StreamCaptureImplicit)?;
        }
        let Some(copy) = self.resolve_copy(request)? else { return Ok(()) };
        self.observer().inspect(|&observer| check_direction(observer, &copy, request.kind()));
        if self.is_captured(stream)? {
            return self.graphs.capture(stream, Action::Copy(*request));
        }
        self.serialization.copies.around(stream, || self.push_copy(stream, request, copy, blocking))
    }

    fn push_copy(&self, stream: &Stream, request: &CopyRequest, mut copy: CopyTask, blocking: Blocking) -> Result {
        let owners = copy.owners();
        owners.into_iter().flatten().try_for_each(Gpu::require_working)?;
        let blocks = matches!(blocking, Blocking::Yes | Blocking::UnlessCaptured)
            || self.major >= 6 && stays_on_host(&copy, request);
        let synchronise = match (&copy.source, &copy.target, blocks) {
            (_, Some(_), false) if blocking == Blocking::UntilSourceIsRead => {
                copy = copy.staged(stream.gpu)?;
                Synchronise::Never
            }
            (_, None, _) | (None, _, true) => Synchronise::Always,
            (None, ..) if copy.bytes() > STAGED_BYTES || stream.scheduler().is_clear(stream.queue) => {
                Synchronise::Always
            }
            (None, ..) => {
                copy = copy.staged(stream.gpu)?;
                Synchronise::Never
            }
            (Some(source), Some(target), true) => {
                let stays_on_gpu = source.gpu == target.gpu && !source.is_on_host() && target.may_be_written_later();
                if stays_on_gpu { Synchronise::IfFirst } else { Synchronise::Always }
            }
            _ if copy.bytes() <= QUICK_BYTES => Synchronise::IfFirst,
            _ => Synchronise::Never,
        };
        if blocks {
            // The host expects to see what the memory's own GPU has been told to write, whichever GPU is current.
            for owner in owners.into_iter().flatten().filter(|&owner| owner != stream.gpu) {
                stream.wait_for(Stream::null(owner).end());
            }
        }
        let synchronizes = synchronise == Synchronise::Always && (blocks || copy.target.is_none());
        let (done, outcome) = copy.submit(stream.gpu, stream.queue, synchronise);
        if blocks || synchronizes {
            stream.scheduler().report_reached(done);
        }
        outcome?;
        if synchronizes {
            owners.into_iter().flatten().chain([stream.gpu]).try_for_each(Gpu::outcome)?;
        }
        Ok(())
    }

    /// Comes after both GPUs' earlier work and before their later work, but the host does not wait.
    pub fn copy_between_peers(&self, target: &'static Gpu, source: &'static Gpu, request: &CopyRequest) -> Result {
        let Some(copy) = self.resolve_copy(request)? else { return Ok(()) };
        let [stream, peers @ ..] = [self.current_gpu(), source, target].map(Stream::null);
        peers.iter().for_each(|peer| stream.wait_for(peer.end()));
        let is_pageable = copy.source.is_none() || copy.target.is_none();
        let (done, outcome) =
            copy.submit(stream.gpu, stream.queue, if is_pageable { Synchronise::Always } else { Synchronise::IfFirst });
        peers.iter().for_each(|peer| peer.wait_for(done));
        stream.scheduler().report_reached(done);
        Ok(outcome?)
    }

    /// For a graph's node, which is stricter about `kind` than a stream is.
    pub fn copy_action(&self, request: CopyRequest) -> Result<Action> {
        let copy = self.resolve_copy(&request)?;
        if let CopyRequest::Linear(LinearCopy { kind, .. }) = request {
            let copy = copy.ok_or_else(|| Error::invalid("the size is 0"))?;
            let expected = match (copy.source, copy.target) {
                (None, Some(target)) if !target.is_on_host() => CopyKind::HOST_TO_DEVICE,
                (Some(source), None) if !source.is_on_host() => CopyKind::DEVICE_TO_HOST,
                _ => kind,
            };
            require(kind == expected || kind == CopyKind::DEFAULT, "the kind of copy does not suit the pointers")?;
        }
        Ok(Action::Copy(request))
    }

    pub fn as_volume_copy(&self, request: &CopyRequest) -> Result<Copy3D> {
        request.to_volume(&|array| self.texel_bytes(array))
    }

    pub fn as_driver_copy(&self, request: &CopyRequest) -> Result<DriverCopy> {
        request.to_driver(|array| self.texel_bytes(array))
    }

    /// Gives `None` if there is nothing to copy.
    pub(crate) fn resolve_copy(&self, request: &CopyRequest) -> Result<Option<CopyTask>> {
        let Some(copy) = self.resolve_sides(request)? else { return Ok(None) };
        if let Some(owner) = &copy.target {
            let Transfer { target, extent, .. } = copy.transfer;
            self.check_writable(owner, target.address, target.end(extent).map_or(0, |end| end - target.address))?;
        }
        if self.device().has_channels() {
            copy.probe_pageable_sides()?;
        }
        if self.gpus.len() > 1 {
            open_as_amd_does(&copy, request, self.current_gpu());
        }
        Ok(Some(copy))
    }

    fn resolve_sides(&self, request: &CopyRequest) -> Result<Option<CopyTask>> {
        let DriverCopy { source, target, extent } = match request {
            CopyRequest::Linear(LinearCopy { size: 0, .. }) => return Ok(None),
            CopyRequest::Linear(copy) => return self.resolve_linear(copy).map(Some),
            CopyRequest::Volume(copy) => self.check_volume(copy)?,
            CopyRequest::Driver(copy) => *copy,
        };
        if extent.contains(&0) {
            return Ok(None);
        }
        let ((from, source), (to, target)) = (self.resolve_side(&source, extent)?, self.resolve_side(&target, extent)?);
        let transfer = Transfer { source: from, target: to, extent };
        Ok(Some(CopyTask::new(transfer, source, target)))
    }

    fn resolve_linear(&self, &LinearCopy { target: to, source: from, size, kind }: &LinearCopy) -> Result<CopyTask> {
        require(to != 0 && from != 0, "a pointer is null")?;
        let [source_type, target_type] = kind.memory_types()?;
        let (source, target) = (self.owner(from, size, source_type)?, self.owner(to, size, target_type)?);
        let is_plausible =
            source.is_some() || target.is_some() || ![source_type, target_type].contains(&MemoryType::DEVICE);
        require(is_plausible, "neither pointer is to device memory")?;
        let extent = [size, 1, 1];
        let transfer = Transfer { source: Strided::packed(from, extent), target: Strided::packed(to, extent), extent };
        Ok(CopyTask::new(transfer, source, target))
    }

    fn check_volume(&self, copy: &Copy3D) -> Result<DriverCopy> {
        let converted = self.as_driver_copy(&CopyRequest::Volume(*copy))?;
        let pointers = [copy.source, copy.target].into_iter().filter(|place| place.array == 0);
        for place in pointers.clone() {
            Status::InvalidPitchValue
                .unless(place.pointer.pitch >= place.pointer.xsize, "a pitch is less than its width")?;
        }
        for place in pointers {
            require(place.pointer.pitch < i32::MAX as u64, "a pitch is too large")?;
            require(
                place.origin[0].saturating_add(converted.extent[0]) <= place.pointer.pitch,
                "a row passes its pitch",
            )?;
        }
        Ok(converted)
    }

    fn resolve_side(&self, side: &Side, extent: [u64; 3]) -> Result<(Strided, Option<Arc<Allocation>>)> {
        match side.memory_type {
            MemoryType::ARRAY => {
                let array = self.array(side.array).map_err(|error| error.with_status(Status::InvalidValue))?;
                return Ok((array.rows(side.origin, extent)?, Some(array.storage.clone())));
            }
            MemoryType::DEVICE => drop(self.known(side.address())?),
            MemoryType::HOST | MemoryType::UNIFIED | MemoryType::MANAGED => {}
            _ => return Err(Error::invalid("the type of memory is unknown")),
        }
        let address = side.address();
        require(address != 0, "a pointer is null")?;
        let row_pitch = if side.pitch == 0 { extent[0] } else { side.pitch };
        let rows = if side.height == 0 { extent[1] } else { side.height };
        require(row_pitch >= extent[0] && (rows >= extent[1] || extent[2] == 1), "the rows or the slices overlap")?;
        let whole = Strided { address, row_pitch, slice_pitch: row_pitch.saturating_mul(rows) };
        let part = whole.at(side.origin).map(|address| Strided { address, ..whole });
        let (part, end) = part
            .and_then(|part| Some((part, part.end(extent)?)))
            .ok_or_else(|| Error::invalid("the size is absurd"))?;
        Ok((part, self.owner(address, end - address, side.memory_type)?))
    }

    /// Asking the system about the program's own memory takes a call, so small copies from what the program says is
    /// host memory are taken on trust here. The back end survives them either way.
    fn owner(&self, address: u64, size: u64, claimed: MemoryType) -> Result<Option<Arc<Allocation>>> {
        if let Some(allocation) = self.allocation(address) {
            self.check_range(&allocation, address, size)?;
            return Ok(Some(allocation));
        }
        let is_trusted = claimed == MemoryType::HOST && size <= QUICK_BYTES && address >= device::PAGE;
        match address.checked_add(size) {
            Some(end) if is_trusted || self.device().mappings().is_pageable(address..end) => Ok(None),
            _ => Err(self.refuse_range(
                address,
                size,
                format!("the {size} bytes at {address:#x} are neither allocated nor the host's"),
            )),
        }
    }
}
