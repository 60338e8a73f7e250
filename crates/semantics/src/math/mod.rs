//! Arithmetic on one lane that several instructions share.

pub mod division;
pub mod float;
pub mod integer;
pub mod predicate;
pub mod transcendental;
