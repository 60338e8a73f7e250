//! The recipes in `examples/python`. Each checks its own results against NumPy's.

use harness::{Outcome, Run, repository};

fn run(example: &str, arch: &str) -> Outcome {
    let cache = tempfile::tempdir().unwrap();
    let run = Run::new(repository().join("scripts/python")).arg(repository().join("examples/python").join(example));
    let run = run.env("DEV", "HIP");
    run.arch(arch).env("TRITON_CACHE_DIR", cache.path()).env("CACHEDB", cache.path().join("db")).timeout(300).finish()
}

#[test]
fn tinygrad_trains_a_network() {
    for arch in harness::TARGETS {
        run("tinygrad_network.py", arch).succeeds().prints("matches NumPy");
    }
}

#[test]
fn triton_kernels_run() {
    for arch in harness::TARGETS.iter().chain(&["gfx1250"]) {
        run("triton_kernels.py", arch).succeeds().prints("attention matches NumPy");
    }
}
