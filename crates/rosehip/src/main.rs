//! The command line.

mod amds_libraries;
mod carried;
mod debug;
mod doctor;
mod environment;
mod executable;
mod hipcc;
mod inspect;
mod installation;
mod kernel_cache;
mod obstacle;
mod openmp;
mod probe;
mod redirection;
mod results;
mod rocm;
mod run;
mod sdk_command;
mod shell_set_up;
mod source;
mod stand_in;
mod supervise;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use messages::say;

fn command() -> Command {
    let shell = Arg::new("shell").value_name("SHELL").required(true).ignore_case(true);
    let completions = Command::new("completions")
        .about("Prints a script that gives a shell tab completion for rosehip")
        .arg(shell.value_parser(value_parser!(Shell)));
    Command::new("rosehip")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([run::command(), debug::command(), doctor::command(), inspect::command(), hipcc::command()])
        .subcommands([sdk_command::command(), shell_set_up::command(), kernel_cache::command(), completions])
}

fn main() -> ExitCode {
    match command()
        .subcommand(stand_in::command())
        .get_matches_from(debug::with_long_flags(std::env::args_os().collect()))
        .subcommand()
    {
        Some(("run", arguments)) => run::run(arguments).map_or_else(fail, supervise::Ending::pass_on),
        Some(("debug", arguments)) => debug::debug(arguments).map_or_else(fail, ExitCode::from),
        Some(("doctor", _)) => print(doctor::doctor),
        Some(("inspect", arguments)) => print(|out| inspect::inspect(arguments, out)),
        Some(("hipcc", arguments)) => print(|out| hipcc::hipcc(arguments, out)),
        Some(("sdk", arguments)) => print(|out| sdk_command::sdk(arguments, out)),
        Some(("env", arguments)) => print(|out| shell_set_up::env(arguments, out)),
        Some(("cache", arguments)) => print(|out| kernel_cache::cache(arguments, out)),
        Some(("completions", arguments)) => print(|out| completions(arguments, out)),
        Some(("stand-in", arguments)) => print(|out| stand_in::stand_in(arguments, out)),
        _ => unreachable!("clap requires a known subcommand"),
    }
}

fn fail(failure: run::Failure) -> ExitCode {
    say(&failure);
    failure.status().into()
}

fn completions(arguments: &ArgMatches, out: &mut dyn Write) -> anyhow::Result<()> {
    let shell = *arguments.get_one::<Shell>("shell").expect("clap requires a shell");
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "rosehip", &mut script);
    Ok(out.write_all(&script)?)
}

/// Runs a command that writes to stdout. A reader that leaves early, such as `head`, is no error.
fn print(command: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let result = command(&mut out).and(out.flush().map_err(Into::into));
    let reader_left = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match result {
        Err(error) if !reader_left(&error) => {
            say(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
