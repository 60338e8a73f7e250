//! Signals: words that the host and kernels change and wait for. A handle is the address of an `amd_signal_t`.

mod gate;
mod sleep;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Waker;
use std::time::Instant;

use parking_lot::Mutex;
use platform::Handle;
use platform::queue::Point;

pub use self::gate::{Gate, Needs};
pub use self::sleep::wake_sleepers;
use crate::constants::*;
use crate::shared::Cell;
use crate::{Error, Hsa, Result, Status, clock};

/// Offsets in `amd_signal_t`.
const KIND: u64 = 0;
const VALUE: u64 = 8;
const MAILBOX_POINTER: u64 = 16;
const EVENT: u64 = 24;
const TIMES: [u64; 2] = [32, 40];
/// A reserved field, which serves as the mailbox.
const MAILBOX: u64 = 56;

pub struct Signal {
    cell: Cell,
    /// A store to a doorbell never lowers it, so that of two producers neither hides the other's packets.
    is_doorbell: bool,
    /// Whether the program can change it without calling us: through a pointer, or from another process.
    is_exposed: AtomicBool,
    is_retired: AtomicBool,
    /// Each comes with its number.
    watchers: Mutex<Vec<(u64, Waker)>>,
    /// The last work of each queue that has completed with this signal.
    completed: Mutex<Vec<Point>>,
}

/// A signal wakes its watcher at each change, until this is dropped.
pub struct Watch {
    signal: Arc<Signal>,
    number: u64,
}

#[derive(Clone)]
pub struct Condition {
    pub signal: Arc<Signal>,
    comparison: fn(&i64, &i64) -> bool,
    value: i64,
    mask: i64,
}

impl Signal {
    pub fn new(cell: Cell, value: i64) -> Self {
        let memory = &cell.memory;
        // A kernel interrupts the host only if the signal has a mailbox and an event.
        let fields =
            [(KIND, AMD_SIGNAL_KIND_USER.into()), (VALUE, value as u64), (MAILBOX_POINTER, memory.address() + MAILBOX)];
        fields.into_iter().chain([(EVENT, 1)]).for_each(|(offset, word)| memory.word(offset).store(word, SeqCst));
        Self::over(cell)
    }

    pub fn doorbell(cell: Cell) -> Self {
        Self { is_doorbell: true, ..Self::new(cell, -1) }
    }

    /// Takes the cell as it is.
    pub fn over(cell: Cell) -> Self {
        // The mailbox's address would mean nothing in another process.
        if cell.is_alone() {
            cell.memory.word(MAILBOX_POINTER).store(0, SeqCst);
        }
        let (is_retired, watchers, completed) = Default::default();
        Self { is_exposed: cell.is_alone().into(), cell, is_doorbell: false, is_retired, watchers, completed }
    }

    pub fn handle(&self) -> Handle {
        self.cell.memory.address()
    }

    pub fn is_doorbell(&self) -> bool {
        self.is_doorbell
    }

    pub fn share(&self) -> Result<device::SharedBuffer> {
        Status::InvalidArgument.unless(self.cell.is_alone(), "the signal was not created with HSA_AMD_SIGNAL_IPC")?;
        Ok(self.cell.memory.buffer().share()?)
    }

    pub fn expose_value(&self) -> u64 {
        self.is_exposed.store(true, Relaxed);
        self.handle() + VALUE
    }

    pub fn load(&self) -> i64 {
        self.cell.memory.word(VALUE).load(SeqCst) as i64
    }

    pub fn store(&self, value: i64) {
        if self.is_doorbell {
            self.update(|old| old.max(value));
        } else {
            self.update(|_| value);
        }
    }

    /// Wakes no watcher.
    pub fn store_silently(&self, value: i64) {
        self.cell.memory.word(VALUE).store(value as u64, SeqCst);
    }

    /// Gives the old value.
    pub fn update(&self, change: impl Fn(i64) -> i64) -> i64 {
        host::sanitizer::release();
        let old = self.cell.memory.word(VALUE).update(SeqCst, SeqCst, |old| change(old as i64) as u64);
        self.wake_watchers();
        old as i64
    }

    fn wake_watchers(&self) {
        // A watcher may stop watching as it is woken.
        let watchers = self.watchers.lock().clone();
        watchers.into_iter().for_each(|(_, watcher)| watcher.wake());
    }

    /// The work up to `end` has ended. `times` are its start and its end, if they were asked for.
    pub fn complete(&self, end: Point, times: Option<[Instant; 2]>) {
        for (offset, time) in TIMES.into_iter().zip(times.into_iter().flatten()) {
            self.cell.memory.word(offset).store(clock::agent_ticks_at(time), SeqCst);
        }
        let mut completed = self.completed.lock();
        completed.retain(|earlier| earlier.queue != end.queue);
        completed.push(end);
        drop(completed);
        self.update(|value| value.wrapping_sub(1));
    }

    pub fn completed(&self) -> Vec<Point> {
        self.completed.lock().clone()
    }

    pub fn times(&self) -> [u64; 2] {
        TIMES.map(|offset| clock::to_system_ticks(self.cell.memory.word(offset).load(SeqCst)))
    }

    /// The client has destroyed it, so what still waits for it is forgotten.
    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
        self.wake_watchers();
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(SeqCst)
    }

    pub fn watch(self: &Arc<Self>, watcher: Waker) -> Watch {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Relaxed);
        self.watchers.lock().push((number, watcher));
        Watch { signal: self.clone(), number }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // The watcher's own destructor may drop other watches of this signal.
        let _gone: Vec<_> = self.signal.watchers.lock().extract_if(.., |(number, _)| *number == self.number).collect();
    }
}

impl Condition {
    /// `comparison` is an `hsa_signal_condition_t`.
    pub fn new(signal: Arc<Signal>, comparison: u32, value: i64) -> Result<Self> {
        let comparison = match comparison {
            HSA_SIGNAL_CONDITION_EQ => i64::eq,
            HSA_SIGNAL_CONDITION_NE => i64::ne,
            HSA_SIGNAL_CONDITION_LT => i64::lt,
            HSA_SIGNAL_CONDITION_GTE => i64::ge,
            _ => return Err(Error::invalid("the condition is unknown")),
        };
        Ok(Self { signal, comparison, value, mask: -1 })
    }

    pub fn is_zero(signal: Arc<Signal>) -> Self {
        Self { signal, comparison: i64::eq, value: 0, mask: -1 }
    }

    pub fn masked(self, mask: i64) -> Self {
        Self { mask, ..self }
    }

    /// The signal's value, if it meets the condition.
    pub fn test(&self) -> Option<i64> {
        Some(self.signal.load()).filter(|value| (self.comparison)(&(value & self.mask), &self.value))
    }
}

impl Hsa {
    pub fn signal(&self, handle: Handle) -> Result<Arc<Signal>> {
        self.signals.get(handle).ok_or_else(|| Status::InvalidSignal.because(format!("{handle:#x} is not a signal")))
    }

    /// The null handle stands for none.
    pub fn optional_signal(&self, handle: Handle) -> Result<Option<Arc<Signal>>> {
        (handle != 0).then(|| self.signal(handle)).transpose()
    }

    pub fn add_signal(&self, signal: Signal) -> Arc<Signal> {
        let signal = Arc::new(signal);
        self.signals.insert(signal.handle(), signal.clone());
        signal
    }

    /// The calling thread has seen the signal's value, so it may count on the work that has completed with it.
    pub fn note_seen(&self, signal: &Signal) {
        host::sanitizer::acquire();
        if self.platform.configuration.observer.is_some() {
            signal.completed().into_iter().for_each(|end| self.platform.scheduler.report_reached(end));
        }
    }
}
