//! A copy whose two sides have been found.

use std::sync::{Arc, OnceLock};

use device::{FaultKind, Strided, Transfer};

use super::{Point, Queue, Synchronise, Work};
use crate::memory::{Allocation, probe};
use crate::{Cause, Failure, Gpu, Result};

pub struct CopyTask {
    pub transfer: Transfer,
    /// `None` is the program's pageable memory.
    pub source: Option<Arc<Allocation>>,
    pub target: Option<Arc<Allocation>>,
    _staged: Vec<u8>,
    /// Where a failure goes if the call waits for the copy. Otherwise it is a fault of the GPU.
    failure: Option<Arc<OnceLock<FaultKind>>>,
}

fn refusal(fault: &FaultKind) -> Failure {
    Cause::InvalidArgument.because(format!("the copy {fault}"))
}

impl CopyTask {
    pub fn new(transfer: Transfer, source: Option<Arc<Allocation>>, target: Option<Arc<Allocation>>) -> Self {
        Self { transfer, source, target, _staged: Vec::new(), failure: None }
    }

    pub fn bytes(&self) -> u64 {
        self.transfer.extent.iter().product()
    }

    /// The GPUs whose own memory it touches.
    pub fn owners(&self) -> [Option<&'static Gpu>; 2] {
        [&self.source, &self.target].map(|side| side.as_ref().filter(|side| !side.is_on_host()).map(|side| side.gpu))
    }

    /// Whether a card's driver may wait for the stream before it returns, although the program's call must not. It does
    /// if the source is pageable, and if both sides are the host's.
    pub(crate) fn may_hold_caller(&self) -> bool {
        let is_hosts = |side: &Option<Arc<Allocation>>| side.as_ref().is_none_or(|side| side.is_pinned());
        self.failure.is_none() && (self.source.is_none() || is_hosts(&self.source) && is_hosts(&self.target))
    }

    /// Reads the source now.
    pub fn staged(self, gpu: &Gpu) -> Result<Self> {
        let mut staged = vec![0; self.bytes() as usize];
        let packed = Strided::packed(staged.as_mut_ptr() as u64, self.transfer.extent);
        gpu.platform.device.copy(&Transfer { target: packed, ..self.transfer }).map_err(|fault| refusal(&fault))?;
        Ok(Self { transfer: Transfer { source: packed, ..self.transfer }, _staged: staged, ..self })
    }

    pub fn submit(mut self, gpu: &'static Gpu, queue: Queue, synchronise: Synchronise) -> (Point, Result) {
        let failure = (synchronise == Synchronise::Always).then(Arc::<OnceLock<_>>::default);
        self.failure = failure.clone();
        let done = gpu.submit(queue, Work::Copy(self), synchronise);
        (done, failure.as_ref().and_then(|failure| failure.get()).map_or(Ok(()), |fault| Err(refusal(fault))))
    }

    pub(crate) fn run(self, gpu: &Gpu) {
        match (gpu.platform.device.copy(&self.transfer), self.failure) {
            (Ok(()), _) => {}
            (Err(fault), Some(failure)) => drop(failure.set(fault)),
            (Err(fault), None) => gpu.report_access("a copy", fault),
        }
    }

    /// A card's driver reads and writes pageable memory with no guard.
    pub fn probe_pageable_sides(&self) -> Result {
        let Transfer { source, target, extent } = self.transfer;
        for (side, owner, write) in [(source, &self.source, false), (target, &self.target, true)] {
            let extent = if side.is_packed(extent) { [self.bytes(), 1, 1] } else { extent };
            if owner.is_none() {
                probe(side.rows(extent).map(|row| row..row + extent[0]), write).map_err(|fault| refusal(&fault))?;
            }
        }
        Ok(())
    }
}
