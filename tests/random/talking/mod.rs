//! Kernels without races whose waves and workgroups talk to each other.

mod generator;
mod meetings;
mod patterns;
mod writer;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use harness::{Build, ENGINES, FAMILIES, Run};

use crate::batches::{self, KERNELS_PER_BATCH};

/// Any 12 batches in a row have every target with both compilers.
fn settings(batch: u32) -> (&'static str, u32, String) {
    (FAMILIES[batch as usize % 6], [19, 22][batch as usize / 6 % 2], format!("-O{}", 1 + (batch + batch / 6) % 3))
}

fn source(batch: u32, count: u32) -> PathBuf {
    let (first, lanes) = (batch * KERNELS_PER_BATCH, if settings(batch).0.starts_with("gfx9") { 64 } else { 32 });
    let kernels: String = (first..first + count).map(|seed| generator::kernel(seed, lanes)).collect();
    let text = format!("{}\n{kernels}", include_str!("words.h"));
    harness::cached("talking.hip", &text, |path| fs::write(path, &text).unwrap())
}

/// The first `count` kernels of a batch, as a code object and as a library for the host.
fn build(batch: u32, count: u32, flags: &[&str]) -> (PathBuf, PathBuf) {
    let (target, clang, level) = settings(batch);
    let source = Build::new(source(batch, count)).targets(&[target]);
    let source = source.flags(&["-nogpuinc", "-nogpulib", "-fno-strict-aliasing", "-w"]);
    let device = source.clone().clang(clang).flags(&[&level]).flags(flags).code_object();
    (device, source.flags(&["--cuda-host-only", "-O0", "-lstdc++"]).shared_library())
}

fn comparison(batch: u32, count: u32, flags: &[&str]) -> Run {
    let (device, host) = build(batch, count, flags);
    let program = Build::new("random/talking/compare.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).arch(settings(batch).0).arg(device).arg(host);
    run.arg((batch * KERNELS_PER_BATCH).to_string()).arg(count.to_string()).timeout(900)
}

fn assert_agreement(range: Range<u32>, count: u32, engines: &[&str]) {
    batches::assert_agreement(range, engines, |batch| {
        let (_, clang, level) = settings(batch);
        (format!("{} by clang {clang} {level}", source(batch, count).display()), comparison(batch, count, &[]))
    });
}

const FEW: u32 = 12;

#[test]
fn a_few_kernels_for_each_target_agree_with_the_host() {
    assert_agreement(3..9, FEW, ENGINES);
}

#[test]
fn those_few_have_no_races() {
    for batch in 3..9 {
        comparison(batch, FEW, &["-DFOR_CHECKER"]).switch("--check=race,memory,uninit").finish().succeeds();
    }
}

#[test]
fn those_few_assemble_for_a_card() {
    for (name, ptx) in (3..9).flat_map(|batch| harness::ptx_of(&build(batch, FEW, &[]).0)) {
        harness::assert_assembles(&name, &ptx);
    }
}

#[test]
#[ignore = "takes some CPU minutes"]
fn two_thousand_kernels_agree_with_the_host() {
    let (range, engines) = batches::chosen(0..40);
    assert_agreement(range, KERNELS_PER_BATCH, &engines);
}
