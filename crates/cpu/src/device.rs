//! The back end as the runtime sees it.

use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::Arc;

use codeobj::CodeObject;
use device::host_memory;
use device::{Backing, Buffer, Device, FaultKind, Fill, Kernel, Mappings, Placement, Program, Result};
use device::{Permission, SharedBuffer, Transfer, Width};
use interp::{AddressSpace, Code};
use settings::Settings;
use target::Architecture;

use crate::execute::{CpuImage, CpuKernel, Executor};
use crate::memory::{Backings, Memory, transfer};

/// More threads than this make a copy no faster.
const MOST_COPY_THREADS: usize = 8;

pub struct CpuDevice {
    memory: Arc<Memory>,
    backings: Backings,
    executor: Arc<Executor>,
    copy_threads: usize,
}

impl CpuDevice {
    pub fn new(settings: &Settings) -> Self {
        let threads = system::threads(settings);
        let memory = Arc::<Memory>::default();
        let executor = Arc::new(Executor::new(memory.map.clone(), threads, settings));
        Self { memory, backings: Backings::default(), executor, copy_threads: threads.min(MOST_COPY_THREADS) }
    }
}

impl Mappings for CpuDevice {
    fn register(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        self.memory.map.register(addresses)
    }

    fn set_peer_access(&self, gpu: usize, owner: usize, enabled: bool) {
        self.memory.map.set_peer_access(gpu, owner, enabled);
    }

    fn import(&self, _: usize, shared: &SharedBuffer) -> Result<Box<dyn Buffer>> {
        self.memory.import(shared)
    }

    fn is_pageable(&self, addresses: Range<u64>) -> bool {
        self.memory.is_pageable(addresses)
    }

    fn readable_around(&self, gpu: usize, address: u64) -> Option<Range<u64>> {
        let region = self.memory.map.region(gpu, address)?;
        (region.permission != Permission::None).then_some(region.addresses)
    }

    fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>> {
        self.memory.reserve(size, alignment, hint)
    }

    fn create_backing(&self, _: usize, size: u64, exportable: bool) -> Result<Box<dyn Backing>> {
        self.backings.create(&self.memory.map, size, exportable)
    }

    fn import_backing(&self, descriptor: RawFd) -> Result<Box<dyn Backing>> {
        Backings::import(&self.memory.map, descriptor)
    }
}

impl Device for CpuDevice {
    fn allocate(&self, gpu: usize, size: u64, alignment: u64, placement: Placement) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(self.memory.allocate((placement == Placement::Device).then_some(gpu), size, alignment)?))
    }

    fn is_open_to_host(&self) -> bool {
        true
    }

    fn open_pageable_memory(&self) {
        self.memory.map.open_pageable_memory();
    }

    fn mappings(&self) -> &dyn Mappings {
        self
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        host_memory::read(address, bytes);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        host_memory::write(address, bytes);
    }

    fn load(&self, address: u64, width: Width) -> u64 {
        host_memory::load(address, width)
    }

    fn exchange(&self, address: u64, width: Width, value: u64) -> u64 {
        host_memory::exchange(address, width, value)
    }

    fn copy(&self, transfer: &Transfer) -> std::result::Result<(), FaultKind> {
        transfer::copy(&self.memory.map, transfer, self.copy_threads)
    }

    fn fill(&self, fill: &Fill) -> std::result::Result<(), FaultKind> {
        transfer::fill(&self.memory.map, fill, self.copy_threads)
    }

    fn load_program(&self, _: usize, architecture: Architecture, object: &CodeObject<'_>) -> Result<Box<dyn Program>> {
        let image = CpuImage::load(&self.memory.map, architecture, object)?;
        Ok(Box::new(CpuProgram { executor: self.executor.clone(), image }))
    }
}

struct CpuProgram {
    executor: Arc<Executor>,
    image: Arc<CpuImage>,
}

impl Program for CpuProgram {
    fn base(&self) -> u64 {
        self.image.base()
    }

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn Kernel> {
        Arc::new(CpuKernel::new(self.executor.clone(), self.image.clone(), metadata))
    }
}
