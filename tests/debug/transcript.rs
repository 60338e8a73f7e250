//! Running the transcripts in `transcripts`, each of whose runs starts with `$`, the flags and the kernel of `sample.hip`.
//!
//! Commands follow the prompt, and the lines after each are all that it prints, apart from empty ones. `…` stands for any
//! text, `@name` for the number of the line that the sample calls so, and `@name` alone for that line as it is listed.

use std::fs;
use std::path::Path;
use std::process::Command;

use harness::repository;

const PROMPT: &str = "(rosehip) ";

pub fn line_of(name: &str) -> usize {
    let source = fs::read_to_string(repository().join("tests/debug/sample.hip")).unwrap();
    source.lines().position(|line| line.ends_with(&format!("// @{name}"))).map_or(0, |index| index + 1)
}

fn with_numbers(line: &str) -> String {
    let mut parts = line.split('@');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (name, rest) =
            part.split_at(part.find(|it: char| !it.is_ascii_lowercase() && it != '_').unwrap_or(part.len()));
        text += &match line_of(name) {
            0 => format!("@{part}"),
            number if line.len() == name.len() + 1 => format!("{number}\t…// @{name}"),
            number => format!("{number}{rest}"),
        };
    }
    text
}

fn matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            line.char_indices().map(|(at, _)| at).chain([line.len()]).any(|at| matches(rest, &line[at..]))
        }),
    }
}

/// The debugger with a cache of its own, and with its standard error in its standard output.
pub fn debugger(cache: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"exec "$@" 2>&1"#, "sh"]).arg(harness::launcher()).arg("debug").env("ROSEHIP_CACHE", cache);
    command
}

#[track_caller]
pub fn follow(transcript: &str, program: &Path, target: &str) {
    for run in format!("\n{transcript}").split("\n$ ").skip(1) {
        let (words, rest) = run.split_once('\n').unwrap();
        let expected: Vec<_> = rest.lines().filter(|line| !line.is_empty()).map(with_numbers).collect();
        let (cache, mut words) = (tempfile::tempdir().unwrap(), Vec::from_iter(words.split(' ')));
        let (kernel, mut command) = (words.pop().unwrap(), debugger(cache.path()));
        command.args(["--timeout", "100", "--batch", "--arch", target]).args(words);
        for line in expected.iter().filter(|line| line.starts_with(PROMPT)) {
            command.args(["-ex", &format!("echo {line}\\n"), "-ex", &line[PROMPT.len()..]]);
        }
        let output = String::from_utf8(command.arg(program).arg(kernel).output().unwrap().stdout).unwrap();
        let printed: Vec<_> = output.lines().filter(|line| !line.is_empty()).collect();
        for index in 0..expected.len().max(printed.len()) {
            let (wanted, found) = (expected.get(index).map_or("", |it| it), printed.get(index).map_or("", |it| it));
            let before = printed[..index.min(printed.len())].join("\n");
            let after = printed.iter().skip(index + 1).take(12).copied().collect::<Vec<_>>().join("\n");
            assert!(
                matches(wanted, found),
                "{program:?} {kernel} on {target}:\n{before}\nEXPECTED {wanted}\nPRINTED  {found}\n{after}"
            );
        }
    }
}
