//! The host's side: its calls to HIP, and the bugs that it commits itself.

mod access;
mod call;
mod observer;

pub use call::{HostCall, prepare_to_unwind};
