//! Folders of links to a ROCm or to the SDK, in which a few files are the launcher's own.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use settings::Replace;

use crate::stand_in;

/// In a mirror, a file that has the time of the last change to what it mirrors.
const STAMP: &str = ".rosehip-mirror";
const SDK_PREFIX: &str = "rosehip-sdk";

/// Each link's place in the mirror, and what it leads to.
type Links = BTreeMap<PathBuf, PathBuf>;

/// Only the stand-ins are ours.
pub fn of_rocm(rocm: &Path, installation: &Path) -> io::Result<PathBuf> {
    mirror("rocm", rocm, installation, &["bin"], |links| {
        // AMD's is a binary, so a script is a wrapper of the user's own.
        let is_wrapped = fs::read(rocm.join("bin/rocminfo")).is_ok_and(|bytes| bytes.starts_with(b"#!"));
        for name in stand_in::NAMES.iter().filter(|&&name| !(is_wrapped && name == "rocminfo")) {
            links.insert(Path::new("bin").join(name), installation.join("bin").join(name));
        }
        // Debian keeps the device libraries in clang's own folder, where clang stops looking once ROCM_PATH is set.
        let clangs = entries(&rocm.join("lib")).flat_map(|llvm| entries(&llvm.join("lib/clang")));
        if let Some(libraries) = clangs.map(|clang| clang.join("amdgcn")).filter(|folder| folder.is_dir()).max() {
            links.entry("amdgcn".into()).or_insert(libraries);
        }
    })
}

/// The libraries and the stand-ins are ours, since the SDK outlives this build of the launcher.
///
/// `include` and `lib` go on compilers' search paths. They are folders of their own, or else CMake would take the SDK's
/// for the system's, leave them out of its commands, and so make builds that work only under the launcher.
pub fn of_sdk(root: &Path, installation: &Path, replace: Replace) -> io::Result<PathBuf> {
    let prefix = format!("{SDK_PREFIX}{}", if replace == Replace::Hsa { "-hsa" } else { "" });
    mirror(&prefix, root, installation, &["bin", "include", "lib"], |links| {
        links.extend(links_within(installation, "bin"));
        let libraries = entries(&installation.join(crate::installation::libraries_for(replace, None)));
        links.extend(libraries.flat_map(|path| Some((Path::new("lib").join(path.file_name()?), path))));
        // Several releases of ROCm give their comgr this name, and a program that brings its own must get that.
        links.remove(&Path::new("lib").join(sdk::COMGR_SONAME));
    })
}

pub fn is_of_sdk(folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str);
    name.is_some_and(|name| name.starts_with(SDK_PREFIX)) && folder.join(STAMP).exists()
}

/// Its name stays the same as `original` changes, since build folders remember it. The `opened` folders are mirrored
/// entry by entry, and all else by one link each.
fn mirror(
    prefix: &str,
    original: &Path,
    installation: &Path,
    opened: &[&str],
    adjust: impl FnOnce(&mut Links),
) -> io::Result<PathBuf> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(original);
    let mirror = installation.join(format!("{prefix}-{hash:016x}"));
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    let changed = modified(original).max(modified(&original.join("bin"))).unwrap_or(SystemTime::UNIX_EPOCH);
    let is_current = || modified(&mirror.join(STAMP)) == Some(changed);
    if is_current() {
        return Ok(mirror);
    }
    fs::create_dir_all(&mirror)?;
    let stamp = fs::File::create(mirror.join(STAMP))?;
    stamp.lock()?;

    let folders = || [""].iter().chain(opened);
    let mut links: Links = folders().flat_map(|folder| links_within(original, folder)).collect();
    links.retain(|place, _| !opened.iter().any(|&folder| place == folder) && place != STAMP);
    adjust(&mut links);
    for folder in folders() {
        fs::create_dir_all(mirror.join(folder))?;
        for (place, link) in links_within(&mirror, folder) {
            // Links that are right stay, since other programs may be using them.
            match fs::read_link(&link) {
                Ok(target) if links.get(&place) == Some(&target) => _ = links.remove(&place),
                Ok(_) => fs::remove_file(link)?,
                Err(_) => {}
            }
        }
    }
    links.iter().try_for_each(|(place, target)| symlink(target, mirror.join(place)))?;
    stamp.set_modified(changed)?;
    Ok(mirror)
}

fn links_within(root: &Path, folder: &str) -> Links {
    entries(&root.join(folder)).flat_map(|path| Some((path.strip_prefix(root).ok()?.into(), path))).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
