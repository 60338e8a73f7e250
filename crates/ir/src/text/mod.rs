//! Kernels as text, which `rosehip inspect --ir` prints and the file tests in `tests/passes` are written in.
//!
//! ```text
//! kernel lanes=32 block=64x1x1 arguments=16 scratch=0 lds=0
//! b0():
//!     %1: b64 = Arguments bits=0x7ffffffffff0 max=0x7ffffffff000
//!     %2: b64 = ReadOnly(8) %1
//!     %3: b1x32 = Less lane, 0x10
//!     Store(Global, 4) %3, %2, 0xffffffff, 0x7, 0x0, 0x0, 0x0
//!     jump b1
//! b1(b0):
//!     End
//!     return
//! ```
//!
//! A type is a number of bits, followed by the number of lanes if they may differ. A constant has 32 bits unless it is
//! `true` or `false`, or ends in `:b64`. A block's header lists its predecessors, in the order of its phis' operands.
//! A comment starts with `;`.
//!
//! The text leaves out what no pass looks at: why a launch fails, and how an atomic treats denormals.

mod effects;
mod parse;
mod print;

pub use parse::ParseError;
