//! A code object in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use codeobj::{CodeObject, KernelDescriptor};
use device::{Buffer, PAGE, Result};
use parking_lot::Mutex;
use target::Architecture;

use crate::memory::mapping::Mapping;
use crate::memory::{AddressMap, Contents, GAP, Owned};

/// By their bases.
static IMAGES: Mutex<BTreeMap<u64, Weak<CpuImage>>> = Mutex::new(BTreeMap::new());

pub struct CpuImage {
    architecture: Architecture,
    /// It lies far from the buffers, with a gap at each end, since an image outlives the reset after a fault.
    _mapping: Owned,
    base: u64,
    /// Counted from the base.
    code: Vec<Range<u64>>,
    /// The images that its kernels have called into. They stay, since their code has been decoded.
    callees: boxcar::Vec<Arc<Self>>,
}

impl CpuImage {
    pub fn load(map: &Arc<AddressMap>, architecture: Architecture, object: &CodeObject<'_>) -> Result<Arc<Self>> {
        // As after a buffer, a read a little past the last variable does no harm.
        let size = (object.image_size() as u64).next_multiple_of(PAGE) + PAGE;
        let mapping = map.own(Mapping::remote(GAP + size + GAP)?);
        let base = mapping.address() + GAP;
        // SAFETY: the pages are new and zeroed, and nothing else knows of them yet.
        object.write_image(unsafe { std::slice::from_raw_parts_mut(base as *mut u8, size as usize) }, base)?;
        let code: Vec<_> = object.code_ranges().collect();
        // All else is writable, as on the hardware: a kernel may be given the address of a `__constant__` variable.
        let mut data = base;
        for Range { start, end } in &code {
            mapping.list(data..base + start, Contents::Common);
            mapping.list(base + start..base + end, Contents::Code);
            data = base + end;
        }
        mapping.list(data..base + size, Contents::Common);
        let image = Arc::new(Self { architecture, _mapping: mapping, base, code, callees: boxcar::Vec::new() });
        IMAGES.lock().insert(base, Arc::downgrade(&image));
        Ok(image)
    }

    pub fn descriptor(&self, address: u64) -> KernelDescriptor {
        let mut bytes = [0; KernelDescriptor::SIZE];
        device::host_memory::read(address, &mut bytes);
        KernelDescriptor::parse(&bytes)
    }
}

impl Drop for CpuImage {
    fn drop(&mut self) {
        IMAGES.lock().remove(&self.base);
    }
}

impl interp::Code for CpuImage {
    fn architecture(&self) -> Architecture {
        self.architecture
    }

    fn base(&self) -> u64 {
        self.base
    }

    fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let offset = address.checked_sub(self.base()).filter(|offset| offset.is_multiple_of(4))?;
        let code = self.code.iter().find(|code| code.contains(&offset))?;
        // SAFETY: the code lies within the mapping, which `self` keeps, and the address map lets nothing write to it.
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
