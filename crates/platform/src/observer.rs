//! What the runtime tells a tool that watches the program. The rest, such a tool sees at the back end.

use crate::memory::Allocation;
use crate::queue::Queue;

/// Names an entry of a stream. They rise by one, from 1, across all streams.
pub type Ticket = u64;

/// What an entry waits for, besides what its stream implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prerequisite {
    None,
    Entry(Ticket),
    /// A value in memory, which anything may write.
    Memory,
}

/// It must not call the runtime, which may hold locks.
pub trait Observer: Sync {
    /// The program can now name this memory.
    fn handed_out(&self, allocation: &Allocation);

    /// It no longer can, though work in a stream may still use the memory.
    fn withdrawn(&self, address: u64);

    /// The program has freed the memory, as of this entry.
    fn freed(&self, address: u64, ticket: Ticket);

    fn refused_free(&self, address: u64);

    /// A copy or a fill has named bytes that are not all allocated.
    fn refused_range(&self, address: u64, size: u64);

    fn submitted(&self, ticket: Ticket, queue: Queue, prerequisite: Prerequisite);

    /// The calling thread begins to carry out an entry, or has done.
    fn performing(&self, ticket: Option<Ticket>);

    /// The program may count on this entry having ended. That it merely has is not enough.
    fn awaited(&self, ticket: Ticket);

    /// The same for all that the chosen queues hold.
    fn drained(&self, chosen: &dyn Fn(&Queue) -> bool);
}
