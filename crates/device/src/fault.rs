//! What went wrong in a kernel.

use thiserror::Error;

/// A fault ends its launch. The runtime adds the kernel's name.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{kind}")]
pub struct Fault {
    pub kind: FaultKind,
    /// The instruction's address within its code object, as a disassembler prints it.
    pub address: Option<u64>,
    /// Likewise the return addresses of the calls that led there, the outermost first.
    pub callers: Vec<u64>,
    pub workgroup: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum FaultKind {
    #[error("{} unmapped address {address:#x}", if *write { "wrote to" } else { "read from" })]
    Memory { address: u64, write: bool },
    #[error("overflowed its stack: byte {offset} of {size}")]
    StackOverflow { offset: u32, size: u32 },
    #[error("trapped (abort, a failed assert or __builtin_trap)")]
    Trap,
    #[error("reached an instruction that rosehip cannot run: {0}")]
    Instruction(String),
    #[error("jumped to {0:#x}, which is not code")]
    Jump(u64),
    #[error("could not be compiled: {0}")]
    Compiler(String),
    #[error("could not start: {0}")]
    Resources(String),
    /// A card knows no more than that something faulted, and runs nothing more in that process.
    #[error("{0}")]
    Card(String),
    #[error("was cancelled")]
    Cancelled,
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self { kind, address: None, callers: Vec::new(), workgroup: None }
    }
}
