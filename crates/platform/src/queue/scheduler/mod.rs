//! Runs the work of all streams in order, on few threads.
//!
//! A queue exists here only while it has work. A thread that waits for work does that work itself if nobody has begun
//! it; the rest falls to stream threads, which start when they are needed and end when they are not.
//!
//! Work that a card can do is handed to it at once, behind what it has from the same queue, and is then in flight. A
//! queue with work in flight is always ready: in its turn it polls the card, and retires what has finished.

mod state;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use self::state::{Backlog, State, Waiter};
use self::threads::NAP;
use super::{Point, Queue, Queues};
use crate::{Observer, Prerequisite};

/// A submitter waits when its queue is this long.
const MOST_ENTRIES: usize = 1 << 14;

/// Whom a queue works for.
pub trait Owner {
    /// The work is lost, with all that was in flight ahead of it, and the queue goes on.
    fn work_panicked(&self);
}

pub trait Runnable: Send + Sized + 'static {
    type InFlight: InFlight;

    fn owner(&self) -> &'static dyn Owner;

    /// Gives itself back if it must be tried again.
    fn run(self, ticket: u64) -> Option<Self>;

    /// Whether it must not run on one of the program's threads.
    fn needs_stream_thread(&self) -> bool;

    fn waits_for_memory(&self) -> bool;

    /// Whether [`Self::submit`] takes the place of [`Self::run`].
    fn is_asynchronous(&self) -> bool;

    fn submit(self, ticket: u64, in_flight: &mut Option<Box<Self::InFlight>>);
}

/// A queue's work that has begun, and that finishes in order without a thread.
pub trait InFlight: Send {
    fn owner(&self) -> &'static dyn Owner;

    fn oldest(&self) -> Option<u64>;

    /// Polls the back end, and lets go of what has finished.
    fn retire(&mut self);
}

pub enum QueueEntry<T> {
    After(Point),
    Run(T),
}

/// Whether a submission waits for its work before it returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Synchronise {
    Never,
    /// If nothing is ahead of the work, it waits until that is done or in flight.
    IfFirst,
    Always,
}

pub struct Scheduler<T: Runnable> {
    state: Mutex<State<T>>,
    wakeup: Condvar,
    /// Ends the nap of a stream thread.
    nudge: Condvar,
    /// A copy of the last ticket, which a thread can watch without the lock.
    newest: AtomicU64,
    observer: Option<&'static dyn Observer>,
}

type Guard<'a, T> = MutexGuard<'a, State<T>>;

impl<T: Runnable> QueueEntry<T> {
    fn is_asynchronous(&self) -> bool {
        matches!(self, Self::Run(work) if work.is_asynchronous())
    }
}

impl<T: Runnable> Scheduler<T> {
    pub fn new(observer: Option<&'static dyn Observer>) -> Self {
        let (wakeup, nudge, newest) = Default::default();
        Self { state: Mutex::new(State::new()), wakeup, nudge, newest, observer }
    }

    pub fn submit(&'static self, queue: Queue, entry: QueueEntry<T>, synchronise: Synchronise) -> Point {
        let is_asynchronous = entry.is_asynchronous();
        if matches!(entry, QueueEntry::Run(_)) {
            host::sanitizer::release();
        }
        let mut state = self.state.lock();
        let earlier = state.implied_waits(queue);
        state.last_ticket += 1;
        let point = Point { queue, ticket: state.last_ticket };
        self.newest.store(point.ticket, Ordering::Relaxed);
        if let Some(observer) = self.observer {
            let prerequisite = match &entry {
                QueueEntry::After(earlier) => Prerequisite::Entry(earlier.ticket),
                QueueEntry::Run(work) if work.waits_for_memory() => Prerequisite::Memory,
                QueueEntry::Run(_) => Prerequisite::None,
            };
            observer.submitted(point.ticket, queue, prerequisite);
        }

        let backlog = state.extend_to(point);
        let was_idle = backlog.first_unfinished == point.ticket;
        let is_first = was_idle && earlier.is_empty();
        let is_next = is_asynchronous && earlier.is_empty() && backlog.entries.is_empty();
        if let Some(in_flight) = backlog.in_flight.take_if(|_| is_next && synchronise != Synchronise::Always) {
            (backlog.is_running, backlog.fed) = (true, backlog.fed.saturating_add(1));
            self.feed(&mut state, point, entry, in_flight);
            return point;
        }

        backlog.entries.extend(earlier.into_iter().map(|earlier| (point.ticket, QueueEntry::After(earlier))));
        backlog.entries.push_back((point.ticket, entry));
        let excess = (backlog.entries.len() > MOST_ENTRIES).then(|| backlog.entries[MOST_ENTRIES / 2].0);
        if was_idle {
            state.pass_satisfied_waits(queue);
        } else if backlog.in_flight.is_some() {
            state.drop_satisfied_waits(queue);
        }

        let is_next = |backlog: &Backlog<T>| backlog.entries.front().is_some_and(|(_, entry)| entry.is_asynchronous());
        if is_asynchronous && state.busy.get(&queue).is_some_and(is_next) && state.claim(queue).is_some() {
            self.take_turn(&mut state, queue);
        }

        if synchronise == Synchronise::Always || synchronise == Synchronise::IfFirst && is_first && !is_asynchronous {
            self.help_until(&mut state, point);
        } else if let Some(ticket) = excess {
            self.help_until(&mut state, Point { queue, ticket });
        }
        self.wake_threads(&mut state);
        point
    }

    /// The usual way of a card's launches: a turn that leaves the queue in its place in `ready`, since it only adds to the
    /// work in flight. The queue has been marked as running.
    fn feed(&'static self, state: &mut Guard<'_, T>, point: Point, entry: QueueEntry<T>, in_flight: Box<T::InFlight>) {
        let (queue, mut in_flight) = (point.queue, Some(in_flight));
        self.work_unlocked(state, queue, Some((point.ticket, entry)), &mut in_flight);
        let backlog = state.backlog(queue);
        backlog.is_running = false;
        if in_flight.as_ref().and_then(|in_flight| in_flight.oldest()) == backlog.oldest_in_flight {
            backlog.in_flight = in_flight;
        } else {
            state.claim(queue);
            Self::end_turn(state, queue, in_flight, None);
        }
        self.wake_threads(state);
    }

    /// The end of all that the queue's next entry would wait for.
    pub fn end_of(&'static self, queue: Queue) -> Point {
        self.submit(queue, QueueEntry::After(Point { queue, ticket: 0 }), Synchronise::Never)
    }

    pub fn is_done(&'static self, point: Point) -> bool {
        self.up_to_date(point.queue..=point.queue).is_done(point)
    }

    /// Whether a new entry would have nothing ahead of it.
    pub fn is_clear(&self, queue: Queue) -> bool {
        let state = self.state.lock();
        !state.busy.contains_key(&queue) && state.implied_waits(queue).is_empty()
    }

    /// Whether the queue's next entry is held up until `point` by a wait that is still pending.
    pub fn waits_for(&self, queue: Queue, point: Point) -> bool {
        let covers = |(_, entry): &(u64, QueueEntry<T>)| match entry {
            QueueEntry::After(later) => later.queue == point.queue && later.ticket >= point.ticket,
            _ => false,
        };
        let state = self.state.lock();
        let recent =
            |backlog: &Backlog<T>| backlog.entries.iter().rev().take_while(|it| it.0 > point.ticket).any(covers);
        state.busy.get(&queue).is_some_and(recent)
    }

    pub fn is_any_busy(&'static self, chosen: Queues) -> bool {
        self.up_to_date(chosen.clone()).ends(chosen).next().is_some()
    }

    /// Returns the state after polling what the chosen queues have in flight.
    fn up_to_date(&'static self, chosen: Queues) -> Guard<'static, T> {
        let mut state = self.state.lock();
        if state.queues_in_flight == 0 {
            return state;
        }
        for Point { queue, .. } in state.ends(chosen).collect::<SmallVec<[_; 4]>>() {
            let is_all_submitted = |backlog: &Backlog<T>| backlog.in_flight.is_some() && backlog.entries.is_empty();
            if state.busy.get(&queue).is_some_and(is_all_submitted) && state.claim(queue).is_some() {
                self.take_turn(&mut state, queue);
                self.wake_threads(&mut state);
            }
        }
        state
    }

    pub fn wait(&'static self, point: Point) {
        let mut state = self.state.lock();
        self.help_until(&mut state, point);
        self.wake_threads(&mut state);
        self.report_reached(point);
    }

    /// The call that is under way tells the program that `point` has been reached.
    pub fn report_reached(&self, point: Point) {
        host::sanitizer::acquire();
        self.observer.inspect(|observer| observer.awaited(point.ticket));
    }

    /// Waits for what the chosen queues hold now.
    pub fn wait_for_all(&'static self, chosen: Queues) {
        let mut state = self.state.lock();
        for end in state.ends(chosen.clone()).collect::<SmallVec<[_; 4]>>() {
            self.help_until(&mut state, end);
        }
        self.wake_threads(&mut state);
        host::sanitizer::acquire();
        self.observer.inspect(|observer| observer.drained(&|queue| chosen.contains(queue)));
    }

    /// Says whether everything finished before `timeout` passed with nothing finishing or advancing.
    pub fn wait_while_progressing(&self, timeout: Duration, is_advancing: &dyn Fn() -> bool) -> bool {
        let progress = || self.state.lock().busy.values().map(|backlog| backlog.first_unfinished).sum::<u64>();
        let (mut seen, mut since) = (0, Instant::now());
        loop {
            match progress() {
                0 => return true,
                now if now != seen || is_advancing() => (seen, since) = (now, Instant::now()),
                _ if since.elapsed() > timeout => return false,
                _ => thread::sleep(NAP),
            }
        }
    }

    fn help_until(&'static self, state: &mut Guard<'_, T>, point: Point) {
        while !state.is_done(point) {
            if let Some(queue) = state.claim_for(point) {
                self.take_turn(state, queue);
                continue;
            }
            self.wake_threads(state);
            // A turn at work in flight is brief, and a card finishes kernels faster than a thread wakes.
            if state.queues_in_flight > 0 {
                MutexGuard::unlocked(state, thread::yield_now);
                continue;
            }
            let wakeup = Arc::new(Condvar::new());
            state.add_waiter(point, Waiter::Thread(wakeup.clone()));
            wakeup.wait(state);
        }
    }

    /// For a queue that has been taken from `ready`: runs its first entry, or polls the work in flight that holds that up.
    /// Says whether the turn made progress.
    fn take_turn(&'static self, state: &mut Guard<'_, T>, queue: Queue) -> bool {
        self.wake_threads(state);
        let backlog = state.backlog(queue);
        let mut in_flight = backlog.in_flight.take();
        let first = backlog.entries.pop_front_if(|(_, entry)| in_flight.is_none() || entry.is_asynchronous());
        let had_entry = first.is_some();
        backlog.is_running = true;
        let unfinished = self.work_unlocked(state, queue, first, &mut in_flight);
        Self::end_turn(state, queue, in_flight, unfinished) || had_entry
    }

    /// Gives the entry back if it must be tried again.
    #[inline]
    fn work_unlocked(
        &self,
        state: &mut Guard<'_, T>,
        queue: Queue,
        first: Option<(u64, QueueEntry<T>)>,
        in_flight: &mut Option<Box<T::InFlight>>,
    ) -> Option<(u64, QueueEntry<T>)> {
        MutexGuard::unlocked(state, || {
            let owner = match (&first, &*in_flight) {
                (Some((_, QueueEntry::Run(work))), _) => work.owner(),
                _ => in_flight.as_ref().expect("the queue was ready").owner(),
            };
            catch_unwind(AssertUnwindSafe(|| self.work_on(queue, first, in_flight))).unwrap_or_else(|_| {
                // A card may still be using the memory that the work in flight keeps alive.
                std::mem::forget(in_flight.take());
                self.observer.inspect(|observer| observer.performing(None));
                owner.work_panicked();
                None
            })
        })
    }

    /// Says whether the oldest work in flight has changed.
    fn end_turn(
        state: &mut State<T>,
        queue: Queue,
        in_flight: Option<Box<T::InFlight>>,
        unfinished: Option<(u64, QueueEntry<T>)>,
    ) -> bool {
        let (backlog, oldest) = (state.backlog(queue), in_flight.as_ref().and_then(|in_flight| in_flight.oldest()));
        let oldest_before = std::mem::replace(&mut backlog.oldest_in_flight, oldest);
        (backlog.is_running, backlog.in_flight) = (false, in_flight);
        state.queues_in_flight += usize::from(oldest.is_some());
        state.queues_in_flight -= usize::from(oldest_before.is_some());
        state.turns += 1;
        match unfinished {
            Some(entry) => {
                state.backlog(queue).entries.push_front(entry);
                state.make_ready(queue, false);
            }
            None => state.pass_satisfied_waits(queue),
        }
        oldest != oldest_before
    }

    fn work_on(
        &self,
        queue: Queue,
        first: Option<(u64, QueueEntry<T>)>,
        in_flight: &mut Option<Box<T::InFlight>>,
    ) -> Option<(u64, QueueEntry<T>)> {
        match first {
            Some((ticket, QueueEntry::Run(work))) if work.is_asynchronous() => work.submit(ticket, in_flight),
            Some((ticket, QueueEntry::Run(work))) => {
                return self.perform(work, Point { queue, ticket }).map(|work| (ticket, QueueEntry::Run(work)));
            }
            _ => in_flight.as_mut()?.retire(),
        }
        in_flight.take_if(|in_flight| in_flight.oldest().is_none());
        None
    }

    fn perform(&self, work: T, point: Point) -> Option<T> {
        let Some(observer) = self.observer else { return work.run(point.ticket) };
        // A host function may tell the rest of the program that the stream has got here.
        if work.needs_stream_thread() {
            self.report_reached(point);
            return work.run(point.ticket);
        }
        observer.performing(Some(point.ticket));
        let unfinished = work.run(point.ticket);
        observer.performing(None);
        unfinished
    }
}
