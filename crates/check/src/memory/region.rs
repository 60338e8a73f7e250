//! Allocations, exact to the byte, with their history.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use device::Placement;
use parking_lot::RwLock;
use report::{Site, counted};
use symbols::{Variable, Variables};

use super::guard::Guard;
use super::shadow::Shadow;
use super::stamp::Stamp;
use crate::calls::HostCall;
use crate::launch::{Outline, ThreadPosition};
use crate::order::WorkId;

/// These count the regions that have been made: in all, before the last launch, and before the last unwatched one.
static BIRTHS: AtomicU64 = AtomicU64::new(0);
static BEFORE_LAUNCH: AtomicU64 = AtomicU64::new(0);
static BEFORE_UNWATCHED_LAUNCH: AtomicU64 = AtomicU64::new(0);

/// A launch that is not watched may write to any memory that there is.
pub fn note_launch(is_watched: bool) {
    BEFORE_LAUNCH.fetch_max(BIRTHS.load(Relaxed), Relaxed);
    if !is_watched {
        BEFORE_UNWATCHED_LAUNCH.fetch_max(BIRTHS.load(Relaxed), Relaxed);
    }
}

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
    pub(super) is_filled: AtomicBool,
    /// Only pinned and managed memory has one, if races with the host are looked for.
    pub guard: Option<Guard>,
    /// Whether the device library divides it up for `malloc`.
    pub is_heap: AtomicBool,
    birth: u64,
    freed: OnceLock<Freed>,
}

/// Where a kernel called `malloc`, and where one called `free`.
pub struct HeapBlock {
    pub allocated: ThreadPosition,
    pub freed: OnceLock<ThreadPosition>,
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
    Heap(Box<HeapBlock>),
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
        let has_unseen_writers =
            (!matches!(nature, Nature::Allocated(Placement::Device) | Nature::Lds | Nature::Heap(_))).into();
        let (shadow, tenure, freed) = (Shadow::new(addresses.end - addresses.start), OnceLock::new(), OnceLock::new());
        let birth = if matches!(nature, Nature::Lds) { u64::MAX } else { BIRTHS.fetch_add(1, Relaxed) };
        let (is_filled, is_heap) = Default::default();
        Self {
            addresses,
            nature,
            allocated,
            tenure,
            shadow,
            has_unseen_writers,
            is_filled,
            guard: None,
            is_heap,
            birth,
            freed,
        }
    }

    pub fn guarded(self) -> Self {
        Self { guard: Some(Guard::default()), ..self }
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

    /// Whether the host may be able to see its bytes change.
    #[inline]
    pub fn is_open_to_host(&self) -> bool {
        matches!(
            self.nature,
            Nature::Allocated(Placement::Pinned | Placement::Managed) | Nature::Borrowed | Nature::Pageable
        )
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
        let Variable { addresses, name, .. } = variables.at_or_before(address.checked_sub(base)?)?;
        Some((base + addresses.start..base + addresses.end, name))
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
    #[inline]
    pub fn starts_empty(&self) -> bool {
        let is_in_sight = self.birth >= BEFORE_UNWATCHED_LAUNCH.load(Relaxed);
        !self.has_unseen_writers.load(Relaxed) && self.tenure.get().is_some() && is_in_sight
    }

    /// Whether any kernel has been launched since it was made.
    pub fn has_seen_launch(&self) -> bool {
        self.birth < BEFORE_LAUNCH.load(Relaxed)
    }

    /// If none of these bytes is initialised, the last write to the first of them.
    pub fn poison_in(&self, address: u64, bytes: u64) -> Option<Stamp> {
        if self.is_filled() {
            return self.unwritten_dwords(address..address + bytes).all(|it| it).then(Stamp::default);
        }
        let (mut first, mut is_poison) = (None, true);
        self.shadow.visit(self.offsets(address, bytes), |page, bytes, _| {
            is_poison &= page
                .writes
                .runs(bytes)
                .all(|(_, stamp)| first.get_or_insert(*stamp).leaves_poison() && stamp.leaves_poison());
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
            Nature::Heap(_) => format!("block of {size} from malloc"),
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
                (start, format!("the variable {name} of {}", counted(end - start, "byte")))
            }
            None => (self.addresses.start, format!("a {}", self.noun())),
        };
        let offset = match self.nature {
            Nature::Lds => i64::from(address as i32),
            _ => address.wrapping_sub(start) as i64,
        };
        format!("offset {offset} of {whole}")
    }

    /// The same, followed by the name that a launch's kernel has for the element there, if that is known.
    pub fn locate_for(&self, launch: Option<&Outline>, address: u64) -> String {
        let name = launch.and_then(|launch @ Outline { kernel, .. }| match self.nature {
            Nature::Lds => {
                let is_dynamic =
                    self.size() > kernel.static_lds_bytes.into() && address >= kernel.static_lds_bytes.into();
                let address = i64::from(address as i32);
                kernel.shared().at_or_before(address.max(0) as u64).filter(|_| !is_dynamic)?.element_at(address as u64)
            }
            Nature::Image(_) => {
                let offset =
                    address.checked_sub(kernel.module.base).filter(|_| kernel.module.base == self.addresses.start)?;
                kernel.module.variables().at_or_before(offset)?.element_at(offset)
            }
            _ => launch.element_at(&self.addresses, address),
        });
        let place = self.locate(address);
        name.map(|name| format!("{place} ({name})")).unwrap_or(place)
    }

    /// Where it was allocated, and where it was freed.
    pub fn history(&self) -> impl Iterator<Item = Site> {
        let calls = [("allocated", self.allocated)].into_iter().chain(self.freed().map(|freed| ("freed", freed.call)));
        let block = if let Nature::Heap(block) = &self.nature { Some(block) } else { None };
        let threads = block.into_iter().flat_map(|it| [("allocated", Some(&it.allocated)), ("freed", it.freed.get())]);
        let threads =
            threads.filter_map(|(action, thread)| thread.map(|it| it.outline.site(action, &it.place, it.lane)));
        calls.filter(|(_, call)| !call.name.is_empty()).map(|(action, call)| call.site(action)).chain(threads)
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

    pub fn remove_overlapping(&self, addresses: &Range<u64>) {
        let mut all = self.0.write();
        while let Some((&start, _)) =
            all.range(..addresses.end).next_back().filter(|(_, it)| it.addresses.end > addresses.start)
        {
            all.remove(&start);
        }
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
