//! Vector arithmetic.

mod compare;
mod convert;
mod cross_lane;
mod dpp;
mod float;
mod format;
mod integer;
mod lanewise;
mod mixed;
mod moves;
mod result;
mod source;

pub use cross_lane::{backward_permute, forward_permute, swizzle};
use isa::Op;
pub use lanewise::{Lanewise, execute_dual};
pub use moves::offset_register;
pub use result::write_part;
pub use source::part as register_part;

use crate::{Machine, Meaning};

pub fn meaning<M: Machine>(op: Op, clamp: bool) -> Option<Meaning<M>> {
    let saturating = if clamp { integer::saturating(op) } else { None };
    let lanewise = saturating
        .or_else(|| integer::meaning(op))
        .or_else(|| float::meaning(op))
        .or_else(|| convert::meaning(op))
        .or_else(|| compare::meaning(op));
    match lanewise {
        Some(lanewise) => Some(Meaning::Lanewise(lanewise.laid_out_for(op))),
        None => cross_lane::meaning(op).or_else(|| moves::meaning(op)).or_else(|| mixed::meaning(op)),
    }
}
