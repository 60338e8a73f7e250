//! How a texel's bytes become register values, and back.

use half::f16;

/// Four registers: floats or integers, as the format has it.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// `Unorm`, with a gamma curve on every channel but the fourth.
    Srgb,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The width of each channel, from the lowest bits up; 0 where there is none.
    pub bits: [u8; 4],
    pub number: Number,
}

impl Number {
    /// In the order of the hardware's numbers.
    pub(crate) const ALL: [Self; 8] =
        [Self::Unorm, Self::Snorm, Self::Uscaled, Self::Sscaled, Self::Uint, Self::Sint, Self::Srgb, Self::Float];

    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// 1 in a register.
    pub const fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }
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

    /// Takes the texel's bytes as a little-endian number. Missing channels are 0, but the fourth is 1.
    pub fn decode(self, mut packed: u128) -> Texel {
        let mut texel = [0, 0, 0, self.number.one()];
        for (channel, bits) in self.present() {
            texel[channel] = decode(self.number_of(channel), bits, packed as u32 & largest(bits));
            packed >>= bits;
        }
        texel
    }

    pub fn encode(self, texel: Texel) -> u128 {
        self.present().rev().fold(0, |packed, (channel, bits)| {
            packed << bits | u128::from(encode(self.number_of(channel), bits, texel[channel]) & largest(bits))
        })
    }

    fn present(self) -> impl DoubleEndedIterator<Item = (usize, u32)> {
        self.bits.into_iter().map(u32::from).enumerate().filter(|&(_, bits)| bits != 0)
    }

    pub(crate) fn number_of(self, channel: usize) -> Number {
        if self.number == Number::Srgb && channel == 3 { Number::Unorm } else { self.number }
    }
}

const fn largest(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

#[inline(always)]
pub(crate) fn decode(number: Number, bits: u32, field: u32) -> u32 {
    let signed = (field << (32 - bits)).cast_signed() >> (32 - bits);
    let fraction = || field as f32 / largest(bits) as f32;
    let value = match (number, bits) {
        (Number::Uint, _) | (Number::Float, 32) => return field,
        (Number::Sint, _) => return signed.cast_unsigned(),
        (Number::Unorm, _) => fraction(),
        (Number::Snorm, _) => (signed as f32 / (largest(bits) >> 1) as f32).max(-1.0),
        (Number::Uscaled, _) => field as f32,
        (Number::Sscaled, _) => signed as f32,
        (Number::Srgb, _) if fraction() <= 0.04045 => fraction() / 12.92,
        (Number::Srgb, _) => ((fraction() + 0.055) / 1.055).powf(2.4),
        (Number::Float, 16) => f16::from_bits(field as u16).to_f32(),
        // The narrow floats are halves without a sign or the lowest bits.
        (Number::Float, _) => f16::from_bits((field << 15 >> bits) as u16).to_f32(),
    };
    value.to_bits()
}

fn encode(number: Number, bits: u32, register: u32) -> u32 {
    let value = f32::from_bits(register);
    let (most, most_signed) = (largest(bits), (largest(bits) >> 1).cast_signed());
    let unorm = |fraction: f32| (fraction.clamp(0.0, 1.0) * most as f32).round_ties_even() as u32;
    match (number, bits) {
        (Number::Float, 32) => register,
        (Number::Uint, _) => register.min(most),
        (Number::Sint, _) => register.cast_signed().clamp(!most_signed, most_signed).cast_unsigned(),
        (Number::Unorm, _) => unorm(value),
        (Number::Snorm, _) => ((value.clamp(-1.0, 1.0) * most_signed as f32).round_ties_even() as i32).cast_unsigned(),
        (Number::Uscaled, _) => (value as u32).min(most),
        (Number::Sscaled, _) => (value as i32).clamp(!most_signed, most_signed).cast_unsigned(),
        (Number::Srgb, _) if value <= 0.003_130_8 => unorm(value * 12.92),
        (Number::Srgb, _) => unorm(1.055 * value.powf(1.0 / 2.4) - 0.055),
        (Number::Float, 16) => f16::from_f32(value).to_bits().into(),
        (Number::Float, _) if value <= 0.0 => 0,
        (Number::Float, _) => (u32::from(f16::from_f32(value).to_bits()) & 0x7fff) << bits >> 15,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_decode_to_their_values() {
        let floats = |format: Format, packed| format.decode(packed).map(f32::from_bits);
        assert_eq!(floats(Format::uniform(8, 2, Number::Unorm), 0xff33), [0.2, 1.0, 0.0, 1.0]);
        assert_eq!(floats(Format::uniform(8, 4, Number::Snorm), 0x7f00_8180), [-1.0, -1.0, 0.0, 1.0]);
        assert_eq!(floats(Format::uniform(16, 1, Number::Float), 0xc100), [-2.5, 0.0, 0.0, 1.0]);
        let narrow = Format { bits: [11, 11, 10, 0], number: Number::Float };
        assert_eq!(floats(narrow, 0x3c0 | 0x400 << 11 | 0x1c0 << 22), [1.0, 2.0, 0.5, 1.0]);
        assert_eq!(Format::uniform(16, 1, Number::Sint).decode(0xfffe), [-2i32 as u32, 0, 0, 1]);
    }

    #[test]
    fn every_byte_survives_a_round_trip() {
        for number in [Number::Unorm, Number::Uscaled, Number::Sscaled, Number::Uint, Number::Sint, Number::Srgb] {
            let format = Format::uniform(8, 4, number);
            for packed in (0..=255).map(|byte| byte * 0x0100_0001) {
                assert_eq!(format.encode(format.decode(packed)), packed, "{number:?}");
            }
        }
    }

    #[test]
    fn stores_saturate() {
        assert_eq!(Format::uniform(8, 2, Number::Sint).encode([300, -300i32 as u32, 0, 0]), 0x807f);
        assert_eq!(Format::uniform(8, 2, Number::Unorm).encode([2.0, -1.0, 0.0, 0.0].map(f32::to_bits)), 0x00ff);
    }
}
