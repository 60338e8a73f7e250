//! Programs whose code is in kpack archives, laid out as AMD's tools lay them out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use codeobj::{KpackArchive, limits};
use harness::Run;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::images::write;
use crate::inspect;
use crate::packed::Program;

const UNIT: &str = "bin/program#3";

fn message_pack(value: &Value) -> Vec<u8> {
    let sized =
        |marker: u8, count: usize, rest: Vec<u8>| [&[marker][..], &(count as u32).to_be_bytes(), &rest].concat();
    match value {
        Value::String(text) => sized(0xdb, text.len(), text.clone().into()),
        Value::Array(items) => sized(0xdd, items.len(), items.iter().flat_map(message_pack).collect()),
        Value::Object(fields) => {
            let pairs = fields.iter().flat_map(|(key, value)| [message_pack(&json!(key)), message_pack(value)]);
            sized(0xdf, fields.len(), pairs.flatten().collect())
        }
        number => [&[0xcf][..], &number.as_u64().unwrap().to_be_bytes()].concat(),
    }
}

fn archive_file(data: &[u8], table: &Value) -> Vec<u8> {
    [b"KPAK\x01\0\0\0", &(64 + data.len()).to_le_bytes()[..], &[0; 48], data, &message_pack(table)].concat()
}

/// Another unit comes first, whose code nobody may try to read.
fn parts(scheme: &str, unit: &str, target: &str, code: &[u8]) -> (Vec<u8>, Value) {
    let entry = |ordinal, size| json!({target: {"type": "hsaco", "ordinal": ordinal, "original_size": size}});
    let toc = json!({"lib/other.so#3": entry(0, 4), unit: entry(1, code.len())});
    let mut table = json!({"format_version": 1, "gfx_arches": [target], "compression_scheme": scheme, "toc": toc});
    let data = if scheme == "none" {
        table["blobs"] = json!([{"offset": 64, "size": 4}, {"offset": 68, "size": code.len()}]);
        [b"junk", code].concat()
    } else {
        let frame = zstd::bulk::compress(code, 3).unwrap();
        [b"\x02\0\0\0\x04\0\0\0junk", &(frame.len() as u32).to_le_bytes()[..], &frame].concat()
    };
    (table["zstd_offset"], table["zstd_size"]) = (json!(64), json!(data.len()));
    (data, table)
}

fn archive(unit: &str, target: &str, code: &[u8]) -> Vec<u8> {
    let (data, table) = parts("zstd-per-kernel", unit, target, code);
    archive_file(&data, &table)
}

/// The program in `bin`, and an empty `.kpack` beside that.
struct Tree {
    root: TempDir,
    program: PathBuf,
    gfx90a: Vec<u8>,
    gfx1201: Vec<u8>,
}

impl Tree {
    fn new() -> Self {
        let (root, mut program) = (tempdir().unwrap(), Program::new());
        let [gfx90a, gfx1201] = ["gfx90a", "gfx1201"].map(|processor| program.code(processor));
        let paths = ["../.kpack/demo_@GFXARCH@.kpack"];
        program.replace_bundle(&message_pack(&json!({"kernel_name": "bin/program", "kpack_search_paths": paths})));
        let wrapper = program.section(".hipFatBinSegment");
        wrapper[..4].copy_from_slice(b"HIPK");
        wrapper[16] = 3;
        let program = program.save(&root.path().join("bin"));
        let mut rename = Command::new("llvm-objcopy-19");
        assert!(rename.arg("--rename-section=.hip_fatbin=.rocm_kpack_ref").arg(&program).status().unwrap().success());
        fs::create_dir(root.path().join(".kpack")).unwrap();
        Self { root, program, gfx90a, gfx1201 }
    }

    fn add(&self, name: &str, bytes: &[u8]) -> PathBuf {
        write(&self.root.path().join(".kpack"), &format!("demo_{name}.kpack"), bytes)
    }

    fn run(&self) -> Run {
        Run::new(&self.program).engine("interpret")
    }
}

#[test]
fn the_archives_choose_the_gpu_and_give_its_code() {
    let tree = Tree::new();
    let (data, table) = parts("none", UNIT, "gfx90a", &tree.gfx90a);
    tree.add("gfx90a", &archive_file(&data, &table));
    tree.add("gfx1030", &archive("lib/other.so#0", "gfx1030", b"another library's"));
    tree.run().finish().prints_exactly("gfx90a:sramecc+:xnack- 42\n").is_quiet();
    tree.add("gfx1201", &archive(UNIT, "gfx1201", &tree.gfx1201));
    tree.run().finish().prints_exactly("gfx1201 42\n").is_quiet();

    // Paths count from the file itself, not from a link to it.
    let link = tree.root.path().join("link");
    std::os::unix::fs::symlink(&tree.program, &link).unwrap();
    Run::new(&link).finish().prints_exactly("gfx1201 42\n");
    let listing = inspect(&link);
    listing.succeeds().prints("demo_gfx90a.kpack\"\nunit 3 of \"bin/program\"\ngfx90a: code object");
    listing.prints("gfx1201: code object").prints("    twice()");
}

#[test]
fn the_closest_target_that_has_the_unit_counts() {
    let tree = Tree::new();
    tree.add("gfx90a:sramecc+:xnack-", &archive("bin/program#0", "gfx90a:sramecc+:xnack-", b"another unit"));
    tree.add("gfx90a:sramecc+", b"not an archive");
    let close = tree.add("gfx90a:xnack-", &archive(UNIT, "gfx90a:xnack-", &tree.gfx90a));
    tree.add("gfx90a", &archive(UNIT, "gfx90a", b"too far"));
    let outcome = tree.run().arch("gfx90a").env("ROCM_KPACK_DEBUG", "1").finish();
    outcome.prints(" 42\n").complains("demo_gfx90a:xnack-.kpack\" has unit 3");
    let only = Run::launcher([Path::new("inspect"), Path::new("--arch=gfx90a:xnack+"), &close]).finish();
    only.exits(1).complains("no code for gfx90a:sramecc+:xnack+");
}

#[test]
fn variables_change_the_search() {
    let tree = Tree::new();
    tree.add("gfx90a", &archive(UNIT, "gfx90a", &tree.gfx90a));
    let elsewhere = write(tree.root.path(), "elsewhere", &archive(UNIT, "gfx1201", &tree.gfx1201));
    let list = format!("/proc/nowhere:{}", elsewhere.display());
    for variable in ["ROCM_KPACK_PATH", "ROCM_KPACK_PATH_PREFIX"] {
        tree.run().env(variable, &list).finish().prints_exactly("gfx1201 42\n");
    }
    tree.run().arch("gfx90a").env("ROCM_KPACK_PATH_PREFIX", &list).finish().prints(" 42\n");
    let replaced = tree.run().arch("gfx90a").env("ROCM_KPACK_PATH", &list).finish();
    replaced.prints_exactly("hipErrorInvalidImage\n").complains("\"/proc/nowhere\": no such file");
    let disabled = tree.run().env("ROCM_KPACK_DISABLE", "1").finish();
    disabled.prints_exactly("hipErrorInvalidImage\n").complains("ROCM_KPACK_DISABLE is set");
}

#[test]
fn a_missing_archive_is_named() {
    let tree = Tree::new();
    tree.run().finish().prints_exactly("hipErrorInvalidImage\n").complains("demo_gfx1100.kpack\": no such file");
    inspect(&tree.program).exits(1).complains("demo_@GFXARCH@.kpack");
    tree.add("gfx90a", &archive(UNIT, "gfx90a", &tree.gfx90a));
    tree.run().arch("gfx1030").finish().complains("demo_gfx1030.kpack\": no such file").complains("--arch gfx90a");
}

#[test]
fn a_damaged_or_foreign_archive_is_named_with_the_cause() {
    let tree = Tree::new();
    let sound = archive(UNIT, "gfx1201", &tree.gfx1201);
    let changed = |pointer: &str, value: Value| {
        let (data, mut table) = parts("zstd-per-kernel", UNIT, "gfx1201", &tree.gfx1201);
        *table.pointer_mut(&pointer.replace("ENTRY", "toc/bin~1program#3/gfx1201")).unwrap() = value;
        archive_file(&data, &table)
    };
    let cases = [
        (Vec::new(), "not a kpack archive"),
        (sound[..sound.len() / 2].to_vec(), "the kpack archive is cut short"),
        ([b"KPAK\x02", &sound[5..]].concat(), "kpack version 2 is not supported"),
        (changed("/compression_scheme", json!("lz4")), "the compression scheme \"lz4\" is not supported"),
        (changed("/toc", json!([])), "the kpack archive is damaged: expected a map"),
        (changed("/zstd_size", json!(u64::MAX)), "the kpack archive is cut short"),
        (changed("/ENTRY/ordinal", json!(2)), "ordinal is out of range"),
        (changed("/ENTRY/original_size", json!(100)), "does not have its stated size"),
        (changed("/ENTRY/original_size", json!(limits::INFLATED_OBJECT_BYTES + 1)), "over the limit"),
        (archive(UNIT, "gfx1201", &tree.gfx90a), "its entry for gfx1201 holds code for gfx90a"),
        (archive("bin/program#0", "gfx1201", &tree.gfx1201), "has none for unit 3"),
    ];
    for (bytes, cause) in cases {
        tree.add("gfx1201", &bytes);
        let outcome = tree.run().arch("gfx1201").finish();
        outcome.succeeds().prints_exactly("hipErrorInvalidImage\n").complains("demo_gfx1201.kpack").complains(cause);
    }
    tree.add("gfx1201", b"KPAK");
    inspect(&tree.program).exits(1).complains("demo_gfx1201.kpack\" (the kpack archive is cut short)");
}

#[test]
fn too_many_entries_are_refused() {
    let count = limits::KPACK_ENTRIES as u32 + 1;
    let blobs = [&b"\x81\xa5blobs\xdd"[..], &count.to_be_bytes(), &vec![0x80; count as usize]].concat();
    let error = KpackArchive::parse([&b"KPAK\x01\0\0\0\x10\0\0\0\0\0\0\0"[..], &blobs].concat()).err().unwrap();
    assert!(error.to_string().contains("number of entries is 1048577"), "{error}");
}
