//! The decoder and the printer against `llvm-objdump-22`, on compiled programs and libraries.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use codeobj::{CodeObject, Image};
use harness::Build;
use target::{Architecture, Generation, Target, WaveSize};

/// The address and text of each instruction.
fn llvm_listing(object: &CodeObject, architecture: Architecture, wave: WaveSize) -> Vec<(u64, String)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, object.bytes()).unwrap();
    let true16 = if architecture.generation() >= Generation::Gfx11 { ",+real-true16" } else { "" };
    let features = format!("--mattr=+wavefrontsize{}{true16}", wave.lanes());
    let output = Command::new("llvm-objdump-22").args(["--disassemble", &features]).arg(file.path()).output().unwrap();
    assert!(output.status.success());
    let parse = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        let address = u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?;
        Some((address, text.split_whitespace().collect::<Vec<_>>().join(" ")))
    };
    String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect()
}

/// Returns how many instructions it compared.
fn assert_same_text(path: &Path, targets: &[&str]) -> usize {
    const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
    let (file, mut count, mut differences) = (fs::read(path).unwrap(), 0, BTreeMap::new());
    let starts = (0..file.len()).step_by(16).filter(|&start| file[start..].starts_with(BUNDLE));
    for image in starts.filter_map(|start| Image::parse(&file[start..]).ok()) {
        for target in targets.iter().map(|name| name.parse::<Target>().unwrap()) {
            let Ok(object) = image.code_for(&target) else { continue };
            let architecture = target.gpu.architecture;
            let wave = if architecture.generation() == Generation::Gfx9 { WaveSize::Wave64 } else { WaveSize::Wave32 };
            for (address, expected) in llvm_listing(&object, architecture, wave) {
                let text =
                    isa::disassemble(architecture, wave, object.bytes_at(address).unwrap()).map(|(_, text)| text);
                count += 1;
                if text.as_ref() != Ok(&expected) {
                    let mnemonic = expected.split(' ').next().map(str::to_owned);
                    differences.insert(mnemonic, format!("{architecture:?}: {text:?} for {expected}\n"));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.into_values().collect::<String>());
    count
}

#[test]
fn the_maths_library_reads_as_llvm_reads_it() {
    assert!(assert_same_text(&Build::new("maths/library.hip").program(), harness::TARGETS) > 10_000);
}

#[test]
#[ignore = "needs a library with uncompressed bundles, named by LIBRARY"]
fn a_library_reads_as_llvm_reads_it() {
    let count = assert_same_text(env::var("LIBRARY").unwrap().as_ref(), harness::FAMILIES);
    assert!(count > 0);
    println!("{count} instructions agree");
}
