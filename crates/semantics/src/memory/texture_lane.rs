//! One lane of an image instruction or of a formatted buffer access, and how the CPU runs all of a wave's lanes.

use isa::{Inst, Operand};
use texel::{TexelMemory, TexelPlace, TextureUnit};

use super::Atomic;
use crate::operand::vgpr_index;
use crate::{Bits, ConcreteWave, U32};

/// The registers of an instruction's result. Those after its channels are zero, and so is the status that `tfe` adds.
pub type TexelRegisters<A> = [U32<A>; 5];

/// A lane's view of its wave. A translator's lane stands for all of them.
pub trait TextureLane: TextureUnit {
    fn lane_index(&mut self) -> U32<Self::Alu>;

    /// Reads as [`crate::operand::dword`] does.
    fn operand_dword(&mut self, inst: &Inst, operand: Operand, index: u8) -> U32<Self::Alu>;

    /// Reads a vector register in this lane, or else in one of the four lanes of its quad, active or not.
    fn address_register(&mut self, register: u16, in_quad: Option<usize>) -> U32<Self::Alu>;

    /// Returns the two dwords of the old value. `data` holds the operands one after the other.
    fn update_texel(
        &mut self,
        place: TexelPlace<Self::Alu>,
        atomic: Atomic,
        data: [U32<Self::Alu>; 4],
    ) -> [U32<Self::Alu>; 2];

    #[inline]
    fn operand_dwords<const N: usize>(&mut self, inst: &Inst, operand: Operand) -> [U32<Self::Alu>; N] {
        std::array::from_fn(|index| self.operand_dword(inst, operand, index as u8))
    }
}

/// The [`TextureLane`] that computes.
pub(super) struct ConcreteLane<'a> {
    pub wave: &'a mut dyn ConcreteWave,
    pub index: usize,
}

impl ConcreteLane<'_> {
    /// Runs `work` in each active lane. It writes `dst` only afterwards, since a lane may read its neighbours' registers.
    pub fn for_each_active(&mut self, dst: Operand, work: impl Fn(&mut Self) -> TexelRegisters<Bits>) {
        let mut results = [[0; 5]; 64];
        for index in self.wave.active_lanes() {
            self.index = index;
            results[index] = work(self).map(U32::get);
        }
        for (index, register) in
            (0..usize::from(dst.dwords).min(5)).zip(vgpr_index(dst).into_iter().flat_map(|first| first..))
        {
            let (active, lanes) = (self.wave.active_lanes(), self.wave.vgpr_mut(register));
            active.for_each(|lane| lanes[lane] = results[lane][index]);
        }
    }
}

impl TexelMemory for ConcreteLane<'_> {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) {
        self.wave.read(address, bytes);
    }

    fn write_bytes(&mut self, address: u64, bytes: &[u8]) {
        self.wave.write(address, bytes);
    }
}

impl TextureLane for ConcreteLane<'_> {
    fn lane_index(&mut self) -> U32<Bits> {
        (self.index as u32).into()
    }

    #[inline]
    fn operand_dword(&mut self, inst: &Inst, operand: Operand, index: u8) -> U32<Bits> {
        if index < operand.dwords.max(1) { self.wave.dword(inst, operand, index.into(), self.index) } else { 0 }.into()
    }

    #[inline]
    fn address_register(&mut self, register: u16, in_quad: Option<usize>) -> U32<Bits> {
        self.wave.vgpr(register)[in_quad.map_or(self.index, |neighbour| self.index & !3 | neighbour)].into()
    }

    fn update_texel(&mut self, place: TexelPlace<Bits>, atomic: Atomic, data: [U32<Bits>; 4]) -> [U32<Bits>; 2] {
        let old = if place.exists.get() { atomic.apply(self.wave, place.address.get(), data.map(U32::get)) } else { 0 };
        [old as u32, (old >> 32) as u32].map(U32::from)
    }
}
