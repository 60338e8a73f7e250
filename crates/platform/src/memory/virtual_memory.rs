//! Addresses and memory that programs get separately, and put together themselves.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use device::{Backing, Buffer, PAGE, Permission, Placement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Allocation, Kind};
use crate::handles::fresh_handle;
use crate::{Cause, Charge, Gpu, Handle, Platform, Result};

#[derive(Default)]
pub struct VirtualMemory(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    /// By address, with their sizes.
    reservations: BTreeMap<u64, (u64, Box<dyn Buffer>)>,
    /// With the number of references that the program holds.
    backings: FxHashMap<Handle, (Arc<Physical>, u64)>,
    windows: BTreeMap<u64, Window>,
}

/// Memory that has no address of its own.
pub struct Physical {
    pub handle: Handle,
    pub gpu: &'static Gpu,
    pub placement: Placement,
    pub backing: Box<dyn Backing>,
    /// What the front that made it gives back to the program.
    pub details: Box<dyn Any + Send + Sync>,
    pub charge: Option<Charge>,
}

struct Window {
    end: u64,
    physical: Arc<Physical>,
    /// For each GPU, and last for the host.
    access: Vec<Permission>,
}

fn require(condition: bool, reason: &'static str) -> Result {
    Cause::InvalidArgument.unless(condition, reason)
}

impl Physical {
    /// It lies in the GPU's memory, and does not count against that.
    pub fn new(gpu: &'static Gpu, backing: Box<dyn Backing>, details: impl Any + Send + Sync) -> Self {
        let (handle, details) = (fresh_handle(), Box::new(details));
        Self { handle, gpu, placement: Placement::Device, backing, details, charge: None }
    }
}

impl Window {
    fn place_of(&self, accessor: Option<&Gpu>) -> usize {
        accessor.map_or(self.access.len() - 1, |gpu| gpu.index)
    }
}

impl Tables {
    fn physical(&mut self, handle: Handle) -> Result<&mut (Arc<Physical>, u64)> {
        self.backings
            .get_mut(&handle)
            .ok_or_else(|| Cause::InvalidArgument.because("there is no such allocation handle"))
    }

    fn window_around(&self, address: u64) -> Result<(u64, &Window)> {
        let found = self.windows.range(..=address).next_back().filter(|(_, window)| address < window.end);
        found
            .map(|(&start, window)| (start, window))
            .ok_or_else(|| Cause::InvalidArgument.because(format!("nothing is mapped at {address:#x}")))
    }

    fn reservation_around(&self, address: u64) -> Option<Range<u64>> {
        let (&start, (size, _)) = self.reservations.range(..=address).next_back()?;
        Some(start..start + size).filter(|reserved| reserved.contains(&address))
    }

    /// The starts of the windows that cover the range with no gap, and where the last one ends.
    fn covering(&self, address: u64, size: u64) -> Result<(Vec<u64>, u64)> {
        require(size != 0, "the size is 0")?;
        let (mut starts, mut end) = (Vec::new(), address);
        while end - address < size {
            let (start, window) = self.window_around(end)?;
            starts.push(start);
            end = window.end;
        }
        Ok((starts, end))
    }

    fn is_any_mapped(&self, address: u64, size: u64) -> bool {
        self.windows.range(..address + size).next_back().is_some_and(|(_, window)| window.end > address)
    }
}

impl Platform {
    /// `alignment` is a power of two. The addresses start at `hint` if that is free.
    pub fn reserve_addresses(&self, size: u64, alignment: u64, hint: u64) -> Result<u64> {
        let reservation = self.device.mappings().reserve(size, alignment.max(PAGE), hint)?;
        let address = reservation.address();
        self.virtual_memory.0.lock().reservations.insert(address, (size, reservation));
        Ok(address)
    }

    pub fn reservation_around(&self, address: u64) -> Option<Range<u64>> {
        self.virtual_memory.0.lock().reservation_around(address)
    }

    /// Whatever is still mapped there goes too.
    pub fn free_addresses(&'static self, address: u64) -> Result {
        let mut tables = self.virtual_memory.0.lock();
        let reservation = tables.reservations.remove(&address);
        let (size, _reservation) =
            reservation.ok_or_else(|| Cause::InvalidArgument.because("the range is not a reservation"))?;
        let windows = tables.windows.extract_if(address..address + size, |_, _| true).collect();
        drop(tables);
        self.close_windows(windows);
        Ok(())
    }

    /// Gives the program one more reference to it.
    pub fn retain_backing(&self, physical: impl Into<Arc<Physical>>) -> Handle {
        let physical = physical.into();
        let handle = physical.handle;
        self.virtual_memory.0.lock().backings.entry(handle).or_insert((physical, 0)).1 += 1;
        handle
    }

    pub fn backing(&self, handle: Handle) -> Result<Arc<Physical>> {
        Ok(self.virtual_memory.0.lock().physical(handle)?.0.clone())
    }

    pub fn backing_at(&self, address: u64) -> Result<Arc<Physical>> {
        Ok(self.virtual_memory.0.lock().window_around(address)?.1.physical.clone())
    }

    /// The memory lives on while it is mapped.
    pub fn release_backing(&self, handle: Handle) -> Result {
        let mut tables = self.virtual_memory.0.lock();
        let (_, references) = tables.physical(handle)?;
        *references -= 1;
        if *references == 0 {
            tables.backings.remove(&handle);
        }
        Ok(())
    }

    pub fn map(&self, address: u64, size: u64, handle: Handle) -> Result {
        let mut tables = self.virtual_memory.0.lock();
        let physical = tables.physical(handle)?.0.clone();
        require(size != 0 && size <= physical.backing.size(), "the size is 0 or more than the handle has")?;
        require((address | size).is_multiple_of(PAGE), "the range is not whole pages")?;
        let is_reserved = tables.reservation_around(address).is_some_and(|reserved| size <= reserved.end - address);
        require(is_reserved && !tables.is_any_mapped(address, size), "the range is not reserved, or already mapped")?;
        let buffer = physical.backing.map(address..address + size)?;
        self.allocations.insert(Allocation::of(physical.gpu, buffer, size, Kind::Mapped).placed(physical.placement));
        let access = vec![Permission::None; self.configuration.slots.len() + 1];
        tables.windows.insert(address, Window { end: address + size, physical, access });
        Ok(())
    }

    pub fn unmap(&'static self, address: u64, size: u64) -> Result {
        let mut tables = self.virtual_memory.0.lock();
        let (starts, end) = tables.covering(address, size)?;
        require(starts[0] == address && end - address == size, "the range is not made of whole mappings")?;
        let windows = starts.iter().filter_map(|start| tables.windows.remove_entry(start)).collect();
        drop(tables);
        self.close_windows(windows);
        Ok(())
    }

    /// Work that was queued earlier may still be using them.
    fn close_windows(&'static self, windows: Vec<(u64, Window)>) {
        for (start, window) in windows {
            self.gpus().iter().filter(|gpu| window.access[gpu.index] != Permission::None).for_each(Gpu::drain);
            self.allocations.remove(start);
        }
    }

    /// An `accessor` of `None` is the host.
    pub fn set_access(&self, address: u64, size: u64, accessor: Option<&Gpu>, permission: Permission) -> Result {
        let mut tables = self.virtual_memory.0.lock();
        let (starts, end) = tables.covering(address, size)?;
        require(starts[0] == address && size.is_multiple_of(PAGE), "the range is not whole mappings")?;
        for (&start, window) in tables.windows.range_mut(address..end) {
            let place = window.place_of(accessor);
            window.access[place] = permission;
            if let Some((gpu, mapping)) = accessor.zip(self.allocations.find(start)) {
                mapping.buffer.set_permission(gpu.slot(), permission);
            }
        }
        Ok(())
    }

    pub fn access(&self, address: u64, accessor: Option<&Gpu>) -> Result<Permission> {
        let tables = self.virtual_memory.0.lock();
        tables.window_around(address).map(|(_, window)| window.access[window.place_of(accessor)])
    }

    /// A range may run on through neighbouring mappings.
    pub fn check_mapped_range(&self, address: u64, size: u64, needed: Permission) -> Result {
        let tables = self.virtual_memory.0.lock();
        let (starts, _) = tables.covering(address, size.max(1))?;
        let is_open = |start| tables.windows[start].access.iter().any(|&permission| permission >= needed);
        require(starts.iter().all(is_open), "no device has been given that access to the mapping")
    }
}
