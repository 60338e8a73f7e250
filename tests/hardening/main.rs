//! A hostile machine never gives a wrong result or a stuck process.

mod compiler;
mod disk;

use std::path::PathBuf;

use harness::{Build, Run};

/// What the guest prints: 2^-140.
const RESULT: &str = "0x200\n";

fn guest() -> PathBuf {
    Build::new("engines/guest.hip").targets(&["gfx1100"]).flags(&["-DFACTOR=0.5f"]).program()
}

fn compiled() -> Run {
    Run::new(guest()).engine("jit")
}

#[test]
fn a_full_stderr_costs_only_the_messages() {
    let run = Run::new("sh").arg("-c").arg("\"$0\" 2>/dev/full").arg(guest()).engine("jit").flag("--log", "debug");
    run.flag("--cache", "/proc/nowhere").finish().succeeds().prints_exactly(RESULT);
}

#[test]
fn many_of_each_thing_give_the_right_results() {
    let scale = Build::new("../bench/scale.hip").targets(&["gfx1100"]);
    let (program, module) = (scale.program(), scale.flags(&["-DKERNELS=200"]).code_object());
    let subjects = "kernels modules streams waiting-streams events launches graph-nodes graph-edits allocations \
        pool-blocks blocks";
    for subject in subjects.split(' ') {
        Run::new(&program).arg(subject).arg("200").arg(&module).finish().succeeds().is_quiet();
    }
}
