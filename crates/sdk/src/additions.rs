//! The files that rosehip adds to Debian's: ROCm's commands, the compilers' settings, and libraries to link with.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use crate::catalogue::BASE;
use crate::host;
use crate::layout::{AMDS_HIP, PRIVATE, way_up};
use crate::manifest::{self, Manifest};
use crate::unpack::with_parents;

pub const HIPCC: &str = include_str!("../files/hipcc");
pub const COMGR_SONAME: &str = "libamd_comgr.so.3";
const CORE: &str = "librosehip_core.so";

const FILES: [(&str, &str); 5] = [
    ("bin/hipcc", HIPCC),
    ("bin/hipconfig", include_str!("../files/hipconfig")),
    ("share/rosehip/compat.cpp", include_str!("../files/compat.cpp")),
    ("share/rosehip/wavefront-size.h", include_str!("../../../scripts/wavefront-size.h")),
    ("llvm/bin/clang.cfg", "@../../share/rosehip/clang-22-hip-7.cfg\n"),
];
const COMPILER: &str = include_str!("../files/compiler");
const OMPCC: &str = include_str!("../files/ompcc");
/// Each of these commands is that script, with the component that it comes with.
const OFFLOADING_COMPILERS: [(&str, &str); 4] =
    [("ompcc", "openmp"), ("ompc++", "openmp"), ("ompgcc", "gcc"), ("ompgfortran", "gcc")];
/// What GCC runs for AMD's GPUs, and the program of LLVM's that serves as each.
const GCC_TOOLS: [(&str, &str); 5] =
    [("ar", "llvm-ar"), ("as", "llvm-mc"), ("ld", "lld"), ("nm", "llvm-nm"), ("ranlib", "llvm-ranlib")];
const OLDER_HIP_LANG: &str = include_str!("../files/hip-lang-config.cmake");

const LINKS: [(&str, &str); 11] = [
    ("bin/amdclang", "../llvm/bin/clang"),
    ("bin/amdclang++", "../llvm/bin/clang"),
    ("bin/amdlld", "../llvm/bin/lld"),
    ("lib/libomp.so", "libomp.so.5"),
    ("lib/llvm", "../llvm"),
    ("llvm/bin/amdclang", "clang"),
    ("llvm/bin/amdclang++", "clang"),
    ("llvm/bin/amdgpu-arch", "../../bin/amdgpu-arch"),
    ("llvm/bin/offload-arch", "../../bin/amdgpu-arch"),
    ("llvm/bin/clang++.cfg", "clang.cfg"),
    ("llvm/bin/clang-cpp.cfg", "clang.cfg"),
];

/// Every addition has this time, so that making the tree again does not make users' builds out of date.
const TIME: Duration = Duration::from_secs(1 << 30);

/// Differs when the additions would, apart from the HIP library, which is only linked with.
pub fn stamp() -> String {
    let inputs = (include_str!("additions.rs"), FILES, COMPILER, OMPCC, OLDER_HIP_LANG, host::gcc());
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(inputs))
}

/// `runtime` is the folder that has rosehip's libraries in `lib`, and the programs that list GPUs in `bin`.
pub fn add(tree: &Path, manifest: &Manifest, runtime: &Path) -> Result<()> {
    let write = |path: &str, text: &str| write(tree, path, text.as_bytes());
    let link = |path: &str, target: &str| -> Result<()> {
        let place = with_parents(tree, path)?;
        let _ = fs::remove_file(&place);
        symlink(target, place).with_context(|| format!("cannot make {path}"))
    };
    FILES.iter().try_for_each(|(path, text)| write(path, text))?;
    LINKS.iter().try_for_each(|(path, target)| link(path, target))?;
    link(&format!("{PRIVATE}/{COMGR_SONAME}"), &format!("../lib/{COMGR_SONAME}"))?;
    for program in fs::read_dir(runtime.join("bin"))? {
        let program = program?;
        self::write(tree, &format!("bin/{}", program.file_name().display()), &fs::read(program.path())?)?;
    }
    let release = manifest.version(BASE).and_then(|version| version.split(['-', '+', '~']).next());
    write(".info/version", &format!("{}\n", release.unwrap_or_default()))?;
    // The linker wants to see what libamdhip64 needs. Programs get the launcher's, which comes first on their path.
    self::write(tree, &format!("lib/{CORE}"), &fs::read(runtime.join("lib").join(CORE))?)?;

    for hip in [5, 6, 7].into_iter().filter(|hip| *hip == 7 || manifest.has(&format!("hip{hip}"))) {
        let folder = hip_folder(hip);
        let version = hip_version(&tree.join(&folder))?;
        // No file has the library's soname, so no program loads this copy, which may be older than the launcher.
        let library = format!("libamdhip64.so.{version}");
        self::write(
            tree,
            &format!("{folder}lib/{library}"),
            &fs::read(runtime.join(format!("lib/libamdhip64.so.{hip}")))?,
        )?;
        link(&format!("{folder}lib/libamdhip64.so"), &library)?;
        if hip < 7 {
            write(
                &format!("{folder}lib/cmake/hip-lang/hip-lang-config.cmake"),
                &OLDER_HIP_LANG.replace("@VERSION@", &version),
            )?;
            link(&format!("{folder}bin"), "../bin")?;
            link(&format!("{folder}lib/{CORE}"), &format!("../../lib/{CORE}"))?;
            // rosehip's library has hiprtc's functions too, and passes them on.
            link(&format!("{folder}lib/libhiprtc.so"), &library)?;
        }
        for clang in [19, 22].into_iter().filter(|clang| *clang == 22 || manifest.has("clang19")) {
            let (name, llvm) = (format!("clang-{clang}-hip-{hip}"), if clang == 22 { "llvm" } else { "llvm-19" });
            write(&format!("share/rosehip/{name}.cfg"), &clang_settings(clang, hip, &version))?;
            write(&format!("share/rosehip/{name}"), &COMPILER.replace("@LLVM@", llvm))?;
            write(&format!("share/rosehip/{name}.cmake"), &toolchain(&name, &folder))?;
        }
    }
    for (command, _) in OFFLOADING_COMPILERS.iter().filter(|(_, component)| manifest.has(component)) {
        write(&format!("bin/{command}"), OMPCC)?;
    }
    for (tool, program) in GCC_TOOLS.iter().filter(|_| manifest.has("gcc")) {
        let path = format!("gcc/libexec/gcc/x86_64-linux-gnu/14/accel/amdgcn-amdhsa/{tool}");
        link(&path, &format!("{}llvm-19/bin/{program}", way_up(&path)))?;
    }
    // AMD's library opens itself by this name, for `hipGetProcAddress`.
    if manifest.has("amd-hip") {
        link(&format!("{AMDS_HIP}/libamdhip64.so"), "libamdhip64.so.7")?;
    }
    write(manifest::FILE, &manifest.text())
}

fn hip_folder(hip: u8) -> String {
    if hip == 7 { String::new() } else { format!("hip-{hip}/") }
}

fn hip_version(folder: &Path) -> Result<String> {
    let text =
        fs::read_to_string(folder.join("share/hip/version")).context("HIP's package does not give its version")?;
    let number = |part| text.lines().find_map(|line| line.strip_prefix(&format!("HIP_VERSION_{part}=")));
    Ok(["MAJOR", "MINOR", "PATCH"].map(|part| number(part).unwrap_or("0")).join("."))
}

/// A configuration file of clang's. It holds no absolute path into the tree, which is tried before it has its name.
fn clang_settings(clang: u8, hip: u8, version: &str) -> String {
    let root = "<CFGDIR>/../..";
    let rocm = format!("{root}/{}", hip_folder(hip));
    let rocm = rocm.trim_end_matches('/');
    let bitcode = match (clang, hip) {
        // It follows from --rocm-path. A program's own comgr reads this file too, and its --rocm-path must then win,
        // since an older LLVM cannot read our bitcode.
        (22, 7) => String::new(),
        (22, _) => format!(" --rocm-device-lib-path={root}/amdgcn/bitcode"),
        _ => format!(" --rocm-device-lib-path={root}/llvm-19/amdgcn/bitcode"),
    };
    let mut lines = vec![
        format!("--rocm-path={rocm} --hip-path={rocm} --hip-version={version}{bitcode}"),
        // With --rocm-path alone, any HIP headers in /usr/include would win.
        format!("-isystem {rocm}/include -L{rocm}/lib -fuse-ld=lld"),
        host::gcc()
            .map_or(format!("--sysroot={root}/sysroot"), |gcc| format!("\"--gcc-install-dir={}\"", gcc.display())),
    ];
    if clang == 22 {
        // A dollar sign marks what is passed only when linking.
        lines.push(format!("$-L{root}/lib $-rpath ${root}/lib"));
    }
    if clang == 22 && hip < 7 {
        lines.push("-include <CFGDIR>/wavefront-size.h".into());
    }
    lines.join("\n") + "\n"
}

fn toolchain(compiler: &str, hip_folder: &str) -> String {
    format!(
        "set(CMAKE_HIP_COMPILER \"${{CMAKE_CURRENT_LIST_DIR}}/{compiler}\")\n\
         get_filename_component(CMAKE_HIP_COMPILER_ROCM_ROOT \"${{CMAKE_CURRENT_LIST_DIR}}/../../{hip_folder}\" ABSOLUTE)\n\
         list(APPEND CMAKE_PREFIX_PATH \"${{CMAKE_HIP_COMPILER_ROCM_ROOT}}\")\n"
    )
}

fn write(tree: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    let mode = if bytes.starts_with(b"#!") { 0o755 } else { 0o644 };
    let written = with_parents(tree, path).and_then(|path| {
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(bytes)?;
        file.set_modified(SystemTime::UNIX_EPOCH + TIME)
    });
    written.with_context(|| format!("cannot write {path} in {}", tree.display()))
}
