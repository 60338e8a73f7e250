//! `rosehip run` of a source file: which language it has, and compiling it.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use target::Target;
use tempfile::TempDir;

use crate::hipcc::{Compiler, sdk_command};

/// Only so much of a file is searched for directives.
const LONGEST_SOURCE: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub enum Language {
    Hip,
    /// OpenMP or OpenACC, with the SDK's component and command for it.
    Directives {
        component: &'static str,
        compiler: &'static str,
        is_openacc: bool,
    },
}

impl Language {
    /// A program may have a source's name too.
    pub fn of(program: &OsStr) -> Option<Self> {
        let directives = |component, compiler| Self::Directives { component, compiler, is_openacc: false };
        let openacc = |compiler| Self::Directives { component: "gcc", compiler, is_openacc: true };
        let extension = Path::new(program).extension()?.to_str()?.to_ascii_lowercase();
        let usual = match extension.as_str() {
            "hip" | "cu" | "cpp" | "cc" | "cxx" => Self::Hip,
            "c" => directives("openmp", "ompcc"),
            "f" | "for" | "f90" | "f95" | "f03" | "f08" => directives("gcc", "ompgfortran"),
            _ => return None,
        };
        let mut bytes = Vec::new();
        fs::File::open(program).and_then(|file| file.take(LONGEST_SOURCE).read_to_end(&mut bytes)).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let has = |words: &[&str]| {
            let after_hash = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
            after_hash.into_iter().any(|line| line.split_whitespace().take(words.len()).eq(words.iter().copied()))
        };
        let offloads = || has(&["pragma", "omp", "target"]) && !text.contains("hip/hip_runtime");
        match extension.as_str() {
            _ if bytes.starts_with(&object::elf::ELFMAG) || bytes.starts_with(b"#!") => None,
            "cpp" | "cc" | "cxx" if offloads() => Some(directives("openmp", "ompc++")),
            "c" if has(&["pragma", "acc"]) => Some(openacc("ompgcc")),
            _ if extension.starts_with('f') && text.to_ascii_lowercase().contains("$acc ") => {
                Some(openacc("ompgfortran"))
            }
            _ => Some(usual),
        }
    }
}

/// A program that is removed when this is dropped.
pub struct Built {
    pub program: PathBuf,
    _folder: TempDir,
}

impl Built {
    /// With line tables, so that findings can name their lines. A program `to_debug` has variables too, and is not optimised.
    pub fn from_source(
        source: &Path,
        language: Language,
        to_debug: bool,
        target: Option<Target>,
        installation: &Path,
    ) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (program, input) = (folder.path().join("program"), Path::new(".").join(source));
        let (mut command, gpu, flags);
        match language {
            Language::Hip => {
                let compiler = Compiler::at_hand(installation, target);
                let compiler = compiler.with_context(|| format!("no HIP compiler for {}", source.display()))?;
                (gpu, flags) = (target.map_or_else(|| compiler.default_gpu(), |target| target.gpu.name), "HIPFLAGS");
                command = Command::new(compiler.program);
                command.args([
                    "-O3",
                    "-std=c++17",
                    "-gline-tables-only",
                    &format!("--offload-arch={gpu}"),
                    "-x",
                    "hip",
                ]);
                command.arg(input).args(["-x", "none"]);
            }
            Language::Directives { component, compiler, is_openacc } => {
                let path = sdk_command(compiler, &[component], installation);
                (gpu, flags) = (target.unwrap_or_default().gpu.name, "OMPFLAGS");
                command = Command::new(path.with_context(|| format!("no compiler for {}", source.display()))?);
                command.args(["-O2", "-g1", &format!("--offload-arch={gpu}")]).arg(input).arg("-lm");
                command.args(is_openacc.then_some("-fopenacc"));
                // Fortran's modules would be left in the working directory.
                if compiler == "ompgfortran" {
                    command.arg("-J").arg(folder.path());
                }
            }
        }
        // clang 19 crashes on OpenMP's device code with -g at less than -O2.
        let must_optimise = matches!(language, Language::Directives { component: "openmp", .. });
        command.args(to_debug.then_some("-g")).args((to_debug && !must_optimise).then_some("-O0"));
        command.args(env::var(flags).unwrap_or_default().split_whitespace()).arg("-o").arg(&program);
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
        let status = status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        ensure!(status.success(), "{} does not compile for {gpu} ({status})", source.display());
        Ok(Self { program, _folder: folder })
    }
}
