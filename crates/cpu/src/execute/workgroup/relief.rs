//! Moving a workgroup that has run long in the interpreter into translated code, wave by wave.

use std::time::Instant;

use super::{Home, Workgroup};
use crate::execute::grid::Grid;
use crate::execute::variant::Variant;

/// How a workgroup's time in the interpreter has gone.
pub struct Stint {
    last_noted: Instant,
    nanos: u64,
    /// Each call for relief must wait twice as long as the last, which may have been for a loop that has since ended.
    calls: u32,
}

impl Workgroup {
    pub(super) fn open_relief(&self) -> Option<&Variant> {
        self.relief.as_deref().filter(|_| !self.has_bounced)
    }

    /// For when the workgroup has given way.
    pub(super) fn consider_relief(&mut self, grid: &Grid<'_>) {
        let parked =
            self.waves.iter().find_map(|slot| if let Home::Parked(wave) = &slot.home { Some(wave) } else { None });
        let in_frames = self.waves.iter().any(|slot| matches!(slot.home, Home::Frame));
        let Some(wave) = parked.filter(|_| !in_frames && !self.has_bounced && self.block == grid.launch.block) else {
            return;
        };
        let now = Instant::now();
        let stint = self.stint.get_or_insert(Stint { last_noted: now, nanos: 0, calls: 0 });
        let nanos = (now - std::mem::replace(&mut stint.last_noted, now)).as_nanos() as u64;
        stint.nanos += nanos;
        grid.variant.note_interpreting(nanos, 0);
        if stint.nanos >> stint.calls > 2 * grid.variant.compile_nanos() {
            stint.calls += 1;
            grid.variant.send_relief(wave);
        }
        self.relief = grid.variant.relief();
    }
}
