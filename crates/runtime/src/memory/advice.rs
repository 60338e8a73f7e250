//! Hints about managed memory. They move nothing, but programs can read them back page by page.

use std::ops::Range;

use platform::memory::PageMap;

use super::Kind;
use crate::{Error, Result, Runtime, Status, require};

pub const HOST_ORDINAL: i32 = abi::hipCpuDeviceId;
pub const NO_ORDINAL: i32 = abi::hipInvalidDeviceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    pub is_read_mostly: bool,
    pub preferred_location: Option<i32>,
    pub last_prefetch_location: Option<i32>,
    /// `None` where pages disagree.
    pub is_coarse_grained: Option<bool>,
    /// Bit 0 is the host, and the GPUs follow.
    accessors: u128,
}

pub type AdviceMap = PageMap<Advice>;

impl Default for Advice {
    fn default() -> Self {
        let (is_read_mostly, preferred_location, last_prefetch_location, accessors) = Default::default();
        Self { is_read_mostly, preferred_location, last_prefetch_location, is_coarse_grained: Some(false), accessors }
    }
}

impl Advice {
    /// The GPUs in order, and then the host.
    pub fn accessors(self) -> impl Iterator<Item = i32> {
        (0..127).chain([HOST_ORDINAL]).filter(move |ordinal| self.accessors >> (ordinal + 1) & 1 == 1)
    }

    /// What holds of both.
    fn common(self, other: Self) -> Self {
        fn same<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            if one == other { one } else { None }
        }
        Self {
            is_read_mostly: self.is_read_mostly && other.is_read_mostly,
            preferred_location: same(self.preferred_location, other.preferred_location),
            last_prefetch_location: same(self.last_prefetch_location, other.last_prefetch_location),
            is_coarse_grained: same(self.is_coarse_grained, other.is_coarse_grained),
            accessors: self.accessors & other.accessors,
        }
    }
}

impl Runtime {
    /// `advice` is a `hipMemoryAdvise`.
    pub fn advise(&self, address: u64, size: u64, advice: u32, ordinal: i32) -> Result {
        self.forbid_in_capture_since_hip_7()?;
        let concerns_device = !matches!(advice, abi::hipMemAdviseSetReadMostly | abi::hipMemAdviseUnsetReadMostly);
        let bit = if concerns_device { 1 << (self.check_location(ordinal)? + 1) } else { 0 };
        let addresses = self.advisable(address, size)?;
        let stays_put = self.allocation(address).is_some_and(|it| !it.is_managed() && !it.is_on_host());
        require(!stays_put, "the memory is not managed")?;
        let change: &dyn Fn(&mut Advice) = match advice {
            abi::hipMemAdviseSetReadMostly => &|it| it.is_read_mostly = true,
            abi::hipMemAdviseUnsetReadMostly => &|it| it.is_read_mostly = false,
            abi::hipMemAdviseSetPreferredLocation => &|it| it.preferred_location = Some(ordinal),
            abi::hipMemAdviseUnsetPreferredLocation => &|it| it.preferred_location = None,
            abi::hipMemAdviseSetAccessedBy => &|it| it.accessors |= bit,
            abi::hipMemAdviseUnsetAccessedBy => &|it| it.accessors &= !bit,
            abi::hipMemAdviseSetCoarseGrain => &|it| it.is_coarse_grained = Some(true),
            abi::hipMemAdviseUnsetCoarseGrain => &|it| it.is_coarse_grained = Some(false),
            _ => return Err(Error::invalid("the advice is unknown")),
        };
        self.advice.lock().change(addresses, change);
        Ok(())
    }

    pub fn prefetch(&self, address: u64, size: u64, ordinal: i32) -> Result {
        let addresses = self.advisable(address, size)?;
        self.check_location(ordinal)?;
        let is_reachable = ordinal == HOST_ORDINAL
            || self.allocation(address).is_some()
            || self.gpu(ordinal)?.reaches_pageable_memory();
        Status::NotSupported.unless(is_reachable, "the GPU cannot reach pageable memory")?;
        self.advice.lock().change(addresses, |advice| advice.last_prefetch_location = Some(ordinal));
        Ok(())
    }

    /// Discarded memory has no particular contents, so it keeps those that it has.
    pub fn discard(&self, address: u64, size: u64) -> Result {
        self.advisable(address, size)?;
        require(self.allocation(address).is_none_or(|it| it.is_managed()), "the memory is not managed")?;
        Status::NotSupported
            .unless(self.configuration().target.xnack, "discarding needs XNACK, which HSA_XNACK=1 turns on")
    }

    /// What holds of every page in the range.
    pub fn advice(&self, address: u64, size: u64) -> Result<Advice> {
        require(size != 0, "the size is 0")?;
        if self.allocation(address).is_none() && self.current_gpu().reaches_pageable_memory() {
            return self.advisable(address, size).map(|addresses| self.advice.lock().over(addresses, Advice::common));
        }
        let allocation = self.known_range(address, size)?;
        let mut advice = self.advice.lock().over(address..address + size, Advice::common);
        match allocation.kind {
            _ if allocation.keeps_advice() => {}
            Kind::Pinned => advice.is_coarse_grained = Some(allocation.flags & abi::hipHostMallocNonCoherent != 0),
            _ => advice.is_coarse_grained = Some(allocation.flags & abi::hipDeviceMallocFinegrained == 0),
        }
        Ok(advice)
    }

    fn check_location(&self, ordinal: i32) -> Result<i32> {
        if ordinal == HOST_ORDINAL { Ok(ordinal) } else { Ok(self.gpu(ordinal)?.ordinal()) }
    }

    fn advisable(&self, address: u64, size: u64) -> Result<Range<u64>> {
        require(address != 0 && size != 0, "the address is null or the size is 0")?;
        let end = address.checked_add(size).ok_or_else(|| Error::invalid("the size is absurd"))?;
        if self.allocation(address).is_some() || !self.device().mappings().is_pageable(address..end) {
            self.known_range(address, size)?;
        }
        Ok(address..end)
    }
}
