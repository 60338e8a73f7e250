//! Where a thread is, and which waves are live.

use debug_protocol::{Answer, ThreadId, Viewpoint, Wave};
use device::{WaveStatus, lanes_of};
use evaluator::{Frame, Scope, Thread};

use super::{Result, Stopped};
use crate::stepping::statement_at;
use crate::{WaveId, places};

impl Stopped<'_> {
    pub(super) fn is_to_come(&self, (block, wave): WaveId) -> bool {
        let (live, geometry) = (self.launch.workgroups(), &self.run.facts.geometry);
        let begun = live
            .iter()
            .map(|&it| geometry.number_of(it) + 1)
            .fold(self.run.begun.load(std::sync::atomic::Ordering::Relaxed), u64::max);
        self.history.cursor().is_none() && (self.launch.is_to_come(block, wave) || geometry.number_of(block) >= begun)
    }

    pub(super) fn stack(&self, viewpoint: Viewpoint) -> Result<Answer> {
        let code = &self.run.facts.kernel.code;
        let view = |frame: &Frame, arguments: String, is_at_line| debug_protocol::Frame {
            place: places::of_frame(frame),
            arguments,
            is_own: frame.is_own(),
            is_at_line,
        };
        let Some(id) = viewpoint.thread else {
            let frames = self.frames(None)?.iter().map(|frame| view(frame, String::new(), false)).collect();
            return Ok(Answer::Stack { frames, is_active: true });
        };
        if self.is_to_come(self.wave_and_lane(id)?.0) {
            return Ok(Answer::ToCome);
        }
        self.with_thread(Some(id), |thread| {
            let with_arguments = |frame: &Frame| {
                let arguments = Scope::of(thread, Some(frame)).variables(true).into_iter();
                let arguments: Vec<_> =
                    arguments.map(|(name, term)| format!("{name}={}", term.brief(thread))).collect();
                view(frame, arguments.join(", "), statement_at(&code.statements(frame.pc).1, frame.pc).is_some())
            };
            let frames = thread.frames(self.sight_of(thread)).iter().map(with_arguments).collect();
            Ok(Answer::Stack { frames, is_active: thread.is_active() })
        })
    }

    pub(super) fn waves(&self) -> Result<Answer> {
        let (geometry, live) = (&self.run.facts.geometry, self.launch.waves());
        let view = |thread: &Thread<'_>| {
            let (block, index) = (thread.block, thread.wave.index);
            let live = live
                .iter()
                .find(|it| (it.workgroup, it.state.index) == (block, index))
                .filter(|_| self.history.cursor().is_none());
            let state = match live.map(|wave| (wave.failed_lane, wave.status)) {
                Some((Some(_), _)) => "faulted",
                Some((_, WaveStatus::AtBarrier | WaveStatus::AtGridBarrier)) => "at a barrier",
                _ if self.sight.is_some_and(|(wave, _)| wave == (block, index)) => "stopped",
                _ => "ready",
            };
            let (frames, lanes) = (thread.frames(self.sight_of(thread)), geometry.lanes_of(block, index));
            Wave {
                spokesman: ThreadId { block, thread: thread.coordinates() },
                index,
                threads: lanes_of(lanes).map(|lane| geometry.thread_of(block, index, lane)).collect(),
                active: (thread.wave.exec & lanes).count_ones(),
                state: state.to_owned(),
                place: places::of_frame(frames.iter().find(|frame| frame.is_own()).unwrap_or(&frames[0])),
            }
        };
        let first_active = |block, wave: &device::WaveState<'_>| {
            (wave.exec & geometry.lanes_of(block, wave.index)).trailing_zeros() as usize % 64
        };
        Ok(Answer::Waves(
            self.states()
                .iter()
                .map(|(block, wave, _)| self.with_state(*block, wave, first_active(*block, wave), view))
                .collect(),
        ))
    }
}
