//! How far a download has come: one line that changes on a terminal, and a line now and then in a log.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Megabytes(pub u64);

impl fmt::Display for Megabytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} MB", self.0.div_ceil(1_000_000))
    }
}

pub struct Progress<'a> {
    label: &'a str,
    total: u64,
    shown: Instant,
    is_terminal: bool,
}

impl<'a> Progress<'a> {
    pub fn new(label: &'a str, total: u64) -> Self {
        Self { label, total, shown: Instant::now(), is_terminal: io::stderr().is_terminal() }
    }

    pub fn show(&mut self, done: u64) {
        if self.shown.elapsed() < Duration::from_millis(if self.is_terminal { 100 } else { 10_000 }) {
            return;
        }
        self.shown = Instant::now();
        let (start, end) = if self.is_terminal { (CLEAR_LINE, "") } else { ("", "\n") };
        let (label, percent, total) = (self.label, done * 100 / self.total, Megabytes(self.total));
        let _ = write!(io::stderr(), "{start}rosehip: downloading {label}: {percent}% of {total}{end}");
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.is_terminal {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
