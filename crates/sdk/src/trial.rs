//! Uses a new tree before it is installed: its compiler builds the last few files, and its libraries must load.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::elf::COMPAT;
use crate::layout::PRIVATE;

const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// Each target and code object version has a device library that only holds its number. These are newer than the newest
/// libraries in Debian that clang 19 can read.
const NEWER_CONSTANTS: [(&str, &str, u32); 8] = [
    ("isa_version_1200", "ISA", 12000),
    ("isa_version_1201", "ISA", 12001),
    ("isa_version_9-generic", "ISA", 9000),
    ("isa_version_10-1-generic", "ISA", 10100),
    ("isa_version_10-3-generic", "ISA", 10300),
    ("isa_version_11-generic", "ISA", 11003),
    ("isa_version_12-generic", "ISA", 12000),
    ("abi_version_600", "ABI", 600),
];

pub fn build_compat(tree: &Path) -> Result<()> {
    let mut clang = tool(&tree.join("llvm/bin/clang++"));
    clang
        .args(["-shared", "-fPIC", "-O2", &format!("-Wl,-soname,{COMPAT}")])
        .arg(tree.join("share/rosehip/compat.cpp"));
    run(clang.arg("-o").arg(tree.join(PRIVATE).join(COMPAT)).env("TMPDIR", tree))
        .context("the SDK's compiler does not work here")?;
    Ok(())
}

pub fn build_constants(tree: &Path) -> Result<()> {
    let (llvm, source) = (tree.join("llvm-19"), tree.join("constant.ll"));
    for (library, constant, value) in NEWER_CONSTANTS {
        let definition =
            format!("@__oclc_{constant}_version = linkonce_odr protected addrspace(4) constant i32 {value}");
        fs::write(&source, format!("target triple = \"amdgcn-amd-amdhsa\"\n{definition}, align 4\n"))?;
        // Unlike llvm-as, opt adds the target's data layout.
        let output = llvm.join(format!("amdgcn/bitcode/oclc_{library}.bc"));
        run(tool(&llvm.join("bin/opt")).arg(&source).arg("-o").arg(output)).context("LLVM 19 does not work here")?;
    }
    Ok(fs::remove_file(source)?)
}

/// Has the loader look up every symbol of every library, as `ldd -r` does.
pub fn load_libraries(tree: &Path, runtime: &Path) -> Result<()> {
    for library in fs::read_dir(tree.join("lib"))? {
        let library = library?;
        let name = library.file_name().display().to_string();
        if !library.file_type()?.is_file() || !name.contains(".so.") || name.starts_with("libamdhip64") {
            continue;
        }
        let mut loader = tool(LOADER.as_ref());
        loader.envs(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"].map(|variable| (variable, "1")));
        let report = run(loader.env("LD_LIBRARY_PATH", runtime.join("lib")).arg(library.path()));
        let report = report.with_context(|| format!("{name} does not load on this system"))?;
        let lack = report.lines().find(|line| line.contains("not found") || line.contains("undefined symbol"));
        ensure!(lack.is_none(), "{name} does not load on this system: {}", lack.unwrap_or_default().trim());
    }
    Ok(())
}

/// `find_package` fails if a package names a file that is not there.
pub fn check_cmake_packages(tree: &Path) -> Result<()> {
    for file in WalkDir::new(tree.join("lib/cmake")) {
        let file = file?;
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        let checked = text.lines().filter(|line| line.starts_with("list(APPEND _cmake_import_check_files_for_"));
        for path in checked.flat_map(|line| line.split_once("${_IMPORT_PREFIX}/")?.1.split('"').next()) {
            ensure!(tree.join(path).exists(), "{} needs {path}, which no package has", file.file_name().display());
        }
    }
    Ok(())
}

fn tool(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    command
}

/// Returns all that it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{} ({})", text.trim_end(), output.status);
    Ok(text)
}
