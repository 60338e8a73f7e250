//! A workgroup's turn in translated code: its waves' states go to their frames, and come back.

use std::ops::Range;

use codegen::abi::state;
use device::FaultKind;
use messages::Log;
use semantics::{CacheLine, Pause};
use turns::{Wait, WaveStatus};

use super::{Home, Outcome, Slot, Workgroup, WorkgroupStop};
use crate::execute::engines::Engines;
use crate::execute::grid::Grid;
use crate::execute::native_run::{NativeExit, NativeRun};
use crate::native::{LdsWindow, NativeCode};

/// What translated code is to run.
pub enum Waves<'a> {
    /// Those of the claimed workgroups, which are taken from the range as they are begun.
    New(&'a mut Range<u64>),
    /// Those of this workgroup that are ready and have these indices.
    Ready(Range<usize>),
}

impl Workgroup {
    /// Afterwards this is the last workgroup that was begun, and it has no waves if it has finished.
    pub(super) fn run_native(
        &mut self,
        compiled: &NativeCode,
        waves: Waves<'_>,
        grid: &Grid<'_>,
        engines: &mut Engines,
    ) -> Outcome {
        grid.launch.runs_in(device::Runner::CompiledCode);
        let (resume, claimed, chosen) = match waves {
            Waves::New(claimed) => (state::NEW, claimed, 0..0),
            Waves::Ready(chosen) => (state::READY, &mut (0..1), chosen),
        };
        let stride = compiled.frame_bytes as usize / size_of::<CacheLine>();
        self.frames.resize(self.frames.len().max(self.wave_count * stride), CacheLine([0; _]));
        let mut entering = Vec::new();
        for index in chosen.clone() {
            if self.runs_natively(&self.waves[index])
                && let Home::Parked(wave) = std::mem::replace(&mut self.waves[index].home, Home::Frame)
            {
                entering.push((index, wave));
                self.frames[index * stride].0[0] = 0;
            }
        }
        if !entering.is_empty() {
            Log::Info.say(format_args!("compiled code took over {} waves of workgroup {:?}", entering.len(), self.id));
        }
        for (index, (slot, frame)) in self.waves.iter().zip(self.frames.iter_mut().step_by(stride)).enumerate() {
            frame.0[0] = frame.0[0] & !state::MASK
                | match (slot.status, &slot.home) {
                    (WaveStatus::Ended, _) => state::ENDED,
                    (WaveStatus::Ready, Home::Frame) if chosen.contains(&index) => state::READY,
                    (WaveStatus::AtBarrier, Home::Frame) => state::AT_BARRIER,
                    _ => state::ELSEWHERE,
                };
        }
        let window = engines.lds_window.take().map_or_else(LdsWindow::new, Ok);
        let mut window = window
            .map_err(|error| Box::new(FaultKind::Resources(format!("no address space for LDS: {error}")).into()))?;
        if resume != state::NEW {
            window.bytes(self.lds.len()).copy_from_slice(&self.lds);
        }
        let mut run = NativeRun {
            grid,
            compiled,
            engines,
            workgroup: self.id,
            left: claimed.end - claimed.start,
            lds: window.bytes(self.lds.len()),
            scratch: &mut self.scratch,
            scratch_per_wave: self.scratch_per_wave,
            frames: &mut self.frames,
            entering,
            deoptimised: Vec::new(),
            fault: None,
        };
        let NativeExit { stopped_within, in_budget } = run.call(resume);
        let NativeRun { workgroup, left, deoptimised, fault, .. } = run;
        let window = engines.lds_window.insert(window);
        self.id = workgroup;
        claimed.start = claimed.end - left + u64::from(stopped_within);
        if let Some(fault) = fault {
            return Err(fault.into());
        }
        if !stopped_within || grid.should_stop() {
            self.waves.clear();
            return Ok(Some(WorkgroupStop::Finished));
        }

        let size = self.lds.len();
        self.lds.copy_from_slice(window.bytes(size));
        self.waves.resize_with(self.wave_count, || Slot::ready(Home::Frame));
        for (slot, CacheLine([word, others, ..])) in self.waves.iter_mut().zip(self.frames.iter().step_by(stride)) {
            match word & state::MASK {
                state::ELSEWHERE => {}
                state::ENDED => slot.status = WaveStatus::Ended,
                state::AT_CUT => slot.status = WaveStatus::AtCut,
                state::AT_BARRIER => slot.pause(Pause::Barrier, grid),
                state::ASLEEP => slot.pause(Pause::Sleep, grid),
                state::AT_GRID_BARRIER => slot.pause(Pause::GridBarrier(*others), grid),
                _ => slot.status = WaveStatus::Ready,
            }
        }
        self.has_deoptimised |= self.osr.is_some() && !deoptimised.is_empty();
        for (index, wave, stop) in deoptimised {
            let mut wave = Some(wave);
            self.end_turn(index, stop, grid, || wave.take().expect("it is parked once"))?;
            engines.recycle(wave);
        }
        Ok((!in_budget).then_some(WorkgroupStop::Waiting(Wait::Busy)))
    }
}
