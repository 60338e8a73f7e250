//! What the machine offers where the settings leave a choice. The library uses it, and `rosehip doctor` reports it.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use settings::{CpuFeatures, Settings};

pub const OLDEST_CLANG: u32 = 15;
const NEWEST_CLANG: u32 = 30;
pub const USUAL_ROCM: &str = "/opt/rocm";

/// As a shell would: on `PATH`, unless the name has a slash.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let name = name.as_ref();
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Some(name.into()).filter(is_program);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(is_program)
}

fn rocm_folders() -> impl Iterator<Item = PathBuf> {
    env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain([USUAL_ROCM.into()])
}

/// Numbered names come first, and then ROCm's, since a plain `clang` may be too old. The error says what is missing.
pub fn clang(named: Option<&Path>) -> Result<PathBuf, String> {
    if let Some(name) = named {
        return find_program(name)
            .ok_or_else(|| format!("ROSEHIP_CLANG names {name:?}, but no such program was found"));
    }
    let numbered = (OLDEST_CLANG..=NEWEST_CLANG).rev().map(|version| format!("clang-{version}").into());
    let mut names = numbered.chain(rocm_folders().map(|rocm| rocm.join("llvm/bin/clang"))).chain(["clang".into()]);
    names.find_map(find_program).ok_or_else(|| format!("no clang ({OLDEST_CLANG} or newer) is on PATH"))
}

/// What to give `dlopen`, in order.
pub fn hiprtc_names(major: u8) -> impl Iterator<Item = CString> {
    let usual = [major, 7, 6].into_iter().flat_map(|major| rocm_library(format!("libhiprtc.so.{major}")));
    loaded_under_hash("libhiprtc").into_iter().chain(usual)
}

/// A wheel's own copy of a library, which the process has loaded under a name such as `libhiprtc-1a2b3c4d.so.7`.
fn loaded_under_hash(library: &str) -> Option<CString> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let is_hashed = |path: &&[u8]| {
        let name = path.rsplit(|&byte| byte == b'/').next().and_then(|name| str::from_utf8(name).ok());
        let hash = name.and_then(|name| name.strip_prefix(library)?.strip_prefix('-')?.split_once(".so"));
        hash.is_some_and(|(hash, _)| hash.chars().all(|digit| digit.is_ascii_hexdigit() || digit == '-'))
    };
    let lines = maps.split(|&byte| byte == b'\n');
    let mut paths = lines.filter_map(|line| Some(&line[line.iter().position(|&byte| byte == b'/')?..]));
    CString::new(paths.find(is_hashed)?).ok()
}

/// Likewise. Older versions have no SPIR-V.
pub fn comgr_names() -> impl Iterator<Item = CString> {
    rocm_library("libamd_comgr.so.3".to_owned())
}

fn rocm_library(name: String) -> impl Iterator<Item = CString> {
    let folders = [PathBuf::new()].into_iter().chain(rocm_folders().map(|rocm| rocm.join("lib")));
    folders.flat_map(move |folder| CString::new(folder.join(&name).into_os_string().into_vec()))
}

/// What compiled kernels use. `Native` stands for AVX-512.
pub fn cpu_features(allowed: CpuFeatures) -> CpuFeatures {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    allowed.min(if !has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe") {
        CpuFeatures::Baseline
    } else if !has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        CpuFeatures::Avx2
    } else {
        CpuFeatures::Native
    })
}

/// The cores that the process may use, less those of other MPI ranks on this host.
pub fn threads(settings: &Settings) -> usize {
    settings.threads.unwrap_or_else(|| {
        // The first process of a machine or a container may use all of its cores.
        let sharers = settings.rank.map_or(1, |rank| match (allowed_cores("self"), allowed_cores("1")) {
            (Some(own), Some(all)) => rank.on_host.saturating_mul(own).div_ceil(all.max(own)),
            _ => rank.on_host,
        });
        (thread::available_parallelism().map_or(1, usize::from) / sharers.max(1)).max(1)
    })
}

fn allowed_cores(process: &str) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:"))?;
    let cores: u32 = mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    (cores > 0).then_some(cores as usize)
}
