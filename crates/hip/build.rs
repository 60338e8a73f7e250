//! Turns `exports.txt` into the core's symbols. The launcher's build makes the fronts, which have AMD's names, from it.
//!
//! rustc cannot export a generic function, so each is exported from assembly, as a jump. A symbol version of our own keeps
//! rustc's list of exports from hiding it.

mod sysroot;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=exports.txt");
    let list = fs::read_to_string("exports.txt").expect("the list is readable");
    let (mut table, mut symbols) = (String::new(), String::new());
    for (index, line) in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).enumerate() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let (name, id) = (columns[0], columns[3].parse::<u32>().ok());
        let function = format!("crate::api::{}::<{index}>", columns.get(4).unwrap_or(&name));
        let has_own_stream = name.ends_with("_spt");
        table += &format!(
            "Export {{ name: c{name:?}, id: {id:?}, has_own_stream: {has_own_stream}, function: FunctionAddress({function} as _) }},\n"
        );
        symbols += &format!("export!({name}, {function});\n");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let source = format!("pub static EXPORTS: &[Export] = &[\n{table}];\n{symbols}");
    fs::write(out.join("exports.rs"), source).expect("OUT_DIR is writable");
    fs::write(out.join("versions.map"), "rosehip { };\n").expect("OUT_DIR is writable");

    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", out.join("versions.map").display());
    // The library stays loaded because its threads outlive any dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librosehip_core.so,-z,nodelete");
    sysroot::link_flags().iter().for_each(|flag| println!("cargo::rustc-cdylib-link-arg={flag}"));
}
