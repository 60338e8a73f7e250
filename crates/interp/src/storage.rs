//! The memory that holds a wave's registers.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;

/// A row can start at any 16-bit index, so no access needs a check.
pub type Elements = [u32; (1 << 16) + 64];

/// Scalar registers beyond those that instructions can name. Each is a pair, so that it can hold a mask.
pub(crate) mod spare_sgpr {
    pub const ZERO: u8 = 240;
    pub const ALL_LANES: u8 = 242;
    /// It takes the results that nobody wants.
    pub const SINK: u8 = 244;
    /// A mask on its way from one part of an instruction to the next.
    pub const MASK: u8 = 246;
}

/// All of a wave's registers lie behind one pointer, which threaded code keeps in a register of the CPU.
#[repr(C, align(64))]
pub struct RegisterFile {
    /// Indexed by any byte, so that no operand needs a check.
    pub sgprs: [u32; 256],
    pub scc: bool,
    pub(crate) rows: AlignedElements,
}

#[repr(C, align(64))]
pub(crate) struct AlignedElements(pub Elements);

impl RegisterFile {
    #[inline(always)]
    pub(crate) fn sgpr(&self, index: u8) -> u32 {
        self.sgprs[usize::from(index)]
    }

    /// The words are read apart, as they are written. One wide load would have to wait for both stores to finish.
    #[inline(always)]
    pub(crate) fn sgpr_pair(&self, first: u8) -> u64 {
        u64::from(self.sgpr(first)) | u64::from(self.sgpr(first.wrapping_add(1))) << 32
    }

    #[inline(always)]
    pub(crate) fn set_sgpr_pair(&mut self, first: u8, value: u64) {
        self.sgprs[usize::from(first)] = value as u32;
        self.sgprs[usize::from(first.wrapping_add(1))] = (value >> 32) as u32;
    }
}

/// Untouched pages cost nothing, so every wave has room for every register.
pub struct Storage {
    file: NonNull<RegisterFile>,
    _mapping: MmapMut,
}

// SAFETY: the pointer leads into the mapping, which this owns.
unsafe impl Send for Storage {}
// SAFETY: likewise, and a shared reference only reads.
unsafe impl Sync for Storage {}

impl Storage {
    pub fn new() -> Self {
        const PAGE: usize = 4096;
        // Each file starts elsewhere in its page, or the waves of a workgroup would compete for a few sets of the cache.
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let start = MADE.fetch_add(1, Ordering::Relaxed) % 64 * 25 * align_of::<RegisterFile>() % PAGE;
        let mut mapping =
            MmapMut::map_anon(PAGE + size_of::<RegisterFile>()).expect("there is address space for a wave");
        let file = NonNull::from(&mut mapping[start..]).cast();
        let mut storage = Self { file, _mapping: mapping };
        storage.set_sgpr_pair(spare_sgpr::ALL_LANES, u64::MAX);
        storage
    }

    #[inline(always)]
    pub fn as_ptr(&mut self) -> NonNull<RegisterFile> {
        self.file
    }
}

impl Deref for Storage {
    type Target = RegisterFile;

    #[inline(always)]
    fn deref(&self) -> &RegisterFile {
        // SAFETY: the mapping has room for an aligned file there, zeros are a valid one, and it is borrowed with `self`.
        unsafe { self.file.as_ref() }
    }
}

impl DerefMut for Storage {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut RegisterFile {
        // SAFETY: as above.
        unsafe { self.file.as_mut() }
    }
}
