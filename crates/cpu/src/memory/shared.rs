//! Memory that lives in files, so that it can have several addresses and belong to several processes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use device::{Backing, Buffer, PAGE, Result, SharedBuffer};
use parking_lot::Mutex;

use super::AddressMap;
use super::mapping::{self, Mapping};

const FILE_NAME: &std::ffi::CStr = c"rosehip";

fn memory_file(size: u64) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(FILE_NAME.as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(size)?;
    Ok(file)
}

/// Opens what `descriptor` names in `process`, provided that it came from [`memory_file`].
fn reopen(process: u64, descriptor: u64) -> io::Result<File> {
    let path = format!("/proc/{process}/fd/{descriptor}");
    if !std::fs::read_link(&path)?.to_string_lossy().starts_with(&format!("/memfd:{}", FILE_NAME.to_string_lossy())) {
        return Err(io::Error::other("the handle names no shared GPU memory"));
    }
    File::options().read(true).write(true).open(path)
}

/// Keeps the pages' addresses and contents. Those that are zero stay uncommitted.
pub fn move_to_file(addresses: Range<u64>) -> Result<File> {
    let file = memory_file(addresses.end - addresses.start)?;
    let mut page = [0; PAGE as usize];
    for address in addresses.clone().step_by(page.len()) {
        device::host_memory::read(address, &mut page);
        if page != [0; PAGE as usize] {
            file.write_all_at(&page, address - addresses.start)?;
        }
    }
    mapping::map_file(addresses, &file, 0)?;
    Ok(file)
}

pub fn name(file: &File) -> Result<SharedBuffer> {
    let metadata = file.metadata()?;
    Ok(SharedBuffer([std::process::id().into(), file.as_raw_fd() as u64, metadata.ino(), metadata.len()]))
}

/// So many private bytes follow the shared ones.
pub fn open(&SharedBuffer([process, descriptor, inode, size]): &SharedBuffer, padding: u64) -> Result<Mapping> {
    let file = reopen(process, descriptor)?;
    let metadata = file.metadata()?;
    if (metadata.ino(), metadata.len()) != (inode, size) {
        return Err(io::Error::other("the shared memory has been freed").into());
    }
    let mapping = Mapping::anonymous(size + padding, PAGE)?;
    let start = mapping.addresses().start;
    mapping::map_file(start..start + size, &file, 0)?;
    Ok(mapping)
}

/// Backings that are never exported share one file, because a process has few descriptors.
#[derive(Default)]
pub struct Backings {
    common: Mutex<Option<Arc<File>>>,
}

struct Extent {
    map: Arc<AddressMap>,
    file: Arc<File>,
    offset: u64,
    size: u64,
    has_own_file: bool,
}

impl Backings {
    pub fn create(&self, map: &Arc<AddressMap>, size: u64, exportable: bool) -> Result<Box<dyn Backing>> {
        if exportable {
            return Extent::whole(map, memory_file(size)?);
        }
        let mut common = self.common.lock();
        let file = match &mut *common {
            Some(file) => file,
            none => none.insert(Arc::new(memory_file(0)?)),
        };
        let offset = file.metadata()?.len();
        file.set_len(offset + size)?;
        Ok(Box::new(Extent { map: map.clone(), file: file.clone(), offset, size, has_own_file: false }))
    }

    pub fn import(map: &Arc<AddressMap>, descriptor: RawFd) -> Result<Box<dyn Backing>> {
        Extent::whole(map, reopen(std::process::id().into(), descriptor as u64)?)
    }
}

impl Extent {
    fn whole(map: &Arc<AddressMap>, file: File) -> Result<Box<dyn Backing>> {
        let size = file.metadata()?.len();
        Ok(Box::new(Self { map: map.clone(), file: Arc::new(file), offset: 0, size, has_own_file: true }))
    }
}

impl Backing for Extent {
    fn size(&self) -> u64 {
        self.size
    }

    fn map(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        let window = self.map.open_window(addresses.clone());
        mapping::map_file(addresses, &self.file, self.offset)?;
        Ok(Box::new(window))
    }

    fn export(&self) -> Result<OwnedFd> {
        if !self.has_own_file {
            return Err(io::Error::other("the memory was not created for export").into());
        }
        Ok(self.file.try_clone()?.into())
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        if !self.has_own_file {
            let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: the call takes no pointers.
            unsafe { libc::fallocate(self.file.as_raw_fd(), mode, self.offset as i64, self.size as i64) };
        }
    }
}
