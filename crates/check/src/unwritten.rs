//! Results that no kernel has written, and that the host copies back all the same.
//!
//! Right programs copy unwritten bytes too: padding, the halo of a stencil, the unused end of a list. So a gap is
//! reported only in code with line information, and only if it looks like none of those.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::Transfer;
use report::{Kind, counted};

use crate::memory::{Region, Stamp};
use crate::order::CURRENT;
use crate::transfers::spans;
use crate::watcher::Watcher;

/// A copy of no more bytes than this may be one structure, whose padding is shorter than its widest member.
const STRUCTURE_BYTES: u64 = 256;
const WIDEST_MEMBER: u64 = 16;
/// The stores to so many bytes before a gap show how they were made.
const LOOK_BACK: u64 = 128;

/// The runs of unwritten bytes among `addresses`, as far as those lie in the region.
pub fn gaps(region: &Region, addresses: Range<u64>) -> Vec<Range<u64>> {
    let (start, end) = (addresses.start, addresses.end.min(addresses.start + region.room(addresses.start)));
    let mut gaps = Vec::<Range<u64>>::new();
    let mut add = |gap: Range<u64>| match gaps.last_mut() {
        Some(last) if last.end == gap.start => last.end = gap.end,
        _ => gaps.push(gap),
    };
    if region.is_filled() && start < end {
        let dwords = (start & !3..).step_by(4).zip(region.unwritten_dwords(start..end));
        dwords
            .filter(|&(_, is_unwritten)| is_unwritten)
            .for_each(|(dword, _)| add(start.max(dword)..end.min(dword + 4)));
    } else if start < end {
        region.shadow.visit(region.offsets(start, end - start), |page, bytes, before| {
            let address = |byte: usize| start + before + (byte - bytes.start) as u64;
            let runs = page.writes.runs(bytes.clone()).filter(|(_, stamp)| stamp.leaves_poison());
            runs.for_each(|(run, _)| add(address(run.start)..address(run.end)));
        });
    }
    gaps
}

impl Watcher {
    /// For a copy from device memory to the host.
    pub(crate) fn check_result(&self, region: &Region, &Transfer { source, extent, .. }: &Transfer) {
        let Some(work) = self.order.work(CURRENT.get()).filter(|_| region.has_seen_launch()) else { return };
        let Some((gap, bytes)) = odd_gap(region, spans(source, extent)) else { return };
        let total = extent.iter().product::<u64>();
        let is_padding = bytes < total && bytes < WIDEST_MEMBER && total <= STRUCTURE_BYTES;
        let writes: Vec<_> = (gap.saturating_sub(LOOK_BACK).max(region.addresses.start)..gap)
            .step_by(4)
            .map(|address| region.shadow.at(address - region.addresses.start)[0])
            .filter(|stamp| !stamp.leaves_poison())
            .collect();
        let launch = writes.last().and_then(|last| self.order.work(last.work)?.launch.get());
        let is_list = launch.is_some_and(|launch| launch.has_counted.load(Relaxed)) || skips_lanes(&writes);
        if is_padding || is_list || !work.call.caller().has_lines || self.has_faulted.load(Relaxed) {
            return;
        }
        self.findings.report_refusals(None);
        if [Kind::RefusedLaunch, Kind::StreamRace].into_iter().any(|cause| self.findings.has_any(cause)) {
            return;
        }
        self.findings.report(Kind::UnwrittenResult, work.call, || {
            let (bytes, place) = (counted(bytes, "byte"), region.locate_for(launch.map(Arc::as_ref), gap));
            let message = format!("A copy to the host takes {bytes} that nothing has written, from {place} on.");
            let last =
                writes.last().map(|last| report::Site { action: "written up to there".into(), ..self.site_of(last) });
            (message, [work.call.site("copied")].into_iter().chain(last).chain(region.history()).collect())
        });
    }
}

/// The address and the length of a gap that is over twice as long as any other. Padding and halos come again and again.
fn odd_gap(region: &Region, rows: impl Iterator<Item = Range<u64>>) -> Option<(u64, u64)> {
    let (mut all, mut reaches_end) = (Vec::<(u64, u64)>::new(), false);
    for row in rows {
        let gaps = gaps(region, row.clone());
        for gap in &gaps {
            match all.last_mut().filter(|_| reaches_end && gap.start == row.start) {
                Some((_, bytes)) => *bytes += gap.end - gap.start,
                None => all.push((gap.start, gap.end - gap.start)),
            }
        }
        reaches_end = gaps.last().is_some_and(|gap| gap.end == row.end);
    }
    all.sort_by_key(|&(_, bytes)| bytes);
    all.pop().filter(|&(_, longest)| all.last().is_none_or(|&(_, next)| longest > 2 * next))
}

/// Whether one store had neighbouring elements from lanes that are not neighbours, as when it keeps only some values.
fn skips_lanes(writes: &[Stamp]) -> bool {
    let is_one_store =
        |pair: &&[Stamp]| (pair[0].work, pair[0].wave, pair[0].time) == (pair[1].work, pair[1].wave, pair[1].time);
    writes.windows(2).filter(is_one_store).any(|pair| pair[0].lane().abs_diff(pair[1].lane()) > 1)
}
