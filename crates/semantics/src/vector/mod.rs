//! Vector arithmetic.

mod bfloat;
mod bytes;
mod compare;
mod convert;
mod cross_lane;
mod denormals;
mod dot;
mod dpp;
mod float;
mod format;
mod integer;
mod lanewise;
mod mixed;
mod moves;
pub mod plain;
mod reduction;
mod result;
mod rounding;
mod scaled;
mod small_float;
mod source;

pub use cross_lane::{backward_permute, forward_permute, swizzle};
use isa::Op;
pub use lanewise::{LaneFunction, Lanewise, MOST_INPUTS, Signature, execute_dual};
pub use moves::offset_register;
pub use result::write_part;
pub use source::part as register_part;

use crate::facts::LaneClass;
use crate::matrix::Product;
use crate::meaning::Concrete;
use crate::{Machine, Meaning};

/// Also of scalar floating-point instructions, which share the rows of their vector twins.
pub fn meaning<M: Machine>(op: Op, clamp: bool) -> Option<Meaning<M>> {
    let saturating =
        [integer::saturating, dot::saturating, bytes::saturating, bfloat::saturating].into_iter().filter(|_| clamp);
    let plain = [
        integer::meaning,
        float::meaning,
        convert::meaning,
        compare::meaning,
        dot::meaning,
        bytes::meaning,
        bfloat::meaning,
    ];
    if let Some(lanewise) = saturating.chain(plain).find_map(|table| table(op)) {
        return Some(Meaning::Lanewise(lanewise.laid_out_for(op)));
    }
    let routines = [
        cross_lane::meaning,
        moves::meaning,
        mixed::meaning,
        dot::routine,
        bytes::routine,
        small_float::meaning,
        scaled::meaning,
    ];
    routines.iter().find_map(|table| table(op)).or_else(|| Product::of(op).map(Concrete::Matrix).map(Meaning::Concrete))
}

/// The class of an opcode that has a row in a table, or a mnemonic that is parsed.
pub fn class(op: Op) -> Option<LaneClass> {
    let tables = [
        integer::class,
        float::class,
        convert::class,
        compare::class,
        dot::class,
        bytes::class,
        bfloat::class,
        scaled::class,
    ];
    tables.iter().find_map(|table| table(op))
}
