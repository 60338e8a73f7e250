//! How a waiting launcher learns which kernels are running, and whether any has run.
//!
//! Each launch writes its kernel's name into a file in the run's folder, and blanks it at the end. A process keeps its
//! files locked, so those of one that has died are told apart.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{io, process};

const PREFIX: &str = "running-";
const LAUNCHED: &str = "launched";

/// Records that a kernel has run. A process does so once.
pub fn note_launch(folder: &Path) {
    static NOTED: Once = Once::new();
    // The launcher may have ended, and taken its folder with it.
    NOTED.call_once(|| _ = File::create(folder.join(LAUNCHED)));
}

pub fn has_launched(folder: &Path) -> bool {
    folder.join(LAUNCHED).exists()
}

/// Stands for as long as a kernel runs.
pub struct Notice(Option<File>);

impl Notice {
    pub fn post(folder: &Path, kernel: &CStr) -> io::Result<Self> {
        Self::post_with_details(folder, kernel, "")
    }

    /// The launcher prints `details` straight after the line that names the kernel.
    pub fn post_with_details(folder: &Path, kernel: &CStr, details: &str) -> io::Result<Self> {
        let blank = blank_files().pop();
        let file = blank.map_or_else(|| new_file(folder), Ok)?;
        file.write_all_at(&[kernel.to_bytes_with_nul(), details.as_bytes(), &[0]].concat(), 0)?;
        Ok(Self(Some(file)))
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        let blanked = self.0.take().filter(|file| file.write_all_at(&[0], 0).is_ok());
        blank_files().extend(blanked);
    }
}

fn blank_files() -> MutexGuard<'static, Vec<File>> {
    static FILES: Mutex<Vec<File>> = Mutex::new(Vec::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_file(folder: &Path) -> io::Result<File> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let file = File::create(folder.join(format!("{PREFIX}{}-{}", process::id(), COUNT.fetch_add(1, Relaxed))))?;
    file.try_lock()?;
    Ok(file)
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Running {
    pub process: u32,
    pub kernel: CString,
    pub details: String,
}

pub fn kernels(folder: &Path) -> Vec<Running> {
    let read = |entry: fs::DirEntry| {
        let process = entry.file_name().to_str()?.strip_prefix(PREFIX)?.split_once('-')?.0.parse().ok()?;
        let is_alive = File::open(entry.path()).ok()?.try_lock_shared().is_err();
        let bytes = fs::read(entry.path()).ok()?;
        let kernel = CStr::from_bytes_until_nul(&bytes).ok()?.to_owned();
        let details = CStr::from_bytes_until_nul(&bytes[kernel.count_bytes() + 1..]).unwrap_or_default();
        let details = details.to_string_lossy().into_owned();
        (is_alive && !kernel.is_empty()).then_some(Running { process, kernel, details })
    };
    let mut running: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(read).collect();
    running.sort();
    // Of a kernel's notices, one with details sorts last.
    running.dedup_by(|later, kept| {
        let is_same = (later.process, &later.kernel) == (kept.process, &kept.kernel);
        if is_same {
            std::mem::swap(later, kept);
        }
        is_same
    });
    running
}
