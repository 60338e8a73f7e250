//! What an observer sees of a workgroup.

use device::{Fault, LiveWave, WaveStatus, WaveStorage, WorkgroupStart};

use super::{Home, Workgroup};
use crate::execute::grid::Grid;

impl Workgroup {
    /// Comes each time that the workgroup gets the thread, since a halt may have woken the observer or moved its stops.
    pub(super) fn meet_observer(&mut self, grid: &Grid<'_>) {
        let Some(observer) = grid.launch.observer.filter(|it| it.is_awake() && self.is_interpreted()) else { return };
        let start = WorkgroupStart { id: self.id, block: self.block, provided: [grid.arguments(), grid.packet()] };
        self.observer.get_or_insert_with(|| observer.workgroup(start));
        (self.observed_program, self.osr) = (Some(grid.kernel.observed_program(grid.launch)), None);
    }

    fn is_interpreted(&self) -> bool {
        !self.waves.iter().any(|slot| matches!(slot.home, Home::Frame))
    }

    /// `None` once it has ended.
    pub fn live_id(&self) -> Option<[u32; 3]> {
        (!self.waves.is_empty()).then_some(self.id)
    }

    pub fn is_to_come(&self, wave: usize) -> bool {
        self.waves.get(wave).is_some_and(|slot| slot.status == WaveStatus::Ready && matches!(slot.home, Home::Nowhere))
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// The waves that have begun and not ended, unless compiled code has some of them, and with them the LDS.
    pub fn live_waves(&self) -> impl Iterator<Item = LiveWave<'_>> {
        let slots = if self.is_interpreted() { &self.waves[..] } else { &[] };
        slots.iter().enumerate().filter_map(|(index, slot)| {
            let Home::Parked(wave) = &slot.home else { return None };
            let scratch = &self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
            Some(LiveWave {
                workgroup: self.id,
                status: slot.status,
                is_held: wave.is_held(),
                failed_lane: slot.has_failed.then_some(wave.failed_lane),
                state: wave.state(wave.pc, (&self.lds, scratch)),
            })
        })
    }

    pub fn storage(&mut self, index: usize) -> Option<WaveStorage<'_>> {
        let Home::Parked(wave) = &mut self.waves.get_mut(index)?.home else { return None };
        let (sgprs, vgprs) = wave.registers_mut();
        let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
        Some(WaveStorage { sgprs, vgprs, lds: &mut self.lds, scratch })
    }
}
