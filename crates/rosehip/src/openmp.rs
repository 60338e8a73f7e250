//! Programs that offload with OpenMP.

use std::env;
use std::process::Command;

use crate::executable::{self, Executable};

const VARIABLE: &str = "OMP_TARGET_OFFLOAD";

/// If the GPU cannot run its code, OpenMP runs it on the host without a word, and the program passes. Other programs are
/// left alone, since gcc's runtime would then refuse target regions that were never meant for a GPU.
pub fn forbid_fallback(command: &mut Command) {
    let bytes = system::find_program(command.get_program()).and_then(|path| executable::map(&path).ok());
    if env::var_os(VARIABLE).is_none()
        && bytes.is_some_and(|bytes| Executable::parse(&bytes).is_ok_and(|it| it.offloads()))
    {
        command.env(VARIABLE, "mandatory");
    }
}
