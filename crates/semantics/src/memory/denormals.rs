//! Which denormals a float atomic flushes. LDS and the L2 cache have adders of their own, with different rules.

use target::{Architecture, Generation};

use super::atomic::AtomicKind::{self, BfloatsAdd, FloatAdd, FloatCompareSwap, FloatMax, FloatMin, HalvesAdd};
use crate::{Mode, Precision, Space};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flushing {
    /// What memory holds, and the operands.
    pub inputs: bool,
    /// A minimum or a maximum that is not flushed is an unchanged input, even if they were compared as zeros.
    pub result: bool,
}

impl Flushing {
    pub const NONE: Self = Self { inputs: false, result: false };

    /// Where an address in `space` leads to global memory, and where it leads to LDS.
    pub fn of(kind: AtomicKind, bytes: u8, space: Space, architecture: Architecture, mode: Mode) -> [Self; 2] {
        let is_packed = matches!(kind, HalvesAdd | BfloatsAdd);
        let precision = if bytes == 8 || is_packed { Precision::HalfOrDouble } else { Precision::Single };
        let (inputs, result) = (mode.flushes_inputs(precision), mode.flushes_results(precision));
        let (generation, never) = (architecture.generation(), Self::default());
        let by_mode = match kind {
            FloatAdd if bytes == 8 => never,
            FloatAdd | HalvesAdd | BfloatsAdd => Self { inputs, result },
            FloatMin | FloatMax => Self { inputs, result: inputs && generation == Generation::Gfx12 },
            FloatCompareSwap => Self { inputs, result: inputs },
            _ => return [never; 2],
        };
        let in_cache = match (generation, kind, bytes) {
            (Generation::Gfx9, FloatAdd, 4) => Self { inputs: true, result: true },
            (Generation::Gfx11, FloatAdd, _) => Self { inputs: true, result: false },
            (Generation::Gfx10 | Generation::Gfx11, ..) => by_mode,
            (Generation::Gfx9 | Generation::Gfx12, ..) => never,
        };
        let through_flat = match (generation, kind) {
            (Generation::Gfx11, FloatAdd) => Self { inputs, result: false },
            (Generation::Gfx12, _) => never,
            _ => by_mode,
        };
        match space {
            Space::Lds => [by_mode; 2],
            Space::Flat => [in_cache, through_flat],
            Space::Global | Space::Scratch => [in_cache; 2],
        }
    }
}
