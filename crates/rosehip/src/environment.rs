//! The variables that lead a program, and its children, to our libraries and stand-ins.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{rocm, stand_in};

/// The redirector reads it.
const LIBRARIES_VARIABLE: &str = "ROSEHIP_LIBRARIES";
const DEFAULT_PATH: &str = "/usr/bin:/bin";

pub fn set_up(command: &mut Command, installation: &Path) -> Result<()> {
    let libraries = installation.join("lib");
    command
        .env(stand_in::LAUNCHER_VARIABLE, env::current_exe()?)
        .env(LIBRARIES_VARIABLE, &libraries)
        .env("LD_LIBRARY_PATH", prepended(&libraries, env::var_os("LD_LIBRARY_PATH")))
        .env("PATH", prepended(&installation.join("bin"), env::var_os("PATH").or(Some(DEFAULT_PATH.into()))))
        .envs(rocm::path_for_programs(installation).map(|folder| ("ROCM_PATH", folder)));
    Ok(())
}

/// An empty element would stand for the working directory.
fn prepended(folder: &Path, list: Option<OsString>) -> OsString {
    match list.filter(|list| !list.is_empty()) {
        Some(list) => [folder.as_os_str(), &list].join(OsStr::new(":")),
        None => folder.into(),
    }
}
