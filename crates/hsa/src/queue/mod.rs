//! Queues, and the packet processor that turns their packets into the core's work.
//!
//! The processor has no thread. It runs in whichever thread gives it something to do: one that rings the doorbell, one
//! that completes a packet, or one that changes the signal which a barrier waits for. Packets run in order, with or
//! without their barrier bit.

mod packet;
mod ring;

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::task::Wake;
use std::time::Instant;

use device::ClientPacket;
use parking_lot::Mutex;
use platform::Gpu;
use platform::program::GridSync;
use platform::queue::{Point, Queue, QueueEntry, Role, Synchronise, Work};

use self::packet::{Command, Packet};
pub use self::ring::Ring;
use crate::constants::*;
use crate::faults::{Event, IS_TELLING};
use crate::shared::Cell;
use crate::signal::{Condition, Gate, Signal, Watch};
use crate::{Error, Hsa, Result, Status};

pub const SIZES: std::ops::RangeInclusive<u32> = 64..=1 << 17;
/// No more packets than this are with the scheduler at once, so it never makes the processor wait.
const MOST_SUBMITTED: u64 = 1024;

#[derive(Clone, Copy)]
pub struct ErrorCallback {
    pub function: extern "C" fn(u32, u64, u64),
    pub data: u64,
}

pub struct AqlQueue {
    hsa: &'static Hsa,
    pub ring: Ring,
    /// A soft queue has none, since the client takes its packets itself.
    pub processor: Option<Processor>,
}

pub struct Processor {
    pub gpu: &'static Gpu,
    pub doorbell: Arc<Signal>,
    on_error: Option<ErrorCallback>,
    is_cooperative: bool,
    pub is_urgent: AtomicBool,
    /// A bit for each compute unit, as the client has set it.
    pub unit_mask: Mutex<Vec<u32>>,
    /// Once it is set, no packet is taken or completed.
    is_stopped: AtomicBool,
    has_met_fault: AtomicBool,
    /// How often the processor has been asked to resume. The thread that raises it from zero does the work.
    requests: AtomicU32,
    cursor: Mutex<Cursor>,
    doorbell_watch: Mutex<Option<Watch>>,
}

struct Cursor {
    /// The first packet that the scheduler has not been given.
    next: u64,
    queue: Queue,
    /// The barrier at `next`, if it is being waited for.
    barrier: Option<Barrier>,
}

struct Barrier {
    completion: Option<Arc<Signal>>,
    start: Arc<OnceLock<Instant>>,
    /// It is set when the barrier opens, to the work that has ended before that.
    follows: Arc<OnceLock<Vec<Point>>>,
}

/// The work that has completed with the signals of these conditions.
pub fn work_behind(met: &[(Condition, i64)]) -> Vec<Point> {
    met.iter().flat_map(|(condition, _)| condition.signal.completed()).collect()
}

/// Tells the checker that the queue's next work follows all this, which has ended.
pub fn follow(hsa: &Hsa, queue: Queue, earlier: &[Point]) {
    for &point in earlier.iter().filter(|_| hsa.platform.configuration.observer.is_some()) {
        hsa.platform.scheduler.submit(queue, QueueEntry::After(point), Synchronise::Never);
    }
}

pub fn new_core_queue(gpu: &Gpu) -> Queue {
    Queue { gpu: gpu.index, role: Role::Independent, id: platform::handles::fresh_handle(), is_urgent: false }
}

/// A mask with a bit for each of its compute units.
pub fn all_units(gpu: &Gpu) -> Vec<u32> {
    let units = gpu.model().compute_units;
    (0..units).step_by(32).map(|first| u32::MAX >> 32u32.saturating_sub(units - first)).collect()
}

impl Wake for AqlQueue {
    /// The doorbell has been rung.
    fn wake(self: Arc<Self>) {
        // GCC's callback exits, which launches the code's destructors and would wait for them for ever.
        let is_dead = |processor: &Processor| processor.is_stopped.load(Acquire) || processor.gpu.has_faulted();
        if IS_TELLING.get() && self.processor.as_ref().is_some_and(is_dead) {
            process::end_after_fault();
        }
        self.resume();
    }
}

impl AqlQueue {
    pub fn soft(hsa: &'static Hsa, ring: Ring) -> Arc<Self> {
        Arc::new(Self { hsa, ring, processor: None })
    }

    /// `kind` is an `hsa_queue_type_t`.
    pub fn new(
        hsa: &'static Hsa,
        gpu: &'static Gpu,
        size: u32,
        kind: u32,
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Self>> {
        let doorbell = Signal::doorbell(Cell::new(hsa)?);
        let ring = Ring::new(hsa, size, kind, HSA_QUEUE_FEATURE_KERNEL_DISPATCH, doorbell.handle())?;
        let doorbell = hsa.add_signal(doorbell);
        let processor = Processor {
            gpu,
            doorbell: doorbell.clone(),
            on_error,
            is_cooperative: kind == HSA_QUEUE_TYPE_COOPERATIVE,
            is_urgent: false.into(),
            unit_mask: Mutex::new(all_units(gpu)),
            is_stopped: false.into(),
            has_met_fault: false.into(),
            requests: 0.into(),
            cursor: Mutex::new(Cursor { next: 0, queue: new_core_queue(gpu), barrier: None }),
            doorbell_watch: Mutex::default(),
        };
        let queue = Arc::new(Self { hsa, ring, processor: Some(processor) });
        *queue.processor()?.doorbell_watch.lock() = Some(doorbell.watch(queue.clone().into()));
        Ok(queue)
    }

    pub fn processor(&self) -> Result<&Processor> {
        self.processor.as_ref().ok_or_else(|| Status::InvalidQueue.because("it is a soft queue"))
    }

    pub fn stop(&self) {
        self.processor.iter().for_each(|processor| processor.is_stopped.store(true, Release));
    }

    /// Destroying a queue that has met the GPU's fault lets the GPU work again.
    pub fn close(&self) {
        let Some(processor) = &self.processor else { return };
        self.stop();
        let _watch = processor.doorbell_watch.lock().take();
        self.hsa.signals.remove(processor.doorbell.handle());
        if processor.has_met_fault.load(Acquire) && processor.gpu.has_faulted() {
            processor.gpu.drain();
            processor.gpu.recover();
        }
    }

    /// Says whether the queue has a callback. One that has been destroyed meanwhile is not told.
    pub fn call_back(&self, status: Status) -> bool {
        let callback = self.processor.as_ref().and_then(|processor| processor.on_error);
        if let Some(callback) = callback.filter(|_| self.hsa.queues.get(self.ring.address()).is_some()) {
            host::sanitizer::call_program(|| (callback.function)(status as u32, self.ring.address(), callback.data));
        }
        callback.is_some()
    }

    /// Takes the packets that are ready. It never waits, and may be called from within itself.
    pub fn resume(self: &Arc<Self>) {
        let Some(processor) = self.processor.as_ref().filter(|it| it.requests.fetch_add(1, AcqRel) == 0) else {
            return;
        };
        let mut served = 1;
        while served > 0 {
            let mut cursor = processor.cursor.lock();
            while !processor.is_stopped.load(Acquire) {
                match self.take_packet(processor, &mut cursor) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => self.refuse(processor, cursor.next, error),
                }
            }
            drop(cursor);
            served = processor.requests.fetch_sub(served, AcqRel) - served;
        }
    }

    /// Says whether it has got anywhere.
    fn take_packet(self: &Arc<Self>, processor: &Processor, cursor: &mut Cursor) -> Result<bool> {
        if let Some(barrier) = cursor.barrier.take_if(|barrier| barrier.follows.get().is_some()) {
            follow(self.hsa, cursor.queue, barrier.follows.get().map_or(&[], Vec::as_slice));
            self.submit_completion(processor, cursor, barrier.completion, Some(barrier.start));
            return Ok(true);
        }
        let (index, ring) = (cursor.next, &self.ring);
        let submitted = index.saturating_sub(ring.read_index().load(Acquire));
        let is_offered = processor.doorbell.load() >= index as i64 && submitted < MOST_SUBMITTED.min(ring.size());
        let Some(words) = ring.packet(index).filter(|_| is_offered && cursor.barrier.is_none()) else {
            return Ok(false);
        };
        let packet = ClientPacket { address: ring.packet_address(index), queue: ring.address(), words };
        let Packet { command, completion } = Packet::decode(self.hsa, processor.gpu, packet)?;
        // An earlier packet may yet change a signal that a barrier names.
        if matches!(&command, Command::Barrier(_, conditions) if !conditions.is_empty()) && submitted > 0 {
            return Ok(false);
        }
        self.apply_priority(processor, cursor);
        let submit = |work| processor.gpu.submit(cursor.queue, work, Synchronise::Never);
        let start = (completion.is_some() && ring.is_profiled()).then(Arc::<OnceLock<Instant>>::default);
        start.clone().map(|start| submit(Work::Timestamp(start)));
        match command {
            Command::Dispatch(mut launch) => {
                launch.grid_sync = processor.is_cooperative.then_some(GridSync::Alone);
                submit(Work::Kernel(launch));
                self.submit_completion(processor, cursor, completion, start);
            }
            Command::Barrier(needs, conditions) => {
                let (follows, queue) = (Arc::<OnceLock<_>>::default(), self.clone());
                cursor.barrier =
                    Some(Barrier { completion, start: start.unwrap_or_default(), follows: follows.clone() });
                Gate::open_when(self.hsa, needs, conditions, move |met| {
                    follows.get_or_init(|| work_behind(&met));
                    queue.resume();
                });
            }
        }
        Ok(true)
    }

    /// The scheduler knows a queue by its priority too, so a change moves on to another.
    fn apply_priority(&self, processor: &Processor, cursor: &mut Cursor) {
        let (wanted, scheduler) = (processor.is_urgent.load(Relaxed), &self.hsa.platform.scheduler);
        if cursor.queue.is_urgent != wanted {
            let end = scheduler.end_of(cursor.queue);
            cursor.queue.is_urgent = wanted;
            scheduler.submit(cursor.queue, QueueEntry::After(end), Synchronise::Never);
        }
    }

    /// Ends the packet at the cursor. `start` has been set by then, if the packet is profiled.
    fn submit_completion(
        self: &Arc<Self>,
        processor: &Processor,
        cursor: &mut Cursor,
        signal: Option<Arc<Signal>>,
        start: Option<Arc<OnceLock<Instant>>>,
    ) {
        let (queue, index, gpu, core_queue) = (self.clone(), cursor.next, processor.gpu, cursor.queue);
        let complete = move |ticket, time| {
            let Some(processor) = queue.processor.as_ref().filter(|it| !it.is_stopped.load(Acquire)) else { return };
            if gpu.has_faulted() {
                processor.has_met_fault.store(true, Relaxed);
                queue.stop();
                return queue.hsa.deliver_fault(gpu, Some(queue.clone()));
            }
            queue.ring.release(index);
            let end = Point { queue: core_queue, ticket };
            // A card's times run a little ahead of the host's clock.
            let times = start.and_then(|start| Some([*start.get()?, time].map(|time| Instant::now().min(time))));
            signal.inspect(|signal| signal.complete(end, times));
            queue.resume();
        };
        cursor.next += 1;
        gpu.submit(cursor.queue, Work::Completion(Box::new(complete)), Synchronise::Never);
    }

    fn refuse(self: &Arc<Self>, processor: &Processor, index: u64, error: Error) {
        let message =
            format!("packet {index} of the queue at {:#x} is malformed: {}", self.ring.address(), error.reason);
        messages::journal::add_fault(&message);
        messages::say(message);
        self.stop();
        let status = Status::of_code(error.code).map_or(Status::InvalidPacketFormat, |(status, _)| status);
        self.hsa.deliver(processor.gpu, status, Event::exception(processor.gpu), Some(self.clone()));
    }
}

impl Hsa {
    pub fn queue(&self, address: u64) -> Result<Arc<AqlQueue>> {
        crate::status::require(address != 0, "the queue is null")?;
        self.queues.get(address).ok_or_else(|| Status::InvalidQueue.because(format!("{address:#x} is not a queue")))
    }
}
