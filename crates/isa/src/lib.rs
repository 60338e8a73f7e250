//! AMD GPU machine code: bytes to instructions, and their text.

mod decode;
mod inst;
mod op;
mod policy;
mod signature;
mod table;
mod text;

pub use decode::{DecodeError, decode};
pub use inst::*;
pub use op::Op;
pub use table::opcodes;
pub use text::disassemble;
