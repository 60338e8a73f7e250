//! The variables that lead a program, and its children, to our libraries, our stand-ins and the SDK.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::rocm::{self, Rocm};
use crate::{installation, stand_in};

/// The redirector reads it.
const LIBRARIES_VARIABLE: &str = "ROSEHIP_LIBRARIES";
const DEFAULT_PATH: &str = "/usr/bin:/bin";
/// Where GCC and clang look after all that their command lines name.
const SEARCHED_BY_COMPILERS: [(&str, &str); 3] =
    [("C_INCLUDE_PATH", "include"), ("CPLUS_INCLUDE_PATH", "include"), ("LIBRARY_PATH", "lib")];

pub fn set_up(command: &mut Command, installation: &Path) -> Result<()> {
    command.envs(variables(installation)?);
    Ok(())
}

/// What rosehip replaces comes first in each list. The SDK comes last, so that it hides nothing of the user's.
pub fn variables(installation: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let libraries = installation.join("lib");
    let mut variables =
        vec![(stand_in::LAUNCHER_VARIABLE, env::current_exe()?.into()), (LIBRARIES_VARIABLE, libraries.clone().into())];
    let (mut more_programs, mut more_libraries) = (Vec::new(), Vec::new());
    let rocm_path = match rocm::for_programs(installation) {
        Rocm::Users(mirror) => mirror,
        Rocm::Bare(folder) => Some(folder),
        Rocm::Ours { root, mirror } => {
            more_programs = vec![root.join("bin"), installation.join(installation::ON_DEMAND)];
            more_libraries = vec![mirror.join("lib")];
            variables.extend(SEARCHED_BY_COMPILERS.map(|(name, folder)| list(name, None, &[mirror.join(folder)])));
            variables.extend(defaults_for_sdk(&root));
            Some(mirror)
        }
    };
    variables.extend(rocm_path.map(|folder| ("ROCM_PATH", folder.into())));
    variables.push(list("LD_LIBRARY_PATH", Some(libraries), &more_libraries));
    variables.push(list("PATH", Some(installation.join("bin")), &more_programs));
    Ok(variables)
}

/// What the installed parts of the SDK need in order to work here, unless the user has chosen otherwise.
fn defaults_for_sdk(root: &Path) -> impl Iterator<Item = (&'static str, OsString)> {
    let defaults = [
        // comgr finds clang's own headers, such as stddef.h, by it.
        ("llvm", "LLVM_PATH", root.join("llvm").into()),
        // RCCL then asks our stand-in for the GPUs, where it would read /sys/class/kfd.
        ("lib/librccl.so", "RCCL_USE_ROCM_SMI_LIB", "1".into()),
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
