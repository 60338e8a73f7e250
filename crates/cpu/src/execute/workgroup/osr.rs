//! On-stack replacement (OSR): a workgroup that has run long in the interpreter moves into translated code, wave by wave.

use std::time::Instant;

use super::{Home, Workgroup};
use crate::execute::grid::Grid;
use crate::execute::variant::Variant;

/// How long a workgroup has run in the interpreter.
pub struct InterpretedTime {
    last_noted: Instant,
    nanos: u64,
    /// Each request for OSR code must wait twice as long as the last, which may have been for a loop that has since ended.
    requests: u32,
}

impl Workgroup {
    pub(super) fn usable_osr(&self) -> Option<&Variant> {
        self.osr.as_deref().filter(|_| !self.has_deoptimised)
    }

    /// Asks for OSR code if that is likely to pay, and takes it if it is ready. The workgroup has just yielded.
    pub(super) fn consider_osr(&mut self, grid: &Grid<'_>) {
        let parked =
            self.waves.iter().find_map(|slot| if let Home::Parked(wave) = &slot.home { Some(wave) } else { None });
        let in_frames = self.waves.iter().any(|slot| matches!(slot.home, Home::Frame));
        let Some(wave) = parked.filter(|_| !in_frames && !self.has_deoptimised && self.block == grid.launch.block)
        else {
            return;
        };
        if grid.launch.observer.is_some_and(|observer| observer.is_awake() || observer.forbids_osr()) {
            return;
        }
        let now = Instant::now();
        let interpreted = self.interpreted.get_or_insert(InterpretedTime { last_noted: now, nanos: 0, requests: 0 });
        let nanos = (now - std::mem::replace(&mut interpreted.last_noted, now)).as_nanos() as u64;
        interpreted.nanos += nanos;
        grid.variant.note_interpreting(nanos, 0);
        if interpreted.nanos >> interpreted.requests > 2 * grid.variant.compile_nanos() {
            interpreted.requests += 1;
            grid.variant.request_osr(wave);
        }
        self.osr = grid.variant.osr();
    }
}
