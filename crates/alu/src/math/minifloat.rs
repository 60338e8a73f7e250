//! Floats of 16 bits and fewer.

use target::Architecture;

use crate::{Alu, F32, U32};

/// Which codes are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The largest exponent holds infinity and the NaNs.
    Ieee,
    /// Only the largest magnitude is a NaN.
    LargestIsNan,
    NegativeZeroIsNan,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: u32,
    specials: Specials,
}

#[derive(Clone, Copy)]
pub enum Rounding<A> {
    Nearest,
    /// Up with a chance that grows with the discarded bits, by these random ones.
    Stochastic(U32<A>),
}

const FRACTION_BITS: u32 = 23;
const INFINITY: u32 = 0x7f80_0000;

impl Minifloat {
    pub const F16: Self = Self::new(5, 10, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    pub const FP8: Self = Self::new(4, 3, Specials::LargestIsNan);
    pub const BF8: Self = Self::new(5, 2, Specials::Ieee);
    /// gfx1250's scales. They have no sign, so only the low byte of a code is kept.
    pub const E5M3: Self = Self::new(5, 3, Specials::LargestIsNan);
    pub const FP6: Self = Self::new(2, 3, Specials::None);
    pub const BF6: Self = Self::new(3, 2, Specials::None);
    pub const FP4: Self = Self::new(2, 1, Specials::None);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias: (1 << (exponent_bits - 1)) - 1, specials }
    }

    /// gfx942's eight-bit formats are older than the standard ones.
    pub fn on(self, architecture: Architecture) -> Self {
        let older = Self { bias: self.bias + 1, specials: Specials::NegativeZeroIsNan, ..self };
        if architecture == Architecture::Gfx942 && self.bits() == 8 { older } else { self }
    }

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    const fn sign(self) -> u32 {
        1 << (self.bits() - 1)
    }

    /// The code of the largest number.
    const fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits) - 1,
            Specials::LargestIsNan => self.sign() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign() - 1,
        }
    }

    /// Reads the low bits of `code`. Not for `BF16`, whose denormals are denormal in an f32 too.
    #[inline(always)]
    pub fn decode<A: Alu>(self, code: U32<A>) -> F32<A> {
        let magnitude = code & (self.sign() - 1);
        let normal = (magnitude << (FRACTION_BITS - self.fraction_bits)) + ((127 - self.bias) << FRACTION_BITS);
        let step = f32::from_bits((128 - self.bias - self.fraction_bits) << FRACTION_BITS);
        let denormal = (magnitude.cast::<i32>().to_float::<f32>() * step).bits();
        let number = magnitude.lt(1 << self.fraction_bits).select(denormal, normal);
        let is_infinite = magnitude.eq(self.largest() + 1) & (self.specials == Specials::Ieee);
        let is_negative_zero = (code & (2 * self.sign() - 1)).eq(self.sign());
        let is_special =
            magnitude.gt(self.largest()) | (is_negative_zero & (self.specials == Specials::NegativeZeroIsNan));
        let special = is_infinite.select(INFINITY, f32::NAN.to_bits());
        (is_special.select(special, number) | ((code & self.sign()) << (32 - self.bits()))).cast()
    }

    /// Too large a value becomes the largest number if `saturate`, or if the format has nothing else for it.
    #[inline(always)]
    pub fn encode<A: Alu>(self, value: F32<A>, rounding: Rounding<A>, saturate: bool) -> U32<A> {
        // With the exponent rebased, the code is these bits less the lowest, in the denormal range too.
        let magnitude = value.abs().bits();
        let smallest_normal = 128 - self.bias;
        let exponent = (magnitude >> FRACTION_BITS).max(1).min(smallest_normal);
        let rebased = magnitude - ((exponent - 1) << FRACTION_BITS);
        let dropped = (U32::from(smallest_normal + FRACTION_BITS - self.fraction_bits) - exponent).min(31);
        let increment = match rounding {
            Rounding::Nearest => (U32::from(u32::MAX >> 1) >> (U32::from(32) - dropped)) + ((rebased >> dropped) & 1),
            Rounding::Stochastic(random) => random >> (U32::from(32) - dropped),
        };
        let beyond = !saturate && self.specials != Specials::None;
        let code = ((rebased + increment) >> dropped).min(self.largest() + u32::from(beyond));
        let nan = match self.specials {
            Specials::Ieee => (self.largest() + 1) | 1 << (self.fraction_bits - 1),
            Specials::LargestIsNan | Specials::NegativeZeroIsNan => self.largest() + 1,
            Specials::None => self.largest(),
        };
        let code = value.is_nan().select(nan, code);
        let has_no_sign = code.is_zero() & (self.specials == Specials::NegativeZeroIsNan);
        has_no_sign.select(0, code | ((value.bits() >> (32 - self.bits())) & self.sign()))
    }
}

/// Reads the low 16 bits.
#[inline(always)]
pub fn from_bfloat<A: Alu>(code: U32<A>) -> F32<A> {
    (code << 16).cast()
}

#[inline(always)]
pub fn to_bfloat<A: Alu>(value: F32<A>) -> U32<A> {
    Minifloat::BF16.encode(value, Rounding::Nearest, false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bits;

    #[test]
    fn every_number_survives_a_round_trip_and_ties_go_to_even() {
        let older = [Minifloat::FP8, Minifloat::BF8].map(|format| format.on(Architecture::Gfx942));
        let standard = [Minifloat::F16, Minifloat::FP8, Minifloat::BF8, Minifloat::FP6, Minifloat::BF6, Minifloat::FP4];
        for format in standard.into_iter().chain(older) {
            let encode = |value: f32| format.encode::<Bits>(value.into(), Rounding::Nearest, false).get();
            for code in 0..format.largest() {
                let [value, next] = [code, code + 1].map(|code| format.decode::<Bits>(code.into()).get());
                let tie = value.midpoint(next);
                let found = [value, tie.next_down(), tie, tie.next_up(), -next].map(encode);
                assert_eq!(found, [code, code, code + code % 2, code + 1, (code + 1) | format.sign()], "{format:?}");
            }
        }
    }
}
