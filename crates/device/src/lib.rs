//! What the HIP runtime asks of a back end.

mod fault;
mod launch;

pub use fault::{Fault, FaultKind};
pub use launch::{HostServices, Kernel, Launch, WALL_CLOCK_KHZ};
