//! How a texel's bytes become register values, and back.

use alu::math::float::clamp;
use alu::math::integer::low_bits;
use alu::math::transcendental::{exp2, log2};
use alu::{Alu, Bool, F32, I32, U32};

use crate::Number::{Float, Sint, Snorm, Srgb, Sscaled, Uint, Unorm};
use crate::{ChannelMask, DecodedFormat, TexelPlace, TexelWords, TextureUnit};

/// Four registers, which hold floats or integers as the format has it.
pub type Texel<A> = [U32<A>; 4];

/// A format whose words are known to have so many bytes.
#[derive(Clone, Copy)]
pub(crate) struct Converter<A> {
    pub format: DecodedFormat<A>,
    pub word_bytes: u32,
}

impl<A: Alu> DecodedFormat<A> {
    /// A texel that does not exist is all zero. In others, missing channels are 0, but the fourth is 1. Channels that are
    /// not `wanted` may hold anything.
    pub fn load(self, unit: &mut impl TextureUnit<Alu = A>, place: TexelPlace<A>, wanted: ChannelMask) -> Texel<A> {
        self.by_word_size(unit, |unit, converter| converter.load(unit, place, wanted))
    }

    pub fn store(self, unit: &mut impl TextureUnit<Alu = A>, place: TexelPlace<A>, texel: Texel<A>) {
        let [] = self.by_word_size(unit, |unit, converter| {
            converter.store(unit, place, texel);
            []
        });
    }

    /// Branches on the size of a word, since an access needs a constant size.
    #[inline]
    pub(crate) fn by_word_size<U: TextureUnit<Alu = A>, const N: usize>(
        self,
        unit: &mut U,
        work: impl Fn(&mut U, Converter<A>) -> [U32<A>; N],
    ) -> [U32<A>; N] {
        let sized = |unit: &mut U, word_bytes| work(unit, Converter { format: self, word_bytes });
        unit.either(self.word_shift.eq(2), |unit, is_wide| match is_wide {
            true => sized(unit, 4),
            false => unit.either(self.word_shift.is_zero(), |unit, is_byte| sized(unit, if is_byte { 1 } else { 2 })),
        })
    }

    /// The part of a register that fits in a word.
    pub fn truncate(self, register: U32<A>) -> U32<A> {
        register & (U32::from(u32::MAX) >> (U32::from(32) - (U32::from(8) << self.word_shift)))
    }

    /// Puts two channels in each register, as `d16` loads do.
    pub fn narrow(self, texel: Texel<A>) -> Texel<A> {
        let [x, y, z, w] =
            texel.map(|channel| self.is_integer().select::<u32>(channel & 0xffff, channel.cast::<f32>().to_half()));
        [x | y << 16, z | w << 16, 0.into(), 0.into()]
    }

    /// Takes two channels from each register, as `d16` stores do.
    pub fn widen(self, registers: Texel<A>) -> Texel<A> {
        std::array::from_fn(|index| {
            let half = registers[index / 2] >> (16 * (index as u32 % 2));
            let whole = self.is_one_of([Sint]).select::<u32>(half.signed_field(0, 16).cast(), half & 0xffff);
            self.is_integer().select(whole, half.half_to_float().bits())
        })
    }
}

impl<A: Alu> Converter<A> {
    #[inline(always)]
    pub fn load(self, unit: &mut impl TextureUnit<Alu = A>, place: TexelPlace<A>, wanted: ChannelMask) -> Texel<A> {
        const MIXED_WORDS: ChannelMask = 0b11;
        let words =
            unit.read_texel(self.words(place), if self.word_bytes == 2 { wanted | MIXED_WORDS } else { wanted });
        // A loop would pass the channels through memory.
        [
            self.channel(unit, words, 0, wanted, place.exists),
            self.channel(unit, words, 1, wanted, place.exists),
            self.channel(unit, words, 2, wanted, place.exists),
            self.channel(unit, words, 3, wanted, place.exists),
        ]
    }

    #[inline(always)]
    fn channel(
        self,
        unit: &mut impl TextureUnit<Alu = A>,
        words: [U32<A>; 4],
        channel: usize,
        wanted: ChannelMask,
        exists: Bool<A>,
    ) -> U32<A> {
        if wanted >> channel & 1 == 0 || !self.format.channels.gt(channel as u32).may_hold() {
            return self.or_default(0.into(), channel, exists);
        }
        let mut field = words[channel];
        if self.is_mixed().may_hold() {
            let shared = (words[0] | words[1] << 16) >> self.mixed_offset(channel);
            field = self.is_mixed().select(shared & low_bits(self.bits(channel)), field);
        }
        // An unsigned integer is its own value.
        let value = if (!self.format.is_one_of([Uint])).may_hold() { self.decode(field, channel) } else { field };
        let [value] = unit.either(self.has_gamma(channel), |_, has| [if has { without_gamma(value) } else { value }]);
        self.or_default(value, channel, exists)
    }

    fn store(self, unit: &mut impl TextureUnit<Alu = A>, place: TexelPlace<A>, texel: Texel<A>) {
        let mut words: Texel<A> = std::array::from_fn(|channel| {
            let value = texel[channel];
            let [value] = unit.either(self.has_gamma(channel), |_, has| [if has { apply_gamma(value) } else { value }]);
            self.encode(value, channel)
        });
        if self.is_mixed().may_hold() {
            let shared = (0..4).fold(U32::from(0), |shared, channel| {
                shared | (words[channel] & low_bits(self.format.mixed_bits[channel])) << self.mixed_offset(channel)
            });
            words[0] = self.is_mixed().select(shared, words[0]);
            words[1] = self.is_mixed().select(shared >> 16, words[1]);
        }
        unit.write_texel(self.words(place), words);
    }

    #[inline(always)]
    fn words(self, place: TexelPlace<A>) -> TexelWords<A> {
        TexelWords { place, bytes: self.word_bytes, count: self.is_mixed().select(2, self.format.channels) }
    }

    #[inline(always)]
    fn is_mixed(self) -> Bool<A> {
        if self.word_bytes == 2 { self.format.is_mixed() } else { false.into() }
    }

    #[inline(always)]
    fn mixed_offset(self, channel: usize) -> U32<A> {
        self.format.mixed_bits[..channel].iter().fold(0.into(), |offset: U32<A>, &bits| offset + bits)
    }

    /// A missing channel counts as a whole word.
    #[inline(always)]
    fn bits(self, channel: usize) -> U32<A> {
        let mixed = self.format.mixed_bits[channel];
        if self.word_bytes == 2 { mixed.is_zero().select(16, mixed) } else { (8 * self.word_bytes).into() }
    }

    #[inline(always)]
    fn is_signed(self) -> Bool<A> {
        self.format.is_one_of([Snorm, Sscaled, Sint])
    }

    #[inline(always)]
    fn is_fraction(self) -> Bool<A> {
        self.format.is_one_of([Unorm, Snorm, Srgb])
    }

    #[inline(always)]
    pub fn has_gamma(self, channel: usize) -> Bool<A> {
        if self.word_bytes == 1 && channel < 3 { self.format.is_one_of([Srgb]) } else { false.into() }
    }

    /// The greatest whole number in a channel. In a fraction it stands for 1.
    #[inline(always)]
    fn greatest(self, channel: usize) -> I32<A> {
        (low_bits::<A, u32>(self.bits(channel)) >> self.is_signed().select::<u32>(1, 0)).cast()
    }

    /// Gives a channel's value before any gamma curve. Channels of 32 bits are never converted.
    #[inline(always)]
    pub fn decode(self, field: U32<A>, channel: usize) -> U32<A> {
        if self.word_bytes == 4 {
            return field;
        }
        let (bits, greatest) = (self.bits(channel), self.greatest(channel));
        let spare = self.is_signed().select::<u32>(U32::from(32) - bits, 0);
        let whole = (field << spare).cast::<i32>() >> spare;
        // The two most negative numbers both stand for -1.
        let bounded = self.format.is_one_of([Snorm]).select::<i32>(whole.max(I32::from(0) - greatest), whole);
        let mut value = bounded.to_float::<f32>() / self.is_fraction().select(greatest.to_float::<f32>(), 1.0);
        if self.word_bytes == 2 {
            // Floats of 10 and 11 bits are halves without a sign or the lowest bits.
            let half = self.is_mixed().select::<u32>(field << 15 >> bits, field);
            value = self.format.is_one_of([Float]).select(half.half_to_float(), value);
        }
        self.format.is_integer().select(whole.cast::<u32>(), value.bits())
    }

    /// Puts 1 in place of a missing fourth channel.
    #[inline(always)]
    pub fn or_default(self, value: U32<A>, channel: usize, exists: Bool<A>) -> U32<A> {
        if channel == 3 { (exists & self.format.channels.lt(4)).select(self.format.one(), value) } else { value }
    }

    /// Saturates to the channel's range. The bits above the channel's own may be anything.
    #[inline(always)]
    fn encode(self, register: U32<A>, channel: usize) -> U32<A> {
        if self.word_bytes == 4 {
            return register;
        }
        let (value, greatest) = (register.cast::<f32>(), self.greatest(channel));
        let mut whole = self.is_signed().select::<u32>(register, register.min(greatest.cast::<u32>())).cast::<i32>();
        if (!self.format.is_integer()).may_hold() {
            let fraction = value.lt(-1.0).select::<f32>(-1.0, value) * greatest.to_float::<f32>();
            let from_float = self.is_fraction().select::<f32>(fraction.round_even(), value).to_i32();
            whole = self.format.is_integer().select(whole, from_float);
        }
        let whole = whole.max(self.is_signed().select::<i32>(!greatest, 0)).min(greatest).cast();
        if self.word_bytes == 1 || !self.format.is_one_of([Float]).may_hold() {
            return whole;
        }
        let narrow = value.float_le(0.0).select::<u32>(0, (value.to_half() & 0x7fff) << self.bits(channel) >> 15);
        self.format.is_one_of([Float]).select(self.is_mixed().select::<u32>(narrow, value.to_half()), whole)
    }
}

/// Takes the bits of an sRGB value to those of a linear one.
#[inline(always)]
pub(crate) fn remove_gamma<A: Alu>(bits: U32<A>) -> U32<A> {
    let value = bits.cast::<f32>();
    value.float_le(0.04045).select::<f32>(value / 12.92, exp2(log2((value + 0.055) / 1.055) * 2.4)).bits()
}

/// This keeps the curve out of each copy of [`Converter::load`].
#[inline(never)]
fn without_gamma<A: Alu>(bits: U32<A>) -> U32<A> {
    remove_gamma(bits)
}

#[inline(never)]
fn apply_gamma<A: Alu>(bits: U32<A>) -> U32<A> {
    let value: F32<A> = clamp(bits.cast(), true);
    value.float_le(0.003_130_8).select::<f32>(value * 12.92, exp2(log2(value) / 2.4) * 1.055 - 0.055).bits()
}

#[cfg(test)]
mod tests {
    use alu::Bits;

    use super::*;
    use crate::Format;
    use crate::Number::Uscaled;

    fn start() -> TexelPlace<Bits> {
        TexelPlace { address: 0.into(), exists: true.into() }
    }

    fn decode(format: Format, packed: u128) -> [u32; 4] {
        DecodedFormat::from(format).load(&mut packed.to_le_bytes().to_vec(), start(), 0b1111).map(U32::get)
    }

    fn encode(format: Format, texel: [u32; 4]) -> u128 {
        let mut memory = vec![0; 16];
        DecodedFormat::from(format).store(&mut memory, start(), texel.map(U32::from));
        u128::from_le_bytes(memory.try_into().unwrap())
    }

    #[test]
    fn channels_decode_to_their_values() {
        let floats = |format: Format, packed| decode(format, packed).map(f32::from_bits);
        assert_eq!(floats(Format::uniform(8, 2, Unorm), 0xff33), [0.2, 1.0, 0.0, 1.0]);
        assert_eq!(floats(Format::uniform(8, 4, Snorm), 0x7f00_8180), [-1.0, -1.0, 0.0, 1.0]);
        assert_eq!(floats(Format::uniform(16, 1, Float), 0xc100), [-2.5, 0.0, 0.0, 1.0]);
        let narrow = Format { bits: [11, 11, 10, 0], number: Float };
        assert_eq!(floats(narrow, 0x3c0 | 0x400 << 11 | 0x1c0 << 22), [1.0, 2.0, 0.5, 1.0]);
        assert_eq!(decode(Format::uniform(16, 1, Sint), 0xfffe), [-2i32 as u32, 0, 0, 1]);
        let signed = Format { bits: [10, 10, 10, 2], number: Sint };
        assert_eq!(
            decode(signed, 0x3ff | 0x1ff << 10 | 0x200 << 20 | 2 << 30).map(u32::cast_signed),
            [-1, 511, -512, -2]
        );
    }

    #[test]
    fn the_gamma_curve_is_that_of_srgb() {
        for byte in 0..=255 {
            let [red, .., alpha] = decode(Format::uniform(8, 4, Srgb), byte * 0x0100_0001).map(f32::from_bits);
            let stored = byte as f64 / 255.0;
            let exact = if stored <= 0.04045 { stored / 12.92 } else { ((stored + 0.055) / 1.055).powf(2.4) };
            assert!((f64::from(red) - exact).abs() <= 1e-6 * exact && alpha == stored as f32, "{byte}");
        }
    }

    #[test]
    fn every_byte_survives_a_round_trip() {
        for number in [Unorm, Uscaled, Sscaled, Uint, Sint, Srgb] {
            let format = Format::uniform(8, 4, number);
            for packed in (0..=255).map(|byte| byte * 0x0100_0001) {
                assert_eq!(encode(format, decode(format, packed)), packed, "{number:?}");
            }
        }
    }

    #[test]
    fn mixed_channels_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in [[11, 11, 10, 0], [10, 11, 11, 0], [2, 10, 10, 10], [10, 10, 10, 2]] {
            for format in [Unorm, Uscaled, Sscaled, Uint, Sint].map(|number| Format { bits, number }) {
                for packed in (0..1000).map(|_| random.u32(..).into()) {
                    assert_eq!(encode(format, decode(format, packed)), packed, "{format:?}");
                }
            }
        }
    }

    #[test]
    fn stores_saturate() {
        let floats = |format, values: [f32; 4]| encode(format, values.map(f32::to_bits));
        assert_eq!(encode(Format::uniform(8, 2, Sint), [300, -300i32 as u32, 0, 0]), 0x807f);
        assert_eq!(floats(Format::uniform(8, 2, Unorm), [2.0, -1.0, 0.0, 0.0]), 0x00ff);
        assert_eq!(floats(Format::uniform(8, 3, Snorm), [2.0, -2.0, f32::NAN, 0.0]), 0x00_817f);
        assert_eq!(floats(Format { bits: [11, 11, 10, 0], number: Float }, [1.0, -2.0, 0.5, 9.0]), 0x3c0 | 0x1c0 << 22);
    }
}
