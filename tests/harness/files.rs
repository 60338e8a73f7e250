//! What surrounds a HIP program: scripts, and host programs and libraries in C.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::build::cached;

/// `flags` follow the source.
pub fn compile_c(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let file = cached("source.c", source, |path| fs::write(path, source).unwrap());
    cached(name, (source, flags), |output| {
        let status = Command::new("gcc").arg(&file).args(flags).arg("-o").arg(output).status().expect("gcc starts");
        assert!(status.success(), "{name} does not compile");
    })
}

/// Makes the folders that lead to it too.
pub fn write_script(path: &Path, body: &str) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    path.into()
}
