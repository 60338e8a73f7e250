//! What a fault does to its GPU, and to the status that the process ends with.

use harness::{ENGINES, Outcome, Run};

use crate::{build, run};

const FAULTED: i32 = 86;
const WAYS_OUT: [&str; 5] = ["return", "exit", "_exit", "_Exit", "quick_exit"];

/// In each engine.
fn endings(major: u32, arguments: [&str; 3], then: impl Fn(Run) -> Run) -> Vec<Outcome> {
    let (program, cache) = (build("endings.hip").hip(major), tempfile::tempdir().unwrap());
    let run = then(arguments.into_iter().fold(run(program), Run::arg)).flag("--cache", cache.path());
    ENGINES.iter().map(|engine| run.clone().engine(engine).finish()).collect()
}

fn ends(major: u32, arguments: [&str; 3]) -> Vec<Outcome> {
    endings(major, arguments, |run| run)
}

#[test]
fn a_fault_names_its_kernel_and_stops_its_gpu_until_a_reset() {
    for engine in ENGINES {
        for (kind, message) in [("wild", "append"), ("assert", "value == 1")] {
            run(build("faults.hip")).engine(engine).arg(kind).finish().succeeds().complains(message);
        }
        run(build("faults.hip")).engine(engine).arg("freed").arg("alone").finish().succeeds().complains("append");
        run(build("faults.hip").hip(7)).engine(engine).arg("wild").finish().succeeds();
    }
}

#[test]
fn no_way_out_of_a_program_hides_a_fault() {
    for how in WAYS_OUT {
        for outcome in ends(6, ["waited", how, "0"]) {
            outcome.exits(FAULTED).complains("trapped").complains("86 instead of 0");
        }
        ends(6, ["child", how, "0"]).iter().for_each(|outcome| _ = outcome.succeeds().prints("child: 86"));
    }
    ends(5, ["waited", "exit", "256"]).iter().for_each(|outcome| _ = outcome.exits(FAULTED));
}

#[test]
fn a_fault_that_nobody_waited_for_fails_the_program_and_its_output_is_kept() {
    for (major, when) in [(6, "unseen"), (6, "destructor"), (7, "unseen"), (6, "unseen_reset"), (7, "unseen_reset")] {
        for outcome in ends(major, [when, "return", "0"]) {
            outcome.exits(FAULTED).prints_exactly("buffered\ndestroyed\n");
        }
    }
    let under_launcher = endings(6, ["unseen", "return", "0"], |run| run.flag("--timeout", "100"));
    under_launcher.iter().for_each(|outcome| _ = outcome.exits(FAULTED));
}

#[test]
fn the_exit_waits_for_a_long_grid_and_for_the_compiler() {
    for outcome in endings(6, ["late", "return", "0"], |run| run.flag("--threads", "1")) {
        outcome.exits(FAULTED).complains("trapped");
    }
    let folder = tempfile::tempdir().unwrap();
    let script = "[ -e $0.ran ] && sleep 4; touch $0.ran; exec clang-19 \"$@\"";
    let clang = harness::write_script(&folder.path().join("clang"), script);
    let slowly = run(build("endings.hip").hip(6)).engine("jit").flag("--clang", clang);
    slowly.arg("unseen").arg("return").arg("0").finish().exits(FAULTED).complains("trapped");
}

#[test]
fn other_statuses_are_the_programs_own() {
    for how in ["return", "_exit", "quick_exit"] {
        ends(6, ["waited", how, "3"]).iter().for_each(|outcome| _ = outcome.exits(3));
    }
    for (major, when) in [(6, "reset"), (7, "waited")] {
        ends(major, [when, "return", "0"]).iter().for_each(|outcome| _ = outcome.succeeds().complains("trapped"));
    }
    ends(6, ["parent", "exit", "0"]).iter().for_each(|outcome| _ = outcome.exits(FAULTED).prints("child: 0"));
}

#[test]
fn a_panic_in_a_streams_work_is_an_error() {
    for engine in ENGINES {
        let outcome = run(build("panics.hip")).engine(engine).finish();
        assert_eq!(outcome.succeeds().stderr.matches("panicked").count(), 2, "{outcome}");
    }
}
