//! Arithmetic on one lane. Code that is written against [`Alu`] computes with [`Bits`], and a translator records it.

pub mod math;
pub mod primitive;
pub mod value;

pub use primitive::{Alu, Bits, Idiom, Width};
pub use value::{Bool, F32, F64, I32, I64, LaneValue, U32, U64};
