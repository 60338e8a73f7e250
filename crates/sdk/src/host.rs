//! What this machine has of the C and C++ libraries, which decides what the SDK must bring.

use std::ffi::CStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::catalogue::{LIBSTDCXX, SYSROOT};

const OLDEST_GLIBC: [u32; 2] = [2, 36];
const LIBRARY_FOLDERS: [&str; 5] =
    ["/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib"];

pub fn check_glibc() -> Result<()> {
    // SAFETY: the function takes nothing, and returns a constant C string.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    let [major, minor] = OLDEST_GLIBC;
    ensure!(
        numbers(&version).ge(OLDEST_GLIBC),
        "the SDK needs glibc {major}.{minor} or newer, as in Debian 12 or Ubuntu 24.04, but this system has {version}"
    );
    Ok(())
}

/// The folder of the newest GCC that can link C++. Left to itself, clang takes the newest of all, which on Ubuntu often
/// has no C++ library.
pub fn gcc() -> Option<PathBuf> {
    let within = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_native = |triple: &PathBuf| name(triple).starts_with("x86_64") && name(triple).contains("linux");
    let triples = ["/usr/lib64/gcc", "/usr/lib/gcc"].into_iter().flat_map(|folder| within(folder.into()));
    (triples.filter(is_native).flat_map(within))
        .filter(|version| version.join("libstdc++.so").exists() || version.join("libstdc++.a").exists())
        .max_by_key(|version| numbers(&name(version)).collect::<Vec<_>>())
        .or_else(|| {
            // Arch Linux keeps the library elsewhere, and has only one GCC.
            within("/usr/lib/gcc/x86_64-pc-linux-gnu".into()).find(|version| version.join("cc1plus").exists())
        })
}

/// The components that make up for what the machine lacks.
pub fn lacks() -> Vec<&'static str> {
    let has_gcc = gcc().is_some();
    let has_library = has_gcc || LIBRARY_FOLDERS.iter().any(|folder| Path::new(folder).join("libstdc++.so.6").exists());
    [(SYSROOT, has_gcc), (LIBSTDCXX, has_library)].into_iter().filter(|(_, has)| !has).map(|(name, _)| name).collect()
}

fn numbers(version: &str) -> impl Iterator<Item = u32> {
    version.split('.').map_while(|number| number.parse().ok())
}
