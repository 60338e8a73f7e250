//! `rosehip cache`: shows and clears the compiled kernels.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cache::Cache;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use settings::Settings;

pub fn command() -> Command {
    let folder =
        Arg::new("cache").long("cache").value_name("DIR").help("The cache's folder [default: $XDG_CACHE_HOME/rosehip]");
    Command::new("cache")
        .about("Shows the size of the cache of compiled kernels, or empties it")
        .arg(folder.value_parser(value_parser!(PathBuf)))
        .arg(Arg::new("clear").long("clear").action(ArgAction::SetTrue).help("Remove all compiled kernels"))
}

pub fn cache(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let given = arguments.get_one::<PathBuf>("cache").cloned();
    let folder = given.or(Settings::from_env()?.cache).context("HOME is not set, so name the folder with --cache")?;
    let cache = Cache::new(folder.clone());
    if arguments.get_flag("clear") {
        cache.clear().with_context(|| format!("cannot clear {}", folder.display()))?;
    }
    Ok(writeln!(out, "{}: {}", folder.display(), cache.usage())?)
}
