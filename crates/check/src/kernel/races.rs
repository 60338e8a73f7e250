//! Comparing an access with the stamps that it meets, and leaving its own.

use std::ops::Range;

use device::{MemoryAccess, Operation, Segment, lanes_of};
use report::Kind;

use super::garbage::GarbageData;
use super::happens_before::Clocks;
use super::{Moment, Place, WAVES, first_lane};
use crate::memory::{Nature, Page, Region, Stamp, Touch};

/// Corrects the instruction's own [`Touch`] by what this access does.
pub fn touch_of(now: Moment<'_>, access: &MemoryAccess<'_>) -> Touch {
    let first = first_lane(access.lanes);
    let is_uniform = || lanes_of(access.lanes).all(|lane| access.addresses[lane] == access.addresses[first]);
    let is_zero =
        || lanes_of(access.lanes).all(|lane| access.data[..access.bytes as usize / 4].iter().all(|it| it[lane] == 0));
    match (access.operation, now.site.touch) {
        // A volatile array in LDS is how a wave's lanes exchange values. It is no flag.
        (Operation::Load, Touch::Peek) if access.segment == Segment::Global || now.site.polls || is_uniform() => {
            Touch::Peek
        }
        (Operation::Load, _) => Touch::Read,
        (Operation::Store, Touch::Signal) if access.segment == Segment::Global => Touch::Signal,
        (Operation::Store, _) => Touch::Store,
        // Adding nothing is a way to load.
        (Operation::Atomic, Touch::Accumulate) if now.site.listens && is_zero() => Touch::Signal,
        (Operation::Atomic, touch) => touch,
    }
}

/// Looks at who last wrote the bytes that a wave has listened to.
pub fn listen(now: Moment<'_>, clocks: &mut Clocks, region: &Region, offsets: Range<u64>) {
    region.shadow.visit([((), offsets)], |(), page, bytes, _| {
        page.writes.exactly(&bytes, 0).0.iter_mut().for_each(|flag| clocks.notice(now, flag));
    });
}

/// Lanes, by what was last written where they access.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Some byte has had no write, or one of garbage.
    pub garbage: u64,
    /// Some byte has had another.
    pub sound: u64,
}

/// One access on its way over the shadow.
pub struct Visit<'a> {
    now: Moment<'a>,
    clocks: &'a mut Clocks,
    stamp: Stamp,
    garbage: GarbageData,
    /// The last stamp that was asked about, and whether it precedes. Neighbours mostly have the same.
    verdict: ((u32, u32, u32), bool),
    seen: Seen,
    /// The first lane to race, and what with.
    rival: Option<(usize, Stamp)>,
}

impl<'a> Visit<'a> {
    pub fn new(now: Moment<'a>, clocks: &'a mut Clocks, touch: Touch, garbage: GarbageData) -> Self {
        let stamp = clocks.stamp(now, touch);
        Self { now, clocks, stamp, garbage, verdict: ((0, 0, 0), true), seen: Seen::default(), rival: None }
    }

    pub fn over(mut self, region: &Region, access: &MemoryAccess<'_>) -> Seen {
        let spans =
            lanes_of(access.lanes).map(|lane| (lane, region.offsets(access.addresses[lane], access.bytes.into())));
        if access.operation == Operation::Load {
            let leaves_stamp = self.stamp.touch == Touch::Read && self.now.run.watcher.looks_for_races();
            region.shadow.visit(spans, |lane, page, bytes, _| self.load(lane, page, bytes, leaves_stamp));
        } else {
            region.shadow.visit(spans, |lane, page, bytes, before| {
                let data = access.data.iter().rev().fold(0, |data, dword| data << 32 | u128::from(dword[lane]));
                self.write(lane, page, bytes, data, before as usize);
            });
        }
        if let Some((lane, rival)) = self.rival {
            self.report(region, access.addresses[lane], lane, rival);
        }
        self.seen
    }

    #[inline]
    fn follows(&mut self, old: &Stamp) -> bool {
        let key = (old.work, old.wave, old.time);
        if self.verdict.0 != key {
            self.verdict = (key, self.clocks.precedes(self.now, old));
        }
        self.verdict.1
    }

    #[inline]
    fn compare(&mut self, lane: usize, old: &Stamp) {
        if !self.follows(old) && !self.stamp.touch.goes_with(old.touch) {
            self.rival.get_or_insert((lane, *old));
        }
    }

    #[inline]
    fn see(&mut self, lane: usize, old: &Stamp) {
        *if old.leaves_garbage() { &mut self.seen.garbage } else { &mut self.seen.sound } |= 1 << lane;
    }

    #[inline]
    fn load(&mut self, lane: usize, page: &mut Page, bytes: Range<usize>, leaves_stamp: bool) {
        for old in page.writes.over(&bytes) {
            self.see(lane, old);
            self.compare(lane, old);
        }
        if leaves_stamp {
            // Of two reads with no order, the earlier stays: a later write by this wave still races with it.
            for old in page.reads.exactly(&bytes, 0).0 {
                if self.follows(old) {
                    *old = Stamp { lane: self.now.lane_for(lane) as u8, ..self.stamp };
                }
            }
        }
    }

    /// `bytes` follow `before` others of the lane's `data`.
    #[inline]
    fn write(&mut self, lane: usize, page: &mut Page, bytes: Range<usize>, data: u128, before: usize) {
        let (stamps, width) = page.writes.exactly(&bytes, 4);
        let (mut is_agreed, mut start_value) = (true, None);
        for (index, old) in stamps.iter_mut().enumerate() {
            let (position, shift) = (before + index * width, (bytes.start + index * width) % 4 * 8);
            let mask = u32::MAX >> (32 - 8 * width) << shift;
            let mut new =
                Stamp { lane: lane as u8, value: ((data >> (8 * position)) as u32) << shift & mask, ..self.stamp };
            if let Some(origin) = self.garbage.origin(position / 4, lane) {
                (new.touch, new.value) = (Touch::Garbage, origin);
            }
            self.see(lane, old);
            let is_fellow_lane = (old.work, old.wave, old.time) == (new.work, new.wave, new.time);
            let is_same = old.work == new.work && old.value & mask == new.value;
            match (old.touch, new.touch) {
                (Touch::Agreed, Touch::Store) if is_same => new.touch = Touch::Agreed,
                (Touch::Store, Touch::Store) if is_same && !self.follows(old) => new.touch = Touch::Agreed,
                (Touch::Store | Touch::Agreed, Touch::Store) if is_fellow_lane && !is_same => {
                    self.rival.get_or_insert((lane, *old));
                }
                _ => self.compare(lane, old),
            }
            if new.touch.is_sum() && old.touch.is_store() && old.work == new.work {
                start_value = Some(*old);
            } else if self.now.site.listens {
                self.clocks.notice(self.now, old);
            }
            is_agreed &= new.touch == Touch::Agreed;
            *old = new;
        }
        if !is_agreed {
            page.reads.over(&bytes).iter().for_each(|old| self.compare(lane, old));
        }
        // The store that a sum starts from must come before all of its terms, so it is kept in the place of a read.
        if let Some(store) = start_value {
            page.reads.fill(&bytes, store);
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
        now.run.watcher.report(kind, (now.key(), rival.offset), || {
            let (other, remedy) = match rival.wave {
                wave if wave == now.wave_number => ("lane", "The two store different values at once"),
                wave if wave / WAVES == now.wave_number / WAVES => ("wave", "No barrier lies between them"),
                _ => ("block", "No fence and atomic order them"),
            };
            let (new, old, place) = (touch.noun(), rival.touch.noun(), region.locate(address));
            let message = format!("One {other}'s {new} races with another's {old} at {place}. {remedy}.");
            let action = format!("{} before", rival.touch.participle());
            let earlier = now.run.outline.site(&action, &Place::of(&rival), rival.lane.into());
            (message, [site(), earlier].into_iter().chain(region.history()).collect())
        });
    }
}
