//! Running the launcher, and asserting what came of it.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;
use std::{env, fmt};

use crate::launcher;

/// These say where tools lie and come from, and change nothing about a run.
const KEPT_VARIABLES: [&str; 4] =
    ["ROSEHIP_TOOLS", "ROSEHIP_DEBIAN_MIRROR", "ROSEHIP_DEBIAN_KEYRING", "ROSEHIP_PIECE_LENGTH"];

/// One call of the launcher, with an empty kernel cache and none of the caller's `ROSEHIP_*` settings.
#[derive(Clone, Debug)]
pub struct Run {
    /// The launcher's own arguments.
    words: Vec<OsString>,
    /// `--`, the program and its arguments.
    command: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    seconds: u32,
}

impl Run {
    /// `rosehip run -- PROGRAM`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self::launcher(["run"]).arg("--").arg(program)
    }

    /// `rosehip WORDS`.
    pub fn launcher(words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
        Self { words, command: Vec::new(), variables: Vec::new(), seconds: 120 }
    }

    pub fn arch(self, target: &str) -> Self {
        self.flag("--arch", target)
    }

    pub fn engine(self, engine: &str) -> Self {
        self.flag("--engine", engine)
    }

    /// For the launcher.
    pub fn flag(mut self, flag: &str, value: impl AsRef<OsStr>) -> Self {
        self.words.extend([flag.into(), value.as_ref().to_owned()]);
        self
    }

    /// A flag for the launcher that is one word.
    pub fn switch(mut self, word: &str) -> Self {
        self.words.push(word.into());
        self
    }

    /// For the program.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.push(argument.as_ref().to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// As on a machine where the SDK is not installed and cannot be.
    pub fn without_sdk(self) -> Self {
        self.env("ROSEHIP_TOOLS", "/proc/nowhere")
    }

    /// Replaces the two minutes after which the run counts as hung.
    pub fn timeout(self, seconds: u32) -> Self {
        Self { seconds, ..self }
    }

    /// `scripts/test-nvidia` runs the same tests on a card by setting `TEST_FLAGS`.
    fn overriding_flags(&self) -> Vec<String> {
        let flags = env::var("TEST_FLAGS").ok().filter(|_| !self.command.is_empty()).unwrap_or_default();
        flags.split_whitespace().map(String::from).collect()
    }

    #[track_caller]
    pub fn finish(&self) -> Outcome {
        let cache = tempfile::tempdir().unwrap();
        let mut command = Command::new("/usr/bin/timeout");
        command
            .args(["--kill-after=5", &self.seconds.to_string()])
            .arg(launcher())
            .args(&self.words)
            .args(self.overriding_flags())
            .args(&self.command);
        let is_setting = |name: &OsStr| {
            name.as_encoded_bytes().starts_with(b"ROSEHIP_") && !KEPT_VARIABLES.iter().any(|kept| name == *kept)
        };
        for (name, _) in env::vars_os().filter(|(name, _)| is_setting(name)) {
            command.env_remove(name);
        }
        command.env("ROSEHIP_VERIFY_IR", "1");
        command.env("ROSEHIP_CACHE", cache.path()).envs(self.variables.iter().cloned()).stdin(Stdio::null());
        let started = Instant::now();
        let output = command.output().expect("timeout starts");
        let outcome = Outcome {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            command: [&self.words[..], &self.command].concat().join(" ".as_ref()).display().to_string(),
        };
        assert!(started.elapsed().as_secs() < self.seconds.into(), "no end after {} s: {outcome}", self.seconds);
        outcome
    }
}

/// Each assertion prints the command and all its output when it fails.
#[derive(Debug)]
#[must_use = "assert something of it"]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        self.check(self.status.code() == Some(code), format_args!("exit status {code}"))
    }

    #[track_caller]
    pub fn dies_of(&self, signal: i32) -> &Self {
        self.check(self.status.signal() == Some(signal), format_args!("signal {signal}"))
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        self.check(self.stdout.contains(text), format_args!("{text:?} within stdout"))
    }

    #[track_caller]
    pub fn prints_exactly(&self, text: &str) -> &Self {
        self.check(self.stdout == text, format_args!("{text:?} as stdout"))
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        self.check(self.stderr.contains(text), format_args!("{text:?} within stderr"))
    }

    #[track_caller]
    pub fn is_quiet(&self) -> &Self {
        self.check(self.stderr.is_empty(), format_args!("nothing on stderr"))
    }

    #[track_caller]
    fn check(&self, holds: bool, expected: fmt::Arguments<'_>) -> &Self {
        assert!(holds, "expected {expected} of {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, stdout, stderr, command } = self;
        write!(out, "rosehip {command}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
