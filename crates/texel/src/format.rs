//! Texel formats, and each generation's codes for them.

use std::sync::LazyLock;

use alu::{Alu, Bool, U32};
use target::Generation;

use self::Number::{Float, Sint, Snorm, Srgb, Sscaled, Uint, Unorm, Uscaled};

/// The kind of number in a channel, in the order of gfx9's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// `Unorm`, with a gamma curve on the first three channels if they are bytes.
    Srgb,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The width of each channel, from the lowest bits up; 0 where there is none.
    pub bits: [u8; 4],
    pub number: Number,
}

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

/// A gfx9 code has the layout in so many low bits, and the kind of number above them.
pub(crate) const LAYOUT_BITS: u32 = 4;

impl Number {
    pub(crate) const ALL: [Self; 8] = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb, Float];
}

impl Format {
    pub fn uniform(bits: u8, channels: usize, number: Number) -> Self {
        Self { bits: std::array::from_fn(|channel| if channel < channels { bits } else { 0 }), number }
    }

    pub fn channels(self) -> usize {
        self.bits.iter().filter(|&&bits| bits != 0).count()
    }

    pub fn bytes(self) -> usize {
        self.bits.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    pub(crate) fn of_code(generation: Generation, code: u32) -> Option<Self> {
        if generation == Generation::Gfx9 {
            let (bits, ..) = *LAYOUTS.get((code as usize % (1 << LAYOUT_BITS)).checked_sub(1)?)?;
            return Some(Self { bits, number: *Number::ALL.get(code as usize >> LAYOUT_BITS)? });
        }
        let mut formats = LAYOUTS.iter().flat_map(|&(bits, gfx10, later)| {
            let numbers = if generation == Generation::Gfx10 { gfx10 } else { later };
            numbers.iter().map(move |&number| Self { bits, number })
        });
        formats.nth((code as usize).checked_sub(1)?)
    }

    pub(crate) fn code(self, generation: Generation) -> Option<u32> {
        (0..128).find(|&code| Self::of_code(generation, code) == Some(self))
    }

    fn is_mixed(self) -> bool {
        !self.bits[0].is_multiple_of(8)
    }

    /// The logarithm of the bytes in each of a texel's words.
    fn word_shift(self) -> u32 {
        if self.is_mixed() { 1 } else { (self.bits[0] / 8).ilog2() }
    }
}

/// A property of formats by their code. Its values have four bits, so that a lookup needs few primitives and no memory.
struct Column<const WORDS: usize>([u32; WORDS]);

impl<const WORDS: usize> Column<WORDS> {
    fn new(generation: Generation, property: impl Fn(Format) -> u32) -> Self {
        let entry = |code: usize| Format::of_code(generation, code as u32).map_or(0, &property);
        Self(std::array::from_fn(|word| (0..8).fold(0, |entries, at| entries | entry(8 * word + at) << (4 * at))))
    }

    /// A code that has no format gives 0.
    #[inline]
    fn get<A: Alu>(&self, code: U32<A>) -> U32<A> {
        let words = (0..).zip(self.0);
        let word = words.fold(U32::from(0), |found, (index, word): (u32, _)| (code >> 3).eq(index).select(word, found));
        (word >> (code << 2)) & 15
    }
}

struct Columns {
    /// These three go by the layout.
    channels: Column<2>,
    word_shift: Column<2>,
    mixed_bits: [Column<2>; 4],
    /// The layout and the kind of number go by gfx10's code, and then by that of later generations.
    later: [[Column<10>; 2]; 2],
}

static COLUMNS: LazyLock<Columns> = LazyLock::new(|| Columns {
    channels: Column::new(Generation::Gfx9, |format| format.channels() as u32),
    word_shift: Column::new(Generation::Gfx9, Format::word_shift),
    mixed_bits: [0, 1, 2, 3].map(|channel| {
        Column::new(Generation::Gfx9, |format| if format.is_mixed() { format.bits[channel].into() } else { 0 })
    }),
    later: [Generation::Gfx10, Generation::Gfx11].map(|generation| {
        let layout = |format: Format| Format { number: Unorm, ..format }.code(Generation::Gfx9).unwrap_or(0);
        [Column::new(generation, layout), Column::new(generation, |format| format.number as u32)]
    }),
});

/// A [`Format`] as a kernel finds it in a descriptor. It is the same in every lane.
///
/// A texel is up to four words. Each is a channel, unless the format is *mixed*: then channels of 2, 10 or 11 bits share
/// two words of 16.
#[derive(Clone, Copy)]
pub struct DecodedFormat<A> {
    /// This is 0 if the code has no format.
    pub(crate) channels: U32<A>,
    pub(crate) word_shift: U32<A>,
    /// The width of each channel of a mixed format. In other formats these are 0.
    pub(crate) mixed_bits: [U32<A>; 4],
    pub(crate) number: U32<A>,
}

impl<A: Alu> From<Format> for DecodedFormat<A> {
    fn from(format: Format) -> Self {
        Self {
            channels: (format.channels() as u32).into(),
            word_shift: format.word_shift().into(),
            mixed_bits: format.bits.map(|bits| if format.is_mixed() { u32::from(bits) } else { 0 }.into()),
            number: (format.number as u32).into(),
        }
    }
}

impl<A: Alu> DecodedFormat<A> {
    /// Decodes the format field of a descriptor or of a typed buffer instruction.
    #[inline]
    pub fn of_code(generation: Generation, code: U32<A>) -> Self {
        let columns = &*COLUMNS;
        let [layout, number] = match generation {
            Generation::Gfx9 => [code.field(0, LAYOUT_BITS), code >> LAYOUT_BITS],
            _ => columns.later[usize::from(generation != Generation::Gfx10)].each_ref().map(|column| column.get(code)),
        };
        let channels = columns.channels.get(layout);
        Self {
            channels,
            word_shift: columns.word_shift.get(layout),
            mixed_bits: columns.mixed_bits.each_ref().map(|column| column.get(layout)),
            number: channels.is_zero().select(Uint as u32, number),
        }
    }

    #[inline(always)]
    pub(crate) fn is_mixed(self) -> Bool<A> {
        self.mixed_bits[0].ne(0)
    }

    #[inline(always)]
    pub(crate) fn words(self) -> U32<A> {
        self.is_mixed().select(2, self.channels)
    }

    #[inline(always)]
    pub fn bytes(self) -> U32<A> {
        self.words() << self.word_shift
    }

    #[inline(always)]
    pub(crate) fn is_one_of<const N: usize>(self, numbers: [Number; N]) -> Bool<A> {
        U32::from(numbers.iter().fold(0, |set, &number| set | 1 << number as u32)).bit(self.number)
    }

    #[inline(always)]
    pub fn is_integer(self) -> Bool<A> {
        self.is_one_of([Uint, Sint])
    }

    /// What a register holds for the number 1.
    #[inline(always)]
    pub(crate) fn one(self) -> U32<A> {
        self.is_integer().select(1, 1f32.to_bits())
    }

    /// The same texels as plain bits, in channels of up to a dword.
    pub fn packed(self, number: Number) -> Self {
        Self {
            channels: (self.bytes() + 3) >> 2,
            word_shift: self.bytes().trailing_zeros().min(2),
            mixed_bits: [0.into(); 4],
            number: (number as u32).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use alu::Bits;

    use super::*;

    #[test]
    fn codes_are_those_of_the_assembler() {
        let codes = |format: Format| [Generation::Gfx9, Generation::Gfx10, Generation::Gfx11].map(|g| format.code(g));
        assert_eq!(codes(Format::uniform(32, 1, Float)), [Some(0x74), Some(22), Some(22)]);
        assert_eq!(codes(Format::uniform(8, 4, Unorm)), [Some(10), Some(56), Some(42)]);
        assert_eq!(codes(Format::uniform(32, 4, Float)), [Some(0x7e), Some(77), Some(63)]);
    }

    #[test]
    fn every_code_decodes_to_its_format() {
        let parts = |format: DecodedFormat<Bits>| {
            ([format.channels, format.bytes(), format.number].map(U32::get), format.mixed_bits.map(U32::get))
        };
        for generation in [Generation::Gfx9, Generation::Gfx10, Generation::Gfx11, Generation::Gfx12] {
            for code in 0..128 {
                let decoded = parts(DecodedFormat::of_code(generation, code.into()));
                let format = Format::of_code(generation, code);
                assert_eq!(decoded, format.map_or(([0, 0, Uint as u32], [0; 4]), |format| parts(format.into())));
                assert_eq!(decoded.0[1] as usize, format.map_or(0, Format::bytes));
            }
        }
    }
}
