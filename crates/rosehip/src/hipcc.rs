//! The HIP compiler at hand, for `rosehip run kernel.hip`, and `rosehip hipcc`, which is the SDK's.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgMatches, Command, value_parser};
use sdk::Sdk;
use settings::Settings;
use target::Target;

use crate::{installation, probe, rocm, stand_in};

/// Clang has known it only since version 22.
const NEWEST_GPU: &str = "gfx1250";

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
    let script = sdk_command("hipcc", &components, &installation::unpacked(Settings::from_env()?.cache.as_deref())?)?;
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
    let names_new_gpu =
        words.iter().any(|word| word.to_str().is_some_and(|it| it.starts_with("--") && it.contains(NEWEST_GPU)));
    match value("--clang=").unwrap_or(if hip == sdk::BASE || names_new_gpu { "22" } else { "19" }) {
        "22" => Ok(vec![hip]),
        "19" => Ok(vec![hip, "clang19"]),
        other => bail!("--clang={other}: the SDK has clang 19 and 22"),
    }
}

/// Installs the components unless they are there.
pub fn sdk_command(name: &str, components: &[&str], installation: &Path) -> Result<PathBuf> {
    let sdk = Sdk::from_env()?;
    sdk.ensure(components, installation)?;
    rocm::show_changes(&sdk, installation);
    Ok(sdk.root().join("bin").join(name))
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

    /// The user's, or else the SDK's, which is installed if need be. It also stands in for one that is too old for
    /// `target`, unless `$HIPCC` has chosen that.
    pub fn at_hand(installation: &Path, target: Option<Target>) -> Result<Self> {
        let of_sdk = || sdk_command("hipcc", &[sdk::BASE], installation).map(|program| Self { program, is_ours: true });
        let is_chosen = env::var_os("HIPCC").is_some_and(|value| !value.is_empty());
        let is_new = target.is_some_and(|target| target.gpu.name == NEWEST_GPU);
        Self::of_user(installation).filter(|own| is_chosen || !is_new || own.knows(NEWEST_GPU)).map_or_else(of_sdk, Ok)
    }

    /// Preprocessing prints nothing if the compiler lacks the GPU or its device library.
    fn knows(&self, gpu: &str) -> bool {
        let arguments = [&format!("--offload-arch={gpu}"), "--cuda-device-only", "-E", "-x", "hip", "/dev/null"];
        probe::first_line(process::Command::new(&self.program).args(arguments)).is_ok()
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
    pub fn default_gpu(&self) -> &'static str {
        let is_old = !self.is_ours && self.version().is_ok_and(|line| line.contains("HIP version: 5.2."));
        if is_old { "gfx1030" } else { Target::default().gpu.name }
    }
}
