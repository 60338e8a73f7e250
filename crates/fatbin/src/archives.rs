//! The search for a library's kpack archives.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codeobj::{CodeObject, Error, KpackArchive, KpackReference, Result};
use memmap2::Mmap;
use parking_lot::Mutex;
use settings::KpackSettings;
use target::{Target, TargetId};

type MappedArchive = KpackArchive<Mmap>;

/// Those from which code has been sought. Libraries share archives, and each has hundreds of units.
static KEPT: Mutex<BTreeMap<PathBuf, Arc<MappedArchive>>> = Mutex::new(BTreeMap::new());

/// A program or library whose code objects are in archives.
pub struct PackedLibrary<'a> {
    pub reference: KpackReference,
    /// The folder of its file, with links resolved.
    pub folder: PathBuf,
    pub settings: &'a KpackSettings,
}

impl PackedLibrary<'_> {
    /// The first of the target's ids for which any archive has the unit, as AMD's runtime chooses.
    pub fn code_for(&self, unit: u32, target: &Target) -> Result<CodeObject<'static>> {
        let library = &self.reference.library;
        let failure = |why| Error::NotInArchives { library: library.clone(), wanted: *target, why };
        if self.settings.is_disabled {
            return Err(failure("ROCM_KPACK_DISABLE is set".to_owned()));
        }
        let ids = target.suitable_ids();
        let paths = self.paths(|pattern| ids.iter().map(|id| self.resolve(pattern, &id.to_string())).collect());
        let archives: Vec<_> = paths.iter().map(|path| (path, kept(path))).collect();
        for (path, archive) in &archives {
            self.log(format_args!("{path:?}: {}", archive.as_ref().map_or_else(describe, |_| "open".to_owned())));
        }
        for id in &ids {
            for (path, archive) in archives.iter().filter_map(|(path, archive)| Some((path, archive.as_ref().ok()?))) {
                if let Some(entry) = archive.entry(library, unit, id) {
                    self.log(format_args!("{path:?} has unit {unit} of {library:?} for {id}"));
                    return archive.code(entry).map_err(|error| failure(format!("{path:?}: {error}")));
                }
            }
        }

        // Of the files that are missing, only those that AMD would ship are worth naming.
        let usual = self.paths(|pattern| vec![self.resolve(pattern, target.gpu.name)]);
        let reasons = archives.iter().filter_map(|(path, archive)| match archive {
            Ok(_) => Some(format!("{path:?} has none for unit {unit}")),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !usual.contains(path) => None,
            Err(error) => Some(format!("{path:?}: {}", describe(error))),
        });
        let mut reasons: Vec<_> = reasons.collect();
        let available = self.targets();
        if !available.is_empty() && !available.iter().any(|id| target.runs(id)) {
            reasons.push(codeobj::advice(target, &available));
        }
        Err(failure(reasons.join("; ")))
    }

    /// Every target for which an archive has any of the library's code.
    pub fn targets(&self) -> Vec<TargetId> {
        let mut targets = Vec::new();
        for archive in self.archives().filter_map(|(_, archive)| archive.ok()) {
            for entry in archive.entries(&self.reference.library) {
                if !targets.contains(&entry.target) {
                    targets.push(entry.target.clone());
                }
            }
        }
        targets
    }

    /// The archives for all GPUs, each mapped only while the caller holds it. A pattern that matches no file counts as
    /// one missing archive.
    pub fn archives(&self) -> impl Iterator<Item = (PathBuf, io::Result<MappedArchive>)> + use<> {
        let matches = |pattern: &str| match self.names_in_place_of(pattern) {
            names if names.is_empty() => vec![self.resolve(pattern, KpackReference::PLACEHOLDER)],
            names => names.iter().map(|name| self.resolve(pattern, name)).collect(),
        };
        let paths = if self.settings.is_disabled { Vec::new() } else { self.paths(matches) };
        paths.into_iter().map(|path| (path.clone(), open(&path)))
    }

    /// In the order of the search. `expand` gives the files that one of the library's own paths stands for.
    fn paths(&self, expand: impl Fn(&str) -> Vec<PathBuf>) -> Vec<PathBuf> {
        if !self.settings.only.is_empty() {
            return self.settings.only.clone();
        }
        let own = self.reference.search_paths.iter().flat_map(|pattern| expand(pattern));
        let mut paths: Vec<_> = self.settings.first.iter().cloned().chain(own).collect();
        paths.dedup();
        paths
    }

    fn resolve(&self, pattern: &str, target: &str) -> PathBuf {
        self.folder.join(pattern.replacen(KpackReference::PLACEHOLDER, target, 1))
    }

    /// The targets for which the part of the path with the placeholder exists.
    fn names_in_place_of(&self, pattern: &str) -> Vec<String> {
        let Some((before, after)) = pattern.split_once(KpackReference::PLACEHOLDER) else { return Vec::new() };
        let (folder, prefix) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
        let suffix = after.split('/').next().unwrap_or_default();
        let files = self.folder.join(folder).read_dir().into_iter().flatten().flatten();
        let target_in = |name: &str| Some(name.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned());
        let mut names: Vec<_> = files.filter_map(|file| target_in(file.file_name().to_str()?)).collect();
        names.retain(|name| name.starts_with("gfx"));
        names.sort();
        names
    }

    fn log(&self, message: std::fmt::Arguments<'_>) {
        if self.settings.is_logged {
            messages::say(format_args!("kpack: {message}"));
        }
    }
}

fn kept(path: &Path) -> io::Result<Arc<MappedArchive>> {
    let (path, mut kept) = (path.canonicalize()?, KEPT.lock());
    if let Some(archive) = kept.get(&path) {
        return Ok(archive.clone());
    }
    let archive = Arc::new(open(&path)?);
    kept.insert(path, archive.clone());
    Ok(archive)
}

fn open(path: &Path) -> io::Result<MappedArchive> {
    // Opening a named pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    // SAFETY: the mapping is only read. As with the library that it belongs to, nobody may write to the file meanwhile.
    KpackArchive::parse(unsafe { Mmap::map(&File::open(path)?) }?).map_err(io::Error::other)
}

fn describe(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::NotFound { "no such file".to_owned() } else { error.to_string() }
}
