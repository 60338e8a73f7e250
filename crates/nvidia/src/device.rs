//! The back end as the runtime sees it.

use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::{Arc, OnceLock};

use codeobj::CodeObject;
use device::{Backing, Buffer, Channel, Device, FaultKind, Fill, Mappings, PAGE, Placement, Program, Result};
use device::{SharedBuffer, Strided, Transfer, Width, host_memory};
use settings::Settings;
use target::Architecture;

use crate::capacity::Capacity;
use crate::card::Description;
use crate::channel::NvidiaChannel;
use crate::compile::PtxCompiler;
use crate::driver::{self, Stream, cuda};
use crate::kernel::{LoadedImage, NvidiaProgram};
use crate::machine::CardMachine;
use crate::memory::{self, CardAllocation, Registration};
use crate::transfer;
use crate::virtual_memory::{Addresses, GRANULARITY, NvidiaBacking};

pub struct NvidiaDevice(&'static CardMachine);

impl NvidiaDevice {
    /// Takes what [`crate::cards`] gave.
    pub fn new(cards: &'static [Description], capacity: Capacity, settings: &Settings) -> Self {
        Self(Box::leak(Box::new(CardMachine::new(cards, capacity, PtxCompiler::new(settings)))))
    }

    /// Runs a transfer apart from every channel. It fails only on a card that has faulted, which channels report.
    fn wait_for(&self, transfer: impl FnOnce(Stream) -> driver::Result) {
        if self.0.enter_any().and_then(|_| transfer(Stream::OF_THREAD)).is_ok() {
            (cuda().cuStreamSynchronize)(Stream::OF_THREAD).ignore();
        }
    }

    /// Between the host's memory and `address`, which is one of the two ends.
    fn move_bytes(&self, address: u64, source: u64, target: u64, size: usize) {
        if self.0.is_pinned(address) {
            return host_memory::move_bytes(source, target, size as u64);
        }
        let extent = [size as u64, 1, 1];
        let [source, target] = [source, target].map(|address| Strided::packed(address, extent));
        self.wait_for(|stream| transfer::copy(&Transfer { source, target, extent }, stream));
    }

    /// In the card's memory, an exchange is a read and then a write.
    fn access_word(&self, address: u64, width: Width, new: Option<u64>) -> u64 {
        if self.0.is_pinned(address) {
            return new
                .map_or_else(|| host_memory::load(address, width), |new| host_memory::exchange(address, width, new));
        }
        let mut old = [0; 8];
        self.read(address, &mut old[..width as usize]);
        new.inspect(|new| self.write(address, &new.to_le_bytes()[..width as usize]));
        u64::from_le_bytes(old)
    }
}

impl Mappings for NvidiaDevice {
    fn register(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Registration::new(self.0, addresses)?))
    }

    fn import(&self, gpu: usize, shared: &SharedBuffer) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(CardAllocation::import(self.0, gpu, shared)?))
    }

    fn is_pageable(&self, addresses: Range<u64>) -> bool {
        memory::is_pageable(addresses)
    }

    fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Addresses::reserve(self.0, size, alignment, hint)?))
    }

    fn granularity(&self) -> u64 {
        GRANULARITY
    }

    fn create_backing(&self, gpu: usize, size: u64, exportable: bool) -> Result<Box<dyn Backing>> {
        Ok(Box::new(NvidiaBacking::create(self.0, gpu, size, exportable)?))
    }

    fn import_backing(&self, descriptor: RawFd) -> Result<Box<dyn Backing>> {
        Ok(Box::new(NvidiaBacking::import(self.0, descriptor)?))
    }
}

impl Device for NvidiaDevice {
    fn allocate(&self, gpu: usize, size: u64, alignment: u64, placement: Placement) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(CardAllocation::new(self.0, gpu, size, alignment, placement)?))
    }

    fn mappings(&self) -> &dyn Mappings {
        self
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.move_bytes(address, address, bytes.as_mut_ptr() as u64, bytes.len());
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        self.move_bytes(address, bytes.as_ptr() as u64, address, bytes.len());
    }

    fn load(&self, address: u64, width: Width) -> u64 {
        self.access_word(address, width, None)
    }

    fn exchange(&self, address: u64, width: Width, value: u64) -> u64 {
        self.access_word(address, width, Some(value))
    }

    fn copy(&self, copy: &Transfer) -> std::result::Result<(), FaultKind> {
        self.wait_for(|stream| transfer::copy(copy, stream));
        Ok(())
    }

    fn fill(&self, fill: &Fill) -> std::result::Result<(), FaultKind> {
        self.wait_for(|stream| transfer::fill(fill, stream));
        Ok(())
    }

    fn load_program(
        &self,
        gpu: usize,
        architecture: Architecture,
        object: &CodeObject<'_>,
    ) -> Result<Box<dyn Program>> {
        let memory = CardAllocation::new(self.0, gpu, object.image_size() as u64, PAGE, Placement::Device)?;
        let mut image = vec![0; object.image_size()];
        object.write_image(&mut image, memory.address())?;
        self.write(memory.address(), &image);
        let (card, object) = (self.0.enter(gpu)?, CodeObject::parse(object.bytes().to_vec())?.into());
        let image = Arc::new(LoadedImage {
            machine: self.0,
            gpu,
            card,
            architecture,
            object,
            memory,
            callable: OnceLock::new(),
        });
        self.0.images.add(&image);
        Ok(Box::new(NvidiaProgram(image)))
    }

    fn has_channels(&self) -> bool {
        true
    }

    fn open_channel(&self, gpu: usize) -> Option<Box<dyn Channel>> {
        Some(Box::new(NvidiaChannel::open(self.0, self.0.enter(gpu).ok()?).ok()?))
    }
}
