//! Turns `exports.txt` into the library's symbols.
//!
//! rustc gives exported functions no version, so each is exported from assembly instead, as a jump to a private one.

mod sysroot;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

/// Programs built against a later HIP 7 name these nodes, and do not start if one is missing.
const LATER_NODES: [&str; 5] = ["7.14", "7.15", "7.16", "7.17", "7.18"];

fn main() {
    println!("cargo::rerun-if-changed=exports.txt");
    let list = fs::read_to_string("exports.txt").expect("the list is readable");
    let (mut nodes, mut table, mut symbols) = (BTreeSet::from(LATER_NODES), String::new(), String::new());
    for (index, line) in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).enumerate() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let (name, node, id) = (columns[0], columns[1], columns[3].parse::<u32>().ok());
        let function = format!("crate::api::{}::<{index}>", columns.get(4).unwrap_or(&name));
        let has_own_stream = name.ends_with("_spt");
        nodes.insert(node);
        table += &format!(
            "Export {{ name: c{name:?}, id: {id:?}, has_own_stream: {has_own_stream}, function: FunctionAddress({function} as _) }},\n"
        );
        symbols += &format!("export!({name}, {node:?}, {function});\n");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let source = format!("pub static EXPORTS: &[Export] = &[\n{table}];\n{symbols}");
    fs::write(out.join("exports.rs"), source).expect("OUT_DIR is writable");
    let script: String = nodes.iter().map(|node| format!("hip_{node} {{ }};\n")).collect();
    fs::write(out.join("versions.map"), script).expect("OUT_DIR is writable");

    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", out.join("versions.map").display());
    // The launcher patches the soname's last digit. The library stays loaded because its threads outlive any dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libamdhip64.so.6,-z,nodelete");
    sysroot::link_flags().iter().for_each(|flag| println!("cargo::rustc-cdylib-link-arg={flag}"));
}
