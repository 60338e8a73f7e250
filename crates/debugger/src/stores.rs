//! Who has written where, for `who-wrote` and the watchpoints.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use device::{ObservedAccess, Segment, WaveState, lanes_of};
use evaluator::{LaunchFacts, Thread, segment_of};
use host::alias;

/// A log that grows larger loses its older half.
const MOST_BYTES: usize = 128 << 20;
const MOST_DEEDS: usize = 4096;

/// One instruction's store or atomic.
#[derive(Clone)]
pub struct Store {
    pub time: Instant,
    pub block: [u32; 3],
    pub wave: u8,
    pub segment: Segment,
    /// For each lane.
    pub bytes: u16,
    pub lanes: u64,
    addresses: Addresses,
    /// The instruction, and the innermost calls that lead to it. The rest are 0.
    pub site: [u32; 4],
}

#[derive(Clone)]
enum Addresses {
    /// That of lane 0, and the step from each lane to the next.
    Strided(u64, u64),
    Each(Box<[u64]>),
}

/// Some bytes, as one thread addresses them.
#[derive(Clone)]
pub struct Span {
    pub segment: Segment,
    addresses: Range<u64>,
    /// For LDS, `None` stands for every block's.
    pub block: Option<[u32; 3]>,
    /// This matters only for scratch.
    pub wave: usize,
    lane: usize,
}

impl Span {
    pub fn new(flat: u64, bytes: u64, thread: &Thread<'_>) -> Self {
        let (segment, start) = segment_of(alias::resolve(flat));
        let block = (segment != Segment::Global).then_some(thread.block);
        Self {
            segment,
            addresses: start..start.saturating_add(bytes),
            block,
            wave: thread.wave.index,
            lane: thread.lane,
        }
    }

    fn overlaps(&self, start: u64, bytes: u64) -> bool {
        start < self.addresses.end && self.addresses.start < start.saturating_add(bytes)
    }
}

impl Store {
    pub fn new(access: &ObservedAccess<'_>, block: [u32; 3], wave: &WaveState<'_>, base: u64) -> Self {
        let (all, first) = (&access.addresses[..wave.lanes], access.lanes.trailing_zeros() as usize % wave.lanes);
        let has_next = access.lanes >> first & 2 != 0;
        let step = if has_next { all[first + 1].wrapping_sub(all[first]) } else { 0 };
        let start = all[first].wrapping_sub(step.wrapping_mul(first as u64));
        let is_strided =
            lanes_of(access.lanes).all(|lane| all[lane] == start.wrapping_add(step.wrapping_mul(lane as u64)));
        let mut places = [wave.pc].into_iter().chain(wave.callers.iter().rev().map(|caller| caller - 1));
        Self {
            time: Instant::now(),
            block,
            wave: wave.index as u8,
            segment: access.segment,
            bytes: access.bytes as u16,
            lanes: access.lanes,
            addresses: if is_strided { Addresses::Strided(start, step) } else { Addresses::Each(all.into()) },
            site: std::array::from_fn(|_| places.next().map_or(0, |pc| pc.wrapping_sub(base) as u32)),
        }
    }

    /// The debugger's own, which has no site.
    pub fn by_user(flat: u64, bytes: u16, thread: &Thread<'_>) -> Self {
        let ((segment, address), block, wave) = (segment_of(flat), thread.block, thread.wave.index as u8);
        let (lanes, addresses) = (1 << thread.lane, Addresses::Strided(address, 0));
        Self { time: Instant::now(), block, wave, segment, bytes, lanes, addresses, site: [0; _] }
    }

    /// Within its segment, and no alias.
    pub fn address(&self, lane: usize) -> u64 {
        alias::resolve(match &self.addresses {
            Addresses::Strided(start, step) => start.wrapping_add(step.wrapping_mul(lane as u64)),
            Addresses::Each(addresses) => addresses[lane],
        })
    }

    /// The last lane that writes some of a span.
    pub fn lane_in(&self, span: &Span) -> Option<usize> {
        let lanes = match span.segment {
            _ if span.segment != self.segment || span.block.is_some_and(|block| block != self.block) => 0,
            Segment::Scratch if span.wave != usize::from(self.wave) => 0,
            Segment::Scratch => self.lanes & 1 << span.lane,
            _ => self.lanes,
        };
        lanes_of(lanes).filter(|&lane| span.overlaps(self.address(lane), self.bytes.into())).last()
    }

    pub fn footprint(&self) -> usize {
        size_of::<Self>() + if let Addresses::Each(addresses) = &self.addresses { size_of_val(&**addresses) } else { 0 }
    }
}

#[derive(Default)]
pub struct StoreLog {
    stores: Vec<Store>,
    bytes: usize,
    /// Stores up to this time may be missing.
    pub horizon: Option<Instant>,
}

impl StoreLog {
    pub fn push(&mut self, store: Store) {
        self.bytes += store.footprint();
        self.stores.push(store);
        if self.bytes > MOST_BYTES {
            for store in self.stores.drain(..self.stores.len() / 2) {
                (self.bytes, self.horizon) = (self.bytes - store.footprint(), self.horizon.max(Some(store.time)));
            }
        }
    }

    /// Takes over those of a workgroup that has ended.
    pub fn absorb(&mut self, other: &mut Self, keeps: impl Fn(&Store) -> bool) {
        self.horizon = self.horizon.max(other.horizon);
        other.stores.drain(..).filter(|store| keeps(store)).for_each(|store| self.push(store));
    }

    /// The last store to a span before a time, with its lane.
    pub fn last(&self, span: &Span, before: Option<Instant>) -> Option<(Store, usize)> {
        let earlier = self.stores.iter().filter(|store| before.is_none_or(|before| store.time < before));
        let found = earlier.filter_map(|store| Some((store, store.lane_in(span)?))).max_by_key(|(store, _)| store.time);
        found.map(|(store, lane)| (store.clone(), lane))
    }
}

/// Something before the current launch that may have written global memory.
pub enum Deed {
    Launch(Arc<LaunchFacts>, StoreLog),
    /// Of a kernel with this name, which nobody watched.
    UnseenLaunch(String),
    /// With words that say what has become of the addresses.
    Host(Range<u64>, &'static str),
}

#[derive(Default)]
pub struct Deeds(VecDeque<Deed>);

/// What is known of the last write to some bytes.
pub enum Writer {
    Thread(Arc<LaunchFacts>, Store, usize),
    Host(&'static str),
    /// This kernel may have written them.
    Unseen(String),
    Forgotten,
    Nobody,
}

impl Deeds {
    pub fn push(&mut self, deed: Deed) {
        let is_launch = matches!(deed, Deed::Launch(..));
        // Nothing before a launch that was not seen can be an answer.
        if matches!(deed, Deed::UnseenLaunch(_)) {
            self.0.clear();
        }
        self.0.push_back(deed);
        let bytes = |deed: &Deed| if let Deed::Launch(_, log) = deed { log.bytes } else { 0 };
        let mut all = if is_launch { self.0.iter().map(bytes).sum() } else { 0 };
        while self.0.len() > MOST_DEEDS || all > MOST_BYTES {
            all = all.saturating_sub(self.0.pop_front().as_ref().map_or(0, bytes));
        }
    }

    pub fn last_writer(&self, span: &Span) -> Writer {
        let of_deed = |deed: &Deed| match deed {
            Deed::Launch(facts, log) => {
                match log.last(span, None).filter(|(store, _)| Some(store.time) > log.horizon) {
                    Some((store, lane)) => Some(Writer::Thread(facts.clone(), store, lane)),
                    None => log.horizon.map(|_| Writer::Forgotten),
                }
            }
            Deed::UnseenLaunch(kernel) => Some(Writer::Unseen(kernel.clone())),
            Deed::Host(range, words) => {
                span.overlaps(range.start, range.end - range.start).then_some(Writer::Host(words))
            }
        };
        self.0.iter().rev().find_map(of_deed).unwrap_or(Writer::Forgotten)
    }
}
