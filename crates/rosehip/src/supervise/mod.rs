//! Staying as the program's parent, as unnoticeably as possible: it gets our signals, and we end as it does.

mod family;
mod signals;

use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use messages::running::{self, Running};
use messages::say;

pub use self::family::Family;
use self::signals::Signals;
pub use self::signals::ignore_interrupts_in;
use crate::carried::CarriedLibrary;

/// As `timeout` has it.
const TIMED_OUT: u8 = 124;
/// Between asking processes to end and killing them.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    Signal(i32),
}

impl Ending {
    pub fn pass_on(self) -> ExitCode {
        match self {
            Self::Exit(status) => status.into(),
            Self::Signal(signal) => {
                signals::die_of(signal);
                // The first process of a container cannot kill itself.
                (128 + signal as u8).into()
            }
        }
    }
}

/// Runs the program to its end, or until `limit` has passed. Its processes have been told of `folder`.
pub fn run(command: &mut Command, limit: Option<Duration>, folder: &Path) -> io::Result<Ending> {
    let signals = Signals::hold_for(command);
    let family = Family::start(command)?;
    let deadline = limit.map(|limit| Instant::now() + limit);
    while let Some(signal) = signals.next(deadline) {
        if let Some(ending) = family.reap() {
            return Ok(ending);
        }
        if signal.is_for_program {
            family.signal_program(signal.number);
        }
    }
    say_what_runs(limit.unwrap_or_default(), folder);
    stop(&family, &signals);
    Ok(Ending::Exit(TIMED_OUT))
}

fn say_what_runs(limit: Duration, folder: &Path) {
    let kernels = running::kernels(folder);
    if kernels.is_empty() {
        say(format_args!("timed out after {limit:?}; no kernel was running"));
    }
    for Running { process, kernel, details } in kernels {
        let name = CarriedLibrary::get().and_then(|library| library.demangle(&kernel));
        let name = name.unwrap_or_else(|_| kernel.to_string_lossy().into_owned());
        say(format_args!("timed out after {limit:?} in kernel {name} of process {process}{details}"));
    }
}

fn stop(family: &Family, signals: &Signals) {
    let deadline = Some(Instant::now() + GRACE);
    family.signal_all(libc::SIGTERM);
    while family.is_alive() && signals.next(deadline).is_some() {}
    // Each round finds those that the last one's victims had just started.
    let deadline = Instant::now() + GRACE;
    while family.is_alive() && Instant::now() < deadline {
        family.signal_all(libc::SIGKILL);
        signals.next(Some(Instant::now() + GRACE / 100));
    }
}
