//! Unpacks what the launcher carries, once, into a folder named by its hash.

mod contents;

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use anyhow::{Result, bail, ensure};
use rustix::fs::StatVfsMountFlags;
use rustix::process::{Resource, geteuid, getrlimit};

pub use self::contents::{CORE, IF_MISSING, ON_DEMAND, PRELOADED, REDIRECTOR, libraries_for};

/// Those of other builds are removed, but not at once: their programs may still start children.
const INSTALLATIONS_KEPT: usize = 12;
const UNFINISHED: &str = ".tmp";
/// Every file is given this time, so that one which has been written to since is noticed without reading it.
const SEAL: Duration = Duration::from_secs(1 << 30);

/// A folder with `lib` and `bin`, in the first place that takes it: the user's cache folder, the kernel
/// `cache` if that is another, or a temporary folder.
pub fn unpacked(cache: Option<&Path>) -> Result<PathBuf> {
    let usual = settings::default_cache(|name| env::var_os(name));
    let temporary = std::path::absolute(env::temp_dir())?.join(format!("rosehip-{}", geteuid().as_raw()));
    let mut places: Vec<_> = [usual.as_deref(), cache, Some(&temporary)].into_iter().flatten().collect();
    places.dedup();
    let mut failures = String::new();
    for place in places {
        match unpacked_in(place) {
            Ok(folder) => return Ok(folder),
            Err(error) => failures += &format!("\n  {}: {error:#}", place.display()),
        }
    }
    bail!("found no folder to unpack the HIP library into; name one with --cache{failures}")
}

fn unpacked_in(place: &Path) -> Result<PathBuf> {
    let separates_paths = |byte: &u8| b":;".contains(byte);
    ensure!(!place.as_os_str().as_encoded_bytes().iter().any(separates_paths), "a search path cannot hold its name");
    let installations = place.join("runtime");
    DirBuilder::new().recursive(true).mode(0o700).create(&installations)?;
    // Whoever owns these folders chooses the code that the program loads.
    for folder in [place, &installations] {
        ensure!([geteuid().as_raw(), 0].contains(&fs::symlink_metadata(folder)?.uid()), "it belongs to another user");
    }
    let mount = rustix::fs::statvfs(&installations)?.f_flag;
    ensure!(!mount.contains(StatVfsMountFlags::NOEXEC), "its file system is mounted noexec");

    let folder = installations.join(contents::name());
    if !is_whole(&folder) {
        let lock = File::create(place.join("runtime.lock"))?;
        lock.lock()?;
        if !is_whole(&folder) {
            remove_old(&installations, &folder)?;
            let unfinished = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(&installations)?;
            write(unfinished.path())?;
            fs::rename(unfinished.path(), &folder)?;
        }
    }
    Ok(folder)
}

/// Cache cleaners remove single files, and a crash may leave them short.
fn is_whole(folder: &Path) -> bool {
    let is_sealed = |file: &fs::Metadata| file.mtime() == SEAL.as_secs() as i64 && file.mode() & 0o500 == 0o500;
    contents::files().all(|(path, contents)| {
        fs::metadata(folder.join(path)).is_ok_and(|file| file.len() == contents.len() as u64 && is_sealed(&file))
    }) && contents::links().iter().all(|(link, _)| folder.join(link).is_symlink())
}

/// Removes what is left of `damaged` and of launchers that were killed while writing, and the oldest installations.
fn remove_old(installations: &Path, damaged: &Path) -> io::Result<()> {
    let mut folders: Vec<_> = fs::read_dir(installations)?.flatten().collect();
    folders.sort_by_cached_key(|folder| Reverse(folder.metadata().and_then(|metadata| metadata.modified()).ok()));
    for (age, folder) in folders.iter().enumerate() {
        let is_unfinished = folder.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes());
        if age >= INSTALLATIONS_KEPT || is_unfinished || folder.path() == damaged {
            fs::remove_dir_all(folder.path())?;
        }
    }
    Ok(())
}

fn write(folder: &Path) -> Result<()> {
    // Writing past it would end this process with a signal.
    let most_bytes = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
    for (path, contents) in contents::files() {
        ensure!(contents.len() as u64 <= most_bytes, "{path} is larger than `ulimit -f` allows");
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("it is in a folder"))?;
        let mut file = File::options().write(true).create_new(true).mode(0o755).open(path)?;
        file.write_all(&contents)?;
        file.set_modified(SystemTime::UNIX_EPOCH + SEAL)?;
    }
    for (link, target) in contents::links() {
        let link = folder.join(link);
        fs::create_dir_all(link.parent().expect("it is in a folder"))?;
        symlink(target, link)?;
    }
    Ok(())
}
