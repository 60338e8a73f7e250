//! A code object in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use codeobj::{CodeObject, KernelDescriptor};
use device::{Buffer, PAGE, Result};
use parking_lot::Mutex;
use target::Architecture;

use crate::memory::{Allocation, Memory};

/// By their bases.
static IMAGES: Mutex<BTreeMap<u64, Weak<LoadedImage>>> = Mutex::new(BTreeMap::new());

pub struct LoadedImage {
    architecture: Architecture,
    allocation: Allocation,
    /// Counted from the base.
    code: Vec<Range<u64>>,
    /// The images that its kernels have called into. They stay, since their code has been decoded.
    callees: boxcar::Vec<Arc<Self>>,
}

impl LoadedImage {
    pub fn load(memory: &Arc<Memory>, architecture: Architecture, object: &CodeObject<'_>) -> Result<Arc<Self>> {
        let mut allocation = memory.allocate(object.image_size() as u64, PAGE)?;
        let base = allocation.address();
        object.write_image(allocation.zeroed_bytes(), base)?;
        let code = object.code_ranges().collect();
        let image = Arc::new(Self { architecture, allocation, code, callees: boxcar::Vec::new() });
        IMAGES.lock().insert(base, Arc::downgrade(&image));
        Ok(image)
    }

    pub fn descriptor(&self, address: u64) -> KernelDescriptor {
        let mut bytes = [0; KernelDescriptor::SIZE];
        device::host_memory::read(address, &mut bytes);
        KernelDescriptor::parse(&bytes)
    }
}

impl Drop for LoadedImage {
    fn drop(&mut self) {
        IMAGES.lock().remove(&self.allocation.address());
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

    fn foreign_bytes_from(&self, address: u64) -> Option<&[u8]> {
        self.callees.iter().find_map(|(_, callee)| callee.bytes_from(address)).or_else(|| {
            let below = IMAGES.lock().range(..=address).next_back()?.1.clone();
            let callee = below.upgrade().filter(|image| image.bytes_from(address).is_some())?;
            self.callees[self.callees.push(callee)].bytes_from(address)
        })
    }
}
