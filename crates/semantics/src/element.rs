//! The items that matrices and packed conversions keep side by side in a lane's registers.

use target::Architecture;

use crate::math::minifloat::{Minifloat, from_bfloat};
use crate::{Bits, U32, Vectors};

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
            "fp4" => Self::Small(Minifloat::FP4),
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

    /// Replaces each of `values` with the item in its low bits. Not for `F64`.
    #[inline(always)]
    pub fn decode(self, vectors: Vectors, values: &mut [[f32; 16]]) {
        // One loop for each kind, so that each is vectorised.
        macro_rules! each {
            (|$code:ident| $value:expr) => {
                for value in values.as_flattened_mut() {
                    let $code = U32::<Bits>::from(value.to_bits());
                    *value = $value.get();
                }
            };
        }
        match self {
            Self::F64 | Self::F32 => {}
            Self::Xf32 => each!(|code| (code & !0x1fff).cast::<f32>()),
            Self::F16 => vectors.widen_halves(values),
            Self::Bf16 => each!(|code| from_bfloat(code)),
            Self::Small(format) => each!(|code| format.decode(code)),
            Self::Integer { bits, signed: true } => each!(|code| code.signed_field(0, bits).to_float::<f32>()),
            Self::Integer { bits, signed: false } => each!(|code| code.field(0, bits).cast::<i32>().to_float::<f32>()),
        }
    }
}

/// The power of two that an eight-bit exponent stands for.
pub fn scale_factor(exponent: u8) -> f32 {
    match exponent {
        0 => f32::MIN_POSITIVE / 2.0,
        u8::MAX => f32::NAN,
        _ => f32::from_bits(u32::from(exponent) << 23),
    }
}
