//! A launch that has stopped, and answers the front until that resumes it.

mod code;
mod replay;
mod resume;
mod stack;
mod values;
mod writers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use debug_protocol::{Answer, Event, Reason, Request, Stop, ThreadId, Viewpoint};
use device::{FaultKind, HaltedLaunch, WaveState};
use evaluator::{Frame, Scope, Sight, Thread};
use isa::Register;

use crate::WaveId;
use crate::history::{self, History, PastMemory};
use crate::plan::{Cause, Errand};
use crate::run::Run;
use crate::session::Floor;

/// Why a request has no answer.
struct Refusal(String);

type Result<T> = std::result::Result<T, Refusal>;

impl From<evaluator::Error> for Refusal {
    fn from(error: evaluator::Error) -> Self {
        Self(error.to_string())
    }
}

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Refusal(why.into()))
}

struct Stopped<'a> {
    run: &'a Run,
    launch: &'a mut dyn HaltedLaunch,
    history: &'a mut History,
    floor: &'a mut Floor,
    /// How the wave that has caused the last stop is shown.
    sight: Option<(WaveId, Sight)>,
    /// The index of the mark that a move through the history has stopped at.
    standing: Option<usize>,
    /// What has stopped the launch itself.
    present: Option<Cause>,
}

/// Deals with a halt, and returns when the launch is to go on.
pub fn serve(run: &Run, launch: &mut dyn HaltedLaunch) {
    let (debugger, causes) = (run.debugger, std::mem::take(&mut *run.causes.lock()));
    let first = causes.into_iter().min_by_key(|it| run.facts.geometry.number_of(it.0.wave.0));
    if first.is_none() && launch.fault().is_none() {
        let is_interrupted = debugger.is_interrupted.load(SeqCst);
        if !is_interrupted || launch.workgroups().is_empty() {
            // A new setup has to wait for the end of a step.
            match run.plan().errand.is_none() || is_interrupted {
                true => run.adopt(run.plan_for(is_interrupted.then_some(Errand::Catch))),
                false => run.version.store(debugger.version.load(SeqCst), Relaxed),
            }
            return;
        }
    }
    let (floor, history) = (&mut *debugger.take_floor(), &mut *run.history.lock());
    debugger.is_stopped.store(true, SeqCst);
    debugger.is_interrupted.store(false, SeqCst);
    let mut stopped = Stopped { run, launch, history, floor, sight: None, standing: None, present: None };
    stopped.start_recording();
    first.iter().for_each(|first| first.1.store(true, Relaxed));
    let (reason, cause) = stopped.explain(first.map(|first| first.0.clone()));
    stopped.announce(reason, cause.as_ref());
    stopped.present = cause;
    let errand = stopped.converse();
    run.renew_allowance();
    run.adopt(run.plan_for(errand));
}

impl Stopped<'_> {
    fn start_recording(&mut self) {
        if !self.run.is_recording.swap(true, Relaxed) {
            *self.history = History::default();
            let vgprs = self.run.facts.kernel.metadata.vgprs as usize;
            self.launch
                .waves()
                .iter()
                .for_each(|it| self.history.push(history::Event::mark(it.workgroup, &it.state, vgprs)));
        }
    }

    /// A stop in compiled code has a reason, but no wave.
    fn explain(&mut self, held: Option<Cause>) -> (Reason, Option<Cause>) {
        let waves = self.launch.waves();
        let of_wave = |reason: &Reason, wave: &device::LiveWave<'_>, lanes| Cause {
            reason: reason.clone(),
            wave: (wave.workgroup, wave.state.index),
            lanes,
            sight: Sight::default(),
        };
        if let Some(fault) = self.launch.fault() {
            let reason = Reason::Fault(fault.kind.to_string());
            let is_access = matches!(
                fault.kind,
                FaultKind::Memory { .. } | FaultKind::Denied { .. } | FaultKind::StackOverflow { .. }
            );
            let failed =
                waves.iter().find(|wave| Some(wave.workgroup) == fault.workgroup && wave.failed_lane.is_some());
            let lanes = |wave: &device::LiveWave<'_>| {
                let blamed = wave.failed_lane.map_or(0, |lane| 1 << lane & wave.state.exec);
                if is_access && blamed != 0 { blamed } else { wave.state.exec }
            };
            let cause = failed.map(|wave| of_wave(&reason, wave, lanes(wave)));
            return (reason, cause);
        }
        let Some(mut cause) = held else {
            let running = waves.iter().min_by_key(|wave| wave.status == device::WaveStatus::AtBarrier);
            return (Reason::Interrupt, running.map(|wave| of_wave(&Reason::Interrupt, wave, wave.state.exec)));
        };
        if let Some(Errand::Step { returned, .. }) = &self.run.plan().errand {
            self.add_returned_value(&mut cause, returned.as_ref());
        }
        (cause.reason.clone(), Some(cause))
    }

    fn add_returned_value(&mut self, cause: &mut Cause, returned: Option<&(evaluator::Term, u32)>) {
        let (Reason::Returned { value }, Some((term, number))) = (&mut cause.reason, returned) else { return };
        let read =
            |thread: &Thread<'_>| Ok((term.print(thread, Default::default())?, term.value(thread)?.bytes(thread)?));
        if let Ok((text, bytes)) = self.with_wave(cause.wave, cause.lanes.trailing_zeros() as usize, read) {
            *value = Some(text);
            self.floor.values.push((*number, evaluator::Term::constant(term.ty.clone(), bytes)));
        }
    }

    fn announce(&mut self, reason: Reason, cause: Option<&Cause>) {
        self.sight = cause.map(|cause| (cause.wave, cause.sight));
        let geometry = &self.run.facts.geometry;
        let thread = cause.map(|&Cause { wave: (block, wave), lanes, .. }| {
            let lane = (lanes & geometry.lanes_of(block, wave)).trailing_zeros() as usize % 64;
            ThreadId { block, thread: geometry.thread_of(block, wave, lane) }
        });
        // A breakpoint or a step means the very place. Anything else is the doing of the programmer's own line.
        let is_exact = matches!(reason, Reason::Breakpoints { .. } | Reason::Step | Reason::Returned { .. });
        let own = self.frames(thread).ok().and_then(|frames| frames.iter().position(Frame::is_own));
        let focus = Viewpoint { thread, frame: own.filter(|_| !is_exact).unwrap_or(0) };
        let (kernel, is_past) = (self.run.facts.kernel.name(), self.history.cursor().is_some());
        self.run.debugger.tell(&Event::Stopped(Stop { reason, kernel, focus, is_past }));
    }

    /// Answers requests up to one that resumes the launch.
    fn converse(&mut self) -> Option<Errand> {
        let debugger = self.run.debugger;
        while let Ok((viewpoint, request)) = self.floor.requests.recv() {
            let outcome = catch_unwind(AssertUnwindSafe(|| match request {
                Request::Resume(motion) => self.resume(viewpoint, motion).map(|it| (Answer::Done, Some(it))),
                request => self.answer(viewpoint, request).map(|answer| (answer, None)),
            }));
            let outcome = outcome.unwrap_or_else(|_| refuse("rosehip itself failed, as it said above"));
            let (answer, next) = outcome.map_or_else(|why| (Err(why.0), None), |(answer, next)| (Ok(answer), next));
            debugger.is_stopped.store(!matches!(next, Some(resume::Next::Run(_))), SeqCst);
            debugger.tell(&Event::Answer(answer));
            match next {
                Some(resume::Next::Run(errand)) => return errand,
                Some(resume::Next::Show(cause)) => self.announce(cause.reason.clone(), Some(&cause)),
                None => {}
            }
        }
        None
    }

    fn answer(&mut self, viewpoint: Viewpoint, request: Request) -> Result<Answer> {
        match request {
            Request::Resume(_) => unreachable!("the caller takes it"),
            Request::Stack => self.stack(viewpoint),
            Request::Waves => self.waves(),
            Request::Variables(group) => self.variables(viewpoint, &group),
            Request::Evaluate { expression, format, number } => self.evaluate(viewpoint, &expression, format, number),
            Request::TypeOf(text) => self.in_scope(viewpoint, |scope, _| {
                Ok(Answer::Text(
                    scope.parse_type(&text).map_or_else(|| scope.parse(&text).map(|it| it.ty), Ok)?.name.clone(),
                ))
            }),
            Request::Lanes { expression, format } => self.lanes(viewpoint, &expression, format),
            Request::Examine { expression, count, format, bytes } => {
                self.examine(viewpoint, &expression, count, (format, bytes))
            }
            Request::Disassemble(location) => self.disassemble(viewpoint, location.as_ref()),
            Request::WhoWrote(expression) => self.who_wrote(viewpoint, &expression),
            Request::Watch { number, expression } => self.watch(viewpoint, number, &expression),
            Request::Survey(question) => {
                let modules: Vec<_> = self.run.debugger.modules.lock().iter().filter_map(|it| it.upgrade()).collect();
                crate::places::survey(modules.iter().map(|module| &*module.code), &question)
                    .map(Answer::Survey)
                    .map_err(Refusal)
            }
            Request::Names => self.in_scope(viewpoint, |scope, _| Ok(Answer::Names(scope.names()))),
        }
    }

    fn wave_and_lane(&self, id: ThreadId) -> Result<(WaveId, usize)> {
        let geometry = &self.run.facts.geometry;
        let Some((wave, lane)) = geometry.wave_and_lane(id.block, id.thread) else {
            let [blocks, threads] = [geometry.blocks, geometry.size_of([0; 3])].map(debug_protocol::Coordinates);
            return refuse(format!("There is no {id}: the launch has {blocks} blocks of {threads} threads."));
        };
        Ok(((id.block, wave), lane))
    }

    /// The waves at the place that is looked at, each with the registers that its fault has spoilt.
    fn states(&self) -> Vec<([u32; 3], WaveState<'_>, Vec<Register>)> {
        if self.history.cursor().is_some() {
            return self
                .history
                .live_marks()
                .into_iter()
                .map(|it| (it.wave.0, self.history.state(it), Vec::new()))
                .collect();
        }
        let (code, fault) = (&self.run.facts.kernel.code, self.launch.fault());
        let states = self.launch.waves().into_iter().map(|wave| {
            let own_fault = fault.filter(|fault| fault.workgroup == Some(wave.workgroup) && wave.failed_lane.is_some());
            let Some(pc) = own_fault.and_then(|fault| fault.address) else {
                return (wave.workgroup, wave.state, Vec::new());
            };
            let clobbered =
                code.instructions(pc..pc + 1).flat_map(|(_, inst)| Vec::from_iter(inst.named_writes())).collect();
            (wave.workgroup, WaveState { pc: code.base + pc, ..wave.state }, clobbered)
        });
        states.collect()
    }

    fn with_state<R>(
        &self,
        block: [u32; 3],
        wave: &WaveState<'_>,
        lane: usize,
        work: impl FnOnce(&Thread<'_>) -> R,
    ) -> R {
        let present = self.run.memory();
        work(&Thread {
            launch: &self.run.facts,
            memory: &PastMemory(self.history, &present),
            block,
            wave,
            lane,
            clobbered: &[],
        })
    }

    fn with_wave<R>(&self, id: WaveId, lane: usize, work: impl FnOnce(&Thread<'_>) -> Result<R>) -> Result<R> {
        let Some((block, wave, clobbered)) =
            self.states().into_iter().find(|(block, wave, _)| (*block, wave.index) == id)
        else {
            let thread = ThreadId { block: id.0, thread: self.run.facts.geometry.thread_of(id.0, id.1, lane) };
            let why = if self.history.cursor().is_some() {
                "is not live at this place in the history"
            } else {
                "has ended, or runs as compiled code"
            };
            return refuse(format!("The wave of {thread} {why}. `info waves` lists those that are live."));
        };
        self.with_state(block, &wave, lane, |thread| work(&Thread { clobbered: &clobbered, ..*thread }))
    }

    fn with_thread<R>(&self, id: Option<ThreadId>, work: impl FnOnce(&Thread<'_>) -> Result<R>) -> Result<R> {
        let Some(id) = id else { return refuse("The kernel runs as compiled code, which has no threads to look at.") };
        let (wave, lane) = self.wave_and_lane(id)?;
        self.with_wave(wave, lane, work)
    }

    fn sight_of(&self, thread: &Thread<'_>) -> Sight {
        self.sight.filter(|(wave, _)| *wave == (thread.block, thread.wave.index)).unwrap_or_default().1
    }

    /// Of a fault in compiled code, only the calls that led to it are known.
    fn frames(&self, id: Option<ThreadId>) -> Result<Vec<Frame>> {
        let code = &self.run.facts.kernel.code;
        match self.launch.fault().filter(|_| id.is_none()).and_then(|fault| Some((&fault.callers, fault.address?))) {
            Some((callers, address)) => {
                let places = callers.iter().map(|caller| caller - 1).chain([address]).enumerate();
                Ok(Vec::from_iter(places.flat_map(|(depth, pc)| code.frames_at(pc, depth))).into_iter().rev().collect())
            }
            None => self.with_thread(id, |thread| Ok(thread.frames(self.sight_of(thread)))),
        }
    }

    /// Without a thread, the scope has only what is global.
    fn in_scope<R>(&self, viewpoint: Viewpoint, work: impl FnOnce(&Scope<'_>, &Thread<'_>) -> Result<R>) -> Result<R> {
        let history = &self.floor.values;
        if viewpoint.thread.is_none() {
            let memory = self.run.memory();
            let thread = Thread::without_wave(&self.run.facts, &memory, [0; 3]);
            let scope = Scope { history, ..Scope::of(&thread, None) };
            return work(&scope, &thread);
        }
        self.with_thread(viewpoint.thread, |thread| {
            let frames = thread.frames(self.sight_of(thread));
            let Some(frame) = frames.get(viewpoint.frame) else { return refuse("The thread has no such frame.") };
            work(&Scope { history, ..Scope::of(thread, Some(frame)) }, thread)
        })
    }
}
