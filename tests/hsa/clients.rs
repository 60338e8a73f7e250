//! The runtimes that stand on HSA. `.ci/recipes` has GCC's.

use std::fs;
use std::path::PathBuf;

use harness::{Build, ENGINES, Run, TARGETS, assert_assembles, compile_c, ptx_of, repository};

use crate::compile;

const ON_FIRST_GPU: &str = "332833500 1.4142 on GPU 0\n";

fn openmp(target: &str) -> PathBuf {
    compile("ompcc", "openmp.c", &["-O2", "-g", "-lm", &format!("--offload-arch={target}")])
}

/// How reports name the line of `openmp.c` that has this comment.
fn line_of(comment: &str) -> String {
    format!("openmp.c:{}", include_str!("openmp.c").lines().position(|line| line.ends_with(comment)).unwrap() + 1)
}

#[test]
fn openmp_runs_on_the_gpu_that_it_was_built_for() {
    for (target, engine) in TARGETS.iter().flat_map(|target| ENGINES.iter().map(move |engine| (target, engine))) {
        Run::new(openmp(target)).engine(engine).finish().succeeds().prints_exactly(ON_FIRST_GPU).is_quiet();
    }
}

#[test]
fn openmp_sees_every_gpu() {
    let expected = format!("{ON_FIRST_GPU}332834500 1.4142 on GPU 1\n");
    Run::new(openmp("gfx90a")).flag("--gpus", "2").finish().succeeds().prints_exactly(&expected);
}

#[test]
fn openmp_does_not_fall_back_to_the_host_in_silence() {
    const ABORT: i32 = 6;
    let run = Run::new(openmp("gfx90a")).arch("gfx1100").arg("race");
    run.finish().dies_of(ABORT).complains("mandatory");
    run.env("OMP_TARGET_OFFLOAD", "default").finish().succeeds();
}

#[test]
fn a_c_source_is_compiled_for_openmp() {
    Run::new(repository().join("tests/hsa/openmp.c")).arch("gfx942").finish().succeeds().prints_exactly(ON_FIRST_GPU);
}

#[test]
fn the_checker_names_the_lines_of_openmps_bugs_and_finds_none_in_its_runtime() {
    for target in TARGETS {
        let checked = Run::new(openmp(target)).switch("--check");
        checked.finish().succeeds().prints_exactly(ON_FIRST_GPU).is_quiet();
        checked.clone().arg("race").finish().exits(86).complains("race").complains(&line_of("The race."));
        checked.arg("overrun").finish().complains("out-of-bounds").complains(&line_of("The overrun."));
    }
}

#[test]
fn a_fault_in_openmp_is_explained_and_fails_the_program() {
    let outcome = Run::new(openmp("gfx1100")).arg("fault").finish();
    assert!(!outcome.complains("0x1000").complains(&line_of("The fault.")).status.success());
}

#[test]
fn openmp_is_inspected_covered_and_profiled() {
    let (program, folder) = (openmp("gfx90a"), tempfile::tempdir().unwrap());
    Run::launcher(["inspect".as_ref(), program.as_os_str()]).finish().succeeds().prints("gfx90a").prints("_race_l");
    let [coverage, profile] = ["coverage", "profile"].map(|name| folder.path().join(name));
    Run::new(&program).flag("--coverage", &coverage).flag("--profile", &profile).arg("race").finish().succeeds();
    let line = line_of("The race.").replace("openmp.c", "DA");
    assert!(fs::read_to_string(coverage).unwrap().lines().any(|it| it.starts_with(&line) && !it.ends_with(",0")));
    assert!(fs::read_to_string(profile).unwrap().contains("_race_l"));
}

#[test]
fn openmps_kernels_assemble_for_a_card() {
    for target in TARGETS {
        ptx_of(&openmp(target)).iter().for_each(|(name, ptx)| assert_assembles(name, ptx));
    }
}

#[test]
fn amds_opencl_runs_kernels_and_images() {
    let program = compile("g++", "opencl.cpp", &["-std=c++17", "-w", "-lOpenCL"]);
    for (target, engine) in [("gfx1100", "jit"), ("gfx906", "interpret")] {
        let run = Run::new(&program).arch(target).engine(engine).env("AMD_COMGR_CACHE", "0");
        run.finish().succeeds().prints_exactly("thread 7\n");
    }
}

#[test]
fn amds_hip_runs_on_our_hsa() {
    for major in [6, 7] {
        let program = Build::new("hsa/on_amds_hip.hip").targets(&["gfx1100"]).hip(major).program();
        let outcome = Run::new(program).flag("--replace", "hsa").finish();
        outcome.succeeds().prints("thread 2\n").prints(&format!("amd-hip/libamdhip64.so.{major}"));
    }
}

#[test]
fn the_name_without_a_version_is_amds_hip_too() {
    let source = r#"#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int main() {
            Dl_info found;
            return !dladdr(dlsym(dlopen("libamdhip64.so", RTLD_LAZY), "hipInit"), &found) || puts(found.dli_fname) < 0;
        }"#;
    // cargo puts a folder with our own library on the path.
    let run = Run::new(compile_c("opener", source, &[])).env("LD_LIBRARY_PATH", "");
    run.flag("--replace", "hsa").finish().succeeds().prints("/amd-hip/");
}
