//! The debugger's observer of one workgroup, which passes all that it sees on to the other tools' observer.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use debug_protocol::Reason;
use device::{Fault, ObservedAccess, Operation, Segment, Verdict, WaveState, WorkgroupObserver, WorkgroupStart};
use evaluator::{Sight, Statement, Thread};
use isa::Inst;
use parking_lot::Mutex;
use semantics::facts::Control;

use crate::findings::{self, Found};
use crate::history::Event;
use crate::plan::{self, Cause, Errand, Plan, Touched};
use crate::run::Run;
use crate::stepping::{Goal, statement_at};
use crate::stores::{Store, StoreLog};

/// The interpreter skims no more bytes of code than this before it asks again.
const LONGEST_SKIM: u64 = 2048;
/// A fetch has come as far as it can once its workgroup has done nothing for so many turns.
const MOST_DEFERRALS: u32 = 64;

pub struct DebuggedWorkgroup {
    run: Arc<Run>,
    tools: Option<Box<dyn WorkgroupObserver>>,
    block: [u32; 3],
    plan: Arc<Plan>,
    epoch: u64,
    is_recorder: bool,
    /// The instructions that have been recorded, and not yet taken from the allowance.
    recorded: i64,
    waves: [Progress; 32],
    /// The first wave to be shown is held for this.
    cause: Option<Arc<(Cause, AtomicBool)>>,
    /// These two are for the instruction that is running: whether the tools want its results, and what it may change.
    shows_results: bool,
    touched: Vec<Touched>,
    log: Arc<Mutex<StoreLog>>,
    /// Those of the function that was looked at last.
    statements: (Range<u64>, Arc<[Statement]>),
}

/// What has been done about the instruction that a wave has come to, which is shown again after a halt.
#[derive(Clone, Copy, Default)]
struct Progress {
    is_marked: bool,
    is_judged: bool,
    tools_verdict: Option<Verdict>,
    /// The number of calls that the wave was in at its last recorded instruction.
    depth: usize,
}

impl DebuggedWorkgroup {
    pub fn new(run: Arc<Run>, start: &WorkgroupStart, tools: Option<Box<dyn WorkgroupObserver>>) -> Self {
        // A finding from between launches has no wave to stop.
        findings::take();
        run.provided.get_or_init(|| start.provided.clone());
        let (epoch, plan, log) = (run.epoch.load(Relaxed), run.plan(), Arc::<Mutex<StoreLog>>::default());
        run.logs.lock().live.insert(start.id, log.clone());
        Self {
            is_recorder: run.admit(start.id, &plan),
            run,
            tools,
            block: start.id,
            plan,
            epoch,
            recorded: 0,
            waves: Default::default(),
            cause: None,
            shows_results: false,
            touched: Vec::new(),
            log,
            statements: Default::default(),
        }
    }

    #[cold]
    fn catch_up_after_halt(&mut self) {
        (self.epoch, self.plan) = (self.run.epoch.load(Relaxed), self.run.plan());
        if self.run.is_recording.load(Relaxed) && !std::mem::replace(&mut self.is_recorder, true) {
            self.run.enlist();
        }
        // Another wave has had the stop. A change or a finding still needs its own, but a breakpoint may have gone.
        let is_lasting = |cause: &Cause| matches!(cause.reason, Reason::Changes(_) | Reason::Finding(_));
        if let Some(dropped) =
            self.cause.take_if(|it| it.1.load(Relaxed) || !is_lasting(&it.0)).filter(|it| !it.1.load(Relaxed))
        {
            self.waves[dropped.0.wave.1].is_judged = false;
        }
    }

    fn with_thread<R>(&self, wave: &WaveState<'_>, work: impl FnOnce(&Thread<'_>) -> R) -> R {
        let lane = wave.exec.trailing_zeros() as usize % wave.lanes;
        work(&Thread {
            launch: &self.run.facts,
            memory: &self.run.memory(),
            block: self.block,
            wave,
            lane,
            clobbered: &[],
        })
    }

    fn stop_for(&mut self, cause: Option<Cause>) {
        if self.cause.is_none() {
            self.cause = cause.map(|cause| Arc::new((cause, false.into())));
        }
    }

    /// `wave` is the one that the tools have just been shown, and `after` the instruction if that is under way.
    fn look_for_finding(&mut self, wave: Option<&WaveState<'_>>, after: Option<u64>) {
        let Some(Found { kind, threads }) = findings::take() else { return };
        let geometry = &self.run.facts.geometry;
        let named = threads.into_iter().flatten().filter(|it| it.block == self.block);
        let mut named = named.filter_map(|it| geometry.wave_and_lane(it.block, it.thread));
        let named = named
            .find(|&(index, _)| wave.is_none_or(|wave| wave.index == index))
            .map(|(index, lane)| (index, 1 << lane));
        let (index, lanes) = named.or(wave.map(|wave| (wave.index, wave.exec))).unwrap_or_default();
        let sight = Sight { after: after.map(|pc| pc - self.run.facts.kernel.code.base), inline_depth: None };
        self.stop_for(Some(Cause {
            reason: Reason::Finding(kind.to_owned()),
            wave: (self.block, index),
            lanes,
            sight,
        }));
    }

    /// The address within the code object, with the statements of its function at hand.
    fn offset_of(&mut self, wave: &WaveState<'_>) -> u64 {
        let code = &self.run.facts.kernel.code;
        let pc = wave.pc.wrapping_sub(code.base);
        if !self.statements.0.contains(&pc) {
            self.statements = code.statements(pc);
        }
        pc
    }

    fn mark(&mut self, wave: &WaveState<'_>) {
        let (pc, depth) = (self.offset_of(wave), wave.callers.len());
        let has_returned = depth < std::mem::replace(&mut self.waves[wave.index].depth, depth);
        let is_line = statement_at(&self.statements.1, pc).is_some_and(|statement| statement.is_own);
        if (has_returned || is_line || self.plan.stops.binary_search(&wave.pc).is_ok()) && wave.exec != 0 {
            self.run.history.lock().push(Event::mark(self.block, wave, self.run.facts.kernel.metadata.vgprs as usize));
        }
        if has_returned {
            let is_own = |watch: &crate::watch::Watch| {
                (watch.span.segment, watch.span.block, watch.span.wave)
                    == (Segment::Scratch, Some(self.block), wave.index)
            };
            self.run.end_watches(&self.plan, |watch| is_own(watch) && depth < watch.depth);
        }
    }

    /// Why the wave should stop before an instruction.
    fn judge(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Option<Cause> {
        let id = (self.block, wave.index);
        let threads = wave.exec & self.run.facts.geometry.lanes_of(self.block, wave.index);
        if self.plan.errand.is_none() {
            return self.with_thread(wave, |thread| self.plan.hit(threads, thread));
        }
        let pc = self.offset_of(wave);
        let (code, statement) = (&*self.run.facts.kernel.code, statement_at(&self.statements.1, pc));
        let cause =
            |reason, lanes, inline_depth| Cause { reason, wave: id, lanes, sight: Sight { after: None, inline_depth } };
        let is_line = threads != 0 && (statement.is_some_and(|it| it.is_own) || !code.has_lines);
        match self.plan.errand.as_ref()? {
            Errand::Catch => is_line.then(|| cause(Reason::Interrupt, threads, None)),
            Errand::Step { has_ended, .. } if has_ended.load(Relaxed) => self
                .with_thread(wave, |it| self.plan.hit(threads, it))
                .or_else(|| is_line.then(|| cause(Reason::ThreadEnded, threads, None))),
            Errand::Step { wave: stepped, lane, stepping, .. } => {
                let lanes = Some(threads & 1 << lane).filter(|&lanes| lanes != 0 && *stepped == id)?;
                self.with_thread(wave, |thread| self.plan.hit(lanes, thread)).or_else(|| {
                    let Some(mut stepping) = stepping.as_ref().map(Mutex::lock) else {
                        return Some(cause(Reason::Step, lanes, None));
                    };
                    let inline_depth = stepping.arrival(code, pc, wave.callers.len(), statement)?;
                    let reason =
                        if stepping.goal == Goal::Out { Reason::Returned { value: None } } else { Reason::Step };
                    Some(cause(reason, lanes, Some(inline_depth)))
                })
            }
            Errand::Fetch { wave: fetched, lane, pc, .. } => {
                let has_come = wave.pc == *pc && threads >> lane & 1 != 0 || Control::of(inst.op) == Some(Control::End);
                (*fetched == id && has_come).then(|| cause(Reason::Step, 1 << lane, None))
            }
        }
    }

    /// Whether the wave has to wait while a thread is fetched.
    fn defers(&mut self, wave: &WaveState<'_>) -> bool {
        let Some(Errand::Fetch { wave: fetched, lane, pc, waiting, deferrals }) = &self.plan.errand else {
            return false;
        };
        let id = (self.block, wave.index);
        let defers = id != *fetched && (self.block != fetched.0 || wave.pc == *pc || waiting.contains(&id));
        if !defers {
            deferrals.store(0, Relaxed);
        } else if self.block == fetched.0 && deferrals.fetch_add(1, Relaxed) > MOST_DEFERRALS {
            self.stop_for(Some(Cause {
                reason: Reason::Step,
                wave: *fetched,
                lanes: 1 << lane,
                sight: Sight::default(),
            }));
        }
        defers
    }

    fn note_end(&mut self, wave: &WaveState<'_>) {
        self.run.history.lock().push(Event::end(self.block, wave));
        if let Some(Errand::Step { wave: stepped, has_ended, .. }) = &self.plan.errand {
            has_ended.fetch_or(*stepped == (self.block, wave.index), Relaxed);
        }
    }
}

impl WorkgroupObserver for DebuggedWorkgroup {
    fn can_skim(&mut self, wave: usize, pc: u64) -> bool {
        if self.run.is_recording.load(Relaxed) || self.cause.is_some() {
            return false;
        }
        // The other tools need to see more than stores, so the interpreter has not been given the stops.
        let Some(tools) = &mut self.tools else { return true };
        let stops = &self.plan.stops;
        tools.can_skim(wave, pc)
            && stops.get(stops.partition_point(|&stop| stop < pc)).is_none_or(|stop| stop - pc > LONGEST_SKIM)
    }

    fn before(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Verdict {
        if self.epoch != self.run.epoch.load(Relaxed) {
            self.catch_up_after_halt();
        }
        if self.defers(wave) && self.cause.is_none() {
            return Verdict::Defer;
        }
        let is_recording = self.run.is_recording.load(Relaxed);
        if is_recording && !std::mem::replace(&mut self.waves[wave.index].is_marked, true) {
            self.mark(wave);
        }
        if let Some(Errand::Step { wave: stepped, has_begun, .. }) = &self.plan.errand {
            // A step starts by leaving the instruction that its wave stands at.
            self.waves[wave.index].is_judged |= *stepped == (self.block, wave.index) && !has_begun.swap(true, Relaxed);
        }
        if self.cause.is_none() && !std::mem::replace(&mut self.waves[wave.index].is_judged, true) {
            let cause = self.judge(inst, wave);
            self.stop_for(cause);
        }
        if let (None, Some(tools), None) = (&self.cause, &mut self.tools, self.waves[wave.index].tools_verdict) {
            match tools.before(inst, wave) {
                Verdict::Hold => return Verdict::Hold,
                verdict => self.waves[wave.index].tools_verdict = Some(verdict),
            }
            self.look_for_finding(Some(wave), None);
        }
        if let Some(cause) = &self.cause {
            self.run.causes.lock().push(cause.clone());
            return Verdict::Hold;
        }

        let progress = &mut self.waves[wave.index];
        (progress.is_marked, progress.is_judged) = (false, false);
        let tools_verdict = progress.tools_verdict.take().unwrap_or(Verdict::Run);
        self.shows_results = tools_verdict == Verdict::RunAndShow;
        self.recorded += i64::from(is_recording);
        if is_recording && Control::of(inst.op) == Some(Control::End) {
            self.note_end(wave);
        }
        if self.plan.watches().next().is_some() { Verdict::RunAndShow } else { tools_verdict }
    }

    fn access(&mut self, access: &ObservedAccess<'_>, wave: &WaveState<'_>) {
        if let Some(tools) = &mut self.tools {
            tools.access(access, wave);
            self.look_for_finding(Some(wave), Some(wave.pc));
        }
        let is_recording = self.run.is_recording.load(Relaxed);
        if access.operation == Operation::Load || access.segment == Segment::Scratch && !is_recording {
            return;
        }
        let store = Store::new(access, self.block, wave, self.run.facts.kernel.code.base);
        let touched = self.with_thread(wave, |thread| {
            if is_recording {
                let event = Event::store(store.clone(), thread);
                self.run.history.lock().push(event);
            }
            self.plan.touched(&store, thread)
        });
        self.touched.extend(touched);
        self.log.lock().push(store);
    }

    fn after(&mut self, inst: &Inst, wave: &WaveState<'_>) {
        if let Some(tools) = self.tools.as_mut().filter(|_| self.shows_results) {
            tools.after(inst, wave);
            self.look_for_finding(Some(wave), Some(wave.pc));
        }
        if !self.touched.is_empty() {
            let (touched, pc) = (std::mem::take(&mut self.touched), wave.pc - self.run.facts.kernel.code.base);
            let cause = self.with_thread(wave, |thread| plan::changes(touched, pc, thread));
            self.stop_for(cause);
        }
    }

    fn barrier_opens(&mut self) {
        self.tools.iter_mut().for_each(|tools| tools.barrier_opens());
        self.look_for_finding(None, None);
    }

    fn fault(&mut self, fault: &Fault, wave: &WaveState<'_>) {
        self.tools.iter_mut().for_each(|tools| tools.fault(fault, wave));
    }
}

impl Drop for DebuggedWorkgroup {
    fn drop(&mut self) {
        let (run, is_recording) = (&self.run, self.run.is_recording.load(Relaxed));
        if self.is_recorder {
            run.allowance.fetch_sub(self.recorded, Relaxed);
            run.dismiss();
        }
        run.end_watches(&run.plan(), |watch| watch.span.block == Some(self.block));
        let mut logs = run.logs.lock();
        logs.live.remove(&self.block);
        logs.ended.absorb(&mut self.log.lock(), |store| is_recording || store.segment == Segment::Global);
    }
}
