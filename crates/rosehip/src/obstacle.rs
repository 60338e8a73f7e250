//! Programs that cannot be made to see the emulated GPUs.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::{getgid, getuid};

use crate::executable::{self, Executable};

/// Why not, and what to do about it.
pub fn find(program: &OsStr) -> Option<&'static str> {
    let path = system::find_program(program)?;
    let bytes = executable::map(&path).ok()?;
    let file = Executable::parse(&bytes).ok()?;
    let has_hip = || file.section(".hip_fatbin").is_some() || file.mentions("hipMalloc");
    if gains_privileges(&path) {
        Some(
            "is setuid or setgid or has capabilities, so the loader ignores LD_LIBRARY_PATH for it. \
             Run a plain copy of it, or run rosehip as its owner",
        )
    } else if file.is_static && has_hip() {
        Some("is linked statically, so its HIP runtime cannot be replaced. Link it with the shared libamdhip64")
    } else {
        None
    }
}

fn gains_privileges(program: &Path) -> bool {
    let has_capabilities = rustix::fs::getxattr(program, "security.capability", &mut [0u8; 64]).is_ok();
    program.metadata().is_ok_and(|file| {
        file.mode() & libc::S_ISUID != 0 && file.uid() != getuid().as_raw()
            || file.mode() & libc::S_ISGID != 0 && file.gid() != getgid().as_raw()
            || has_capabilities && !getuid().is_root()
    })
}
