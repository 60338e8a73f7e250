//! Which of a launch's accesses are sure to come before a wave's next one.
//!
//! A wave's own do, and those of its workgroup before the last barrier. Any other must have been *released*: a fence
//! followed it, and then an atomic or a store that another wave's acquire load finds. And the wave must have *acquired*
//! since, by such a load or by an atomic that returns a value. The two need not use the same address, which keeps the
//! cost constant for each access, and errs only towards silence.
//!
//! A load may still be served from a stale cache, unless the workgroup has had a fence after it acquired.

use device::{ObservedAccess, Operation, Segment};
use smallvec::SmallVec;

use super::moment::Moment;
use crate::launch::WAVES;
use crate::memory::Stamp;
use crate::order::WorkId;
use crate::touch::Touch;

/// The clocks of one workgroup's waves.
pub struct Clocks {
    /// Counts its accesses.
    time: u32,
    last_barrier: u32,
    waves: SmallVec<[WaveClock; 8]>,
    /// The workgroup has acquired from this work in other streams.
    acquired_work: Vec<WorkId>,
    /// How many of the launch's releases it had acquired at its last fence.
    fenced_in_launch: Option<u64>,
    /// Whether the current access is one that other workgroups can synchronise with.
    reaches_far: bool,
    has_acquired: bool,
}

#[derive(Clone, Copy, Default)]
struct WaveClock {
    /// Its stores before this time are known to have landed.
    fenced: u32,
    /// When it last did anything that could release its reads.
    last_write: u32,
    /// Within the workgroup, where memory keeps its order with no fence: what the wave has released, and when it
    /// last acquired.
    released: u32,
    acquired: u32,
    /// How many of the launch's releases it has acquired.
    acquired_in_launch: Option<u64>,
}

/// Settles most comparisons with little work.
#[derive(Clone, Copy)]
pub struct Horizon {
    work: WorkId,
    floor: WorkId,
    wave: u32,
    last_barrier: u32,
}

impl Horizon {
    /// Whether streams, barriers or the wave's own order put `old` before the current access.
    #[inline(always)]
    pub fn covers(self, old: &Stamp) -> bool {
        let has_met = ((old.wave ^ self.wave) < WAVES) & (old.time < self.last_barrier);
        (old.work < self.floor) & (old.work != self.work)
            | (old.touch == Touch::None)
            | (old.work == self.work) & ((old.wave == self.wave) | has_met)
    }
}

impl Clocks {
    pub fn new(waves: usize) -> Self {
        let waves = SmallVec::from_elem(WaveClock::default(), waves);
        Self {
            time: 0,
            last_barrier: 0,
            waves,
            acquired_work: Vec::new(),
            fenced_in_launch: None,
            reaches_far: false,
            has_acquired: false,
        }
    }

    /// Comes before each access. `was_fenced` says that none of the wave's stores is under way.
    #[inline]
    pub fn tick(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, was_fenced: bool) {
        (self.time, self.reaches_far) =
            (self.time.saturating_add(1), access.segment == Segment::Global && !now.site.is_narrow);
        let clock = &mut self.waves[now.wave.index];
        if was_fenced {
            clock.fenced = self.time;
        }
        if access.operation != Operation::Load {
            clock.last_write = self.time;
        }
        // A volatile store to LDS releases nothing, unless another wave turns out to wait for it.
        let is_far_store = access.segment == Segment::Global && access.operation == Operation::Store;
        let releases = now.site.releases || now.site.moves_tile() && !is_far_store;
        if releases && (is_far_store || access.operation == Operation::Atomic) {
            clock.released = self.time.saturating_add(1);
            if self.reaches_far && now.run.watcher.looks_for_races() {
                now.run.releases.release(now.wave_number, clock.fenced, self.last_barrier.max(clock.acquired));
            }
        }
    }

    /// For the current access.
    #[inline]
    pub fn stamp(&self, now: Moment<'_>, touch: Touch, segment: Segment) -> Stamp {
        let clock = &self.waves[now.wave.index];
        let age = |then: u32| (self.time - then).try_into().unwrap_or(u8::MAX);
        Stamp {
            wave: now.wave_number,
            time: self.time,
            offset: now.site.offset,
            is_narrow: now.site.is_narrow && segment == Segment::Global,
            unfenced_for: age(clock.fenced),
            unmet_for: age(self.last_barrier.max(clock.acquired)),
            ..Stamp::of_work(now.run.work, touch)
        }
    }

    /// The wave has found `flag` with an instruction that acquires. A plain store turns out to have been an atomic one.
    pub fn notice(&mut self, now: Moment<'_>, flag: &mut Stamp) {
        if flag.touch == Touch::None || self.precedes(now, flag) && flag.work != now.run.work {
            return;
        }
        if flag.work != now.run.work {
            self.acquired_work.extend(Some(flag.work).filter(|work| !self.acquired_work.contains(work)));
        } else if matches!(flag.touch, Touch::Store | Touch::Agreed) && flag.wave != now.wave_number {
            flag.touch = Touch::Signal;
            let [own, shared] = [flag.unfenced_for, flag.unmet_for].map(|age| flag.time - u32::from(age));
            if self.reaches_far {
                now.run.releases.release(flag.wave, own, shared);
            }
            if let Some(writer) = self.waves.get_mut((flag.wave % WAVES) as usize).filter(|_| is_near(now, flag)) {
                writer.released = writer.released.max(flag.time.saturating_add(1));
            }
        }
    }

    /// Comes after an instruction that acquires.
    pub fn acquire(&mut self, now: Moment<'_>) {
        if now.site.acquires {
            self.has_acquired = true;
            let own = self.reaches_far.then(|| now.run.releases.count());
            let acquired_in_launch = own.max(self.acquired_by_any());
            let clock = &mut self.waves[now.wave.index];
            (clock.acquired, clock.acquired_in_launch) = (self.time, acquired_in_launch);
        }
    }

    fn acquired_by_any(&self) -> Option<u64> {
        self.waves.iter().filter_map(|wave| wave.acquired_in_launch).max()
    }

    /// At the part of a fence that acquires. The waves of a workgroup share their cache.
    pub fn invalidate(&mut self, now: Moment<'_>) {
        self.fenced_in_launch = self.fenced_in_launch.max(self.waves[now.wave.index].acquired_in_launch);
    }

    /// For a store of another workgroup that precedes: whether an ordinary load is sure to see it.
    pub fn has_fenced_since(&self, now: Moment<'_>, old: &Stamp) -> bool {
        // HIP's barrier for a whole grid has its only fence before it.
        let is_excused = now.run.is_cooperative || self.time == u32::MAX;
        is_excused || self.fenced_in_launch.is_some_and(|count| now.run.releases.cover(old, count))
    }

    /// At a barrier.
    pub fn meet(&mut self) {
        self.time = self.time.saturating_add(1);
        self.last_barrier = self.time;
        let acquired = self.acquired_by_any();
        self.waves.iter_mut().for_each(|wave| wave.acquired_in_launch = acquired);
    }

    /// At the hardware's barrier for a whole grid.
    #[cold]
    pub fn meet_grid(&mut self, now: Moment<'_>) {
        now.run.releases.release(now.wave_number, self.time.saturating_add(1), self.last_barrier);
        let clock = &mut self.waves[now.wave.index];
        (clock.acquired_in_launch, clock.last_write) = (Some(u64::MAX), self.time);
        (self.fenced_in_launch, self.has_acquired) = (Some(u64::MAX), true);
    }

    /// At the signal for a named barrier, or for a cluster's.
    #[cold]
    pub fn signal(&mut self, now: Moment<'_>, is_of_cluster: bool) {
        self.time = self.time.saturating_add(1);
        let clock = &mut self.waves[now.wave.index];
        (clock.released, clock.last_write) = (self.time, self.time);
        if is_of_cluster {
            now.run.releases.release(now.wave_number, self.time, self.last_barrier.max(clock.acquired));
        }
    }

    /// Each time that a wave looks whether such a barrier has opened.
    #[cold]
    pub fn await_signals(&mut self, now: Moment<'_>, is_of_cluster: bool) {
        (self.time, self.has_acquired) = (self.time.saturating_add(1), true);
        let acquired_in_launch = is_of_cluster.then(|| now.run.releases.count()).max(self.acquired_by_any());
        let clock = &mut self.waves[now.wave.index];
        (clock.acquired, clock.acquired_in_launch) = (self.time, acquired_in_launch);
        if is_of_cluster {
            self.invalidate(now);
        }
    }

    #[inline]
    pub fn horizon(&self, now: Moment<'_>) -> Horizon {
        Horizon { work: now.run.work, floor: now.run.floor, wave: now.wave_number, last_barrier: self.last_barrier }
    }

    /// See [`Reader::quiet_since`](crate::memory::Reader::quiet_since).
    #[inline]
    pub fn quiet_since(&self, now: Moment<'_>) -> u32 {
        self.last_barrier.max(self.waves[now.wave.index].last_write.saturating_add(1))
    }

    /// Whether anything but barriers may order the workgroup's accesses after others of its launch.
    #[inline]
    pub fn has_signals(&self) -> bool {
        self.has_acquired || self.time == u32::MAX
    }

    /// Whether `old` is sure to come before the wave's current access.
    pub fn precedes(&self, now: Moment<'_>, old: &Stamp) -> bool {
        self.horizon(now).covers(old)
            || if old.work == now.run.work {
                self.has_acquired(now, old)
            } else {
                self.is_ordered_by_streams(now, old.work)
            }
    }

    fn is_ordered_by_streams(&self, now: Moment<'_>, work: WorkId) -> bool {
        let order = &now.run.watcher.order;
        order.are_ordered(work, now.run.work)
            || self.acquired_work.iter().any(|&acquired| order.precedes(work, acquired))
    }

    #[inline]
    fn has_acquired(&self, now: Moment<'_>, old: &Stamp) -> bool {
        let clock = &self.waves[now.wave.index];
        let writer = self.waves.get((old.wave % WAVES) as usize).filter(|_| is_near(now, old));
        writer.is_some_and(|writer| old.time < writer.released.min(clock.acquired))
            || clock.acquired_in_launch.is_some_and(|count| old.touch.is_atomic() || now.run.releases.cover(old, count))
            // The workgroup has outrun its clock.
            || self.time == u32::MAX
    }
}

/// For a stamp of the same launch: whether it is of the same workgroup.
#[inline]
pub fn is_near(now: Moment<'_>, old: &Stamp) -> bool {
    old.wave / WAVES == now.wave_number / WAVES
}
