//! The NVIDIA back end. The tests that need a card are ignored here, and `scripts/test-nvidia` runs them.

mod card;
mod library;
mod refusals;
mod small_card;
mod soundness;
mod stand_in;
mod texture_kinds;

use std::path::{Path, PathBuf};
use std::{env, fs};

use harness::{Build, TARGETS, assert_assembles, ptx_of, repository};

/// Every source in the folders of `tests/` that defines a kernel, and the benchmark's.
fn sources_of_kernels() -> Vec<PathBuf> {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let has_kernels = |path: &PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        Some("hip") => ["global__", "((global"].iter().any(|word| fs::read_to_string(path).unwrap().contains(word)),
        extension => extension == Some("cl"),
    };
    let tests = list(&repository().join("tests")).flat_map(|folder| list(&folder)).filter(has_kernels);
    tests.chain([repository().join("bench/kernels/all.hip")]).collect()
}

fn assert_all_assemble(target: &str) {
    let mut seen = std::collections::HashSet::new();
    for source in sources_of_kernels() {
        let build = Build::new(&source).targets(&[target]).flags(&["-DFACTOR=0.5f", "-DNAME=answer"]);
        let is_of_runtime = source.parent().unwrap().ends_with("runtime");
        let build = if is_of_runtime { build.flags(&[&format!("-DGPU=\"{target}\"")]) } else { build };
        let build = match source.file_name().unwrap().to_str().unwrap() {
            "hip7.hip" | "hip7_18.hip" => build.hip(7),
            "linked.hip" | "compile_at_run_time.hip" | "with_hip.hip" | "gfx1250.hip" => continue,
            "printf.cl" => build.flags(&["-Xclang", "-mlink-builtin-bitcode-postopt"]),
            _ => build,
        };
        for (name, ptx) in ptx_of(&build.code_object()) {
            let name = format!("{name} of {} for {target}", source.display());
            if seen.insert(ptx.clone()) {
                assert_assembles(&name, &ptx);
            }
        }
    }
    assert!(seen.len() > 100, "only {} kernels were found", seen.len());
}

#[test]
fn every_wave32_kernel_assembles() {
    assert_all_assemble("gfx1100");
}

#[test]
fn every_wave64_kernel_assembles() {
    assert_all_assemble("gfx90a");
}

#[test]
fn a_long_kernel_is_cut_into_pieces() {
    let kernels = ptx_of(&Build::new("runtime/printf.hip").targets(&["gfx1100"]).code_object());
    let lengths_of = |name: &str| -> Vec<usize> {
        let (_, ptx) = kernels.iter().find(|kernel| kernel.0 == name).unwrap();
        ptx.split("\n}\n").filter(|function| function.contains(") piece")).map(|it| it.lines().count()).collect()
    };
    let lengths = lengths_of("_Z5printv");
    assert!(lengths.len() > 5 && lengths.iter().all(|&lines| lines < 15_000), "{lengths:?}");
    assert_eq!(lengths_of("_Z11print_lanesv"), [0; 0]);
}

#[test]
fn a_kernel_that_can_call_too_much_is_refused_by_name() {
    let functions =
        (0..600).map(|number| format!("__attribute__((device)) int f{number}(int x) {{ return x * {number}; }}\n"));
    let table: String = (0..600).map(|number| format!("f{number}, ")).collect();
    let source = format!(
        "{}__attribute__((device)) int (*table[])(int) = {{{table}}};
        extern \"C\" __attribute__((global)) void calls_any(int* x) {{ *x = table[x[1]](*x); }}",
        functions.collect::<String>()
    );
    let object =
        Build::generated("many.hip", &source).targets(&["gfx1100"]).flags(&["-nogpuinc", "-nogpulib"]).code_object();
    let outcome = harness::Run::launcher(["inspect".as_ref(), "--ptx".as_ref(), object.as_os_str()]).finish();
    outcome.prints("calls_any").complains("calls and returns, and a card takes 500");
}

type Words = &'static [&'static str];

/// For each kernel and target: the threads for 64 lanes, the instructions that it needs, and those that it must not have.
const LOWERINGS: [(&str, &str, u32, Words, Words); 8] = [
    ("divergent", "gfx1100", 64, &["bra "], &["vote", "bra.uni"]),
    ("divergent", "gfx90a", 64, &["bra "], &["vote", "bra.uni"]),
    ("across_lanes", "gfx1100", 64, &["shfl.sync", "vote.sync"], &[]),
    ("across_lanes", "gfx90a", 32, &["shfl.sync", "vote.sync"], &[]),
    ("release", "gfx1100", 64, &["fence.acq_rel", "div.rn.f32"], &["rcp"]),
    ("release", "gfx90a", 32, &["fence.acq_rel", "div.rn.f32"], &["rcp"]),
    ("matrices", "gfx1100", 64, &["mma.sync"], &["fma"]),
    ("matrices", "gfx90a", 32, &["mma.sync"], &["fma", "shfl"]),
];

#[test]
fn small_kernels_are_lowered_as_their_snapshots_show() {
    for target in TARGETS {
        let build = Build::new("nvidia/lowering.hip").targets(&[target]).flags(&["-nogpuinc", "-nogpulib"]);
        let kernels = ptx_of(&build.code_object());
        for (name, _, threads, needed, forbidden) in LOWERINGS.iter().filter(|row| row.1 == *target) {
            let (_, ptx) = kernels.iter().find(|kernel| kernel.0 == *name).unwrap();
            assert!(ptx.contains(&format!(".reqntid {threads}\n")), "{name} for {target} is laid out otherwise");
            needed.iter().for_each(|text| assert!(ptx.contains(text), "{name} for {target} lacks {text}"));
            forbidden.iter().for_each(|text| assert!(!ptx.contains(text), "{name} for {target} has {text}"));

            let snapshot = repository().join(format!("tests/nvidia/snapshots/{name}.{target}.ptx"));
            if env::var_os("UPDATE_EXPECTED").is_some() {
                fs::write(&snapshot, ptx).unwrap();
            }
            let is_same = fs::read_to_string(&snapshot).unwrap() == *ptx;
            assert!(
                is_same,
                "{} has changed: run this test with UPDATE_EXPECTED=1, and read the diff",
                snapshot.display()
            );
        }
    }
}
