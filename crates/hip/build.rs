//! Turns `exports.txt` into the library's symbols.
//!
//! rustc gives exported functions no version, so each is exported from assembly instead, as a jump to a private one.

mod sysroot;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=exports.txt");
    let list = fs::read_to_string("exports.txt").expect("the list is readable");
    let (mut nodes, mut table, mut symbols) = (BTreeSet::new(), String::new(), String::new());
    for (index, line) in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).enumerate() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let (name, own_nodes, id) = (columns[0], columns[1].split(','), columns[3].parse::<u32>().ok());
        let function = format!("crate::api::{}::<{index}>", columns.get(4).unwrap_or(&name));
        let has_own_stream = name.ends_with("_spt");
        nodes.extend(own_nodes.clone());
        let version = |(index, node)| format!("{}hip_{node}", if index == 0 { "@@" } else { "@" });
        let versions: Vec<_> = own_nodes.enumerate().map(version).collect();
        table += &format!(
            "Export {{ name: c{name:?}, id: {id:?}, has_own_stream: {has_own_stream}, function: FunctionAddress({function} as _) }},\n"
        );
        symbols += &format!("export!({name}, {versions:?}, {function});\n");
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
