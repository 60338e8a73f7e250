//! `ROCM_PATH`, under which compilers find their files and build systems the programs that list GPUs.

mod mirror;

use std::path::{Path, PathBuf};
use std::{env, fs};

use sdk::Sdk;
use settings::Replace;

pub enum Rocm {
    /// The user's own, which always wins. The folder is a mirror of it, or `None` if the variable can stay as it is.
    Users(Option<PathBuf>),
    /// The SDK, which need not be installed yet.
    Ours { root: PathBuf, mirror: PathBuf },
    /// There is no place for an SDK. The folder is the launcher's, where tinygrad and others look for the library.
    Bare(PathBuf),
}

pub fn for_programs(installation: &Path, replace: Replace) -> Rocm {
    match users(installation) {
        Some(rocm) if rocm.starts_with(installation) => Rocm::Users(None),
        Some(rocm) => Rocm::Users(mirror::of_rocm(&rocm, installation).ok()),
        None => {
            let root = Sdk::from_env().ok().map(|sdk| sdk.root());
            let ours = root
                .and_then(|root| Some(Rocm::Ours { mirror: mirror::of_sdk(&root, installation, replace).ok()?, root }));
            ours.unwrap_or_else(|| Rocm::Bare(installation.into()))
        }
    }
}

/// Lets programs that are already running under the launcher see what the SDK has now. If that fails, they see less.
pub fn show_changes(sdk: &Sdk, installation: &Path) {
    let _ = mirror::of_sdk(&sdk.root(), installation, Replace::All);
}

/// In a folder of its own, to which programs may have a `DT_RPATH`.
pub fn has_amds_library(installation: &Path) -> bool {
    users(installation).is_some_and(|rocm| rocm.join("lib/libamdhip64.so").exists())
}

/// A ROCm that the user has installed, or a mirror of it that a launcher further up has made.
pub fn users(installation: &Path) -> Option<PathBuf> {
    // A wrapper that is named hipcc may lie anywhere. A true one has HIP's headers beside it.
    let around_hipcc = || {
        let rocm = fs::canonicalize(system::find_program("hipcc")?).ok()?.parent()?.parent()?.to_owned();
        rocm.join("include/hip").is_dir().then_some(rocm)
    };
    let is_ours =
        |folder: &Path| folder == installation || folder.join(sdk::MANIFEST).exists() || mirror::is_of_sdk(folder);
    let named = env::var_os("ROCM_PATH").and_then(|folder| std::path::absolute(folder).ok());
    let mut folders = named.into_iter().chain(around_hipcc()).chain([system::USUAL_ROCM.into()]);
    folders.find(|folder| folder.is_dir() && !is_ours(folder))
}
