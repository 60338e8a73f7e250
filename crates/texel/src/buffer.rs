//! What the last dword of a buffer descriptor says about formatted accesses.

use alu::{Alu, U32};
use target::Generation;

use crate::field::{self, Field};
use crate::format::LAYOUT_BITS;
use crate::{DecodedFormat, Format, Texel};

/// Each register's selector is 0 or 1 for those constants, or from [`FIRST_CHANNEL`] on for a channel.
const SELECTORS: [Field; 4] = [Field::new(3, 0, 3), Field::new(3, 3, 3), Field::new(3, 6, 3), Field::new(3, 9, 3)];
const FIRST_CHANNEL: u32 = 4;
const GFX9_NUMBER: Field = Field::new(3, 12, 3);
const GFX9_LAYOUT: Field = Field::new(3, 15, LAYOUT_BITS);
const GFX10_FORMAT: Field = Field::new(3, 12, 7);
const GFX11_FORMAT: Field = Field::new(3, 12, 6);
pub(crate) const RECORDS: Field = Field::new(2, 0, 32);

#[derive(Clone, Copy)]
pub struct BufferView<A> {
    pub format: DecodedFormat<A>,
    selectors: [U32<A>; 4],
}

impl<A: Alu> BufferView<A> {
    pub fn decode(generation: Generation, descriptor: &[U32<A>; 4]) -> Self {
        let code = match generation {
            Generation::Gfx9 => GFX9_LAYOUT.get(descriptor) | GFX9_NUMBER.get(descriptor) << LAYOUT_BITS,
            Generation::Gfx10 => GFX10_FORMAT.get(descriptor),
            Generation::Gfx11 | Generation::Gfx12 => GFX11_FORMAT.get(descriptor),
        };
        Self { format: DecodedFormat::of_code(generation, code), selectors: SELECTORS.map(|it| it.get(descriptor)) }
    }

    /// A typed buffer instruction has a format of its own, and takes the channels in order.
    pub fn typed(generation: Generation, code: u32) -> Self {
        let selectors = [0, 1, 2, 3].map(|channel| (FIRST_CHANNEL + channel).into());
        Self { format: DecodedFormat::of_code(generation, code.into()), selectors }
    }

    /// Picks one register's value from a loaded texel.
    #[inline]
    pub fn select(&self, texel: Texel<A>, register: usize) -> U32<A> {
        let selector = self.selectors[register];
        let constant = selector.eq(1).select(self.format.one(), 0);
        (FIRST_CHANNEL..).zip(texel).fold(constant, |found, (code, channel)| selector.eq(code).select(channel, found))
    }
}

/// Makes the descriptor of `count` texels at `address`, if buffers can have their format.
pub(crate) fn descriptor(generation: Generation, address: u64, count: u32, format: Format) -> Option<[u32; 4]> {
    const CHECKS_INDEX_ONLY: (Field, u32) = (Field::new(3, 28, 2), 1);
    const STRIDE: Field = Field::new(1, 16, 14);
    let code = format.code(generation)?;
    let view = match generation {
        Generation::Gfx9 => [(GFX9_LAYOUT, code), (GFX9_NUMBER, code >> LAYOUT_BITS)],
        Generation::Gfx10 => [(GFX10_FORMAT, code), CHECKS_INDEX_ONLY],
        Generation::Gfx11 | Generation::Gfx12 => [(GFX11_FORMAT, code), CHECKS_INDEX_ONLY],
    };
    let extent = [(STRIDE, format.bytes() as u32), (RECORDS, count)];
    let selectors = SELECTORS.into_iter().zip(FIRST_CHANNEL..);
    Some(field::encode(field::address(address).into_iter().chain(extent).chain(view).chain(selectors)))
}

#[cfg(test)]
mod tests {
    use alu::Bits;

    use super::*;
    use crate::{Number, TexelPlace};

    #[test]
    fn a_descriptor_decodes_to_its_format() {
        let (format, mut memory) = (Format::uniform(16, 2, Number::Snorm), vec![0xff, 0x7f, 0x01, 0x80]);
        for generation in [Generation::Gfx9, Generation::Gfx10, Generation::Gfx12] {
            let view =
                BufferView::<Bits>::decode(generation, &descriptor(generation, 0, 1, format).unwrap().map(U32::from));
            let texel = view.format.load(&mut memory, TexelPlace { address: 0.into(), exists: true.into() }, 0b1111);
            let registers = [0, 1, 2, 3].map(|register| view.select(texel, register).cast::<f32>().get());
            assert_eq!(registers, [1.0, -1.0, 0.0, 1.0]);
        }
    }
}
