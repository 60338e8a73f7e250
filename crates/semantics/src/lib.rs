//! What each AMD GPU instruction means, written once for every engine.
//!
//! Arithmetic is written for one lane against [`Alu`]; everything around it (operands, EXEC, memory, control) against
//! [`Machine`]. The interpreter implements both by computing, and the translator by recording.

mod concrete;
mod element;
mod entry;
pub mod facts;
mod machine;
mod matrix;
mod meaning;
mod memory;
mod mode;
pub mod operand;
mod predicate;
mod scalar;
mod simd;
pub mod trap_registers;
mod vector;

pub use alu::{Alu, Bits, Bool, F32, F64, I32, I64, Idiom, LaneValue, U32, U64, Width, math, primitive, value};
pub use concrete::ConcreteWave;
pub use element::{Element, scale_factor};
pub use entry::{Entry, WavePlace, enter, set_system_sgprs};
pub use machine::{Access, AccessKind, Address, Machine, Pause, Space};
pub use matrix::{DenseFactor, DenseProduct, Layout, Product, Reading, Scales};
pub use meaning::{Concrete, Meaning, Meanings};
pub use memory::atomic::{Atomic, AtomicKind};
pub use memory::{Formatted, FormattedAccess, ImageAccess, ImageOp, TextureLane};
pub use mode::{Mode, Precision};
pub use scalar::{hardware_register, is_computed_by_meaning, leave_cluster};
pub use simd::{CacheLine, Vectors};
pub use target::{PRIVATE_APERTURE, SHARED_APERTURE};
pub use vector::{LaneFunction, MOST_INPUTS, Signature};

/// Common instructions as data, so that an engine can find their operands once instead of each time they run.
pub mod plain {
    pub use crate::memory::plain::{Base, Piece, PlainScalarLoad, PlainTransfer, scratch_buffer_offset};
    pub use crate::scalar::plain::{PlainScalar, ScalarEngine, ScalarResults, ScalarSource};
    pub use crate::scalar::{may_change_mode, only_releases_registers};
    pub use crate::vector::plain::{
        AddressedLanes, NOWHERE, Origin, PlainArithmetic, PlainLaneMove, PlainLanes, PlainPermute, PlainRow,
        PlainShuffle, lower_lanes,
    };
}
