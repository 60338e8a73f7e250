//! What the two engines promise beyond the meaning of instructions: progress, faults, and a compiler that stays out
//! of the program's way.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use harness::{Build, ENGINES, Outcome, Run, TARGETS};

/// 2^-140, a denormal.
const HALVED: &str = "0x200\n";

const LONGEST_HEAT_ENTRY: u64 = 64;

fn guest(factor: &str) -> PathBuf {
    Build::new("engines/guest.hip").targets(&["gfx1100"]).flags(&[&format!("-DFACTOR={factor}")]).program()
}

fn files(cache: &Path) -> impl Iterator<Item = PathBuf> {
    let shards = fs::read_dir(cache).unwrap().flat_map(|shard| fs::read_dir(shard.unwrap().path()).unwrap());
    shards
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.file_name().unwrap().to_str().unwrap().starts_with('.'))
}

/// Leaves out those that hold no code.
fn entries(cache: &Path) -> Vec<PathBuf> {
    files(cache).filter(|path| path.metadata().is_ok_and(|entry| entry.len() > LONGEST_HEAT_ENTRY)).collect()
}

#[test]
fn every_pattern_of_access_moves_the_right_bytes() {
    for run in Build::new("engines/patterns.hip").runs() {
        run.flag("--memory", "8G").timeout(400).finish().succeeds().is_quiet();
    }
}

#[test]
fn lanes_that_share_an_address_take_turns() {
    harness::passes("engines/one_address.hip");
}

#[test]
fn atomics_on_neighbouring_dwords_lose_no_update() {
    Build::new("engines/dense_atomics.hip").runs().for_each(|run| _ = run.flag("--threads", "2").finish().succeeds());
}

#[test]
fn kernels_that_wait_for_each_other_finish() {
    for run in Build::new("engines/waiting.hip").runs() {
        for threads in ["1", "3"] {
            run.clone().flag("--threads", threads).finish().succeeds();
        }
    }
}

#[test]
fn every_loop_lets_the_others_run() {
    for run in Build::new("engines/progress.hip").runs().map(|run| run.flag("--threads", "1")) {
        run.finish().succeeds();
        run.arg("endless").finish().succeeds().complains("trapped");
    }
}

#[test]
fn a_trap_ends_another_threads_endless_loop() {
    for run in Build::new("engines/progress.hip").runs() {
        run.flag("--threads", "2").arg("endless-rounds").finish().succeeds().complains("trapped");
    }
}

#[test]
fn workgroups_without_barriers_have_lds_of_their_own() {
    harness::passes("engines/own_lds.hip");
}

#[test]
fn races_that_a_gpu_forgives_get_its_result() {
    harness::passes("engines/races.hip");
    Build::new("engines/races.hip").flags(&["-O0"]).runs().for_each(|run| _ = run.finish().succeeds());
}

#[test]
fn a_kernel_that_can_call_very_much_code_keeps_its_own_cuts() {
    let run = Run::new(Build::new("engines/much_code.hip").targets(&["gfx1100"]).program());
    run.engine("interpret").finish().succeeds();
}

#[test]
fn the_checker_reports_the_races_that_are_forgiven() {
    let run = Run::new(Build::new("engines/races.hip").program()).arch("gfx1100").switch("--check");
    let outcome = run.finish();
    outcome.exits(86).prints_exactly("");
    for kernel in ["divide_by_first", "subtract_last", "replace_variable", "reset_counter", "winner_overwrites"] {
        outcome.complains(&format!("by kernel {kernel}"));
    }
}

/// The default engine starts compiled once the cache has the kernels, and the interpreter never does.
#[test]
fn a_bad_pointer_gets_one_verdict_cold_and_warm() {
    let program = Build::new("engines/pointers.hip").program();
    for target in TARGETS {
        let cache = tempfile::tempdir().unwrap();
        let run = Run::new(&program).arch(target).flag("--cache", cache.path());
        for engine in ["interpret", "auto", "jit", "auto"] {
            run.clone().engine(engine).finish().succeeds().complains("misaligned");
        }
        run.engine("jit").flag("--cpu-features", "avx2").finish().succeeds();
    }
}

#[test]
fn wide_values_pass_between_workgroups_in_one_piece() {
    Build::new("engines/tearing.hip").runs().for_each(|run| _ = run.flag("--threads", "2").finish().succeeds());
}

#[test]
fn a_sequentially_consistent_load_does_not_pass_a_store() {
    Build::new("engines/store_then_load.hip").runs().for_each(|run| _ = run.flag("--threads", "2").finish().succeeds());
}

/// The program is unoptimised, so that its faults lie within calls.
#[test]
fn a_fault_is_explained_in_the_same_words_by_both_engines() {
    let program = Build::new("engines/deep_fault.hip").flags(&["-g", "-O0"]).program();
    for (target, fault) in TARGETS.iter().flat_map(|target| ["load", "stack", "trap"].map(|fault| (target, fault))) {
        let run = |engine| Run::new(&program).arch(target).engine(engine).arg(fault).finish();
        let [interpreted, compiled] = ["interpret", "jit"].map(run);
        interpreted.succeeds().complains("inner").complains("outer");
        assert_eq!(compiled.succeeds().stderr, interpreted.stderr);
    }
}

#[test]
fn an_unoptimised_kernel_that_calls_a_function_twice_stays_compiled() {
    let program = Build::new("engines/called_twice.hip").flags(&["-O0"]).program();
    for target in TARGETS {
        let outcome = Run::new(&program).arch(target).engine("jit").flag("--log", "info").finish();
        outcome.succeeds().complains("ran as compiled code");
    }
}

#[test]
fn a_kernel_calls_into_another_code_object() {
    let build = Build::new("engines/callback.hip");
    let module = build.code_object();
    for run in build.runs() {
        run.clone().arg(&module).finish().succeeds().is_quiet();
        run.flag("--profile", "/dev/null")
            .switch("--counts")
            .arg(&module)
            .finish()
            .exits(1)
            .complains("another code object");
    }
}

#[test]
fn a_fault_is_explained_and_the_process_lives() {
    let faults = [
        ("load", "copy", "read from unmapped address 0x70"),
        ("store", "copy", "wrote to unmapped address 0x70"),
        ("atomic", "count", "wrote to unmapped address 0x7000"),
        ("trap", "trap", "trapped"),
        ("unknown", "unknown", "[FFFFFFFF"),
    ];
    let cache = tempfile::tempdir().unwrap();
    for run in Build::new("engines/faults.hip").runs().map(|run| run.flag("--cache", cache.path())) {
        for (fault, kernel, explanation) in faults {
            run.clone().arg(fault).finish().exits(86).prints("alive").complains(kernel).complains(explanation);
        }
        run.clone().arg("host-handled").finish().exits(42);
        run.arg("host").finish().dies_of(11);
    }
}

#[test]
fn a_kernel_ignores_the_programs_float_settings_and_the_compiler_is_no_child_of_its() {
    for engine in ENGINES {
        Run::new(guest("0.5f")).engine(engine).finish().succeeds().prints_exactly(HALVED).is_quiet();
    }
}

/// RDNA 4 has a cache control after every barrier, and a fence there would make its kernels several times slower.
#[test]
fn only_a_fence_that_other_workgroups_can_tell_is_kept() {
    for (clang, target) in [(19, "gfx90a"), (19, "gfx942"), (19, "gfx1100"), (19, "gfx1201"), (22, "gfx1250")] {
        let object = Build::new("engines/fences.hip").clang(clang).targets(&[target]).code_object();
        let has_fence = |scope| {
            let listing = Run::launcher(["inspect", "--ir", "--name", scope]).arg(&object).finish();
            listing.succeeds().prints("lifted for blocks").stdout.contains(" Fence\n")
        };
        let scopes = ["of_barrier", "of_block", "of_device", "of_system"];
        assert_eq!(scopes.map(has_fence), [false, false, true, true], "{target}");
        assert!(target != "gfx1250" || has_fence("of_cluster"));
    }
}

#[test]
fn the_oldest_features_give_the_same_results() {
    let run = Run::new(guest("0.5f"));
    run.clone().flag("--cpu-features", "baseline").finish().succeeds().prints_exactly(HALVED);
    run.flag("--cpu-features", "avx2").engine("jit").finish().succeeds().prints_exactly(HALVED);
}

/// Runs a program until so many kernels have been compiled, and then makes the file that tells it to stop.
fn until_compiled(run: Run, count: usize) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let (cache, stop) = (folder.path().join("cache"), folder.path().join("stop"));
    fs::create_dir(&cache).unwrap();
    let run = run.flag("--cache", &cache).flag("--log", "info").arg(&stop);
    std::thread::scope(|scope| {
        let running = scope.spawn(|| run.finish());
        while entries(&cache).len() < count && !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        fs::write(&stop, "").unwrap();
        running.join().unwrap()
    })
}

#[test]
fn a_busy_kernel_is_compiled_in_the_background() {
    until_compiled(Run::new(guest("0.5f")), 1).succeeds().prints_exactly(HALVED).complains("compiled the kernel");
}

/// The cache gets the first translation, and one for each of the two usual arguments.
#[test]
fn a_busier_kernel_is_compiled_again_for_its_usual_arguments() {
    let program = Build::new("engines/upgrades.hip").targets(&["gfx1100"]).program();
    let outcome = until_compiled(Run::new(program).engine("auto"), 3);
    assert!(outcome.succeeds().stderr.matches("compiled the kernel").count() >= 3);
}

/// This compiler outlasts every run that does not wait for it.
#[test]
fn a_short_program_that_runs_again_and_again_gets_compiled() {
    let folder = tempfile::tempdir().unwrap();
    let (clang, cache) = (folder.path().join("clang"), folder.path().join("cache"));
    fs::write(&clang, "#!/bin/sh\nsleep 1.5\nexec clang-19 \"$@\"\n").unwrap();
    fs::set_permissions(&clang, PermissionsExt::from_mode(0o755)).unwrap();
    fs::create_dir(&cache).unwrap();
    let program = Build::new("engines/short.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).engine("auto").flag("--cache", &cache).flag("--clang", &clang);
    let is_compiled = || {
        run.clone().finish().succeeds().is_quiet();
        !entries(&cache).is_empty()
    };
    assert!(!is_compiled());
    assert!((0..200).any(|_| is_compiled()));
}

/// A thread that still interprets may write the heat just after the compiler has stored the code.
#[test]
fn heat_that_is_written_late_leaves_the_code() {
    let folder = tempfile::tempdir().unwrap();
    let (clang, cache) = (harness::write_script(&folder.path().join("clang"), "exit 1"), folder.path().join("cache"));
    let program = Build::new("engines/short.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).flag("--cache", &cache).flag("--log", "info");
    let without_compiler = run.clone().engine("auto").flag("--clang", clang);
    // On a crowded machine, one run may interpret too little to leave a record.
    assert!((0..200).any(|_| {
        without_compiler.finish().succeeds();
        cache.exists() && files(&cache).next().is_some()
    }));
    let heat: Vec<_> = files(&cache).map(|path| (fs::read(&path).unwrap(), path)).collect();

    run.clone().engine("jit").finish().succeeds().complains("compiled the kernel");
    heat.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    assert!(!run.engine("jit").finish().succeeds().stderr.contains("compiled the kernel"));
}

#[test]
fn a_short_program_does_not_hang_on_a_compiler_that_never_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let clang = harness::write_script(&folder.path().join("clang"), "exec sleep 1000");
    let program = Build::new("engines/short.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).engine("auto").flag("--cache", folder.path().join("cache")).flag("--clang", clang);
    // A launch that waited for the compiler's own time limit would report its failure.
    (0..12).for_each(|_| _ = run.clone().finish().succeeds().is_quiet());
}

#[test]
fn a_long_translation_does_not_hold_up_a_short_one() {
    let folder = tempfile::tempdir().unwrap();
    let clang = folder.path().join("clang");
    let script = "#!/bin/sh\ncat >$0.$$\n[ $(wc -l <$0.$$) -lt 10000 ] || sleep 1000\nexec clang-19 \"$@\" <$0.$$\n";
    fs::write(&clang, script).unwrap();
    fs::set_permissions(&clang, PermissionsExt::from_mode(0o755)).unwrap();
    let program = Build::new("engines/long_translation.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).flag("--threads", "2").flag("--clang", &clang);
    until_compiled(run, 1).succeeds().complains("compiled the kernel");
}

#[test]
fn a_long_workgroup_moves_to_compiled_code_with_all_its_state() {
    let program = Build::new("engines/relief.hip").program();
    for target in TARGETS {
        let outcome = until_compiled(Run::new(&program).arch(target), 2);
        outcome.succeeds().complains("took over").complains("partly in the interpreter and partly as compiled code");
    }
}

#[test]
fn the_cache_serves_only_the_same_code_and_rebuilds_what_is_damaged() {
    let [cache, empty] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let run = |factor| Run::new(guest(factor)).engine("jit").flag("--cache", cache.path()).without_sdk();
    let path = empty.path();
    run("0.5f").finish().succeeds().prints_exactly(HALVED);
    run("0.5f").env("PATH", path).finish().succeeds().prints_exactly(HALVED);
    run("-0.5f").env("PATH", path).finish().exits(1).complains("no clang");

    for entry in entries(cache.path()) {
        let mut bytes = fs::read(&entry).unwrap();
        bytes[100] ^= 1;
        fs::write(entry, bytes).unwrap();
    }
    run("0.5f").env("PATH", path).finish().exits(1).complains("no clang");
    run("0.5f").finish().succeeds().prints_exactly(HALVED);
    run("0.5f").env("PATH", path).finish().succeeds();
}
