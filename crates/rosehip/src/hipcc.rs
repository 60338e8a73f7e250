//! The HIP compiler at hand, for `rosehip run kernel.hip`, and `rosehip hipcc`, which brings one.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use settings::{Settings, host};
use target::Target;
use tempfile::TempDir;

use crate::{installation, probe, stand_in};

const SOURCE_EXTENSIONS: [&str; 5] = ["hip", "cu", "cpp", "cc", "cxx"];
pub const ADVICE: &str = "`rosehip hipcc --version` fetches one from Debian; or put any hipcc on PATH";

pub fn command() -> Command {
    let arguments = Arg::new("arguments").num_args(0..).trailing_var_arg(true).allow_hyphen_values(true);
    Command::new("hipcc")
        .about("Compiles HIP without ROCm, with Debian's clang. On first use it installs what is missing")
        .disable_help_flag(true)
        .arg(arguments.value_name("CLANG-ARGUMENTS").value_parser(value_parser!(OsString)))
}

pub fn hipcc(arguments: &ArgMatches) -> Result<()> {
    let script = installation::unpacked(Settings::from_env()?.cache.as_deref())?.join(installation::HIPCC);
    let words = arguments.get_many::<OsString>("arguments").into_iter().flatten();
    let mut command = process::Command::new(script);
    Err(command.args(words).env(stand_in::LAUNCHER_VARIABLE, env::current_exe()?).exec()).context("cannot run bash")
}

/// A program may have such a name too.
pub fn is_source(program: &OsStr) -> bool {
    let extension = Path::new(program).extension().unwrap_or_default();
    let mut start = Vec::new();
    SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && fs::File::open(program).and_then(|file| file.take(4).read_to_end(&mut start)).is_ok()
        && start != object::elf::ELFMAG
        && !start.starts_with(b"#!")
}

/// A program that is removed when this is dropped.
pub struct Built {
    pub program: PathBuf,
    _folder: TempDir,
}

impl Built {
    pub fn from_source(source: &Path, target: Option<Target>, installation: &Path) -> Result<Self> {
        let compiler = Compiler::find(installation);
        let compiler = compiler.with_context(|| format!("no HIP compiler for {}: {ADVICE}", source.display()))?;
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let program = folder.path().join("program");
        compiler.compile(source, target, &program)?;
        Ok(Self { program, _folder: folder })
    }
}

pub struct Compiler {
    pub program: PathBuf,
    /// Holds our own script to the HIP that it has fetched.
    version_flag: Option<String>,
}

impl Compiler {
    /// `$HIPCC`, ROCm's or Debian's, or else our own script if it need not install anything.
    pub fn find(installation: &Path) -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let roots = [variable("ROCM_PATH"), variable("HIP_PATH"), Some(host::USUAL_ROCM.into())];
        let in_rocm = || roots.into_iter().flatten().find_map(|root| host::find_program(root.join("bin/hipcc")));
        if let Some(program) = variable("HIPCC").or_else(|| host::find_program("hipcc")).or_else(in_rocm) {
            return Some(Self { program, version_flag: None });
        }
        let usual = || Some(settings::default_cache(|name| env::var_os(name))?.with_file_name("rosehip-tools"));
        let tools = variable("ROSEHIP_TOOLS").or_else(usual).filter(|tools| tools.join("bitcode-19").is_dir())?;
        let hip = ["recent", "6", "7", "5"].into_iter().find(|hip| tools.join(format!("hip-{hip}")).is_dir())?;
        Some(Self { program: installation.join(installation::HIPCC), version_flag: Some(format!("--hip={hip}")) })
    }

    fn command(&self) -> process::Command {
        let mut command = process::Command::new(&self.program);
        command.args(&self.version_flag);
        command
    }

    pub fn version(&self) -> Result<String> {
        probe::first_line(self.command().arg("--version"))
    }

    /// Debian 12's is too old for the usual one.
    fn default_gpu(&self) -> &'static str {
        let is_old = self.version_flag.is_none() && self.version().is_ok_and(|line| line.contains("HIP version: 5.2."));
        if is_old { "gfx1030" } else { Target::default().gpu.name }
    }

    /// With line tables, so that findings can name their lines.
    fn compile(&self, source: &Path, target: Option<Target>, output: &Path) -> Result<()> {
        let gpu = target.map_or_else(|| self.default_gpu(), |target| target.gpu.name);
        let mut command = self.command();
        command
            .args(["-O3", "-std=c++17", "-gline-tables-only", &format!("--offload-arch={gpu}"), "-x", "hip"])
            .arg(Path::new(".").join(source))
            .args(["-x", "none"])
            .args(env::var("HIPFLAGS").unwrap_or_default().split_whitespace())
            .arg("-o")
            .arg(output);
        let status = command.stdin(process::Stdio::null()).stdout(io::stderr()).status();
        let status = status.with_context(|| format!("cannot run {}", self.program.display()))?;
        ensure!(status.success(), "{} does not compile for {gpu} ({status})", source.display());
        Ok(())
    }
}
