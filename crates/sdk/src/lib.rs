//! The SDK: a tree with ROCm's layout, made from Debian's packages without root, apt or dpkg.
//!
//! Packages are found in the signed `archive` and unpacked into the `store`. Each change makes a whole new `tree` from
//! them, with rosehip's `additions`. That replaces the installed one only after a `trial`, so failures change nothing.

mod additions;
mod archive;
mod catalogue;
mod download;
mod elf;
mod host;
mod layout;
mod manifest;
mod progress;
mod signature;
mod store;
mod tree;
mod trial;
mod unpack;
mod version;

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use messages::say;

pub use crate::additions::{COMGR_SONAME, HIPCC};
pub use crate::catalogue::{BASE, COMPONENTS, Component, find};
pub use crate::host::check_glibc;
pub use crate::layout::{AMDS_HIP, OPENCL_VENDORS};
pub use crate::manifest::FILE as MANIFEST;
use crate::manifest::Manifest;
use crate::store::Store;

const TOOLS_VARIABLE: &str = "ROSEHIP_TOOLS";

pub struct Sdk {
    home: PathBuf,
}

impl Sdk {
    /// It need not be installed.
    pub fn from_env() -> Result<Self> {
        let named = env::var_os(TOOLS_VARIABLE).filter(|folder| !folder.is_empty()).map(path::absolute).transpose()?;
        let usual = || Some(settings::default_cache(|name| env::var_os(name))?.with_file_name("rosehip-tools"));
        let tools = named.or_else(usual);
        let tools =
            tools.with_context(|| format!("HOME is not set, so name a folder for the SDK in {TOOLS_VARIABLE}"))?;
        ensure!(
            !tools.as_os_str().as_encoded_bytes().iter().any(|byte| b":;".contains(byte)),
            "a search path cannot hold the name {}, so name another folder for the SDK in {TOOLS_VARIABLE}",
            tools.display()
        );
        Ok(Self { home: tools.join("sdk") })
    }

    /// What `/opt/rocm` is to ROCm.
    pub fn root(&self) -> PathBuf {
        self.home.join("rocm")
    }

    /// Debian's version of the component, if it is installed.
    pub fn version(&self, component: &str) -> Option<String> {
        Manifest::read(&self.root()).version(component).map(String::from)
    }

    /// Installs the named components unless they are ready for use, which is quick to tell.
    pub fn ensure(&self, names: &[&str], runtime: &Path) -> Result<()> {
        let is_ready = || {
            let manifest = Manifest::read(&self.root());
            manifest.stamp == additions::stamp() && names.iter().all(|name| manifest.has(name))
        };
        if is_ready() {
            return Ok(());
        }
        // A parallel build starts many compilers at once, of which one installs.
        let _lock = self.lock()?;
        if is_ready() { Ok(()) } else { self.change(names, &[], runtime) }
    }

    /// Adds components with all that they need. The tree is made again even if it has them all, which repairs it.
    /// `runtime` is the folder that has rosehip's libraries in `lib`, and the programs that list GPUs in `bin`.
    pub fn install(&self, names: &[&str], runtime: &Path) -> Result<()> {
        let _lock = self.lock()?;
        self.change(names, &[], runtime)
    }

    /// Refuses to remove what another installed component needs.
    pub fn remove(&self, names: &[&str], runtime: &Path) -> Result<()> {
        let _lock = self.lock()?;
        let manifest = Manifest::read(&self.root());
        for name in names {
            ensure!(manifest.has(name), "{name} is not installed");
            let staying = COMPONENTS.iter().filter(|other| manifest.has(other.name) && !names.contains(&other.name));
            let users = staying.filter(|other| !other.is_automatic() && (*name == BASE || other.needs.contains(name)));
            let users: Vec<_> = users.map(|user| user.name).collect();
            ensure!(users.is_empty(), "{name} is needed by {}. Remove them together", users.join(", "));
        }
        if names.contains(&BASE) { self.clear() } else { self.change(&[], names, runtime) }
    }

    /// Also removes what failed attempts have left.
    pub fn remove_all(&self) -> Result<()> {
        let _lock = self.lock()?;
        self.clear()
    }

    fn clear(&self) -> Result<()> {
        remove_folder(&self.new_tree())?;
        if self.root().exists() {
            fs::rename(self.root(), self.new_tree())?;
        }
        remove_folder(&self.new_tree())?;
        Store::new(&self.home).keep_only(&Manifest::default())
    }

    fn new_tree(&self) -> PathBuf {
        self.home.join("new")
    }

    fn lock(&self) -> Result<File> {
        let file = fs::create_dir_all(&self.home).and_then(|()| File::create(self.home.join("lock")));
        let file = file.with_context(|| {
            format!("cannot write to {}, so name another folder for the SDK in {TOOLS_VARIABLE}", self.home.display())
        })?;
        if file.try_lock().is_err() {
            say("waiting for another process that is changing the SDK");
            file.lock().with_context(|| format!("cannot lock {}", self.home.display()))?;
        }
        tree::recover(&self.root())?;
        Ok(file)
    }

    fn change(&self, added: &[&str], removed: &[&str], runtime: &Path) -> Result<()> {
        check_glibc()?;
        let (store, mut manifest) = (Store::new(&self.home), Manifest::read(&self.root()));
        let stays =
            |other: &&Component| manifest.has(other.name) && !other.is_automatic() && !removed.contains(&other.name);
        let kept = COMPONENTS.iter().filter(stays).map(|component| component.name);
        let wanted = catalogue::with_needs(kept.chain(added.iter().copied()).chain(host::lacks()).collect());

        // A cleaner of caches may have taken packages away, or an older rosehip may have unpacked them.
        let lost = manifest.packages.iter().filter(|entry| !store.has(entry));
        let lost: Vec<_> = lost.map(|entry| entry.component.clone()).collect();
        manifest.packages.retain(|entry| {
            !lost.contains(&entry.component) && wanted.iter().any(|component| component.name == entry.component)
        });
        let missing: Vec<_> = wanted.into_iter().filter(|component| !manifest.has(component.name)).collect();
        if !missing.is_empty() {
            manifest.packages.extend(store.add(&missing)?);
        }
        manifest.stamp = additions::stamp();

        let new = self.new_tree();
        remove_folder(&new)?;
        let made = make_tree(&new, &manifest, &store, runtime).and_then(|()| tree::replace(&self.root(), &new));
        remove_folder(&new)?;
        made?;
        store.keep_only(&manifest)
    }
}

fn make_tree(folder: &Path, manifest: &Manifest, store: &Store, runtime: &Path) -> Result<()> {
    manifest.packages.iter().try_for_each(|entry| tree::add_package(&store.folder(entry), folder))?;
    additions::add(folder, manifest, runtime)?;
    trial::build_compat(folder)?;
    if manifest.has("clang19") {
        trial::build_constants(folder)?;
    }
    trial::check_cmake_packages(folder)?;
    trial::load_libraries(folder, runtime)
}

fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", folder.display())),
    }
}
