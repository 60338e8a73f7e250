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
mod vector;

use alu::value;
pub use alu::{Alu, Bits, Bool, F32, F64, I32, I64, Idiom, LaneValue, U32, U64, Width, math, primitive};
pub use concrete::ConcreteWave;
pub use element::{Element, scale_factor};
pub use entry::{Entry, enter};
pub use machine::{Access, AccessKind, Address, Machine, Pause, Space};
pub use matrix::{Layout, Product, Reading};
pub use meaning::{Concrete, Meaning, Meanings};
pub use memory::atomic::{Atomic, AtomicKind};
pub use memory::{Formatted, FormattedAccess, ImageAccess, ImageOp, TextureLane};
pub use mode::{Mode, Precision};
pub use scalar::hardware_register;
pub use simd::{CacheLine, Vectors};
pub use target::{PRIVATE_APERTURE, SHARED_APERTURE};
pub use vector::{Kernel, MOST_INPUTS};

/// Common instructions as data, so that an engine can find their operands once instead of each time they run.
pub mod plain {
    pub use crate::memory::plain::{Base, PlainTransfer};
    pub use crate::vector::plain::{Input, Origin, Output, Plain};
}
