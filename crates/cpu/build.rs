//! Names this build's translator by its sources, so that no other build's cache entries are taken for its own.
//!
//! The name covers this crate and all that it depends on, as the lock file lists them. A change to any of those
//! rebuilds this crate anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use xxhash_rust::xxh3::Xxh3;

const CRATES: &str = "..";
const LOCK_FILE: &str = "../../Cargo.lock";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LOCK_FILE}");
    let (lock, folders) = (fs::read_to_string(LOCK_FILE)?, folders_by_package()?);
    let mut hash = Xxh3::new();
    // The compiler lays out the structures that translated code reads.
    hash.update(&Command::new(env::var_os("RUSTC").expect("cargo sets it")).arg("--version").output()?.stdout);
    for entry in needed_entries(&lock) {
        hash.update(entry.trim().as_bytes());
        // A package from a registry has its checksum in the entry.
        if field(entry, "source").is_none() {
            let folder = field(entry, "name").and_then(|name| folders.get(name));
            let folder = folder.unwrap_or_else(|| panic!("no folder in crates/ holds {entry}"));
            println!("cargo::rerun-if-changed={}", folder.display());
            add(folder, &mut hash)?;
        }
    }
    println!("cargo::rustc-env=TRANSLATOR_HASH={:x}", hash.digest128());
    Ok(())
}

fn needed_entries(lock: &str) -> BTreeSet<&str> {
    let (mut needed, mut names) = (BTreeSet::new(), vec![env!("CARGO_PKG_NAME")]);
    while let Some(name) = names.pop() {
        let entries: Vec<_> = lock.split("[[package]]").filter(|entry| field(entry, "name") == Some(name)).collect();
        assert!(!entries.is_empty(), "the lock file has no package {name}");
        for entry in entries.into_iter().filter(|entry| needed.insert(*entry)) {
            let list = entry.split_once("dependencies = [").map_or("", |(_, list)| list);
            // A version follows the name where the lock file has several.
            names.extend(list.split('"').skip(1).step_by(2).filter_map(|dependency| dependency.split(' ').next()));
        }
    }
    needed
}

fn folders_by_package() -> io::Result<BTreeMap<String, PathBuf>> {
    let named = |folder: PathBuf| {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).ok()?;
        Some((field(&manifest, "name")?.to_owned(), folder))
    };
    Ok(paths_in(Path::new(CRATES))?.into_iter().filter_map(named).collect())
}

/// The first string that `toml` gives to `key`.
fn field<'a>(toml: &'a str, key: &str) -> Option<&'a str> {
    toml.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"'))
}

fn add(path: &Path, hash: &mut Xxh3) -> io::Result<()> {
    if path.is_dir() {
        return paths_in(path)?.iter().try_for_each(|path| add(path, hash));
    }
    hash.update(path.as_os_str().as_encoded_bytes());
    // An editor may leave a dangling link beside a file.
    if path.exists() {
        hash.update(&fs::read(path)?);
    }
    Ok(())
}

fn paths_in(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
