//! Allocations, and finding them by address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use device::{Buffer, PAGE, Placement};
use parking_lot::RwLock;

use crate::gpu::Charge;
use crate::{Cause, Gpu, Handle, Observer, Result};

pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub gpu: &'static Gpu,
    pub kind: Kind,
    pub placement: Placement,
    /// As the program gave them.
    pub flags: u32,
    pub id: u32,
    /// Whether copies to and from it block the host even where they need not.
    pub is_synchronous: AtomicBool,
    /// Whether the program need not free it.
    pub may_leak: bool,
    pub buffer: Box<dyn Buffer>,
    _charge: Option<Charge>,
}

pub enum Kind {
    Device,
    Pinned,
    Managed,
    /// The program's own memory.
    Registered,
    ManagedVariable,
    /// A loaded code object, with the addresses of its variables in order.
    Image(Vec<Range<u64>>),
    /// From `malloc` in a kernel.
    Heap,
    Pool(Handle),
    Graph,
    Imported,
    /// Part of a reservation.
    Mapped,
}

impl Allocation {
    pub fn new(gpu: &'static Gpu, size: u64, placement: Placement, kind: Kind) -> Result<Self> {
        Self::aligned(gpu, size, PAGE, placement, kind)
    }

    pub fn aligned(gpu: &'static Gpu, size: u64, alignment: u64, placement: Placement, kind: Kind) -> Result<Self> {
        let charge = (placement == Placement::Device).then(|| gpu.charge(size)).transpose()?;
        let fits = charge.is_some() || size <= gpu.platform.configuration.host_memory;
        Cause::OutOfMemory.unless(fits, "the host has less memory than that")?;
        gpu.activate();
        let buffer = gpu.platform.device.allocate(gpu.slot(), size, alignment, placement)?;
        Ok(Self { _charge: charge, ..Self::of(gpu, buffer, size, kind).placed(placement) })
    }

    /// For the runtime's own data, which only kernels use. It does not count against the GPU's memory.
    pub fn internal(gpu: &'static Gpu, size: u64) -> Result<Self> {
        let buffer = gpu.platform.device.allocate(gpu.slot(), size, PAGE, Placement::Device)?;
        let allocation = Self::of(gpu, buffer, size, Kind::Device);
        allocation.open_to_all();
        Ok(allocation)
    }

    /// Does not count against the GPU's memory.
    pub fn of(gpu: &'static Gpu, buffer: Box<dyn Buffer>, size: u64, kind: Kind) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let (address, id) = (buffer.address(), NEXT_ID.fetch_add(1, Relaxed));
        let placement = match kind {
            Kind::Registered => Placement::Pinned,
            Kind::ManagedVariable => Placement::Managed,
            _ => Placement::Device,
        };
        let (flags, is_synchronous, may_leak) = Default::default();
        Self { address, size, gpu, kind, placement, flags, id, is_synchronous, may_leak, buffer, _charge: None }
    }

    pub fn placed(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// The variable that `address` lies in, or else the whole allocation.
    pub fn extent_around(&self, address: u64) -> Range<u64> {
        let variable = match &self.kind {
            Kind::Image(variables) => variables[..variables.partition_point(|it| it.start <= address)].last(),
            _ => None,
        };
        variable.filter(|variable| variable.contains(&address)).cloned().unwrap_or_else(|| self.addresses())
    }

    fn observer(&self) -> Option<&'static dyn Observer> {
        self.gpu.platform.configuration.observer
    }

    pub fn is_managed(&self) -> bool {
        self.placement == Placement::Managed
    }

    pub fn is_on_host(&self) -> bool {
        self.is_managed() || self.is_pinned()
    }

    pub fn keeps_advice(&self) -> bool {
        self.is_managed() || matches!(self.kind, Kind::Registered)
    }

    pub fn is_pinned(&self) -> bool {
        self.placement == Placement::Pinned
    }

    /// Whether the host can only see it through a later copy, so that it need not wait for a write.
    pub fn may_be_written_later(&self) -> bool {
        !self.is_on_host() && !self.is_synchronous.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Allocations(RwLock<BTreeMap<u64, Arc<Allocation>>>);

impl Allocations {
    pub fn insert(&self, allocation: impl Into<Arc<Allocation>>) -> Arc<Allocation> {
        let allocation = allocation.into();
        // Another thread may have used these addresses before it freed them.
        host::sanitizer::acquire();
        allocation.observer().inspect(|observer| observer.handed_out(&allocation));
        self.0.write().insert(allocation.address, allocation.clone());
        allocation
    }

    pub fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        let all = self.0.read();
        all.range(..=address).next_back().filter(|(_, it)| it.addresses().contains(&address)).map(|(_, it)| it.clone())
    }

    pub fn overlaps(&self, addresses: Range<u64>) -> bool {
        self.0.read().range(..addresses.end).next_back().is_some_and(|(_, it)| it.addresses().end > addresses.start)
    }

    /// Those that have any of these addresses, in order.
    pub fn within(&self, addresses: Range<u64>) -> Vec<Arc<Allocation>> {
        let all = self.0.read();
        let below = all.range(..addresses.start).next_back().filter(|(_, it)| it.addresses().end > addresses.start);
        below.into_iter().chain(all.range(addresses)).map(|(_, it)| it.clone()).collect()
    }

    pub fn remove(&self, address: u64) -> bool {
        host::sanitizer::release();
        let removed = self.0.write().remove(&address);
        removed.as_ref().and_then(|allocation| allocation.observer()).inspect(|observer| observer.withdrawn(address));
        removed.is_some()
    }

    pub fn for_each(&self, visit: impl FnMut(&Arc<Allocation>)) {
        self.0.read().values().for_each(visit);
    }

    pub fn remove_where(&self, is_doomed: impl Fn(&Allocation) -> bool) {
        host::sanitizer::release();
        self.0.write().retain(|_, allocation| !is_doomed(allocation));
    }
}
