//! What the runtime tells a tool that watches the program. The rest, such a tool sees at the back end.

use crate::memory::Allocation;
use crate::queue::{Queue, Work};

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

    /// A copy's stated direction says that its source and its target are in device memory or not, and they are otherwise.
    fn misdirected_copy(&self, stated: [bool; 2], actual: [bool; 2]);

    /// Whether the branches of a graph should have queues of their own, so that only its edges order them.
    fn tells_branches_apart(&self) -> bool;

    /// The next entry that the calling thread submits is this work.
    fn submitting(&self, work: &Work);

    fn submitted(&self, ticket: Ticket, queue: Queue, prerequisite: Prerequisite);

    /// The calling thread begins to carry out an entry, or has done.
    fn performing(&self, ticket: Option<Ticket>);

    /// The program may count on this entry having ended. That it merely has is not enough.
    fn awaited(&self, ticket: Ticket);

    /// The same for all that the chosen queues hold.
    fn drained(&self, chosen: &dyn Fn(&Queue) -> bool);
}
