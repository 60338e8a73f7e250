//! A wave in the terms of its source: statements, frames, variables and expressions. The debugger and the source form of
//! the tracer share it. It only looks at waves, and decides nothing about running them.
//!
//! Addresses of code count from the base of their code object. All others are flat: LDS and scratch have their apertures.

mod calls;
mod code;
mod error;
mod expression;
mod frames;
mod global_memory;
mod locate;
mod print;
mod statements;
mod thread;
mod trace;

pub use code::{LoadedCode, LoadedKernel};
pub use error::{Error, Result};
pub use expression::{BlockVerdict, Child, Scope, Target, Term, Value};
pub use frames::{Frame, Sight};
pub use global_memory::{GlobalMemory, ProcessMemory};
pub use locate::{Position, Sought};
pub use print::{Format, dump};
pub use statements::{Statement, Step};
pub use thread::{Geometry, LaunchFacts, Thread, flat_address, scratch_index, segment_of};
pub use trace::SourceTrace;
