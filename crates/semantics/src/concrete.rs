//! A wave as plain numbers.

use fault::FaultKind;
use isa::{Inst, Operand, Place};
use target::{Architecture, WaveSize};

use crate::operand::{Constants, constant32};
use crate::{CacheLine, Mode, Vectors};

/// What [`Machine::call_helper`](crate::Machine::call_helper) gives a meaning. Rows have one element per lane.
pub trait ConcreteWave {
    fn architecture(&self) -> Architecture;
    fn wave_size(&self) -> WaveSize;
    fn mode(&self) -> Mode;
    fn exec(&self) -> u64;
    fn sgpr(&self, index: u8) -> u32;
    fn set_sgpr(&mut self, index: u8, value: u32);
    fn vgpr(&self, index: u16) -> &[u32];
    /// Writes here ignore EXEC.
    fn vgpr_mut(&mut self, index: u16) -> &mut [u32];
    /// So many registers, one after the other.
    fn vgprs(&self, first: u16, count: u8) -> &[u32];
    fn vgprs_mut(&mut self, first: u16, count: u8) -> &mut [u32];
    /// The two runs of registers may overlap.
    fn copy_vgprs(&mut self, from: u16, to: u16, count: u8);
    /// Reads global memory. An unmapped address fails the wave and reads as zero.
    fn read(&mut self, address: u64, bytes: &mut [u8]);
    /// Reads 1, 2 or 4 bytes at each of many offsets from one address, and replaces the offsets with them.
    fn gather(&mut self, base: u64, bytes: usize, offsets: &mut [u32]);
    fn write(&mut self, address: u64, bytes: &[u8]);
    /// Atomically replaces an aligned value of 4 or 8 bytes in global memory, and returns the old one.
    fn update(&mut self, address: u64, bytes: u8, new: &dyn Fn(u64) -> u64) -> u64;
    /// Ticks at the rate of `wall_clock64()`.
    fn wall_clock(&self) -> u64;
    /// The compute unit that this wave pretends to run on, and its index in its workgroup.
    fn position(&self) -> (u32, u32);
    fn interrupt_host(&mut self);
    fn fail(&mut self, fault: FaultKind);
    fn vectors(&self) -> Vectors;
    /// Kept from one instruction to the next, to spare allocating it.
    fn workspace(&mut self) -> &mut Vec<CacheLine>;
}

impl dyn ConcreteWave + '_ {
    pub(crate) fn unsupported(&mut self, inst: &Inst, why: &str) {
        self.fail(FaultKind::Instruction(format!("{} ({why})", inst.op.name())));
    }

    pub(crate) fn active_lanes(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let exec = self.exec();
        (0..self.wave_size().lanes()).filter(move |lane| exec >> lane & 1 != 0)
    }

    /// One dword of an operand, as a lane sees it. A constant is the same in every dword.
    pub(crate) fn dword(&self, inst: &Inst, operand: Operand, index: usize, lane: usize) -> u32 {
        match operand.place {
            Place::Vgpr(first) => self.vgpr(first + index as u16)[lane],
            Place::Sgpr(first) => self.sgpr(first + index as u8),
            place => constant32(inst, place, Constants::Unsigned),
        }
    }

    /// Writes as many of `values` as the operand holds.
    pub(crate) fn set_dwords(&mut self, operand: Operand, lane: usize, values: impl IntoIterator<Item = u32>) {
        for (index, value) in (0..operand.dwords).zip(values) {
            match operand.place {
                Place::Vgpr(first) => self.vgpr_mut(first + u16::from(index))[lane] = value,
                Place::Sgpr(first) => self.set_sgpr(first + index, value),
                _ => {}
            }
        }
    }
}

/// Dwords, lowest first, as one number.
pub(crate) fn join_dwords(dwords: &[u32]) -> u128 {
    dwords.iter().rev().fold(0, |number, &dword| number << 32 | u128::from(dword))
}

pub(crate) fn split_dwords(number: u128) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (number >> shift) as u32)
}
