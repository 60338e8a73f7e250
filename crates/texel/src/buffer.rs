//! The formats of buffer descriptors and of typed buffer instructions, in each generation's numbering.

use target::Generation;

use crate::Number::{self, Float, Sint, Snorm, Sscaled, Uint, Unorm, Uscaled};
use crate::{Format, Texel};

const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ANY: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Number] = &[Uint, Sint, Float];

/// gfx9 numbers these layouts from 1. Later generations count through each layout's kinds of number: first gfx10's,
/// then those that gfx11 kept.
const LAYOUTS: [([u8; 4], &[Number], &[Number]); 14] = [
    ([8, 0, 0, 0], FIXED, FIXED),
    ([16, 0, 0, 0], ANY, ANY),
    ([8, 8, 0, 0], FIXED, FIXED),
    ([32, 0, 0, 0], WIDE, WIDE),
    ([16, 16, 0, 0], ANY, ANY),
    ([11, 11, 10, 0], ANY, &[Float]),
    ([10, 11, 11, 0], ANY, &[Float]),
    ([2, 10, 10, 10], FIXED, &[Unorm, Snorm, Uint, Sint]),
    ([10, 10, 10, 2], FIXED, FIXED),
    ([8, 8, 8, 8], FIXED, FIXED),
    ([32, 32, 0, 0], WIDE, WIDE),
    ([16, 16, 16, 16], ANY, ANY),
    ([32, 32, 32, 0], WIDE, WIDE),
    ([32, 32, 32, 32], WIDE, WIDE),
];

/// Decodes a typed buffer instruction's format field. On gfx9 that is the data format, then the number format from bit 4.
pub fn buffer_format(generation: Generation, code: u32) -> Option<Format> {
    if generation == Generation::Gfx9 {
        let (bits, ..) = *LAYOUTS.get((code as usize & 15).checked_sub(1)?)?;
        return Some(Format { bits, number: *Number::ALL.get(code as usize >> 4)? });
    }
    let mut formats = LAYOUTS.iter().flat_map(|&(bits, gfx10, later)| {
        let numbers = if generation == Generation::Gfx10 { gfx10 } else { later };
        numbers.iter().map(move |&number| Format { bits, number })
    });
    formats.nth((code as usize).checked_sub(1)?)
}

pub(crate) fn format_code(generation: Generation, format: Format) -> Option<u32> {
    (0..128).find(|&code| buffer_format(generation, code) == Some(format))
}

/// What the last dword of a buffer descriptor says about formatted accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferView {
    pub format: Option<Format>,
    /// For each register: 0 and 1 are those constants, and 4 to 7 are the channels.
    selectors: [u32; 4],
}

impl BufferView {
    pub fn decode(generation: Generation, dword: u32) -> Self {
        let field = dword >> 12;
        let code = match generation {
            Generation::Gfx9 => field >> 3 & 15 | (field & 7) << 4,
            Generation::Gfx10 => field & 127,
            Generation::Gfx11 | Generation::Gfx12 => field & 63,
        };
        Self { format: buffer_format(generation, code), selectors: [0, 3, 6, 9].map(|shift| dword >> shift & 7) }
    }

    /// The descriptor of `count` texels at `address`, if buffers can have their format.
    pub(crate) fn descriptor(generation: Generation, address: u64, count: u32, format: Format) -> Option<[u32; 4]> {
        const CHANNELS_IN_ORDER: u32 = 4 | 5 << 3 | 6 << 6 | 7 << 9;
        const CHECK_INDEX_ONLY: u32 = 1 << 28;
        let code = format_code(generation, format)?;
        let view = match generation {
            Generation::Gfx9 => (code >> 4) << 12 | (code & 15) << 15,
            _ => code << 12 | CHECK_INDEX_ONLY,
        };
        let stride = format.bytes() as u32;
        Some([address as u32, (address >> 32) as u32 | stride << 16, count, CHANNELS_IN_ORDER | view])
    }

    /// Arranges a loaded texel's channels in registers.
    pub fn select(&self, texel: Texel, number: Number) -> Texel {
        self.selectors.map(|selector| match selector {
            1 => number.one(),
            4.. => texel[selector as usize - 4],
            _ => 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_those_of_the_assembler() {
        let codes = |format| [Generation::Gfx9, Generation::Gfx10, Generation::Gfx11].map(|g| format_code(g, format));
        assert_eq!(codes(Format::uniform(32, 1, Float)), [Some(0x74), Some(22), Some(22)]);
        assert_eq!(codes(Format::uniform(8, 4, Unorm)), [Some(10), Some(56), Some(42)]);
        assert_eq!(codes(Format::uniform(32, 4, Float)), [Some(0x7e), Some(77), Some(63)]);
    }

    #[test]
    fn a_descriptor_decodes_to_its_format() {
        let format = Format::uniform(16, 2, Snorm);
        for generation in [Generation::Gfx9, Generation::Gfx10, Generation::Gfx12] {
            let view = BufferView::decode(generation, BufferView::descriptor(generation, 0, 1, format).unwrap()[3]);
            assert_eq!((view.format, view.select([5, 6, 7, 8], Snorm)), (Some(format), [5, 6, 7, 8]));
        }
    }
}
