//! The input of the targets that take machine code.

use codeobj::KernelDescriptor;
use target::Architecture;

/// As bytes: the number of the instruction set, the descriptor, then the code.
pub struct Kernel<'a> {
    pub architecture: Architecture,
    pub descriptor: &'a [u8; KernelDescriptor::SIZE],
    pub code: &'a [u8],
}

impl<'a> Kernel<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let (&number, rest) = bytes.split_first()?;
        let (descriptor, code) = rest.split_first_chunk()?;
        Some(Self { architecture: Architecture::ALL[usize::from(number) % Architecture::ALL.len()], descriptor, code })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.architecture as u8][..], self.descriptor, self.code].concat()
    }
}
