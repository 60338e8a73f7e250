//! `rosehip env`: the set-up of `rosehip run`, as commands for a shell.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, value_parser};
use settings::{SETTINGS, Setting, Settings};

use crate::{environment, installation};

/// Those that say which GPUs there are. Any other setting's variable can simply be exported.
fn offered() -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(|setting| ["arch", "gpus", "replace"].contains(&setting.flag))
}

pub fn command() -> Command {
    let flag = |setting: &Setting| {
        let flag = Arg::new(setting.flag).long(setting.flag).value_name(setting.placeholder.unwrap_or_default());
        flag.help(setting.help).value_parser(value_parser!(OsString))
    };
    Command::new("env")
        .about("Prints shell commands after which programs run on the emulated GPUs without `rosehip run`")
        .after_help("Example:\n  eval \"$(rosehip env --arch gfx942)\"\n  make && ./program")
        .args(offered().map(flag))
}

pub fn env(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let given = |setting: &Setting| Some((setting.variable, arguments.get_one::<OsString>(setting.flag)?.clone()));
    let given: Vec<_> = offered().filter_map(given).collect();
    let flag = |name: &str| given.iter().find(|(variable, _)| *variable == name).map(|(_, value)| value.clone());
    let settings = Settings::from_variables(|name: &str| flag(name).or_else(|| env::var_os(name)))?;
    let variables = environment::variables(&installation::unpacked(settings.cache.as_deref())?, &settings)?;
    for (name, value) in variables.iter().chain(&given) {
        let parts: Vec<_> = value.as_bytes().split(|&byte| byte == b'\'').collect();
        out.write_all(&[b"export ", name.as_bytes(), b"='", &parts.join(&b"'\\''"[..]), b"'\n"].concat())?;
    }
    Ok(())
}
