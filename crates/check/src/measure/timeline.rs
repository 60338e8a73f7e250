//! When calls, copies and kernels ran.

use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use device::{Launch, Placement};
use parking_lot::Mutex;
use report::Span;

use crate::Watcher;
use crate::code::Kernel;
use crate::memory::Nature;
use crate::order::{CURRENT, Work};

/// A program that polls can make calls without end.
const MOST_SPANS: usize = 1 << 20;

pub struct Timeline {
    /// One moment by both clocks. The system's lines processes up, but it may jump.
    origin: (Instant, Duration),
    spans: Mutex<Vec<Span>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { origin: (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default()), spans: Mutex::default() }
    }
}

impl Timeline {
    pub fn add_call(&self, name: &str, start: Instant) {
        // SAFETY: it takes no pointers. glibc has a function for it only from 2.30 on.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        self.add("api", name, format!("host thread {thread}"), start, Vec::new());
    }

    /// It ends now.
    fn add(&self, category: &str, name: &str, track: String, start: Instant, details: Vec<(&str, String)>) {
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

impl Watcher {
    /// `None` without a profile.
    pub(crate) fn timeline_start(&self) -> Option<Instant> {
        self.tools.profile.is_some().then(Instant::now)
    }

    fn current_stream(&self) -> Option<String> {
        self.order.work(CURRENT.get()).map(Work::stream_name)
    }

    /// A fill has no source. What the runtime moves for itself, outside any stream, is left out.
    pub(crate) fn time_transfer(&self, start: Option<Instant>, source: Option<u64>, target: u64, extent: [u64; 3]) {
        let Some((start, stream)) = start.and_then(|start| Some((start, self.current_stream()?))) else { return };
        let side = |address| match self.regions.containing(address).as_ref().map(|region| &region.nature) {
            Some(Nature::Allocated(Placement::Device) | Nature::Image(_)) => "device",
            _ => "host",
        };
        let (category, name) = match source {
            Some(source) => ("copy", format!("copy {} to {}", side(source), side(target))),
            None => ("fill", format!("fill {}", side(target))),
        };
        self.timeline.add(category, &name, stream, start, vec![("bytes", extent.iter().product::<u64>().to_string())]);
    }

    pub(crate) fn time_launch(&self, start: Option<Instant>, kernel: &Arc<Kernel>, launch: &Launch<'_>) {
        let Some(start) = start else { return };
        let mut tally = kernel.tally.lock();
        tally.launches += 1;
        tally.time += start.elapsed();
        let [blocks, block] = [launch.workgroups(), launch.block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let details =
            vec![("blocks", blocks), ("threads in a block", block), ("LDS bytes", launch.lds_bytes.to_string())];
        self.timeline.add(
            "kernel",
            kernel.name(),
            self.current_stream().unwrap_or_else(|| "loader".into()),
            start,
            details,
        );
    }
}
