//! `libhsa-runtime64`: called directly, and through OpenMP, OpenCL and AMD's own HIP library.

mod clients;
mod direct;
mod lists;

use std::fs;
use std::path::PathBuf;

use harness::{Run, cached, repository};

/// Compiles a source beside this file as a user would, under the launcher and against the SDK.
fn compile(compiler: &str, source: &str, flags: &[&str]) -> PathBuf {
    let folder = repository().join("tests/hsa");
    let texts = [source, "check.h"].map(|name| fs::read(folder.join(name)).unwrap());
    cached("program", (compiler, texts, flags), |output| {
        let run = Run::new(compiler).arg(folder.join(source)).arg("-o").arg(output);
        flags.iter().fold(run, Run::arg).timeout(600).finish().succeeds();
    })
}

fn host_program(source: &str) -> PathBuf {
    compile("g++", source, &["-std=c++17", "-w", "-pthread", "-lhsa-runtime64"])
}
