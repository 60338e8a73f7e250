//! Moving through the history, in either direction.

use debug_protocol::{Reason, Viewpoint};
use evaluator::{Sight, Thread};

use super::resume::Next;
use super::{Result, Stopped, refuse};
use crate::WaveId;
use crate::history::{Event, Mark};
use crate::plan::{self, Cause, Errand, Plan};
use crate::stepping::{Goal, Line, Relation, statement_at};

const NO_HISTORY: &str = "No more reverse-execution history. A kernel without a breakpoint is not recorded, and neither is all of \
    a large launch. To record all that has a breakpoint, give `record` and then `run`.";

impl Stopped<'_> {
    fn mark(&self, index: usize) -> Option<&Mark> {
        if let Event::Mark(mark) = &self.history.events[index] { Some(mark) } else { None }
    }

    fn threads_of(&self, mark: &Mark) -> u64 {
        mark.exec & self.run.facts.geometry.lanes_of(mark.wave.0, mark.wave.1)
    }

    fn move_to(&mut self, cursor: usize) {
        if self.history.cursor().is_none() {
            self.history.enter_past(&self.launch.waves(), self.run.facts.geometry.lanes);
        }
        self.history.move_to(cursor, &self.run.memory());
    }

    /// The index of the mark that a wave is at, rather than after.
    fn standing_mark(&self, wave: WaveId) -> Option<usize> {
        let (index, mark) = self.history.earlier_marks().find(|(_, mark)| mark.wave == wave)?;
        let is_there = match self.history.cursor() {
            Some(_) => self.standing == Some(index) || self.sight.is_none_or(|(shown, _)| shown != wave),
            None => self.is_still_at(mark),
        };
        is_there.then_some(index)
    }

    fn is_still_at(&self, mark: &Mark) -> bool {
        self.launch.waves().iter().any(|it| (it.workgroup, it.state.index) == mark.wave && it.state.pc == mark.pc)
    }

    /// Stops at the mark with this index, which may be the present.
    fn stand_at(&mut self, index: usize, cause: Cause) -> Cause {
        self.move_to(index + 1);
        if index + 1 == self.history.events.len() && self.mark(index).is_some_and(|mark| self.is_still_at(mark)) {
            self.history.leave_past(&self.run.memory());
        }
        self.standing = Some(index);
        cause
    }

    /// Moves the cursor over the event at `index`, in either direction, and says whether that changes a watched value.
    fn cross(&mut self, index: usize, cursor: usize, plan: &Plan) -> Option<Cause> {
        let is_watched =
            |store: &crate::stores::Store| plan.watches().any(|watch| store.lane_in(&watch.span).is_some());
        let Event::Store(store, _) = &self.history.events[index] else { return None };
        let store = Some(store).filter(|store| is_watched(store))?.clone();
        let wave = (store.block, usize::from(store.wave));
        self.move_to(if cursor == index { index + 1 } else { index });
        let touched = self.with_wave(wave, 0, |thread| Ok(plan.touched(&store, thread))).ok()?;
        self.move_to(cursor);
        // The wave has the registers of its last mark, which may be in a caller of the function that stores.
        let in_function = |thread: &Thread<'_>| {
            let function = thread
                .launch
                .kernel
                .code
                .function_around(thread.wave.pc - thread.launch.kernel.code.base)
                .unwrap_or_default();
            store.site.into_iter().map(u64::from).find(|site| function.contains(site)).unwrap_or(function.start)
        };
        let cause =
            self.with_wave(wave, 0, |thread| Ok(plan::changes(touched, in_function(thread), thread))).ok()??;
        self.standing = None;
        Some(cause)
    }

    /// Whether a breakpoint holds for some of `lanes` at the mark with this index.
    fn hit(&mut self, index: usize, lanes: u64, plan: &Plan) -> Option<Cause> {
        plan.stops.binary_search(&self.mark(index)?.pc).ok()?;
        self.move_to(index + 1);
        let mark = self.mark(index)?;
        self.with_state(mark.wave.0, &self.history.state(mark), 0, |thread| {
            plan.hit(lanes & self.threads_of(mark), thread)
        })
    }

    /// Stops at the oldest mark of a thread, or of any.
    fn stand_at_start(&mut self, thread: Option<(WaveId, usize)>, origin: Option<usize>) -> Result<Cause> {
        let lanes = |mark: &Mark| {
            thread.map_or(u64::MAX, |(wave, lane)| u64::from(wave == mark.wave) << lane) & self.threads_of(mark)
        };
        let first = (0..self.history.events.len())
            .find_map(|index| self.mark(index).filter(|it| lanes(it) != 0).map(|it| (index, it.wave, lanes(it))));
        match first.filter(|&(index, ..)| {
            origin.is_some() || index + 1 < self.history.events.len() || self.launch.fault().is_some()
        }) {
            Some((index, wave, lanes)) if self.run.is_awake.load(std::sync::atomic::Ordering::Relaxed) => {
                Ok(self.stand_at(index, Cause { reason: Reason::StartOfHistory, wave, lanes, sight: Sight::default() }))
            }
            _ => {
                self.history.leave_past(&self.run.memory());
                refuse(NO_HISTORY)
            }
        }
    }

    pub(super) fn continue_backwards(&mut self, viewpoint: Viewpoint) -> Result<Cause> {
        self.with_thread(viewpoint.thread, |_| Ok(()))?;
        let (plan, origin) = (self.run.plan_for(None), self.history.cursor());
        let standing = self.sight.and_then(|(wave, _)| self.standing_mark(wave));
        for index in (0..origin.unwrap_or(self.history.events.len())).rev().filter(|&index| Some(index) != standing) {
            if let Some(cause) = self.hit(index, u64::MAX, &plan) {
                return Ok(self.stand_at(index, cause));
            } else if let Some(cause) = self.cross(index, index, &plan) {
                return Ok(cause);
            }
        }
        self.stand_at_start(None, origin)
    }

    /// Goes to the start of the line before, or to that of this one from its middle. `enters` goes into calls.
    pub(super) fn step_backwards(&mut self, viewpoint: Viewpoint, enters: bool) -> Result<Cause> {
        let code = &*self.run.facts.kernel.code;
        let (frame, origin) = (self.frame_to_step(viewpoint)?, self.history.cursor());
        let (wave, lane) =
            self.with_thread(viewpoint.thread, |thread| Ok(((thread.block, thread.wave.index), thread.lane)))?;
        let standing = self
            .standing_mark(wave)
            .filter(|&index| self.mark(index).is_some_and(|mark| mark.pc == code.base + frame.pc));
        let is_at_line = standing.is_some() && statement_at(&code.statements(frame.pc).1, frame.pc).is_some();
        // The line whose start is being looked for, and the earliest mark on it so far.
        let (mut line, mut found, mut leaves) = (Line::of_frame(&frame, code), None, is_at_line);
        let own = |&(index, mark): &(usize, &Mark)| {
            mark.wave == wave && mark.exec >> lane & 1 != 0 && Some(index) != standing
        };
        for (index, mark) in self.history.earlier_marks().filter(own) {
            let (pc, depth) = (mark.pc - code.base, mark.callers.len());
            let statements = code.statements(pc).1;
            let Some(statement) = statement_at(&statements, pc) else { continue };
            let is_in_call = depth > line.depth();
            let inline_depth = match line.relation(depth, &statement.path) {
                Relation::Inner if enters && found.is_none() => statement.path.len(),
                Relation::Inner if is_in_call => continue,
                Relation::Inner | Relation::SameLine if leaves => continue,
                Relation::Inner | Relation::SameLine => line.inline_depth(),
                _ if found.is_some() => break,
                Relation::OtherLine if !enters => line.inline_depth(),
                Relation::Outer(common @ 1..) if !enters => common,
                _ => statement.path.len(),
            };
            (line, found, leaves) = (Line::of_statement(statement, depth, inline_depth), Some(index), false);
        }
        let sight = Sight { after: None, inline_depth: Some(line.inline_depth()) };
        match found {
            Some(index) => Ok(self.stand_at(index, Cause { reason: Reason::Step, wave, lanes: 1 << lane, sight })),
            None => self.stand_at_start(Some((wave, lane)), origin),
        }
    }

    /// Goes forwards from the cursor. A step that does not end within the history goes on in the running launch.
    pub(super) fn replay(&mut self, errand: Option<Errand>) -> Result<Next> {
        let (code, plan) = (&*self.run.facts.kernel.code, self.run.plan_for(None));
        let mut has_ended = false;
        for index in self.history.cursor().unwrap_or(0)..self.history.events.len() {
            if let Some(cause) = self.cross(index, index + 1, &plan) {
                return Ok(Next::Show(cause));
            }
            let cause = match (&errand, &self.history.events[index]) {
                (Some(Errand::Step { wave, .. }), Event::End(ended, ..)) => {
                    has_ended |= wave == ended;
                    continue;
                }
                (_, Event::Mark(mark)) if has_ended => Some(Cause {
                    reason: Reason::ThreadEnded,
                    wave: mark.wave,
                    lanes: mark.exec,
                    sight: Sight::default(),
                }),
                (Some(Errand::Step { wave, lane, stepping: Some(stepping), .. }), Event::Mark(mark)) => {
                    if mark.wave != *wave || mark.exec >> lane & 1 == 0 {
                        continue;
                    }
                    let (pc, depth, mut stepping) = (mark.pc - code.base, mark.callers.len(), stepping.lock());
                    self.hit(index, 1 << lane, &plan).or_else(|| {
                        let inline_depth =
                            stepping.arrival(code, pc, depth, statement_at(&code.statements(pc).1, pc))?;
                        let reason =
                            if stepping.goal == Goal::Out { Reason::Returned { value: None } } else { Reason::Step };
                        Some(Cause {
                            reason,
                            wave: *wave,
                            lanes: 1 << lane,
                            sight: Sight { after: None, inline_depth: Some(inline_depth) },
                        })
                    })
                }
                _ => self.hit(index, u64::MAX, &plan),
            };
            if let Some(cause) = cause {
                let mut cause = self.stand_at(index, cause);
                if let Some(Errand::Step { returned, .. }) = &errand {
                    self.add_returned_value(&mut cause, returned.as_ref());
                }
                return Ok(Next::Show(cause));
            }
        }
        self.history.leave_past(&self.run.memory());
        if errand.is_some() && !has_ended && self.launch.fault().is_none() {
            return Ok(Next::Run(errand));
        }
        self.present
            .clone()
            .map_or_else(|| refuse(NO_HISTORY), |cause| Ok(Next::Show(Cause { reason: Reason::EndOfHistory, ..cause })))
    }
}
