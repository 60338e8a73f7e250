//! Builds the libraries for the launcher to carry, since `cargo install` installs no shared libraries.
//!
//! Cargo cannot make a binary depend on a `cdylib`, so HIP's is a nested build. It has its own target folder,
//! `target/library`, because the outer build holds the lock on the usual one.

#[path = "../hip/sysroot.rs"]
mod sysroot;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    // Nothing runs what clippy compiles.
    let library = if env::var_os("CLIPPY_ARGS").is_some() { Vec::new() } else { build_library(&out) };
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&library);
    println!("cargo::rustc-env=LIBRARY_HASH={hash:016x}");
    fs::write(out.join("library.so"), library).expect("OUT_DIR is writable");
    build_c("redirect", &["-ffreestanding", "-nostdlib", "-fno-stack-protector", "-Wl,-z,defs"], &out);
    build_c("smi", &[], &out);
    sysroot::link_flags().iter().for_each(|flag| println!("cargo::rustc-link-arg-bins={flag}"));
}

fn build_c(name: &str, flags: &[&str], out: &Path) {
    let status = Command::new("cc")
        .args(["-shared", "-fPIC", "-O1", "-s", "-Wall", "-Wextra", &format!("c/{name}.c"), "-o"])
        .arg(out.join(format!("{name}.so")))
        .args(flags)
        .args(sysroot::link_flags())
        .status()
        .expect("cc starts");
    assert!(status.success(), "{name}.c does not build");
}

fn build_library(out: &Path) -> Vec<u8> {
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
    fs::read(folder.join(subfolder).join("libamdhip64.so")).expect("rosehip-hip builds libamdhip64.so")
}
