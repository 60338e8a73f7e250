//! Where the files of Debian's packages go in a tree with ROCm's layout.

use std::path::{Component, Path};

/// Libraries that only the SDK's own programs and libraries load. They must not hide the system's from other programs.
pub const PRIVATE: &str = "deps";
/// AMD's own `libamdhip64`, which is on no search path unless only HSA is replaced.
pub const AMDS_HIP: &str = "amd-hip";
pub const OPENCL_VENDORS: &str = "etc/OpenCL/vendors";
pub const DEBIAN_LIB: &str = "lib/x86_64-linux-gnu";

/// What the compiler runs, and what ROCm's users call by hand.
const LLVM_PROGRAMS: &str = "clang clang++ clang-cpp clang-linker-wrapper clang-offload-bundler clang-offload-packager \
    clang-scan-deps ld.lld lld llc llvm-ar llvm-as llvm-dis llvm-link llvm-mc llvm-nm llvm-objcopy llvm-objdump \
    llvm-offload-binary llvm-ranlib llvm-readelf llvm-readobj llvm-strip llvm-symbolizer opt";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Rocm,
    Llvm,
    OlderLlvm,
    OlderHip(u8),
    /// OpenMP's libraries and header, beside the older LLVM.
    Offload,
    /// As under `/usr`, since GCC finds its parts by their places.
    Gcc,
    AmdsHip,
    /// Shared libraries alone, in `lib`.
    Public,
    /// Shared libraries alone, in [`PRIVATE`].
    Private,
    /// Unchanged, for the compiler's `--sysroot`.
    Sysroot,
}

impl Destination {
    /// `path` is relative to the root of a Debian system. `None` leaves the file out.
    pub fn of(self, path: &str) -> Option<String> {
        let in_usr = path.strip_prefix("usr/").unwrap_or(path);
        let in_lib = in_usr.strip_prefix(DEBIAN_LIB).and_then(|rest| rest.strip_prefix('/'));
        let in_llvm = in_usr.strip_prefix("lib/llvm-").and_then(|rest| Some(rest.split_once('/')?.1));
        let bitcode = path.find("amdgcn/bitcode/").map(|start| &path[start..]);
        let is_library = |name: &&str| !name.contains('/') && name.contains(".so");
        let is_in = |folders: &[&str]| folders.iter().any(|folder| in_usr.starts_with(folder));
        if let Some(package) = in_usr.strip_prefix("share/doc/").and_then(|rest| rest.strip_suffix("/copyright")) {
            return Some(format!("share/doc/{package}/copyright"));
        }
        match self {
            Self::Rocm => (bitcode.map(String::from)).or_else(|| Some(format!("lib/{}", in_lib?))).or_else(|| {
                is_in(&["bin/", "include/", "share/cmake/", "share/hip/", OPENCL_VENDORS]).then(|| in_usr.into())
            }),
            Self::Llvm => Some(format!("llvm/{}", in_llvm.filter(|rest| is_part_of_compiler(rest))?)),
            Self::OlderLlvm => {
                Some(format!("llvm-19/{}", bitcode.or(in_llvm.filter(|rest| is_part_of_compiler(rest)))?))
            }
            Self::OlderHip(major) => is_in(&["include/hip/", "share/hip/"]).then(|| format!("hip-{major}/{in_usr}")),
            Self::Offload => {
                let is_wanted = |rest: &&str| {
                    rest.starts_with("lib/libomptarget") && !rest.contains("nvptx") || rest.starts_with("lib/clang/")
                };
                Some(format!("llvm-19/{}", in_llvm.filter(is_wanted)?))
            }
            Self::Gcc => {
                // These are large, and of no use here: a tool for GCC's developers, and a copy of libc.a.
                let is_spare = path.contains("lto-dump") || path.ends_with("/libg.a");
                (is_in(&["bin/", "lib/", "libexec/"]) && !is_spare).then(|| format!("gcc/{in_usr}"))
            }
            Self::AmdsHip => Some(format!("{AMDS_HIP}/{}", in_lib.filter(is_library)?)),
            Self::Public => {
                // LLVM's OpenMP library lies among others that need the whole of LLVM.
                let openmp = in_llvm.and_then(|rest| rest.strip_prefix("lib/")).filter(|&name| name == "libomp.so.5");
                Some(format!("lib/{}", in_lib.or(openmp).filter(is_library)?))
            }
            Self::Private => {
                let name = in_lib.or_else(|| in_llvm?.strip_prefix("lib/"));
                Some(format!("{PRIVATE}/{}", name.filter(is_library)?))
            }
            Self::Sysroot => {
                let is_wanted = is_in(&["include/", "lib/", "lib64/"]) && !path.contains("/gconv/");
                is_wanted.then(|| format!("sysroot/{path}"))
            }
        }
    }

    /// What a symbolic link at `path` must hold in the tree. `None` leaves it out.
    pub fn of_link(self, path: &str, target: &Path) -> Option<String> {
        let (link, original) = (self.of(path)?, self.of(&normalised(&Path::new(path).parent()?.join(target))?)?);
        let is_neighbour = Path::new(&link).parent() == Path::new(&original).parent();
        let content = if is_neighbour { original.rsplit('/').next()?.to_owned() } else { way_up(&link) + &original };
        (link != original).then_some(content)
    }
}

fn is_part_of_compiler(path: &str) -> bool {
    match path.strip_prefix("bin/") {
        Some(name) => LLVM_PROGRAMS.split_whitespace().any(|wanted| wanted == name),
        None => path.starts_with("lib/clang/") && !path.contains("i386"),
    }
}

/// From the folder of the file at `path` to the root of the tree.
pub fn way_up(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}

/// Without a leading slash or dots. `None` if it leads out of the root.
pub fn normalised(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_str()?),
            Component::ParentDir => _ = names.pop()?,
            _ => {}
        }
    }
    Some(names.join("/"))
}

/// Adapts a CMake package that has moved one folder up, from [`DEBIAN_LIB`] to `lib`. Such a file finds its prefix by a
/// string of `..`, or by taking a variable's parent folder several times in a row.
pub fn moved_cmake_file(text: &str) -> String {
    let text = text.replace(DEBIAN_LIB, "lib").replace("/../../../../", "/../../../");
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let takes_parent = |line: &str| line.starts_with("get_filename_component(") && line.trim_end().ends_with(" PATH)");
    if let Some(repeated) = lines.windows(2).position(|pair| pair[0] == pair[1] && takes_parent(pair[0])) {
        lines.remove(repeated);
    }
    lines.concat()
}
