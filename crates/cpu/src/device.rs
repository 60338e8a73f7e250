//! The back end as the runtime sees it.

use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::Arc;

use codeobj::CodeObject;
use device::{Backing, Buffer, Device, Fault, FaultKind, Fill, Kernel, Launch, PAGE, Placement, Program, Result};
use device::{SharedBuffer, Transfer, Width};
use target::Architecture;

use crate::memory::{Allocation, Backings, Memory, access};

/// More threads than this make a copy no faster.
const MOST_COPY_THREADS: usize = 8;

pub struct CpuDevice {
    memory: Arc<Memory>,
    backings: Backings,
    copy_threads: usize,
}

impl CpuDevice {
    pub fn new(threads: usize) -> Self {
        Self { memory: Arc::default(), backings: Backings::default(), copy_threads: threads.min(MOST_COPY_THREADS) }
    }
}

impl Device for CpuDevice {
    fn allocate(&self, size: u64, alignment: u64, _: Placement) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(self.memory.allocate(size, alignment)?))
    }

    fn register(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        self.memory.register(addresses)
    }

    fn import(&self, shared: &SharedBuffer) -> Result<Box<dyn Buffer>> {
        self.memory.import(shared)
    }

    fn is_pageable(&self, addresses: Range<u64>) -> bool {
        self.memory.is_pageable(addresses)
    }

    fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>> {
        self.memory.reserve(size, alignment, hint)
    }

    fn create_backing(&self, size: u64, exportable: bool) -> Result<Box<dyn Backing>> {
        self.backings.create(&self.memory.reach, size, exportable)
    }

    fn import_backing(&self, descriptor: RawFd) -> Result<Box<dyn Backing>> {
        Backings::import(&self.memory.reach, descriptor)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        access::read(address, bytes);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        access::write(address, bytes);
    }

    fn load(&self, address: u64, width: Width) -> u64 {
        access::load(address, width)
    }

    fn exchange(&self, address: u64, width: Width, value: u64) -> u64 {
        access::exchange(address, width, value)
    }

    fn copy(&self, transfer: &Transfer) {
        access::copy(transfer, self.copy_threads);
    }

    fn fill(&self, fill: &Fill) {
        access::fill(fill, self.copy_threads);
    }

    fn load_program(&self, _: Architecture, object: &CodeObject<'_>) -> Result<Box<dyn Program>> {
        let mut image = self.memory.allocate(object.image_size() as u64, PAGE)?;
        let base = image.address();
        object.write_image(image.zeroed_bytes(), base)?;
        Ok(Box::new(CpuProgram { memory: self.memory.clone(), image: Arc::new(image) }))
    }
}

struct CpuProgram {
    memory: Arc<Memory>,
    image: Arc<Allocation>,
}

impl Program for CpuProgram {
    fn base(&self) -> u64 {
        self.image.address()
    }

    fn kernel(&self, _: u64) -> Arc<dyn Kernel> {
        Arc::new(CpuKernel { memory: self.memory.clone() })
    }
}

struct CpuKernel {
    memory: Arc<Memory>,
}

impl Kernel for CpuKernel {
    fn run(&self, _: &Launch<'_>) -> std::result::Result<(), Fault> {
        let reach = &self.memory.reach;
        let why = format!("this build has no executor ({:?})", reach.mapped(0));
        reach.during_launch(|| Err(FaultKind::Resources(why).into()))
    }
}
