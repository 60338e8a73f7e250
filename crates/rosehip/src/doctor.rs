//! `rosehip doctor`: what this machine has, and how to get what it lacks.

use std::io::Write;
use std::path::Path;
use std::process;

use anyhow::{Context, Result, ensure};
use cache::Cache;
use clap::Command;
use settings::{CpuFeatures, Settings, host};

use crate::hipcc::{self, Compiler};
use crate::{installation, probe};

pub fn command() -> Command {
    Command::new("doctor").about("Says what rosehip finds on this machine, and how to mend what is missing")
}

/// Fails only if no program can run. Every other lack costs speed or one feature.
pub fn doctor(out: &mut dyn Write) -> Result<()> {
    let settings = Settings::from_env()?;
    let installation = installation::unpacked(settings.cache.as_deref());
    let folder = installation.as_deref().ok();
    // Each subject, what was found of it, what its lack costs, and the remedy.
    let findings = [
        (
            "library",
            folder.map(|folder| folder.join("lib").display().to_string()).context("it cannot be unpacked"),
            "no program can run",
            "export XDG_CACHE_HOME=<a folder that you can write to>",
        ),
        ("CPU", cpu(&settings), "kernels are only interpreted", "use a CPU with AVX2, and unset ROSEHIP_CPU_FEATURES"),
        ("clang", clang(&settings), "kernels are only interpreted, which is much slower", "sudo apt install clang-19"),
        (
            "cache",
            cache(&settings),
            "each run compiles its kernels again",
            "export ROSEHIP_CACHE=<a folder that you can write to>",
        ),
        ("HIP compiler", hip_compiler(folder), "`rosehip run kernel.hip` needs one", hipcc::ADVICE),
        (
            "hiprtc",
            hiprtc(),
            "only programs that compile kernels as they run need it",
            "sudo apt install libhiprtc6 (in releases after Debian 13), or export ROCM_PATH=<a ROCm 6 or 7 install>",
        ),
        ("NVIDIA", cards(), "only `--device nvidia` needs it", "use a card from Volta on, with driver 520 or later"),
    ];
    for (subject, found, cost, remedy) in findings {
        match found {
            Ok(found) => writeln!(out, "ok       {subject}: {found}")?,
            Err(lack) => writeln!(out, "missing  {subject}: {lack:#}; {cost}\n         to mend: {remedy}")?,
        }
    }
    installation.map(drop)
}

fn cpu(settings: &Settings) -> Result<String> {
    let cores = host::threads(settings);
    match host::cpu_features(settings.cpu_features) {
        CpuFeatures::Native => Ok(format!("AVX-512, {cores} threads")),
        CpuFeatures::Avx2 => Ok(format!("AVX2, {cores} threads")),
        CpuFeatures::Baseline => anyhow::bail!("no AVX2, {cores} threads"),
    }
}

fn clang(settings: &Settings) -> Result<String> {
    let path = host::clang(settings.clang.as_deref()).map_err(anyhow::Error::msg)?;
    let line = probe::first_line(process::Command::new(&path).arg("--version"));
    let line = line.with_context(|| path.display().to_string())?;
    let major = line.split_once("version ").and_then(|(_, version)| version.split('.').next()?.parse().ok());
    ensure!(
        major >= Some(host::OLDEST_CLANG),
        "{} is {line}, not clang {} or newer",
        path.display(),
        host::OLDEST_CLANG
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
    let compiler = installation.and_then(Compiler::find).context("no hipcc was found")?;
    let name = compiler.program.display();
    Ok(format!("{name} ({})", compiler.version().with_context(|| name.to_string())?))
}

fn cards() -> Result<String> {
    let cards = nvidia::cards().map_err(anyhow::Error::msg)?;
    Ok(cards.iter().map(|card| card.name.as_str()).collect::<Vec<_>>().join(", "))
}

fn hiprtc() -> Result<String> {
    // SAFETY: each name is a C string, and programs would have our library open the same one.
    let opens = |name: &std::ffi::CString| !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }.is_null();
    let name = host::hiprtc_names(6).find(opens).context("AMD's libhiprtc was not found")?;
    Ok(name.to_string_lossy().into_owned())
}
