//! What a back end may ask about a kernel. Each question has one answer here, and none depends on who asks.

mod counted_loops;
mod dependence;
mod ordering;
mod polling;
mod ranges;
mod swap_sums;

pub(crate) use counted_loops::has_only_counted_loops;
pub use dependence::{downstream, upstream};
pub use ordering::{FenceScope, Fences, FlagAccesses, Meetings, MemoryOrder};
pub use polling::polling_loops;
pub use ranges::narrow_ranges;
pub use swap_sums::SwapSum;
