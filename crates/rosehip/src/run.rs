//! `rosehip run`: sets up the environment, then becomes the program or stays as its parent.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::{env, io, process};

use anyhow::Context;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use messages::{running, say};
use settings::{BadSetting, Processor, SETTINGS, Setting, Settings};
use thiserror::Error;

use crate::carried::CarriedLibrary;
use crate::results::{self, Inbox};
use crate::source::{Built, Language};
use crate::supervise::{self, Ending};
use crate::{environment, installation, obstacle, openmp, redirection};

#[derive(Debug, Error)]
pub enum Failure {
    #[error("--{flag} {:?}: {}", .bad.value, .bad.why)]
    Flag { flag: &'static str, bad: BadSetting },
    #[error(transparent)]
    Variable(BadSetting),
    #[error("{0}")]
    File(String),
    #[error("{0:#}")]
    SetUp(anyhow::Error),
    #[error("cannot run {0:?}: {1}")]
    Start(OsString, io::Error),
}

impl Failure {
    /// As `env` and the shell have them.
    pub fn status(&self) -> u8 {
        match self {
            Self::Flag { .. } | Self::Variable(_) | Self::File(_) => 2,
            Self::SetUp(_) => 125,
            Self::Start(_, error) if error.kind() == io::ErrorKind::NotFound => 127,
            Self::Start(..) => 126,
        }
    }
}

/// The exit status of a run that `--require-launch` fails.
const NO_LAUNCH: u8 = 87;

const AFTER_HELP: &str = "\
Examples:
  rosehip run ./program                          Run it on a GPU that it has code for
  rosehip run saxpy.hip                          Compile a source file and run it
  rosehip run --arch gfx90a jacobi.f90           The same for OpenMP or OpenACC, in C or Fortran
  rosehip run --arch mi300x --gpus 4 -- ctest    Run a test suite on four MI300X GPUs
  rosehip run --check ./program                  Find races and bad memory accesses
  rosehip run --log info ./program               See which kernels run, and how
  rosehip run --require-launch python train.py   Fail if it falls back to the CPU

A flag overrides its environment variable. The exit status is the program's own, apart from these:
  2    A flag, a variable or a file that one names is wrong
  86   The checker found bugs, or the program ignored a kernel's fault
  87   No kernel was launched, and --require-launch was given
  124  The time limit passed
  125  rosehip could not prepare the run, or the source file does not compile
  126  The program cannot be started
  127  The program was not found";

pub fn command() -> Command {
    let program = Arg::new("program")
        .value_name("PROGRAM")
        .help("The program to run, or a source file of HIP or OpenMP to compile and run, followed by its arguments")
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString));
    Command::new("run")
        .about("Runs a program and its child processes on emulated AMD GPUs")
        .after_help(AFTER_HELP)
        .next_line_help(true)
        .args_override_self(true)
        .args(flags())
        .arg(program)
}

pub fn flags() -> impl Iterator<Item = Arg> {
    SETTINGS.iter().map(flag).chain([redirection::flag()])
}

fn flag(setting: &Setting) -> Arg {
    let not_empty = |value: OsString| if value.is_empty() { Err("it is empty") } else { Ok(value) };
    let flag = Arg::new(setting.flag)
        .long(setting.flag)
        .help_heading(setting.heading)
        .help(format!("{} [env: {}]", setting.help, setting.variable))
        .value_parser(OsStringValueParser::new().try_map(not_empty));
    let Some(placeholder) = setting.placeholder else {
        return flag.action(ArgAction::Set).num_args(0).default_missing_value("1");
    };
    match placeholder.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(optional) => flag.value_name(optional).num_args(0..=1).require_equals(true).default_missing_value("1"),
        None => flag.value_name(placeholder).allow_negative_numbers(true),
    }
}

/// With the variables that the flags set.
pub fn settings_of(arguments: &ArgMatches) -> Result<(Settings, HashMap<&'static str, OsString>), Failure> {
    let given = |setting: &Setting| arguments.get_one::<OsString>(setting.flag).cloned();
    let flags: HashMap<_, _> =
        SETTINGS.iter().filter_map(|setting| Some((setting.variable, given(setting)?))).collect();
    let settings = Settings::from_variables(|name| flags.get(name).cloned().or_else(|| env::var_os(name)));
    let blame = |bad: BadSetting| match SETTINGS.iter().find(|it| it.variable == bad.variable && given(it).is_some()) {
        Some(setting) => Failure::Flag { flag: setting.flag, bad },
        None => Failure::Variable(bad),
    };
    Ok((settings.map_err(blame)?, flags))
}

pub fn run(arguments: &ArgMatches) -> Result<Ending, Failure> {
    let (settings, flags) = settings_of(arguments)?;
    let lookup = |name: &str| flags.get(name).cloned().or_else(|| env::var_os(name));
    let folder = installation::unpacked(settings.cache.as_deref()).map_err(Failure::SetUp)?;
    // Starting the driver is slow, so it is the program's own process that looks for cards.
    if settings.device == Processor::Nvidia {
        let driver = CarriedLibrary::open(&folder).and_then(CarriedLibrary::check_driver);
        driver.map_err(|why| Failure::SetUp(anyhow::anyhow!("--device nvidia: {why}")))?;
    }

    let mut words = arguments.get_many::<OsString>("program").into_iter().flatten();
    let named = words.next().expect("clap requires a program");
    let names_variables = settings.tools.trace.as_ref().is_some_and(|traced| traced.is_in_source_form);
    let build = |language| Built::from_source(named.as_ref(), language, names_variables, settings.arch, &folder);
    let built = Language::of(named).map(build).transpose().map_err(Failure::SetUp)?;
    let program = built.as_ref().map_or(named.as_os_str(), |built| built.program.as_os_str());
    if let Some(obstacle) = obstacle::find(program) {
        say(format_args!("{named:?} {obstacle}"));
    }

    let mut command = process::Command::new(program);
    command.args(words).envs(&flags);
    environment::set_up(&mut command, &folder, &settings).map_err(Failure::SetUp)?;
    openmp::forbid_fallback(&mut command);
    redirection::set_up(&mut command, arguments, &folder);
    // A relative folder would move with the program's working directory.
    if let (Some(cache), Some(_)) = (&settings.cache, lookup("ROSEHIP_CACHE")) {
        command.env("ROSEHIP_CACHE", cache);
    }
    results::prepare(&settings, &mut command).map_err(Failure::File)?;
    if settings.timeout.is_some() || settings.require_launch || settings.tools.gathers_results() || built.is_some() {
        return stay(command, &settings);
    }
    Err(Failure::Start(program.into(), command.exec()))
}

/// Runs the program as a child, with a folder in which its processes leave files for the launcher.
fn stay(mut command: process::Command, settings: &Settings) -> Result<Ending, Failure> {
    // The debugger ends a run by killing this process, and then removes its own folder with all that is in it.
    let parent = settings.debugger.as_deref().and_then(Path::parent).map_or_else(env::temp_dir, Path::to_owned);
    let folder = tempfile::Builder::new().prefix("rosehip-run-").tempdir_in(parent);
    let folder = folder.context("cannot make a temporary folder").map_err(Failure::SetUp)?;
    command.env(settings::RUN_FOLDER_VARIABLE, folder.path());
    // These hold for the run as a whole, so a launcher among the program's children must not apply them again.
    command.env_remove(settings::TIMEOUT_VARIABLE).env_remove(settings::REQUIRE_LAUNCH_VARIABLE);
    let inbox =
        settings.tools.gathers_results().then(|| Inbox::open(folder.path())).transpose().map_err(Failure::SetUp)?;
    let ending = supervise::run(&mut command, settings.timeout, folder.path());
    let ending = ending.map_err(|error| Failure::Start(command.get_program().into(), error))?;
    let ending = inbox.map_or(Ok(ending), |inbox| inbox.close(settings, ending).map_err(Failure::SetUp))?;
    Ok(judge_launches(folder.path(), settings, ending))
}

/// A program that has failed by itself keeps its status.
fn judge_launches(folder: &Path, settings: &Settings, ending: Ending) -> Ending {
    if running::has_launched(folder) {
        // A launcher that has started this one may require a launch too.
        settings.run_folder.as_deref().inspect(|outer| running::note_launch(outer));
    } else if settings.require_launch && ending == Ending::Exit(0) {
        say("--require-launch: the program succeeded, but it launched no kernel, so it may have fallen back to the \
             CPU. --log info shows the calls that failed.");
        return Ending::Exit(NO_LAUNCH);
    }
    ending
}
