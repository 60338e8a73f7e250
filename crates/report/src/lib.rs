//! What the checker, the coverage counter and the profiler found, as text and as files.
//!
//! Each process gathers [`Results`]. One that runs under a launcher leaves them in the run's folder for it to merge.

mod coverage;
mod finding;
mod frame;
mod pattern;
mod profile;
mod results;
mod sarif;
mod suppressions;

pub use coverage::{Coverage, FileCoverage};
pub use finding::{Finding, Identity, Kind, Site, Thread};
pub use frame::{Frame, Printable, Stack, is_own_source};
pub use pattern::Pattern;
pub use profile::{Counts, KernelProfile, Occupancy, Profile, Span};
pub use results::{Process, Results, check_outputs, inbox};
pub use suppressions::Suppressions;

/// The exit status of a run with findings, or of one that would hide a fault.
pub const FOUND_BUGS: u8 = 86;

/// `3 bytes`, or `1 byte`.
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
