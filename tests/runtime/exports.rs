//! Checks on the list of exported functions: each is tested, and `docs/api.md` follows the list.

use std::collections::BTreeSet;
use std::fs;

use harness::{Build, Run, assert_table_is_current};

use crate::{PROGRAMS, build, run};

#[derive(Clone, Copy, PartialEq)]
enum Support {
    Implemented,
    Forwarded,
    Interop,
    Unsupported,
}

struct Export {
    name: &'static str,
    majors: &'static str,
    support: Support,
}

fn exports() -> impl Iterator<Item = Export> {
    let lines = include_str!("../../crates/hip/exports.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let support = match columns.get(4).unwrap_or(&columns[0]) {
            &"interop" => Support::Interop,
            &"unsupported" => Support::Unsupported,
            server if server.starts_with("hiprtc") => Support::Forwarded,
            _ => Support::Implemented,
        };
        Export { name: columns[0], majors: columns[2], support }
    })
}

fn names(support: Support) -> impl Iterator<Item = &'static str> {
    exports().filter(move |export| export.support == support).map(|export| export.name)
}

/// Each is called with the arguments 1 to 8.
fn call(names: impl Iterator<Item = &'static str>) -> Run {
    names.fold(run(build("forwarding.hip")), Run::arg)
}

#[test]
fn every_implemented_function_is_called_by_a_test() {
    let mut uncalled: BTreeSet<_> = names(Support::Implemented).collect();
    // The library calls this one itself, and a test defines its own.
    uncalled.remove("__hipOnError");
    for program in PROGRAMS {
        for line in program().env("ROSEHIP_LOG", "api").finish().succeeds().stderr.lines() {
            if let Some((name, _)) = line.trim_start_matches("rosehip: ").split_once('(') {
                uncalled.remove(name);
            }
        }
    }
    assert!(uncalled.is_empty(), "no test calls {uncalled:?}");
}

#[test]
fn other_functions_say_that_they_are_not_supported() {
    let others = || names(Support::Unsupported).chain(names(Support::Interop));
    let outcome = call(others().chain(others())).finish();
    for name in others() {
        outcome.succeeds().prints(&format!("{name} 801\n"));
        assert_eq!(outcome.stderr.split_whitespace().filter(|word| word.trim_end_matches(':') == name).count(), 1);
    }
}

#[test]
fn compilation_is_forwarded_with_every_argument() {
    let mut source = "#include <cstdio>\nusing L = long;\n".to_owned();
    for name in names(Support::Forwarded).filter(|name| name.starts_with("hiprtc")) {
        let result = if name.ends_with("ErrorString") { "(L)\"text\"" } else { "a + b + c + d + e + f + g * h - 77" };
        source += &format!(
            "extern \"C\" L {name}(L a, L b, L c, L d, L e, L f, L g, L h) {{ printf(\"{name}: \"); return {result}; }}\n"
        );
    }
    let library = Build::generated("hiprtc.hip", &source).targets(&["gfx1100"]).flags(&["-nogpuinc"]).shared_library();
    let folder = tempfile::tempdir().unwrap();
    fs::copy(library, folder.path().join("libhiprtc.so.6")).unwrap();

    let line = |name: &str| {
        let result = if name.ends_with("ErrorString") { "text" } else { "0" };
        format!("{}: {name} {result}\n", name.replace("hipLink", "hiprtcLink"))
    };
    let outcome = call(names(Support::Forwarded)).env("LD_LIBRARY_PATH", folder.path()).finish();
    outcome.succeeds().prints_exactly(&names(Support::Forwarded).map(line).collect::<String>());
}

#[test]
fn without_amds_library_compilation_fails_and_says_what_to_install() {
    let outcome = call(["hiprtcCreateProgram", "hiprtcCompileProgram", "hiprtcGetErrorString"].into_iter())
        .without_sdk()
        .finish();
    let advice = "hiprtc needs AMD's libhiprtc";
    outcome
        .succeeds()
        .prints(&format!("hiprtcCreateProgram 11\nhiprtcCompileProgram 11\nhiprtcGetErrorString {advice}"));
    assert_eq!(outcome.stderr.matches(advice).count(), 1, "{outcome}");
}

#[test]
fn the_manual_lists_every_function() {
    const HEADER: &str = "| Function | HIP versions | Support |\n|---|---|---|\n";
    let row = |export: Export| {
        let support = match export.support {
            Support::Implemented => "yes",
            Support::Forwarded => "forwarded",
            Support::Interop => "no (interop)",
            Support::Unsupported => "no",
        };
        let majors: Vec<_> = export.majors.chars().map(String::from).collect();
        format!("| `{}` | {} | {support} |\n", export.name, majors.join(", "))
    };
    assert_table_is_current("docs/api.md", HEADER, exports().map(row));
}
