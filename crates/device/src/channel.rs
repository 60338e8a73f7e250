//! Work that a back end runs without a thread of the host.

use std::time::Instant;

use crate::{Fault, Fill, Kernel, Launch, Transfer};

/// Runs steps in the order they were pushed. What a step names must live until it has been popped.
pub trait Channel: Send {
    fn push(&mut self, step: Step<'_>);

    /// What came of the oldest step, if it has ended. This does not wait.
    fn pop(&mut self) -> Option<Outcome>;
}

pub enum Step<'a> {
    Launch(&'a dyn Kernel, &'a Launch<'a>),
    Copy(&'a Transfer),
    Fill(&'a Fill),
    Timestamp,
}

/// A timestamp gives the time at which the channel reached it.
pub type Outcome = Result<Option<Instant>, Fault>;
