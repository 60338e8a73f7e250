//! Runs a wave one machine instruction at a time, on whole rows of lanes.

mod access;
mod clock;
mod concrete;
pub mod cuts;
mod machine;
mod memory;
mod observed;
mod program;
mod regions;
mod rows;
mod run;
mod sites;
mod start;
mod storage;
mod threaded;
mod wave;
mod window;

pub use memory::Segments;
pub use program::{Code, DecodedCode};
pub use regions::{AddressSpace, PermittedRegion};
pub use run::{Interpreter, Stop};
pub use start::Start;
pub use storage::RegisterFile;
pub use wave::Wave;

/// Whether an opcode has a meaning.
pub fn implements(op: isa::Op, encoding: isa::Encoding) -> bool {
    semantics::Meanings::<Interpreter>::implements(op, encoding)
}
