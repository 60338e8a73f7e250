//! Memory that several processes share.

use device::SharedBuffer;

use super::{Allocation, Kind};
use crate::{Error, Result, Runtime, Status, require};

/// The 64 opaque bytes of `hipIpcMemHandle_t`, `hipIpcEventHandle_t` and `hipMemPoolPtrExportData`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct IpcHandle {
    magic: [u8; 8],
    process: u64,
    size: u64,
    offset: u64,
    buffer: [u64; 4],
}

const _: () = assert!(size_of::<IpcHandle>() == size_of::<abi::hipIpcMemHandle_t>());

const MAGIC: [u8; 8] = *b"rosehip1";

impl IpcHandle {
    /// The handle opens at the place of `address`.
    pub(crate) fn of(allocation: &Allocation, address: u64) -> Result<Self> {
        let SharedBuffer(buffer) = allocation.buffer.share()?;
        let (process, offset) = (std::process::id().into(), address - allocation.address);
        Ok(Self { magic: MAGIC, process, size: allocation.size, offset, buffer })
    }
}

impl Runtime {
    pub fn export_memory(&self, address: u64) -> Result<IpcHandle> {
        let allocation = self.known(address)?;
        require(matches!(allocation.kind, Kind::Device | Kind::Pool(_)), "only device allocations can be shared")?;
        allocation.gpu.drain();
        IpcHandle::of(&allocation, address)
    }

    pub fn import_memory(&self, handle: &IpcHandle) -> Result<u64> {
        self.open_foreign(handle).map(|opened| self.adopt(opened))
    }

    /// Unlike other handles, those of a pool's memory may be opened where they were made.
    pub fn import_pool_memory(&self, handle: &IpcHandle) -> Result<u64> {
        self.open(handle).map(|opened| self.adopt(opened))
    }

    pub fn close_imported_memory(&self, address: u64) -> Result {
        let allocation = self.known(address)?;
        require(matches!(allocation.kind, Kind::Imported), "the memory was not opened from a handle")?;
        allocation.gpu.drain();
        self.forget(&allocation)
    }

    pub(crate) fn open_foreign(&self, handle: &IpcHandle) -> Result<(Allocation, u64)> {
        let is_own = handle.process == u64::from(std::process::id());
        Status::InvalidContext.unless(!is_own, "a handle cannot be opened by the process that made it")?;
        self.open(handle)
    }

    /// Gives the memory and the handle's offset in it.
    fn open(&self, handle: &IpcHandle) -> Result<(Allocation, u64)> {
        require(handle.magic == MAGIC && handle.offset < handle.size, "the handle did not come from rosehip")?;
        let buffer = self.device().mappings().import(self.current_gpu().slot(), &SharedBuffer(handle.buffer));
        let buffer = buffer.map_err(|error| Error::from(error).with_status(Status::InvalidDevicePointer))?;
        Ok((Allocation::of(self.current_gpu(), buffer, handle.size, Kind::Imported), handle.offset))
    }

    fn adopt(&self, (allocation, offset): (Allocation, u64)) -> u64 {
        self.platform.allocations.insert(allocation).address + offset
    }
}
