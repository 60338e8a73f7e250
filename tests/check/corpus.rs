//! Each bug in `corpus.hip` is reported at its line, and nothing else in it draws a report.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Build, Run, TARGETS, repository};
use serde_json::Value;

use crate::{FOUND_BUGS, checked, findings_of};

const FILES: [&str; 9] = [
    "memory.h",
    "variables.h",
    "uninitialised.h",
    "races.h",
    "streams.h",
    "host.h",
    "barriers.h",
    "waits.h",
    "warps.h",
];
const WAVE32: &[&str] = &["gfx1030", "gfx1100", "gfx1201", "gfx1250"];
/// These are bugs only on some targets, or show only in their machine code.
const ONLY_ON: [(&str, &[&str]); 7] = [
    ("block_scope", &["gfx1201", "gfx1250"]),
    ("async_load", &["gfx1250"]),
    ("async_store", &["gfx1250"]),
    ("tensor_load", &["gfx1250"]),
    ("staged_late", &["gfx942"]),
    ("lane_32", WAVE32),
    ("counted_twice", WAVE32),
];

/// A line that a comment marks with a kind of finding, with `either` or with `also`.
///
/// A race may show at either of its accesses, but must name both.
#[derive(Debug)]
struct Mark {
    case: String,
    word: String,
    file: &'static str,
    line: u64,
}

fn source(file: &str) -> String {
    fs::read_to_string(repository().join("tests/check").join(file)).unwrap()
}

fn names(file: &str, opening: &str) -> Vec<String> {
    source(file).lines().filter_map(|line| Some(line.strip_prefix(opening)?.split_once(')')?.0.to_owned())).collect()
}

fn marks(file: &'static str) -> Vec<Mark> {
    let text = source(file);
    let comments = (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("  // ")?.1)));
    let marks = comments
        .flat_map(|(line, comment)| comment.split(", ").map(move |mark| (line, mark.split_once(": ").unwrap())));
    marks.map(|(line, (case, word))| Mark { case: case.into(), word: word.into(), file, line }).collect()
}

impl Mark {
    fn is(&self, place: &Value) -> bool {
        place["line"] == self.line && place["file"].as_str().is_some_and(|file| file.ends_with(self.file))
    }
}

fn is_reported(marks: &[&Mark], finding: &Value) -> bool {
    let sites = finding["sites"].as_array().unwrap();
    let frames = || sites.iter().flat_map(|site| site["stack"].as_array().unwrap());
    marks.iter().any(|mark| finding["kind"] == mark.word)
        && marks.iter().any(|mark| mark.word != "also" && mark.is(&sites[0]))
        && marks.iter().all(|mark| frames().any(|frame| mark.is(frame)))
}

pub fn program() -> PathBuf {
    Build::new("check/corpus.hip").flags(&["-g"]).program()
}

fn case(program: &Path, target: &str, flags: &[&str], name: &str, variant: &str) -> Run {
    flags.iter().fold(checked(program).arch(target), |run, flag| run.switch(flag)).arg(name).arg(variant)
}

/// `absent` names the bugs that are not in the machine code, each with its target.
fn find_bugs(program: &Path, targets: &[&str], flags: &[&str], absent: &[(&str, &str)]) {
    let (mut count, mut failures) = (0, String::new());
    for file in FILES {
        let all = marks(file);
        for name in names(file, "CASE(") {
            let marks: Vec<_> = all.iter().filter(|mark| mark.case == name).collect();
            let has_bug =
                |target: &&&str| ONLY_ON.iter().all(|(case, targets)| *case != name || targets.contains(target));
            for target in targets.iter().filter(has_bug).filter(|target| !absent.contains(&(&name, target))) {
                let (outcome, findings) = findings_of(case(program, target, flags, &name, "bug"));
                let is_right_kind = |finding: &Value| marks.iter().any(|mark| finding["kind"] == mark.word);
                if outcome.status.code() != Some(FOUND_BUGS)
                    || !findings.iter().any(|finding| is_reported(&marks, finding))
                    || !findings.iter().all(is_right_kind)
                {
                    failures += &format!("expected {marks:?} of {outcome}\n");
                }
            }
            count += 1;
        }
    }
    assert!(failures.is_empty(), "{failures}");
    assert!(count >= 80, "only {count} cases were found");
}

/// `mistaken` names the known false alarms, each with its target.
fn find_nothing(program: &Path, targets: &[&str], flags: &[&str], mistaken: &[(&str, &str)]) {
    let twins = FILES.into_iter().flat_map(|file| names(file, "CASE("));
    let mut failures = String::new();
    for name in twins.chain(["innocent.h", "innocent_host.h"].into_iter().flat_map(|file| names(file, "INNOCENT("))) {
        for target in targets.iter().filter(|target| !mistaken.contains(&(&name, target))) {
            let outcome = case(program, target, flags, &name, "fixed").finish();
            if !outcome.status.success() || !outcome.stderr.is_empty() {
                failures += &format!("expected silence of {outcome}\n");
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn bugs_are_reported_at_their_lines() {
    find_bugs(&program(), TARGETS, &[], &[]);
}

#[test]
fn correct_programs_draw_no_report() {
    find_nothing(&program(), TARGETS, &[], &[]);
}

#[test]
fn the_order_of_waves_raises_no_alarm() {
    for seed in ["--schedule=1", "--schedule=2"] {
        find_nothing(&program(), TARGETS, &[seed], &[]);
    }
}

#[test]
fn unoptimised_code_is_checked_alike() {
    let program = Build::new("check/corpus.hip").flags(&["-g", "-O0"]).program();
    // One counter serves loads and stores there, so each wait for the stack is all that a release would be.
    // `atomicAdd` is a call here, and a race's earlier access has no callers. One thread fixes which is the earlier.
    // Values and pointers go through the stack, which hides what a shuffle is added to and where a pointer came from.
    let mut hidden = vec![("counted_twice", "gfx1100"), ("missing_fence", "gfx90a")];
    hidden.extend(TARGETS.iter().flat_map(|&target| [("through_pointer", target), ("into_next_array", target)]));
    find_bugs(&program, TARGETS, &["--threads=1"], &hidden);
    // An atomic load for the workgroup is an ordinary instruction there, in a loop that works the stack.
    find_nothing(&program, TARGETS, &[], &[("flag_in_lds", "gfx90a"), ("long_wait", "gfx90a")]);
}

#[test]
fn other_families_are_checked_alike() {
    let targets = ["gfx942", "gfx1030", "gfx1201", "gfx1250"];
    let program = Build::new("check/corpus.hip").targets(&targets).clang(22).flags(&["-g"]).program();
    // For gfx1250, clang puts that case's store and load into one clause, and gives both the store's line.
    find_bugs(&program, &targets, &[], &[("waves_through_global", "gfx1250")]);
    find_nothing(&program, &targets, &[], &[]);
}
