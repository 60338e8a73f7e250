//! The locals that the debugger prints in random kernels must be the host's, each time that one thread passes a line.

use std::collections::BTreeMap;
use std::ops::Range;

use harness::{Build, Run, TARGETS};

use super::generator::probed;

const KERNELS_PER_BATCH: u32 = 10;

/// A line, and the numbers of each variable there.
type Visit = (usize, BTreeMap<String, Vec<String>>);

/// The sign of a zero or of a NaN is the compiler's to choose.
fn numbers(value: &str) -> Vec<String> {
    // A byte is followed by its character, in quotes.
    let words =
        value.trim_matches(['{', '}']).split([' ', ',']).filter(|word| !word.is_empty() && !word.starts_with('\''));
    words.map(|word| if ["-0", "-nan"].contains(&word) { &word[1..] } else { word }.to_owned()).collect()
}

/// `starts` gives the line of the visit that a line of output starts.
fn visits<'a>(output: impl Iterator<Item = &'a str>, starts: impl Fn(&str) -> Option<&str>) -> Vec<Visit> {
    let mut visits = Vec::<Visit>::new();
    for line in output {
        if let Some(number) = starts(line).and_then(|number| number.parse().ok()) {
            visits.push((number, BTreeMap::new()));
        } else if let (Some((name, value)), Some((_, variables))) = (line.split_once(" = "), visits.last_mut()) {
            variables.entry(name.to_owned()).or_insert_with(|| numbers(value));
        }
    }
    visits
}

/// Gives how many numbers were compared, and how many were optimised out.
fn compare(batch: u32, count: u32, level: &str) -> [usize; 2] {
    let (target, clang, first) =
        (TARGETS[batch as usize % 2], [19, 22][batch as usize / 2 % 2], batch * KERNELS_PER_BATCH);
    let text = probed::PRELUDE.to_owned() + &String::from_iter((first..first + count).map(probed::kernel));
    let source = Build::generated("kernels.hip", &text).targets(&[target]).flags(super::FLAGS);
    let device = source.clone().clang(clang).flags(&["-g", level]).code_object();
    let host = source.flags(&["--cuda-host-only", "-O0", "-lm"]).shared_library();
    let program = Build::new("random/compare.hip").targets(&["gfx1100"]).program();
    let run =
        |run: Run| run.arch(target).arg(&device).arg(&host).arg(first.to_string()).arg(count.to_string()).finish();
    let plain = run(Run::new(&program).engine("interpret"));
    let of_host = plain.succeeds().stdout.lines().filter_map(|line| line.strip_prefix("host "));
    let expected = visits(of_host, |line| line.strip_prefix("line "));

    let mut script = String::new();
    for (number, line) in (1..).zip(text.lines()) {
        if let Some([thread, group, ..]) =
            line.strip_prefix("PROBE(").map(|it| Vec::from_iter(it.split(", "))).as_deref()
        {
            script += &format!("break kernels.hip:{number} if threadIdx.x == {thread} && blockIdx.x == {group}\n");
        }
    }
    script += &format!("run\n{}", "info locals\ncontinue\n".repeat(4 * expected.len()));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let debugged = run(Run::launcher(["debug", "--batch"]).flag("-x", file.path()).arg(&program));
    let mut found = visits(debugged.stdout.lines(), |line| {
        line.strip_prefix("Breakpoint ")?
            .split_once(", ")
            .filter(|it| it.0.parse::<u32>().is_ok())?
            .1
            .rsplit(':')
            .next()
    });

    // A breakpoint on dead code moves to the next line.
    found.retain(|(line, _)| text.lines().nth(line - 1).unwrap().starts_with("PROBE("));

    let place = format!("batch {batch}, {device:?} by clang {clang} {level} for {target}");
    let lines = |visits: &[Visit]| Vec::from_iter(visits.iter().map(|(line, _)| *line));
    // An optimiser merges and splits the visits to a line, so there a value need only be the host's at one of them.
    let is_exact = level == "-O0";
    if is_exact {
        assert_eq!(lines(&found), lines(&expected), "the stops differ in {place}");
    }
    let (mut counts, mut wrong) = ([0; 2], Vec::new());
    for (index, (line, found)) in found.iter().enumerate() {
        let same: Vec<_> =
            if is_exact { vec![&expected[index]] } else { expected.iter().filter(|it| it.0 == *line).collect() };
        for (name, wanted) in same.iter().take(1).flat_map(|(_, variables)| variables) {
            match found.get(name).filter(|printed| !printed.iter().any(|word| word == "<optimized")) {
                None if !is_exact => counts[1] += wanted.len(),
                printed if same.iter().any(|(_, it)| it.get(name) == printed) => counts[0] += wanted.len(),
                printed => wrong.push(format!("line {line}: {name} is {printed:?}, not {wanted:?}")),
            }
        }
    }
    assert!(wrong.is_empty(), "in {place}, with {counts:?} right and missing: {wrong:#?}");
    debugged.prints("exited normally");
    counts
}

fn assert_agreement(batches: Range<u32>, count: u32, level: &str) {
    let [right, missing] =
        batches.map(|batch| compare(batch, count, level)).fold([0; 2], |all, it| [all[0] + it[0], all[1] + it[1]]);
    println!("{level}: {right} numbers agree, and {missing} are optimised out");
    assert!(right > 0);
}

#[test]
fn the_locals_of_a_few_kernels_are_the_hosts() {
    assert_agreement(0..4, 3, "-O0");
    assert_agreement(0..4, 3, "-O2");
}

#[test]
#[ignore = "takes some CPU minutes"]
fn the_locals_of_two_hundred_kernels_are_the_hosts() {
    assert_agreement(0..20, KERNELS_PER_BATCH, "-O0");
}

#[test]
#[ignore = "takes some CPU minutes"]
fn no_local_of_two_hundred_optimised_kernels_is_wrong() {
    assert_agreement(0..20, KERNELS_PER_BATCH, "-O2");
}
