//! `rosehip doctor`.

use harness::{Run, write_script};
use tempfile::tempdir;

fn doctor() -> Run {
    Run::launcher(["doctor"])
}

#[test]
fn what_is_there_is_named() {
    let outcome = doctor().env("ROSEHIP_CLANG", "clang-19").finish();
    for subject in ["library: /", "CPU: AVX", "clang: /usr/bin/clang-19 (", "cache: /", "HIP compiler: /"] {
        outcome.succeeds().prints(&format!("ok       {subject}"));
    }
}

#[test]
fn each_lack_comes_with_its_remedy() {
    let folder = tempdir().unwrap();
    write_script(&folder.path().join("clang"), "echo Debian clang version 14.0.6");
    let bare = doctor().env("PATH", folder.path()).env("ROSEHIP_TOOLS", folder.path());
    let outcome = bare.env("ROSEHIP_CACHE", "/proc/nowhere").env("ROSEHIP_CPU_FEATURES", "baseline").finish();
    for (lack, remedy) in [
        ("missing  CPU: no AVX2", "ROSEHIP_CPU_FEATURES"),
        ("missing  clang: ", "rosehip sdk install"),
        ("missing  cache: /proc/nowhere cannot be written", "ROSEHIP_CACHE="),
        ("optional HIP compiler: ", "rosehip sdk install"),
        ("optional hiprtc: ", "rosehip sdk install"),
    ] {
        let rest = outcome.succeeds().stdout.split_once(lack).map_or("", |(_, rest)| rest);
        assert!(rest.lines().nth(1).is_some_and(|line| line.contains(remedy)), "{lack} in {outcome}");
    }
}

#[test]
fn the_sdk_is_not_suggested_where_a_rocm_would_hide_it() {
    let rocm = tempdir().unwrap();
    let outcome = doctor().env("ROCM_PATH", rocm.path()).finish();
    assert!(!outcome.succeeds().prints("optional hiprtc: ").stdout.contains("sdk install"), "{outcome}");
}

#[test]
fn it_fails_only_if_nothing_can_run() {
    let nowhere = ["XDG_CACHE_HOME", "ROSEHIP_CACHE", "TMPDIR"];
    let homeless = nowhere.into_iter().fold(doctor(), |run, variable| run.env(variable, "/proc/nowhere"));
    homeless.finish().exits(1).prints("missing  library");
}
