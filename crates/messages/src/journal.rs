//! How the pytest plug-in learns of each fault and finding as it happens, in its own process or in a child.
//!
//! The plug-in makes a file, and processes append entries to it. An entry is a word for its topic, a space, the text
//! that standard error got, and a zero byte.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

static FILE: LazyLock<Mutex<Option<PathBuf>>> =
    LazyLock::new(|| Mutex::new(std::env::var_os("ROSEHIP_JOURNAL").map(PathBuf::from)));

fn file() -> MutexGuard<'static, Option<PathBuf>> {
    FILE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For the start of the runtime. A thread that runs kernels must not read the environment while the program changes it.
pub fn find() {
    LazyLock::force(&FILE);
}

/// For a process that had started its runtime before the plug-in set the variable.
pub fn move_to(path: PathBuf) {
    *file() = Some(path);
}

pub fn add_fault(text: impl Display) {
    add("fault", text);
}

pub fn add_finding(text: impl Display) {
    add("finding", text);
}

/// One write keeps the entries of several processes apart. A journal that is gone has no reader any more.
fn add(topic: &str, text: impl Display) {
    let Some(path) = file().clone() else { return };
    let Ok(mut journal) = File::options().append(true).open(&path) else { return };
    let entry = format!("{topic} {}\0", text.to_string().replace('\0', " "));
    if let Err(error) = journal.write_all(entry.as_bytes()) {
        crate::say(format_args!("cannot tell pytest of this {topic}: {}: {error}", path.display()));
    }
}
