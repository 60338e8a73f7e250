//! Which extensions there are, and the tables through which clients reach two of them.

use std::ffi::{CStr, c_char};

use platform::Handle;

use super::{executables as loader, images};
use crate::boundary::{Out, entry_points};
use crate::constants::*;
use crate::{Error, Result, Status};

pub const OF_SYSTEM: [u32; 3] = [HSA_EXTENSION_IMAGES, HSA_EXTENSION_AMD_PROFILER, HSA_EXTENSION_AMD_LOADER];

/// Each has a name, and the minor of its version 1.
const KNOWN: [(u32, &CStr, u16); 8] = [
    (HSA_EXTENSION_FINALIZER, c"HSA_EXTENSION_FINALIZER", 0),
    (HSA_EXTENSION_IMAGES, c"HSA_EXTENSION_IMAGES", 0),
    (HSA_EXTENSION_PERFORMANCE_COUNTERS, c"HSA_EXTENSION_PERFORMANCE_COUNTERS", 0),
    (HSA_EXTENSION_PROFILING_EVENTS, c"HSA_EXTENSION_PROFILING_EVENTS", 0),
    (HSA_EXTENSION_AMD_PROFILER, c"HSA_EXTENSION_AMD_PROFILER", 0),
    (HSA_EXTENSION_AMD_LOADER, c"HSA_EXTENSION_AMD_LOADER", 3),
    (HSA_EXTENSION_AMD_AQLPROFILE, c"HSA_EXTENSION_AMD_AQLPROFILE", 0),
    (HSA_EXTENSION_AMD_PC_SAMPLING, c"HSA_EXTENSION_AMD_PC_SAMPLING", 0),
];

fn known(extension: u16) -> Result<(&'static CStr, u16)> {
    let found = KNOWN.iter().find(|(number, ..)| *number == u32::from(extension));
    found.map(|&(_, name, minor)| (name, minor)).ok_or_else(|| Error::invalid("the extension is unknown"))
}

/// The newest minor of that major, if the extension is among those `offered`.
fn newest_minor(offered: &[u32], extension: u16, major: u16) -> Result<Option<u16>> {
    known(extension).map(|(_, minor)| (major == 1 && offered.contains(&extension.into())).then_some(minor))
}

fn answer(newest: Option<u16>, minor: Out<u16>, result: Out<bool>) -> Result {
    minor.set(newest.unwrap_or(0)).and_then(|()| result.set(newest.is_some()))
}

macro_rules! addresses {
    ($module:ident: $($function:ident)*) => {
        vec![$($module::$function as *const () as u64),*]
    };
}

/// Later minors only add entries at the end.
fn table(extension: u16, major: u16) -> Result<Vec<u64>> {
    match (extension.into(), major) {
        (HSA_EXTENSION_IMAGES, 1) => Ok(addresses!(images:
            hsa_ext_image_get_capability hsa_ext_image_data_get_info hsa_ext_image_create hsa_ext_image_destroy
            hsa_ext_image_copy hsa_ext_image_import hsa_ext_image_export hsa_ext_image_clear hsa_ext_sampler_create
            hsa_ext_sampler_destroy hsa_ext_image_get_capability_with_layout hsa_ext_image_data_get_info_with_layout
            hsa_ext_image_create_with_layout hsa_ext_sampler_create_v2
        )),
        (HSA_EXTENSION_AMD_LOADER, 1) => Ok(addresses!(loader:
            hsa_ven_amd_loader_query_host_address hsa_ven_amd_loader_query_segment_descriptors
            hsa_ven_amd_loader_query_executable hsa_ven_amd_loader_executable_iterate_loaded_code_objects
            hsa_ven_amd_loader_loaded_code_object_get_info
            hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size hsa_ven_amd_loader_iterate_executables
        )),
        _ => Err(Status::Failed.because("rosehip has no table for that extension and version")),
    }
}

entry_points!(
    fn hsa_extension_get_name(_: &Hsa, extension: u16, name: Out<*const c_char>) -> Result {
        name.set(known(extension)?.0.as_ptr())
    }

    fn hsa_system_extension_supported(_: &Hsa, extension: u16, major: u16, minor: u16, result: Out<bool>) -> Result {
        result.set(newest_minor(&OF_SYSTEM, extension, major)? >= Some(minor))
    }

    fn hsa_system_major_extension_supported(
        _: &Hsa,
        extension: u16,
        major: u16,
        minor: Out<u16>,
        result: Out<bool>,
    ) -> Result {
        answer(newest_minor(&OF_SYSTEM, extension, major)?, minor, result)
    }

    fn hsa_agent_extension_supported(
        hsa: &Hsa,
        extension: u16,
        agent: Handle,
        major: u16,
        minor: u16,
        result: Out<bool>,
    ) -> Result {
        result.set(newest_minor(&hsa.extensions(hsa.agent(agent)?), extension, major)? >= Some(minor))
    }

    fn hsa_agent_major_extension_supported(
        hsa: &Hsa,
        extension: u16,
        agent: Handle,
        major: u16,
        minor: Out<u16>,
        result: Out<bool>,
    ) -> Result {
        answer(newest_minor(&hsa.extensions(hsa.agent(agent)?), extension, major)?, minor, result)
    }

    fn hsa_system_get_extension_table(_: &Hsa, extension: u16, major: u16, minor: u16, entries: Out<u64>) -> Result {
        let lengths: &[usize] = if u32::from(extension) == HSA_EXTENSION_IMAGES { &[10] } else { &[3, 5, 6, 7] };
        let length =
            lengths.get(usize::from(minor)).ok_or_else(|| Status::Failed.because("the minor version is too new"))?;
        entries.set_list(table(extension, major)?.into_iter().take(*length))
    }

    fn hsa_system_get_major_extension_table(
        _: &Hsa,
        extension: u16,
        major: u16,
        bytes: usize,
        entries: Out<u64>,
    ) -> Result {
        crate::status::require(bytes != 0, "the table has no room")?;
        entries.set_list(table(extension, major)?.into_iter().take(bytes / size_of::<u64>()))
    }
);
