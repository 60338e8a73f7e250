//! What Linux has mapped in this process.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fs, io};

pub struct HostMapping {
    pub addresses: Range<u64>,
    pub is_readable: bool,
    pub is_writable: bool,
    /// Its absolute path, with links resolved.
    pub file: Option<PathBuf>,
}

pub fn all() -> io::Result<Vec<HostMapping>> {
    Ok(fs::read("/proc/self/maps")?.split(|&byte| byte == b'\n').filter_map(parse).collect())
}

/// Takes a line such as `7f00-7f10 r-xp 00001000 08:01 42   /lib/a.so`.
fn parse(line: &[u8]) -> Option<HostMapping> {
    let mut fields = line.splitn(3, |&byte| byte == b' ');
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let (flags, rest) = (fields.next()?, fields.next()?);
    Some(HostMapping {
        addresses: u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?,
        is_readable: flags.contains(&b'r'),
        is_writable: flags.contains(&b'w'),
        file: rest.iter().position(|&byte| byte == b'/').map(|slash| OsStr::from_bytes(&rest[slash..]).into()),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Protection {
    None = libc::PROT_NONE,
    ReadOnly = libc::PROT_READ,
    ReadWrite = libc::PROT_READ | libc::PROT_WRITE,
}

/// If Linux has no room for more mappings, the pages stay as they are.
///
/// # Safety
/// No Rust reference points into the pages, and whatever faults there is dealt with.
pub unsafe fn protect(pages: Range<u64>, protection: Protection) {
    // SAFETY: the caller's contract.
    unsafe { libc::mprotect(pages.start as _, (pages.end - pages.start) as usize, protection as i32) };
}
