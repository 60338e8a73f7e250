//! The memory that GPUs know of, and who may use it.

mod access;
mod allocation;
mod page_map;
mod virtual_memory;

pub(crate) use access::probe;
pub use allocation::{Allocation, Allocations, Kind};
pub use page_map::PageMap;
pub use virtual_memory::Physical;
pub(crate) use virtual_memory::VirtualMemory;
