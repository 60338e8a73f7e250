//! Random kernels must give on the device what they give on the host.

mod generator;

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use harness::{Build, ENGINES, FAMILIES, Run};

const KERNELS_PER_BATCH: u32 = 50;

/// Any 48 batches in a row have every target, compiler and level; any 12 have every target with both compilers.
fn settings(batch: u32) -> (&'static str, u32, String) {
    let level = (batch + batch / 6 + batch / 12) % 4;
    (FAMILIES[batch as usize % 6], [19, 22][batch as usize / 6 % 2], format!("-O{level}"))
}

/// The first `count` kernels of a batch, as a code object and as a library for the host.
fn build(batch: u32, count: u32) -> (PathBuf, PathBuf) {
    let first = batch * KERNELS_PER_BATCH;
    let kernels: String = (first..first + count).map(generator::kernel).collect();
    let source = Build::generated("kernels.hip", &format!("#include \"random_kernel.h\"\n{kernels}"));
    let (target, clang, level) = settings(batch);
    let source = source.targets(&[target]).flags(&[
        "-nogpuinc",
        "-nogpulib",
        "-fwrapv",
        "-ffp-contract=off",
        "-fno-strict-aliasing",
        "-w",
    ]);
    let device = source.clone().clang(clang).flags(&[&level]).code_object();
    (device, source.flags(&["--cuda-host-only", "-O0", "-lm"]).shared_library())
}

/// What is wrong with those kernels.
fn differences(batch: u32, count: u32, engines: &[&str]) -> String {
    let (first, (target, clang, level), (device, host)) =
        (batch * KERNELS_PER_BATCH, settings(batch), build(batch, count));
    let program = Build::new("random/compare.hip").targets(&["gfx1100"]).program();
    let mut report = String::new();
    for engine in engines {
        let run = Run::new(&program).arch(target).engine(engine).arg(&device).arg(&host);
        let outcome = run.arg(first.to_string()).arg(count.to_string()).timeout(1800).finish();
        if !outcome.status.success() {
            report += &format!("batch {batch}, by clang {clang} {level}: {outcome}\n");
        }
    }
    report
}

fn assert_agreement(batches: Range<u32>, count: u32, engines: &[&str]) {
    let mut failed = 0;
    for batch in batches {
        let report = differences(batch, count, engines);
        eprint!("batch {batch}: {}\n{report}", if report.is_empty() { "agrees" } else { "differs" });
        failed += u32::from(!report.is_empty());
    }
    assert_eq!(failed, 0);
}

#[test]
fn a_few_kernels_for_each_target_and_compiler_agree_with_the_host() {
    assert_agreement(0..12, 4, ENGINES);
}

#[test]
fn those_few_assemble_for_a_card() {
    for (name, ptx) in (0..12).flat_map(|batch| harness::ptx_of(&build(batch, 4).0)) {
        harness::assert_assembles(&name, &ptx);
    }
}

/// `BATCHES=7..9` and `ENGINES=interpret` narrow it down.
#[test]
#[ignore = "takes about 40 CPU minutes"]
fn five_thousand_kernels_agree_with_the_host() {
    let batches = env::var("BATCHES").unwrap_or("0..100".into());
    let (first, end) = batches.split_once("..").expect("BATCHES is FIRST..END");
    let engines = env::var("ENGINES").unwrap_or(ENGINES.join(","));
    assert_agreement(
        first.parse().unwrap()..end.parse().unwrap(),
        KERNELS_PER_BATCH,
        &engines.split(',').collect::<Vec<_>>(),
    );
}
