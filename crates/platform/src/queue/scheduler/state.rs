//! What each queue holds, and which queues can run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Condvar;
use smallvec::SmallVec;

use super::{QueueEntry, Runnable};
use crate::queue::{Point, Queue, Queues, Role};

const SPARE_LISTS: usize = 16;
const SPARE_LIST_ENTRIES: usize = 1024;

pub struct State<T: Runnable> {
    pub busy: BTreeMap<Queue, Backlog<T>>,
    /// The queues whose first entry can run and has no thread, sorted by their place in line. A queue with work in
    /// flight keeps its place while a thread [adds to that](super::Scheduler::feed).
    pub ready: VecDeque<(i64, Queue)>,
    places_given: i64,
    spare_lists: Vec<VecDeque<(u64, QueueEntry<T>)>>,
    pub last_ticket: u64,
    pub turns: u64,
    pub queues_in_flight: usize,
    /// Stream threads that are working, and those that will look at `ready` without being woken.
    pub serving: u32,
    pub watching: u32,
    /// Set by [`super::Scheduler::hurry`], until a stream thread has looked for further work in vain.
    pub is_hurried: bool,
}

pub struct Backlog<T: Runnable> {
    pub entries: VecDeque<(u64, QueueEntry<T>)>,
    pub first_unfinished: u64,
    pub last: u64,
    pub is_running: bool,
    /// The thread whose turn it is has it meanwhile.
    pub in_flight: Option<Box<T::InFlight>>,
    pub oldest_in_flight: Option<u64>,
    /// How much has been added to the work in flight since a stream thread last came by.
    pub fed: u32,
    /// Its key in `ready`, if it is still there.
    place: i64,
    /// Sorted by the ticket that each waits for.
    waiters: VecDeque<(u64, Waiter)>,
}

pub enum Waiter {
    Queue(Queue),
    Thread(Arc<Condvar>),
}

impl<T: Runnable> Backlog<T> {
    /// Whether nothing but its own work in flight depends on the queue's next turn.
    pub fn can_do_without_turn(&self) -> bool {
        self.entries.is_empty() && self.waiters.is_empty()
    }
}

impl<T: Runnable> State<T> {
    pub fn new() -> Self {
        let (busy, ready, spare_lists, places_given, queues_in_flight) = Default::default();
        Self {
            busy,
            ready,
            spare_lists,
            places_given,
            queues_in_flight,
            last_ticket: 0,
            turns: 0,
            serving: 0,
            watching: 0,
            is_hurried: false,
        }
    }

    /// The backlog that is to hold `point`, which is the newest of all.
    pub fn extend_to(&mut self, point: Point) -> &mut Backlog<T> {
        let backlog = self.busy.entry(point.queue).or_insert_with(|| Backlog {
            entries: self.spare_lists.pop().unwrap_or_default(),
            first_unfinished: point.ticket,
            last: 0,
            is_running: false,
            in_flight: None,
            oldest_in_flight: None,
            fed: 0,
            place: 0,
            waiters: VecDeque::new(),
        });
        backlog.last = point.ticket;
        backlog
    }

    pub fn add_waiter(&mut self, point: Point, waiter: Waiter) {
        let waiters = &mut self.backlog(point.queue).waiters;
        waiters.insert(waiters.partition_point(|(ticket, _)| *ticket <= point.ticket), (point.ticket, waiter));
    }

    pub fn make_ready(&mut self, queue: Queue, goes_first: bool) {
        self.places_given += 1;
        let place = if goes_first { -self.places_given } else { self.places_given };
        self.backlog(queue).place = place;
        if goes_first { self.ready.push_front((place, queue)) } else { self.ready.push_back((place, queue)) }
    }

    /// The last point of each of these queues that has work.
    pub fn ends(&self, queues: Queues) -> impl Iterator<Item = Point> {
        self.busy.range(queues).map(|(&queue, backlog)| Point { queue, ticket: backlog.last })
    }

    pub fn backlog(&mut self, queue: Queue) -> &mut Backlog<T> {
        self.busy.get_mut(&queue).expect("a queue with unfinished work is busy")
    }

    pub fn is_done(&self, point: Point) -> bool {
        self.busy.get(&point.queue).is_none_or(|backlog| backlog.first_unfinished > point.ticket)
    }

    /// What the null-stream rule adds to the queue's next entry.
    pub fn implied_waits(&self, queue: Queue) -> SmallVec<[Point; 2]> {
        let others = match queue.role {
            _ if self.busy.len() == 1 && self.busy.contains_key(&queue) => return SmallVec::new(),
            Role::Null => Role::Blocking,
            Role::Blocking => Role::Null,
            Role::Independent => return SmallVec::new(),
        };
        let covered = self.busy.get(&queue).map_or(0, |backlog| backlog.last);
        self.ends(Queue::all_of(queue.gpu, others..=others)).filter(|end| end.ticket > covered).collect()
    }

    /// Takes from `ready` the queue that holds `point` up, if one of the program's threads may run it.
    pub fn claim_for(&mut self, point: Point) -> Option<Queue> {
        let mut queue = point.queue;
        loop {
            let backlog = self.busy.get(&queue).filter(|backlog| !backlog.is_running)?;
            match backlog.entries.front().filter(|_| backlog.in_flight.is_none()) {
                Some((_, QueueEntry::After(earlier))) => queue = earlier.queue,
                Some((_, QueueEntry::Run(work))) if work.needs_stream_thread() => return None,
                _ => return self.claim(queue),
            }
        }
    }

    pub fn claim(&mut self, queue: Queue) -> Option<Queue> {
        let place = self.busy.get(&queue).filter(|backlog| !backlog.is_running)?.place;
        let index = self.ready.binary_search_by_key(&place, |&(place, _)| place).ok()?;
        self.ready.remove(index).map(|(_, queue)| queue)
    }

    /// Moves a queue that has no thread past its satisfied waits, and then each queue that this frees.
    pub fn pass_satisfied_waits(&mut self, queue: Queue) {
        let mut unsettled = SmallVec::<[Queue; 4]>::from_slice(&[queue]);
        while let Some(queue) = unsettled.pop() {
            let next = self.advance(queue);
            let backlog = self.backlog(queue);
            backlog.first_unfinished = next.unwrap_or(u64::MAX);
            while let Some((_, waiter)) = backlog.waiters.pop_front_if(|(ticket, _)| *ticket < backlog.first_unfinished)
            {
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

    pub fn drop_satisfied_waits(&mut self, queue: Queue) {
        while let Some(&(_, QueueEntry::After(earlier))) = self.busy[&queue].entries.front()
            && (earlier.queue == queue || self.is_done(earlier))
        {
            self.backlog(queue).entries.pop_front();
        }
    }

    /// Leaves the queue ready, waiting or empty, and gives its first unfinished ticket.
    fn advance(&mut self, queue: Queue) -> Option<u64> {
        self.drop_satisfied_waits(queue);
        let backlog = &self.busy[&queue];
        if let Some(oldest) = backlog.oldest_in_flight {
            self.make_ready(queue, false);
            return Some(oldest);
        }
        let &(ticket, ref entry) = backlog.entries.front()?;
        match *entry {
            QueueEntry::After(earlier) => self.add_waiter(earlier, Waiter::Queue(queue)),
            QueueEntry::Run(_) => self.make_ready(queue, queue.is_urgent),
        }
        Some(ticket)
    }
}
