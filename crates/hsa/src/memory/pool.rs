//! Memory pools. HSA's older regions are the same objects.

use device::{PAGE, Placement};
use platform::Handle;

use crate::agent::{Agent, Part};
use crate::boundary::Answer;
use crate::constants::*;
use crate::{Error, Hsa, Result, Status};

pub const FINE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
pub const COARSE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
const KERNARG: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT | FINE;
const EXTENDED: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED;
/// LDS has no flags.
const GROUP: u32 = 0;

/// The flags of each pool, in the order of AMD's runtime.
const OF_CPU: [u32; 4] = [FINE, EXTENDED, KERNARG, COARSE];
const OF_GPU: [u32; 4] = [COARSE, EXTENDED, FINE, GROUP];

/// The NUMA distance of one hop over PCI Express.
const HOP: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Pool {
    pub owner: Agent,
    pub flags: u32,
}

fn flags_of(owner: Agent) -> [u32; 4] {
    if owner == Agent::Cpu { OF_CPU } else { OF_GPU }
}

impl Pool {
    pub fn all_of(owner: Agent) -> impl Iterator<Item = Self> {
        flags_of(owner).into_iter().map(move |flags| Self { owner, flags })
    }

    /// A GPU's regions include the host's memory that is coherent with it.
    pub fn regions_of(agent: Agent) -> impl Iterator<Item = Self> {
        let of_host = Self::all_of(Agent::Cpu).filter(move |pool| agent != Agent::Cpu && pool.flags & FINE != 0);
        Self::all_of(agent)
            .filter(move |pool| agent == Agent::Cpu || [COARSE, GROUP].contains(&pool.flags))
            .chain(of_host)
    }

    pub fn handle(self) -> Handle {
        self.owner.handle_of(Part::Pool, Self::all_of(self.owner).position(|pool| pool == self).unwrap_or(0))
    }

    pub fn is_global(self) -> bool {
        self.flags != GROUP
    }

    pub fn placement(self) -> Placement {
        if self.owner == Agent::Cpu { Placement::Pinned } else { Placement::Device }
    }
}

impl Hsa {
    pub fn pool(&self, handle: Handle) -> Result<Pool> {
        let found = self.part(handle, Part::Pool).and_then(|(owner, index)| Pool::all_of(owner).nth(index));
        found.ok_or_else(|| Status::InvalidMemoryPool.because(format!("{handle:#x} is not a memory pool")))
    }

    pub fn region(&self, handle: Handle) -> Result<Pool> {
        self.pool(handle).map_err(|_| Status::InvalidRegion.because(format!("{handle:#x} is not a region")))
    }

    pub fn pool_bytes(&self, pool: Pool) -> u64 {
        match pool.owner {
            Agent::Cpu => self.platform.configuration.host_memory / PAGE * PAGE,
            Agent::Gpu(gpu) if pool.is_global() => gpu.total_bytes(),
            Agent::Gpu(gpu) => gpu.model().multiprocessor.lds_bytes_per_workgroup.into(),
        }
    }

    /// An `hsa_amd_memory_pool_access_t`.
    pub fn pool_access(&self, agent: Agent, pool: Pool) -> u32 {
        let is_closed = agent == Agent::Cpu && !self.platform.device.is_open_to_host();
        match pool.owner {
            owner if owner == agent => HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT,
            _ if is_closed || !pool.is_global() => HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED,
            _ => HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT,
        }
    }

    pub fn pool_info(&self, pool: Pool, attribute: u32) -> Result<Answer> {
        let if_global = |bytes: u64| Answer::of(if pool.is_global() { bytes } else { 0 });
        let is_on_host = pool.owner == Agent::Cpu;
        Ok(match attribute {
            HSA_AMD_MEMORY_POOL_INFO_SEGMENT => {
                Answer::of(if pool.is_global() { HSA_AMD_SEGMENT_GLOBAL } else { HSA_AMD_SEGMENT_GROUP })
            }
            HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS => Answer::of(pool.flags),
            HSA_AMD_MEMORY_POOL_INFO_SIZE => Answer::of(self.pool_bytes(pool)),
            HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE => if_global(self.pool_bytes(pool)),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED => Answer::of(pool.is_global()),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE | HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT => {
                if_global(PAGE)
            }
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE => {
                if_global(if is_on_host { PAGE } else { self.platform.device.mappings().granularity() })
            }
            HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL => Answer::of(is_on_host),
            HSA_AMD_MEMORY_POOL_INFO_LOCATION if pool.is_global() => {
                Answer::of(if is_on_host { HSA_AMD_MEMORY_POOL_LOCATION_CPU } else { HSA_AMD_MEMORY_POOL_LOCATION_GPU })
            }
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }

    pub fn region_info(&self, region: Pool, attribute: u32) -> Result<Answer> {
        let of_gpu =
            |number: fn(&target::Gpu) -> u32| Answer::of(region.owner.gpu().map_or(0, |it| number(it.model())));
        Ok(match attribute {
            HSA_REGION_INFO_ALLOC_MAX_SIZE => self.pool_info(region, HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE)?,
            HSA_REGION_INFO_ALLOC_MAX_PRIVATE_WORKGROUP_SIZE => Answer::of(0u32),
            HSA_AMD_REGION_INFO_HOST_ACCESSIBLE => Answer::of(region.owner == Agent::Cpu),
            HSA_AMD_REGION_INFO_BASE => Answer::of(0u64),
            HSA_AMD_REGION_INFO_BUS_WIDTH => of_gpu(|model| model.memory_bus_bits),
            HSA_AMD_REGION_INFO_MAX_CLOCK_FREQUENCY => of_gpu(|model| model.memory_clock_mhz),
            // These have the same numbers as a pool's.
            ..=HSA_REGION_INFO_RUNTIME_ALLOC_ALIGNMENT => self.pool_info(region, attribute)?,
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }

    pub fn link_info(&self, agent: Agent, pool: Pool, attribute: u32) -> Result<Answer> {
        let (access, hardware) = (self.pool_access(agent, pool), self.platform.configuration.hardware);
        let is_linked = access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
        let has_atomics = match (agent.gpu(), pool.owner.gpu()) {
            (Some(gpu), Some(peer)) => hardware.has_peer_atomics(gpu.slot(), peer.slot()),
            (gpu, owner) => gpu.or(owner).is_some_and(|gpu| hardware.has_host_atomics(gpu.slot())),
        };
        Ok(match attribute {
            HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS => Answer::of(access),
            HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS => Answer::of(u32::from(is_linked)),
            HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO if is_linked => {
                // Two latencies and two bandwidths, which are unknown, and then three booleans.
                let abilities = u32::from_le_bytes([has_atomics.into(), has_atomics.into(), 0, 0]);
                Answer::of([0, 0, 0, 0, abilities, HSA_AMD_LINK_INFO_TYPE_PCIE, HOP])
            }
            HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO => Answer::letters(""),
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }
}
