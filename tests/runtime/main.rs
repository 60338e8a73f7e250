//! HIP's API, through programs that assert the result of each call.

mod early_calls;
mod exports;
mod faults;
mod gpus;

use std::path::PathBuf;
use std::sync::LazyLock;

use harness::{Build, Run, TARGETS};

const PER_THREAD: &[&str] = &["-fgpu-default-stream=per-thread"];

/// `TEST_GPU=gfx1250` chooses that instead. It has no textures, so skip the tests that are named after those, and
/// `every_implemented_function_is_called_by_a_test`, which compiles them too.
static GPU: LazyLock<String> = LazyLock::new(|| std::env::var("TEST_GPU").unwrap_or("gfx1100".into()));

/// For programs whose kernels matter less than their calls.
fn build(name: &str) -> Build {
    Build::new(format!("runtime/{name}")).targets(&[&GPU]).flags(&["-Xarch_host", "-O0", &format!("-DGPU={:?}", *GPU)])
}

fn run(build: Build) -> Run {
    Run::new(build.program()).arch(&GPU).flag("--gpus", "2")
}

fn module() -> PathBuf {
    build("module_kernels.hip").code_object()
}

/// Makes a test of each run, and lists them for the check that every function is called.
macro_rules! programs {
    ($($name:ident: $run:expr,)*) => {
        const PROGRAMS: &[fn() -> Run] = &[$(|| $run),*];
        $(
            #[test]
            fn $name() {
                $run.finish().succeeds();
            }
        )*
    };
}

programs! {
    devices: run(build("devices.hip")),
    memory: run(build("memory.hip")).flag("--memory", "1G"),
    copies: run(build("copies.hip")),
    copies_per_thread: run(build("copies.hip").flags(PER_THREAD)),
    pools: run(build("pools.hip")),
    streams: run(build("streams.hip")),
    streams_per_thread: run(build("per_thread.hip").flags(PER_THREAD)),
    graphs: run(build("graphs.hip")).arg(std::env::temp_dir().join("rosehip-graph.dot")),
    graph_nodes: run(build("graph_nodes.hip")),
    capture: run(build("capture.hip")),
    launches: run(build("launches.hip")),
    modules: run(build("modules.hip")).arg(module()),
    textures: run(build("textures.hip")),
    processes: run(build("processes.hip")),
    version_5: run(build("versions.hip").hip(5)),
    version_6: run(build("versions.hip").hip(6)),
    version_7: run(build("versions.hip").hip(7)),
    additions_of_version_7: run(build("hip7.hip").hip(7)).arg(module()),
    additions_up_to_version_7_18: newest(),
}

fn newest() -> Run {
    run(build("hip7_18.hip").hip(7).flags(&["-fPIC", "-Wl,--export-dynamic-symbol=__hipOnError"])).arg(module())
}

#[test]
fn a_program_can_turn_the_log_of_calls_on_and_off() {
    let outcome = newest().finish();
    let logged: Vec<_> = outcome.succeeds().stderr.lines().filter(|line| line.contains("hipSetDevice")).collect();
    assert_eq!(logged, ["rosehip: hipSetDevice(device=1) = Success"]);
}

#[test]
fn amds_variables_make_launches_and_copies_wait() {
    for (variable, value, work) in [
        ("HIP_LAUNCH_BLOCKING", "1", "kernel"),
        ("AMD_SERIALIZE_KERNEL", "3", "kernel"),
        ("AMD_SERIALIZE_COPY", "2", "copy"),
    ] {
        run(build("serialized.hip")).env(variable, value).arg(work).finish().succeeds();
    }
}

#[test]
fn textures_with_the_older_descriptor_layout() {
    Run::new(build("textures.hip").targets(&["gfx906"]).program()).arch("gfx906").finish().succeeds();
}

#[test]
fn the_host_may_use_device_memory_unless_that_is_checked() {
    for major in [5, 6] {
        let program = || run(build("large_bar.hip").hip(major)).flag("--device", "cpu");
        program().finish().succeeds().prints_exactly("1\n");
        program().env("ROSEHIP_CHECK", "memory").finish().succeeds().prints_exactly("0\n");
    }
}

#[test]
fn kernels_allocate_construct_and_recurse() {
    harness::passes("runtime/services.hip");
    let newest = Build::new("runtime/services.hip").targets(&["gfx1250"]).flags(&["-fgpu-allow-device-init"]);
    Run::new(newest.program()).engine("interpret").finish().succeeds();
}

#[test]
fn device_code_links_across_translation_units() {
    let part = harness::repository().join("tests/runtime/linked_part.hip");
    run(build("linked.hip").flags(&["-fgpu-rdc", part.to_str().unwrap()])).finish().succeeds();
}

#[test]
fn kernels_print_as_the_host_does() {
    let kinds = [build("printf.hip").targets(TARGETS), build("printf.hip").flags(&["-mprintf-kind=buffered"])];
    for run in kinds.iter().flat_map(Build::runs) {
        let outcome = run.finish();
        let parts: Vec<_> = outcome.succeeds().stdout.split("---\n").collect();
        assert_eq!(parts[1..], [parts[0], &"lane\n".repeat(700)]);
    }
}

#[test]
fn opencl_kernels_print() {
    // The calls to the device library's printf appear only during optimisation.
    let link_late = ["-Xclang", "-mlink-builtin-bitcode-postopt"];
    let kernel = Build::new("runtime/printf.cl").targets(&[&GPU]).flags(&link_late).code_object();
    let outcome = run(Build::new("loading/load.hip").targets(&[&GPU])).arg(kernel).finish();
    outcome.succeeds().prints_exactly(&"-3: words 2.5 1,2 0.500000,1.000000,2.000000\n42\n".repeat(2));
}

#[test]
fn the_heap_starts_at_its_limit_and_grows() {
    for run in build("heap.hip").runs() {
        run.flag("--memory", "1G").finish().succeeds();
    }
}

#[test]
fn hip_works_outside_main_and_in_closed_libraries() {
    let lifetime = || run(build("lifetime.hip")).arg(build("plugin.hip").shared_library());
    lifetime().finish().exits(5).prints_exactly("destructor sees 112123\n").is_quiet();
    lifetime().arg("endless").finish().exits(5);
}

fn stress(seconds: u32) {
    let outcome = run(build("stress.hip")).arg(module()).arg(seconds.to_string()).timeout(seconds + 60).finish();
    print!("{}", outcome.succeeds().is_quiet().stdout);
}

#[test]
fn many_threads_for_a_moment() {
    stress(6);
}

#[test]
#[ignore = "takes ten minutes"]
fn many_threads_for_ten_minutes() {
    stress(600);
}
