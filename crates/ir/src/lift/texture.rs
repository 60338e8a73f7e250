//! The [`TextureLane`] that records, for a back end that has no interpreter to hand image instructions to.

use isa::{Inst, Operand};
use semantics::{Access, Address, Atomic, Bool, Machine, Space, TextureLane, U32};
use texel::{ChannelMask, TexelPlace, TexelWords, TextureUnit};

use super::Lifter;
use crate::{Recorded, Value};

fn number(row: Value) -> U32<Recorded> {
    U32::new(Recorded(row))
}

fn access(TexelPlace { address, exists }: TexelPlace<Recorded>, bytes: u32) -> Access<Value> {
    let address = Address { space: Space::Global, low: address.low().0.0, high: address.high().0.0 };
    Access { address, bytes: bytes as u8, in_range: Some(exists.select::<u32>(bytes, 0).0.0) }
}

fn access_to_word(TexelWords { place, bytes, count }: TexelWords<Recorded>, word: u32) -> Access<Value> {
    // The mask changes nothing, but proves the alignment.
    let address = (place.address & !u64::from(bytes - 1)) + u64::from(word * bytes);
    access(TexelPlace { address, exists: place.exists & count.gt(word) }, bytes)
}

impl TextureUnit for Lifter {
    type Alu = Recorded;

    fn either<const N: usize>(
        &mut self,
        condition: Bool<Recorded>,
        side: impl FnMut(&mut Self, bool) -> [U32<Recorded>; N],
    ) -> [U32<Recorded>; N] {
        Lifter::either(self, condition, side)
    }

    fn read_texel(&mut self, texel: TexelWords<Recorded>, wanted: ChannelMask) -> [U32<Recorded>; 4] {
        [0, 1, 2, 3].map(|word| match wanted >> word & 1 {
            0 => 0.into(),
            _ => number(self.load(access_to_word(texel, word))[0]),
        })
    }

    fn write_texel(&mut self, texel: TexelWords<Recorded>, words: [U32<Recorded>; 4]) {
        (0..).zip(words).for_each(|(word, value)| self.store(access_to_word(texel, word), [value.0.0; 4]));
    }
}

impl TextureLane for Lifter {
    fn lane_index(&mut self) -> U32<Recorded> {
        number(self.constant_row(|lane| lane))
    }

    fn operand_dword(&mut self, inst: &Inst, operand: Operand, index: u8) -> U32<Recorded> {
        number(semantics::operand::dword(self, inst, operand, index))
    }

    fn address_register(&mut self, register: u16, in_quad: Option<usize>) -> U32<Recorded> {
        let Some(neighbour) = in_quad else { return number(self.vgpr(register)) };
        let row = self.vgpr_of_all_lanes(register);
        U32::new(self.shuffle(Recorded(row), |lane| lane & !3 | neighbour))
    }

    fn update_texel(
        &mut self,
        place: TexelPlace<Recorded>,
        atomic: Atomic,
        data: [U32<Recorded>; 4],
    ) -> [U32<Recorded>; 2] {
        let atomic = atomic.issued(Space::Global, self.architecture, self.mode());
        let order = if atomic.bytes == 8 { [0, 1, 2, 3] } else { [0, 0, 1, 1] };
        self.atomic(access(place, atomic.bytes.into()), atomic, order.map(|index| data[index].0.0)).map(number)
    }
}
