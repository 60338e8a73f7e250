//! `rosehip run kernel.hip` and `rosehip hipcc`.

use std::fs;

use harness::{Run, repository, write_script};
use tempfile::tempdir;

#[test]
fn a_source_is_compiled_for_the_named_gpu_and_run() {
    let folder = tempdir().unwrap();
    let source = folder.path().join("my $(kernel).HIP");
    fs::write(&source, include_str!("gpu.hip").replace('\n', "\r\n")).unwrap();
    Run::new(&source).arch("rx6900xt").finish().succeeds().prints_exactly("gfx1030 wave32\n").is_quiet();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn the_program_gets_its_arguments_and_the_compiler_its_flags() {
    let folder = tempdir().unwrap();
    let source = folder.path().join("count.cpp");
    fs::write(&source, "int main(int count, char**) { return TENS + count; }").unwrap();
    let run = Run::new(&source).arg("one").env("HIPCC", repository().join("scripts/hipcc"));
    run.clone().env("HIPFLAGS", "-DTENS=40 -nogpuinc").finish().exits(42);
    run.env("HIPFLAGS", "-nogpuinc").finish().exits(125).complains("'TENS'").complains("count.cpp does not compile");
}

#[test]
fn without_a_compiler_the_message_says_why_there_is_none() {
    let empty = tempdir().unwrap();
    let run = Run::new(repository().join("tests/cli/gpu.hip")).env("PATH", empty.path());
    run.without_sdk().finish().exits(125).complains("no HIP compiler").complains("ROSEHIP_TOOLS");
    Run::new("absent.hip").finish().exits(127).complains("absent.hip");
}

#[test]
fn a_program_with_a_sources_name_is_not_compiled() {
    let folder = tempdir().unwrap();
    Run::new(write_script(&folder.path().join("script.hip"), "exit 3")).finish().exits(3);
    fs::copy("/bin/false", folder.path().join("false.cpp")).unwrap();
    Run::new(folder.path().join("false.cpp")).finish().exits(1).is_quiet();
}

#[test]
fn older_versions_of_hip_and_clang_can_be_chosen() {
    let version = Run::launcher(["hipcc", "--hip=5", "--version"]).finish();
    version.succeeds().prints("HIP version: 5.7.").prints("clang version 19");
    let (folder, source) = (tempdir().unwrap(), repository().join("tests/cli/gpu.hip"));
    let program = folder.path().join("gpu");
    for (clang, gpu) in [("--clang=19", "gfx1201"), ("--clang=22", "gfx90a")] {
        let words = ["hipcc", "--hip=5", clang, source.to_str().unwrap(), "-o", program.to_str().unwrap()];
        Run::launcher(words).env("ROSEHIP_ARCH", gpu).finish().succeeds();
        Run::new(&program).finish().succeeds().prints(gpu);
        Run::new("ldd").arg(&program).finish().prints("libamdhip64.so.5");
    }
    let words =
        ["hipcc", "--hip=5", "--offload-arch=gfx1250", source.to_str().unwrap(), "-o", program.to_str().unwrap()];
    Run::launcher(words).finish().succeeds();
    Run::new(&program).finish().succeeds().prints("gfx1250");
    Run::launcher(["hipcc", "--hip=4", "k.hip"]).finish().exits(1).complains("HIP 5, 6 and 7");
}

#[test]
fn the_compilers_help_installs_nothing() {
    Run::launcher(["hipcc", "--help"]).without_sdk().finish().succeeds().prints("--cmake-toolchain").is_quiet();
}

#[test]
fn the_sdk_stands_in_for_a_compiler_that_lacks_gfx1250() {
    let folder = tempdir().unwrap();
    write_script(&folder.path().join("hipcc"), "echo 'unsupported HIP gpu architecture' >&2; exit 1");
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let run = || Run::new(repository().join("tests/cli/gpu.hip")).env("PATH", &path);
    run().arch("gfx1250").finish().succeeds().prints("gfx1250");
    run().arch("gfx1201").finish().complains("does not compile for gfx1201");
}
