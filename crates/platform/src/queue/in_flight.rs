//! A stream's work that a back end with [`Channel`]s has taken and not finished.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use device::{Channel, Outcome, Step};
use messages::running::Notice;

use super::{Owner, Work, scheduler};
use crate::Gpu;
use crate::program::Extras;

/// A stream that is never idle polls for finished work after so many steps.
const STEPS_BETWEEN_POLLS: usize = 1024;
/// A card cannot be stopped. Work that is cancelled gets this long to end by itself, and is then abandoned.
const GRACE: Duration = Duration::from_secs(1);

pub struct SubmittedWork {
    gpu: &'static Gpu,
    /// Each work comes with its ticket.
    works: VecDeque<(u64, Work, Extras)>,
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
        self.works.push_back((ticket, work, extras));
    }

    fn finish(&self, ticket: u64, work: Work, extras: Extras, outcome: Outcome) {
        if let Work::Kernel(launch) = work {
            return launch.finish(self.gpu, extras, outcome.map(drop));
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
            let (ticket, work, extras) = self.works.pop_front().expect("each step is for one work");
            self.notice = None;
            self.finish(ticket, work, extras, outcome);
        }
        if let (None, Some((_, Work::Kernel(launch), _))) = (&self.notice, self.works.front()) {
            self.notice = launch.notice(self.gpu);
        }
    }
}
