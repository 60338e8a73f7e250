//! The items that matrices and packed conversions keep side by side in a lane's registers.

use target::Architecture;

use crate::math::minifloat::{Minifloat, from_bfloat};
use crate::{Alu, Bits, F32, U32, Vectors};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An f32 of which ten bits of the fraction count.
    Xf32,
    F16,
    Bf16,
    Small(Minifloat),
    Integer {
        bits: u32,
        signed: bool,
    },
}

impl Element {
    /// From a word of a mnemonic. Integers whose sign the instruction chooses are unsigned here.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "fp8" | "f8f6f4" => Self::Small(Minifloat::FP8),
            "bf8" => Self::Small(Minifloat::BF8),
            "fp6" => Self::Small(Minifloat::FP6),
            "bf6" => Self::Small(Minifloat::BF6),
            "fp4" | "f4" => Self::Small(Minifloat::FP4),
            "i32" => Self::Integer { bits: 32, signed: true },
            "i8" => Self::Integer { bits: 8, signed: true },
            "iu8" => Self::Integer { bits: 8, signed: false },
            "iu4" => Self::Integer { bits: 4, signed: false },
            _ => return None,
        })
    }

    pub fn on(self, architecture: Architecture) -> Self {
        if let Self::Small(format) = self { Self::Small(format.on(architecture)) } else { self }
    }

    pub fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Small(format) => format.bits() as usize,
            Self::Integer { bits, .. } => bits as usize,
        }
    }

    /// For f16, bf16 and f32.
    #[inline(always)]
    pub fn least_normal(self) -> f32 {
        if self == Self::F16 { 1.0 / 16384.0 } else { f32::MIN_POSITIVE }
    }

    /// The item in the low bits of `code`. Not for `F64`.
    #[inline(always)]
    pub fn float<A: Alu>(self, code: U32<A>) -> F32<A> {
        match self {
            Self::F64 | Self::F32 => code.cast(),
            Self::Xf32 => (code & !0x1fff).cast(),
            Self::F16 => code.half_to_float(),
            Self::Bf16 => from_bfloat(code),
            Self::Small(format) => format.decode(code),
            Self::Integer { bits, signed: true } => code.signed_field(0, bits).to_float(),
            Self::Integer { bits, signed: false } => code.field(0, bits).cast::<i32>().to_float(),
        }
    }

    /// Replaces each of `values` with [`Element::float`] of its bits.
    #[inline(always)]
    pub fn decode(self, vectors: Vectors, values: &mut [[f32; 16]]) {
        // One loop for each kind, so that each is vectorised.
        macro_rules! each {
            ($kind:expr) => {
                for value in values.as_flattened_mut() {
                    *value = $kind.float::<Bits>(value.to_bits().into()).get();
                }
            };
        }
        match self {
            Self::F64 | Self::F32 => {}
            Self::Xf32 => each!(Self::Xf32),
            Self::F16 => vectors.widen_halves(values),
            Self::Bf16 => each!(Self::Bf16),
            Self::Small(format) => each!(Self::Small(format)),
            Self::Integer { bits, signed: true } => each!(Self::Integer { bits, signed: true }),
            Self::Integer { bits, signed: false } => each!(Self::Integer { bits, signed: false }),
        }
    }
}

/// The power of two that the exponent in the low byte stands for.
pub fn scale_factor<A: Alu>(byte: U32<A>) -> F32<A> {
    let exponent = byte & 0xff;
    let ordinary = exponent.eq(0xff).select::<f32>(f32::NAN, (exponent << 23).cast());
    exponent.is_zero().select(f32::MIN_POSITIVE / 2.0, ordinary)
}
