//! The launcher as the program's parent.

use std::path::{Path, PathBuf};

use harness::{Build, ENGINES, Run};

use crate::shell;

fn endless() -> PathBuf {
    Build::new("cli/endless.hip").targets(&["gfx1100"]).program()
}

fn supervised(script: &str) -> Run {
    shell(script).flag("--timeout", "1h")
}

#[test]
fn the_launcher_stays_only_when_it_must() {
    let parent = "cat /proc/$PPID/comm";
    shell(parent).finish().prints_exactly("timeout\n");
    supervised(parent).finish().prints_exactly("rosehip\n");
}

#[test]
fn the_parent_ends_as_the_program_does() {
    supervised("exit 7").finish().exits(7).is_quiet();
    for signal in [2, 9, 13, 15] {
        supervised(&format!("kill -{signal} $$")).finish().dies_of(signal).is_quiet();
    }
    Run::new("no-such-program").flag("--timeout", "1h").finish().exits(127).complains("cannot run");
    let folder = supervised("printf %s $ROSEHIP_RUN_FOLDER").finish().prints("rosehip-run-").stdout.clone();
    assert!(!Path::new(&folder).exists());
}

#[test]
fn signals_reach_the_program() {
    for signal in ["HUP", "INT", "TERM", "USR1"] {
        let script = format!("trap 'exit 9' {signal}; kill -{signal} $PPID; while :; do sleep 0.01; done");
        supervised(&script).finish().exits(9);
    }
    // Were the program to outlive the launcher, it would keep the output open.
    supervised("kill -KILL $PPID; exec sleep 1000").timeout(30).finish().dies_of(9);
}

#[test]
fn an_interrupt_stops_an_endless_kernel() {
    for engine in ENGINES {
        Run::new(endless()).engine(engine).arg("2").finish().dies_of(2).is_quiet();
    }
}

#[test]
fn the_time_limit_names_the_kernel() {
    let outcome = shell("\"$0\" 9; \"$0\"; echo went on").arg(endless()).flag("--timeout", "3").finish();
    outcome.exits(124).complains("timed out after 3s in kernel endless(int volatile*)").prints_exactly("");
    assert_eq!(outcome.stderr.matches("timed out").count(), 1, "{outcome}");
}

#[test]
fn with_a_tool_on_the_time_limit_says_where_the_warps_are() {
    let program = Build::new("cli/stuck.hip").targets(&["gfx1100"]).flags(&["-g"]).program();
    let outcome = Run::new(program).env("ROSEHIP_CHECK", "race").flag("--timeout", "4").finish();
    outcome.exits(124).complains("1 warp running, such as block (0, 0, 0), thread (40, 0, 0)");
    let (running, waiting) = outcome.stderr.split_once("3 warps waiting at a barrier").expect(&outcome.stderr);
    assert!(running.contains("stuck.hip:5") && waiting.contains("stuck.hip:6"), "{outcome}");
    assert_eq!(outcome.stderr.matches("timed out").count(), 1, "{outcome}");
}

#[test]
fn the_time_limit_ends_orphans_and_the_stubborn() {
    let stubborn = shell("trap '' TERM; (setsid sleep 1000 &); sleep 1000").env("ROSEHIP_TIMEOUT", "200ms");
    stubborn.timeout(30).finish().exits(124).complains("no kernel was running");
}
