//! The libraries and stand-in programs that the launcher carries, unpacked once into a folder named by their hash.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use crate::stand_in;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.so"));
const NAME: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("LIBRARY_HASH"));
const MAJORS: [char; 3] = ['5', '6', '7'];
/// Those of other builds are removed, but not at once: their programs may still start children.
const INSTALLATIONS_KEPT: usize = 12;

/// A folder with `lib` and `bin`, in the first place that takes it: the user's cache folder, the kernel `cache` if
/// that is another, or the temporary folder.
pub fn unpacked(cache: Option<&Path>) -> Result<PathBuf> {
    // SAFETY: geteuid has no preconditions.
    let user = unsafe { libc::geteuid() };
    let usual = settings::default_cache(|name| env::var_os(name));
    let temporary = std::path::absolute(env::temp_dir())?.join(format!("rosehip-{user}"));
    let mut failures = String::new();
    for place in [usual.as_deref(), cache, Some(&temporary)].into_iter().flatten() {
        match unpacked_in(place, user) {
            Ok(folder) => return Ok(folder),
            Err(error) => failures += &format!("\n  {}: {error:#}", place.display()),
        }
    }
    bail!("found no folder to unpack the HIP library into; name one with --cache{failures}")
}

fn unpacked_in(place: &Path, user: u32) -> Result<PathBuf> {
    let separates_paths = |byte: &u8| b":;".contains(byte);
    ensure!(!place.as_os_str().as_encoded_bytes().iter().any(separates_paths), "a search path cannot hold its name");
    let installations = place.join("runtime");
    DirBuilder::new().recursive(true).mode(0o700).create(&installations)?;
    // Whoever owns these folders chooses the code that the program loads.
    for folder in [place, &installations] {
        ensure!([user, 0].contains(&fs::symlink_metadata(folder)?.uid()), "it belongs to another user");
    }

    let folder = installations.join(NAME);
    if !is_whole(&folder) {
        let lock = fs::File::create(place.join("runtime.lock"))?;
        lock.lock()?;
        if !is_whole(&folder) {
            remove_old(&installations, &folder)?;
            let unfinished = tempfile::tempdir_in(&installations)?;
            write(unfinished.path())?;
            fs::rename(unfinished.path(), &folder)?;
        }
    }
    Ok(folder)
}

fn library_name(major: char) -> String {
    format!("libamdhip64.so.{major}")
}

/// Cache cleaners remove single files, and a crash may leave them short.
fn is_whole(folder: &Path) -> bool {
    let size = |path: PathBuf| fs::metadata(path).map_or(0, |metadata| metadata.len() as usize);
    MAJORS.iter().all(|&major| size(folder.join("lib").join(library_name(major))) == LIBRARY.len())
        && stand_in::NAMES.iter().all(|name| size(folder.join("bin").join(name)) == stand_in::script(name).len())
}

/// Removes what is left of `damaged`, and the oldest installations.
fn remove_old(installations: &Path, damaged: &Path) -> io::Result<()> {
    let mut folders: Vec<_> = fs::read_dir(installations)?.flatten().collect();
    folders.sort_by_cached_key(|folder| Reverse(folder.metadata().and_then(|metadata| metadata.modified()).ok()));
    let folders = folders.iter().map(fs::DirEntry::path).enumerate();
    folders
        .filter(|(age, folder)| *age >= INSTALLATIONS_KEPT || folder == damaged)
        .try_for_each(|(_, folder)| fs::remove_dir_all(folder))
}

fn write(folder: &Path) -> Result<()> {
    let (lib, bin) = (folder.join("lib"), folder.join("bin"));
    fs::create_dir(&lib)?;
    fs::create_dir(&bin)?;

    // The majors differ in two digits: that of the soname, and the one by which the library knows its own ABI.
    let last_byte = |text: &str| {
        let start = memmem::find(LIBRARY, text.as_bytes()).with_context(|| format!("the library lacks {text:?}"));
        start.map(|start| start + text.len() - 1)
    };
    let digits = [last_byte(&library_name('6'))?, last_byte("rosehip-major:6")?];
    let mut library = LIBRARY.to_vec();
    for major in MAJORS {
        for digit in digits {
            library[digit] = major as u8;
        }
        fs::write(lib.join(library_name(major)), &library)?;
    }
    symlink(library_name('6'), lib.join("libamdhip64.so"))?;

    for name in stand_in::NAMES {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o755).open(bin.join(name))?;
        file.write_all(stand_in::script(name).as_bytes())?;
    }
    Ok(())
}
