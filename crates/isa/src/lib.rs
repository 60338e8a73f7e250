//! AMD GPU machine code: bytes to instructions, and their text.

mod inst;
mod op;

pub use inst::*;
pub use op::Op;
