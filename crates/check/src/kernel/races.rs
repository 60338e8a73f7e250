//! Comparing an access with the stamps that it meets, and leaving its own.

use std::ops::Range;

use device::{ObservedAccess, Operation, Segment, lanes_of};
use report::Kind;

use super::happens_before::{Clocks, Horizon};
use super::moment::{Moment, first_lane};
use super::poison::{PoisonData, Seen};
use crate::launch::WAVES;
use crate::memory::{Nature, Page, Region, ShadowPiece, Stamp};
use crate::touch::Touch;

/// Corrects the instruction's own [`Touch`] by what this access does.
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
        // Adding nothing is a way to load.
        (Operation::Atomic, Touch::Accumulate) if now.site.acquires && is_zero() => Touch::Signal,
        (Operation::Atomic, touch) => touch,
    }
}

/// Looks at who last wrote the bytes that a wave acquires from.
pub fn acquire_from(now: Moment<'_>, clocks: &mut Clocks, region: &Region, offsets: Range<u64>) {
    region.shadow.visit([((), offsets)], |(), page, bytes, _| {
        page.writes.exactly(&bytes).iter_mut().for_each(|flag| clocks.notice(now, flag));
    });
}

/// One access on its way over the shadow.
pub struct Visit<'a> {
    now: Moment<'a>,
    clocks: &'a mut Clocks,
    horizon: Horizon,
    stamp: Stamp,
    poison: PoisonData,
    /// The last stamp that was asked about, and whether it precedes. Neighbours mostly have the same.
    verdict: ((u32, u32, u32), bool),
    seen: Seen,
    /// The first lane to race, and what with.
    rival: Option<(usize, Stamp)>,
}

impl<'a> Visit<'a> {
    pub fn new(now: Moment<'a>, clocks: &'a mut Clocks, touch: Touch, poison: PoisonData) -> Self {
        let (stamp, horizon) = (clocks.stamp(now, touch), clocks.horizon(now));
        Self { now, clocks, horizon, stamp, poison, verdict: ((0, 0, 0), true), seen: Seen::default(), rival: None }
    }

    pub fn over(mut self, region: &Region, access: &ObservedAccess<'_>) -> Seen {
        let start = region.addresses.start;
        let offset = |lane: usize| access.addresses[lane % 64] - start;
        region.shadow.visit_lanes(access.lanes, offset, access.bytes as u16, |page, pieces| match access.operation {
            Operation::Load => self.load(page, pieces),
            _ => self.write(page, pieces, access),
        });
        if let Some((lane, rival)) = self.rival {
            self.report(region, access.addresses[lane], lane, rival);
        }
        self.seen
    }

    #[inline(always)]
    fn follows(&mut self, old: &Stamp) -> bool {
        let key = (old.work, old.wave, old.time);
        if self.horizon.covers(old) {
            return true;
        }
        if self.verdict.0 != key {
            self.verdict = (key, self.clocks.precedes(self.now, old));
        }
        self.verdict.1
    }

    #[inline(always)]
    fn compare(&mut self, piece: ShadowPiece, old: &Stamp) {
        if !self.follows(old) && !self.stamp.touch.goes_with(old.touch) {
            self.rival.get_or_insert((piece.lane.into(), *old));
        }
    }

    fn load(&mut self, page: &mut Page, pieces: &[ShadowPiece]) {
        let ((writes, grain), mut seen) = (page.writes.whole(), self.seen);
        if let [only] = writes {
            let lanes = pieces.iter().fold(0, |lanes, piece| lanes | 1 << piece.lane);
            *if only.leaves_poison() { &mut seen.poison } else { &mut seen.initialised } |= lanes;
            self.compare(pieces[0], only);
        } else {
            for &piece in pieces {
                for old in &writes[piece.indices(grain)] {
                    seen.note(piece.lane, old);
                    self.compare(piece, old);
                }
            }
        }
        self.seen = seen;
        if self.stamp.touch == Touch::Read && self.now.run.watcher.looks_for_races() {
            self.leave_reads(page, pieces);
        }
    }

    /// Of two reads with no order, the earlier stays: a later write by this wave still races with it. The wave that
    /// made the earlier one may come back to write, so one other reader of its workgroup is noted beside it.
    fn leave_reads(&mut self, page: &mut Page, pieces: &[ShadowPiece]) {
        let ((reads, grain), stamp) = (page.reads.fitted(pieces, 0), self.stamp);
        let (first_lane, mut last_bytes) = (self.now.lane_for(0) as u8, 0..0);
        for &piece in pieces {
            if std::mem::replace(&mut last_bytes, piece.bytes()) == piece.bytes() {
                continue;
            }
            for old in &mut reads[piece.indices(grain)] {
                let own = Stamp { lane: first_lane + piece.lane as u8, ..stamp };
                match (self.follows(old), old.fellow_reader()) {
                    (true, fellow) if fellow.is_none_or(|fellow| self.follows(&fellow)) => *old = own,
                    (false, None) if (old.work, old.wave / WAVES) == (own.work, own.wave / WAVES) => {
                        old.note_fellow_reader(&own);
                    }
                    _ => {}
                }
            }
        }
    }

    fn write(&mut self, page: &mut Page, pieces: &[ShadowPiece], access: &ObservedAccess<'_>) {
        let (writes, grain) = page.writes.fitted(pieces, 4);
        let (stamp, ones, is_initialised) = (self.stamp, u32::MAX >> (32 - (8 << grain)), self.poison.is_empty());
        let is_plain = stamp.touch == Touch::Store && is_initialised && !self.now.site.acquires;
        for &piece in pieces {
            let (lane, mut is_agreed, mut start_value) = (usize::from(piece.lane) % 64, true, None);
            for (index, old) in writes[piece.indices(grain)].iter_mut().enumerate() {
                let position = usize::from(piece.before) + (index << grain);
                let shift = (piece.bytes().start + (index << grain)) % 4 * 8;
                let value = (access.data[position / 4 % 4][lane] >> (position % 4 * 8) & ones) << shift;
                self.seen.note(piece.lane, old);
                if is_plain && old.time != stamp.time && old.touch != Touch::Agreed && self.horizon.covers(old) {
                    *old = stamp;
                    (old.lane, old.value, is_agreed) = (lane as u8, value, false);
                    continue;
                }
                let mut new = Stamp { lane: lane as u8, value, ..stamp };
                if let Some(origin) = self.poison.origin(position / 4, lane) {
                    (new.touch, new.value) = (Touch::Poison, origin);
                }
                self.weigh(piece, old, &mut new, ones << shift);
                if new.touch.is_sum() && old.touch.is_store() && old.work == new.work {
                    start_value = Some(*old);
                } else if self.now.site.acquires {
                    self.clocks.notice(self.now, old);
                }
                is_agreed &= new.touch == Touch::Agreed;
                *old = new;
            }
            if !is_agreed {
                for old in page.reads.over(&piece.bytes()) {
                    self.compare(piece, old);
                    old.fellow_reader().inspect(|fellow| self.compare(piece, fellow));
                }
            }
            // The store that a sum starts from must come before all of its terms, so it is kept in the place of a read.
            if let Some(store) = start_value {
                page.reads.fill(&piece.bytes(), store);
            }
        }
    }

    /// Compares a write with the one before. `mask` picks the bits of their values that they have in common.
    #[inline]
    fn weigh(&mut self, piece: ShadowPiece, old: &Stamp, new: &mut Stamp, mask: u32) {
        let is_fellow_lane = (old.work, old.wave, old.time) == (new.work, new.wave, new.time);
        let is_same = old.work == new.work && old.value & mask == new.value;
        match (old.touch, new.touch) {
            (Touch::Agreed, Touch::Store) if is_same => new.touch = Touch::Agreed,
            (Touch::Store, Touch::Store) if is_same && !self.follows(old) => new.touch = Touch::Agreed,
            (Touch::Store | Touch::Agreed, Touch::Store) if is_fellow_lane && !is_same => {
                self.rival.get_or_insert((piece.lane.into(), *old));
            }
            _ => self.compare(piece, old),
        }
    }

    #[cold]
    fn report(&self, region: &Region, address: u64, lane: usize, rival: Stamp) {
        let (now, touch) = (self.now, self.stamp.touch);
        let site = || now.site(touch.participle(), lane);
        if rival.work != now.run.work {
            return now.run.watcher.report_stream_race(region, address, [self.stamp, rival], site);
        }
        let kind = if matches!(region.nature, Nature::Lds) { Kind::LdsRace } else { Kind::GlobalRace };
        now.run.watcher.findings.report(kind, (now.key(), rival.offset), || {
            let (other, remedy) = match rival.wave {
                wave if wave == now.wave_number => {
                    ("thread", "They are in one warp, and store different values at once")
                }
                wave if wave / WAVES == now.wave_number / WAVES => ("warp", "No __syncthreads() separates them"),
                _ => ("block", "Only a __threadfence() with an atomic operation could order them"),
            };
            let (new, old, place) = (touch.noun(), rival.touch.noun(), region.locate(address));
            let message = format!("One {other}'s {new} races with another {other}'s {old} at {place}. {remedy}.");
            let action = format!("{} before", rival.touch.participle());
            let earlier = now.run.outline.site(&action, &rival.position(), rival.lane.into());
            (message, [site(), earlier].into_iter().chain(region.history()).collect())
        });
    }
}
