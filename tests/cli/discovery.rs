//! Programs that look for GPUs outside HIP, and those that link AMD's profilers.

use std::fs;

use harness::{Build, Run, compile_c};

use crate::linkage::library;
use crate::shell;

#[test]
fn the_drivers_files_and_the_management_libraries_agree_with_hip() {
    let run = Run::new(Build::new("cli/management.hip").targets(&["gfx90a", "gfx1100"]).program());
    let eleven = run.clone().flag("--gpus", "11").flag("--memory", "3G").arch("mi210");
    eleven.finish().succeeds().prints_exactly("11 of 11 GPUs: gfx90a, 90010\n").is_quiet();
    let hidden = run.flag("--gpus", "3").env("HIP_VISIBLE_DEVICES", "2");
    hidden.finish().succeeds().prints_exactly("1 of 3 GPUs: gfx1100, 110000\n").is_quiet();
}

#[test]
fn without_a_named_target_the_driver_shows_the_one_that_hip_will_choose() {
    let run = Run::new(Build::new("cli/management.hip").targets(&["gfx906"]).program());
    run.finish().succeeds().prints_exactly("1 of 1 GPUs: gfx906, 90006\n");
}

#[test]
fn shell_tools_see_the_driver() {
    let script = "test -c /dev/kfd -a -w /dev/kfd && ! test -e /dev/kfd2 && ls -l /dev/kfd >/dev/null &&
        cd /sys/class/kfd/kfd/topology/nodes && cat */name && ROSEHIP_GPUS=3 ls /sys/class/kfd/kfd/topology/nodes";
    let run = shell(script).arch("gfx942").flag("--gpus", "2");
    run.finish().succeeds().prints_exactly("\ngfx942\ngfx942\n0\n1\n2\n3\n").is_quiet();
}

#[test]
fn the_drivers_files_survive_races_and_cache_cleaners() {
    let home = tempfile::Builder::new().prefix("a home ").tempdir().unwrap();
    let script = "name=/sys/class/kfd/kfd/topology/nodes/8/name
        for _ in 1 2 3 4; do cat $name & done; wait
        find \"$XDG_CACHE_HOME\" -name name -delete; cat $name";
    let run = shell(script).env("XDG_CACHE_HOME", home.path()).flag("--gpus", "8");
    run.finish().succeeds().prints_exactly(&"gfx1100\n".repeat(5)).is_quiet();
}

#[test]
fn rccl_gets_its_setting_unless_the_user_has_chosen() {
    let ask = shell("echo $HSA_NO_SCRATCH_RECLAIM");
    ask.finish().prints_exactly("1\n");
    ask.env("HSA_NO_SCRATCH_RECLAIM", "0").finish().prints_exactly("0\n");
}

#[test]
fn profilers_have_stand_ins_only_where_the_machine_lacks_them() {
    for (name, register, record, refusal) in [
        ("libroctracer64.so.4", "roctracer_version_major", "roctracer_enable_domain_callback", "-8"),
        ("librocprofiler-sdk.so.1", "rocprofiler_force_configure", "rocprofiler_start_context", "17"),
    ] {
        let real = library(name, &format!("int {register}() {{ return 0; }} int {record}() {{ return 0; }}"));
        let source = format!(
            "#include <stdio.h>\nint {register}(), {record}();
            int main(int count, char** words) {{ {register}(); while (--count) printf(\"%d\\n\", {record}()); }}"
        );
        let program =
            |flags: &[&str]| Run::new(compile_c("profiled", &source, &[&[real.to_str().unwrap()], flags].concat()));
        program(&[]).finish().succeeds().is_quiet();
        let outcome = program(&[]).arg("once").arg("again").finish();
        outcome.succeeds().prints_exactly(&format!("{refusal}\n{refusal}\n"));
        assert_eq!(outcome.stderr.matches("--profile").count(), 1, "{outcome}");

        let rocm = tempfile::tempdir().unwrap();
        let folder = rocm.path().join("lib");
        fs::create_dir(&folder).unwrap();
        fs::copy(&real, folder.join(name)).unwrap();
        let with_path = program(&[&format!("-Wl,--enable-new-dtags,-rpath,{}", real.parent().unwrap().display())]);
        for run in [
            program(&[]).env("LD_LIBRARY_PATH", &folder),
            with_path.clone().env("ROCM_PATH", rocm.path()).flag("--redirect", "never"),
            with_path.flag("--redirect", "always"),
        ] {
            run.arg("once").finish().succeeds().prints_exactly("0\n").is_quiet();
        }
    }
}
