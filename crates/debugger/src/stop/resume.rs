//! What a command that moves the launch asks of it.

use debug_protocol::{Motion, ThreadId, Viewpoint};
use evaluator::{Frame, Term};
use parking_lot::Mutex;

use super::{Result, Stopped, refuse};
use crate::plan::{Cause, Errand};
use crate::stepping::{Goal, Line, Stepping};

pub enum Next {
    Run(Option<Errand>),
    /// The launch stays where it is, and another place in its history is shown.
    Show(Cause),
}

impl Stopped<'_> {
    pub(super) fn resume(&mut self, viewpoint: Viewpoint, motion: Motion) -> Result<Next> {
        let errand = match motion {
            Motion::ReverseContinue => return self.continue_backwards(viewpoint).map(Next::Show),
            Motion::ReverseNext | Motion::ReverseStep => {
                return self.step_backwards(viewpoint, motion == Motion::ReverseStep).map(Next::Show);
            }
            Motion::Instruction if self.history.cursor().is_some() => {
                return refuse(
                    "The history has lines, and no single instructions. `continue` leads back to the present.",
                );
            }
            Motion::Continue => None,
            Motion::Fetch(thread) => Some(self.fetch(viewpoint, thread)?),
            Motion::Next | Motion::Step | Motion::Finish(_) | Motion::Instruction => {
                Some(self.step(viewpoint, motion)?)
            }
        };
        if self.history.cursor().is_some() {
            return self.replay(errand);
        }
        if errand.is_some() && self.launch.fault().is_some() {
            return refuse("The launch has faulted, and can go no further. `continue` lets the program see the fault.");
        }
        Ok(Next::Run(errand))
    }

    /// The frame that a step by lines starts from.
    pub(super) fn frame_to_step(&self, viewpoint: Viewpoint) -> Result<Frame> {
        self.with_thread(viewpoint.thread, |_| Ok(()))?;
        match self.frames(viewpoint.thread)?.into_iter().skip(viewpoint.frame).find(|frame| frame.source.is_some()) {
            Some(frame) => Ok(frame),
            None => refuse("The GPU code has no line information: use stepi, or rebuild it with -g -O0."),
        }
    }

    fn step(&self, viewpoint: Viewpoint, motion: Motion) -> Result<Errand> {
        let (code, frames) = (&*self.run.facts.kernel.code, self.frames(viewpoint.thread)?);
        let (wave, lane) =
            self.with_thread(viewpoint.thread, |thread| Ok(((thread.block, thread.wave.index), thread.lane)))?;
        let from = |frame: &Frame, goal| Some(Mutex::new(Stepping { goal, from: Line::of_frame(frame, code) }));
        let (stepping, returned) = match motion {
            Motion::Finish(number) => match frames.get(viewpoint.frame..) {
                Some([frame, _, ..]) => {
                    (from(frame, Goal::Out), Term::returned_by(frame, code).map(|term| (term, number)))
                }
                _ => return refuse("\"finish\" not meaningful in the outermost frame."),
            },
            Motion::Next => (from(&self.frame_to_step(viewpoint)?, Goal::Over), None),
            Motion::Step => {
                let frame = frames.iter().position(Frame::is_own).unwrap_or(0).min(viewpoint.frame);
                (from(&self.frame_to_step(Viewpoint { frame, ..viewpoint })?, Goal::Into), None)
            }
            _ => (None, None),
        };
        Ok(Errand::Step { wave, lane, stepping, returned, has_begun: false.into(), has_ended: false.into() })
    }

    fn fetch(&self, viewpoint: Viewpoint, thread: ThreadId) -> Result<Errand> {
        let ((wave, lane), geometry) = (self.wave_and_lane(thread)?, &self.run.facts.geometry);
        let pc = self.with_thread(viewpoint.thread, |thread| Ok(thread.wave.pc))?;
        let live = self.launch.workgroups();
        let ahead =
            geometry.number_of(thread.block).saturating_sub(live.last().map_or(0, |&last| geometry.number_of(last)));
        if !self.is_to_come(wave) || ahead + live.len() as u64 > self.run.resident_workgroups.into() {
            return refuse(
                "That block is too far ahead to run beside the live ones. Use a condition: break LINE if blockIdx.x == N",
            );
        }
        let waiting = self.launch.waves().iter().map(|wave| (wave.workgroup, wave.state.index)).collect();
        Ok(Errand::Fetch { wave, lane, pc, waiting, deferrals: 0.into() })
    }
}
