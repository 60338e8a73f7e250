//! Global memory as a debugger reads it: no access can crash the process, or be taken for the host's by the checker.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use device::{Device, PAGE};
use host::alias;

use crate::{Error, Result};

/// The kernel's view of the process ignores the protection of pages, and fails where nothing is mapped.
static PROCESS: LazyLock<std::io::Result<File>> =
    LazyLock::new(|| File::options().read(true).write(true).open("/proc/self/mem"));

pub trait GlobalMemory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;
}

/// What one GPU can read. It remembers the last page, so it must not outlive a store.
pub struct ProcessMemory<'a> {
    device: &'a dyn Device,
    gpu: usize,
    provided: &'a [Range<u64>],
    last: RefCell<(u64, Vec<u8>)>,
}

impl<'a> ProcessMemory<'a> {
    /// `provided` is as in [`device::WorkgroupStart`].
    pub fn new(device: &'a dyn Device, gpu: usize, provided: &'a [Range<u64>]) -> Self {
        Self { device, gpu, provided, last: RefCell::default() }
    }

    /// The readable addresses of the page that has `address`, which is no alias.
    fn part_of_page(&self, address: u64) -> Option<Range<u64>> {
        let provided = self.provided.iter().find(|range| range.contains(&address)).cloned();
        let (around, page) =
            (provided.or_else(|| self.device.mappings().readable_around(self.gpu, address))?, address / PAGE * PAGE);
        Some(around.start.max(page)..around.end.min(page + PAGE))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.read(address, &mut bytes.to_vec())?;
        self.last.take();
        process()?.write_all_at(bytes, alias::resolve(address)).map_err(|_| Error::Memory(address))
    }
}

fn process() -> Result<&'static File> {
    PROCESS.as_ref().map_err(|why| Error::Other(format!("Cannot open /proc/self/mem: {why}")))
}

impl GlobalMemory for ProcessMemory<'_> {
    fn read(&self, mut address: u64, mut bytes: &mut [u8]) -> Result<()> {
        let (start, page) = &mut *self.last.borrow_mut();
        while !bytes.is_empty() {
            let resolved = alias::resolve(address);
            if resolved.wrapping_sub(*start) >= page.len() as u64 {
                let part = self.part_of_page(resolved).ok_or(Error::Memory(address))?;
                let mut fresh = vec![0; (part.end - part.start) as usize];
                process()?.read_exact_at(&mut fresh, part.start).map_err(|_| Error::Memory(address))?;
                (*start, *page) = (part.start, fresh);
            }
            let known = &page[(resolved - *start) as usize..];
            let (now, rest) = bytes.split_at_mut(known.len().min(bytes.len()));
            now.copy_from_slice(&known[..now.len()]);
            (address, bytes) = (address + now.len() as u64, rest);
        }
        Ok(())
    }
}
