//! The variables that lead a program, and its children, to our libraries, our stand-ins and the SDK.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use settings::{Replace, Settings};

use crate::rocm::{self, Rocm};
use crate::{amds_libraries, installation, stand_in};

/// The modules for the loader read it.
const LIBRARIES_VARIABLE: &str = "ROSEHIP_LIBRARIES";
const DEFAULT_PATH: &str = "/usr/bin:/bin";
/// Where GCC and clang look after all that their command lines name.
const SEARCHED_BY_COMPILERS: [(&str, &str); 3] =
    [("C_INCLUDE_PATH", "include"), ("CPLUS_INCLUDE_PATH", "include"), ("LIBRARY_PATH", "lib")];
/// RCCL refuses an MI300 whose firmware it cannot check, unless this is set.
const FOR_RCCL: (&str, &str) = ("HSA_NO_SCRATCH_RECLAIM", "1");
/// LLVM's OpenMP would otherwise reuse small buffers without freeing them, which hides bugs from the checker.
const FOR_CHECKING_OPENMP: (&str, &str) = ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
/// AddressSanitizer refuses to start behind a preloaded library. That library says the same itself, but a program's own
/// defaults would hide it.
const FOR_ADDRESS_SANITIZER: &str = "verify_asan_link_order=0";

pub fn set_up(command: &mut Command, installation: &Path, settings: &Settings) -> Result<()> {
    command.envs(variables(installation, settings)?);
    Ok(())
}

/// What rosehip replaces comes first in each list. The SDK comes last, so that it hides nothing of the user's.
pub fn variables(installation: &Path, settings: &Settings) -> Result<Vec<(&'static str, OsString)>> {
    let libraries =
        installation.join(installation::libraries_for(settings.replace, amds_libraries::hip_major(installation)));
    let mut variables =
        vec![(stand_in::LAUNCHER_VARIABLE, env::current_exe()?.into()), (LIBRARIES_VARIABLE, libraries.clone().into())];
    let (mut more_programs, mut more_libraries) = (Vec::new(), Vec::new());
    let rocm_path = match rocm::for_programs(installation, settings.replace) {
        Rocm::Users(mirror) => mirror,
        Rocm::Bare(folder) => Some(folder),
        Rocm::Ours { root, mirror } => {
            more_programs = vec![root.join("bin"), installation.join(installation::ON_DEMAND)];
            more_libraries.extend((settings.replace == Replace::Hsa).then(|| root.join(sdk::AMDS_HIP)));
            more_libraries.push(mirror.join("lib"));
            variables.extend(SEARCHED_BY_COMPILERS.map(|(name, folder)| list(name, None, &[mirror.join(folder)])));
            variables.extend(defaults_for_sdk(&root));
            Some(mirror)
        }
    };
    variables.extend(rocm_path.map(|folder| ("ROCM_PATH", folder.into())));
    let missing = installation::IF_MISSING.iter().filter(|name| !amds_libraries::has(name, installation));
    more_libraries.extend(missing.map(|name| libraries.join("if-missing").join(name)));
    variables.push(list("LD_LIBRARY_PATH", Some(libraries), &more_libraries));
    variables.push(list("PATH", Some(installation.join("bin")), &more_programs));
    variables.push(("LD_PRELOAD", preloads(installation)));
    variables.push(list("ASAN_OPTIONS", Some(FOR_ADDRESS_SANITIZER.into()), &[]));
    let defaults = [FOR_RCCL].into_iter().chain(settings.tools.checks.any().then_some(FOR_CHECKING_OPENMP));
    variables
        .extend(defaults.filter(|(name, _)| env::var_os(name).is_none()).map(|(name, value)| (name, value.into())));
    Ok(variables)
}

/// The user's come first, as sanitizers demand. Ours takes the place of one from a launcher further up.
fn preloads(installation: &Path) -> OsString {
    let path = installation.join("lib").join(installation::PRELOADED);
    // The list is split at spaces too. A bare name is found through LD_LIBRARY_PATH.
    let ours = if path.as_os_str().as_bytes().contains(&b' ') { installation::PRELOADED.as_ref() } else { &*path };
    let inherited = env::var_os("LD_PRELOAD").unwrap_or_default();
    let others = inherited.as_bytes().split(|byte| b": ".contains(byte)).map(OsStr::from_bytes);
    let others = others.filter(|other| !other.is_empty() && !Path::new(other).ends_with(installation::PRELOADED));
    others.chain([ours.as_os_str()]).collect::<Vec<_>>().join(OsStr::new(":"))
}

/// What the installed parts of the SDK need in order to work here, unless the user has chosen otherwise.
fn defaults_for_sdk(root: &Path) -> impl Iterator<Item = (&'static str, OsString)> {
    let defaults = [
        // comgr finds clang's own headers, such as stddef.h, by it.
        ("llvm", "LLVM_PATH", root.join("llvm").into()),
        // OpenCL's loader finds AMD's implementation by it.
        (sdk::OPENCL_VENDORS, "OCL_ICD_VENDORS", root.join(sdk::OPENCL_VENDORS).into()),
        // Debian's MIOpen lacks its assembly kernels, and fails a convolution for which it picks one.
        ("lib/libMIOpen.so", "MIOPEN_DEBUG_GCN_ASM_KERNELS", "0".into()),
        ("lib/libMIOpen.so", "MIOPEN_DEBUG_CONV_WINOGRAD", "0".into()),
    ];
    (defaults.into_iter())
        .filter(|(part, name, _)| env::var_os(name).is_none() && root.join(part).exists())
        .map(|(_, name, value)| (name, value))
}

/// The inherited list between the given folders. Setting it up a second time changes nothing.
fn list(name: &'static str, first: Option<PathBuf>, last: &[PathBuf]) -> (&'static str, OsString) {
    let inherited = env::var_os(name).or_else(|| (name == "PATH").then(|| DEFAULT_PATH.into()));
    // An empty element would stand for the working directory.
    let inherited = inherited.filter(|list| !list.is_empty());
    let others = inherited
        .iter()
        .flat_map(env::split_paths)
        .filter(|other| Some(other) != first.as_ref() && !last.contains(other));
    let folders: Vec<_> = first.iter().cloned().chain(others).chain(last.iter().cloned()).map(OsString::from).collect();
    (name, folders.join(OsStr::new(":")))
}
