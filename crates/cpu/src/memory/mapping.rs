//! The system calls behind device memory. Ranges given to the free functions are pages that this back end has mapped.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use device::{Error, PAGE, Result};
use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use libc::{PROT_NONE, PROT_READ, PROT_WRITE, c_int, c_void};

const LAZY: c_int = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
const DISTANCE: u64 = 4 << 40;

/// Pages that are unmapped when it is dropped.
pub struct Mapping(Range<u64>);

impl Mapping {
    /// Zeroes that cost no memory until they are touched.
    pub fn anonymous(size: u64, alignment: u64) -> Result<Self> {
        Self::new(size, alignment, 0, PROT_READ | PROT_WRITE)
    }

    /// The same, terabytes below the other mappings if there is room, so that no overrun of theirs lands in it.
    pub fn remote(size: u64) -> Result<Self> {
        static USED: AtomicU64 = AtomicU64::new(0);
        Self::new(size, PAGE, far_below(DISTANCE, &USED, size), PROT_READ | PROT_WRITE)
    }

    /// The same, as far again below those. AMD's driver hands out ever lower addresses, and the heap of LLVM's OpenMP
    /// works only if it lies below the code that was loaded before it.
    pub fn lowest(size: u64, alignment: u64) -> Result<Self> {
        static USED: AtomicU64 = AtomicU64::new(0);
        let hint = far_below(2 * DISTANCE, &USED, size.saturating_add(alignment) / PAGE * PAGE);
        Self::new(size, alignment, hint, PROT_READ | PROT_WRITE)
    }

    pub fn reservation(size: u64, alignment: u64, hint: u64) -> Result<Self> {
        match Self::new(size, PAGE, hint, PROT_NONE)? {
            mapping if mapping.0.start.is_multiple_of(alignment.max(PAGE)) => Ok(mapping),
            _ => Self::new(size, alignment, 0, PROT_NONE),
        }
    }

    fn new(size: u64, alignment: u64, hint: u64, protection: c_int) -> Result<Self> {
        let alignment = alignment.max(PAGE);
        let padded = size.checked_add(alignment - PAGE).ok_or(Error::OutOfMemory(size))?;
        // SAFETY: without MAP_FIXED, no existing mapping is disturbed.
        let found = unsafe { libc::mmap(hint as *mut c_void, padded as usize, protection, LAZY, -1, 0) };
        if found == MAP_FAILED {
            return Err(Error::OutOfMemory(size));
        }
        let found = found as u64;
        let start = found.next_multiple_of(alignment);
        drop([Self(found..start), Self(start + size..found + padded)]);
        Ok(Self(start..start + size))
    }

    pub fn with_huge_pages(self) -> Self {
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(self.0.start as *mut c_void, self.size() as usize, libc::MADV_HUGEPAGE) };
        self
    }

    pub fn addresses(&self) -> Range<u64> {
        self.0.clone()
    }

    pub fn size(&self) -> u64 {
        self.0.end - self.0.start
    }
}

/// An address to ask for, after those that `used` has counted.
fn far_below(distance: u64, used: &'static AtomicU64, size: u64) -> u64 {
    const ROOM: u64 = 1 << 40;
    // The loader has put this library where Linux puts mappings.
    let usual = used.as_ptr() as u64 / PAGE * PAGE;
    usual.checked_sub(distance).map_or(0, |start| start + used.fetch_add(size, Relaxed) % ROOM)
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // SAFETY: this value alone owns the pages.
            unsafe { libc::munmap(self.0.start as *mut c_void, self.size() as usize) };
        }
    }
}

/// Returns the pages to the system. They read as zero afterwards.
pub fn discard(Range { start, end }: Range<u64>) {
    // SAFETY: the pages are device memory, to which no Rust reference points.
    unsafe { libc::madvise(start as *mut c_void, (end - start) as usize, libc::MADV_DONTNEED) };
}

/// Puts fresh private pages in place of whatever is there.
pub fn replace(Range { start, end }: Range<u64>, protection: c_int) {
    // SAFETY: the pages are device memory, to which no Rust reference points.
    unsafe { libc::mmap(start as *mut c_void, (end - start) as usize, protection, LAZY | MAP_FIXED, -1, 0) };
}

pub fn map_file(Range { start, end }: Range<u64>, file: &File, offset: u64) -> io::Result<()> {
    let (length, protection, flags) = ((end - start) as usize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED);
    // SAFETY: the pages are device memory, to which no Rust reference points.
    let found = unsafe { libc::mmap(start as *mut c_void, length, protection, flags, file.as_raw_fd(), offset as i64) };
    if found == MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Takes any range at all.
pub fn is_mapped(Range { start, end }: Range<u64>) -> bool {
    let start = start - start % PAGE;
    // SAFETY: the default advice does nothing but check that the range is mapped. Valgrind would object to `msync`.
    unsafe { libc::madvise(start as _, (end - start) as _, libc::MADV_NORMAL) == 0 }
}
