//! Single instructions, with results worked out from AMD's manuals.

mod case;
mod coverage;
mod facts;
mod files;
mod kernel;
mod listing;
mod matrix;
mod run;
mod value;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use case::{Case, Target};
use files::Files;
use run::Engine;
use target::{Architecture, Generation, WaveSize};

/// Every architecture in its usual wave size, and each generation of RDNA in the other.
static CASES: LazyLock<Vec<(Target, Vec<Case>)>> = LazyLock::new(|| {
    let usual = Architecture::ALL.map(|architecture| {
        let wave = if architecture.generation() == Generation::Gfx9 { WaveSize::Wave64 } else { WaveSize::Wave32 };
        Target { architecture, wave }
    });
    let wide = [Architecture::Gfx1030, Architecture::Gfx1100, Architecture::Gfx1200];
    let targets = wide.map(|architecture| Target { architecture, wave: WaveSize::Wave64 }).into_iter().chain(usual);
    let files = Files::read();
    targets
        .rev()
        .map(|target| (target, files.cases(target).into_iter().chain(matrix::cases(target)).collect()))
        .collect()
});

fn assert_all_pass(engine: Engine, mut is_wanted: impl FnMut(&Case) -> bool) {
    let mut report = String::new();
    for (target, cases) in &*CASES {
        let cases: Vec<_> = cases.iter().filter(|case| is_wanted(case)).collect();
        for failure in run::failures(*target, engine, &cases, run::CASES_PER_KERNEL) {
            report += &format!("{} {:?}: {failure}\n", target.name(), target.wave);
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_case_passes_on_every_target_when_interpreted() {
    assert_all_pass(Engine::Interpreter, |_| true);
}

/// The interpreter then prepares no vector instruction, and runs each in full.
#[test]
fn every_case_passes_when_interpreted_without_avx2() {
    assert_all_pass(Engine::InterpreterWithoutAvx2, |_| true);
}

/// Compiling is slow, and targets and spellings share their meanings.
#[test]
fn every_entry_passes_in_one_spelling_when_compiled() {
    let mut seen = BTreeSet::new();
    assert_all_pass(Engine::Compiled, |case| seen.insert((case.origin.clone(), case.op.name().split('_').next())));
}

/// Each entry, once for each `variety` of target.
fn cases_for_cards(variety: fn(&Target) -> usize) -> Vec<(Target, Vec<&'static Case>)> {
    let mut seen = BTreeSet::new();
    let mut is_wanted = |target, case: &'static Case| {
        let spelling =
            if case.origin.starts_with("matrix") { Some(case.op.name()) } else { case.op.name().split('_').next() };
        seen.insert((&case.origin, spelling, variety(target)))
    };
    CASES
        .iter()
        .map(|(target, cases)| (*target, cases.iter().filter(|case| is_wanted(target, case)).collect()))
        .collect()
}

#[test]
fn every_entry_assembles_for_a_card() {
    for (target, cases) in cases_for_cards(|_| 0) {
        for (name, ptx) in
            run::programs(target, &cases, run::CASES_PER_KERNEL).iter().flat_map(|(_, code)| harness::ptx_of(code))
        {
            harness::assert_assembles(&format!("{name} for {}", target.name()), &ptx);
        }
    }
}

/// Run by `scripts/test-nvidia`. Cards have processors to spare, and lay each wave size out in its own way.
#[test]
#[ignore = "is for an NVIDIA card"]
fn every_entry_passes_on_a_card() {
    let all = cases_for_cards(|target| target.wave.lanes());
    let report: Vec<String> = std::thread::scope(|scope| {
        let mut runs = Vec::new();
        for (target, cases) in &all {
            runs.extend(cases.chunks(64).map(|cases| {
                (
                    target,
                    scope.spawn(|| run::failures(*target, Engine::Compiled, cases, run::CASES_PER_KERNEL_ON_CARDS)),
                )
            }));
        }
        let named = |target: &Target, failure| format!("{} {:?}: {failure}", target.name(), target.wave);
        let failures = |run: std::thread::ScopedJoinHandle<_>| run.join().unwrap_or(vec!["as above".to_owned()]);
        runs.into_iter().flat_map(|(target, run)| failures(run).into_iter().map(move |it| named(target, it))).collect()
    });
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn every_entry_names_an_instruction() {
    let used: BTreeSet<_> = CASES.iter().flat_map(|(_, cases)| cases).map(|case| &case.origin).collect();
    let unused: Vec<_> =
        Files::read().entries.into_iter().map(|entry| entry.origin).filter(|origin| !used.contains(origin)).collect();
    assert_eq!(unused, [""; 0]);
}

#[test]
fn every_implemented_opcode_has_an_asserted_result() {
    let asserted: BTreeSet<_> = CASES.iter().flat_map(|(_, cases)| cases).map(|case| case.op).collect();
    let opcodes = Architecture::ALL.into_iter().flat_map(isa::opcodes);
    let implemented: BTreeSet<_> =
        opcodes.filter(|&(op, encoding)| interp::implements(op, encoding)).map(|(op, _)| op).collect();
    assert_eq!(implemented.difference(&asserted).collect::<Vec<_>>(), [&isa::Op::s_nop; 0]);
}

#[test]
fn divisions_work_under_every_rounding_mode() {
    harness::passes("instructions/division.hip");
}

#[test]
fn each_generation_flushes_atomic_sums_in_its_own_way() {
    let sums = [("gfx90a", "0x0p+0 0x0p+0 "), ("gfx1100", "0x0p+0 0x1p-127 "), ("gfx1201", "0x1p-139 0x1p-127 ")];
    let program = harness::Build::new("instructions/tiny_sums.hip").targets(&sums.map(|(target, _)| target)).program();
    for (target, expected) in sums {
        for engine in harness::ENGINES {
            harness::Run::new(&program).arch(target).engine(engine).finish().succeeds().prints_exactly(expected);
        }
    }
}
