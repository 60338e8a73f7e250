//! Poison: values that come from uninitialised memory, from the load that finds them to the instruction that uses them.
//!
//! Loading poison is no bug: compilers and libraries do it all the time, and drop what they get. It is reported, at
//! the load, once it decides a branch, forms an address or leaves for global memory. Padding may be copied there too.
//!
//! What a shuffle takes from a lane that is not there, and what a library reads beyond LDS, are followed in the same way.

mod registers;
mod shuffles;
mod taint;

use device::{ObservedAccess, Operation, Segment, lanes_of};
use isa::Inst;
use report::Kind;
use rustc_hash::FxHashMap;

use self::registers::Registers;
use self::taint::{PoisonOrigin, Taint};
use super::moment::{Moment, first_lane, lanes_where};
use crate::code::Sketch;
use crate::launch::WavePosition;
use crate::memory::Region;
use crate::touch::Touch;
use crate::watcher::Watcher;

/// Poison is taken for padding if it follows initialised bytes within so many. Rows of pitched memory have up to 255.
const GLOBAL_PADDING: u64 = 256;
const LDS_PADDING: u64 = 16;

/// The last time that an instruction of a wave loaded poison.
struct Source {
    kind: Kind,
    place: WavePosition,
    segment: Segment,
    /// By lane. For a shuffle, they are the lanes that were named.
    addresses: Vec<(usize, u64)>,
}

/// Lanes, by what was last written where they access.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Some byte has had no write, or one of poison.
    pub poison: u64,
    /// Some byte has had another.
    pub initialised: u64,
}

impl Seen {
    /// For a region whose contents say what has been written.
    pub fn in_filled(region: &Region, access: &ObservedAccess<'_>) -> Self {
        let dwords = |lane: usize| {
            region.unwritten_dwords(access.addresses[lane]..access.addresses[lane] + u64::from(access.bytes))
        };
        let poison = lanes_where(access.lanes, |lane| dwords(lane).any(|is_unwritten| is_unwritten));
        Self { poison, initialised: lanes_where(poison, |lane| dwords(lane).any(|is_unwritten| !is_unwritten)) }
    }
}

/// The poison in each dword that an access stores.
#[derive(Clone, Copy, Default)]
pub struct PoisonData([Taint; 4]);

impl PoisonData {
    pub const NONE: Self = Self([Taint { bits: 0, origin: PoisonOrigin(0) }; 4]);

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|taint| taint.bits == 0)
    }

    /// As a stamp keeps it.
    #[inline]
    pub fn origin(&self, dword: usize, lane: usize) -> Option<u32> {
        self.0.get(dword).filter(|taint| taint.bits >> lane & 1 != 0).map(|taint| taint.origin.0)
    }
}

/// The poison in one workgroup's waves.
#[derive(Default)]
pub struct Poison {
    sources: Vec<Source>,
    waves: Vec<Wave>,
}

#[derive(Default)]
struct Wave {
    registers: Registers,
    /// By dword.
    scratch: FxHashMap<u64, Taint>,
}

impl Poison {
    pub fn begin(&mut self, waves: usize) {
        if !self.sources.is_empty() {
            *self = Self::default();
        }
        self.waves.resize_with(waves, Wave::default);
    }

    /// Those of a wave that hold poison, if any do.
    #[inline]
    pub fn registers(&self, wave: usize) -> Option<&Sketch> {
        if self.sources.is_empty() { None } else { self.waves[wave].registers.tainted() }
    }

    #[inline(always)]
    pub fn step(&mut self, now: Moment<'_>, inst: &Inst) {
        if !self.sources.is_empty()
            && let registers = &mut self.waves[now.wave.index].registers
            && registers.are_concerned(now.site)
            && let Some((taint, purpose)) = registers.step(now, inst)
        {
            self.report(now, taint, purpose);
        }
    }

    /// What a store or an atomic takes from the registers.
    #[inline]
    fn written(&self, now: Moment<'_>, access: &ObservedAccess<'_>) -> [Taint; 4] {
        let (registers, mut taints) = (&self.waves[now.wave.index].registers, [Taint::default(); 4]);
        if access.operation != Operation::Load && !registers.is_clean() && !now.site.is_scalar {
            let data = now.site.data_of(access).iter().map(|&register| registers.get(register).within(access.lanes));
            taints.iter_mut().zip(data).for_each(|(taint, found)| *taint = found);
        }
        taints
    }

    #[inline(never)]
    pub fn check_written(&self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        for taint in self.written(now, access).into_iter().filter(|taint| taint.bits != 0) {
            if access.operation == Operation::Atomic {
                self.report(now, taint, "is an operand of an atomic operation");
            } else if access.segment == Segment::Global && !taint.origin.is_padding() {
                self.report(now, taint, "is stored to global memory");
            }
        }
    }

    /// Gives the part of a store that stays poison in memory. What has been reported does not, so that one bug
    /// makes one finding.
    #[inline]
    pub fn in_data(&self, now: Moment<'_>, access: &ObservedAccess<'_>) -> PoisonData {
        let stays = |taint: &Taint| access.segment == Segment::Lds || taint.origin.is_padding();
        let is_store = access.operation == Operation::Store;
        PoisonData(
            self.written(now, access).map(|taint| if is_store && stays(&taint) { taint } else { Taint::default() }),
        )
    }

    /// The stack itself counts as initialised, but it hands back the poison that is put on it.
    #[inline(always)]
    pub fn through_scratch(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        if !self.sources.is_empty() {
            self.move_on_stack(now, access);
        }
    }

    #[inline(never)]
    fn move_on_stack(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        let (written, wave) = (self.written(now, access), &mut self.waves[now.wave.index]);
        if wave.scratch.is_empty() && written.iter().all(|taint| taint.bits == 0) {
            return;
        }
        for lane in lanes_of(access.lanes) {
            let (dwords, bit) = (access.addresses[lane] / 4.., 1 << lane);
            for ((dword, &register), taint) in dwords.zip(now.site.data_of(access)).zip(written) {
                let kept = wave.scratch.remove(&dword).unwrap_or_default();
                let kept = match access.operation {
                    Operation::Load => {
                        wave.registers.load(now, register, kept.within(bit));
                        kept
                    }
                    // The rest of the dword may be initialised.
                    _ if access.bytes < 4 => kept.within(!bit),
                    _ => kept.within(!bit).or(taint.within(bit)),
                };
                if kept.bits != 0 {
                    wave.scratch.insert(dword, kept);
                }
            }
        }
    }

    /// For a scalar load of which only `room` bytes lie in its region.
    #[cold]
    pub fn beyond_end(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, room: u64) {
        let inside = room.div_ceil(4);
        let index = self.note_source(now, Kind::OutOfBounds, access, 1, 4 * inside);
        for &register in now.site.data_of(access).iter().skip(inside as usize) {
            self.waves[now.wave.index].registers.load(
                now,
                register,
                Taint { bits: 1, origin: PoisonOrigin::new(index, false) },
            );
        }
    }

    /// For lanes that read beyond LDS, in code without line information. They get zeroes, and Tensile's kernels read
    /// far beyond for that very purpose. Others let idle threads read a little too far, and drop what they get.
    #[cold]
    pub fn beyond_lds(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        const FAR: i32 = 1 << 20;
        let bits = lanes_where(access.lanes, |lane| (access.addresses[lane] as i32) < FAR);
        let registers = now.site.data_of(access).iter().filter(|_| bits != 0);
        for (&register, start) in registers.zip((0..).step_by(4)) {
            let bits = lanes_where(bits, |lane| access.addresses[lane] + start >= now.run.lds_bytes.into());
            if bits != 0 {
                let index = self.note_source(now, Kind::OutOfBounds, access, bits, start);
                self.waves[now.wave.index].registers.load(
                    now,
                    register,
                    Taint { bits, origin: PoisonOrigin::new(index, false) },
                );
            }
        }
    }

    /// For a load or an atomic that has met poison. A dword counts as initialised if any of its bytes is.
    #[cold]
    pub fn found(&mut self, now: Moment<'_>, region: &Region, access: &ObservedAccess<'_>, seen: Seen) {
        if access.operation != Operation::Load {
            let bits = seen.poison & !seen.initialised;
            if bits != 0 && now.site.builds_on_memory {
                let index = self.note_source(now, Kind::UninitialisedRead, access, bits, 0);
                self.report(
                    now,
                    Taint { bits, origin: PoisonOrigin::new(index, false) },
                    "an atomic operation updates",
                );
            }
            return;
        }
        let is_padding = is_padding(region, access, seen);
        for (start, &register) in (0..).step_by(4).zip(now.site.data_of(access)) {
            let (mut passed_on, length) = (Taint::default(), (u64::from(access.bytes) - start).min(4));
            let fresh = lanes_where(seen.poison, |lane| {
                let Some(stamp) = region.poison_in(access.addresses[lane] + start, length) else {
                    return false;
                };
                let has_origin = access.segment == Segment::Lds && stamp.touch == Touch::Poison;
                if has_origin {
                    passed_on = passed_on.or(Taint { bits: 1 << lane, origin: PoisonOrigin(stamp.extra) });
                }
                !has_origin
            });
            if fresh != 0 {
                let index = self.note_source(now, Kind::UninitialisedRead, access, fresh, start);
                passed_on = passed_on.or(Taint { bits: fresh, origin: PoisonOrigin::new(index, is_padding) });
            }
            self.waves[now.wave.index].registers.load(now, register, passed_on);
        }
    }

    /// The poison lies `start` bytes into each of these lanes' access.
    fn note_source(
        &mut self,
        now: Moment<'_>,
        kind: Kind,
        access: &ObservedAccess<'_>,
        lanes: u64,
        start: u64,
    ) -> usize {
        let addresses = lanes_of(lanes).map(|lane| (now.lane_for(lane), access.addresses[lane] + start)).collect();
        self.add_source(Source { kind, place: now.place(), segment: access.segment, addresses })
    }

    fn add_source(&mut self, source: Source) -> usize {
        let name = |it: &Source| (it.kind, it.place.wave, it.place.offset);
        let is_same = |old: &Source| name(old) == name(&source);
        let index = self.sources.iter().rposition(is_same).unwrap_or(self.sources.len());
        self.sources.splice(index..self.sources.len().min(index + 1), [source]);
        index
    }

    #[cold]
    fn report(&self, now: Moment<'_>, taint: Taint, purpose: &str) {
        let Source { kind, place, segment, addresses } = &self.sources[taint.origin.index()];
        let describe = || {
            let user = first_lane(taint.bits);
            let &(lane, address) = addresses.iter().find(|(lane, _)| *lane == user).unwrap_or(&addresses[0]);
            let action = if *kind == Kind::AbsentLane { "shuffled" } else { "read" };
            let mut sites = vec![now.run.outline.site(action, place, lane), now.site("used", user)];
            sites.dedup_by_key(|site| site.stack.culprit().map(|frame| frame.place()));
            if *kind == Kind::AbsentLane {
                return (shuffles::explain(lane, address as usize, now.wave.lanes, purpose), sites);
            }
            let Watcher { regions, heap, .. } = now.run.watcher;
            let region = match segment {
                Segment::Lds => Some(Region::lds(now.run.lds_bytes).into()),
                _ => heap.containing(address).or_else(|| regions.nearest(address).map(|(region, _)| region)),
            };
            let at = region.as_ref().map_or_else(|| format!("{address:#x}"), |region| now.run.locate(region, address));
            let problem = if *kind == Kind::OutOfBounds { "out of bounds" } else { "of uninitialised memory" };
            sites.extend(region.iter().flat_map(|region| region.history()));
            (format!("A read {problem}, at {at}, gives a value that {purpose}."), sites)
        };
        match kind {
            Kind::UninitialisedRead => now.run.report_uninitialised(now.run.key(place), place.offset, describe),
            _ => now.run.report(*kind, now.run.key(place), describe),
        }
    }
}

/// Whether the poison that a load has met looks like the gaps within or behind initialised data.
fn is_padding(region: &Region, access: &ObservedAccess<'_>, seen: Seen) -> bool {
    let mut addresses = lanes_of(seen.poison & !seen.initialised).map(|lane| access.addresses[lane]);
    let follows_data = |address: u64, distance: u64| {
        let start = address.saturating_sub(distance).max(region.addresses.start);
        start < address && region.poison_in(start, address - start).is_none()
    };
    if access.segment == Segment::Global {
        return addresses.all(|address| follows_data(address, GLOBAL_PADDING));
    }
    // In LDS only a structure has padding, and then every lane finds its own.
    let is_member = seen.poison == access.lanes && addresses.clone().min() != addresses.clone().max();
    addresses.all(|address| is_member && follows_data(address, LDS_PADDING))
}
