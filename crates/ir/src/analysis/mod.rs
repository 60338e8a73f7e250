//! What a back end may ask about a kernel. Each question has one answer here, and none depends on who asks.

mod dependence;
mod ordering;
mod polling;
mod swap_sums;

pub use dependence::{downstream, upstream};
pub use ordering::{FenceScope, Fences, FlagAccesses, Meetings, MemoryOrder};
pub use polling::polling_loops;
pub use swap_sums::SwapSum;
