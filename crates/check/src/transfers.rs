//! What copies, fills and frees do to the shadow, and the bugs that show between streams.

use std::ops::Range;
use std::sync::Arc;

use device::{Strided, Transfer};
use report::{Kind, Site};

use crate::calls::HostCall;
use crate::memory::{Region, Stamp};
use crate::order::{CURRENT, WorkId};
use crate::touch::Touch;
use crate::watcher::Watcher;

/// The rows of a box, or all of it at once if it has no gaps.
fn spans(side: Strided, extent: [u64; 3]) -> impl Iterator<Item = Range<u64>> {
    let extent = if side.is_packed(extent) { [extent.iter().product(), 1, 1] } else { extent };
    side.rows(extent).map(move |row| row..row + extent[0])
}

impl Watcher {
    /// Bytes that are not initialised stay so in their copy.
    pub(crate) fn note_copy(&self, &Transfer { source, target, extent }: &Transfer) {
        let origin = self.regions.containing(source.address).filter(|region| region.starts_empty());
        let keeps_poison = self.regions.containing(target.address).is_some_and(|region| region.starts_empty());
        let mut poison = Vec::new();
        if let Some(origin) = origin.filter(|_| keeps_poison && self.needs_shadow()) {
            let is_whole = source.is_packed(extent) && target.is_packed(extent);
            let extent = if is_whole { [extent.iter().product(), 1, 1] } else { extent };
            let rows = source.rows(extent).zip(target.rows(extent));
            let rows = rows.map(|(from, to)| (to, origin.offsets(from, extent[0].min(origin.room(from)))));
            origin.shadow.visit(rows, |to, page, bytes, before| {
                let copy_of = |byte: usize| to + before + (byte - bytes.start) as u64;
                for (run, _) in page.writes.runs(bytes.clone()).filter(|(_, stamp)| stamp.leaves_poison()) {
                    let joined = poison.pop_if(|last: &mut Range<u64>| last.end == copy_of(run.start));
                    poison.push(joined.map_or(copy_of(run.start), |last| last.start)..copy_of(run.end));
                }
            });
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
        region.shadow.visit([((), region.offsets(start, length))], |(), page, bytes, before| {
            let planes = [&page.writes, &page.reads];
            let races = |(_, old): &(_, &Stamp)| !is_ordered(old) && !stamp.touch.goes_with(old.touch);
            let found = planes.into_iter().find_map(|plane| plane.runs(bytes.clone()).find(races));
            conflict = conflict.or(found.map(|(run, &old)| (start + before + (run.start - bytes.start) as u64, old)));
            if stamp.touch != Touch::Read {
                page.writes.fill(&bytes, stamp);
                page.reads.fill(&bytes, Stamp::default());
            } else if self.looks_for_races() && page.reads.over(&bytes).iter().all(is_ordered) {
                page.reads.fill(&bytes, stamp);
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
            let ([new, old], place) = (pair.map(|stamp| stamp.touch.noun()), region.locate(address));
            let message = format!(
                "One stream's {new} races with another stream's {old} at {place}. No event or wait orders them."
            );
            let mut sites = vec![site(), self.site_of(&pair[1])];
            let works = pair.map(|stamp| self.order.work(stamp.work));
            sites.iter_mut().zip(works).for_each(|(site, work)| site.stream = work.map(|work| work.stream_name()));
            let launches = works.into_iter().flatten().filter(|work| work.launch.get().is_some());
            sites.extend(launches.map(|work| Site { stream: Some(work.stream_name()), ..work.call.site("launched") }));
            (message, sites.into_iter().chain(region.history()).collect())
        });
    }

    fn key_of(&self, stamp: &Stamp) -> impl std::hash::Hash + use<> {
        (self.order.work(stamp.work).map(|work| work.call), stamp.offset)
    }

    /// The instruction that left a stamp, or the host's call for a copy.
    pub(crate) fn site_of(&self, stamp: &Stamp) -> Site {
        let (work, action) = (self.order.work(stamp.work), stamp.touch.participle());
        match work.and_then(|work| work.launch.get()) {
            Some(launch) => launch.site(action, &stamp.position(), stamp.lane.into()),
            None => work.map_or(HostCall::UNKNOWN, |work| work.call).site(action),
        }
    }
}
