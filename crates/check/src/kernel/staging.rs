//! Loads that deliver straight to LDS. Their bytes arrive only at their wave's wait, so other waves may read them only
//! after a barrier that follows that wait. Pipelined kernels pass barriers with later loads under way, which is no bug.
//!
//! A store that takes its bytes straight from LDS needs them for just as long.

use std::ops::Range;

use device::{ObservedAccess, Operation, lanes_of};
use isa::Counter;
use report::Kind;

use super::moment::{Moment, first_lane};
use super::waits::{Scoreboard, Ticket};
use crate::launch::WavePosition;

/// One workgroup's transfers that have not yet ended for all its waves.
#[derive(Default)]
pub struct Staging(Vec<Staged>);

struct Staged {
    wave: usize,
    place: WavePosition,
    ticket: Ticket,
    lane: usize,
    is_store: bool,
    /// Its bytes of LDS, and one range around them all.
    runs: Vec<Range<u64>>,
    extent: Range<u64>,
    /// Whether a barrier has opened while it was under way.
    is_overtaken: bool,
}

impl Staged {
    fn add(&mut self, bytes: Range<u64>) {
        self.extent = self.extent.start.min(bytes.start)..self.extent.end.max(bytes.end);
        match self.runs.last_mut() {
            Some(last) if last.end == bytes.start => last.end = bytes.end,
            _ => self.runs.push(bytes),
        }
    }

    fn meets(&self, bytes: Range<u64>) -> bool {
        let overlaps = |run: &Range<u64>| run.start < bytes.end && bytes.start < run.end;
        overlaps(&self.extent) && self.runs.iter().any(overlaps)
    }
}

fn bytes_of(access: &ObservedAccess<'_>, lane: usize) -> Range<u64> {
    access.addresses[lane]..access.addresses[lane] + u64::from(access.bytes)
}

impl Staging {
    /// For an access to LDS. `scoreboard` is the wave's.
    #[inline]
    pub fn access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, scoreboard: &Scoreboard) {
        if now.site.loads_to_lds || now.site.stores_from_lds || !self.0.is_empty() {
            self.examine(now, access, scoreboard);
        }
    }

    #[cold]
    fn examine(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, scoreboard: &Scoreboard) {
        let (wave, ticket) = (now.wave.index, scoreboard.ticket_of(now.site));
        if let (Operation::Atomic, Some(counter @ (Counter::Async | Counter::Tensor))) =
            (access.operation, ticket.map(|it| it.0))
        {
            // The hardware tells a barrier in LDS when the wave's transfers have ended, and readers wait for that.
            return self.0.retain(|it| it.wave != wave || it.ticket.0 != counter);
        }
        let has_ended = |it: &Staged| it.wave == wave && scoreboard.has_ended(it.ticket);
        let writes = access.operation != Operation::Load;
        let is_early =
            |it: &&Staged| it.is_store == writes && if it.wave == wave { !has_ended(it) } else { it.is_overtaken };
        let user = |it: &Staged| lanes_of(access.lanes).find(|&lane| it.meets(bytes_of(access, lane)));
        if let Some((transfer, lane)) = self.0.iter().filter(is_early).find_map(|it| Some((it, user(it)?))) {
            report(now, transfer, lane);
        }
        let is_transfer = now.site.loads_to_lds || now.site.stores_from_lds;
        if writes || is_transfer {
            // A store after the wait may be a flag that takes the place of a barrier.
            self.0.retain(|it| !has_ended(it) || it.is_overtaken && is_transfer);
        }
        if let Some(ticket) = ticket.filter(|_| is_transfer) {
            let lane = first_lane(access.lanes);
            let known = self.0.iter().rposition(|it| (it.wave, it.ticket) == (wave, ticket));
            let staged = match known {
                Some(index) => &mut self.0[index],
                None => self.0.push_mut(Staged {
                    wave,
                    place: now.place(),
                    ticket,
                    lane,
                    is_store: !writes,
                    runs: Vec::new(),
                    extent: bytes_of(access, lane),
                    is_overtaken: false,
                }),
            };
            lanes_of(access.lanes).for_each(|lane| staged.add(bytes_of(access, lane)));
        }
    }

    pub fn open_barrier(&mut self, scoreboards: &[Scoreboard]) {
        self.0.retain(|it| !scoreboards[it.wave].has_ended(it.ticket));
        self.0.iter_mut().for_each(|it| it.is_overtaken = true);
    }

    /// The same for one wave's transfers, when it signals a named barrier.
    pub fn signal(&mut self, wave: usize, scoreboard: &Scoreboard) {
        self.0.retain(|it| it.wave != wave || !scoreboard.has_ended(it.ticket));
        self.0.iter_mut().filter(|it| it.wave == wave).for_each(|it| it.is_overtaken = true);
    }
}

fn report(now: Moment<'_>, transfer: &Staged, lane: usize) {
    now.run.report(Kind::MissingWaitcnt, now.key(), || {
        let [user, mover] = [now.site.offset, transfer.place.offset].map(|it| now.run.outline.kernel.disassembly(it));
        let barrier = if transfer.wave == now.wave.index { "" } else { "a barrier that follows " };
        let wait = match transfer.ticket.0 {
            Counter::Async => "s_wait_asynccnt",
            Counter::Tensor => "s_wait_tensorcnt",
            _ => "s_waitcnt",
        };
        let [uses, used, moves, moved] = if transfer.is_store {
            ["overwrites", "written", "stores", "stored"]
        } else {
            ["reads", "read", "loads", "loaded"]
        };
        let message =
            format!("`{user}` {uses} __shared__ memory before {barrier}the {wait} for `{mover}`, which {moves} it.");
        (message, vec![now.site(used, lane), now.run.outline.site(moved, &transfer.place, transfer.lane)])
    });
}
