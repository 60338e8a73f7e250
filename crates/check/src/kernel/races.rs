//! Comparing an access with the stamps that it meets, and leaving its own.

use std::ops::Range;

use device::{ObservedAccess, Operation, Segment, Strided, Transfer, host_memory, lanes_of};
use report::Kind;

use super::happens_before::{Clocks, Horizon, is_near};
use super::moment::{Moment, first_lane};
use super::poison::{PoisonData, Seen};
use crate::memory::{Change, LaneMap, Nature, Page, Reader, Region, Spans, Stamp, Stretch};
use crate::touch::Touch;

/// Corrects the instruction's own [`Touch`] by what this access does.
#[inline]
pub fn touch_of(now: Moment<'_>, access: &ObservedAccess<'_>) -> Touch {
    let first = first_lane(access.lanes);
    let is_uniform = || lanes_of(access.lanes).all(|lane| access.addresses[lane] == access.addresses[first]);
    let is_zero =
        || lanes_of(access.lanes).all(|lane| access.data[..access.bytes as usize / 4].iter().all(|it| it[lane] == 0));
    match (access.operation, now.site.touch) {
        // A volatile array in LDS is how a wave's lanes exchange values. It is no flag.
        (Operation::Load, Touch::AcquireLoad)
            if access.segment == Segment::Global || now.site.polls || is_uniform() =>
        {
            Touch::AcquireLoad
        }
        (Operation::Load, _) => Touch::Read,
        (Operation::Store, Touch::Signal) if access.segment == Segment::Global => Touch::Signal,
        (Operation::Store, _) => Touch::Store,
        (Operation::Atomic, _) if now.site.moves_tile() => Touch::Accumulate,
        // Adding nothing is a way to load.
        (Operation::Atomic, Touch::Accumulate) if now.site.acquires && is_zero() => Touch::Signal,
        (Operation::Atomic, touch) => touch,
    }
}

/// The values of texels and of scalar stores are not shown.
pub fn shows_values(now: Moment<'_>, access: &ObservedAccess<'_>) -> bool {
    access.piece.is_some() && !now.site.is_scalar
}

/// Looks at who last wrote the bytes that a wave acquires from.
pub fn acquire_from(now: Moment<'_>, clocks: &mut Clocks, region: &Region, offsets: Range<u64>) {
    region.shadow.visit(offsets, |page, bytes, _| {
        page.writes.rewrite(Stretch::of(&bytes, LaneMap::default()), &Reader::default(), |old| {
            let mut flag = *old;
            clocks.notice(now, &mut flag);
            if flag.touch == old.touch { Change::Keep } else { Change::Become(flag) }
        });
    });
}

/// One access on its way over the shadow.
pub struct Visit<'a> {
    now: Moment<'a>,
    clocks: &'a mut Clocks,
    region: &'a Region,
    access: &'a ObservedAccess<'a>,
    horizon: Horizon,
    stamp: Stamp,
    poison: &'a PoisonData,
    /// Whether it matters which lanes find bytes that nothing has written.
    seeks_poison: bool,
    /// The address of the page that it is in, and its part there.
    page: u64,
    stretch: Stretch,
    /// The last stamp that was asked about, and whether it precedes. Neighbours mostly have the same.
    verdict: ((u32, u32, u32), bool),
    seen: Seen,
    /// The first.
    conflict: Option<Conflict>,
}

struct Conflict {
    kind: Kind,
    address: u64,
    lane: usize,
    rival: Stamp,
}

impl<'a> Visit<'a> {
    #[inline(always)]
    pub fn new(
        now: Moment<'a>,
        clocks: &'a mut Clocks,
        region: &'a Region,
        access: &'a ObservedAccess<'a>,
        stamp: Stamp,
        poison: &'a PoisonData,
        seeks_poison: bool,
    ) -> Self {
        Self {
            horizon: clocks.horizon(now),
            now,
            clocks,
            region,
            access,
            stamp,
            poison,
            seeks_poison,
            page: 0,
            stretch: Stretch::of(&(0..1), LaneMap::default()),
            verdict: ((0, 0, 0), true),
            seen: Seen::default(),
            conflict: None,
        }
    }

    #[inline(always)]
    pub fn over(mut self, spans: &Spans) -> Seen {
        match self.access.operation {
            Operation::Load => self.load_all(spans),
            _ => self.write_all(spans),
        }
        self.conflict.as_ref().inspect(|conflict| self.report(conflict));
        self.seen
    }

    /// A scalar instruction shows its access as one of lane 0, which may not be active.
    #[inline(always)]
    fn sole_lane(&self) -> Option<LaneMap> {
        self.now.site.is_scalar.then(|| LaneMap::only(self.now.lane_for(0)))
    }

    #[inline(never)]
    fn load_all(&mut self, spans: &Spans) {
        let (region, horizon, seeks_poison, sole_lane) =
            (self.region, self.horizon, self.seeks_poison, self.sole_lane());
        let leaves_reads = self.stamp.touch == Touch::Read && self.now.run.watcher.looks_for_races();
        let reader = Reader { stamp: self.stamp, quiet_since: self.clocks.quiet_since(self.now) };
        let bytes = self.access.bytes as u16;
        region.shadow.visit_spans(region.addresses.start, spans.list(), bytes, |page, address, stretch| {
            let (mut is_settled, lanes) = (true, sole_lane.unwrap_or(stretch.lanes));
            page.writes
                .each(stretch, |_, old| is_settled &= horizon.covers(old) & !(seeks_poison & old.leaves_poison()));
            if !is_settled {
                (self.page, self.stretch, self.stamp.lanes) = (address, stretch, lanes);
                self.load(page);
            }
            if leaves_reads {
                self.leave_read(page, Stretch { lanes, ..stretch }, &reader);
            }
        });
    }

    #[inline(never)]
    fn write_all(&mut self, spans: &Spans) {
        let (region, bytes, sole_lane) = (self.region, self.access.bytes as u16, self.sole_lane());
        region.shadow.visit_spans(region.addresses.start, spans.list(), bytes, |page, address, stretch| {
            (self.page, self.stretch, self.stamp.lanes) = (address, stretch, sole_lane.unwrap_or(stretch.lanes));
            self.write(page, stretch);
        });
    }

    #[inline(always)]
    fn follows(&mut self, old: &Stamp) -> bool {
        self.horizon.covers(old) || self.follows_by_signal(old)
    }

    #[inline(always)]
    fn follows_by_signal(&mut self, old: &Stamp) -> bool {
        if old.work == self.stamp.work && !self.clocks.has_signals() {
            return false;
        }
        let key = (old.work, old.wave, old.time);
        if self.verdict.0 != key {
            self.verdict = (key, self.clocks.precedes(self.now, old));
        }
        self.verdict.1
    }

    /// `old` lies at this byte of the page.
    #[inline(always)]
    fn compare(&mut self, byte: usize, old: &Stamp) {
        if !self.horizon.covers(old) {
            self.compare_further(byte, old);
        }
    }

    #[inline(never)]
    fn compare_further(&mut self, byte: usize, old: &Stamp) {
        let (now, touch) = (self.now, self.stamp.touch);
        let is_far = old.work == now.run.work && !is_near(now, old);
        let kind = match touch.goes_with(old.touch) {
            true if is_far && (self.stamp.is_narrow || old.is_narrow) && !self.follows_by_signal(old) => {
                Kind::AtomicScope
            }
            true => return,
            false if !self.follows_by_signal(old) => Kind::GlobalRace,
            // Libraries get away with this where no stale copy can be in the cache.
            false if is_far && touch == Touch::Read && old.touch.is_store() && now.run.is_users() => {
                if self.clocks.has_fenced_since(now, old) {
                    return;
                }
                Kind::MissingFence
            }
            false => return,
        };
        self.note_conflict(kind, byte, self.stretch.lanes.at(byte), old);
    }

    #[cold]
    fn note_conflict(&mut self, kind: Kind, byte: usize, lane: usize, old: &Stamp) {
        self.conflict.get_or_insert(Conflict { kind, address: self.page + byte as u64, lane, rival: old.at(byte) });
    }

    #[inline(never)]
    fn load(&mut self, page: &Page) {
        let mut meets_poison = false;
        page.writes.each(self.stretch, |byte, old| {
            meets_poison |= old.leaves_poison();
            self.compare(byte, old);
        });
        if meets_poison && self.seeks_poison {
            self.note_poison(page);
        }
    }

    #[cold]
    fn note_poison(&mut self, page: &Page) {
        for (bytes, old) in self.stretch.pieces().flat_map(|piece| page.writes.runs(piece)) {
            let lanes = if old.leaves_poison() { &mut self.seen.poison } else { &mut self.seen.initialised };
            *lanes |= self.stretch.lanes_over(&bytes);
        }
    }

    /// Of two reads with no order, the earlier stays: a later write by this wave still races with it. The wave that
    /// made the earlier one may come back to write, so one other reader of its workgroup is noted beside it.
    #[inline(always)]
    fn leave_read(&mut self, page: &mut Page, stretch: Stretch, reader: &Reader) {
        let own = &reader.stamp;
        page.reads.rewrite(stretch, reader, |old| {
            if reader.repeats(old) {
                return Change::Keep;
            }
            match (self.follows(old), old.fellow_reader()) {
                (true, fellow) if fellow.is_none_or(|fellow| self.follows(&fellow)) => Change::Replace,
                (false, None) if old.touch == Touch::Read && old.work == own.work && is_near(self.now, old) => {
                    Change::Become(old.with_fellow_reader(&Stamp { lanes: stretch.lanes, ..*own }))
                }
                _ => Change::Keep,
            }
        });
    }

    #[inline(always)]
    fn write(&mut self, page: &mut Page, stretch: Stretch) {
        let (mut meets_poison, mut needs_care) = (false, !self.poison.is_empty());
        // Of two terms of a sum with no order, either can stand for both.
        let mut adds_nothing = self.stamp.touch == Touch::Accumulate && !self.stamp.is_narrow;
        if stretch.sharers > 1 && self.stamp.touch == Touch::Store && !needs_care {
            self.compare_sharers();
        }
        page.writes.each(stretch, |byte, old| {
            meets_poison |= old.leaves_poison();
            if adds_nothing
                && (old.touch, old.work, old.is_narrow) == (Touch::Accumulate, self.stamp.work, false)
                && !self.horizon.covers(old)
            {
                return;
            }
            adds_nothing = false;
            if self.may_agree_with(old) || self.starts_sum(old) {
                needs_care = true;
            } else {
                self.meet_write(byte, old);
            }
        });
        if meets_poison && self.seeks_poison {
            self.note_poison(page);
        }
        if needs_care {
            return self.write_by_dwords(page);
        }
        self.compare_reads(page, stretch);
        if !adds_nothing {
            page.writes.fill(stretch, self.stamp);
        }
    }

    #[inline(always)]
    fn meet_write(&mut self, byte: usize, old: &Stamp) {
        self.compare(byte, old);
        if self.now.site.acquires {
            self.clocks.notice(self.now, &mut { *old });
        }
    }

    #[inline(always)]
    fn compare_reads(&mut self, page: &Page, stretch: Stretch) {
        page.reads.each(stretch, |byte, old| {
            self.compare(byte, old);
            old.fellow_reader().inspect(|fellow| self.compare(byte, fellow));
        });
    }

    /// Whether it matters if this store's value is the same as that of `old`.
    #[inline(always)]
    fn may_agree_with(&mut self, old: &Stamp) -> bool {
        (self.stamp.touch, self.stamp.work) == (Touch::Store, old.work)
            && (old.touch == Touch::Agreed || old.touch == Touch::Store && (self.is_own(old) || !self.follows(old)))
    }

    /// Whether another lane of this access has left `old`.
    #[inline(always)]
    fn is_own(&self, old: &Stamp) -> bool {
        (old.work, old.wave, old.time) == (self.stamp.work, self.stamp.wave, self.stamp.time)
    }

    #[inline(always)]
    fn starts_sum(&self, old: &Stamp) -> bool {
        self.stamp.touch.is_sum() && old.touch.is_store() && old.work == self.stamp.work
    }

    /// For lanes that all store to one address.
    #[inline(never)]
    fn compare_sharers(&mut self) {
        let (first, bytes) = (self.stretch.lanes.at(0), self.access.bytes);
        let (data, mask) =
            (&self.access.data[..bytes.div_ceil(4).min(4) as usize], u32::MAX >> (32 - 8 * bytes.min(4)));
        let differs = |&lane: &usize| data.iter().any(|row| (row[lane] ^ row[first]) & mask != 0);
        if let Some(lane) = (first..first + usize::from(self.stretch.sharers)).find(differs) {
            self.note_conflict(Kind::GlobalRace, self.stretch.start.into(), lane, &{ self.stamp });
        }
    }

    /// The slow way, which looks at each value.
    #[inline(never)]
    fn write_by_dwords(&mut self, page: &mut Page) {
        for Range { mut start, end } in self.stretch.pieces() {
            while start < end {
                let lane = self.stretch.lanes.at(start);
                let position = (self.page + start as u64 - self.access.addresses[lane]) as usize;
                let length = (4 - position % 4).min(self.access.bytes as usize - position).min(end - start);
                self.write_dword(page, start..start + length, lane, position / 4);
                start += length;
            }
        }
    }

    fn write_dword(&mut self, page: &mut Page, bytes: Range<usize>, lane: usize, dword: usize) {
        let (mut new, stretch) = (self.stamp, Stretch::of(&bytes, self.stamp.lanes));
        let poison = self.poison.origin(dword, lane);
        let (mut is_agreed, mut start_value) = (poison.is_none(), None);
        for (part, old) in page.writes.runs(bytes) {
            let may_agree = poison.is_none() && self.may_agree_with(old);
            let is_same = may_agree && self.repeats(&part, lane, old);
            if may_agree && !is_same && self.is_own(old) {
                self.note_conflict(Kind::GlobalRace, part.start, lane, old);
            } else if self.starts_sum(old) {
                self.compare(part.start, old);
                start_value = Some(*old);
            } else if !is_same {
                self.meet_write(part.start, old);
            }
            is_agreed &= is_same && (old.touch == Touch::Agreed || !self.is_own(old));
        }
        match poison {
            Some(origin) => (new.touch, new.extra) = (Touch::Poison, origin),
            None if is_agreed => new.touch = Touch::Agreed,
            None => {}
        }
        if !is_agreed {
            self.compare_reads(page, stretch);
        }
        page.writes.fill(stretch, new);
        // The store that a sum starts from must come before all of its terms, so it is kept in the place of a read.
        start_value.inspect(|&store| page.reads.fill(stretch, store));
    }

    /// Whether `lane` stores what `old` did, in these few bytes of the page.
    fn repeats(&self, bytes: &Range<usize>, lane: usize, old: &Stamp) -> bool {
        let (access, addresses) = (self.access, self.page + bytes.start as u64..self.page + bytes.end as u64);
        let stored_by = |lane: usize| {
            let positions = addresses.clone().map(move |address| (address - access.addresses[lane]) as usize);
            positions.map(move |position| access.data[position / 4 % 4][lane].to_le_bytes()[position % 4])
        };
        if self.is_own(old) {
            return stored_by(lane).eq(stored_by(old.lanes.at(bytes.start)));
        }
        if !shows_values(self.now, access) {
            return true;
        }
        if !is_near(self.now, old)
            && let Some(agrees) = self.now.run.stores.agrees(old, addresses.clone().zip(stored_by(lane)))
        {
            return agrees;
        }
        let found = &mut [0; 4][..bytes.len()];
        match self.region.nature {
            Nature::Lds => found.copy_from_slice(&self.now.wave.lds[addresses.start as usize..addresses.end as usize]),
            // The program can unmap its own memory, which only a copy survives.
            Nature::Borrowed | Nature::Pageable => {
                let extent = [found.len() as u64, 1, 1];
                let [source, target] =
                    [addresses.start, found.as_mut_ptr() as u64].map(|it| Strided::packed(it, extent));
                self.now.run.watcher.back_end.get().inspect(|it| _ = it.copy(&Transfer { source, target, extent }));
            }
            _ => host_memory::read(host::alias::resolve(addresses.start), found),
        }
        stored_by(lane).eq(found.iter().copied())
    }

    #[cold]
    fn report(&self, &Conflict { kind, address, lane, rival }: &Conflict) {
        let (now, touch, region) = (self.now, self.stamp.touch, self.region);
        let site = || now.site(touch.participle(), lane);
        if rival.work != now.run.work {
            now.run.note_race(Kind::StreamRace, &[now.site.offset]);
            return now.run.watcher.report_stream_race(region, address, [self.stamp, rival], site);
        }
        let kind = if matches!(region.nature, Nature::Lds) { Kind::LdsRace } else { kind };
        now.run.note_race(kind, &[now.site.offset, rival.offset]);
        now.run.watcher.findings.report(kind, (now.key(), rival.offset), || {
            let (other, remedy) = match kind {
                _ if rival.wave == now.wave_number => {
                    ("thread", "They are in one warp, and store different values at once")
                }
                _ if is_near(now, &rival) => ("warp", "No __syncthreads() separates them"),
                Kind::MissingFence => {
                    ("block", "The reader has seen the signal, but needs a __threadfence() after that too")
                }
                Kind::AtomicScope => {
                    ("block", "The scope of an atomic operation there is one block, and must be the device")
                }
                _ => ("block", "Only a __threadfence() with an atomic operation could order them"),
            };
            let (new, old, place) = (touch.noun(), rival.touch.noun(), now.run.locate(region, address));
            let message = format!("One {other}'s {new} races with another {other}'s {old} at {place}. {remedy}.");
            let action = format!("{} before", rival.touch.participle());
            let earlier = now.run.outline.site(&action, &rival.position(), rival.lane());
            (message, [site(), earlier].into_iter().chain(region.history()).collect())
        });
    }
}
