//! `rosehip doctor`: what this machine has, and how to get what it lacks.

use std::io::Write;
use std::path::Path;
use std::process;

use anyhow::{Context, Result, ensure};
use cache::Cache;
use clap::Command;
use sdk::Sdk;
use settings::{CpuFeatures, Settings};

use crate::carried::CarriedLibrary;
use crate::hipcc::Compiler;
use crate::{installation, probe, rocm};

pub fn command() -> Command {
    Command::new("doctor").about("Says what rosehip finds on this machine, and how to get what is missing")
}

/// Something that every user needs, to run programs at all or at full speed.
const MISSING: &str = "missing";
/// Something that only one feature needs.
const OPTIONAL: &str = "optional";

/// Fails only if no program can run.
pub fn doctor(out: &mut dyn Write) -> Result<()> {
    let settings = Settings::from_env()?;
    let installation = installation::unpacked(settings.cache.as_deref());
    let folder = installation.as_deref().ok();
    let has_rocm = folder.and_then(rocm::users).is_some();
    // The SDK stands aside for a ROCm of the user's own.
    let sdk = Sdk::from_env().ok().filter(|_| !has_rocm).map(|sdk| sdk.root());
    let can_install = !has_rocm && sdk::check_glibc().is_ok();
    let sdk_or = |otherwise| if can_install { "rosehip sdk install" } else { otherwise };
    let clang_remedy = match settings.clang {
        Some(_) => "name another clang in ROSEHIP_CLANG, or unset it",
        None => sdk_or("install clang 15 or newer, and put it on PATH"),
    };
    // Each subject, what was found of it, how much its lack matters, what that costs, and the remedy.
    let findings = [
        (
            "library",
            folder.map(|folder| folder.join("lib").display().to_string()).context("it cannot be unpacked"),
            MISSING,
            "No program can run",
            "export XDG_CACHE_HOME=<a folder that you can write to>",
        ),
        (
            "CPU",
            cpu(&settings),
            MISSING,
            "Kernels are only interpreted",
            "use a CPU with AVX2, and unset ROSEHIP_CPU_FEATURES",
        ),
        (
            "clang",
            clang(&settings, sdk.as_deref()),
            MISSING,
            "Kernels are only interpreted, which is much slower",
            clang_remedy,
        ),
        (
            "cache",
            cache(&settings),
            MISSING,
            "Each run compiles its kernels again",
            "export ROSEHIP_CACHE=<a folder that you can write to>",
        ),
        (
            "HIP compiler",
            hip_compiler(folder),
            OPTIONAL,
            "Only building HIP programs needs one",
            sdk_or("install ROCm's hipcc, and put it on PATH"),
        ),
        (
            "hiprtc",
            hiprtc(sdk.as_deref()),
            OPTIONAL,
            "Only programs that compile kernels as they run need it",
            sdk_or("export ROCM_PATH=<a ROCm 6 or 7 that has lib/libhiprtc.so>"),
        ),
        (
            "NVIDIA",
            cards(folder),
            OPTIONAL,
            "Only `--device nvidia` needs it",
            "use a card from Volta on, with driver 520 or later",
        ),
    ];
    for (subject, found, weight, cost, remedy) in findings {
        match found {
            Ok(found) => writeln!(out, "ok       {subject}: {found}")?,
            Err(lack) => writeln!(out, "{weight:8} {subject}: {lack:#}. {cost}.\n         To fix: {remedy}")?,
        }
    }
    installation.map(drop)
}

fn cpu(settings: &Settings) -> Result<String> {
    let cores = system::threads(settings);
    match system::cpu_features(settings.cpu_features) {
        CpuFeatures::Native => Ok(format!("AVX-512, {cores} threads")),
        CpuFeatures::Avx2 => Ok(format!("AVX2, {cores} threads")),
        CpuFeatures::Baseline => anyhow::bail!("no AVX2, {cores} threads"),
    }
}

fn clang(settings: &Settings, sdk: Option<&Path>) -> Result<String> {
    // Under `rosehip run` the SDK is in ROCM_PATH, which comes after a numbered clang and before a plain one.
    let of_sdk =
        sdk.filter(|_| settings.clang.is_none()).and_then(|sdk| system::find_program(sdk.join("llvm/bin/clang")));
    let path = match (system::clang(settings.clang.as_deref()), of_sdk) {
        (Ok(path), Some(_)) if !path.ends_with("clang") => path,
        (_, Some(path)) => path,
        (found, None) => found.map_err(anyhow::Error::msg)?,
    };
    let line = probe::first_line(process::Command::new(&path).arg("--version"));
    let line = line.with_context(|| path.display().to_string())?;
    let major = line.split_once("version ").and_then(|(_, version)| version.split('.').next()?.parse().ok());
    ensure!(
        major >= Some(system::OLDEST_CLANG),
        "{} is {line}, not clang {} or newer",
        path.display(),
        system::OLDEST_CLANG
    );
    Ok(format!("{} ({line})", path.display()))
}

fn cache(settings: &Settings) -> Result<String> {
    let folder = settings.cache.as_ref().context("HOME is not set")?;
    let cache = Cache::new(folder.clone());
    cache.try_writing().with_context(|| format!("{} cannot be written to", folder.display()))?;
    Ok(format!("{} ({})", folder.display(), cache.usage()))
}

fn hip_compiler(installation: Option<&Path>) -> Result<String> {
    let compiler = installation.and_then(Compiler::of_user).or_else(Compiler::of_sdk).context("no hipcc was found")?;
    let name = compiler.program.display();
    Ok(format!("{name} ({})", compiler.version().with_context(|| name.to_string())?))
}

fn cards(installation: Option<&Path>) -> Result<String> {
    CarriedLibrary::open(installation.context("only the library can look for cards")?)?.name_cards()
}

fn hiprtc(sdk: Option<&Path>) -> Result<String> {
    if let Some(library) = sdk.map(|sdk| sdk.join("lib/libhiprtc.so")).filter(|library| library.exists()) {
        return Ok(library.display().to_string());
    }
    // SAFETY: each name is a C string, and programs would have our library open the same one.
    let opens = |name: &std::ffi::CString| !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }.is_null();
    let name = system::hiprtc_names(6).find(opens).context("AMD's libhiprtc was not found")?;
    Ok(name.to_string_lossy().into_owned())
}
