//! A stream's work that a back end with [`Channel`]s has taken and not finished.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use device::{Channel, Outcome, Step};
use messages::running::Notice;

use super::{Owner, Work, scheduler};
use crate::Gpu;
use crate::program::{Extras, Function};

/// A stream that is never idle polls for finished work after so many steps.
const STEPS_BETWEEN_POLLS: usize = 1024;
/// A card cannot be stopped. Work that is cancelled gets this long to end by itself, and is then abandoned.
const GRACE: Duration = Duration::from_secs(1);

/// Thousands of launches may be in flight, so most keep no more than their function.
enum Kept {
    Kernel(Arc<Function>),
    Whole(Box<(Work, Extras)>),
}

impl Kept {
    fn function(&self) -> Option<&Function> {
        match self {
            Self::Kernel(function) => Some(function),
            Self::Whole(whole) => {
                if let Work::Kernel(launch) = &whole.0 {
                    Some(&launch.function)
                } else {
                    None
                }
            }
        }
    }
}

pub struct SubmittedWork {
    gpu: &'static Gpu,
    /// Each work comes with its ticket.
    works: VecDeque<(u64, Kept)>,
    channel: Box<dyn Channel>,
    /// Tells the launcher that the oldest work is running.
    notice: Option<Notice>,
    cancelled_since: Option<Instant>,
}

impl SubmittedWork {
    pub fn new(gpu: &'static Gpu) -> Option<Self> {
        let channel = gpu.platform.device.open_channel(gpu.slot())?;
        Some(Self { gpu, works: VecDeque::new(), channel, notice: None, cancelled_since: None })
    }

    pub fn add(&mut self, ticket: u64, work: Work) {
        if (self.works.len() + 1).is_multiple_of(STEPS_BETWEEN_POLLS) {
            scheduler::InFlight::retire(self);
        }
        let mut extras = Extras::default();
        match &work {
            Work::Kernel(launch) => match launch.start(self.gpu, &mut *self.channel) {
                Some(needed) => extras = needed,
                None => return,
            },
            Work::Copy(copy) => self.channel.push(Step::Copy(&copy.transfer)),
            Work::Fill(fill, _) => self.channel.push(Step::Fill(fill)),
            Work::Timestamp(_) | Work::Completion(_) => self.channel.push(Step::Timestamp),
            _ => unreachable!("only the host can do that"),
        }
        let kept = match work {
            Work::Kernel(launch) if extras.is_empty() && launch.grid_sync.is_none() => Kept::Kernel(launch.function),
            work => Kept::Whole(Box::new((work, extras))),
        };
        self.works.push_back((ticket, kept));
    }

    fn finish(&self, ticket: u64, kept: Kept, outcome: Outcome) {
        let (work, extras) = match kept {
            Kept::Kernel(function) => return function.finish(self.gpu, Extras::default(), outcome.map(drop)),
            Kept::Whole(whole) => *whole,
        };
        if let Work::Kernel(launch) = work {
            return launch.function.finish(self.gpu, extras, outcome.map(drop));
        }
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
            self.notice = None;
            self.finish(ticket, kept, outcome);
        }
        if let (None, Some(function)) = (&self.notice, self.works.front().and_then(|(_, kept)| kept.function())) {
            self.notice = function.notice(self.gpu);
        }
    }
}
