//! Starting and stopping, and what there is: the system, its agents, their instruction sets and their caches.

use std::ffi::c_char;

use platform::Handle;

use super::{Visitor, given, iterate};
use crate::agent::{Agent, Part, extension_mask};
use crate::boundary::{Answer, Code, Out, Text, c_name, cross, entry_points};
use crate::constants::*;
use crate::faults::{Event, EventHandler};
use crate::status::require;
use crate::{Error, Hsa, Status, clock};

/// That of AMD's extensions in ROCm 7.2.
const INTERFACE_VERSION: [u16; 2] = [1, 15];

#[unsafe(export_name = "rosehip_hsa_init")]
extern "C" fn hsa_init() -> Code {
    if Hsa::join() { Code(0) } else { cross(c_name!(hsa_init), &Vec::new, &Hsa::start) }
}

#[unsafe(export_name = "rosehip_hsa_shut_down")]
extern "C" fn hsa_shut_down() -> Code {
    if Hsa::leave() { Code(0) } else { cross(c_name!(hsa_shut_down), &Vec::new, &|| Hsa::running()?.stop()) }
}

#[unsafe(export_name = "rosehip_hsa_status_string")]
extern "C" fn hsa_status_string(status: u32, text: Out<*const c_char>) -> Code {
    let find = || {
        Status::of_code(status).map(|(_, text)| text.as_ptr()).ok_or_else(|| Error::invalid("the status is unknown"))
    };
    cross(c_name!(hsa_status_string), &|| vec![status.to_string()], &|| text.fill(find))
}

fn check_profile(profile: u32) -> crate::Result {
    require(profile <= HSA_PROFILE_FULL, "the profile is unknown")
}

entry_points!(
    fn hsa_system_get_info(hsa: &Hsa, attribute: u32, value: Out<u8>) -> Result {
        match attribute {
            HSA_SYSTEM_INFO_VERSION_MAJOR | HSA_SYSTEM_INFO_VERSION_MINOR => Answer::of(1u16),
            HSA_SYSTEM_INFO_TIMESTAMP => Answer::of(clock::to_system_ticks(clock::agent_now())),
            HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY => Answer::of(clock::SYSTEM_FREQUENCY),
            HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT => Answer::of(u64::MAX),
            HSA_SYSTEM_INFO_ENDIANNESS => Answer::of(HSA_ENDIANNESS_LITTLE),
            HSA_SYSTEM_INFO_MACHINE_MODEL => Answer::of(HSA_MACHINE_MODEL_LARGE),
            HSA_SYSTEM_INFO_EXTENSIONS => Answer::of(extension_mask(&super::extensions::OF_SYSTEM)),
            HSA_AMD_SYSTEM_INFO_BUILD_VERSION => {
                Answer::of(concat!("rosehip ", env!("CARGO_PKG_VERSION"), "\0").as_ptr() as u64)
            }
            HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED => Answer::of(hsa.has_svm()),
            HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT => {
                Answer::of(hsa.gpus.iter().all(|gpu| gpu.reaches_pageable_memory()))
            }
            HSA_AMD_SYSTEM_INFO_XNACK_ENABLED => Answer::of(hsa.target().xnack),
            HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED | HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED => Answer::of(false),
            HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED => Answer::of(true),
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR => Answer::of(INTERFACE_VERSION[0]),
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR => Answer::of(INTERFACE_VERSION[1]),
            _ => return Err(Error::unknown_attribute(attribute)),
        }
        .write(value)
    }

    fn hsa_amd_register_system_event_handler(
        hsa: &Hsa,
        function: Option<extern "C" fn(&Event, u64) -> u32>,
        data: u64,
    ) -> Result {
        hsa.event_handlers.lock().push(EventHandler { function: given(function)?, data });
        Ok(())
    }

    fn hsa_iterate_agents(hsa: &Hsa, visitor: Visitor, data: u64) -> Result {
        iterate(hsa.agents().map(Agent::handle), visitor, data)
    }

    fn hsa_agent_get_info(hsa: &Hsa, agent: Handle, attribute: u32, value: Out<u8>) -> Result {
        hsa.agent_info(hsa.agent(agent)?, attribute)?.write(value)
    }

    /// No floating-point exception stops a kernel.
    fn hsa_agent_get_exception_policies(hsa: &Hsa, agent: Handle, profile: u32, mask: Out<u16>) -> Result {
        hsa.agent(agent).and(check_profile(profile)).and_then(|()| mask.set(0))
    }

    fn hsa_amd_coherency_get_type(hsa: &Hsa, agent: Handle, kind: Out<u32>) -> Result {
        hsa.gpu(agent).and_then(|_| kind.set(HSA_AMD_COHERENCY_TYPE_COHERENT))
    }

    /// Memory is always coherent, which is all that either type promises.
    fn hsa_amd_coherency_set_type(hsa: &Hsa, agent: Handle, kind: u32) -> Result {
        hsa.gpu(agent).and(require(kind <= HSA_AMD_COHERENCY_TYPE_NONCOHERENT, "the type is unknown"))
    }

    fn hsa_agent_iterate_caches(hsa: &Hsa, agent: Handle, visitor: Visitor, data: u64) -> Result {
        let agent = hsa.agent(agent)?;
        iterate((0..agent.caches().len()).map(|index| agent.handle_of(Part::Cache, index)), visitor, data)
    }

    fn hsa_cache_get_info(hsa: &Hsa, cache: Handle, attribute: u32, value: Out<u8>) -> Result {
        let found = hsa
            .part(cache, Part::Cache)
            .and_then(|(agent, index)| Some((index as u8 + 1, *agent.caches().get(index)?)));
        let (level, bytes) = found.ok_or_else(|| Status::InvalidCache.because(format!("{cache:#x} is not a cache")))?;
        let name = format!("{} L{level}", hsa.target().gpu.name);
        match attribute {
            HSA_CACHE_INFO_NAME_LENGTH => Answer::of(name.len() as u32),
            HSA_CACHE_INFO_NAME => Answer::text(&name, name.len() + 1),
            HSA_CACHE_INFO_LEVEL => Answer::of(level),
            HSA_CACHE_INFO_SIZE => Answer::of(bytes),
            _ => return Err(Error::unknown_attribute(attribute)),
        }
        .write(value)
    }

    /// LLVM 19's OpenMP believes the last that it is shown, and HIP before 6.3 refuses a second. So the generic kind is
    /// listed only for a program that has such code.
    fn hsa_agent_iterate_isas(hsa: &Hsa, agent: Handle, visitor: Visitor, data: u64) -> Result {
        let isas = hsa.agent(agent)?.gpu().map_or_else(Vec::new, |_| hsa.isas());
        let listed = 1 + usize::from(hsa.has_generic_code());
        iterate(isas.into_iter().take(listed).map(|(handle, _)| handle), visitor, data)
    }

    fn hsa_isa_from_name(hsa: &Hsa, name: Text, isa: Out<Handle>) -> Result {
        isa.fill(|| hsa.isa_named(&name.name()?))
    }

    fn hsa_isa_get_info(hsa: &Hsa, isa: Handle, attribute: u32, index: u32, value: Out<u8>) -> Result {
        Status::InvalidIndex.unless(index == 0, "there is only one calling convention")?;
        hsa.isa_info(&hsa.isa(isa)?, attribute)?.write(value)
    }

    fn hsa_isa_get_info_alt(hsa: &Hsa, isa: Handle, attribute: u32, value: Out<u8>) -> Result {
        hsa.isa_info(&hsa.isa(isa)?, attribute)?.write(value)
    }

    fn hsa_isa_get_exception_policies(hsa: &Hsa, isa: Handle, profile: u32, mask: Out<u16>) -> Result {
        hsa.isa(isa).and(check_profile(profile)).and_then(|()| mask.set(0))
    }

    fn hsa_isa_get_round_method(hsa: &Hsa, isa: Handle, float: u32, flushing: u32, method: Out<u32>) -> Result {
        hsa.isa(isa)?;
        let is_known = [HSA_FP_TYPE_16, HSA_FP_TYPE_32, HSA_FP_TYPE_64].contains(&float)
            && [HSA_FLUSH_MODE_FTZ, HSA_FLUSH_MODE_NON_FTZ].contains(&flushing);
        require(is_known, "the type or the mode is unknown").and_then(|()| method.set(HSA_ROUND_METHOD_SINGLE))
    }

    fn hsa_isa_compatible(hsa: &Hsa, of_code: Handle, of_agent: Handle, result: Out<bool>) -> Result {
        let (code, agent) = (hsa.isa(of_code)?, hsa.isa(of_agent)?);
        result.set(code == agent || agent == hsa.target().id())
    }

    fn hsa_isa_iterate_wavefronts(hsa: &Hsa, isa: Handle, visitor: Visitor, data: u64) -> Result {
        hsa.isa(isa).and_then(|_| iterate([Agent::Cpu.handle_of(Part::Wavefront, 0)], visitor, data))
    }

    fn hsa_wavefront_get_info(hsa: &Hsa, wavefront: Handle, attribute: u32, value: Out<u32>) -> Result {
        Status::InvalidWavefront
            .unless(wavefront == Agent::Cpu.handle_of(Part::Wavefront, 0), "it is not a wavefront")?;
        require(attribute == HSA_WAVEFRONT_INFO_SIZE, "the attribute is unknown")?;
        value.set(hsa.target().gpu.wave_size().lanes() as u32)
    }
);
