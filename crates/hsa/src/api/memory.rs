//! Pools and regions, allocations, locks, and what is known of a pointer.

use device::SharedBuffer;
use host::sanitizer::call_program;
use platform::Handle;

use super::{Visitor, agents, given, iterate};
use crate::agent::Agent;
use crate::boundary::{In, Out, entry_points};
use crate::constants::*;
use crate::memory::{FreeCallback, PointerInfo, Pool};
use crate::status::require;
use crate::{Error, Hsa, Result, Status};

type OnFree = Option<extern "C" fn(u64, u64)>;

fn lock(hsa: &Hsa, address: u64, size: u64, list: In<Handle>, count: i32, flags: u32, locked: Out<u64>) -> Result {
    require(count >= 0 && (count == 0) == list.is_null(), "the list of agents does not match its count")?;
    agents(hsa, list, count as u32)?;
    locked.fill(|| hsa.lock(address, size, flags).map(|()| address))
}

entry_points!(
    fn hsa_amd_agent_iterate_memory_pools(hsa: &Hsa, agent: Handle, visitor: Visitor, data: u64) -> Result {
        iterate(Pool::all_of(hsa.agent(agent)?).map(Pool::handle), visitor, data)
    }

    fn hsa_agent_iterate_regions(hsa: &Hsa, agent: Handle, visitor: Visitor, data: u64) -> Result {
        iterate(Pool::regions_of(hsa.agent(agent)?).map(Pool::handle), visitor, data)
    }

    fn hsa_amd_memory_pool_get_info(hsa: &Hsa, pool: Handle, attribute: u32, value: Out<u8>) -> Result {
        hsa.pool_info(hsa.pool(pool)?, attribute)?.write(value)
    }

    fn hsa_region_get_info(hsa: &Hsa, region: Handle, attribute: u32, value: Out<u8>) -> Result {
        hsa.region_info(hsa.region(region)?, attribute)?.write(value)
    }

    fn hsa_amd_agent_memory_pool_get_info(
        hsa: &Hsa,
        agent: Handle,
        pool: Handle,
        attribute: u32,
        value: Out<u8>,
    ) -> Result {
        hsa.link_info(hsa.agent(agent)?, hsa.pool(pool)?, attribute)?.write(value)
    }

    /// The flags ask for kinds of caching and of placement, which all memory here satisfies.
    fn hsa_amd_memory_pool_allocate(hsa: &Hsa, pool: Handle, size: u64, _flags: u32, address: Out<u64>) -> Result {
        address.fill(|| hsa.allocate(hsa.pool(pool)?, size))
    }

    fn hsa_memory_allocate(hsa: &Hsa, region: Handle, size: u64, address: Out<u64>) -> Result {
        address.fill(|| hsa.allocate(hsa.region(region)?, size))
    }

    fn hsa_amd_memory_pool_free(hsa: &Hsa, address: u64) -> Result {
        hsa.free(address)
    }

    fn hsa_amd_memory_pool_can_migrate(hsa: &Hsa, from: Handle, to: Handle, result: Out<bool>) -> Result {
        hsa.pool(from).and(hsa.pool(to)).and_then(|_| result.set(false))
    }

    fn hsa_amd_register_deallocation_callback(hsa: &Hsa, address: u64, function: OnFree, data: u64) -> Result {
        require(address != 0, "the address is null")?;
        hsa.call_at_free(FreeCallback { address, function: given(function)?, data })
    }

    fn hsa_amd_deregister_deallocation_callback(hsa: &Hsa, address: u64, function: OnFree) -> Result {
        hsa.cancel_call_at_free(address, given(function)? as usize)
    }

    fn hsa_amd_agents_allow_access(hsa: &Hsa, count: u32, list: In<Handle>, flags: In<u32>, address: u64) -> Result {
        require(count != 0 && flags.is_null(), "there are no agents, or the reserved flags are not null")?;
        hsa.allow_access(&agents(hsa, list, count)?, address)
    }

    /// Every agent sees the same memory at all times, so a new owner needs only access.
    fn hsa_memory_assign_agent(hsa: &Hsa, address: u64, agent: Handle, access: u32) -> Result {
        let is_known = (HSA_ACCESS_PERMISSION_RO..=HSA_ACCESS_PERMISSION_RW).contains(&access);
        require(address != 0 && is_known, "the address is null, or the access is unknown")?;
        hsa.agent(agent)?.gpu().map_or(Ok(()), |gpu| hsa.allow_access(&[Agent::Gpu(gpu)], address))
    }

    /// HSA defines this as a hint that changes no access.
    fn hsa_memory_register(_: &Hsa, address: u64, size: u64) -> Result {
        require(address == 0 || size != 0, "the size is 0")
    }

    fn hsa_memory_deregister(_: &Hsa, _address: u64, _size: u64) -> Result {
        Ok(())
    }

    fn hsa_amd_memory_lock(
        hsa: &Hsa,
        address: u64,
        size: u64,
        list: In<Handle>,
        count: i32,
        locked: Out<u64>,
    ) -> Result {
        lock(hsa, address, size, list, count, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, locked)
    }

    fn hsa_amd_memory_lock_to_pool(
        hsa: &Hsa,
        address: u64,
        size: u64,
        list: In<Handle>,
        count: i32,
        pool: Handle,
        _flags: u32,
        locked: Out<u64>,
    ) -> Result {
        let pool = hsa.pool(pool)?;
        Status::InvalidMemoryPool.unless(pool.owner == Agent::Cpu, "the pool is not the host's")?;
        lock(hsa, address, size, list, count, pool.flags, locked)
    }

    fn hsa_amd_memory_unlock(hsa: &Hsa, address: u64) -> Result {
        if address == 0 { Ok(()) } else { hsa.unlock(address) }
    }

    /// The struct starts with its size, which differs between releases.
    fn hsa_amd_pointer_info(
        hsa: &Hsa,
        address: u64,
        info: Out<u8>,
        allocate: Option<extern "C" fn(usize) -> Out<Handle>>,
        count: Out<u32>,
        accessors: Out<Out<Handle>>,
    ) -> Result {
        let size = info.cast::<u32>().input().get()?.min(size_of::<PointerInfo>() as u32);
        require(address != 0 && size != 0, "the address is null, or the struct's size is 0")?;
        let (mut found, agents) = hsa.describe(address);
        found.size = size;
        info.set_list(bytemuck::bytes_of(&found)[..size as usize].iter().copied())?;
        let Some(allocate) = allocate.filter(|_| !count.is_null() && !accessors.is_null()) else { return Ok(()) };
        let list = call_program(|| allocate(size_of::<Handle>() * agents.len().max(1)));
        Status::OutOfResources.unless(!list.is_null(), "the client's allocator has failed")?;
        list.set_list(agents.iter().map(|agent| agent.handle()))?;
        count.set(agents.len() as u32).and(accessors.set(list))
    }

    fn hsa_amd_pointer_info_set_userdata(hsa: &Hsa, address: u64, data: u64) -> Result {
        hsa.set_user_data(address, data)
    }

    fn hsa_amd_ipc_memory_create(hsa: &Hsa, address: u64, size: u64, handle: Out<[u64; 4]>) -> Result {
        handle.fill(|| Ok(hsa.share(address, size)?.0))
    }

    fn hsa_amd_ipc_memory_attach(
        hsa: &Hsa,
        handle: In<[u64; 4]>,
        size: u64,
        count: u32,
        list: In<Handle>,
        address: Out<u64>,
    ) -> Result {
        let gpu = agents(hsa, list, count)?.into_iter().find_map(Agent::gpu).unwrap_or(&hsa.gpus[0]);
        address.fill(|| hsa.attach(gpu, &SharedBuffer(handle.get()?), size))
    }

    fn hsa_amd_ipc_memory_detach(hsa: &Hsa, address: u64) -> Result {
        hsa.detach(address)
    }

    fn hsa_amd_svm_attributes_set(hsa: &Hsa, address: u64, size: u64, pairs: In<[u64; 2]>, count: usize) -> Result {
        hsa.set_svm_attributes(address, size, pairs.list(count)?)
    }

    fn hsa_amd_svm_attributes_get(hsa: &Hsa, address: u64, size: u64, pairs: Out<[u64; 2]>, count: usize) -> Result {
        let answers = hsa.svm_attributes(address, size, pairs.input().list(count)?)?;
        if answers.is_empty() { Ok(()) } else { pairs.set_list(answers) }
    }

    fn hsa_amd_agent_set_async_scratch_limit(hsa: &Hsa, agent: Handle, _bytes: u64) -> Result {
        hsa.gpu(agent).and(Err(Error::invalid("no scratch is reclaimed here, so there is no such limit")))
    }
);
