//! Blocks as threaded code. Plain instructions have their operands found beforehand, and the others run in full.

mod arithmetic;
mod control;
mod cross_lane;
mod dispatch;
mod prepare;
mod scalar;
mod skim;
mod transfer;

use semantics::Mode;

pub use self::arithmetic::LaneHandlers;
pub(crate) use self::control::{Link, Turn};
pub(crate) use self::prepare::{Stepwise, Thread};
use crate::Wave;

/// How much may be prepared, given the CPU and MODE. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Plainness {
    /// The only level of a CPU without AVX2.
    #[default]
    Scalars,
    Accesses,
    Integers,
    Floats,
}

impl Plainness {
    pub const ALL: [Self; 4] = [Self::Scalars, Self::Accesses, Self::Integers, Self::Floats];

    #[inline(always)]
    pub fn of(wave: &Wave) -> Self {
        match wave.mode {
            _ if wave.rows.avx2().is_none() => Self::Scalars,
            Mode { indexing: 1.., .. } => Self::Accesses,
            mode if mode.is_default() => Self::Floats,
            _ => Self::Integers,
        }
    }
}
