//! Builds the libraries for the launcher to carry, since `cargo install` installs no shared libraries.
//!
//! Cargo cannot make a binary depend on a `cdylib`, so the core is a nested build. It has its own target folder,
//! `target/library`, because the outer build holds the lock on the usual one.

mod small_libraries;
#[path = "../../hip/sysroot.rs"]
mod sysroot;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    // Nothing runs what clippy compiles.
    let names = if env::var_os("CLIPPY_ARGS").is_some() { Vec::new() } else { build_libraries(&out) };
    let contents: Vec<_> = names.iter().map(|name| fs::read(out.join(name)).expect("it has been built")).collect();
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&names, contents));
    println!("cargo::rustc-env=LIBRARY_HASH={hash:016x}");
    let rows: String = names.iter().map(|name| format!("({name:?}, include_bytes!({:?})),", out.join(name))).collect();
    fs::write(out.join("libraries.rs"), format!("&[{rows}]")).expect("OUT_DIR is writable");
    sysroot::link_flags().iter().for_each(|flag| println!("cargo::rustc-link-arg-bins={flag}"));
}

/// Returns their paths in `out`.
fn build_libraries(out: &Path) -> Vec<String> {
    const CORE: &str = "librosehip_core.so";
    fs::copy(build_core(out), out.join(CORE)).expect("rosehip-hip builds the core");
    [vec![CORE.to_owned()], small_libraries::build(out, &out.join(CORE))].concat()
}

fn build_core(out: &Path) -> PathBuf {
    for input in ["..", "../../Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    // OUT_DIR is target/PROFILE/build/PACKAGE/out.
    let folder = out.ancestors().nth(4).expect("OUT_DIR is in a target folder").join("library");
    let (profile, subfolder) = if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        ("library", "library")
    } else {
        ("dev", "debug")
    };
    let status = Command::new(env::var_os("CARGO").expect("cargo sets it"))
        .args(["build", "--package", "rosehip-hip", "--profile", profile, "--target-dir"])
        .arg(&folder)
        .stdout(Stdio::null())
        .status()
        .expect("cargo starts");
    assert!(status.success(), "the library does not build");
    folder.join(subfolder).join("librosehip_core.so")
}
