//! The same kernel, `answer`, in every form that users have.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use harness::Build;

pub fn module(clang: u32, targets: &[&str], flags: &[&str]) -> Vec<u8> {
    let build = Build::new("loading/module.hip").clang(clang).targets(targets).flags(&["-nogpuinc"]).flags(flags);
    fs::read(build.code_object()).unwrap()
}

pub fn bundle() -> Vec<u8> {
    module(19, &["gfx90a", "gfx1100"], &[])
}

pub fn bare(flags: &[&str]) -> Vec<u8> {
    module(19, &["gfx1100"], &[&["--no-gpu-bundle-output"], flags].concat())
}

pub fn compressed(clang: u32) -> Vec<u8> {
    module(clang, &["gfx90a", "gfx1100"], &["--offload-compress"])
}

/// Each runs on gfx1100.
pub fn all() -> Vec<(&'static str, Vec<u8>)> {
    let (v2, v3) = (compressed(19), compressed(22));
    assert_eq!([&v2[..8], &v3[..8]], [b"CCOB\x02\0\x01\0", b"CCOB\x03\0\x01\0"]);
    let by_triple = bundle_of(&[("hip-amdgpu11.00-amd-amdhsa-unknown", &bare(&[]))]);
    vec![
        ("bundle", bundle()),
        ("compressed v1, zlib", compressed_by_zlib(&bundle())),
        ("compressed v1, zstd", [b"CCOB\x01\0\x01\0", &v2[12..]].concat()),
        ("compressed v2", v2),
        ("compressed v3", v3),
        ("old bundle", old_bundle(&bare(&[]))),
        ("triple alone", by_triple.clone()),
        ("triple alone, compressed", compressed_by_zlib(&by_triple)),
        ("code object v3", version_3()),
        ("code object v4", bare(&["-mcode-object-version=4"])),
        ("code object v5", bare(&[])),
        ("generic code object v6", module(22, &["gfx11-generic"], &[])),
        ("stripped", tool_output("llvm-objcopy-19", &[bare(&[])], &["--strip-all"])),
        ("OpenCL C", opencl("answer", &[])),
        ("several notes", several_notes()),
    ]
}

fn opencl(name: &str, flags: &[&str]) -> Vec<u8> {
    let build = Build::new("loading/answer.cl").targets(&["gfx1100"]).flags(&[&format!("-DNAME={name}")]).flags(flags);
    fs::read(build.code_object()).unwrap()
}

/// Today's compilers have dropped it. It differs from version 4 only in the header.
fn version_3() -> Vec<u8> {
    let mut object = opencl("answer", &["-mcode-object-version=4"]);
    object[8] = 1;
    object
}

/// As Tensile makes its objects.
fn several_notes() -> Vec<u8> {
    tool_output("ld.lld-19", &["first", "answer", "last"].map(|name| opencl(name, &["-c"])), &["-shared", "-o"])
}

pub fn compressed_by_zlib(bundle: &[u8]) -> Vec<u8> {
    let header = [&b"CCOB\x01\0\0\0"[..], &(bundle.len() as u32).to_le_bytes(), &[0; 8]].concat();
    let mut encoder = ZlibEncoder::new(header, Compression::default());
    encoder.write_all(bundle).unwrap();
    encoder.finish().unwrap()
}

/// Its entry names no processor.
pub fn old_bundle(object: &[u8]) -> Vec<u8> {
    bundle_of(&[("hcc-amdgcn-amd-amdhsa-", object)])
}

/// Takes the id and the contents of each entry.
pub fn bundle_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let table_size = 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let (mut table, mut contents) =
        ([&b"__CLANG_OFFLOAD_BUNDLE__"[..], &entries.len().to_le_bytes()].concat(), Vec::new());
    for (id, bytes) in entries {
        table.extend([table_size + contents.len(), bytes.len(), id.len()].map(usize::to_le_bytes).as_flattened());
        table.extend(id.as_bytes());
        contents.extend_from_slice(bytes);
    }
    [table, contents].concat()
}

/// Of a bundle with one entry, which follows at once.
pub fn bundle_header(id: &str, size: usize) -> Vec<u8> {
    let fields = [1, 56 + id.len(), size, id.len()].map(usize::to_le_bytes);
    [b"__CLANG_OFFLOAD_BUNDLE__", fields.as_flattened(), id.as_bytes()].concat()
}

/// Runs `tool INPUTS FLAGS OUTPUT`.
fn tool_output(tool: &str, inputs: &[Vec<u8>], flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let paths = inputs.iter().enumerate().map(|(number, bytes)| write(folder.path(), &number.to_string(), bytes));
    let output = folder.path().join("output");
    assert!(Command::new(tool).args(paths).args(flags).arg(&output).status().unwrap().success());
    fs::read(output).unwrap()
}

pub fn write(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, bytes).unwrap();
    path
}
