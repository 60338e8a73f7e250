//! A stream's work that a back end with [`Channel`]s has taken and not finished.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use device::{Channel, Outcome, Step};
use messages::running::Notice;

use super::{Owner, Work, scheduler};
use crate::Gpu;
use crate::program::{Extras, Function, GridSync, KernelLaunch};

/// A stream that is never idle polls for finished work after so many steps.
const STEPS_BETWEEN_POLLS: usize = 1024;
/// A card cannot be stopped. Work that is cancelled gets this long to end by itself, and is then abandoned.
const GRACE: Duration = Duration::from_secs(1);
/// A notice costs two system calls, and is for kernels that hang.
const NOTICE_AFTER: Duration = Duration::from_millis(1);

/// What lives until a step has ended. Thousands of launches may be in flight, so most keep no more than their function.
enum Kept {
    Kernel(Arc<Function>, Option<Box<(Extras, Option<GridSync>)>>),
    Other(Box<Work>),
}

impl Kept {
    #[inline]
    fn launch(KernelLaunch { function, grid_sync, .. }: KernelLaunch, extras: Extras) -> Self {
        Self::Kernel(function, (!extras.is_empty() || grid_sync.is_some()).then(|| Box::new((extras, grid_sync))))
    }
}

pub struct SubmittedWork {
    gpu: &'static Gpu,
    /// One for each step, with the ticket of its work.
    works: VecDeque<(u64, Kept)>,
    channel: Box<dyn Channel>,
    /// How many steps there were after the last poll.
    polled: usize,
    /// When a poll first found the oldest step unfinished.
    running_since: Option<Instant>,
    /// Tells the launcher that the oldest step is running.
    notice: Option<Notice>,
    cancelled_since: Option<Instant>,
}

impl SubmittedWork {
    pub fn new(gpu: &'static Gpu) -> Option<Self> {
        let channel = gpu.platform.device.open_channel(gpu.slot())?;
        let (works, polled, running_since, notice, cancelled_since) = Default::default();
        Some(Self { gpu, works, channel, polled, running_since, notice, cancelled_since })
    }

    pub fn add(&mut self, ticket: u64, work: Work) {
        if self.works.len() >= self.polled + STEPS_BETWEEN_POLLS {
            scheduler::InFlight::retire(self);
        }
        let Self { gpu, works, channel, .. } = self;
        match work {
            Work::Kernel(launch) => {
                if let Some(extras) = launch.start(gpu, &mut **channel) {
                    works.push_back((ticket, Kept::launch(*launch, extras)));
                }
                return;
            }
            Work::Kernels(mut launches, series) => {
                return channel.push_series(&series, &mut |channel| {
                    let start = |launch: KernelLaunch| launch.start(gpu, channel).map(|it| Kept::launch(launch, it));
                    works.extend(launches.drain(..).map_while(start).map(|kept| (ticket, kept)));
                });
            }
            Work::Copy(ref copy) => channel.push(Step::Copy(&copy.transfer)),
            Work::Fill(ref fill, _) => channel.push(Step::Fill(fill)),
            Work::Timestamp(_) | Work::Completion(_) => channel.push(Step::Timestamp),
            _ => unreachable!("only the host can do that"),
        }
        works.push_back((ticket, Kept::Other(Box::new(work))));
    }

    fn finish(&self, ticket: u64, kept: Kept, outcome: Outcome) {
        let work = match kept {
            Kept::Kernel(function, rest) => {
                return function.finish(self.gpu, rest.map(|rest| rest.0), outcome.map(drop));
            }
            Kept::Other(work) => *work,
        };
        let time = outcome.inspect_err(|fault| self.gpu.keep(fault, format!("a stream's work {fault}")));
        let time = || time.ok().flatten().unwrap_or_else(Instant::now);
        match work {
            Work::Timestamp(slot) => drop(slot.get_or_init(time)),
            Work::Completion(tell) => tell(ticket, time()),
            _ => {}
        }
    }
}

impl scheduler::InFlight for SubmittedWork {
    fn owner(&self) -> &'static dyn Owner {
        self.gpu
    }

    fn oldest(&self) -> Option<u64> {
        self.works.front().map(|&(ticket, ..)| ticket)
    }

    fn retire(&mut self) {
        if self.gpu.health.is_cancelled() && self.cancelled_since.get_or_insert_with(Instant::now).elapsed() > GRACE {
            return self.works.clear();
        }
        while let Some(outcome) = self.channel.pop() {
            let (ticket, kept) = self.works.pop_front().expect("each step is for one work");
            (self.running_since, self.notice) = (None, None);
            self.finish(ticket, kept, outcome);
        }
        self.polled = self.works.len();
        if let (None, Some((_, Kept::Kernel(function, _)))) = (&self.notice, self.works.front())
            && self.running_since.get_or_insert_with(Instant::now).elapsed() > NOTICE_AFTER
        {
            self.notice = function.notice(self.gpu);
        }
    }
}
