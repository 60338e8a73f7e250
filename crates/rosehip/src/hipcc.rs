//! The HIP compiler at hand, for `rosehip run kernel.hip`, and `rosehip hipcc`, which is the SDK's.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use sdk::Sdk;
use settings::Settings;
use target::Target;
use tempfile::TempDir;

use crate::{installation, probe, rocm, stand_in};

const SOURCE_EXTENSIONS: [&str; 5] = ["hip", "cu", "cpp", "cc", "cxx"];

pub fn command() -> Command {
    let arguments = Arg::new("arguments").num_args(0..).trailing_var_arg(true).allow_hyphen_values(true);
    Command::new("hipcc")
        .about("Compiles HIP with the SDK's compiler, which it installs on first use")
        .disable_help_flag(true)
        .arg(arguments.value_name("CLANG-ARGUMENTS").value_parser(value_parser!(OsString)))
}

pub fn hipcc(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let words: Vec<_> = arguments.get_many::<OsString>("arguments").into_iter().flatten().collect();
    if words.is_empty() || words.iter().any(|word| *word == "--help" || *word == "-h") {
        // The script's opening comment is its help, and nothing need be installed to show it.
        let mut comment = sdk::HIPCC.lines().skip(1).map_while(|line| line.strip_prefix('#'));
        return Ok(comment.try_for_each(|line| writeln!(out, "{}", line.strip_prefix(' ').unwrap_or(line)))?);
    }
    let components = components_for(&words)?;
    let script = installed_hipcc(&components, &installation::unpacked(Settings::from_env()?.cache.as_deref())?)?;
    let error = process::Command::new(&script).args(words).env(stand_in::LAUNCHER_VARIABLE, env::current_exe()?).exec();
    Err(error).with_context(|| format!("cannot run {}, which needs /bin/bash", script.display()))
}

/// What the SDK must have for the versions that these arguments choose.
fn components_for(words: &[&OsString]) -> Result<Vec<&'static str>> {
    let value = |flag| words.iter().rev().find_map(|word| word.to_str()?.strip_prefix(flag));
    let hip = match value("--hip=") {
        None | Some("7") => sdk::BASE,
        Some("6") => "hip6",
        Some("5") => "hip5",
        Some(other) => bail!("--hip={other}: the SDK has HIP 5, 6 and 7"),
    };
    match value("--clang=").unwrap_or(if hip == sdk::BASE { "22" } else { "19" }) {
        "22" => Ok(vec![hip]),
        "19" => Ok(vec![hip, "clang19"]),
        other => bail!("--clang={other}: the SDK has clang 19 and 22"),
    }
}

fn installed_hipcc(components: &[&str], installation: &Path) -> Result<PathBuf> {
    let sdk = Sdk::from_env()?;
    sdk.ensure(components, installation)?;
    rocm::show_changes(&sdk, installation);
    Ok(sdk.root().join("bin/hipcc"))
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
        let of_sdk = || installed_hipcc(&[sdk::BASE], installation).map(|program| Compiler { program, is_ours: true });
        let compiler = Compiler::of_user(installation).map_or_else(of_sdk, Ok);
        let compiler = compiler.with_context(|| format!("no HIP compiler for {}", source.display()))?;
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let program = folder.path().join("program");
        compiler.compile(source, target, &program)?;
        Ok(Self { program, _folder: folder })
    }
}

pub struct Compiler {
    pub program: PathBuf,
    is_ours: bool,
}

impl Compiler {
    /// `$HIPCC`, or the `hipcc` on `PATH`, or ROCm's.
    pub fn of_user(installation: &Path) -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let roots = [variable("ROCM_PATH"), variable("HIP_PATH"), Some(system::USUAL_ROCM.into())];
        let in_rocm = roots.into_iter().flatten().map(|root| root.join("bin/hipcc"));
        let mut found = ["hipcc".into()].into_iter().chain(in_rocm).flat_map(system::find_program);
        let is_users = |program: &PathBuf| !program.starts_with(installation.join(installation::ON_DEMAND));
        variable("HIPCC").or_else(|| found.find(is_users)).map(|program| Self { program, is_ours: false })
    }

    /// The SDK's, if that is installed.
    pub fn of_sdk() -> Option<Self> {
        let program = system::find_program(Sdk::from_env().ok()?.root().join("bin/hipcc"))?;
        Some(Self { program, is_ours: true })
    }

    pub fn version(&self) -> Result<String> {
        probe::first_line(process::Command::new(&self.program).arg("--version"))
    }

    /// Debian 12's is too old for the usual one.
    fn default_gpu(&self) -> &'static str {
        let is_old = !self.is_ours && self.version().is_ok_and(|line| line.contains("HIP version: 5.2."));
        if is_old { "gfx1030" } else { Target::default().gpu.name }
    }

    /// With line tables, so that findings can name their lines.
    fn compile(&self, source: &Path, target: Option<Target>, output: &Path) -> Result<()> {
        let gpu = target.map_or_else(|| self.default_gpu(), |target| target.gpu.name);
        let mut command = process::Command::new(&self.program);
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
