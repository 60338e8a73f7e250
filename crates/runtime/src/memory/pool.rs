//! Stream-ordered allocation.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use abi::{hipMemAccessDesc, hipMemPoolProps};
use device::Placement;
use parking_lot::Mutex;

use super::virtual_memory::{checked_access, location_of};
use super::{Allocation, Kind};
use crate::handles::fresh_handle;
use crate::stream::{Point, Stream, Synchronise, Work};
use crate::{Error, Gpu, Handle, Result, Runtime, Status, require};

/// Set while a pool may hold more than its threshold, so that other programs' synchronising calls stay cheap.
static MAY_HAVE_SURPLUS: AtomicBool = AtomicBool::new(false);

const EXPORT_MARK: &[u8] = b"rosehip pool";

/// `hipMemPoolAttr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolAttribute {
    FollowsEvents,
    IsOpportunistic,
    AddsDependencies,
    ReleaseThreshold,
    Reserved,
    ReservedPeak,
    Used,
    UsedPeak,
}

/// The `hipMemAllocationType`s that have pools. HIP calls device memory pinned.
const POOL_TYPES: [u32; 2] = [abi::hipMemAllocationTypePinned, abi::hipMemAllocationTypeManaged];

/// A GPU's default pool of one type, and the one that the program has chosen.
pub struct PoolChoice {
    pub default: Handle,
    current: AtomicU64,
}

impl PoolChoice {
    pub(crate) fn new() -> Self {
        let default = fresh_handle();
        Self { default, current: default.into() }
    }

    pub fn current(&self) -> Handle {
        self.current.load(Relaxed)
    }
}

pub struct Pool {
    pub handle: Handle,
    pub gpu: &'static Gpu,
    properties: hipMemPoolProps,
    state: Mutex<State>,
}

struct State {
    /// By size and address, each with the point from which it is free.
    idle: BTreeMap<(u64, u64), (Arc<Allocation>, Point)>,
    attributes: [u64; 8],
    peer_access: BTreeMap<usize, u32>,
}

pub(crate) fn pinned_pool_on(gpu: &Gpu) -> hipMemPoolProps {
    hipMemPoolProps { allocType: abi::hipMemAllocationTypePinned, location: location_of(gpu), ..Default::default() }
}

impl PoolAttribute {
    pub fn from_code(code: u32) -> Result<Self> {
        Ok(match code {
            abi::hipMemPoolReuseFollowEventDependencies => Self::FollowsEvents,
            abi::hipMemPoolReuseAllowOpportunistic => Self::IsOpportunistic,
            abi::hipMemPoolReuseAllowInternalDependencies => Self::AddsDependencies,
            abi::hipMemPoolAttrReleaseThreshold => Self::ReleaseThreshold,
            abi::hipMemPoolAttrReservedMemCurrent => Self::Reserved,
            abi::hipMemPoolAttrReservedMemHigh => Self::ReservedPeak,
            abi::hipMemPoolAttrUsedMemCurrent => Self::Used,
            abi::hipMemPoolAttrUsedMemHigh => Self::UsedPeak,
            _ => return Err(Error::invalid("the attribute is unknown")),
        })
    }

    /// Whether C has it as an `int` instead of 64 bits.
    pub const fn is_switch(self) -> bool {
        matches!(self, Self::FollowsEvents | Self::IsOpportunistic | Self::AddsDependencies)
    }
}

impl State {
    fn get(&self, attribute: PoolAttribute) -> u64 {
        self.attributes[attribute as usize]
    }

    /// The peak follows its counter in `attributes`.
    fn add(&mut self, counter: PoolAttribute, bytes: i64) {
        let count = self.get(counter).saturating_add_signed(bytes);
        self.attributes[counter as usize] = count;
        self.attributes[counter as usize + 1] = self.attributes[counter as usize + 1].max(count);
    }
}

impl Pool {
    fn new(handle: Handle, gpu: &'static Gpu, properties: hipMemPoolProps) -> Arc<Self> {
        let state = State { idle: BTreeMap::new(), attributes: [1, 1, 1, 0, 0, 0, 0, 0], peer_access: BTreeMap::new() };
        Arc::new(Self { handle, gpu, properties, state: Mutex::new(state) })
    }

    pub fn attribute(&self, attribute: PoolAttribute) -> u64 {
        self.state.lock().get(attribute)
    }

    pub fn set_attribute(&self, attribute: PoolAttribute, value: u64) -> Result {
        match attribute {
            PoolAttribute::Reserved | PoolAttribute::Used => return Err(Error::invalid("the attribute cannot be set")),
            PoolAttribute::ReservedPeak | PoolAttribute::UsedPeak => require(value == 0, "a peak can only be reset")?,
            _ => MAY_HAVE_SURPLUS.store(true, Relaxed),
        }
        self.state.lock().attributes[attribute as usize] = value;
        Ok(())
    }

    pub fn access(&self, gpu: &Gpu) -> u32 {
        if gpu == self.gpu {
            abi::hipMemAccessFlagsProtReadWrite
        } else {
            self.state.lock().peer_access.get(&gpu.index).copied().unwrap_or(0)
        }
    }

    /// Releases idle memory until the pool holds no more than `bytes`, and says whether it got that far.
    pub fn trim_to(&self, bytes: u64) -> bool {
        let mut state = self.state.lock();
        let surplus = state.get(PoolAttribute::Reserved).saturating_sub(bytes);
        let mut released = 0;
        let mut free = state.idle.extract_if(.., |_, (_, free_from)| self.gpu.platform.scheduler.is_done(*free_from));
        while released < surplus
            && let Some(((size, _), _)) = free.next()
        {
            released += size;
        }
        drop(free);
        state.add(PoolAttribute::Reserved, -released.cast_signed());
        released >= surplus || state.idle.is_empty()
    }

    /// Waits until all that has been freed is idle.
    fn wait_for_frees(&self) {
        let points: Vec<_> = self.state.lock().idle.values().map(|&(_, free_from)| free_from).collect();
        points.into_iter().for_each(|point| self.gpu.platform.scheduler.wait(point));
    }

    /// A block at most an eighth larger than `size` that is free by the time `stream` gets here.
    fn reuse(&self, size: u64, stream: &Stream) -> Option<Arc<Allocation>> {
        let mut state = self.state.lock();
        let is_opportunistic = state.get(PoolAttribute::IsOpportunistic) != 0;
        let follows_events = state.get(PoolAttribute::FollowsEvents) != 0;
        let is_free = |from: Point| {
            from.queue == stream.queue
                || is_opportunistic && stream.scheduler().is_done(from)
                || follows_events && stream.scheduler().waits_for(stream.queue, from)
        };
        let mut suitable = state.idle.range((size, 0)..=(size.saturating_add(size / 8), u64::MAX));
        let (&key, _) = suitable.find(|(_, (_, from))| is_free(*from))?;
        state.idle.remove(&key).map(|(allocation, _)| allocation)
    }

    fn grow(&self, size: u64) -> Result<Arc<Allocation>> {
        self.trim_to(self.attribute(PoolAttribute::ReleaseThreshold));
        let total = self.attribute(PoolAttribute::Reserved).saturating_add(size);
        let most = self.properties.maxSize;
        Status::OutOfMemory.unless(most == 0 || total <= most, "the pool has reached its largest size")?;
        let is_managed = self.properties.allocType == abi::hipMemAllocationTypeManaged;
        let placement = if is_managed { Placement::Managed } else { Placement::Device };
        let allocation = Allocation::new(self.gpu, size, placement, Kind::Pool(self.handle))?;
        self.state.lock().add(PoolAttribute::Reserved, size.cast_signed());
        Ok(Arc::new(allocation))
    }
}

impl Runtime {
    pub fn pool(&self, handle: Handle) -> Result<Arc<Pool>> {
        self.pools.get(handle).ok_or_else(|| Error::invalid("there is no such pool"))
    }

    pub fn pool_choice(&self, gpu: &Gpu, allocation_type: u32) -> Result<&'static PoolChoice> {
        let index = POOL_TYPES.iter().position(|&known| known == allocation_type);
        let index = index.ok_or_else(|| Error::invalid("the type of allocation is neither pinned nor managed"))?;
        Ok(&self.primary(gpu).pools[index])
    }

    pub fn set_current_pool(&self, gpu: &Gpu, allocation_type: u32, pool: &Pool) -> Result {
        Status::InvalidDevice.unless(pool.gpu == gpu, "the pool belongs to another device")?;
        require(pool.properties.allocType == allocation_type, "the pool has another type of memory")?;
        self.pool_choice(gpu, allocation_type)?.current.store(pool.handle, Relaxed);
        Ok(())
    }

    pub fn create_pool(&self, properties: &hipMemPoolProps) -> Result<Handle> {
        let gpu = self.gpu_at(properties.location)?;
        self.pool_choice(gpu, properties.allocType)?;
        let pool = Pool::new(fresh_handle(), gpu, *properties);
        Ok(self.pools.insert(pool.handle, pool))
    }

    pub(crate) fn create_default_pools(&self, gpu: &'static Gpu) {
        for (choice, kind) in self.primary(gpu).pools.iter().zip(POOL_TYPES) {
            let properties = hipMemPoolProps { allocType: kind, ..pinned_pool_on(gpu) };
            self.pools.insert(choice.default, Pool::new(choice.default, gpu, properties));
            choice.current.store(choice.default, Relaxed);
        }
    }

    pub(crate) fn reset_pools(&self, gpu: &'static Gpu) {
        self.pools.remove_where(|pool| pool.gpu == gpu);
        self.create_default_pools(gpu);
    }

    /// What the program still holds of it stays valid.
    pub fn destroy_pool(&self, pool: &Arc<Pool>) -> Result {
        let choice = self.pool_choice(pool.gpu, pool.properties.allocType)?;
        require(pool.handle != choice.default, "a default pool cannot be destroyed")?;
        self.pools.remove(pool.handle);
        let _ = choice.current.compare_exchange(pool.handle, choice.default, Relaxed, Relaxed);
        pool.wait_for_frees();
        Ok(())
    }

    pub fn set_pool_access(&self, pool: &Pool, list: &[hipMemAccessDesc]) -> Result {
        Status::InvalidDevice.unless(list.len() <= self.gpus.len(), "the list is longer than that of the devices")?;
        for access in list {
            require(access.location.kind == abi::hipMemLocationTypeDevice, "the location is not a device")?;
            let gpu = self.gpu(access.location.id)?;
            Status::InvalidDevice.unless(gpu != pool.gpu || access.flags != 0, "a pool's own device needs access")?;
            let mut state = pool.state.lock();
            state.peer_access.insert(gpu.index, checked_access(access)?);
            // As with AMD's runtime, any access allows writes too, and none takes nothing from the blocks that exist.
            if access.flags != 0 {
                state.idle.values().for_each(|(block, _)| block.open_to(gpu));
                self.platform.allocations.for_each(|block| {
                    if matches!(block.kind, Kind::Pool(handle) if handle == pool.handle) {
                        block.open_to(gpu);
                    }
                });
            }
        }
        Ok(())
    }

    /// What another process needs to import the pool: a mark, and then each GPU's access. It stands for no memory, since
    /// each allocation is exported by itself.
    pub fn export_pool(&self, pool: &Pool, handle_type: u32) -> Result<Vec<u8>> {
        let is_allowed =
            handle_type == abi::hipMemHandleTypePosixFileDescriptor && pool.properties.handleTypes & handle_type != 0;
        require(is_allowed, "the pool was not created for that type of handle")?;
        Ok(EXPORT_MARK.iter().copied().chain(self.gpus.iter().map(|gpu| pool.access(gpu) as u8)).collect())
    }

    pub fn import_pool(&self, exported: &[u8], handle_type: u32) -> Result<Handle> {
        require(handle_type == abi::hipMemHandleTypePosixFileDescriptor, "the handle is not a file descriptor")?;
        let access = exported.strip_prefix(EXPORT_MARK).ok_or_else(|| Error::invalid("the handle is not a pool's"))?;
        let handle = self.create_pool(&pinned_pool_on(self.current_gpu()))?;
        self.pool(handle)?.state.lock().peer_access =
            (0..self.gpus.len()).zip(access.iter().map(|&flags| flags.into())).collect();
        Ok(handle)
    }

    pub fn allocate_from_pool(&self, pool: &Pool, size: u64, stream: &Stream) -> Result<u64> {
        if size == 0 {
            return Ok(0);
        }
        if self.graphs.is_capturing(stream) {
            return self.capture_allocation(stream, pool.gpu, size);
        }
        // An observer knows a stale pointer only for as long as its address is not used again.
        let allocation = match self.observer().is_none().then(|| pool.reuse(size, stream)).flatten() {
            Some(allocation) => allocation,
            None => self.making_room(pool.gpu, || pool.grow(size))?,
        };
        let mut state = pool.state.lock();
        state.add(PoolAttribute::Used, allocation.size.cast_signed());
        let peers = state.peer_access.iter().filter(|&(_, &flags)| flags != 0);
        peers.for_each(|(&gpu, _)| allocation.open_to(&self.gpus[gpu]));
        Ok(self.platform.allocations.insert(allocation).address)
    }

    /// Frees memory of any kind when `stream` gets here.
    pub fn free_later(&self, address: u64, stream: &Stream) -> Result {
        let allocation = self.allocation_to_free(address)?;
        let pool = match allocation.kind {
            Kind::Graph => return self.free_graph_memory(stream, address),
            _ if self.graphs.is_capturing(stream) => {
                return Err(Error::invalid("only a graph's memory can be freed in a graph"));
            }
            Kind::Pool(pool) => self.pools.get(pool),
            Kind::Device | Kind::Pinned | Kind::Managed | Kind::Imported => None,
            _ => return Err(Error::invalid("the memory did not come from an allocating function")),
        };
        self.forget(&allocation)?;
        self.observer().inspect(|observer| observer.freed(address, stream.end().ticket));
        let Some(pool) = pool else {
            stream.push(Work::Release(allocation), Synchronise::IfFirst);
            return Ok(());
        };
        let free_from = stream.end();
        let mut state = pool.state.lock();
        state.add(PoolAttribute::Used, -allocation.size.cast_signed());
        state.idle.insert((allocation.size, address), (allocation, free_from));
        MAY_HAVE_SURPLUS.store(true, Relaxed);
        Ok(())
    }

    pub(crate) fn release_surplus_pool_memory(&self) {
        if MAY_HAVE_SURPLUS.load(Relaxed) && MAY_HAVE_SURPLUS.swap(false, Relaxed) {
            for pool in self.pools.all() {
                if !pool.trim_to(pool.attribute(PoolAttribute::ReleaseThreshold)) {
                    MAY_HAVE_SURPLUS.store(true, Relaxed);
                }
            }
        }
    }

    /// Before giving up on `allocate`, takes back what the GPU's pools hold idle or are about to.
    pub(crate) fn making_room<T, E: Into<Error>>(
        &self,
        gpu: &Gpu,
        allocate: impl Fn() -> std::result::Result<T, E>,
    ) -> Result<T> {
        allocate().or_else(|_| {
            for pool in self.pools.all().iter().filter(|pool| pool.gpu == gpu) {
                pool.wait_for_frees();
                pool.trim_to(0);
            }
            allocate().map_err(Into::into)
        })
    }
}
