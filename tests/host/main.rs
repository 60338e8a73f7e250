//! rosehip as a guest in the program's process: bad memory, permissions, signals, limits and ThreadSanitizer.

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Build, Outcome, Run};

const SIGSEGV: i32 = 11;
const FOUND_BUGS: i32 = 86;

fn build(source: &str) -> Build {
    Build::new(format!("host/{source}")).targets(&["gfx1100"])
}

fn program(source: &str) -> PathBuf {
    build(source).program()
}

/// Interpreted, compiled with a cold cache, and by the default engine once the cache is warm.
fn in_every_engine(run: Run, check: impl Fn(&Outcome)) {
    let cache = tempfile::tempdir().unwrap();
    for engine in ["interpret", "jit", "auto"] {
        check(&run.clone().flag("--cache", cache.path()).engine(engine).finish());
    }
}

/// `limit` holds the arguments of `ulimit`.
fn limited(limit: &str, program: &Path) -> Run {
    Run::new("sh").arg("-c").arg(format!("ulimit {limit} && exec \"$0\" \"$@\"")).arg(program).arch("gfx1100")
}

#[test]
fn a_kernel_faults_in_registered_memory_that_is_protected_or_gone() {
    for signals in ["plain", "blocked", "handled"] {
        let run = Run::new(program("bad_memory.hip")).flag("--threads", "4").arg("kernels").arg(signals);
        in_every_engine(run, |outcome| {
            outcome.succeeds().prints("done").complains("host memory that is unmapped or protected");
        });
    }
}

#[test]
fn a_bad_copy_or_fill_is_an_error() {
    for signals in ["plain", "blocked", "handled"] {
        let run = Run::new(program("bad_memory.hip")).flag("--threads", "4").arg("copies").arg(signals);
        run.finish().succeeds().prints("done").complains("a copy wrote to").complains("a fill wrote to");
    }
}

/// A card pins registered memory, so only this part applies to one.
#[test]
fn a_copy_with_bad_pageable_memory_is_refused() {
    Run::new(program("bad_memory.hip")).arg("pageable").arg("blocked").finish().succeeds().prints("done");
}

fn permissions(case: &str) -> Run {
    Run::new(program("permissions.hip")).flag("--gpus", "3").arg(case)
}

#[test]
fn code_and_arguments_are_read_only() {
    in_every_engine(permissions("code"), |outcome| _ = outcome.succeeds().complains("read-only memory"));
}

#[test]
fn an_overrun_faults_before_it_reaches_the_next_mapping() {
    in_every_engine(permissions("gaps"), |outcome| _ = outcome.succeeds().complains("wrote to unmapped address"));
}

#[test]
fn registered_memory_is_open_to_every_gpu_while_it_is_registered() {
    in_every_engine(permissions("registered"), |outcome| _ = outcome.succeeds().prints("done"));
}

#[test]
fn a_gpu_needs_access_to_mappings_peers_and_pools() {
    for case in ["windows", "peers", "pools"] {
        in_every_engine(permissions(case), |outcome| _ = outcome.succeeds().complains("this GPU has no access"));
    }
}

#[test]
fn memory_that_is_released_under_a_running_kernel_harms_nothing() {
    in_every_engine(permissions("released"), |outcome| _ = outcome.succeeds().prints("done"));
}

fn signals(case: &str) -> Run {
    Run::new(program("signals.hip")).arg(case)
}

#[test]
fn the_programs_handler_gets_its_faults_from_many_threads() {
    in_every_engine(signals("threads"), |outcome| _ = outcome.succeeds().prints("done"));
}

#[test]
fn a_handler_that_chains_to_ours_reaches_the_one_before() {
    for case in ["call", "call-twice", "restore", "restore-twice"] {
        signals(case).finish().exits(42).prints_exactly("second first");
    }
    signals("framework").finish().succeeds().prints("done");
}

#[test]
fn the_programs_action_keeps_its_meaning() {
    for (case, output) in [("default", ""), ("sent", ""), ("ignored", "alive"), ("once", "once")] {
        signals(case).finish().dies_of(SIGSEGV).prints_exactly(output);
    }
    signals("overflow").finish().exits(42);
}

#[test]
fn our_threads_block_the_programs_signals() {
    signals("masks").flag("--threads", "4").finish().succeeds().prints("done");
}

#[test]
fn the_checker_sees_device_memory_on_the_host_wherever_mappings_lie() {
    let program = program("signals.hip");
    let bottom_up = Run::new("setarch").arg("--addr-compat-layout").arg(&program).arch("gfx1100");
    for run in [Run::new(&program), limited("-s unlimited", &program), bottom_up] {
        let outcome = run.switch("--check").arg("device-memory").finish();
        outcome.exits(FOUND_BUGS).complains("Host code wrote to device memory").complains("main");
    }
}

#[test]
fn a_limited_address_space_is_mostly_left_to_the_program() {
    // Without the variable, glibc would make no more than eight malloc arenas for each core.
    let run = limited("-v 4000000", &program("busy.hip")).flag("--threads", "64").env("MALLOC_ARENA_TEST", "1000");
    in_every_engine(run, |outcome| _ = outcome.succeeds().prints("done").is_quiet());
}

#[test]
fn thread_sanitizer_reports_only_the_programs_own_races() {
    let (folder, library) = (tempfile::tempdir().unwrap(), build("busy.hip").flags(&["-DLIBRARY"]).shared_library());
    let (source, program) = (harness::repository().join("tests/host/sanitized.cpp"), folder.path().join("sanitized"));
    let libraries = Run::new("printenv").arg("ROSEHIP_LIBRARIES").finish();
    let hip = Path::new(libraries.succeeds().stdout.trim()).join("libamdhip64.so.6");
    let compiled =
        Command::new("g++").arg("-fsanitize=thread").args([source, library, hip]).arg("-o").arg(&program).status();
    assert!(compiled.expect("g++ starts").success());

    // The sanitizer cannot start in some of the layouts that newer kernels choose at random.
    let run = Run::new("setarch").arg("--addr-no-randomize").arg(&program).arch("gfx1100").flag("--threads", "4");
    in_every_engine(run.clone(), |outcome| _ = outcome.succeeds().prints("done").is_quiet());
    run.arg("race").finish().complains("ThreadSanitizer: data race").complains("increment");
}
