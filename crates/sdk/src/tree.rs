//! Makes a tree beside the installed one, and puts it in that one's place in one step.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use crate::remove_folder;

/// Hard links take no room, and keep the files' times, so that users' builds stay up to date.
pub fn add_package(package: &Path, tree: &Path) -> Result<()> {
    for entry in WalkDir::new(package) {
        let entry = entry?;
        let path = tree.join(entry.path().strip_prefix(package)?);
        let added = if entry.file_type().is_dir() {
            fs::create_dir_all(&path)
        } else if path.symlink_metadata().is_ok() {
            continue;
        } else if entry.path_is_symlink() {
            symlink(fs::read_link(entry.path())?, &path)
        } else {
            fs::hard_link(entry.path(), &path).or_else(|_| fs::copy(entry.path(), &path).map(drop))
        };
        added.with_context(|| format!("cannot make {}", path.display()))?;
    }
    Ok(())
}

/// The root keeps its path, which build folders remember.
pub fn replace(root: &Path, new: &Path) -> Result<()> {
    if renameat_with(CWD, new, CWD, root, RenameFlags::EXCHANGE).is_ok() {
        return remove_folder(new);
    }
    // There is no tree yet, or the file system cannot exchange folders, as NFS cannot.
    let previous = root.with_extension("previous");
    remove_folder(&previous)?;
    if root.exists() {
        fs::rename(root, &previous)?;
    }
    fs::rename(new, root)?;
    remove_folder(&previous)
}

/// Undoes a [`replace`] that was interrupted between its two steps.
pub fn recover(root: &Path) -> Result<()> {
    let previous = root.with_extension("previous");
    if previous.exists() && !root.exists() {
        fs::rename(previous, root)?;
    }
    Ok(())
}
