//! Work that a back end runs without a thread of the host.

use std::any::Any;
use std::sync::Mutex;
use std::time::Instant;

use crate::{Fault, Fill, Kernel, Launch, Transfer};

/// Runs steps in the order they were pushed. What a step names must live until it has been popped.
pub trait Channel: Send {
    fn push(&mut self, step: Step<'_>);

    /// Calls `push_all`, whose launches are likely to be those that came with the same `series` before. The back end may
    /// start them as a whole, but each is a step with an outcome of its own.
    fn push_series(&mut self, series: &Series, push_all: &mut dyn FnMut(&mut dyn Channel));

    /// What came of the oldest step, if it has ended. This does not wait.
    fn pop(&mut self) -> Option<Outcome>;
}

/// What a back end remembers of launches that come again and again, as a graph's do.
pub type Series = Mutex<Option<Box<dyn Any + Send>>>;

pub enum Step<'a> {
    Launch(&'a dyn Kernel, &'a Launch<'a>),
    Copy(&'a Transfer),
    Fill(&'a Fill),
    Timestamp,
}

/// A timestamp gives the time at which the channel reached it.
pub type Outcome = Result<Option<Instant>, Fault>;
