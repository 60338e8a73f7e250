//! Hands each instruction and access of a workgroup to the tools that are on.

use std::ops::Range;
use std::sync::Arc;

use device::{Fault, ObservedAccess, Verdict, WaveState, WorkgroupObserver, WorkgroupStart};
use isa::Inst;
use parking_lot::Mutex;

use super::bounds;
use super::checker::Checker;
use super::moment::{Run, WaveAtSite, first_lane};
use super::trace::Trace;
use super::whereabouts::{QUESTIONS_BETWEEN_LOOKS, Whereabouts};
use crate::code::{CodeSite, Sites};
use crate::measure::Tally;

/// What the workgroups of a launch share.
pub struct Shared {
    pub run: Run,
    /// Those whose workgroups have ended. Later ones use their memory again.
    #[allow(clippy::vec_box)] // They move at each workgroup's start and end.
    checkers: Mutex<Vec<Box<Checker>>>,
}

impl Shared {
    pub fn new(run: Run) -> Self {
        Self { run, checkers: Mutex::default() }
    }

    /// Comes after the last workgroup.
    pub fn end(&self) {
        self.run.report_withheld();
        Checker::end_launch(&mut self.checkers.lock(), &self.run);
    }
}

pub struct WorkgroupWatch {
    shared: Arc<Shared>,
    sites: &'static Sites,
    /// The instruction that was shown last.
    site: Option<&'static CodeSite>,
    first_wave: u32,
    /// How often it has been asked whether it can skim.
    questions: u32,
    /// Whether some tool needs every instruction. A shuffled order ends turns at waits, which are not skimmed.
    is_thorough: bool,
    wants_halt: bool,
    checker: Option<Box<Checker>>,
    tally: Option<Tally>,
    /// The arguments and the dispatch packet, which the tally leaves out.
    provided: [Range<u64>; 2],
    trace: Option<Trace>,
}

impl WorkgroupWatch {
    pub fn new(shared: Arc<Shared>, start: WorkgroupStart) -> Self {
        let (run, tools) = (&shared.run, shared.run.watcher.tools);
        let trace = Trace::of(run, &start);
        let checker = tools.checks.any().then(|| {
            let spare = shared.checkers.lock().pop();
            let mut checker = spare.unwrap_or_else(|| Box::new(Checker::new(run)));
            checker.begin(run, &start);
            checker
        });
        Self {
            first_wave: run.outline.first_wave(start.id),
            sites: run.outline.kernel.module.sites,
            site: None,
            questions: 0,
            is_thorough: trace.is_some() || tools.counts || tools.schedule.is_some(),
            wants_halt: false,
            checker,
            tally: tools.counts.then(Tally::default),
            provided: start.provided.clone(),
            trace,
            shared,
        }
    }
}

impl<'a> WaveAtSite<'a> {
    #[inline(always)]
    fn again(run: &'a Run, site: Option<&'a CodeSite>, first_wave: u32, wave: &'a WaveState<'a>) -> Option<Self> {
        Some(Self { run, site: site?, wave, wave_number: first_wave + wave.index as u32 })
    }
}

impl WorkgroupObserver for WorkgroupWatch {
    fn can_skim(&mut self, wave: usize, pc: u64) -> bool {
        self.questions = self.questions.wrapping_add(1);
        if self.questions.is_multiple_of(QUESTIONS_BETWEEN_LOOKS) {
            self.wants_halt |= self.shared.run.whereabouts.as_ref().is_some_and(Whereabouts::is_due);
        }
        let skimmed = || self.sites.skimmed(pc, &self.shared.run.outline.kernel);
        let is_safe = self.checker.as_ref().is_none_or(|checker| checker.can_skim(wave, skimmed));
        is_safe && !self.is_thorough && !self.wants_halt
    }

    fn before(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Verdict {
        if self.wants_halt {
            self.wants_halt = false;
            return Verdict::Hold;
        }
        let run = &self.shared.run;
        let site = *self.site.insert(self.sites.at(wave.pc, inst, &run.outline.kernel));
        let now = &WaveAtSite { run, site, wave, wave_number: self.first_wave + wave.index as u32 };
        if let Some(tally) = &mut self.tally {
            tally.count_instruction(site, wave);
        }
        if let Some(checker) = &mut self.checker {
            checker.before(now, inst);
        }
        let shows_results = self.trace.as_mut().is_some_and(|trace| trace.before(now));
        if shows_results || site.acquires { Verdict::RunAndShow } else { Verdict::Run }
    }

    fn access(&mut self, access: &ObservedAccess<'_>, wave: &WaveState<'_>) {
        let Some(now) = &WaveAtSite::again(&self.shared.run, self.site, self.first_wave, wave) else { return };
        let is_provided = || self.provided.iter().any(|it| it.contains(&access.addresses[first_lane(access.lanes)]));
        if let Some(tally) = self.tally.as_mut().filter(|_| !is_provided()) {
            tally.count_access(now.site, access);
        }
        if let Some(checker) = &mut self.checker {
            checker.access(now, access);
        }
        if let Some(trace) = &mut self.trace {
            trace.access(now, access);
        }
    }

    fn after(&mut self, _: &Inst, wave: &WaveState<'_>) {
        let Some(now) = &WaveAtSite::again(&self.shared.run, self.site, self.first_wave, wave) else { return };
        if let Some(checker) = &mut self.checker {
            checker.acquire(now);
        }
        if let Some(trace) = &mut self.trace {
            trace.after(now);
        }
    }

    fn barrier_opens(&mut self) {
        if let Some(checker) = &mut self.checker {
            checker.open_barrier(&self.shared.run);
        }
    }

    fn fault(&mut self, fault: &Fault, wave: &WaveState<'_>) {
        if let Some(now) = &WaveAtSite::again(&self.shared.run, self.site, self.first_wave, wave) {
            bounds::report_fault(now, fault);
        }
    }
}

impl Drop for WorkgroupWatch {
    fn drop(&mut self) {
        let Shared { run, checkers } = &*self.shared;
        if let Some(tally) = &self.tally {
            run.measured.tally.lock().instructions.add(tally);
        }
        checkers.lock().extend(self.checker.take());
        run.watcher.advance(run.work);
    }
}
