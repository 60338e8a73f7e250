//! Bundles and code objects, sound and damaged, through `hipModuleLoad` and `rosehip inspect`.

mod images;
mod kpack;
mod limits;
mod packed;
mod parsing;
mod spirv;

use std::path::Path;

use harness::{Build, Outcome, Run};
use images::write;
use tempfile::tempdir;

fn load(path: &Path, arch: &str) -> Outcome {
    let program = Build::new("loading/load.hip").targets(&["gfx1100"]).program();
    Run::new(program).arch(arch).engine("interpret").arg(path).finish()
}

fn inspect(path: &Path) -> Outcome {
    Run::launcher([Path::new("inspect"), path]).finish()
}

#[test]
fn every_form_runs() {
    let folder = tempdir().unwrap();
    for (name, bytes) in images::all() {
        load(&write(folder.path(), name, &bytes), "gfx1100").succeeds().prints_exactly("42\n42\n").is_quiet();
    }
}

#[test]
fn every_form_is_listed() {
    let folder = tempdir().unwrap();
    for (name, bytes) in images::all() {
        inspect(&write(folder.path(), name, &bytes)).succeeds().prints("  kernel answer\n    wave32, arguments 1,");
    }
}

#[test]
fn bad_files_get_errors_that_name_the_cause() {
    let folder = tempdir().unwrap();
    let half = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let with = |mut bytes: Vec<u8>, at: usize, byte| {
        bytes[at] = byte;
        bytes
    };
    let cases = [
        (b"__global__ void answer() {}\r\n".to_vec(), "not an AMD GPU code object"),
        (half(images::bundle()), "offload bundle is cut short"),
        (half(images::compressed(19)), "compressed bundle is cut short"),
        (half(images::bare(&[])), "code object is cut short"),
        (with(images::compressed(19), 4, 9), "compressed bundle version 9 is not supported"),
        (with(images::compressed(19), 24, 0), "bundle is damaged"),
        (with(images::bare(&[]), 8, 0), "code object version 2 is not supported"),
        (with(images::bare(&[]), 16, 1), "has not been linked"),
    ];
    for (bytes, cause) in cases {
        let path = write(folder.path(), "bad", &bytes);
        inspect(&path).exits(1).complains(cause);
        load(&path, "gfx1100").succeeds().prints_exactly(&"hipErrorInvalidImage\n".repeat(2));
    }
}

#[test]
fn missing_and_foreign_files_are_refused() {
    let folder = tempdir().unwrap();
    let missing = folder.path().join("missing");
    inspect(&missing).exits(1).complains("No such file");
    load(&missing, "gfx1100").succeeds().prints_exactly("hipErrorFileNotFound\n");
    inspect(&write(folder.path(), "empty", b"")).exits(1).complains("not an AMD GPU code object");
    inspect(folder.path()).exits(1).complains("not a regular file");
    inspect(Path::new("/bin/sh")).exits(1).complains("no GPU code");
    load(Path::new("/bin/sh"), "gfx1100").succeeds().prints_exactly(&"hipErrorInvalidImage\n".repeat(2));
}

#[test]
fn code_for_other_targets_says_which_flag_to_use() {
    let folder = tempdir().unwrap();
    let path = write(folder.path(), "bundle", &images::bundle());
    let outcome = load(&path, "gfx1030");
    outcome.succeeds().prints_exactly(&"hipErrorNoBinaryForGpu\n".repeat(2));
    outcome.complains("gfx90a").complains("--arch gfx1100");
}
