//! What copies, fills and frees do to the shadow, and the bugs that show between streams.

use std::ops::Range;
use std::sync::Arc;

use device::{Placement, Strided, Transfer};
use report::{Kind, Site};
use settings::Check;

use crate::calls::HostCall;
use crate::memory::{Nature, Region, Stamp};
use crate::order::{CURRENT, WorkId};
use crate::touch::Touch;
use crate::unwritten::gaps;
use crate::watcher::Watcher;

/// The rows of a box, or all of it at once if it has no gaps.
pub fn spans(side: Strided, extent: [u64; 3]) -> impl Iterator<Item = Range<u64>> {
    let extent = if side.is_packed(extent) { [extent.iter().product(), 1, 1] } else { extent };
    side.rows(extent).map(move |row| row..row + extent[0])
}

impl Watcher {
    /// Bytes that are not initialised stay so in their copy.
    pub(crate) fn note_copy(&self, transfer @ &Transfer { source, target, extent }: &Transfer) {
        let [origin, destination] = [source, target].map(|side| self.regions.containing(side.address));
        let origin = origin.filter(|it| self.checks(Check::Uninit) && (it.starts_empty() || it.is_filled()));
        let is_on_host = |it: &Region| matches!(it.nature, Nature::Allocated(Placement::Pinned | Placement::Managed));
        let mut poison = Vec::new();
        match (origin, destination) {
            (Some(origin), Some(destination)) if destination.starts_empty() => {
                let is_whole = source.is_packed(extent) && target.is_packed(extent);
                let extent = if is_whole { [extent.iter().product(), 1, 1] } else { extent };
                for (from, to) in source.rows(extent).zip(target.rows(extent)) {
                    let gaps = gaps(&origin, from..from + extent[0]);
                    poison.extend(gaps.into_iter().map(|gap| to + (gap.start - from)..to + (gap.end - from)));
                }
            }
            (Some(origin), destination) if origin.starts_empty() && destination.as_deref().is_none_or(is_on_host) => {
                self.check_result(&origin, transfer);
            }
            _ => {}
        }
        self.note(Touch::Read, spans(source, extent));
        self.note(Touch::Store, spans(target, extent));
        self.note(Touch::Poison, poison);
    }

    pub(crate) fn note_fill(&self, target: Strided, extent: [u64; 3]) {
        self.note(Touch::Store, spans(target, extent));
    }

    /// Stamps addresses that this thread's current work is about to touch.
    pub(crate) fn note(&self, touch: Touch, spans: impl IntoIterator<Item = Range<u64>>) {
        let (stamp, mut known) = (Stamp::of_work(CURRENT.get(), touch), None::<Arc<Region>>);
        for Range { mut start, end } in spans.into_iter().filter(|_| self.needs_shadow()) {
            // Mappings may lie side by side.
            while start < end {
                known = known.filter(|it| it.addresses.contains(&start)).or_else(|| self.regions.containing(start));
                let Some(region) = known.as_ref().filter(|region| region.tenure.get().is_some()) else { return };
                let bytes = end.min(region.addresses.end) - start;
                if let Some((address, rival)) = self.stamp_span(region, start, bytes, stamp) {
                    self.report_stream_race(region, address, [stamp, rival], || self.site_of(&stamp));
                }
                start += bytes;
            }
        }
    }

    /// Gives the first access that the new one races with.
    fn stamp_span(&self, region: &Region, start: u64, length: u64, stamp: Stamp) -> Option<(u64, Stamp)> {
        let (floor, mut conflict) = (self.order.floor_of(stamp.work), None);
        let is_ordered = |old: &Stamp| old.work < floor || self.order.are_ordered(old.work, stamp.work);
        region.shadow.visit(region.offsets(start, length), |page, bytes, before| {
            let planes = [&page.writes, &page.reads];
            let races = |(_, old): &(_, &Stamp)| !is_ordered(old) && !stamp.touch.goes_with(old.touch);
            let found = planes.into_iter().find_map(|plane| plane.runs(bytes.clone()).find(races));
            conflict = conflict
                .or(found.map(|(run, old)| (start + before + (run.start - bytes.start) as u64, old.at(run.start))));
            if stamp.touch != Touch::Read {
                page.writes.cover(&bytes, stamp);
                page.reads.cover(&bytes, Stamp::default());
            } else if self.looks_for_races() && page.reads.runs(bytes.clone()).all(|(_, old)| is_ordered(old)) {
                page.reads.cover(&bytes, stamp);
            }
        });
        conflict
    }

    /// For memory that is freed in a stream: another stream may have used it with nothing to make the free wait.
    pub(crate) fn check_last_uses(&self, region: &Region, free: WorkId) {
        let is_late = |stamp: &Stamp| !self.order.precedes(stamp.work, free);
        let Some((offset, last)) = self.order.has_rival(free).then(|| region.shadow.find(is_late)).flatten() else {
            return;
        };
        self.findings.report(Kind::UseAfterFree, (self.key_of(&last), self.host_call()), || {
            let (access, place) = (last.touch.noun(), region.locate(region.addresses.start + offset));
            let message = format!("Memory was freed without waiting for another stream's {access} at {place}.");
            (message, [self.site_of(&last)].into_iter().chain(region.history()).collect())
        });
    }

    /// `site` describes the first of the two accesses.
    pub(crate) fn report_stream_race(
        &self,
        region: &Region,
        address: u64,
        pair: [Stamp; 2],
        site: impl FnOnce() -> Site,
    ) {
        self.findings.report(Kind::StreamRace, pair.each_ref().map(|stamp| self.key_of(stamp)), || {
            let works = pair.map(|stamp| self.order.work(stamp.work));
            let launch = works.into_iter().flatten().find_map(|work| work.launch.get());
            let ([new, old], place) =
                (pair.map(|stamp| stamp.touch.noun()), region.locate_for(launch.map(Arc::as_ref), address));
            let message = match works.map(|work| work.map(|work| work.call)) {
                [Some(call), Some(other)] if call == other && call.name.starts_with("hipGraphLaunch") => {
                    format!("One graph node's {new} races with another node's {old} at {place}. No edge orders them.")
                }
                _ => format!(
                    "One stream's {new} races with another stream's {old} at {place}. No event or wait orders them."
                ),
            };
            let mut sites = vec![site(), self.site_of(&pair[1])];
            sites.iter_mut().zip(works).for_each(|(site, work)| site.stream = work.map(|work| work.stream_name()));
            let launches = works.into_iter().flatten().filter(|work| work.launch.get().is_some());
            sites.extend(launches.map(|work| Site { stream: Some(work.stream_name()), ..work.call.site("launched") }));
            (message, sites.into_iter().chain(region.history()).collect())
        });
    }

    pub(crate) fn key_of(&self, stamp: &Stamp) -> impl std::hash::Hash + use<> {
        (self.order.work(stamp.work).map(|work| work.call), stamp.offset)
    }

    /// The instruction that left a stamp, or the host's call for a copy.
    pub(crate) fn site_of(&self, stamp: &Stamp) -> Site {
        let (work, action) = (self.order.work(stamp.work), stamp.touch.participle());
        match work.and_then(|work| work.launch.get()) {
            Some(launch) => launch.site(action, &stamp.position(), stamp.lane()),
            None => work.map_or(HostCall::UNKNOWN, |work| work.call).site(action),
        }
    }
}
