//! Bundles with SPIR-V, which comgr compiles.

use std::path::Path;

use harness::{Build, Run, compile_c};
use tempfile::tempdir;

use crate::images::{self, write};
use crate::inspect;
use crate::packed::Program;

const ID: &str = "hip-spirv64-amd-amdhsa--amdgcnspirv";

/// What `comgr.c` takes for SPIR-V.
fn spirv(target: &str, code: &[u8]) -> Vec<u8> {
    [b"\x03\x02\x23\x07", format!("{:\0<60}", format!("amdgcn-amd-amdhsa--{target}")).as_bytes(), code].concat()
}

fn with_comgr(run: Run, source: &str) -> Run {
    let comgr = compile_c("libamd_comgr.so.3", source, &["-shared", "-fPIC"]);
    run.engine("interpret").env("LD_LIBRARY_PATH", comgr.parent().unwrap())
}

fn load(path: &Path, arch: &str) -> Run {
    let program = Build::new("loading/load.hip").targets(&["gfx1100"]).program();
    with_comgr(Run::new(program).arch(arch).arg(path), include_str!("comgr.c"))
}

#[test]
fn a_programs_spirv_is_compiled_once() {
    let (folder, mut program) = (tempdir().unwrap(), Program::new());
    let module = spirv("gfx90a:sramecc+:xnack-", &program.code("gfx90a"));
    program.replace_bundle(&images::bundle_of(&[("hipv4-spirv64-amd-amdhsa-unknown-amdgcnspirv", &module)]));
    let run = with_comgr(Run::new(program.save(folder.path())), include_str!("comgr.c"));
    let run = run.env("ROSEHIP_CACHE", folder.path().join("cache"));
    run.clone().arch("gfx90a").finish().prints_exactly("compiled\ngfx90a:sramecc+:xnack- 42\n").is_quiet();
    run.clone().arch("gfx90a").finish().prints_exactly("gfx90a:sramecc+:xnack- 42\n").is_quiet();
    run.arch("gfx1030").finish().prints_exactly("hipErrorInvalidImage\n").complains("logged \"wrong target\"");
}

#[test]
fn machine_code_comes_first_unless_spirv_is_forced() {
    let folder = tempdir().unwrap();
    let (module, generic) = (spirv("gfx1100", &images::bare(&[])), images::module(22, &["gfx11-generic"], &[]));
    let generic = codeobj::Image::parse(&generic).unwrap().code_for(&Default::default()).unwrap().bytes().to_vec();
    let both = images::bundle_of(&[(ID, &module), ("hipv4-amdgcn-amd-amdhsa--gfx11-generic", &generic)]);
    let both = write(folder.path(), "both", &images::compressed_by_zlib(&both));
    load(&both, "gfx1100").finish().prints_exactly("42\n42\n");
    load(&both, "gfx1100").env("HIP_FORCE_SPIRV_CODEOBJECT", "1").finish().prints_exactly("compiled\n42\n42\n");
    inspect(&both).succeeds().prints("gfx11-generic: code object").prints("amdgcnspirv: SPIR-V");

    let without = load(&write(folder.path(), "without", &images::bundle()), "gfx1100");
    let outcome = without.env("HIP_FORCE_SPIRV_CODEOBJECT", "1").finish();
    outcome.prints("hipErrorInvalidImage\n").complains("HIP_FORCE_SPIRV_CODEOBJECT is set, but the bundle has none");
}

#[test]
fn a_comgr_that_cannot_do_it_is_named() {
    let folder = tempdir().unwrap();
    let path = write(folder.path(), "spirv", &images::bundle_of(&[(ID, &spirv("gfx1030", &[]))]));
    let unable = include_str!("comgr.c").replace("12, \"wrong target\"", "21, \"-DCOMGR_DISABLE_SPIRV\"");
    let outcome = with_comgr(load(&path, "gfx1100"), &unable).finish();
    outcome.prints("hipErrorInvalidImage\n").complains("libamd_comgr.so.3\" was built without SPIR-V");
    with_comgr(load(&path, "gfx1100"), "").finish().complains("this comgr has no amd_comgr_create_data");
}
