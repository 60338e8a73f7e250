//! A wave as plain numbers.

use device::FaultKind;
use target::{Architecture, WaveSize};

use crate::Mode;

/// What [`Machine::concretely`](crate::Machine::concretely) gives a meaning. Rows have one element per lane.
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
    fn lds(&mut self) -> &mut [u8];
    /// Reads global memory. An unmapped address fails the wave and reads as zero.
    fn read(&mut self, address: u64, bytes: &mut [u8]);
    fn write(&mut self, address: u64, bytes: &[u8]);
    /// Atomically replaces an aligned value of 4 or 8 bytes in global memory, and returns the old one.
    fn update(&mut self, address: u64, bytes: u8, new: &dyn Fn(u64) -> u64) -> u64;
    /// Ticks at [`device::WALL_CLOCK_KHZ`].
    fn wall_clock(&self) -> u64;
    /// The compute unit that this wave pretends to run on, and its index in its workgroup.
    fn position(&self) -> (u32, u32);
    fn interrupt_host(&mut self);
    fn fail(&mut self, fault: FaultKind);
}
