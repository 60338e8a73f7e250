//! Unpacks one Debian package into ROCm's layout.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use liblzma::read::XzDecoder;
use tar::EntryType;

use crate::elf;
use crate::layout::{self, Destination};

pub fn unpack(package: &Path, place: Destination, folder: &Path) -> Result<()> {
    let mut members = ar::Archive::new(BufReader::new(File::open(package)?));
    while let Some(member) = members.next_entry() {
        let member = member?;
        match member.header().identifier() {
            b"data.tar.xz" => return unpack_files(XzDecoder::new(member), place, folder),
            b"data.tar" => return unpack_files(member, place, folder),
            _ => {}
        }
    }
    bail!("it has neither data.tar.xz nor data.tar")
}

fn unpack_files(tar: impl Read, place: Destination, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut links = Vec::new();
    for entry in tar::Archive::new(tar).entries()? {
        let entry = entry?;
        let original = layout::normalised(&entry.path()?).context("a path leads out of the package")?;
        let Some(path) = place.of(&original) else { continue };
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Symlink => links.extend(place.of_link(&original, &target).map(|target| (path, target))),
            EntryType::Link => {
                let target = layout::normalised(&target).and_then(|target| place.of(&target));
                let target = target.with_context(|| format!("{original} is a link to a file that was left out"))?;
                fs::hard_link(folder.join(target), with_parents(folder, &path)?)?;
            }
            EntryType::Regular => {
                let mode = 0o644 | entry.header().mode()? & 0o111;
                let mut file = File::options()
                    .read(true)
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(with_parents(folder, &path)?)?;
                if original.contains(layout::DEBIAN_LIB) && original.ends_with(".cmake") {
                    file.write_all(layout::moved_cmake_file(&io::read_to_string(entry)?).as_bytes())?;
                    continue;
                }
                io::copy(&mut BufReader::with_capacity(1 << 18, entry), &mut file)?;
                if place != Destination::Sysroot && is_loaded_by_the_host(&path) {
                    elf::adapt(&file, &path).with_context(|| format!("cannot adapt {path} to this system"))?;
                }
            }
            _ => {}
        }
    }
    // Links come last, so that no file is written through one.
    links.iter().try_for_each(|(path, target)| Ok(symlink(target, with_parents(folder, path)?)?))
}

/// Code objects for GPUs are ELF files too, and the sanitizers' libraries become part of the user's programs.
fn is_loaded_by_the_host(path: &str) -> bool {
    let is_library = path.contains(".so") && path.matches('/').count() == 1;
    let is_of_gcc = path.starts_with("gcc/libexec/") || path.starts_with(&format!("gcc/{}/", layout::DEBIAN_LIB));
    is_library
        || is_of_gcc
        || path.ends_with("/libomptarget.so.19.1")
        || path.contains("/bin/")
        || path.ends_with("_helper")
}

pub fn with_parents(folder: &Path, path: &str) -> io::Result<PathBuf> {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().expect("it is in a folder"))?;
    Ok(path)
}
