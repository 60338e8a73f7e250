//! The memory that holds a wave's rows.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

/// A row can start at any 16-bit index, so no access needs a check.
pub type Elements = [u32; (1 << 16) + 64];

/// Untouched pages cost nothing, so every wave has room for every register.
pub struct Storage(MmapMut);

impl Storage {
    pub fn new() -> Self {
        Self(MmapMut::map_anon(size_of::<Elements>()).expect("there is address space for a wave"))
    }
}

impl Deref for Storage {
    type Target = Elements;

    #[inline(always)]
    fn deref(&self) -> &Elements {
        // SAFETY: the mapping has this size, is aligned to a page, and is borrowed with `self`.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl DerefMut for Storage {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Elements {
        // SAFETY: as above.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }
}
