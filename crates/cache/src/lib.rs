//! Keeps translations on disk between runs.
//!
//! Entries are disposable: one that is missing, damaged or unreadable is simply not found. Any number of processes may
//! share a folder, since an entry appears by a rename and carries its own checksum. Entries are machine code that
//! will be run, so only those that nobody else could have written are read.

use std::fmt;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Past this, the entries that were used least recently are removed.
const MOST_BYTES: u64 = 1 << 30;
/// Keys are hashes, so each of these subfolders holds its share of the whole, and is trimmed by itself.
const SHARDS: u128 = 64;
/// A small entry still fills a block of the disk.
const LEAST_ENTRY_BYTES: u64 = 4096;
/// An entry's time of use is kept to about this, so that a hit seldom writes.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} entries, {} kB of at most {} MB", self.entries, self.bytes.div_ceil(1024), MOST_BYTES >> 20)
    }
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, most_bytes: MOST_BYTES }
    }

    fn shard(&self, key: u128) -> PathBuf {
        self.folder.join(format!("kernels-{:02}", key % SHARDS))
    }

    fn path(&self, key: u128) -> PathBuf {
        self.shard(key).join(format!("{key:032x}"))
    }

    pub fn get(&self, key: u128) -> Option<Vec<u8>> {
        // Opening a named pipe would wait for a writer.
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let metadata =
            file.metadata().ok().filter(|metadata| is_private(metadata) && metadata.len() <= self.most_bytes)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let stored = bytes.split_off(bytes.len().checked_sub(16)?);
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            // A cache that cannot be written to still serves.
            let _ = file.set_modified(SystemTime::now());
        }
        (stored == checksum(key, &bytes)).then_some(bytes)
    }

    /// Stores an entry. A failure only costs time in the next run, so it is said once and otherwise passed over.
    pub fn keep(&self, key: u128, bytes: &[u8]) {
        if let Err(error) = self.put(key, bytes) {
            messages::say_first_cause("compiled kernels cannot be kept for the next run", error);
        }
    }

    pub fn put(&self, key: u128, bytes: &[u8]) -> io::Result<()> {
        let mut entries = self.entries(key);
        entries.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.mtime()));
        let mut total = bytes.len() as u64;
        for (path, metadata) in entries {
            total += metadata.len().max(LEAST_ENTRY_BYTES);
            if total > self.most_bytes / SHARDS as u64 {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        let mut file = new_file_in(&self.shard(key))?;
        file.write_all(bytes)?;
        file.write_all(&checksum(key, bytes))?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Leaves no entry.
    pub fn try_writing(&self) -> io::Result<()> {
        new_file_in(&self.folder)?.write_all(&[0; 4096])
    }

    /// With what an interrupted write has left behind.
    fn entries(&self, key: u128) -> Vec<(PathBuf, Metadata)> {
        let entries = fs::read_dir(self.shard(key)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect()
    }

    pub fn usage(&self) -> Usage {
        let sizes: Vec<u64> =
            (0..SHARDS).flat_map(|shard| self.entries(shard)).map(|(_, metadata)| metadata.len()).collect();
        Usage { entries: sizes.len(), bytes: sizes.iter().sum() }
    }

    /// Leaves whatever else is in the folder.
    pub fn clear(&self) -> io::Result<()> {
        (0..SHARDS).map(|shard| self.shard(shard)).filter(|shard| shard.exists()).try_for_each(fs::remove_dir_all)
    }
}

fn new_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    NamedTempFile::new_in(folder)
}

fn checksum(key: u128, bytes: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(bytes, key as u64).to_le_bytes()
}

fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    metadata.is_file() && [user, 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_whole_private_entries_are_found() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("new"));
        assert_eq!(cache.get(1), None);
        (1..=4).for_each(|key| cache.put(key, b"code").unwrap());
        fs::write(cache.path(2), b"cod").unwrap();
        fs::copy(cache.path(1), cache.path(3)).unwrap();
        fs::set_permissions(cache.path(4), fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!([1, 2, 3, 4].map(|key| cache.get(key)), [Some(b"code".to_vec()), None, None, None]);
        cache.clear().unwrap();
        assert_eq!(cache.usage(), Usage::default());
    }

    #[test]
    fn the_least_recently_used_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), most_bytes: 12500 * SHARDS as u64 };
        for (key, hours_ago) in [(0, 5), (SHARDS, 3)] {
            cache.put(key, &[0; 5000]).unwrap();
            File::open(cache.path(key)).unwrap().set_modified(SystemTime::now() - USE_RESOLUTION * hours_ago).unwrap();
        }
        cache.get(0).unwrap();
        cache.put(2 * SHARDS, &[0; 5000]).unwrap();
        assert_eq!([0, SHARDS, 2 * SHARDS].map(|key| cache.get(key).is_some()), [true, false, true]);
    }
}
