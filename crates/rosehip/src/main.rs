//! The command line.

mod inspect;
mod installation;
mod kernel_cache;
mod listing;
mod run;
mod stand_in;
mod supervise;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Command;

fn main() -> ExitCode {
    let matches = Command::new("rosehip")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([run::command(), inspect::command(), kernel_cache::command(), stand_in::command()])
        .get_matches();
    match matches.subcommand() {
        Some(("run", arguments)) => run::run(arguments).map_or_else(
            |failure| {
                eprintln!("rosehip: {failure}");
                ExitCode::from(failure.status())
            },
            supervise::Ending::pass_on,
        ),
        Some(("inspect", arguments)) => print(|out| inspect::inspect(arguments, out)),
        Some(("cache", arguments)) => print(|out| kernel_cache::cache(arguments, out)),
        Some(("stand-in", arguments)) => print(|out| stand_in::stand_in(arguments, out)),
        _ => unreachable!("clap requires a known subcommand"),
    }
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
            eprintln!("rosehip: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
