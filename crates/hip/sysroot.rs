//! Linking against an older C library than this machine's, for the build scripts of the library and of the launcher.
//!
//! Only the last step of each changes, so all that they depend on is compiled once for both kinds of build.

use std::env;
use std::path::Path;

const VARIABLE: &str = "ROSEHIP_SYSROOT";

/// What `cc` needs to link against the sysroot that `scripts/sysroot` installs. There are none if it is not asked for.
pub fn link_flags() -> Vec<String> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let Some(root) = env::var(VARIABLE).ok().filter(|root| !root.is_empty()) else { return Vec::new() };
    let libraries = Path::new(&root).join("usr/lib64");
    assert!(
        libraries.is_absolute() && libraries.join("libc.so").exists(),
        "{VARIABLE} must be an absolute path with usr/lib64/libc.so in it, such as scripts/sysroot prints"
    );
    vec![
        format!("--sysroot={root}"),
        // Debian's gcc looks beside itself before it looks in the sysroot.
        format!("-B{}", libraries.display()),
        format!("-L{}", libraries.display()),
        // A function that the old library lacks must fail here, and not on a user's machine.
        "-Wl,-z,defs".to_owned(),
        // This machine's libgcc_s wants a newer C library, but the user's machine has its own.
        "-Wl,--allow-shlib-undefined".to_owned(),
    ]
}
