//! Defines the functions that `exports.txt` lists as unsupported. The launcher's build makes the front from the same list.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=exports.txt");
    let list = fs::read_to_string("exports.txt").expect("the list is readable");
    let names = list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(" unsupported"));
    let source = format!("unsupported!({});\n", names.collect::<Vec<_>>().join(" "));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("unsupported.rs"), source).expect("OUT_DIR is writable");
}
