//! Arithmetic on one lane that several instructions share.

pub mod cube;
pub mod division;
pub mod float;
pub mod integer;
pub mod minifloat;
pub mod transcendental;
