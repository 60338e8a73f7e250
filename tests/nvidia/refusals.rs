//! What is said where no card will do.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Build, Outcome, Run, compile_c, repository};

use crate::stand_in;

/// Only the functions that describe cards do anything.
fn driver(cards: u32, major: u32, version: u32) -> PathBuf {
    let source = format!(
        "#include <string.h>
        int cuInit() {{ return {cards} ? 0 : 100; }}
        int cuGetErrorString(int status, const char** text) {{ *text = \"no device is detected\"; return 0; }}
        int cuDriverGetVersion(int* version) {{ *version = {version}; return 0; }}
        int cuDeviceGetCount(int* count) {{ *count = {cards}; return 0; }}
        int cuDeviceGetName(char* name) {{ strcpy(name, \"Tesla\"); return 0; }}
        int cuDeviceGetAttribute(int* value, int code) {{ *value = code == 75 ? {major} : 0; return 0; }}
        int cuDeviceTotalMem_v2(long* bytes) {{ *bytes = 1 << 30; return 0; }}\n"
    );
    stand_in::driver(source, 999)
}

fn run_with(driver: &Path) -> Outcome {
    let program = Build::new("cli/gpu.hip").targets(&["gfx1100", "gfx90a"]).program();
    Run::new(program).flag("--device", "nvidia").env("LD_LIBRARY_PATH", driver.parent().unwrap()).finish()
}

#[test]
fn without_a_fit_card_there_is_one_message_and_no_device() {
    let broken = harness::cached("libcuda.so.1", "empty", |path| fs::write(path, "").unwrap());
    let ancient = compile_c("libcuda.so.1", "int cuInit() { return 0; }", &["-shared", "-fPIC"]);
    for (driver, reason) in [
        (broken, "NVIDIA's driver is not installed"),
        (ancient, "NVIDIA's driver is too old: it lacks cu"),
        (driver(0, 9, 13_000), "NVIDIA's driver finds no card (no device is detected)"),
        (driver(1, 6, 13_000), "the Tesla is too old: it takes compute capability 7.0"),
        (driver(1, 9, 11_000), "NVIDIA's driver is too old: it takes version 520"),
    ] {
        let outcome = run_with(&driver);
        outcome.complains(reason).prints_exactly("");
        assert!(!outcome.status.success() && outcome.stderr.matches("rosehip:").count() == 1, "{outcome}");
    }
}

#[test]
fn flags_that_need_the_cpu_are_refused() {
    for flag in ["--check", "--engine=interpret"] {
        for words in [[flag, "--device=nvidia"], ["--device=nvidia", flag]] {
            Run::launcher(["run", words[0], words[1], "true"])
                .finish()
                .exits(2)
                .complains("needs the CPU's interpreter");
        }
    }
}

#[test]
fn the_tests_for_a_card_say_that_they_were_skipped() {
    let mut script = std::process::Command::new(repository().join("scripts/test-nvidia"));
    script.env("ROSEHIP_LAUNCHER", harness::launcher()).env("LD_LIBRARY_PATH", driver(0, 9, 13_000).parent().unwrap());
    let output = script.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(77) && said.contains("skipped") && said.contains("no card"), "{said}");
}
