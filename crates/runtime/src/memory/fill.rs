//! Setting memory to a value.

use std::sync::Arc;

use device::{Fill, Strided};

use super::copy::QUICK_BYTES;
use super::{Allocation, Blocking};
use crate::stream::{Stream, Synchronise, Work};
use crate::{Action, Error, Result, Runtime, Status, require};

#[derive(Clone, Copy, Debug)]
pub struct FillRequest {
    pub target: Strided,
    /// Elements, rows and slices.
    pub extent: [u64; 3],
    pub element_bytes: u32,
    pub value: u32,
}

impl FillRequest {
    pub fn planar(address: u64, pitch: u64, [width, height]: [u64; 2], element_bytes: u32, value: u32) -> Self {
        let target = Strided { address, row_pitch: pitch, slice_pitch: pitch.saturating_mul(height) };
        Self { target, extent: [width, height, 1], element_bytes, value }
    }
}

impl Runtime {
    pub fn fill(&self, stream: &Stream, request: &FillRequest, blocking: Blocking) -> Result {
        if blocking == Blocking::Yes {
            self.forbid_during_any_capture(Status::StreamCaptureImplicit)?;
        }
        let Some((fill, target)) = self.resolve_fill(request)? else { return Ok(()) };
        if self.is_captured(stream)? {
            return self.graphs.capture(stream, Action::Fill(*request));
        }
        self.serialization.copies.around(stream, || Self::push_fill(stream, fill, target, blocking))
    }

    fn push_fill(stream: &Stream, fill: Fill, target: Arc<Allocation>, blocking: Blocking) -> Result {
        if target.gpu != stream.gpu {
            target.open_to_all();
        }
        let is_whole = fill.target.address == target.address;
        let synchronise = match blocking {
            Blocking::Yes if is_whole && target.may_be_written_later() => Synchronise::IfFirst,
            Blocking::Yes | Blocking::UnlessCaptured => Synchronise::Always,
            _ if fill.extent.iter().product::<u64>() <= QUICK_BYTES => Synchronise::IfFirst,
            _ => Synchronise::Never,
        };
        let done = stream.push(Work::Fill(fill, target), synchronise);
        if blocking != Blocking::No {
            stream.scheduler().report_reached(done);
        }
        if synchronise == Synchronise::Always {
            stream.gpu.outcome()?;
        }
        Ok(())
    }

    /// For a graph's node.
    pub fn fill_action(&self, request: FillRequest) -> Result<Action> {
        require(self.resolve_fill(&request)?.is_some(), "there is nothing to set")?;
        Ok(Action::Fill(request))
    }

    /// Gives `None` if there is nothing to set.
    pub(crate) fn resolve_fill(&self, request: &FillRequest) -> Result<Option<(Fill, Arc<Allocation>)>> {
        let &FillRequest { target, extent: [width, height, depth], element_bytes, value } = request;
        require(matches!(element_bytes, 1 | 2 | 4), "an element is not 1, 2 or 4 bytes")?;
        let extent = [width.saturating_mul(element_bytes.into()), height, depth];
        if extent.contains(&0) {
            return Ok(None);
        }
        require(height == 1 && depth == 1 || target.row_pitch >= extent[0], "the pitch is less than the width")?;
        require(depth == 1 || target.slice_pitch / target.row_pitch >= height, "the slices overlap")?;
        let end = target.end(extent).ok_or_else(|| Error::invalid("the size is absurd"))?;
        let allocation = self.known_range(target.address, end - target.address)?;
        self.check_writable(&allocation, target.address, end - target.address)?;
        let pattern = std::array::from_fn(|byte| value.to_le_bytes()[byte % element_bytes as usize]);
        Ok(Some((Fill { target, extent, pattern }, allocation)))
    }
}
