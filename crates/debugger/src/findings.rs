//! The checker's findings, on their way from its observer to the debugger's, which has called it on the same thread.

use std::cell::Cell;

use debug_protocol::ThreadId;

/// A finding names at most so many threads that matter here.
const MOST_THREADS: usize = 3;

#[derive(Clone, Copy)]
pub struct Found {
    pub kind: &'static str,
    pub threads: [Option<ThreadId>; MOST_THREADS],
}

thread_local! {
    static FOUND: Cell<Option<Found>> = const { Cell::new(None) };
}

pub fn note_finding(finding: &report::Finding) {
    let mut threads = finding.sites.iter().filter_map(|site| site.thread.as_ref());
    let threads = std::array::from_fn(|_| threads.next().map(|it| ThreadId { block: it.block, thread: it.thread }));
    FOUND.set(Some(Found { kind: finding.kind.name(), threads }));
}

pub fn take() -> Option<Found> {
    FOUND.take()
}
