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
//!
//! The stages that cannot be switched off have their files in the folders `ir`, `codegen` and `ptx`. The folder says what
//! the result is: the kernel, LLVM IR or PTX. Each file also has a `; counter-case:`, which the stage must not match.

mod text;

use std::fs;

use codegen::VectorUnit;
use harness::repository;
use ir::{LiftedKernel, Pass, PassSet, Unrolling};

/// The first argument of every kernel. The lookup takes it for a texture object, if the kernel is said to have one.
const TEXTURE: u64 = 0x7000_0000;

fn is_of_codegen(pass: Pass) -> bool {
    use Pass::*;
    matches!(pass, Tiles | Windows | PackMasks | SerialLoops | FollowRows | CheckAhead | Prefetch)
}

fn parsed(case: &str) -> LiftedKernel {
    case.parse().unwrap_or_else(|error| panic!("{error} of\n{case}"))
}

fn result_of(case: &str, pass: Pass, is_on: bool) -> String {
    let mut kernel = parsed(case);
    // A pass for threads sees an `if` only once its test has been pinned.
    let needed = (pass == Pass::StaleMasks).then_some(Pass::PinIdleTests);
    kernel.passes = PassSet::of(is_on.then_some(pass).into_iter().chain(needed));
    kernel.optimise();
    if let Some(unrolled) = Unrolling::plan(&kernel).and_then(Unrolling::unroll) {
        return unrolled.into_text();
    }
    if is_of_codegen(pass) {
        return codegen::translate(&kernel, VectorUnit::Avx2).llvm_ir;
    }
    ptx::optimise(&mut kernel, &TEXTURE.to_le_bytes(), &|address| (address == TEXTURE).then_some([0x0101_0101; 16]));
    kernel.into_text()
}

/// The kernel gets none of the optional passes, apart from the one without which no threads diverge.
fn result_of_stages(case: &str, folder: &str) -> String {
    let mut kernel = parsed(case);
    kernel.passes = PassSet::of([Pass::PinIdleTests]);
    kernel.optimise();
    kernel.polling_loops = ir::polling_loops(&kernel);
    match folder {
        "ir" => kernel.into_text(),
        "codegen" => codegen::translate(&kernel, VectorUnit::Avx2).llvm_ir,
        _ => ptx_of(kernel),
    }
}

/// The first argument is a pointer that is aligned to a page, and the second is one that is aligned to a dword.
fn ptx_of(kernel: LiftedKernel) -> String {
    let shape = kernel.shape.clone();
    let (block, lds_bytes) = (shape.block, shape.least_lds_bytes);
    let variant = &ptx::PtxVariant {
        shape,
        block,
        has_lds: lds_bytes > 0,
        starts_grid: true,
        shares_memory: false,
        may_pad_lds: true,
        least_resident: 1,
        is_cooperative: false,
    };
    let arguments = &[1u64 << 40, (2 << 40) + 4].map(u64::to_le_bytes).concat();
    let launches =
        ptx::LaunchFacts { variant, arguments, lds_bytes, is_particular: false, textures: &|_| None, capability: 90 };
    ptx::translate_lifted(kernel, 32, &launches).text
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

#[test]
fn each_stage_does_what_its_file_says() {
    let mut failures = String::new();
    for folder in ["ir", "codegen", "ptx"] {
        for entry in fs::read_dir(repository().join("tests/passes").join(folder)).unwrap() {
            let path = entry.unwrap().path();
            let (name, file) = (path.file_name().unwrap().display(), fs::read_to_string(&path).unwrap());
            if !["; case: ", "; counter-case: "].iter().all(|kind| file.contains(kind)) {
                failures += &format!("{folder}/{name} needs a case and a counter-case\n");
            }
            for case in file.replace("; counter-case: ", "; case: ").split("; case: ").skip(1) {
                let (title, case) = case.split_once('\n').unwrap();
                let result = result_of_stages(case, folder);
                let complaint = match unmet(case, &result) {
                    Some(line) => format!("`{line}` is not met"),
                    None if unmet(case, "").is_none() => "it expects nothing to be there".into(),
                    None => continue,
                };
                failures += &format!("{folder}/{name}: {title}: {complaint}. The result is\n{result}\n");
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
