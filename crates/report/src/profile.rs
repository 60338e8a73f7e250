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
    /// The lowest of its launches.
    pub occupancy: Option<Occupancy>,
    /// By source line, or by instruction without debug information. It is empty unless counts were asked for.
    pub places: BTreeMap<String, Counts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occupancy {
    /// Of the waves that a multiprocessor can hold.
    pub share: f32,
    pub limited_by: Option<String>,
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
    /// What the active lanes read from global memory, wrote to it, and moved to or from LDS.
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub lds_bytes: u64,
    /// Floating-point operations, of which a multiply-add is two.
    pub flops: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.lanes += other.lanes;
        self.active_lanes += other.active_lanes;
        self.cache_lines += other.cache_lines;
        self.needed_cache_lines += other.needed_cache_lines;
        self.bank_conflicts += other.bank_conflicts;
        self.bytes_read += other.bytes_read;
        self.bytes_written += other.bytes_written;
        self.lds_bytes += other.lds_bytes;
        self.flops += other.flops;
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
        let Self { instructions, bank_conflicts, flops, .. } = self;
        let bytes = self.bytes_read + self.bytes_written;
        write!(out, "{instructions:>13} {active:>13} {coalescing:>11} {bank_conflicts:>19} {bytes:>13} {flops:>13}")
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
        let occupancies = self.occupancy.take().into_iter().chain(other.occupancy.clone());
        self.occupancy = occupancies.min_by(|one, other| one.share.total_cmp(&other.share));
        other.places.iter().for_each(|(place, &counts)| *self.places.entry(place.clone()).or_default() += counts);
    }
}

impl Profile {
    /// The place of the code that a compiler gives to no line.
    pub const NO_LINE: &str = "(no line)";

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
            let mut entry = json!({ "launches": launches, "seconds": seconds, "occupancy": kernel.occupancy });
            if !kernel.places.is_empty() {
                (entry["counts"], entry["places"]) = (json!(kernel.total()), json!(kernel.places));
            }
            (name, entry)
        });
        writeln!(out, "\n],\n\"kernels\": {}}}", totals.collect::<Value>())
    }
}

impl Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, kernel)| Reverse((kernel.total().cost(), kernel.time)));
        writeln!(out, "profile (the time is this machine's, and predicts no GPU's)")?;
        write!(out, "launches       time  occupancy  limited by         kernel")?;
        for (name, KernelProfile { launches, time, occupancy, .. }) in &kernels {
            let share = occupancy.as_ref().map_or("-".to_owned(), |it| format!("{:.0}%", 100.0 * it.share));
            let limit = occupancy.as_ref().and_then(|it| it.limited_by.as_deref()).unwrap_or("-");
            write!(out, "\n{launches:>8} {time:>10.2?} {share:>10}  {limit:<17}  {}", Printable(name))?;
        }
        kernels.retain(|(_, kernel)| !kernel.places.is_empty());
        if !kernels.is_empty() {
            let columns = " instructions  active lanes  coalescing  LDS bank conflicts  global bytes         FLOPs";
            write!(out, "\n\n{columns}  kernel, worst lines")?;
        }
        for (name, kernel) in kernels {
            write!(out, "\n{}  {}", kernel.total(), Printable(name))?;
            let mut places: Vec<_> = kernel.places.iter().filter(|(place, _)| *place != Self::NO_LINE).collect();
            places.sort_by_key(|(_, counts)| Reverse(counts.cost()));
            for (place, counts) in places.into_iter().take(WORST_LINES) {
                write!(out, "\n{counts}    {}", Printable(place))?;
            }
        }
        Ok(())
    }
}
