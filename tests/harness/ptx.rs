//! What can be checked of the NVIDIA back end without a card.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Run, repository};

/// The name and the PTX of each kernel in a program or a code object.
pub fn ptx_of(file: &Path) -> Vec<(String, String)> {
    let listing = Run::launcher(["inspect".as_ref(), "--ptx".as_ref(), file.as_os_str()]).finish();
    let kernel = |section: &str| {
        let (start, end) = section.find(".version").zip(section.rfind("\n}")).expect("every kernel has PTX");
        (section.lines().next().unwrap().to_owned(), format!("{}\n}}\n", &section[start..end]))
    };
    listing.succeeds().stdout.split("\n  kernel ").skip(1).map(kernel).collect()
}

/// Asserts that all of it was translated, and that NVIDIA's assembler takes it for the oldest card that would get it.
///
/// Making machine code takes seconds for a kernel with `printf`, so long kernels only have their syntax and types checked.
#[track_caller]
pub fn assert_assembles(name: &str, ptx: &str) {
    const LONGEST_COMPILED: usize = 500;
    let is_lack = |line: &&str| line.contains("(on this device)");
    assert_eq!(ptx.lines().find(is_lack), None, "{name}");

    // The translator writes these only for cards that have them.
    let is_new = ["\tmma.", "\tcvt.rn.f16x2.f32"].iter().any(|instruction| ptx.contains(instruction));
    let card = if is_new { "sm_80" } else { "sm_70" };
    let text = ptx.replace(".target sm_90", &format!(".target {card}")) + ".visible .entry nothing() { ret; }\n";
    let file = tempfile::NamedTempFile::with_suffix(".ptx").unwrap();
    fs::write(&file, text).unwrap();
    let entry = if ptx.lines().count() <= LONGEST_COMPILED { "kernel" } else { "nothing" };
    let mut ptxas = Command::new(repository().join("scripts/ptxas"));
    let output = ptxas.args(["-O0", "-arch", card, "--entry", entry, "-o", "/dev/null"]).arg(file.path()).output();
    let output = output.expect("ptxas starts");
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}
