//! A code object in memory.

use std::ops::Range;

use codeobj::{CodeObject, KernelDescriptor};
use device::{Buffer, PAGE, Result};
use target::Architecture;

use crate::memory::{Allocation, Memory, access};

pub struct LoadedImage {
    architecture: Architecture,
    allocation: Allocation,
    /// Counted from the base.
    code: Vec<Range<u64>>,
}

impl LoadedImage {
    pub fn load(memory: &std::sync::Arc<Memory>, architecture: Architecture, object: &CodeObject<'_>) -> Result<Self> {
        let mut allocation = memory.allocate(object.image_size() as u64, PAGE)?;
        let base = allocation.address();
        object.write_image(allocation.zeroed_bytes(), base)?;
        Ok(Self { architecture, allocation, code: object.code_ranges().collect() })
    }

    pub fn descriptor(&self, address: u64) -> KernelDescriptor {
        let mut bytes = [0; KernelDescriptor::SIZE];
        access::read(address, &mut bytes);
        KernelDescriptor::parse(&bytes)
    }
}

impl interp::Code for LoadedImage {
    fn architecture(&self) -> Architecture {
        self.architecture
    }

    fn base(&self) -> u64 {
        self.allocation.address()
    }

    fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let offset = address.checked_sub(self.base()).filter(|offset| offset.is_multiple_of(4))?;
        let code = self.code.iter().find(|code| code.contains(&offset))?;
        // SAFETY: the code lies within the allocation, which `self` keeps, and nothing writes to it once it is loaded.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, (code.end - offset) as usize) })
    }
}
