//! The libraries around the core, which are made from `c/`: the fronts of HIP and HSA, the modules for the loader, and stand-ins.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::sysroot;

const ASSEMBLY_START: &str = ".section .note.GNU-stack, \"\", @progbits\n.text\n";

/// Returns their paths in `out`.
pub fn build(out: &Path, core: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    let mut link = |path: String, flags: &[&str]| {
        compile(out, &path, flags);
        paths.push(path);
    };
    // A library finds the core beside itself. Lazy binding spares each process hundreds of lookups.
    let with_core = [core.to_str().expect("cargo needs that too"), "-Wl,-rpath,$ORIGIN,--enable-new-dtags,-z,lazy"];
    let [jumps, versions] = write_front(out);
    for major in 5..=7 {
        let flags = ["c/front.c", "c/exit.c", &jumps, &versions, &format!("-DMAJOR={major}"), "-Wl,-z,nodelete"];
        link(format!("libamdhip64.so.{major}"), &[&flags[..], &with_core].concat());
    }
    let flags = ["c/hsa.c", "c/exit.c", &write_hsa_front(out), "-Wl,--version-script=c/hsa.map,-z,nodelete"];
    link("libhsa-runtime64.so.1".into(), &[&flags[..], &with_core].concat());

    let without_libc = ["c/redirect.c", "-ffreestanding", "-nostdlib", "-fno-stack-protector", "-Wl,-z,defs"];
    link("rosehip-redirect.so".into(), &without_libc);
    let preloaded = ["c/paths.c", "c/watch.c", "-O2", "-U_FORTIFY_SOURCE", "-ldl", "-Wl,-rpath,$ORIGIN,-z,now"];
    link("rosehip-preload.so".into(), &preloaded);

    write_unsupported(out, "rocm_smi");
    link("librocm_smi64.so.1".into(), &[&["c/rocm_smi.c"][..], &with_core].concat());
    write_unsupported(out, "amd_smi");
    for major in 24..=27 {
        let flags = ["c/amd_smi.c", "-Wl,--version-script=c/amd_smi.map", &format!("-DMAJOR={major}")];
        link(format!("libamd_smi.so.{major}"), &[&flags[..], &with_core].concat());
    }

    // Each has a folder of its own, which goes on the search path only if the machine lacks that library.
    let if_missing = |name| format!("if-missing/{name}/{name}");
    write_unsupported(out, "roctracer");
    link(if_missing("libroctracer64.so.4"), &["c/roctracer.c", "-Wl,--version-script=c/roctracer.map"]);
    write_unsupported(out, "rocprofiler");
    link(if_missing("librocprofiler-sdk.so.1"), &["c/rocprofiler.c"]);
    paths
}

fn compile(out: &Path, path: &str, flags: &[&str]) {
    let library = out.join(path);
    fs::create_dir_all(library.parent().expect("it is in a folder")).expect("OUT_DIR is writable");
    let soname = library.file_name().and_then(OsStr::to_str).expect("it has a name");
    let status = Command::new("cc")
        .args(["-shared", "-fPIC", "-O1", "-s", "-Wall", "-Wextra", &format!("-Wl,-soname,{soname}"), "-I"])
        .args([out, "-o".as_ref(), &library])
        .args(flags)
        .args(sysroot::link_flags())
        .status()
        .expect("cc starts");
    assert!(status.success(), "{path} does not build");
}

fn lines(list: &str) -> Vec<String> {
    let text = fs::read_to_string(list).expect("the list is readable");
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

/// Writes a jump into the core for each of HIP's functions, and their versions. Returns the flags that name the two.
fn write_front(out: &Path) -> [String; 2] {
    let mut jumps = ASSEMBLY_START.to_owned();
    let mut nodes = BTreeSet::new();
    for line in lines("../hip/exports.txt") {
        let columns: Vec<_> = line.split_whitespace().collect();
        let name = columns[0];
        // The first node is the default. The linker wants a label for each, and keeps the labels to itself.
        for (index, node) in columns[1].split(',').enumerate() {
            let (label, at) = (format!("jump{index}_{name}"), if index == 0 { "@@" } else { "@" });
            jumps += &format!(".globl {label}\n.type {label}, @function\n.symver {label}, {name}{at}hip_{node}\n");
            jumps += &format!("{label}: jmp rosehip_{name}@PLT\n");
            nodes.insert(node.to_owned());
        }
    }
    let labels = |index| if index == 0 { "local: jump*;" } else { "" };
    let script: String =
        nodes.iter().enumerate().map(|(index, node)| format!("hip_{node} {{ {} }};\n", labels(index))).collect();
    let [source, map] = [("front.s", jumps), ("front.map", script)].map(|(name, text)| {
        fs::write(out.join(name), text).expect("OUT_DIR is writable");
        out.join(name).display().to_string()
    });
    [source, format!("-Wl,--version-script={map}")]
}

/// The same for HSA, whose functions all have one version. Returns the source's path.
fn write_hsa_front(out: &Path) -> String {
    let jump = |line: String| {
        let (name, server) = line.split_once(' ').unwrap_or((&line, &line));
        let server = if server == "unsupported" { name } else { server };
        format!(".globl {name}\n.type {name}, @function\n{name}: jmp rosehip_{server}@PLT\n")
    };
    let jumps: String = lines("../hsa/exports.txt").into_iter().map(jump).collect();
    fs::write(out.join("hsa.s"), ASSEMBLY_START.to_owned() + &jumps).expect("OUT_DIR is writable");
    out.join("hsa.s").display().to_string()
}

/// Writes the header that makes each name in the stand-in's list another name for its function `unsupported`.
fn write_unsupported(out: &Path, stand_in: &str) {
    let lines = lines(&format!("c/{stand_in}.txt"));
    let names = lines.iter().flat_map(|line| line.split_whitespace());
    let aliases: String = names
        .map(|name| format!("__typeof__(unsupported) {name} __attribute__((alias(\"unsupported\")));\n"))
        .collect();
    fs::write(out.join("unsupported.h"), aliases).expect("OUT_DIR is writable");
}
