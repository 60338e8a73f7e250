//! AMD GPU machine code: bytes to instructions, and their text.

mod banks;
mod decode;
mod inst;
mod op;
pub mod policy;
mod register;
mod signature;
mod table;
mod text;
mod wait;

pub use banks::Banks;
pub use decode::{DecodeError, decode, decode_in_banks};
pub use inst::*;
pub use op::Op;
pub use register::Register;
pub use table::opcodes;
pub use text::disassemble;
pub use wait::{Counter, WaitLimits};
