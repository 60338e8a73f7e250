//! Device, pinned, managed and registered memory, and sharing it between processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, AtomicU64};

use device::{Buffer, Error, Placement, Result, SharedBuffer};
use parking_lot::Mutex;
use ptx::abi::{FaultRecord, Mailbox};

use crate::card::Card;
use crate::driver::{SharedHandle, Status, cuda, output};
use crate::machine::CardMachine;

/// Pinned memory that is portable and mapped.
pub const FOR_ALL_CARDS: u32 = 3;
/// Of the driver's own allocations.
const LEAST_ALIGNMENT: u64 = 256;

pub struct CardAllocation {
    machine: &'static CardMachine,
    card: &'static Card,
    /// As the driver knows it.
    start: u64,
    address: u64,
    free: extern "C" fn(u64) -> Status,
    /// Holds the driver's handle for other processes, which is too long to fit in HIP's.
    handle: Mutex<Option<File>>,
}

impl CardAllocation {
    pub fn new(
        machine: &'static CardMachine,
        gpu: usize,
        size: u64,
        alignment: u64,
        placement: Placement,
    ) -> Result<Self> {
        const FOR_ALL_STREAMS: u32 = 1;
        let card = machine.enter(gpu)?;
        let padded =
            size.max(1).checked_add(alignment.saturating_sub(LEAST_ALIGNMENT)).ok_or(Error::OutOfMemory(size))?;
        let allocate = || match placement {
            Placement::Device => output(|start| (cuda().cuMemAlloc_v2)(start, padded)),
            Placement::Pinned => output(|start| (cuda().cuMemHostAlloc)(start, padded, FOR_ALL_CARDS)),
            // The driver would take more than the card has, and may then hang it.
            Placement::Managed => match output(|free| (cuda().cuMemGetInfo_v2)(free, &mut 0))? {
                free if free < padded => Err(Status::OUT_OF_MEMORY),
                _ => output(|start| (cuda().cuMemAllocManaged)(start, padded, FOR_ALL_STREAMS)),
            },
        };
        let start = match machine.insisting(card, allocate) {
            Err(Status::OUT_OF_MEMORY) => return Err(Error::OutOfMemory(size)),
            outcome => outcome?,
        };
        if placement != Placement::Device {
            machine.note_shared(start..start + padded, placement == Placement::Pinned);
        }
        let free = if placement == Placement::Pinned { cuda().cuMemFreeHost } else { cuda().cuMemFree_v2 };
        Ok(Self { machine, card, start, address: start.next_multiple_of(alignment), free, handle: Mutex::default() })
    }

    pub fn import(
        machine: &'static CardMachine,
        gpu: usize,
        &SharedBuffer([process, file, offset, _]): &SharedBuffer,
    ) -> Result<Self> {
        const WITH_PEER_ACCESS: u32 = 1;
        let card = machine.enter(gpu)?;
        machine.note_exchange();
        let handle = fs::read(format!("/proc/{process}/fd/{file}"))?.try_into();
        let handle = SharedHandle(handle.map_err(|_| io::Error::other("the memory is no longer shared"))?);
        let start = output(|start| (cuda().cuIpcOpenMemHandle_v2)(start, handle, WITH_PEER_ACCESS))?;
        Ok(Self {
            machine,
            card,
            start,
            address: start + offset,
            free: cuda().cuIpcCloseMemHandle,
            handle: Mutex::default(),
        })
    }
}

impl Buffer for CardAllocation {
    fn address(&self) -> u64 {
        self.address
    }

    fn share(&self) -> Result<SharedBuffer> {
        self.machine.note_exchange();
        let mut kept = self.handle.lock();
        let file = match &mut *kept {
            Some(file) => file,
            none => {
                let (mut handle, mut file) = (SharedHandle([0; _]), tempfile::tempfile()?);
                self.card.enter()?;
                (cuda().cuIpcGetMemHandle)(&mut handle, self.start).check()?;
                file.write_all(&handle.0)?;
                none.insert(file)
            }
        };
        Ok(SharedBuffer([std::process::id().into(), file.as_raw_fd() as u64, self.address - self.start, 0]))
    }
}

impl Drop for CardAllocation {
    fn drop(&mut self) {
        let (free, start) = (self.free, self.start);
        self.machine.forget_shared(start);
        self.machine.release_when_idle(self.card, move || free(start).ignore());
    }
}

/// The program's own memory, pinned.
pub struct Registration {
    machine: &'static CardMachine,
    address: u64,
}

impl Registration {
    pub fn new(machine: &'static CardMachine, addresses: Range<u64>) -> Result<Self> {
        machine.enter_any()?;
        (cuda().cuMemHostRegister_v2)(addresses.start, addresses.end - addresses.start, FOR_ALL_CARDS).check()?;
        machine.note_shared(addresses.clone(), true);
        Ok(Self { machine, address: addresses.start })
    }
}

impl Buffer for Registration {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Registration {
    /// This cannot wait, since the program may unmap the memory next.
    fn drop(&mut self) {
        self.machine.forget_shared(self.address);
        if self.machine.enter_any().is_ok() {
            (cuda().cuMemHostUnregister)(self.address).ignore();
        }
    }
}

/// Freed device memory is mapped but inaccessible, so the kernel is asked to read both ends.
pub fn is_pageable(addresses: Range<u64>) -> bool {
    const MEMORY_TYPE: u32 = 2;
    let is_readable = |address: u64| {
        let mut byte = 0u8;
        let [to, from] = [(&raw mut byte).cast(), address as _].map(|iov_base| libc::iovec { iov_base, iov_len: 1 });
        // SAFETY: it writes one byte to `byte`, and checks the other address itself.
        let count = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
        // A sandbox may forbid the call.
        count == 1 || io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    };
    let is_drivers = |address| output(|kind| (cuda().cuPointerGetAttribute)(kind, MEMORY_TYPE, address)).is_ok();
    [addresses.start, addresses.end - 1].into_iter().all(|address| is_readable(address) && !is_drivers(address))
}

/// Takes the address in a [`crate::card::Track`].
pub fn fault_record(address: u64) -> &'static FaultRecord<AtomicU32> {
    // SAFETY: a card's records are aligned, initialised and never freed.
    unsafe { &*(address as *const _) }
}

/// An empty one, on the current card.
pub fn new_mailbox() -> crate::driver::Result<&'static Mailbox<AtomicU64>> {
    let address = output(|start| (cuda().cuMemHostAlloc)(start, size_of::<Mailbox<u64>>() as u64, FOR_ALL_CARDS))?;
    let mailbox = address as *mut Mailbox<AtomicU64>;
    // SAFETY: the memory is new, aligned, large enough and never freed, and zeros are a valid mailbox.
    unsafe {
        mailbox.write_bytes(0, 1);
        Ok(&*mailbox)
    }
}
