//! All that a process tells the outside: lines on standard error, the launcher's notes of what is [`running`], and the
//! pytest plug-in's [`journal`].

pub mod journal;
pub mod running;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

/// How much goes to standard error. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Log {
    /// Faults, and whatever else the user must know.
    Warn,
    /// Every launch, every HIP call that fails, and each compilation.
    Info,
    /// Every HIP call.
    Debug,
}

static LEVEL: OnceLock<Log> = OnceLock::new();

impl Log {
    /// Sets the level of the process. Only the first call counts.
    pub fn choose(self) {
        LEVEL.get_or_init(|| self);
    }

    pub fn is_on(self) -> bool {
        self <= LEVEL.get().copied().unwrap_or(Self::Warn)
    }

    /// Says the message if this level is on.
    pub fn say(self, message: impl Display) {
        if self.is_on() {
            say(message);
        }
    }
}

/// Writes one line, in one write so that those of several processes do not mix. A standard error that is closed or full
/// is no reason to fail.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("rosehip: {message}\n").as_bytes());
}

/// Says the message unless the process has said it already.
pub fn say_once(message: impl Display) {
    let message = message.to_string();
    if is_new(&message) {
        say(message);
    }
}

/// Says a problem with its cause, the first time that it comes up. Its later causes may differ, as temporary names do.
pub fn say_first_cause(problem: &str, cause: impl Display) {
    if is_new(problem) {
        say(format_args!("{problem}: {cause}"));
    }
}

fn is_new(text: &str) -> bool {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.to_owned())
}
