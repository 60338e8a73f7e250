//! File tests of the optimiser. `NAME.ir` has the cases of the pass of that name, which each get that pass alone.
//!
//! A case is a line `; case: WHAT IT SHOWS`, a kernel in the text form of the `ir` crate, and then what is expected of
//! the result. That is the kernel again, or LLVM IR for a pass of `codegen`.
//!
//! | Line | The result |
//! | --- | --- |
//! | `; check: TEXT` | has the text, after that of the check before |
//! | `; not: TEXT` | lacks the text between the checks before and after |
//! | `; count: N TEXT` | has the text so many times |
//! | `; unchanged` | is the same as without the pass |
//!
//! Every case with checks must fail them without the pass, and every pass must have cases of both kinds.

mod text;

use std::fs;

use codegen::VectorUnit;
use harness::repository;
use ir::{Kernel, Pass, PassSet};

/// The first argument of every kernel. The lookup takes it for a texture object, if the kernel is said to have one.
const TEXTURE: u64 = 0x7000_0000;

fn is_of_codegen(pass: Pass) -> bool {
    use Pass::*;
    matches!(pass, Tiles | Windows | PackMasks | SerialLoops | FollowRows | CheckAhead | Prefetch)
}

fn result_of(case: &str, pass: Pass, is_on: bool) -> String {
    let mut kernel: Kernel = case.parse().unwrap_or_else(|error| panic!("{error} of\n{case}"));
    // A pass for threads sees an `if` only once its test has been pinned.
    let needed = (pass == Pass::StaleMasks).then_some(Pass::PinIdleTests);
    kernel.passes = PassSet::of(is_on.then_some(pass).into_iter().chain(needed));
    kernel.optimise();
    if is_of_codegen(pass) {
        return codegen::translate(&kernel, VectorUnit::Avx2).llvm_ir;
    }
    ptx::optimise(&mut kernel, &TEXTURE.to_le_bytes(), &|address| (address == TEXTURE).then_some([0x0101_0101; 16]));
    kernel.into_text()
}

/// Returns the first expectation that the result does not meet.
fn unmet<'c>(case: &'c str, result: &str) -> Option<&'c str> {
    let (mut rest, mut forbidden) = (result, None);
    let unmet = case.lines().find(|line| match line.split_once(": ") {
        Some(("; check", text)) => {
            let Some((skipped, after)) = rest.split_once(text) else { return true };
            rest = after;
            forbidden.take().is_some_and(|text| skipped.contains(text))
        }
        Some(("; not", text)) => forbidden.replace(text).is_some(),
        Some(("; count", text)) => {
            let (count, text) = text.split_once(' ').unwrap();
            result.matches(text).count() != count.parse::<usize>().unwrap()
        }
        _ => false,
    });
    unmet.or(forbidden.filter(|text| rest.contains(text)))
}

#[test]
fn each_pass_does_what_its_file_says() {
    let mut failures = String::new();
    for pass in Pass::all() {
        let file = fs::read_to_string(repository().join(format!("tests/passes/{pass}.ir"))).unwrap_or_default();
        let cases: Vec<_> = file.split("; case: ").skip(1).map(|case| case.split_once('\n').unwrap()).collect();
        let must_not_match = |case: &str| case.contains("\n; unchanged");
        for &(title, case) in &cases {
            let [with, without] = [true, false].map(|is_on| result_of(case, pass, is_on));
            let complaint = match (must_not_match(case), unmet(case, &with)) {
                (true, _) if with != without => "the pass changes it".into(),
                (_, Some(line)) => format!("`{line}` is not met"),
                (false, _) if unmet(case, &without).is_none() => "it passes without the pass too".into(),
                _ => continue,
            };
            failures += &format!("{pass}: {title}: {complaint}. The result is\n{with}\n");
        }
        if ![true, false].iter().all(|&kind| cases.iter().any(|(_, case)| must_not_match(case) == kind)) {
            failures += &format!("{pass}.ir needs a case that the pass changes, and one that it must leave alone\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
