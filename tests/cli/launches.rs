//! Knowing that kernels ran, and how: `--require-launch` and `--log info`.

use harness::{Run, launcher};

use crate::{gpu_program, shell};

const NO_LAUNCH: i32 = 87;

/// `$0` launches a kernel on each GPU, and `$1` is the launcher.
fn script(text: &str) -> Run {
    shell(text).arg(gpu_program(&["gfx906"])).arg(launcher())
}

#[test]
fn a_run_without_a_launch_can_be_failed() {
    let required = |text| script(text).switch("--require-launch").finish();
    required("\"$0\"").succeeds().is_quiet();
    required("true").exits(NO_LAUNCH).complains("launched no kernel");
    required("exit 3").exits(3).is_quiet();
    // A launch for which the program has no code never starts.
    required("ROSEHIP_ARCH=gfx1201 \"$0\" || true").exits(NO_LAUNCH);
    script("true").env("ROSEHIP_REQUIRE_LAUNCH", "TRUE").finish().exits(NO_LAUNCH);
    script("true").env("ROSEHIP_REQUIRE_LAUNCH", "0").finish().succeeds();
    script("true").env("ROSEHIP_REQUIRE_LAUNCH", "maybe").finish().exits(2).complains("1, 0");
}

#[test]
fn a_launch_is_required_of_the_run_as_a_whole() {
    let nested = script("\"$1\" run true && \"$1\" run --timeout 1h \"$0\"");
    nested.switch("--require-launch").finish().succeeds().is_quiet();
}

#[test]
fn the_log_names_each_launch_and_its_engine() {
    for (engine, how) in [("interpret", "ran in the interpreter"), ("jit", "ran as compiled code")] {
        let outcome = script("\"$0\"").engine(engine).flag("--gpus", "2").flag("--log", "info").finish();
        for gpu in 0..2 {
            let shape = format!("(1, 1, 1) blocks of (1, 1, 1) threads on GPU {gpu}\n");
            outcome.succeeds().complains(&format!("rosehip: kernel measure(int*) {how}: {shape}"));
        }
    }
}
