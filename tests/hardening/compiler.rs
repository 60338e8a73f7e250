//! A clang that is missing, crashes, talks nonsense or hangs.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use harness::{Run, write_script};
use tempfile::tempdir;

use crate::{RESULT, compiled, guest};

/// It ignores what can be ignored, and has a child, whose id it leaves beside itself.
const HANGING: &str = "trap '' ALRM TERM INT; sleep 1000 & echo $! >$0.new; mv $0.new $0.child; wait";

/// Waits for the end of the hanging compiler's child.
#[track_caller]
fn leaves_nothing_behind(clang: &Path) {
    let child = fs::read_to_string(clang.with_extension("child")).unwrap();
    let is_alive = || fs::read_link(format!("/proc/{}/exe", child.trim())).is_ok();
    for _ in (0..3000).take_while(|_| is_alive()) {
        thread::sleep(Duration::from_millis(10));
    }
    assert!(!is_alive());
}

#[test]
fn a_broken_compiler_fails_only_the_engine_that_needs_it() {
    let folder = tempdir().unwrap();
    let faults = [
        (None, "but no such program was found"),
        (Some("kill -KILL $$"), "status 137"),
        (Some("echo out of memory >&2; exit 1"), "status 1: out of memory"),
        (Some("true"), "clang's object"),
        (Some("echo nonsense"), "clang's object"),
        (Some("clang-19 \"$@\" | head -c 900"), "clang's object"),
    ];
    for (number, (script, complaint)) in faults.into_iter().enumerate() {
        let clang = folder.path().join(number.to_string());
        script.map(|script| write_script(&clang, script));
        compiled().flag("--clang", &clang).finish().exits(1).complains(complaint);
        Run::new(guest()).flag("--clang", &clang).finish().succeeds().prints_exactly(RESULT);
    }
}

#[test]
fn a_hanging_compiler_is_given_up() {
    let folder = tempdir().unwrap();
    let clang = write_script(&folder.path().join("clang"), HANGING);
    let run = compiled().flag("--clang", &clang).flag("--compile-timeout", "2");
    run.finish().exits(1).complains("did not finish within 2s");
    leaves_nothing_behind(&clang);
}

#[test]
fn a_hanging_compiler_holds_up_neither_kernels_nor_the_exit() {
    let folder = tempdir().unwrap();
    let clang = write_script(&folder.path().join("clang"), HANGING);
    let run = Run::new(guest()).arg(clang.with_extension("child")).flag("--clang", &clang);
    run.flag("--compile-timeout", "1h").finish().succeeds().prints_exactly(RESULT);
    leaves_nothing_behind(&clang);
}

#[test]
fn an_interrupt_ends_the_wait_for_a_hanging_compiler() {
    let folder = tempdir().unwrap();
    let clang = write_script(&folder.path().join("clang"), HANGING);
    let script = "(until [ -e \"$ROSEHIP_CLANG.child\" ]; do sleep 0.05; done; kill -INT $$) & exec \"$0\"";
    let run = Run::new("sh").arg("-c").arg(script).arg(guest()).engine("jit").flag("--clang", &clang);
    run.flag("--compile-timeout", "1h").finish().dies_of(2);
    leaves_nothing_behind(&clang);
}
