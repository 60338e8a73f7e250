//! The memory that GPUs know of, and who may use it.

mod access;
mod allocation;

pub(crate) use access::probe;
pub use allocation::{Allocation, Allocations, Kind};
