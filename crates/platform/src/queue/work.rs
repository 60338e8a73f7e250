//! What a queue holds. Each work keeps alive all that it touches.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::{Fill, Series};

use super::in_flight::SubmittedWork;
use super::scheduler::{Owner, Runnable};
use super::{CopyTask, WordTask};
use crate::memory::Allocation;
use crate::program::KernelLaunch;
use crate::{Gpu, Ticket};

pub enum Work {
    Kernel(Box<KernelLaunch>),
    /// Launches that follow each other in a graph. Only a back end with channels gains by getting them together.
    Kernels(Vec<KernelLaunch>, Arc<Series>),
    Copy(CopyTask),
    Fill(Fill, Arc<Allocation>),
    /// A fault skips a host function, but not a callback.
    Host(Box<dyn FnOnce() + Send>),
    Callback(Box<dyn FnOnce() + Send>),
    Timestamp(Arc<OnceLock<Instant>>),
    /// Tells a front, on any thread, that the queue has reached this ticket, and when. It must not wait for other work.
    Completion(Box<dyn FnOnce(Ticket, Instant) + Send>),
    Word(WordTask),
    /// Tells other processes that an event has been reached.
    SharedRecord(WordTask),
    /// Keeps something alive until the stream gets here.
    Release(Arc<dyn Any + Send + Sync>),
}

pub struct Task {
    pub gpu: &'static Gpu,
    pub work: Work,
}

impl Work {
    /// Whoever waits for an event or a callback would otherwise wait for ever. A callback is told of the fault.
    fn outlasts_fault(&self) -> bool {
        matches!(self, Self::Callback(_) | Self::Timestamp(_) | Self::Completion(_) | Self::SharedRecord(_))
    }
}

impl Runnable for Task {
    type InFlight = SubmittedWork;

    fn owner(&self) -> &'static dyn Owner {
        self.gpu
    }

    fn run(self, ticket: Ticket) -> Option<Self> {
        let Self { gpu, work } = self;
        let device = &*gpu.platform.device;
        match work {
            _ if gpu.health.is_cancelled() && !(gpu.has_faulted() && work.outlasts_fault()) => {}
            Work::Kernel(launch) => launch.run(gpu),
            Work::Kernels(launches, _) => {
                launches.iter().take_while(|_| !gpu.health.is_cancelled()).for_each(|launch| launch.run(gpu));
            }
            Work::Copy(copy) => copy.run(gpu),
            Work::Fill(fill, _target) => device.fill(&fill).unwrap_or_else(|fault| gpu.report_access("a fill", fault)),
            Work::Host(function) | Work::Callback(function) => host::sanitizer::call_program(function),
            Work::Timestamp(time) => drop(time.set(Instant::now())),
            Work::Completion(tell) => tell(ticket, Instant::now()),
            Work::Word(task) => return task.attempt(gpu).map(|task| Self { gpu, work: Work::Word(task) }),
            Work::SharedRecord(task) => drop(task.attempt(gpu)),
            Work::Release(held) => drop(held),
        }
        None
    }

    fn needs_stream_thread(&self) -> bool {
        matches!(self.work, Work::Host(_) | Work::Callback(_))
    }

    fn waits_for_memory(&self) -> bool {
        matches!(&self.work, Work::Word(task) if task.waits())
    }

    fn is_asynchronous(&self) -> bool {
        let is_for_device = match &self.work {
            Work::Copy(copy) => !copy.may_hold_caller(),
            Work::Kernel(_) | Work::Kernels(..) | Work::Fill(..) | Work::Timestamp(_) | Work::Completion(_) => true,
            _ => false,
        };
        is_for_device && self.gpu.platform.device.has_channels()
    }

    fn submit(self, ticket: u64, in_flight: &mut Option<Box<SubmittedWork>>) {
        *in_flight = in_flight.take().or_else(|| SubmittedWork::new(self.gpu).map(Box::new));
        match in_flight.as_mut().filter(|_| !self.gpu.health.is_cancelled()) {
            Some(in_flight) => in_flight.add(ticket, self.work),
            None => drop(self.run(ticket)),
        }
    }
}
