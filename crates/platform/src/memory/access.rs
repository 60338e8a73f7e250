//! Which GPUs' kernels may use an allocation, and whether the host's memory is still there.
//!
//! The rules are those of AMD's runtime, which opens memory readily and never closes it again. Only `hipMemSetAccess`
//! can make memory read-only, or take access away.

use std::ops::Range;

use device::{Denial, FaultKind, Permission};

use super::{Allocation, Kind};
use crate::Gpu;

impl Allocation {
    pub fn open_to(&self, gpu: &Gpu) {
        self.open_to_slots([gpu.slot()].into_iter());
    }

    /// AMD's runtime does this whenever it needs one other GPU to reach the memory.
    pub fn open_to_all(&self) {
        self.open_to_slots(self.gpu.platform.configuration.slots.iter().copied());
    }

    fn open_to_slots(&self, slots: impl Iterator<Item = usize>) {
        if matches!(self.kind, Kind::Device | Kind::Heap | Kind::Pool(_) | Kind::Graph) {
            let others = slots.filter(|&slot| slot != self.gpu.slot());
            others.for_each(|slot| self.buffer.set_permission(slot, Permission::ReadWrite));
        }
    }

    /// Whether the pages are the program's own, which it can protect or unmap at any time.
    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.kind, Kind::Registered | Kind::ManagedVariable)
    }
}

/// Comes before an access to the program's own memory that the back end cannot guard.
pub(crate) fn probe(ranges: impl IntoIterator<Item = Range<u64>>, write: bool) -> Result<(), FaultKind> {
    let armed = host::faults::arm();
    let outcome = ranges.into_iter().try_for_each(|range| armed.probe(range, write));
    outcome.map_err(|bad| FaultKind::Denied { address: bad.address, write, why: Denial::Host })
}
