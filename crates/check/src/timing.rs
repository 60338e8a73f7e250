//! Putting copies, fills and launches on the timeline.

use std::time::Instant;

use device::{Launch, Placement};

use crate::measure::MeasuredKernel;
use crate::memory::Nature;
use crate::order::{CURRENT, StreamWork};
use crate::watcher::Watcher;

impl Watcher {
    fn current_stream(&self) -> Option<String> {
        self.order.work(CURRENT.get()).map(StreamWork::stream_name)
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

    pub(crate) fn time_launch(&self, start: Option<Instant>, kernel: &MeasuredKernel, launch: &Launch<'_>) {
        let Some(start) = start else { return };
        let mut tally = kernel.tally.lock();
        tally.launches += 1;
        tally.time += start.elapsed();
        let occupancy = self.order.work(CURRENT.get()).and_then(|work| work.traits.occupancy);
        tally.occupancy = tally.occupancy.into_iter().chain(occupancy).min_by(|one, other| one.0.total_cmp(&other.0));
        let [blocks, block] = [launch.workgroups(), launch.block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let details =
            vec![("blocks", blocks), ("threads in a block", block), ("LDS bytes", launch.lds_bytes.to_string())];
        self.timeline.add(
            "kernel",
            kernel.code.name(),
            self.current_stream().unwrap_or_else(|| "loader".into()),
            start,
            details,
        );
    }
}
