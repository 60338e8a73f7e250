//! Which work in streams is sure to end before which begins, as vector clocks.
//!
//! Clocks follow from the program's calls alone, so a missing wait is found even where the work happened to run in the
//! right order. All host threads share one clock, since what orders them cannot be seen from here.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use platform::queue::{Queue, Role};
use platform::{Prerequisite, Ticket};
use smallvec::SmallVec;

use crate::calls::HostCall;
use crate::launch::Outline;

/// The number of an entry of a stream. They rise in the order of submission.
pub type WorkId = u32;
/// Stands for what the runtime does outside any stream, which is ordered with everything.
pub const OUTSIDE: WorkId = 0;

thread_local! {
    /// What this thread is carrying out.
    pub static CURRENT: Cell<WorkId> = const { Cell::new(OUTSIDE) };
}

#[derive(Clone, Default)]
struct Clock {
    /// All work below this has ended.
    floor: WorkId,
    /// Beyond that, the last of each queue's that has.
    ended: SmallVec<[(Queue, WorkId); 1]>,
}

/// What is known of work as it is submitted.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Whether it is a launch that `--kernel` and `--launches` choose.
    pub is_chosen: bool,
    /// Whether it is given memory that the host can use too.
    pub shares_memory: bool,
    /// As [`platform::program::Function::occupancy`] gives it.
    pub occupancy: Option<(f32, Option<&'static str>)>,
}

pub struct StreamWork {
    pub traits: Traits,
    pub has_ended: AtomicBool,
    pub queue: Queue,
    pub call: &'static HostCall,
    /// Set when it turns out to be a launch.
    pub launch: OnceLock<Arc<Outline>>,
    /// At its own end.
    clock: Clock,
}

#[derive(Default)]
pub struct Order {
    /// From 1 on.
    work: boxcar::Vec<StreamWork>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    host: Clock,
    /// The work that may have told the host of its progress through memory, and all before it.
    signalled: Clock,
    /// Of the queues whose work is not all below the host's floor.
    last: BTreeMap<Queue, WorkId>,
}

impl Clock {
    fn covers(&self, id: WorkId, queue: Queue) -> bool {
        id < self.floor || self.ended.iter().any(|&(other, last)| other == queue && id <= last)
    }

    fn note(&mut self, queue: Queue, id: WorkId) {
        match self.ended.iter_mut().find(|(other, _)| *other == queue) {
            Some((_, last)) => *last = id.max(*last),
            None => self.ended.push((queue, id)),
        }
    }

    fn join(&mut self, other: &Self) {
        other.ended.iter().for_each(|&(queue, id)| self.note(queue, id));
        self.raise_floor(other.floor);
    }

    fn raise_floor(&mut self, floor: WorkId) {
        self.floor = self.floor.max(floor);
        self.ended.retain(|(_, last)| *last >= self.floor);
    }
}

impl StreamWork {
    pub fn stream_name(&self) -> String {
        let Queue { gpu, role, id, .. } = self.queue;
        let stream = if role == Role::Null { "the null stream".to_owned() } else { format!("stream {id:#x}") };
        if gpu == 0 { stream } else { format!("{stream} of GPU {gpu}") }
    }
}

impl Order {
    pub fn work(&self, id: WorkId) -> Option<&StreamWork> {
        self.work.get(id.checked_sub(1)? as usize)
    }

    /// All work below the result ends before `id` begins.
    pub fn floor_of(&self, id: WorkId) -> WorkId {
        self.work(id).map_or(WorkId::MAX, |work| work.clock.floor)
    }

    /// Work precedes itself.
    pub fn precedes(&self, earlier: WorkId, later: WorkId) -> bool {
        self.work(earlier).zip(self.work(later)).is_none_or(|(first, second)| second.clock.covers(earlier, first.queue))
    }

    pub fn are_ordered(&self, one: WorkId, other: WorkId) -> bool {
        self.precedes(one, other) || self.precedes(other, one)
    }

    /// Whether something that was submitted before `id` may run at the same time.
    pub fn has_rival(&self, id: WorkId) -> bool {
        self.state.lock().last.values().any(|&last| !self.are_ordered(last, id))
    }

    /// Tickets must come without gaps, from 1 on.
    pub fn submit(
        &self,
        ticket: Ticket,
        queue: Queue,
        prerequisite: Prerequisite,
        call: &'static HostCall,
        traits: Traits,
    ) {
        let (id, mut state) = (ticket as WorkId, self.state.lock());
        let mut clock = state.host.clone();
        let implied = state.last.iter().filter(|(other, _)| queue.follows(other)).map(|(_, &last)| last);
        let named = if let Prerequisite::Entry(ticket) = prerequisite { ticket as WorkId } else { OUTSIDE };
        implied.chain([named]).filter_map(|id| self.work(id)).for_each(|earlier| clock.join(&earlier.clock));
        clock.note(queue, id);
        if prerequisite == Prerequisite::Memory {
            // Any work may be what ends the wait, even some that is yet to be submitted.
            clock.raise_floor(WorkId::MAX);
        }
        self.work.push(StreamWork { traits, has_ended: false.into(), queue, call, launch: OnceLock::new(), clock });
        state.last.insert(queue, id);
    }

    /// Whether the host has waited for the work, or may have been told by it when to go on.
    pub fn host_follows(&self, id: WorkId) -> bool {
        let State { host, signalled, .. } = &*self.state.lock();
        self.work(id).is_none_or(|work| host.covers(id, work.queue) || signalled.covers(id, work.queue))
    }

    pub fn signal_host(&self, id: WorkId) {
        let State { host, signalled, .. } = &mut *self.state.lock();
        self.work(id).inspect(|work| signalled.join(&work.clock));
        signalled.floor = signalled.floor.min(self.work.count() as WorkId + 1);
        signalled.raise_floor(host.floor);
    }

    pub fn host_waited_for(&self, id: WorkId) {
        self.learn(&mut self.state.lock(), &[id]);
    }

    pub fn host_drained(&self, chosen: &dyn Fn(&Queue) -> bool) {
        let mut state = self.state.lock();
        let ends: Vec<_> = state.last.iter().filter(|(queue, _)| chosen(queue)).map(|(_, &last)| last).collect();
        self.learn(&mut state, &ends);
    }

    fn learn(&self, State { host, last, .. }: &mut State, ended: &[WorkId]) {
        ended.iter().filter_map(|&id| self.work(id)).for_each(|work| host.join(&work.clock));
        host.floor = host.floor.clamp(1, self.work.count() as WorkId + 1);
        let is_open = |id: &WorkId| self.work(*id).is_none_or(|work| !host.covers(*id, work.queue));
        host.raise_floor((host.floor..WorkId::MAX).find(is_open).unwrap_or(WorkId::MAX));
        last.retain(|_, last| *last >= host.floor);
    }
}
