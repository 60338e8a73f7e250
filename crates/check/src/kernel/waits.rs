//! Registers that are read before the wait for their load. Here a load is done at once; on a GPU it is not.

use device::{ObservedAccess, Operation, Segment};
use isa::{Counter, Part, Register, WaitLimits};
use report::Kind;
use semantics::facts::Timing;
use smallvec::SmallVec;

use super::moment::{Moment, first_lane};
use crate::code::{CodeSite, Sketch};
use crate::launch::WavePosition;

const COUNTERS: usize = Counter::ALL.len();
/// No more loads than a wave has registers can matter, so the list is pruned when it grows longer.
const MOST_LOADS: usize = 1024;

/// What one wave has under way.
#[derive(Default)]
pub struct Scoreboard {
    /// For each counter: how many operations have begun, and how many of those are known to have ended.
    begun: [u64; COUNTERS],
    ended: [u64; COUNTERS],
    loads: SmallVec<[Load; 8]>,
    /// The registers in `loads`.
    pending: Sketch,
    last_store: Option<(Counter, u64)>,
}

#[derive(Clone, Copy)]
struct Load {
    register: Register,
    counter: Counter,
    /// How many its counter had counted with it.
    number: u64,
    lanes: u64,
    offset: u32,
}

impl Scoreboard {
    /// Whether the instruction names a register that may still be loading.
    #[inline]
    pub fn concerns(&self, site: &CodeSite) -> bool {
        self.pending.meets(site.named)
    }

    #[inline]
    pub fn step(&mut self, now: Moment<'_>) {
        if self.concerns(now.site) {
            self.use_early(now);
        }
        match now.site.facts().timing {
            Timing::Prompt => {}
            Timing::Waits(limits) => self.wait(limits),
            Timing::Counts { counter, capacity, is_flat } => {
                let number = self.count(counter, capacity);
                if is_flat {
                    self.count(Counter::Lds, u8::MAX);
                }
                let lanes = if now.site.is_scalar { u64::MAX } else { now.wave.exec };
                // A load into half of a register leaves the other half usable.
                for &register in now.site.writes.iter().filter(|_| now.site.loaded_part == Part::Dword) {
                    self.pending.add(register);
                    self.loads.push(Load { register, counter, number, lanes, offset: now.site.offset });
                }
            }
        }
    }

    /// Comes after [`Self::step`], when the instruction's segment is known.
    #[inline]
    pub fn note_access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        let Timing::Counts { counter, is_flat, .. } = now.site.facts().timing else { return };
        if is_flat && access.segment == Segment::Lds {
            let number = self.begun[Counter::Lds as usize];
            let own = self.loads.iter_mut().rev().take(now.site.writes.len()).filter(|it| it.offset == now.site.offset);
            own.for_each(|load| (load.counter, load.number) = (Counter::Lds, number));
        }
        if access.segment == Segment::Global && access.operation != Operation::Load && now.site.writes.is_empty() {
            self.last_store = Some((counter, self.begun[counter as usize]));
        }
    }

    /// Whether all its stores to global memory have been waited for, as a fence does.
    pub fn have_stores_landed(&self) -> bool {
        self.last_store.is_none_or(|(counter, number)| number <= self.ended[counter as usize])
    }

    fn count(&mut self, counter: Counter, capacity: u8) -> u64 {
        let index = counter as usize;
        self.begun[index] += 1;
        self.ended[index] = self.ended[index].max(self.begun[index].saturating_sub(capacity.into()));
        if self.loads.len() >= MOST_LOADS {
            self.forget_ended();
        }
        self.begun[index]
    }

    fn wait(&mut self, limits: WaitLimits) {
        for counter in Counter::ALL {
            // Scalar loads end in any order, so only a wait for all of them is one for any.
            if let Some(limit) = limits.on(counter).filter(|&limit| limit == 0 || counter != Counter::Scalar) {
                let index = counter as usize;
                self.ended[index] = self.ended[index].max(self.begun[index].saturating_sub(limit.into()));
            }
        }
        self.forget_ended();
    }

    fn forget_ended(&mut self) {
        self.loads.retain(|load| load.lanes != 0 && load.number > self.ended[load.counter as usize]);
        self.pending = self.loads.iter().map(|load| load.register).collect();
    }

    /// Reports a read. A register that is overwritten no longer depends on its load.
    fn use_early(&mut self, now: Moment<'_>) {
        self.forget_ended();
        let lanes = if now.site.is_scalar { u64::MAX } else { now.wave.exec };
        let early = self.loads.iter().find(|load| load.lanes & lanes != 0 && now.site.reads.contains(&load.register));
        if let Some(load) = early {
            now.run.watcher.findings.report(Kind::MissingWaitcnt, now.key(), || {
                let (kernel, lane) = (&now.run.outline.kernel, now.lane_for(first_lane(load.lanes & lanes)));
                let [reader, loader] = [now.site.offset, load.offset].map(|offset| kernel.disassembly(offset));
                let message =
                    format!("`{reader}` reads {} before the s_waitcnt for `{loader}`, which loads it.", load.register);
                let place = WavePosition { offset: load.offset, ..now.place() };
                (message, vec![now.site("read", lane), now.run.outline.site("loaded", &place, lane)])
            });
        }
        self.loads
            .iter_mut()
            .filter(|load| now.site.writes.contains(&load.register))
            .for_each(|load| load.lanes &= !lanes);
    }
}
