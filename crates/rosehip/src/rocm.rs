//! `ROCM_PATH`, under which compilers find their files and build systems the programs that list GPUs.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use settings::host;

use crate::stand_in;

/// In a mirror, a file that has the time of the last change to what it mirrors.
const STAMP: &str = ".rosehip-mirror";

/// Without ROCm it is our own folder, where tinygrad and others look for the library. With ROCm it is a mirror of that,
/// in which only the stand-ins are ours. `None` leaves the variable as it is.
pub fn path_for_programs(installation: &Path) -> Option<PathBuf> {
    match installed() {
        None => Some(installation.into()),
        Some(rocm) if rocm.starts_with(installation) => None,
        Some(rocm) => mirror(&rocm, installation).ok(),
    }
}

/// In a folder of its own, to which programs may have a `DT_RPATH`.
pub fn has_amds_library(installation: &Path) -> bool {
    installed().is_some_and(|rocm| rocm != installation && rocm.join("lib/libamdhip64.so").exists())
}

fn installed() -> Option<PathBuf> {
    // A wrapper that is named hipcc may lie anywhere. A true one has HIP's headers beside it.
    let around_hipcc = || {
        let rocm = fs::canonicalize(host::find_program("hipcc")?).ok()?.parent()?.parent()?.to_owned();
        rocm.join("include/hip").is_dir().then_some(rocm)
    };
    let named = env::var_os("ROCM_PATH").and_then(|folder| std::path::absolute(folder).ok());
    named.into_iter().chain(around_hipcc()).chain([host::USUAL_ROCM.into()]).find(|folder| folder.is_dir())
}

/// Its name stays the same as `rocm` changes, since build folders remember it.
fn mirror(rocm: &Path, installation: &Path) -> io::Result<PathBuf> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(rocm);
    let mirror = installation.join(format!("rocm-{hash:016x}"));
    let (bin, stamp) = (mirror.join("bin"), mirror.join(STAMP));
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    let changed = modified(rocm).max(modified(&rocm.join("bin"))).ok_or(io::ErrorKind::NotFound)?;
    if modified(&stamp) != Some(changed) {
        fs::create_dir_all(&bin)?;
        // AMD's is a binary, so a script is a wrapper of the user's own.
        let is_wrapped = fs::read(rocm.join("bin/rocminfo")).is_ok_and(|bytes| bytes.starts_with(b"#!"));
        let mut replaced = stand_in::NAMES.iter().filter(|&&name| !(is_wrapped && name == "rocminfo"));
        replaced.try_for_each(|name| link(&Path::new("../../bin").join(name), &bin.join(name)))?;
        for (original, copy) in [(rocm, &mirror), (&rocm.join("bin"), &bin)] {
            let mut entries = fs::read_dir(original).into_iter().flatten().flatten();
            entries.try_for_each(|entry| link(&entry.path(), &copy.join(entry.file_name())))?;
        }
        fs::File::create(stamp)?.set_modified(changed)?;
    }
    Ok(mirror)
}

/// Leaves what is there already.
fn link(original: &Path, place: &Path) -> io::Result<()> {
    symlink(original, place)
        .or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}
