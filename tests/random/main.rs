//! Random kernels must give on the device what they give on the host.

mod batches;
mod debugged;
mod generator;
mod racing;
mod talking;

use std::ops::Range;
use std::path::PathBuf;

use harness::{Build, ENGINES, FAMILIES, Run};

use self::batches::KERNELS_PER_BATCH;

const FLAGS: &[&str] = &["-nogpuinc", "-nogpulib", "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing", "-w"];

/// The batches from this one on are for gfx1250, which only clang 22 knows. One in twenty is unoptimised.
const FOR_GFX1250: u32 = 1000;

/// Any 48 earlier batches in a row have every target, compiler and level; any 12 have every target with both compilers.
fn settings(batch: u32) -> (&'static str, u32, String) {
    if batch >= FOR_GFX1250 {
        return ("gfx1250", 22, format!("-O{}", if batch.is_multiple_of(20) { 0 } else { 1 + (batch + 1) % 3 }));
    }
    let level = (batch + batch / 6 + batch / 12) % 4;
    (FAMILIES[batch as usize % 6], [19, 22][batch as usize / 6 % 2], format!("-O{level}"))
}

/// The first `count` kernels of a batch, as a code object and as a library for the host.
fn build(batch: u32, count: u32) -> (PathBuf, PathBuf) {
    let first = batch * KERNELS_PER_BATCH;
    let kernels: String = (first..first + count).map(generator::kernel).collect();
    let source = Build::generated("kernels.hip", &format!("#include \"random_kernel.h\"\n{kernels}"));
    let (target, clang, level) = settings(batch);
    let source = source.targets(&[target]).flags(FLAGS);
    let device = source.clone().clang(clang).flags(&[&level]).code_object();
    (device, source.flags(&["--cuda-host-only", "-O0", "-lm"]).shared_library())
}

fn assert_agreement(range: Range<u32>, count: u32, engines: &[&str]) {
    let program = Build::new("random/compare.hip").targets(&["gfx1100"]).program();
    batches::assert_agreement(range, engines, |batch| {
        let ((target, clang, level), (device, host)) = (settings(batch), build(batch, count));
        let run = Run::new(&program).arch(target).arg(device).arg(host).arg((batch * KERNELS_PER_BATCH).to_string());
        (format!("by clang {clang} {level}"), run.arg(count.to_string()).timeout(1800))
    });
}

#[test]
fn a_few_kernels_for_each_target_and_compiler_agree_with_the_host() {
    assert_agreement(0..12, 4, ENGINES);
    assert_agreement(FOR_GFX1250..FOR_GFX1250 + 4, 2, ENGINES);
}

#[test]
fn those_few_assemble_for_a_card() {
    for (name, ptx) in
        (0..12).map(|batch| build(batch, 4)).chain([build(FOR_GFX1250 + 3, 2)]).flat_map(|it| harness::ptx_of(&it.0))
    {
        harness::assert_assembles(&name, &ptx);
    }
}

#[test]
#[ignore = "takes about 40 CPU minutes"]
fn five_thousand_kernels_agree_with_the_host() {
    let (range, engines) = batches::chosen(0..100);
    // `KERNELS=8` takes only the first few of each batch.
    let count = std::env::var("KERNELS").map_or(KERNELS_PER_BATCH, |count| count.parse().unwrap());
    assert_agreement(range, count, &engines);
}

#[test]
#[ignore = "takes about 10 CPU minutes"]
fn a_thousand_kernels_for_gfx1250_agree_with_the_host() {
    let (range, engines) = batches::chosen(FOR_GFX1250..FOR_GFX1250 + 20);
    assert_agreement(range, KERNELS_PER_BATCH, &engines);
}
