//! The unpacked packages, from which trees are made. A folder here is either whole or absent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use messages::say;

use crate::archive::{Archive, Package};
use crate::catalogue::Component;
use crate::download::Client;
use crate::layout::Destination;
use crate::manifest::{InstalledPackage, Manifest};
use crate::progress::Megabytes;
use crate::{remove_folder, unpack};

/// Ends each folder's name. Change it along with a component's packages or the way they are unpacked, and SDKs that are
/// already installed will fetch them again.
const REVISION: &str = "_r1";

pub struct Store {
    packages: PathBuf,
    downloads: PathBuf,
}

impl Store {
    pub fn new(home: &Path) -> Self {
        Self { packages: home.join("packages"), downloads: home.join("downloads") }
    }

    pub fn folder(&self, entry: &InstalledPackage) -> PathBuf {
        self.packages.join(&entry.folder)
    }

    pub fn has(&self, entry: &InstalledPackage) -> bool {
        entry.folder.ends_with(REVISION) && self.folder(entry).exists()
    }

    /// Downloads and unpacks those of the components' packages that an earlier attempt has not left here.
    pub fn add(&self, components: &[&Component]) -> Result<Vec<InstalledPackage>> {
        let names: Vec<_> = components.iter().map(|component| component.name).collect();
        say(format_args!("installing {} from Debian's archive", names.join(", ")));
        let client = Client::new(self.downloads.clone());
        let (mut entries, mut missing) = (Vec::<InstalledPackage>::new(), Vec::new());
        let mut archive = Archive::from_env(&client)?;
        for component in components {
            for (package, place) in packages_of(component, &mut archive)? {
                let folder = format!("{}_{}_{place:?}{REVISION}", package.name, &package.file.sha256[..16]);
                let entry =
                    InstalledPackage { component: component.name.into(), version: package.version.to_string(), folder };
                if !self.has(&entry) && entries.iter().all(|other| other.folder != entry.folder) {
                    missing.push((package, place, self.folder(&entry)));
                }
                entries.push(entry);
            }
        }
        drop(archive);

        self.announce(&missing.iter().map(|(package, ..)| package).collect::<Vec<_>>())?;
        let unfinished = self.packages.join("unfinished");
        for (number, (package, place, folder)) in (1..).zip(&missing) {
            let Package { name, version, file, .. } = package;
            say(format_args!("[{number}/{}] {name} {version} ({})", missing.len(), Megabytes(file.size)));
            let download = client.fetch(file, name)?;
            remove_folder(&unfinished)?;
            let unpacked =
                unpack::unpack(&download, *place, &unfinished).and_then(|()| Ok(fs::rename(&unfinished, folder)?));
            remove_folder(&unfinished)?;
            unpacked.with_context(|| format!("cannot unpack {name} in {}", self.packages.display()))?;
            fs::remove_file(download)?;
        }
        Ok(entries)
    }

    /// Says how much there is to do, and refuses what will not fit.
    fn announce(&self, packages: &[&Package]) -> Result<()> {
        let sizes = || packages.iter().map(|package| package.file.size);
        let unpacked: u64 = packages.iter().map(|package| package.unpacked_bytes).sum();
        fs::create_dir_all(&self.packages)?;
        let disk = rustix::fs::statvfs(&self.packages)?;
        let (free, needed) = (disk.f_bavail * disk.f_frsize, unpacked + sizes().max().unwrap_or(0));
        ensure!(
            // Some file systems report no size at all.
            needed <= free || disk.f_blocks == 0,
            "this needs {} in {}, where only {} are free. Make room, or name another folder in ROSEHIP_TOOLS",
            Megabytes(needed),
            self.packages.display(),
            Megabytes(free)
        );
        say(format_args!("{} to download, and at most {} on disk", Megabytes(sizes().sum()), Megabytes(unpacked)));
        Ok(())
    }

    /// Removes all that the tree of this manifest does not use.
    pub fn keep_only(&self, manifest: &Manifest) -> Result<()> {
        for folder in fs::read_dir(&self.packages).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if manifest.packages.iter().all(|entry| self.folder(entry) != folder) {
                // It is renamed first, so that an interruption leaves no part of a package under its name.
                remove_folder(&self.downloads)?;
                fs::rename(folder, &self.downloads)?;
            }
        }
        remove_folder(&self.downloads)
    }
}

fn packages_of(component: &Component, archive: &mut Archive<'_>) -> Result<Vec<(Package, Destination)>> {
    let mut found = Vec::<(Package, Destination)>::new();
    for group in component.groups {
        for pattern in group.packages.split(' ') {
            let dependencies = found.iter().flat_map(|(package, _)| &package.dependencies);
            let names = match pattern.strip_suffix('*') {
                Some(start) => dependencies.filter(|name| name.starts_with(start)).cloned().collect(),
                None => vec![pattern.to_owned()],
            };
            for name in names {
                found.push((archive.find(&name, group.source)?, group.place));
            }
        }
    }
    Ok(found)
}
