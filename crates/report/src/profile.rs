//! What kernels did, as a table, and when everything ran, in Chrome's trace format, which Perfetto opens.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Printable;

/// How many of a kernel's lines the table names.
const WORST_LINES: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub spans: Vec<Span>,
    /// By demangled name.
    pub kernels: BTreeMap<String, KernelProfile>,
}

/// A call on a host thread, or work in a stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub name: String,
    pub category: String,
    pub process: u32,
    /// The thread or the stream.
    pub track: String,
    /// Since 1970.
    pub start: Duration,
    pub length: Duration,
    pub details: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelProfile {
    pub launches: u64,
    pub time: Duration,
    /// By source line, or by instruction without debug information.
    pub places: BTreeMap<String, Counts>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Each counts once for its wave.
    pub instructions: u64,
    /// The lanes of vector instructions, and the active ones among them.
    pub lanes: u64,
    pub active_lanes: u64,
    /// The cache lines that accesses to global memory touched, and the fewest that would have held their bytes.
    pub cache_lines: u64,
    pub needed_cache_lines: u64,
    /// The passes over LDS beyond one for each group of lanes.
    pub bank_conflicts: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.lanes += other.lanes;
        self.active_lanes += other.active_lanes;
        self.cache_lines += other.cache_lines;
        self.needed_cache_lines += other.needed_cache_lines;
        self.bank_conflicts += other.bank_conflicts;
    }
}

impl Counts {
    /// Instructions, and the passes over memory that a better layout would spare.
    fn cost(&self) -> u64 {
        self.instructions + self.cache_lines - self.needed_cache_lines + self.bank_conflicts
    }
}

impl Display for Counts {
    /// The table's middle columns.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [active, coalescing] = [(self.active_lanes, self.lanes), (self.needed_cache_lines, self.cache_lines)]
            .map(|(part, all)| if all == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / all as f64) });
        write!(out, "{:>14} {active:>13} {coalescing:>11} {:>19}", self.instructions, self.bank_conflicts)
    }
}

impl KernelProfile {
    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.places.values().for_each(|&counts| total += counts);
        total
    }

    pub fn add(&mut self, other: &Self) {
        self.launches += other.launches;
        self.time += other.time;
        other.places.iter().for_each(|(place, &counts)| *self.places.entry(place.clone()).or_default() += counts);
    }
}

impl Profile {
    pub(crate) fn add(&mut self, other: &Self) {
        self.spans.extend_from_slice(&other.spans);
        other.kernels.iter().for_each(|(name, kernel)| self.kernels.entry(name.clone()).or_default().add(kernel));
    }

    pub(crate) fn write_trace(&self, out: &mut dyn Write) -> io::Result<()> {
        let origin = self.spans.iter().map(|span| span.start).min().unwrap_or_default();
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1000.0;
        let mut tracks = BTreeMap::new();
        write!(out, "{{\"traceEvents\": [")?;
        for Span { name, category, process, track, start, length, details } in &self.spans {
            let (separator, new) = (if tracks.is_empty() { "" } else { "," }, tracks.len() + 1);
            let number = *tracks.entry((process, track)).or_insert(new);
            let details: Value = details.iter().cloned().collect();
            let (start, length) = (microseconds(*start - origin), microseconds(*length));
            let event = json!({
                "ph": "X", "name": name, "cat": category, "pid": process, "tid": number, "ts": start, "dur": length,
                "args": details,
            });
            write!(out, "{separator}\n{event}")?;
        }
        for ((process, track), number) in tracks {
            let args = json!({ "name": track });
            write!(
                out,
                ",\n{}",
                json!({ "ph": "M", "name": "thread_name", "pid": process, "tid": number, "args": args })
            )?;
        }
        let totals = self.kernels.iter().map(|(name, kernel)| {
            let (launches, seconds) = (kernel.launches, kernel.time.as_secs_f64());
            (
                name,
                json!({ "launches": launches, "seconds": seconds, "counts": kernel.total(), "places": kernel.places }),
            )
        });
        writeln!(out, "\n],\n\"kernels\": {}}}", totals.collect::<Value>())
    }
}

impl Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "profile (exact counts; the time is this machine's, and predicts no GPU's)")?;
        write!(
            out,
            "launches       time   instructions  active lanes  coalescing  LDS bank conflicts  kernel, worst lines"
        )?;
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.total().cost()));
        for (name, kernel) in kernels {
            write!(out, "\n{:>8} {:>10.2?} {}  {}", kernel.launches, kernel.time, kernel.total(), Printable(name))?;
            let mut places: Vec<_> = kernel.places.iter().collect();
            places.sort_by_key(|(_, counts)| Reverse(counts.cost()));
            for (place, counts) in places.into_iter().take(WORST_LINES) {
                write!(out, "\n{:19} {counts}    {}", "", Printable(place))?;
            }
        }
        Ok(())
    }
}
