//! Addresses and memory that are had apart, and mapped together.

use std::ops::Range;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use device::{Backing, Buffer, Error, Result};

use crate::driver::{AccessDescriptor, Location, Physical, PhysicalProperties, Status, cuda, output};
use crate::machine::CardMachine;

/// Of every card so far.
pub const GRANULARITY: u64 = 2 << 20;
const FILE_DESCRIPTOR: u32 = 1;

fn on_card(card: i32) -> Location {
    Location { kind: 1, card }
}

/// A reservation or a mapping. Each is undone at once, since the program may map the same addresses again next.
pub struct Addresses {
    machine: &'static CardMachine,
    range: Range<u64>,
    undo: extern "C" fn(u64, u64) -> Status,
}

impl Addresses {
    pub fn reserve(machine: &'static CardMachine, size: u64, alignment: u64, hint: u64) -> Result<Self> {
        machine.enter_any()?;
        let size = size.checked_next_multiple_of(GRANULARITY).ok_or(Error::OutOfMemory(size))?;
        let hint = if hint.is_multiple_of(GRANULARITY) { hint } else { 0 };
        let start = output(|start| (cuda().cuMemAddressReserve)(start, size, alignment.max(GRANULARITY), hint, 0))?;
        Ok(Self { machine, range: start..start + size, undo: cuda().cuMemAddressFree })
    }
}

impl Buffer for Addresses {
    fn address(&self) -> u64 {
        self.range.start
    }
}

impl Drop for Addresses {
    fn drop(&mut self) {
        if self.machine.enter_any().is_ok() {
            (self.undo)(self.range.start, self.range.end - self.range.start).ignore();
        }
    }
}

pub struct NvidiaBacking {
    machine: &'static CardMachine,
    handle: Physical,
    size: u64,
}

impl NvidiaBacking {
    pub fn create(machine: &'static CardMachine, gpu: usize, size: u64, exportable: bool) -> Result<Self> {
        const PINNED: u32 = 1;
        let card = machine.enter(gpu)?;
        let (handle_types, location) =
            (if exportable { FILE_DESCRIPTOR } else { 0 }, on_card(card.description.ordinal));
        let properties = PhysicalProperties { kind: PINNED, handle_types, location, ..Default::default() };
        match machine.insisting(card, || output(|handle| (cuda().cuMemCreate)(handle, size, &properties, 0))) {
            Err(Status::OUT_OF_MEMORY) => Err(Error::OutOfMemory(size)),
            handle => Ok(Self { machine, handle: handle?, size }),
        }
    }

    /// The driver does not tell its size, and checks each mapping itself.
    pub fn import(machine: &'static CardMachine, descriptor: RawFd) -> Result<Self> {
        machine.note_exchange();
        machine.enter_any()?;
        let handle =
            output(|handle| (cuda().cuMemImportFromShareableHandle)(handle, descriptor as usize, FILE_DESCRIPTOR))?;
        Ok(Self { machine, handle, size: u64::MAX })
    }
}

impl Backing for NvidiaBacking {
    fn size(&self) -> u64 {
        self.size
    }

    fn map(&self, range: Range<u64>) -> Result<Box<dyn Buffer>> {
        const READ_AND_WRITE: u32 = 3;
        let (start, size) = (range.start, range.end - range.start);
        self.machine.enter_any()?;
        (cuda().cuMemMap)(start, size, 0, self.handle, 0).check()?;
        let mapping = Addresses { machine: self.machine, range, undo: cuda().cuMemUnmap };
        // Cards that are no peers of its own refuse.
        let permit = |card| {
            (cuda().cuMemSetAccess)(
                start,
                size,
                &AccessDescriptor { location: on_card(card), flags: READ_AND_WRITE },
                1,
            )
        };
        self.machine
            .descriptions()
            .iter()
            .map(|card| permit(card.ordinal).check())
            .reduce(|a, b| a.or(b))
            .transpose()?;
        Ok(Box::new(mapping))
    }

    fn export(&self) -> Result<OwnedFd> {
        self.machine.note_exchange();
        self.machine.enter_any()?;
        let descriptor = output(|file| (cuda().cuMemExportToShareableHandle)(file, self.handle, FILE_DESCRIPTOR, 0))?;
        // SAFETY: the driver has just opened it for us.
        Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }
}

impl Drop for NvidiaBacking {
    fn drop(&mut self) {
        if self.machine.enter_any().is_ok() {
            (cuda().cuMemRelease)(self.handle).ignore();
        }
    }
}
