//! Which of AMD's libraries a program would find on this machine without rosehip.

use std::path::{Path, PathBuf};
use std::{env, fs};

use memchr::memmem;

use crate::executable::{self, Executable};
use crate::{installation, rocm};

const WITHIN_PREFIX: [&str; 3] = ["lib", "lib64", "lib/x86_64-linux-gnu"];

/// That of the `libamdhip64.so` whose place ours takes, or else of the ROCm at hand.
pub fn hip_major(installation: &Path) -> Option<u8> {
    let major_of = |path: PathBuf| {
        let bytes = executable::map(&path).ok()?;
        let version = Executable::parse(&bytes).ok()?.soname()?.strip_prefix(b"libamdhip64.so.")?;
        str::from_utf8(version).ok()?.split('.').next()?.parse().ok()
    };
    let named = folders(installation).find_map(|folder| major_of(folder.join("libamdhip64.so")));
    // ROCm's runtime packages have no name without a version.
    named.or_else(|| {
        let folders: Vec<_> = rocm::users(installation).into_iter().flat_map(within).collect();
        (5..=7).rev().find(|major| folders.iter().any(|folder| folder.join(format!("libamdhip64.so.{major}")).exists()))
    })
}

pub fn has(library: &str, installation: &Path) -> bool {
    let cache = fs::read("/etc/ld.so.cache").unwrap_or_default();
    memmem::find(&cache, format!("/{library}\0").as_bytes()).is_some()
        || folders(installation).any(|folder| folder.join(library).exists())
}

/// In the order in which they count. Those that a launcher further up has added are left out.
fn folders(installation: &Path) -> impl Iterator<Item = PathBuf> {
    let searched: Vec<_> = env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
    let is_ours = |folder: &PathBuf| {
        folder.join(installation::CORE).exists() || installation::IF_MISSING.iter().any(|name| folder.ends_with(name))
    };
    let prefixes = rocm::users(installation).into_iter().chain(["/usr".into()]);
    searched.into_iter().filter(move |folder| !is_ours(folder)).chain(prefixes.flat_map(within))
}

fn within(prefix: PathBuf) -> [PathBuf; 3] {
    WITHIN_PREFIX.map(|folder| prefix.join(folder))
}
