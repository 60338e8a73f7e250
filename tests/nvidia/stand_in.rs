//! A stand-in for NVIDIA's driver, to come first on the loader's path.

use std::fs;
use std::path::PathBuf;

use harness::{compile_c, repository};

/// Has every function that the back end looks for. Those that `source` lacks only give `status`.
pub fn driver(mut source: String, status: u32) -> PathBuf {
    let bindings = fs::read_to_string(repository().join("crates/nvidia/src/driver.rs")).unwrap();
    for (name, _) in bindings.lines().filter_map(|line| line.strip_prefix("    cu")?.split_once('(')) {
        if !source.contains(&format!(" cu{name}(")) {
            source += &format!("int cu{name}() {{ return {status}; }}\n");
        }
    }
    compile_c("libcuda.so.1", &source, &["-shared", "-fPIC"])
}
