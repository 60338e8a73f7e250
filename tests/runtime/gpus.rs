//! What differs from one GPU to another, and the variables of AMD's that change the GPU.

use harness::{Build, ENGINES, Run};

#[test]
fn each_gpu_has_its_own_properties_and_occupancy() {
    let program = Build::new("runtime/gpus.hip").targets(&["gfx908", "gfx942", "gfx1030"]).program();
    let cases = [
        ("mi100", "738c: integrated 0, 120 multiprocessors on 1 dies, 65536 registers, 256 a", "8 7 2, grid 960"),
        ("gfx942", "74a1: integrated 0, 304 multiprocessors on 8 dies, 131072 registers, 512 a", "8 7 4, grid 2432"),
        ("mi300a", "74a0: integrated 1, 228 multiprocessors on 6 dies", "8 7 4, grid 1824"),
        ("gfx1030", "73bf: integrated 0, 40 multiprocessors on 1 dies, 131072 registers, 256 a", "8 8 4, grid 320"),
    ];
    for (gpu, properties, occupancy) in cases {
        Run::new(&program).arch(gpu).finish().succeeds().prints(properties).prints(&format!("blocks {occupancy}\n"));
    }

    let overridden = Run::new(&program).env("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
    overridden.clone().arch("gfx1031").finish().succeeds().prints("RX 6700 XT gfx1030 73df");
    overridden.env("HSA_OVERRIDE_GFX_VERSION", "9.0.8").finish().succeeds().prints("MI100 gfx908");
    Run::new(&program).env("AMD_LOG_LEVEL", "3").finish().succeeds().complains("hipDeviceGetAttribute(");
}

#[test]
fn in_cu_mode_a_multiprocessor_is_half_as_large() {
    let program = Build::new("runtime/gpus.hip").targets(&["gfx1030"]).flags(&["-mcumode"]).program();
    Run::new(program).finish().succeeds().prints("blocks 4 4 2, grid 320\n");
}

fn xnack() -> Run {
    Run::new(Build::new("runtime/xnack.hip").targets(&["gfx90a", "gfx1100"]).program()).env("HSA_XNACK", "1")
}

#[test]
fn with_xnack_kernels_reach_what_the_program_could() {
    for engine in ENGINES {
        xnack().engine(engine).finish().succeeds().prints_exactly("gfx90a:sramecc+:xnack+, pageable 1\n").is_quiet();
        for access in ["protected", "constant", "null", "unmapped"] {
            xnack().engine(engine).arg(access).finish().succeeds().complains("add(int*, int const*, int)");
        }
    }
}

#[test]
fn without_xnack_they_do_not() {
    for gpu in ["gfx90a:xnack-", "gfx1100"] {
        xnack().arch(gpu).finish().succeeds().prints("pageable 0");
    }
}

#[test]
fn the_checker_allows_that_memory_and_watches_it() {
    xnack().switch("--check").finish().succeeds();
    xnack().switch("--check").arg("race").finish().exits(86).complains("ordinary host memory");
    xnack().switch("--check").arg("unmapped").finish().exits(86).complains("out of bounds");
}

#[test]
fn gfx1250_has_banks_clusters_tiles_and_named_barriers() {
    let module = Build::new("runtime/named_barriers.ll").targets(&["gfx1250"]).code_object();
    let build = Build::new("runtime/gfx1250.hip").targets(&["gfx1250"]).hip(7).flags(&["-fPIC", "-gline-tables-only"]);
    let checked = Run::new(build.program()).switch("--check");
    for run in build.runs().chain([checked.clone(), checked.switch("--schedule=1")]) {
        run.arg(&module).finish().succeeds().is_quiet();
    }
    for (name, ptx) in [module, build.program()].iter().flat_map(|code| harness::ptx_of(code)) {
        harness::assert_assembles(&name, &ptx);
    }
}
