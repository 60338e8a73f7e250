//! Loads that deliver straight to LDS. Their bytes arrive only at their wave's wait, so other waves may read them only
//! after a barrier that follows that wait. Pipelined kernels pass barriers with later loads under way, which is no bug.

use std::ops::Range;

use device::{ObservedAccess, Operation, lanes_of};
use report::Kind;

use super::moment::Moment;
use super::waits::{Scoreboard, Ticket};
use crate::launch::WavePosition;

/// One workgroup's loads whose bytes are not yet there for all its waves.
#[derive(Default)]
pub struct Staging(Vec<Staged>);

struct Staged {
    wave: usize,
    place: WavePosition,
    ticket: Ticket,
    lane: usize,
    bytes: Range<u64>,
    /// Whether a barrier has opened while it was under way.
    is_overtaken: bool,
}

impl Staging {
    /// For an access to LDS. `scoreboard` is the wave's.
    #[inline]
    pub fn access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, scoreboard: &Scoreboard) {
        if now.site.loads_to_lds || !self.0.is_empty() {
            self.examine(now, access, scoreboard);
        }
    }

    #[cold]
    fn examine(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>, scoreboard: &Scoreboard) {
        let has_arrived = |it: &Staged| it.wave == now.wave.index && scoreboard.has_ended(it.ticket);
        let lanes = lanes_of(access.lanes);
        if access.operation != Operation::Load {
            // A store after the wait may be a flag that takes the place of a barrier.
            self.0.retain(|it| !has_arrived(it) || it.is_overtaken && now.site.loads_to_lds);
            let Some(ticket) = scoreboard.ticket_of(now.site).filter(|_| now.site.loads_to_lds) else { return };
            let [first, last] = [lanes.clone().next(), lanes.last()].map(Option::unwrap_or_default);
            let bytes = access.addresses[first]..access.addresses[last] + u64::from(access.bytes);
            let (wave, place) = (now.wave.index, now.place());
            return self.0.push(Staged { wave, place, ticket, lane: first, bytes, is_overtaken: false });
        }
        let is_early = |it: &&Staged| if it.wave == now.wave.index { !has_arrived(it) } else { it.is_overtaken };
        let reader = |it: &Staged| lanes.clone().find(|&lane| it.bytes.contains(&access.addresses[lane]));
        let Some((load, lane)) = self.0.iter().filter(is_early).find_map(|it| Some((it, reader(it)?))) else { return };
        now.run.report(Kind::MissingWaitcnt, now.key(), || {
            let [reader, loader] =
                [now.site.offset, load.place.offset].map(|it| now.run.outline.kernel.disassembly(it));
            let wait =
                if load.wave == now.wave.index { "the s_waitcnt" } else { "a barrier that follows the s_waitcnt" };
            let message = format!("`{reader}` reads __shared__ memory before {wait} for `{loader}`, which loads it.");
            (message, vec![now.site("read", lane), now.run.outline.site("loaded", &load.place, load.lane)])
        });
    }

    pub fn open_barrier(&mut self, scoreboards: &[Scoreboard]) {
        self.0.retain(|it| !scoreboards[it.wave].has_ended(it.ticket));
        self.0.iter_mut().for_each(|it| it.is_overtaken = true);
    }
}
