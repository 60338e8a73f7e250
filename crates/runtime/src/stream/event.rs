//! Events, within a process and between processes.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::Width;
use parking_lot::Mutex;
use platform::queue::WordTask;

use super::{Comparison, Point, Stream, Synchronise, ValueOperation, Work};
use crate::graph::CapturedPoint;
use crate::handles::fresh_handle;
use crate::memory::{Allocation, IpcHandle};
use crate::{Action, Error, Gpu, Handle, Result, Runtime, Status, require};

/// At most one of these may say how far a record releases memory.
const RELEASE_SCOPES: u32 =
    abi::hipEventDisableSystemFence | abi::hipEventReleaseToDevice | abi::hipEventReleaseToSystem;
/// In a capture, makes a record or a wait a node of its own instead of an edge.
const EXTERNAL: u32 = abi::hipEventRecordExternal;

pub struct Event {
    pub handle: Handle,
    gpu: &'static Gpu,
    is_timed: bool,
    last: Mutex<LastRecord>,
    counters: Option<Counters>,
}

#[derive(Clone, Default)]
struct LastRecord {
    queued: Option<(Point, Arc<OnceLock<Instant>>)>,
    captured: Option<CapturedPoint>,
}

/// Two words that processes share: how often the event has been recorded, and the last record that was reached.
struct Counters(Arc<Allocation>);

impl Counters {
    fn recorded(&self) -> u64 {
        self.0.gpu.platform.device.load(self.0.address, Width::Bits64)
    }

    fn are_level(&self) -> bool {
        self.recorded() <= self.0.gpu.platform.device.load(self.0.address + 8, Width::Bits64)
    }

    fn record(&self) -> WordTask {
        let count = self.recorded() + 1;
        self.0.gpu.platform.device.exchange(self.0.address, Width::Bits64, count);
        self.task(count, None)
    }

    fn wait(&self) -> WordTask {
        self.task(self.recorded(), Some((Comparison::AtLeast, u64::MAX)))
    }

    fn task(&self, value: u64, wait: Option<(Comparison, u64)>) -> WordTask {
        WordTask::new(ValueOperation { address: self.0.address + 8, width: Width::Bits64, value, wait }, self.0.clone())
    }
}

impl Event {
    pub(crate) fn record(&self, stream: &Stream) -> Result {
        if let Some(counters) = &self.counters {
            stream.push(Work::SharedRecord(counters.record()), Synchronise::IfFirst);
        }
        let time = Arc::new(OnceLock::new());
        let point = stream.push(Work::Timestamp(time.clone()), Synchronise::IfFirst);
        *self.last.lock() = LastRecord { queued: Some((point, time)), captured: None };
        Ok(())
    }

    pub(crate) fn hold_up(&self, stream: &Stream) -> Result {
        match (&self.counters, self.point()) {
            (Some(counters), _) if !counters.are_level() => {
                stream.push(Work::Word(counters.wait()), Synchronise::Never);
            }
            (_, Some(point)) => stream.wait_for(point),
            _ => {}
        }
        Ok(())
    }

    fn point(&self) -> Option<Point> {
        self.last.lock().queued.as_ref().map(|&(point, _)| point)
    }

    fn captured(&self) -> Option<CapturedPoint> {
        self.last.lock().captured.clone()
    }

    fn time(&self) -> Result<Option<Instant>> {
        Status::InvalidHandle.unless(self.is_timed, "the event was created without timing")?;
        let time = self.last.lock().queued.as_ref().map(|(_, time)| time.get().copied());
        time.ok_or_else(|| Status::InvalidHandle.because("the event has not been recorded"))
    }
}

impl Runtime {
    /// Fails while its GPU has a fault.
    pub fn event(&self, handle: Handle) -> Result<Arc<Event>> {
        let event = self.events.get(handle).ok_or_else(|| Status::InvalidHandle.because("there is no such event"))?;
        event.gpu.require_working()?;
        Ok(event)
    }

    pub fn create_event(&self, flags: u32) -> Result<Handle> {
        require(
            flags
                & !(abi::hipEventBlockingSync
                    | abi::hipEventDisableTiming
                    | abi::hipEventInterprocess
                    | RELEASE_SCOPES)
                == 0,
            "a flag is unknown",
        )?;
        require((flags & RELEASE_SCOPES).count_ones() <= 1, "the flags name two scopes")?;
        let is_timed = flags & abi::hipEventDisableTiming == 0;
        if flags & abi::hipEventInterprocess == 0 {
            return Ok(self.insert_event(is_timed, None));
        }
        require(!is_timed, "an interprocess event cannot be timed")?;
        // A card's driver lets other processes reach only its own memory.
        let counters = Allocation::internal(self.current_gpu(), 16)?;
        self.device().write(counters.address, &[0; 16]);
        Ok(self.insert_event(false, Some(Counters(Arc::new(counters)))))
    }

    fn insert_event(&self, is_timed: bool, counters: Option<Counters>) -> Handle {
        let event =
            Event { handle: fresh_handle(), gpu: self.current_gpu(), is_timed, last: Mutex::default(), counters };
        self.events.insert(event.handle, Arc::new(event))
    }

    pub fn destroy_event(&self, handle: Handle) -> Result {
        Status::InvalidHandle.unless(handle != 0, "the event is null")?;
        Status::ContextIsDestroyed.unless(self.events.remove(handle).is_some(), "there is no such event")
    }

    pub fn record_event(&self, event: &Arc<Event>, stream: &Stream, flags: u32) -> Result {
        require(flags <= EXTERNAL, "the flags are unknown")?;
        if !self.graphs.is_capturing(stream) {
            Status::InvalidHandle
                .unless(event.gpu == stream.gpu, "the event and the stream are on different devices")?;
            return event.record(stream);
        }
        if flags == EXTERNAL {
            return self.graphs.capture(stream, Action::Record(event.clone()));
        }
        let captured = self.graphs.captured_point(stream)?;
        event.last.lock().captured = Some(captured);
        Ok(())
    }

    pub fn wait_for_event(&self, stream: &Stream, event: &Arc<Event>, flags: u32) -> Result {
        require(flags <= EXTERNAL, "the flags are unknown")?;
        if flags == EXTERNAL && self.graphs.is_capturing(stream) {
            return self.graphs.capture(stream, Action::Wait(event.clone()));
        }
        if let Some(captured) = event.captured()
            && self.graphs.join(stream, &captured)?
        {
            return Ok(());
        }
        require(flags == 0, "only a capturing stream can wait for an external event")?;
        let is_isolated = event.point().is_some_and(|point| self.graphs.is_queue_capturing(point.queue));
        Status::StreamCaptureIsolation
            .unless(!is_isolated, "the event was recorded before its stream began capturing")?;
        event.hold_up(stream)
    }

    pub fn synchronize_event(&self, event: &Event) -> Result {
        self.graphs.forbid_looking_at_event(event.captured())?;
        self.forbid_in_capture_since_hip_7()?;
        if let Some(point) = event.point() {
            self.platform.scheduler.wait(point);
        }
        let mut waiting = event.counters.as_ref().map(Counters::wait);
        while let Some(task) = waiting {
            waiting = task.attempt(event.gpu);
        }
        self.after_synchronizing(event.gpu)
    }

    pub fn query_event(&self, event: &Event) -> Result {
        self.graphs.forbid_looking_at_event(event.captured())?;
        self.forbid_in_capture_since_hip_7()?;
        let is_reached = event.point().is_none_or(|point| self.platform.scheduler.is_done(point))
            && event.counters.as_ref().is_none_or(Counters::are_level);
        Status::NotReady.unless(is_reached, "the event has not been reached")?;
        event.point().inspect(|&point| self.platform.scheduler.report_reached(point));
        Ok(event.gpu.outcome()?)
    }

    pub fn elapsed_milliseconds(&self, start: &Event, stop: &Event) -> Result<f32> {
        Status::InvalidHandle.unless(start.gpu == stop.gpu, "the events are on different devices")?;
        let (gpu, times) = (stop.gpu, start.time()?.zip(stop.time()?));
        let reached = [start, stop].into_iter().filter(|_| times.is_some()).filter_map(Event::point);
        reached.for_each(|point| self.platform.scheduler.report_reached(point));
        let (start, stop) = times.ok_or_else(|| Status::NotReady.because("an event has not been reached"))?;
        gpu.outcome()?;
        Ok(((stop - start).as_secs_f32() - (start - stop).as_secs_f32()) * 1000.0)
    }

    pub fn export_event(&self, event: &Event) -> Result<IpcHandle> {
        let counters = event.counters.as_ref().ok_or_else(|| Error::invalid("the event is not an interprocess one"));
        let Counters(words) = counters.map_err(|error| error.with_status(Status::InvalidConfiguration))?;
        IpcHandle::of(words, words.address)
    }

    pub fn import_event(&self, handle: &IpcHandle) -> Result<Handle> {
        let (words, _) = self.open_foreign(handle)?;
        require(words.size == 16, "the handle is not an event's")?;
        Ok(self.insert_event(false, Some(Counters(Arc::new(words)))))
    }
}
