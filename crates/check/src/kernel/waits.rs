//! Registers that are read or overwritten before the wait for their load. Here a load is done at once; on a GPU it is not.

use std::collections::VecDeque;
use std::ops::Range;

use device::{ObservedAccess, Operation, Segment};
use isa::{Counter, Part, Register, WaitLimits};
use report::Kind;
use semantics::facts::Timing;
use semantics::trap_registers::TENSOR_BYTES;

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
    /// For each counter, in the order in which they end.
    loads: [VecDeque<Load>; COUNTERS],
    load_count: usize,
    /// Whether two of them may share a register.
    may_overlap: bool,
    /// The registers in `loads`.
    pending: Sketch,
    last_store: Option<Ticket>,
}

/// Names an operation by its counter, and by how many that had counted with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub Counter, u64);

struct Load {
    /// As a [`Sketch`] numbers them.
    registers: Range<u16>,
    ticket: Ticket,
    is_flat: bool,
    lanes: u64,
    offset: u32,
}

impl Scoreboard {
    pub fn clear(&mut self) {
        self.loads.iter_mut().for_each(VecDeque::clear);
        *self = Self { loads: std::mem::take(&mut self.loads), ..Self::default() };
    }

    /// The registers that may still be loading, if there are any.
    #[inline]
    pub fn pending(&self) -> Option<&Sketch> {
        (self.load_count > 0).then_some(&self.pending)
    }

    #[inline(always)]
    pub fn step(&mut self, now: Moment<'_>) {
        let timing = now.site.timing;
        if let Timing::Waits(limits) = timing {
            return self.wait(limits);
        }
        if self.pending().is_some_and(|pending| pending.meets(&now.site.named)) {
            self.use_early(now);
        }
        let Timing::Counts { counter, capacity, is_flat } = timing else { return };
        if counter == Counter::Tensor && now.wave.sgprs[usize::from(TENSOR_BYTES)] != 0 {
            return;
        }
        let ticket = Ticket(counter, self.count(counter, capacity));
        if is_flat {
            self.count(Counter::Lds, u8::MAX);
        }
        // A load into half of a register leaves the other half usable.
        if let Some(&first) = now.site.writes.first().filter(|_| now.site.loaded_part == Part::Dword) {
            let registers = Sketch::bit(first)..Sketch::bit(first) + now.site.writes.len() as u16;
            let lanes = if now.site.is_scalar { u64::MAX } else { now.wave.exec };
            self.pending.add_bits(registers.clone());
            self.load_count += 1;
            self.loads[counter as usize].push_back(Load { registers, ticket, is_flat, lanes, offset: now.site.offset });
        }
    }

    /// For the instruction that has just begun.
    #[inline]
    pub fn ticket_of(&self, site: &CodeSite) -> Option<Ticket> {
        let Timing::Counts { counter, .. } = site.timing else { return None };
        Some(Ticket(counter, self.begun[counter as usize]))
    }

    #[inline]
    pub fn has_ended(&self, Ticket(counter, number): Ticket) -> bool {
        number <= self.ended[counter as usize]
    }

    /// Comes after [`Self::step`], when the instruction's segment is known.
    #[inline]
    pub fn note_access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        if access.segment == Segment::Lds
            && let Timing::Counts { counter, is_flat: true, .. } = now.site.timing
            && let Some(load) = self.loads[counter as usize].pop_back_if(|it| it.offset == now.site.offset)
        {
            let ticket = Ticket(Counter::Lds, self.begun[Counter::Lds as usize]);
            self.loads[Counter::Lds as usize].push_back(Load { ticket, ..load });
        }
        if access.segment == Segment::Global && access.operation != Operation::Load && now.site.writes.is_empty() {
            self.last_store = self.ticket_of(now.site);
        }
    }

    /// Whether all its stores to global memory have been waited for, as a fence does.
    #[inline]
    pub fn have_stores_landed(&self) -> bool {
        self.last_store.is_none_or(|ticket| self.has_ended(ticket))
    }

    #[inline]
    fn count(&mut self, counter: Counter, capacity: u8) -> u64 {
        let index = counter as usize;
        self.begun[index] += 1;
        self.ended[index] = self.ended[index].max(self.begun[index].saturating_sub(capacity.into()));
        if self.load_count >= MOST_LOADS {
            self.forget_ended();
        }
        self.begun[index]
    }

    #[inline(never)]
    fn wait(&mut self, limits: WaitLimits) {
        for counter in Counter::ALL {
            // Scalar loads end in any order, so only a wait for all of them is one for any.
            if let Some(limit) = limits.on(counter).filter(|&limit| limit == 0 || counter != Counter::Scalar) {
                let index = counter as usize;
                self.ended[index] = self.ended[index].max(self.begun[index].saturating_sub(limit.into()));
                while let Some(load) = self.loads[index].pop_front_if(|it| it.ticket.1 <= self.ended[index]) {
                    self.pending.remove_bits(load.registers);
                    self.load_count -= 1;
                }
            }
        }
        if self.may_overlap {
            self.forget_ended();
        }
    }

    #[inline(never)]
    fn forget_ended(&mut self) {
        (self.pending, self.load_count) = (Sketch::default(), 0);
        for (loads, &ended) in self.loads.iter_mut().zip(&self.ended) {
            loads.retain(|load| load.lanes != 0 && load.ticket.1 > ended);
            loads.iter().for_each(|load| self.pending.add_bits(load.registers.clone()));
            self.load_count += loads.len();
        }
        self.may_overlap &= self.load_count > 1;
    }

    #[inline(never)]
    fn use_early(&mut self, now: Moment<'_>) {
        self.forget_ended();
        self.may_overlap = true;
        let lanes = if now.site.is_scalar { u64::MAX } else { now.wave.exec };
        let among = |load: &Load, registers: &[Register]| {
            registers.iter().copied().find(|&it| load.lanes & lanes != 0 && load.registers.contains(&Sketch::bit(it)))
        };
        // The loads of one counter land in order. A flat one has two.
        let may_overtake = |load: &&Load| match now.site.timing {
            Timing::Counts { counter, is_flat, .. } => counter != load.ticket.0 && !is_flat && !load.is_flat,
            _ => true,
        };
        let read =
            self.loads.iter().flatten().find_map(|load| Some((load, among(load, &now.site.reads)?, ["reads", "read"])));
        let mut overtaken = self.loads.iter().flatten().filter(may_overtake);
        let written =
            || overtaken.find_map(|load| Some((load, among(load, &now.site.writes)?, ["overwrites", "written"])));
        if let Some((load, register, [verb, action])) = read.or_else(written) {
            now.run.report(Kind::MissingWaitcnt, now.key(), || {
                let (kernel, lane) = (&now.run.outline.kernel, now.lane_for(first_lane(load.lanes & lanes)));
                let [user, loader] = [now.site.offset, load.offset].map(|offset| kernel.disassembly(offset));
                let register = register.name_on(kernel.module.architecture);
                let message =
                    format!("`{user}` {verb} {register} before the s_waitcnt for `{loader}`, which loads it.");
                let place = WavePosition { offset: load.offset, ..now.place() };
                (message, vec![now.site(action, lane), now.run.outline.site("loaded", &place, lane)])
            });
        }
        // A register that is overwritten no longer depends on its load.
        self.loads
            .iter_mut()
            .flatten()
            .filter(|load| among(load, &now.site.writes).is_some())
            .for_each(|load| load.lanes &= !lanes);
    }
}
