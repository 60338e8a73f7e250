//! `rosehip run`: sets up the environment, then becomes the program or stays as its parent.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::{env, io, process};

use anyhow::Context;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgMatches, Command, value_parser};
use settings::{BadSetting, Processor, SETTINGS, Setting, Settings, say};
use thiserror::Error;

use crate::hipcc::{self, Built};
use crate::results::{self, Inbox};
use crate::supervise::{self, Ending};
use crate::{environment, installation, obstacle, redirection};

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

pub fn command() -> Command {
    let program = Arg::new("program")
        .value_name("PROGRAM")
        .help("The program, or a HIP source to compile first, and its arguments")
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString));
    Command::new("run")
        .about("Runs a program, and its children, on emulated GPUs")
        .args_override_self(true)
        .args(SETTINGS.iter().map(flag))
        .args([redirection::flag(), program])
}

fn flag(setting: &Setting) -> Arg {
    let not_empty = |value: OsString| if value.is_empty() { Err("it is empty") } else { Ok(value) };
    let flag = Arg::new(setting.flag)
        .long(setting.flag)
        .help(format!("{} [env: {}]", setting.help, setting.variable))
        .value_parser(OsStringValueParser::new().try_map(not_empty));
    match setting.placeholder {
        Some(placeholder) => flag.value_name(placeholder).allow_negative_numbers(true),
        None => flag.value_name("LIST").num_args(0..=1).require_equals(true).default_missing_value("1"),
    }
}

pub fn run(arguments: &ArgMatches) -> Result<Ending, Failure> {
    let given = |setting: &Setting| arguments.get_one::<OsString>(setting.flag);
    let flags: HashMap<_, _> =
        SETTINGS.iter().filter_map(|setting| Some((setting.variable, given(setting)?))).collect();
    let lookup = |name: &str| flags.get(name).map(|&value| value.clone()).or_else(|| env::var_os(name));
    let settings = Settings::from_variables(lookup).map_err(|bad| {
        match SETTINGS.iter().find(|setting| setting.variable == bad.variable && given(setting).is_some()) {
            Some(setting) => Failure::Flag { flag: setting.flag, bad },
            None => Failure::Variable(bad),
        }
    })?;
    // Starting the driver is slow, so it is the library that looks for cards.
    if settings.device == Processor::Nvidia {
        nvidia::check_driver().map_err(|why| Failure::SetUp(anyhow::anyhow!("--device nvidia: {why}")))?;
    }
    let folder = installation::unpacked(settings.cache.as_deref()).map_err(Failure::SetUp)?;

    let mut words = arguments.get_many::<OsString>("program").into_iter().flatten();
    let named = words.next().expect("clap requires a program");
    let built = hipcc::is_source(named).then(|| Built::from_source(named.as_ref(), settings.arch, &folder));
    let built = built.transpose().map_err(Failure::SetUp)?;
    let program = built.as_ref().map_or(named.as_os_str(), |built| built.program.as_os_str());
    if let Some(obstacle) = obstacle::find(program) {
        say(format_args!("{named:?} {obstacle}"));
    }

    let mut command = process::Command::new(program);
    command.args(words).envs(&flags);
    environment::set_up(&mut command, &folder).map_err(Failure::SetUp)?;
    redirection::set_up(&mut command, arguments, &folder);
    // A relative folder would move with the program's working directory.
    if let (Some(cache), Some(_)) = (&settings.cache, lookup("ROSEHIP_CACHE")) {
        command.env("ROSEHIP_CACHE", cache);
    }
    results::prepare(&settings, &mut command).map_err(Failure::File)?;
    if settings.timeout.is_some() || settings.tools.gathers_results() || built.is_some() {
        return stay(command, &settings);
    }
    Err(Failure::Start(program.into(), command.exec()))
}

/// Runs the program as a child, with a folder in which its processes leave files for the launcher.
fn stay(mut command: process::Command, settings: &Settings) -> Result<Ending, Failure> {
    let folder = tempfile::Builder::new().prefix("rosehip-run-").tempdir();
    let folder = folder.context("cannot make a temporary folder").map_err(Failure::SetUp)?;
    // A launcher among the program's children must not keep the limit a second time.
    command.env(settings::RUN_FOLDER_VARIABLE, folder.path()).env_remove(settings::TIMEOUT_VARIABLE);
    let inbox =
        settings.tools.gathers_results().then(|| Inbox::open(folder.path())).transpose().map_err(Failure::SetUp)?;
    let ending = supervise::run(&mut command, settings.timeout, folder.path());
    let ending = ending.map_err(|error| Failure::Start(command.get_program().into(), error))?;
    inbox.map_or(Ok(ending), |inbox| inbox.close(settings, ending).map_err(Failure::SetUp))
}
