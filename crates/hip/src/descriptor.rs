//! File descriptors that carry a few bytes to another process.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, RawFd};

use runtime::{Error, Result, Status};

const MOST_BYTES: usize = 4096;

pub fn holding(bytes: &[u8]) -> Result<File> {
    let failure = |error: io::Error| Status::OperatingSystem.because(format!("no file can be made: {error}"));
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rosehip-handle".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(failure(io::Error::last_os_error()));
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes).map_err(failure)?;
    Ok(file)
}

/// Any number will do for `descriptor`, whose position does not move. A pipe or a socket is an error, and does not block.
pub fn contents(descriptor: RawFd) -> Result<Vec<u8>> {
    let mut bytes = vec![0; MOST_BYTES];
    // SAFETY: the buffer has that many bytes.
    let length = unsafe { libc::pread(descriptor, bytes.as_mut_ptr().cast(), bytes.len(), 0) };
    bytes.truncate(usize::try_from(length).map_err(|_| Error::invalid("the file descriptor cannot be read"))?);
    Ok(bytes)
}
