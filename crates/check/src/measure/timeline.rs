//! When calls, copies and kernels ran.

use std::time::{Duration, Instant, UNIX_EPOCH};

use parking_lot::Mutex;
use report::Span;

/// A program that polls can make calls without end.
const MOST_SPANS: usize = 1 << 20;

pub struct Timeline {
    is_on: bool,
    /// One moment by both clocks. The system's lines processes up, but it may jump.
    origin: (Instant, Duration),
    spans: Mutex<Vec<Span>>,
}

impl Timeline {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, origin: (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default()), spans: Mutex::default() }
    }

    /// Gives the start of a span, or `None` without a profile.
    pub fn start(&self) -> Option<Instant> {
        self.is_on.then(Instant::now)
    }

    pub fn add_call(&self, name: &str, start: Instant) {
        // SAFETY: it takes no pointers. glibc has a function for it only from 2.30 on.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        self.add("api", name, format!("host thread {thread}"), start, Vec::new());
    }

    /// Adds a span that ends now.
    pub fn add(&self, category: &str, name: &str, track: String, start: Instant, details: Vec<(&str, String)>) {
        let (length, mut spans) = (start.elapsed(), self.spans.lock());
        if spans.len() == MOST_SPANS {
            return messages::say_once(format_args!(
                "--profile: the timeline ends after {MOST_SPANS} entries; the table goes on"
            ));
        }
        spans.push(Span {
            name: name.to_owned(),
            category: category.to_owned(),
            process: std::process::id(),
            track,
            start: self.origin.1 + (start - self.origin.0),
            length,
            details: details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        });
    }

    pub fn take(&self) -> Vec<Span> {
        std::mem::take(&mut self.spans.lock())
    }
}
