//! `rosehip debug`: the front of the debugger, whose engine is in the program's own process.
//!
//! A [`Session`] starts the program under `rosehip run` and keeps the breakpoints and the focus. The `console` gives it
//! gdb's commands, for the `terminal` and for an editor's prompt, and `dap` speaks to editors.

mod console;
mod dap;
mod program;
mod session;
mod terminal;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use self::console::Console;
use self::program::Invocation;
use self::session::Session;
use crate::run::{self, Failure};

const AFTER_HELP: &str = "\
Examples:
  rosehip debug stencil.hip                                     Build it with -g -O0, and give a prompt
  rosehip debug --check ./program                               Stop at each finding of the checker too
  rosehip debug --batch -ex 'break 12' -ex run -ex 'info locals' ./program

`help` at the prompt lists the commands. Host code is not debugged: that is gdb's job.
With --batch, the exit status is 1 if the last command failed, or else the program's own if it has ended.";

pub fn command() -> Command {
    let switch = |name: &'static str, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let listed = |name: &'static str, value| Arg::new(name).long(name).value_name(value).action(ArgAction::Append);
    let program = Arg::new("program")
        .value_name("PROGRAM")
        .help("The program, or a source file to build with -g -O0, followed by its arguments")
        .required_unless_present("dap")
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString));
    Command::new("debug")
        .about("Debugs a program's kernels line by line, with gdb's commands or from an editor")
        .after_help(AFTER_HELP)
        .next_line_help(true)
        .args_override_self(true)
        .arg(switch("batch", "Run the commands of -ex and -x, and then exit"))
        .arg(
            listed("ex", "COMMAND")
                .allow_hyphen_values(true)
                .help("Run this command first. As with gdb, -ex means the same"),
        )
        .arg(
            listed("command", "FILE")
                .short('x')
                .value_parser(value_parser!(PathBuf))
                .help("Run the commands in this file first"),
        )
        .arg(
            switch("dap", "Speak the Debug Adapter Protocol on standard input and output")
                .conflicts_with_all(["batch", "ex", "command"]),
        )
        .args(run::flags())
        .arg(program)
}

/// Gives gdb's `-ex` and `-batch` a second dash, up to the program's name.
pub fn with_long_flags(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = std::cell::LazyCell::new(command);
    let takes_value = |flag: &str| {
        let is_it = |it: &&Arg| it.get_long() == flag.strip_prefix("--") || flag == "-x" && it.get_short() == Some('x');
        command
            .get_arguments()
            .find(is_it)
            .is_some_and(|it| it.get_value_names().is_some() && !it.is_require_equals_set())
    };
    let mut index = if words.get(1).is_some_and(|word| word == "debug") { 2 } else { words.len() };
    while let Some(word) = words.get(index).and_then(|it| it.to_str()).filter(|it| it.starts_with('-') && *it != "--") {
        let flag = if ["-ex", "-batch"].contains(&word) { format!("-{word}") } else { word.to_owned() };
        words[index] = flag.clone().into();
        index += 1 + usize::from(takes_value(&flag));
    }
    words
}

pub fn debug(arguments: &ArgMatches) -> Result<u8, Failure> {
    if arguments.get_flag("dap") {
        run::settings_of(arguments)?;
        return Ok(dap::serve(arguments));
    }
    let (commands, mut session) = (first_commands(arguments)?, Session::new());
    session.invocation = Some(Invocation::new(arguments, None)?);
    terminal::converse(Console::new(session), commands, arguments.get_flag("batch")).map_err(Failure::SetUp)
}

/// Those of `-ex` and of the files of `-x`, in the order of the command line.
fn first_commands(arguments: &ArgMatches) -> Result<Vec<String>, Failure> {
    let places = |flag| arguments.indices_of(flag).into_iter().flatten();
    let mut scripts: Vec<_> =
        places("ex").zip(arguments.get_many::<String>("ex").into_iter().flatten().cloned()).collect();
    for (place, path) in places("command").zip(arguments.get_many::<PathBuf>("command").into_iter().flatten()) {
        let bytes = fs::read(path).map_err(|why| Failure::File(format!("cannot read {}: {why}", path.display())))?;
        scripts.push((place, String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()));
    }
    scripts.sort();
    let lines = scripts.iter().flat_map(|(_, script)| script.lines()).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect())
}
