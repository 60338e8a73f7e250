//! Streams and events.

mod event;
mod values;

pub use event::Event;
pub use platform::queue::{Comparison, ValueOperation};
pub(crate) use platform::queue::{Point, Queue, Role, Synchronise, Work};
use platform::queue::{QueueEntry, Queues, Scheduler, Task};

use crate::handles::fresh_handle;
use crate::{Gpu, Handle, Result, Runtime, Status, require, thread};

/// The handles that are not objects, after null.
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

/// Enough for every multiprocessor of any GPU.
const MASK_WORDS: usize = 12;

#[derive(Clone, Copy)]
pub struct Stream {
    pub gpu: &'static Gpu,
    pub priority: i32,
    /// A `hipSynchronizationPolicy`, which programs may set and read back.
    pub waiting_policy: u32,
    pub(crate) queue: Queue,
    /// The execution context that it was created in, or null.
    pub(crate) context: Handle,
    multiprocessor_mask: [u32; MASK_WORDS],
}

impl Stream {
    /// From the lowest to the highest.
    pub const PRIORITIES: [i32; 2] = [1, -1];

    fn new(gpu: &'static Gpu, role: Role, id: u64, priority: i32) -> Self {
        let queue = Queue { gpu: gpu.index, role, id, is_urgent: priority < 0 };
        Self {
            gpu,
            priority,
            waiting_policy: abi::hipSyncPolicyAuto,
            queue,
            context: 0,
            multiprocessor_mask: [u32::MAX; MASK_WORDS],
        }
    }

    pub fn null(gpu: &'static Gpu) -> Self {
        Self::new(gpu, Role::Null, 0, 0)
    }

    /// A stream of its own, which waits for nothing.
    pub(crate) fn unordered(gpu: &'static Gpu) -> Self {
        Self::new(gpu, Role::Independent, fresh_handle(), 0)
    }

    pub fn is_null(&self) -> bool {
        self.queue.role == Role::Null
    }

    pub fn id(&self) -> u64 {
        self.queue.id + self.gpu.index as u64
    }

    pub fn flags(&self) -> u32 {
        if self.queue.role == Role::Independent { abi::hipStreamNonBlocking } else { 0 }
    }

    /// A bit for each multiprocessor that it may use. Kernels run on every core all the same.
    pub fn multiprocessor_mask(&self) -> Vec<u32> {
        let count = self.gpu.model().multiprocessor_count();
        let present = (0..count).step_by(32).map(|first| u32::MAX >> 32u32.saturating_sub(count - first));
        let mask: Vec<_> = present.clone().zip(self.multiprocessor_mask).map(|(present, set)| present & set).collect();
        if mask.iter().all(|&word| word == 0) { present.collect() } else { mask }
    }

    pub(crate) fn push(&self, work: Work, synchronise: Synchronise) -> Point {
        self.gpu.submit(self.queue, work, synchronise)
    }

    pub(crate) fn wait_for(&self, point: Point) {
        if self.gpu.platform.configuration.observer.is_some() || !self.scheduler().is_done(point) {
            self.scheduler().submit(self.queue, QueueEntry::After(point), Synchronise::Never);
        }
    }

    pub(crate) fn end(&self) -> Point {
        self.scheduler().end_of(self.queue)
    }

    pub(crate) fn drain(&self) {
        self.scheduler().wait_for_all(self.covered());
    }

    pub(crate) fn scheduler(&self) -> &'static Scheduler<Task> {
        &self.gpu.platform.scheduler
    }

    /// The null stream answers for the blocking streams too.
    fn covered(&self) -> Queues {
        if self.is_null() {
            Queue::all_of(self.gpu.index, Role::Null..=Role::Blocking)
        } else {
            self.queue..=self.queue
        }
    }
}

impl Runtime {
    /// Fails while its GPU has a fault.
    pub fn stream(&self, handle: Handle) -> Result<Stream> {
        let stream = self.stream_even_if_detached(handle)?;
        let is_attached = stream.context == 0 || self.execution_context(stream.context).is_ok();
        Status::StreamDetached.unless(is_attached, "the stream's execution context has been destroyed").map(|()| stream)
    }

    fn stream_even_if_detached(&self, handle: Handle) -> Result<Stream> {
        let stream = match handle {
            0 | LEGACY if !thread::DEFAULT_STREAM_IS_OWN.get() => Stream::null(self.current_gpu()),
            0 | LEGACY | PER_THREAD => Stream::new(self.current_gpu(), Role::Blocking, thread::id(), 0),
            _ => {
                self.streams.get(handle).ok_or_else(|| Status::ContextIsDestroyed.because("there is no such stream"))?
            }
        };
        stream.gpu.require_working()?;
        Ok(stream)
    }

    /// An empty mask names every multiprocessor.
    pub fn create_stream(&self, flags: u32, priority: i32, multiprocessor_mask: &[u32]) -> Result<Handle> {
        self.create_stream_in(self.current_gpu(), 0, flags, priority, multiprocessor_mask)
    }

    pub(crate) fn create_stream_in(
        &self,
        gpu: &'static Gpu,
        context: Handle,
        flags: u32,
        priority: i32,
        multiprocessor_mask: &[u32],
    ) -> Result<Handle> {
        require(flags <= abi::hipStreamNonBlocking, "the flags are unknown")?;
        let role = if flags == abi::hipStreamNonBlocking { Role::Independent } else { Role::Blocking };
        let [lowest, highest] = Stream::PRIORITIES;
        let mut stream = Stream { context, ..Stream::new(gpu, role, fresh_handle(), priority.clamp(highest, lowest)) };
        stream.multiprocessor_mask = std::array::from_fn(|word| multiprocessor_mask.get(word).copied().unwrap_or(0));
        stream.gpu.activate();
        Ok(self.streams.insert(stream.queue.id, stream))
    }

    pub fn set_waiting_policy(&self, handle: Handle, waiting_policy: u32) -> Result {
        require(
            (abi::hipSyncPolicyAuto..=abi::hipSyncPolicyBlockingSync).contains(&waiting_policy),
            "the policy is unknown",
        )?;
        require(handle > PER_THREAD, "a default stream has no attributes of its own")?;
        self.streams.insert(handle, Stream { waiting_policy, ..self.stream(handle)? });
        Ok(())
    }

    /// Like AMD's runtime, this waits for the stream's work.
    pub fn destroy_stream(&self, handle: Handle) -> Result {
        Status::InvalidHandle.unless(handle > PER_THREAD, "a default stream cannot be destroyed")?;
        let stream = self.stream_even_if_detached(handle)?;
        self.streams.remove(handle);
        self.graphs.forget_stream(&stream);
        stream.drain();
        Ok(stream.gpu.outcome()?)
    }

    pub fn synchronize_stream(&self, stream: &Stream) -> Result {
        self.graphs.forbid_looking_at(stream)?;
        stream.drain();
        self.after_synchronizing(stream.gpu)
    }

    pub fn query_stream(&self, stream: &Stream) -> Result {
        self.graphs.forbid_looking_at(stream)?;
        Status::NotReady.unless(!stream.scheduler().is_any_busy(stream.covered()), "the stream is busy")?;
        host::sanitizer::acquire();
        self.observer().inspect(|observer| observer.drained(&|queue| stream.covered().contains(queue)));
        Ok(stream.gpu.outcome()?)
    }

    pub fn add_callback(&self, stream: &Stream, callback: impl FnOnce() + Send + 'static) -> Result {
        self.graphs.forbid_capturing(stream)?;
        stream.push(Work::Callback(Box::new(callback)), Synchronise::Never);
        Ok(())
    }
}
