//! Queues of work that runs in order, and places in them.

mod copy;
mod in_flight;
mod scheduler;
mod word;
mod work;

use std::ops::RangeInclusive;

pub use copy::CopyTask;
pub(crate) use scheduler::Owner;
pub use scheduler::{QueueEntry, Scheduler, Synchronise};
pub use word::{Comparison, ValueOperation, WordTask};
pub use work::{Task, Work};

use crate::Ticket;

pub type Queues = RangeInclusive<Queue>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Queue {
    pub gpu: usize,
    pub role: Role,
    pub id: u64,
    pub is_urgent: bool,
}

/// A GPU's null queue and its blocking queues wait for each other's earlier work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Null,
    Blocking,
    Independent,
}

/// A place in a queue. Tickets rise across all queues.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub queue: Queue,
    pub ticket: Ticket,
}

impl Queue {
    pub const fn null(gpu: usize) -> Self {
        Self { gpu, role: Role::Null, id: 0, is_urgent: false }
    }

    /// All of a GPU's queues with these roles. They are neighbours in the order of queues.
    pub fn all_of(gpu: usize, roles: RangeInclusive<Role>) -> Queues {
        let (first, last) = roles.into_inner();
        Self { gpu, role: first, id: 0, is_urgent: false }..=Self { gpu, role: last, id: u64::MAX, is_urgent: true }
    }

    /// Whether its entries wait for all that `other` has been given before.
    pub fn follows(self, other: &Self) -> bool {
        let is_paired = matches!((self.role, other.role), (Role::Null, Role::Blocking) | (Role::Blocking, Role::Null));
        self == *other || self.gpu == other.gpu && is_paired
    }
}
