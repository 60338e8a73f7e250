//! Runs the work of all streams in order, on few threads.
//!
//! A queue exists here only while it has work. A thread that waits for work does that work itself if nobody has begun
//! it; the rest falls to stream threads, which start when they are needed and end when they are not.
//!
//! Work that a card can do is handed to it at once, behind what it has from the same queue, and is then in flight. A
//! queue with work in flight is always ready: its turn is a look at what has finished.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::{Observer, Prerequisite, Ticket};

/// This many stream threads start at once. Each further one starts only when the others seem stuck, for instance in
/// kernels that wait for a kernel which has no thread yet.
const EAGER_THREADS: u32 = 4;
const MOST_THREADS: u32 = 256;
const PATIENCE_PER_THREAD: Duration = Duration::from_millis(2);
/// While work keeps arriving, a thread looks for it this often, which spares each submission a system call.
const NAP: Duration = Duration::from_micros(200);
/// How often a stream thread looks at work in flight that nobody waits for.
const FLIGHT_NAP: Duration = Duration::from_micros(30);
const IDLE_LIFETIME: Duration = Duration::from_secs(5);
/// Host functions run on these threads, and expect as much stack as any other.
const STACK_BYTES: usize = 8 << 20;
/// A submitter waits when its queue is this long.
const MOST_ENTRIES: usize = 1 << 14;
const SPARE_LISTS: usize = 16;
const SPARE_LIST_ENTRIES: usize = 1024;

pub trait Runnable: Send + Sized + 'static {
    type Flight: Flight;

    /// Gives itself back if it must be tried again.
    fn run(self) -> Option<Self>;

    /// Whether it must not run on one of the program's threads.
    fn needs_stream_thread(&self) -> bool;

    fn waits_for_memory(&self) -> bool;

    /// Whether [`Self::take_off`] takes the place of [`Self::run`].
    fn can_fly(&self) -> bool;

    fn take_off(self, ticket: u64, flight: &mut Option<Box<Self::Flight>>);
}

/// A queue's work that has begun, and that finishes in order without a thread.
pub trait Flight: Send {
    fn oldest(&self) -> Option<u64>;

    /// Lets go of what has finished.
    fn land(&mut self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Queue {
    pub gpu: usize,
    pub role: Role,
    pub id: u64,
    pub is_urgent: bool,
}

/// A GPU's null queue and its blocking queues wait for each other's earlier work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Null,
    Blocking,
    Independent,
}

/// A place in a queue. Tickets rise across all queues.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub queue: Queue,
    pub ticket: Ticket,
}

pub enum Entry<T> {
    After(Point),
    Run(T),
}

/// When a submission returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Haste {
    Later,
    /// Once it is done or in flight, if nothing is ahead of it.
    NowIfFirst,
    /// Once it is done.
    Now,
}

pub struct Scheduler<T: Runnable> {
    state: Mutex<State<T>>,
    summons: Condvar,
    observer: Option<&'static dyn Observer>,
}

struct State<T: Runnable> {
    busy: BTreeMap<Queue, Backlog<T>>,
    /// The queues whose first entry can run and has no thread.
    ready: VecDeque<Queue>,
    spare_lists: Vec<VecDeque<(u64, Entry<T>)>>,
    last_ticket: u64,
    turns: u64,
    /// Stream threads that are working, and those that will look at `ready` without being woken.
    serving: u32,
    watching: u32,
}

struct Backlog<T: Runnable> {
    entries: VecDeque<(u64, Entry<T>)>,
    first_unfinished: u64,
    last: u64,
    is_running: bool,
    /// The thread whose turn it is has it meanwhile.
    flight: Option<Box<T::Flight>>,
    oldest_in_flight: Option<u64>,
    waiters: Vec<(u64, Waiter)>,
}

enum Waiter {
    Queue(Queue),
    Thread(Arc<Condvar>),
}

type Guard<'a, T> = MutexGuard<'a, State<T>>;

impl<T: Runnable> Entry<T> {
    fn can_fly(&self) -> bool {
        matches!(self, Self::Run(work) if work.can_fly())
    }
}

impl Queue {
    pub const fn null(gpu: usize) -> Self {
        Self { gpu, role: Role::Null, id: 0, is_urgent: false }
    }

    /// Whether its entries wait for all that `other` has been given before.
    pub fn follows(self, other: &Self) -> bool {
        let is_paired = matches!((self.role, other.role), (Role::Null, Role::Blocking) | (Role::Blocking, Role::Null));
        self == *other || self.gpu == other.gpu && is_paired
    }
}

impl<T: Runnable> Scheduler<T> {
    pub fn new(observer: Option<&'static dyn Observer>) -> Self {
        let (busy, ready, spare_lists) = Default::default();
        let state = State { busy, ready, spare_lists, last_ticket: 0, turns: 0, serving: 0, watching: 0 };
        Self { state: Mutex::new(state), summons: Condvar::new(), observer }
    }

    pub fn submit(&'static self, queue: Queue, entry: Entry<T>, haste: Haste) -> Point {
        let flies = entry.can_fly();
        let mut state = self.state.lock();
        let earlier = state.implied_waits(queue);
        let was_idle = !state.busy.contains_key(&queue);
        let is_first = was_idle && earlier.is_empty();
        state.last_ticket += 1;
        let point = Point { queue, ticket: state.last_ticket };
        if let Some(observer) = self.observer {
            let prerequisite = match &entry {
                Entry::After(earlier) => Prerequisite::Entry(earlier.ticket),
                Entry::Run(work) if work.waits_for_memory() => Prerequisite::Memory,
                Entry::Run(_) => Prerequisite::None,
            };
            observer.submitted(point.ticket, queue, prerequisite);
        }

        let State { busy, spare_lists, .. } = &mut *state;
        let backlog = busy.entry(queue).or_insert_with(|| Backlog {
            entries: spare_lists.pop().unwrap_or_default(),
            first_unfinished: point.ticket,
            last: 0,
            is_running: false,
            flight: None,
            oldest_in_flight: None,
            waiters: Vec::new(),
        });
        backlog.last = point.ticket;
        backlog.entries.extend(earlier.into_iter().map(|earlier| (point.ticket, Entry::After(earlier))));
        backlog.entries.push_back((point.ticket, entry));
        let excess = (backlog.entries.len() > MOST_ENTRIES).then(|| backlog.entries[MOST_ENTRIES / 2].0);
        if was_idle {
            state.settle(queue);
        }

        let is_next = |backlog: &Backlog<T>| backlog.entries.front().is_some_and(|(_, entry)| entry.can_fly());
        if flies && state.busy.get(&queue).is_some_and(is_next) && state.claim(queue).is_some() {
            self.take_turn(&mut state, queue);
        }

        if haste == Haste::Now || haste == Haste::NowIfFirst && is_first && !flies {
            self.help_until(&mut state, point);
        } else if let Some(ticket) = excess {
            self.help_until(&mut state, Point { queue, ticket });
        }
        self.summon(&mut state);
        point
    }

    /// The end of all that the queue's next entry would wait for.
    pub fn end_of(&'static self, queue: Queue) -> Point {
        self.submit(queue, Entry::After(Point { queue, ticket: 0 }), Haste::Later)
    }

    pub fn is_done(&'static self, point: Point) -> bool {
        self.up_to_date(|queue| *queue == point.queue).is_done(point)
    }

    /// Whether a new entry would have nothing ahead of it.
    pub fn is_clear(&self, queue: Queue) -> bool {
        let state = self.state.lock();
        !state.busy.contains_key(&queue) && state.implied_waits(queue).is_empty()
    }

    /// Whether the queue's next entry is held up until `point` by a wait that is still pending.
    pub fn waits_for(&self, queue: Queue, point: Point) -> bool {
        let covers = |(_, entry): &(u64, Entry<T>)| match entry {
            Entry::After(later) => later.queue == point.queue && later.ticket >= point.ticket,
            _ => false,
        };
        let state = self.state.lock();
        let recent =
            |backlog: &Backlog<T>| backlog.entries.iter().rev().take_while(|it| it.0 > point.ticket).any(covers);
        state.busy.get(&queue).is_some_and(recent)
    }

    pub fn is_any_busy(&'static self, chosen: impl Fn(&Queue) -> bool) -> bool {
        self.up_to_date(&chosen).busy.keys().any(chosen)
    }

    /// The state, after a look at what the chosen queues have in flight.
    fn up_to_date(&'static self, chosen: impl Fn(&Queue) -> bool) -> Guard<'static, T> {
        let mut state = self.state.lock();
        let candidates: SmallVec<[Queue; 4]> = state.ready.iter().copied().filter(chosen).collect();
        for queue in candidates {
            let only_flies = |backlog: &Backlog<T>| backlog.flight.is_some() && backlog.entries.is_empty();
            if state.busy.get(&queue).is_some_and(only_flies) && state.claim(queue).is_some() {
                self.take_turn(&mut state, queue);
                self.summon(&mut state);
            }
        }
        state
    }

    pub fn wait(&'static self, point: Point) {
        let mut state = self.state.lock();
        self.help_until(&mut state, point);
        self.summon(&mut state);
        self.promise(point);
    }

    /// The call that is under way tells the program that `point` has been reached.
    pub fn promise(&self, point: Point) {
        self.observer.inspect(|observer| observer.awaited(point.ticket));
    }

    /// Waits for what the chosen queues hold now.
    pub fn wait_for_all(&'static self, chosen: impl Fn(&Queue) -> bool) {
        let mut state = self.state.lock();
        let ends = state.busy.iter().map(|(&queue, backlog)| Point { queue, ticket: backlog.last });
        for end in ends.filter(|end| chosen(&end.queue)).collect::<SmallVec<[_; 4]>>() {
            self.help_until(&mut state, end);
        }
        self.summon(&mut state);
        self.observer.inspect(|observer| observer.drained(&chosen));
    }

    /// Says whether everything finished before `patience` passed with nothing finishing.
    pub fn wait_while_progressing(&self, patience: Duration) -> bool {
        let progress = || self.state.lock().busy.values().map(|backlog| backlog.first_unfinished).sum::<u64>();
        let (mut seen, mut since) = (0, Instant::now());
        loop {
            match progress() {
                0 => return true,
                now if now != seen => (seen, since) = (now, Instant::now()),
                _ if since.elapsed() > patience => return false,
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
            self.summon(state);
            // A turn at work in flight is brief, and a card finishes kernels faster than a thread wakes.
            if state.busy.values().any(|backlog| backlog.oldest_in_flight.is_some()) {
                MutexGuard::unlocked(state, thread::yield_now);
                continue;
            }
            let wakeup = Arc::new(Condvar::new());
            state.backlog(point.queue).waiters.push((point.ticket, Waiter::Thread(wakeup.clone())));
            wakeup.wait(state);
        }
    }

    /// For a queue that has been taken from `ready`: runs its first entry, or looks at the flight that holds that up.
    /// Says whether the turn was more than a look in vain.
    fn take_turn(&'static self, state: &mut Guard<'_, T>, queue: Queue) -> bool {
        self.summon(state);
        let backlog = state.backlog(queue);
        let mut flight = backlog.flight.take();
        let first = backlog.entries.pop_front_if(|(_, entry)| flight.is_none() || entry.can_fly());
        let had_entry = first.is_some();
        backlog.is_running = true;
        let unfinished = MutexGuard::unlocked(state, || {
            match first {
                Some((ticket, Entry::Run(work))) if work.can_fly() => work.take_off(ticket, &mut flight),
                Some((ticket, Entry::Run(work))) => {
                    return self.perform(work, Point { queue, ticket }).map(|work| (ticket, Entry::Run(work)));
                }
                _ => flight.as_mut().expect("the queue was ready").land(),
            }
            flight.take_if(|flight| flight.oldest().is_none());
            None
        });
        let (backlog, oldest) = (state.backlog(queue), flight.as_ref().and_then(|flight| flight.oldest()));
        let has_landed = std::mem::replace(&mut backlog.oldest_in_flight, oldest) != oldest;
        (backlog.is_running, backlog.flight) = (false, flight);
        state.turns += 1;
        match unfinished {
            Some(entry) => {
                state.backlog(queue).entries.push_front(entry);
                state.ready.push_back(queue);
            }
            None => state.settle(queue),
        }
        had_entry || has_landed
    }

    fn perform(&self, work: T, point: Point) -> Option<T> {
        let Some(observer) = self.observer else { return work.run() };
        // A host function may tell the rest of the program that the stream has got here.
        if work.needs_stream_thread() {
            self.promise(point);
            return work.run();
        }
        observer.performing(Some(point.ticket));
        let unfinished = work.run();
        observer.performing(None);
        unfinished
    }

    /// Sees to it that a stream thread will look at what is ready.
    fn summon(&'static self, state: &mut State<T>) {
        if state.ready.is_empty() || state.watching > 0 {
            return;
        }
        let start = || {
            let builder = thread::Builder::new().name("rosehip-stream".to_owned()).stack_size(STACK_BYTES);
            builder.spawn(|| self.serve()).is_ok()
        };
        if self.summons.notify_one() || state.serving < MOST_THREADS && start() {
            state.watching += 1;
        }
    }

    /// A stream thread. It counts as watching at the top of the loop.
    fn serve(&'static self) {
        let mut state = self.state.lock();
        let mut seen_ticket = 0;
        loop {
            if state.ready.is_empty() {
                if state.watching == 1 && seen_ticket != state.last_ticket {
                    seen_ticket = state.last_ticket;
                    MutexGuard::unlocked(&mut state, || thread::sleep(NAP));
                    continue;
                }
                state.watching -= 1;
                if self.summons.wait_for(&mut state, IDLE_LIFETIME).timed_out() {
                    return;
                }
                continue;
            }
            if state.serving >= EAGER_THREADS {
                let (turns, patience) = (state.turns, PATIENCE_PER_THREAD * state.serving);
                MutexGuard::unlocked(&mut state, || thread::sleep(patience));
                if state.turns != turns {
                    continue;
                }
            }
            state.watching -= 1;
            state.serving += 1;
            let mut in_vain = 0;
            while in_vain < state.ready.len()
                && let Some(queue) = state.ready.pop_front()
            {
                in_vain = if self.take_turn(&mut state, queue) { 0 } else { in_vain + 1 };
            }
            state.serving -= 1;
            state.watching += 1;
            if !state.ready.is_empty() {
                MutexGuard::unlocked(&mut state, || thread::sleep(FLIGHT_NAP));
            }
        }
    }
}

impl<T: Runnable> State<T> {
    fn backlog(&mut self, queue: Queue) -> &mut Backlog<T> {
        self.busy.get_mut(&queue).expect("a queue with unfinished work is busy")
    }

    fn is_done(&self, point: Point) -> bool {
        self.busy.get(&point.queue).is_none_or(|backlog| backlog.first_unfinished > point.ticket)
    }

    /// What the null-stream rule adds to the queue's next entry.
    fn implied_waits(&self, queue: Queue) -> SmallVec<[Point; 2]> {
        let first = |role| Queue { role, ..Queue::null(queue.gpu) };
        let others = match queue.role {
            Role::Null => first(Role::Blocking)..first(Role::Independent),
            Role::Blocking => first(Role::Null)..first(Role::Blocking),
            Role::Independent => return SmallVec::new(),
        };
        let covered = self.busy.get(&queue).map_or(0, |backlog| backlog.last);
        let ends = self.busy.range(others).map(|(&queue, backlog)| Point { queue, ticket: backlog.last });
        ends.filter(|end| end.ticket > covered).collect()
    }

    /// Takes from `ready` the queue that holds `point` up, if one of the program's threads may run it.
    fn claim_for(&mut self, point: Point) -> Option<Queue> {
        let mut queue = point.queue;
        loop {
            let backlog = self.busy.get(&queue).filter(|backlog| !backlog.is_running)?;
            match backlog.entries.front().filter(|_| backlog.flight.is_none()) {
                Some((_, Entry::After(earlier))) => queue = earlier.queue,
                Some((_, Entry::Run(work))) if work.needs_stream_thread() => return None,
                _ => return self.claim(queue),
            }
        }
    }

    fn claim(&mut self, queue: Queue) -> Option<Queue> {
        self.ready.remove(self.ready.iter().position(|&ready| ready == queue)?)
    }

    /// Moves a queue that has no thread past its satisfied waits, and then each queue that this frees.
    fn settle(&mut self, queue: Queue) {
        let mut unsettled = SmallVec::<[Queue; 4]>::from_slice(&[queue]);
        while let Some(queue) = unsettled.pop() {
            let next = self.advance(queue);
            let backlog = self.backlog(queue);
            backlog.first_unfinished = next.unwrap_or(u64::MAX);
            let passed = backlog.waiters.extract_if(.., |(ticket, _)| *ticket < backlog.first_unfinished);
            for (_, waiter) in passed {
                match waiter {
                    Waiter::Queue(waiting) => unsettled.push(waiting),
                    Waiter::Thread(wakeup) => drop(wakeup.notify_one()),
                }
            }
            if next.is_none()
                && let Some(Backlog { entries, .. }) = self.busy.remove(&queue)
                && self.spare_lists.len() < SPARE_LISTS
                && entries.capacity() <= SPARE_LIST_ENTRIES
            {
                self.spare_lists.push(entries);
            }
        }
    }

    /// Leaves the queue ready, waiting or empty, and gives its first unfinished ticket.
    fn advance(&mut self, queue: Queue) -> Option<u64> {
        while let Some(&(_, Entry::After(earlier))) = self.busy[&queue].entries.front()
            && (earlier.queue == queue || self.is_done(earlier))
        {
            self.backlog(queue).entries.pop_front();
        }
        let backlog = &self.busy[&queue];
        if let Some(oldest) = backlog.oldest_in_flight {
            self.ready.push_back(queue);
            return Some(oldest);
        }
        let &(ticket, ref entry) = backlog.entries.front()?;
        match *entry {
            Entry::After(earlier) => self.backlog(earlier.queue).waiters.push((earlier.ticket, Waiter::Queue(queue))),
            Entry::Run(_) if queue.is_urgent => self.ready.push_front(queue),
            Entry::Run(_) => self.ready.push_back(queue),
        }
        Some(ticket)
    }
}
