//! Allocations, exact to the byte, with their history.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use device::Placement;
use parking_lot::RwLock;
use report::{Site, counted};
use symbols::Variables;

use super::shadow::Shadow;
use super::stamp::Stamp;
use crate::calls::HostCall;
use crate::order::WorkId;

pub struct Region {
    /// As the program knows them.
    pub addresses: Range<u64>,
    pub nature: Nature,
    pub allocated: &'static HostCall,
    /// Set for what the program has been given. The runtime's own memory is only checked for its bounds.
    pub tenure: OnceLock<Tenure>,
    pub shadow: Shadow,
    /// Whether it can be written in ways that leave no stamp: by the host, or by another process.
    has_unseen_writers: AtomicBool,
    freed: OnceLock<Freed>,
}

pub enum Nature {
    Allocated(Placement),
    /// Registered, mapped or imported.
    Borrowed,
    /// A page of the program's ordinary memory.
    Pageable,
    /// A loaded code object.
    Image(Variables),
    Lds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    /// The program owes a call that frees it.
    UntilFreed,
    Free,
}

#[derive(Clone, Copy)]
pub struct Freed {
    pub call: &'static HostCall,
    /// What precedes this may still use the memory.
    pub at: WorkId,
}

impl Region {
    pub fn new(addresses: Range<u64>, nature: Nature, allocated: &'static HostCall) -> Self {
        let has_unseen_writers = (!matches!(nature, Nature::Allocated(Placement::Device) | Nature::Lds)).into();
        let (shadow, tenure, freed) = (Shadow::new(addresses.end - addresses.start), OnceLock::new(), OnceLock::new());
        Self { addresses, nature, allocated, tenure, shadow, has_unseen_writers, freed }
    }

    pub fn lds(bytes: u32) -> Self {
        Self { tenure: Tenure::Free.into(), ..Self::new(0..bytes.into(), Nature::Lds, HostCall::UNKNOWN) }
    }

    pub fn pageable(page: Range<u64>) -> Self {
        Self { tenure: Tenure::Free.into(), ..Self::new(page, Nature::Pageable, HostCall::UNKNOWN) }
    }

    /// What is kept of it once the runtime has let go.
    pub fn remains(&self, placement: Placement, freed: Freed) -> Self {
        let freed = self.freed().unwrap_or(freed).into();
        Self { freed, ..Self::new(self.addresses.clone(), Nature::Allocated(placement), self.allocated) }
    }

    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// How many bytes an access at `address` may have.
    #[inline]
    pub fn room(&self, address: u64) -> u64 {
        if !self.addresses.contains(&address) {
            return 0;
        }
        self.variable_at(address).map_or(self.addresses.end, |(extent, _)| extent.end).saturating_sub(address)
    }

    /// The device variable that `address` lies in or behind, and its name.
    #[inline]
    fn variable_at(&self, address: u64) -> Option<(Range<u64>, &str)> {
        let (Nature::Image(variables), base) = (&self.nature, self.addresses.start) else { return None };
        let (extent, name) = variables.at_or_before(address.checked_sub(base)?)?;
        Some((base + extent.start..base + extent.end, name))
    }

    /// As the shadow counts.
    #[inline]
    pub fn offsets(&self, address: u64, bytes: u64) -> Range<u64> {
        address - self.addresses.start..address - self.addresses.start + bytes
    }

    pub fn freed(&self) -> Option<Freed> {
        self.freed.get().copied()
    }

    pub fn mark_freed(&self, call: &'static HostCall, at: WorkId) {
        self.freed.get_or_init(|| Freed { call, at });
    }

    pub fn mark_shared(&self) {
        self.has_unseen_writers.store(true, Relaxed);
    }

    /// Whether its bytes are known to hold nothing until they are stamped.
    pub fn starts_empty(&self) -> bool {
        !self.has_unseen_writers.load(Relaxed) && self.tenure.get().is_some()
    }

    /// If none of these bytes is initialised, the last write to the first of them.
    pub fn poison_in(&self, offsets: Range<u64>) -> Option<Stamp> {
        let (mut first, mut is_poison) = (None, true);
        self.shadow.visit([((), offsets)], |(), page, bytes, _| {
            let stamps = page.writes.over(&bytes);
            is_poison &= stamps.iter().all(Stamp::leaves_poison);
            first.get_or_insert(stamps[0]);
        });
        first.filter(|_| is_poison)
    }

    fn noun(&self) -> String {
        let size = counted(self.size(), "byte");
        match self.nature {
            Nature::Allocated(Placement::Device) => format!("device allocation of {size}"),
            Nature::Allocated(Placement::Pinned) => format!("pinned allocation of {size}"),
            Nature::Allocated(Placement::Managed) => format!("managed allocation of {size}"),
            Nature::Borrowed => format!("mapping of {size}"),
            Nature::Pageable => format!("page of ordinary host memory at {:#x}", self.addresses.start),
            Nature::Image(_) => format!("code object of {size}"),
            Nature::Lds => format!("block's __shared__ memory (LDS) of {size}"),
        }
    }

    /// To start a sentence with.
    pub fn title(&self) -> String {
        format!("A {}", self.noun())
    }

    /// `offset 400 of a device allocation of 400 bytes`. The address may lie outside.
    pub fn locate(&self, address: u64) -> String {
        let (start, whole) = match self.variable_at(address) {
            Some((Range { start, end }, name)) => {
                (start, format!("the variable {} of {}", symbols::demangled(name), counted(end - start, "byte")))
            }
            None => (self.addresses.start, format!("a {}", self.noun())),
        };
        let offset = match self.nature {
            Nature::Lds => i64::from(address as i32),
            _ => address.wrapping_sub(start) as i64,
        };
        format!("offset {offset} of {whole}")
    }

    /// Where it was allocated, and where it was freed.
    pub fn history(&self) -> impl Iterator<Item = Site> {
        let calls = [("allocated", self.allocated)].into_iter().chain(self.freed().map(|freed| ("freed", freed.call)));
        calls.filter(|(_, call)| !call.name.is_empty()).map(|(action, call)| call.site(action))
    }
}

/// All of global memory, by address. Freed regions stay for as long as their addresses are not used again.
#[derive(Default)]
pub struct Regions(RwLock<BTreeMap<u64, Arc<Region>>>);

impl Regions {
    pub fn insert(&self, region: Region) -> Arc<Region> {
        let region = Arc::new(region);
        self.0.write().insert(region.addresses.start, region.clone());
        region
    }

    /// Gives the region that starts there already, if another thread was first.
    pub fn insert_once(&self, region: Region) -> Arc<Region> {
        self.0.write().entry(region.addresses.start).or_insert_with(|| Arc::new(region)).clone()
    }

    pub fn remove(&self, start: u64) {
        self.0.write().remove(&start);
    }

    pub fn all(&self) -> Vec<Arc<Region>> {
        self.0.read().values().cloned().collect()
    }

    pub fn containing(&self, address: u64) -> Option<Arc<Region>> {
        self.nearest(address).filter(|&(_, distance)| distance == 0).map(|(region, _)| region)
    }

    /// With its distance, which is 1 for the bytes on either side.
    pub fn nearest(&self, address: u64) -> Option<(Arc<Region>, u64)> {
        let all = self.0.read();
        let below = all.range(..=address).next_back().map(|(_, it)| (it, address.saturating_sub(it.addresses.end - 1)));
        let above = all.range(address..).next().map(|(start, region)| (region, start - address));
        below
            .into_iter()
            .chain(above)
            .min_by_key(|&(_, distance)| distance)
            .map(|(it, distance)| (it.clone(), distance))
    }
}
