//! The ways in which a kernel can fail. Meanings raise them, and back ends hand them to the runtime.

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
    #[error("{} address {address:#x} ({why})", if *write { "wrote to" } else { "read from" })]
    Denied { address: u64, write: bool, why: Denial },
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

/// Why an access failed although the address is known.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Denial {
    #[error("read-only memory")]
    ReadOnly,
    #[error("this GPU has no access to it; see hipDeviceEnablePeerAccess, hipMemPoolSetAccess and hipMemSetAccess")]
    NoAccess,
    #[error("host memory that is unmapped or protected")]
    Host,
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self { kind, address: None, callers: Vec::new(), workgroup: None }
    }
}
