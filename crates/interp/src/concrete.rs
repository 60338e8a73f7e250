//! The wave as plain numbers, for the meanings that ask for it.

use device::{FaultKind, Operation};
use semantics::{CacheLine, ConcreteWave, Mode, Vectors};
use target::{Architecture, WaveSize};

use crate::{Interpreter, Stop};

impl ConcreteWave for Interpreter {
    fn architecture(&self) -> Architecture {
        self.architecture
    }

    fn wave_size(&self) -> WaveSize {
        self.wave.size()
    }

    fn mode(&self) -> Mode {
        self.wave.mode
    }

    fn exec(&self) -> u64 {
        self.wave.exec()
    }

    fn sgpr(&self, index: u8) -> u32 {
        self.wave.sgprs[usize::from(index)]
    }

    fn set_sgpr(&mut self, index: u8, value: u32) {
        self.wave.sgprs[usize::from(index)] = value;
    }

    fn vgpr(&self, index: u16) -> &[u32] {
        &self.wave.rows.lanes(self.wave.rows.register(index))[..self.wave.size().lanes()]
    }

    fn vgpr_mut(&mut self, index: u16) -> &mut [u32] {
        self.wave.rows.lanes_mut(self.wave.rows.register(index))
    }

    fn vgprs(&self, first: u16, count: u8) -> &[u32] {
        let lanes = self.wave.size().lanes();
        &self.wave.rows.registers()[usize::from(first) * lanes..][..usize::from(count) * lanes]
    }

    fn vgprs_mut(&mut self, first: u16, count: u8) -> &mut [u32] {
        let lanes = self.wave.size().lanes();
        &mut self.wave.vgprs_mut()[usize::from(first) * lanes..][..usize::from(count) * lanes]
    }

    fn copy_vgprs(&mut self, from: u16, to: u16, count: u8) {
        let [from, to, length] = [from, to, count.into()].map(|index| usize::from(index) * self.wave.size().lanes());
        self.wave.vgprs_mut().copy_within(from..from + length, to);
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        let address = self.shown_at(Operation::Load, address, bytes.len(), None);
        let outcome = self.memory.read(address, bytes);
        if self.check(outcome).is_none() {
            bytes.fill(0);
        }
    }

    fn gather(&mut self, base: u64, bytes: usize, offsets: &mut [u32]) {
        let span = offsets.iter().fold(0, |highest, &offset| offset.max(highest)) as usize + bytes;
        let start = if self.watch.is_some() { host::alias::resolve(base) } else { base };
        let window = self.memory.window(start, span, false).filter(|window| !window.is_foreign());
        if window.is_some() && self.watch.is_some() {
            self.show_gather(base, bytes as u32, offsets);
        }
        match (window, bytes) {
            (Some(window), 1) => window.gather::<1>(offsets),
            (Some(window), 2) => window.gather::<2>(offsets),
            (Some(window), _) => window.gather::<4>(offsets),
            (None, _) => {
                for offset in offsets {
                    let mut value = [0; 4];
                    self.read(base.wrapping_add((*offset).into()), &mut value[..bytes]);
                    *offset = u32::from_le_bytes(value);
                }
            }
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        let address = self.shown_at(Operation::Store, address, bytes.len(), None);
        let outcome = self.memory.write(address, bytes);
        self.check(outcome);
    }

    fn update(&mut self, address: u64, bytes: u8, new: &dyn Fn(u64) -> u64) -> u64 {
        let address = self.shown_at(Operation::Atomic, address, bytes.into(), None);
        let outcome = self.memory.update(address, bytes, new);
        self.check(outcome).unwrap_or(0)
    }

    fn wall_clock(&self) -> u64 {
        self.clock.read(&self.wave)
    }

    fn position(&self) -> (u32, u32) {
        self.wave.position
    }

    fn interrupt_host(&mut self) {
        self.stop = Some(Stop::Interrupted);
    }

    fn fail(&mut self, fault: FaultKind) {
        semantics::Machine::fail(self, fault);
    }

    fn vectors(&self) -> Vectors {
        self.vectors
    }

    fn workspace(&mut self) -> &mut Vec<CacheLine> {
        &mut self.workspace
    }
}
