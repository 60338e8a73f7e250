//! A disk that is full, read-only or damaged, and a kill in the middle of a write.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Run, compile_c};
use tempfile::tempdir;

use crate::{RESULT, compiled, guest};

fn spoiled(run: Run, fault: &str, folder: &Path) -> Run {
    let library = compile_c("disk.so", include_str!("disk.c"), &["-shared", "-fPIC"]);
    run.env("LD_PRELOAD", library).env("DISK_FAULT", fault).env("DISK_FOLDER", folder)
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Whole or not.
fn entries(cache: &Path) -> Vec<PathBuf> {
    children(cache).iter().flat_map(|shard| children(shard)).collect()
}

#[test]
fn a_cache_that_takes_no_writes_costs_only_a_message() {
    for (fault, cause) in [("full", "No space left"), ("read-only", "Read-only file system")] {
        let cache = tempdir().unwrap();
        let outcome = spoiled(compiled().flag("--cache", cache.path()), fault, cache.path()).finish();
        outcome.succeeds().prints_exactly(RESULT).complains("cannot be kept").complains(cause);
        assert_eq!(entries(cache.path()).len(), 0);
    }
}

#[test]
fn a_read_only_cache_still_serves() {
    let home = tempdir().unwrap();
    let run = compiled().env("XDG_CACHE_HOME", home.path()).env("ROSEHIP_CACHE", "");
    run.finish().succeeds();
    let without_compiler = run.flag("--clang", "/bin/false").env("TMPDIR", home.path());
    spoiled(without_compiler, "read-only", home.path()).finish().succeeds().prints_exactly(RESULT).is_quiet();
}

#[test]
fn a_kill_in_mid_write_leaves_no_entry_that_is_used() {
    let cache = tempdir().unwrap();
    let run = compiled().flag("--cache", cache.path());
    spoiled(run.clone(), "kill", cache.path()).finish().dies_of(9);
    assert_eq!(entries(cache.path()).len(), 1);
    run.flag("--log", "info").finish().succeeds().prints_exactly(RESULT).complains("compiled the kernel");
}

#[test]
fn a_kill_while_unpacking_is_cleaned_up_by_the_next_run() {
    let home = tempdir().unwrap();
    let run = Run::new(guest()).env("XDG_CACHE_HOME", home.path());
    spoiled(run.clone(), "kill", home.path()).finish().dies_of(9);
    run.finish().succeeds().prints_exactly(RESULT).is_quiet();
    assert_eq!(children(&home.path().join("rosehip/runtime")).len(), 1);
}

#[test]
fn a_full_disk_moves_the_library_elsewhere_or_is_named() {
    let home = tempdir().unwrap();
    let run = spoiled(Run::new(guest()).env("XDG_CACHE_HOME", home.path()), "full", home.path());
    run.finish().succeeds().prints_exactly(RESULT).is_quiet();
    run.env("ROSEHIP_CACHE", "").env("TMPDIR", home.path()).finish().exits(125).complains("No space left");
    assert_eq!(children(&home.path().join("rosehip/runtime")).len(), 0);
}

#[test]
fn a_limit_on_the_size_of_files_kills_nothing() {
    let limited = |script: &str| Run::new("sh").arg("-c").arg(format!("ulimit -f 1; {script}")).arg(guest());
    limited("\"$0\"").engine("jit").finish().exits(1).complains("File too large");
    let home = tempdir().unwrap();
    let unpack = limited("XDG_CACHE_HOME=$1 TMPDIR=$1 $ROSEHIP_LAUNCHER run \"$0\"").arg(home.path());
    unpack.finish().exits(125).complains("ulimit -f");
}

#[test]
fn whatever_lies_in_an_entrys_place_is_passed_over() {
    for damage in [": >$0", "truncate -s -1 $0", "truncate -s 2G $0", "rm $0; mkfifo $0", "rm $0; mkdir $0"] {
        let cache = tempdir().unwrap();
        let run = compiled().flag("--cache", cache.path()).flag("--log", "info");
        run.finish().succeeds();
        assert!(Command::new("sh").args(["-c", damage]).args(entries(cache.path())).status().unwrap().success());
        run.finish().succeeds().prints_exactly(RESULT).complains("compiled the kernel");
    }
}
