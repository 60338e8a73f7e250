//! Reading GPU code that the program names by a bare pointer.

use std::cell::Cell;

use codeobj::{Image, KpackReference, Result, limits};
use device::PAGE;

/// An image comes with no length, so a damaged one may claim bytes that are not there.
pub fn image_at(address: u64) -> Result<Image<'static>> {
    Image::from_prefix(bytes_at(address))
}

/// A reference has no length either, so it gets one more page at a time.
pub fn kpack_reference_at(address: u64) -> Result<KpackReference> {
    let (prefix, mut length) = (bytes_at(address), PAGE - address % PAGE);
    loop {
        match KpackReference::parse(prefix(length as usize)) {
            Err(_) if length < limits::KPACK_REFERENCE_BYTES => length += PAGE,
            outcome => return outcome,
        }
    }
}

/// The result gives the first `n` bytes, or fewer if they cannot be read.
fn bytes_at(address: u64) -> impl Fn(usize) -> &'static [u8] {
    let first_page = address - address % PAGE;
    let mapped_end = Cell::new(first_page);
    move |length| {
        let end = address.saturating_add(length as u64);
        if end > mapped_end.get() && is_readable(first_page, end) {
            mapped_end.set(end.next_multiple_of(PAGE));
        }
        let length = end.min(mapped_end.get()).saturating_sub(address) as usize;
        // SAFETY: the bytes are mapped. They outlive their use: a module is copied within the call that loads it,
        // and a registered binary is not read once it has been unregistered.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, length) } }
    }
}

/// Touches only the last page, since a fat binary has gigabytes that are never needed.
fn is_readable(first_page: u64, end: u64) -> bool {
    let mut byte = 0u8;
    let here = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let last = libc::iovec { iov_base: (end - 1) as _, iov_len: 1 };
    // SAFETY: the default advice does nothing but check that the range is mapped. Valgrind would object to `msync`.
    let is_mapped = unsafe { libc::madvise(first_page as _, (end - first_page) as _, libc::MADV_NORMAL) } == 0;
    // SAFETY: the kernel checks the source, and `byte` takes what is read.
    let copies = || unsafe { libc::process_vm_readv(libc::getpid(), &here, 1, &last, 1, 0) } == 1;
    // A sandbox may forbid the call, which says nothing about the page.
    is_mapped && (copies() || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT))
}
