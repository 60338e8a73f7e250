//! What a vector operand holds, and the type that a meaning sees it as.

use crate::mode::Precision;
use crate::operand::Constants;
use crate::primitive::Lane;
use crate::{Alu, LaneValue, U32, U64, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    U16,
    I16,
    F16,
    /// An f16, left as its bits.
    HalfBits,
    /// The bits of a bf16.
    Bfloat,
    /// Two 16-bit values that one lane's arithmetic takes together.
    Halves,
    Bfloats,
    Shorts,
    /// A dword of which only the low bits count, so that `op_sel` may pick them from either half.
    Count,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    /// One bit of a scalar register for each lane.
    Mask,
}

impl Format {
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Mask => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::HalfBits | Self::Bfloat => 16,
            Self::U32 | Self::I32 | Self::F32 | Self::Halves | Self::Bfloats | Self::Shorts | Self::Count => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    #[inline]
    pub const fn is_pair(self) -> bool {
        matches!(self, Self::Halves | Self::Bfloats | Self::Shorts)
    }

    #[inline]
    pub const fn rows(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// `None` for what is not arithmetic on floats, which MODE and the output modifiers leave alone.
    #[inline]
    pub const fn precision(self) -> Option<Precision> {
        match self {
            Self::F32 => Some(Precision::Single),
            Self::F16 | Self::F64 => Some(Precision::HalfOrDouble),
            _ => None,
        }
    }

    #[inline]
    pub const fn constants(self) -> Constants {
        match self {
            Self::F16 | Self::HalfBits | Self::Halves => Constants::Half,
            Self::Bfloat | Self::Bfloats => Constants::Bfloat,
            Self::F32 | Self::F64 => Constants::Float,
            Self::I16 | Self::I32 | Self::I64 => Constants::Signed,
            Self::U16 | Self::U32 | Self::U64 | Self::Shorts | Self::Count | Self::Mask => Constants::Unsigned,
        }
    }
}

/// A type name in the tables of meanings. Sixteen-bit values are held widened to 32 bits.
pub trait Kind {
    const FORMAT: Format;
    type Held: Lane;

    /// Takes this operand's rows from the front of one lane's inputs.
    #[inline(always)]
    fn take<A: Alu>(lane: &mut &[A]) -> LaneValue<A, Self::Held> {
        let (own, rest) = lane.split_at(Self::FORMAT.rows());
        *lane = rest;
        LaneValue::new(if Self::Held::WIDTH == Width::W64 {
            U32::new(own[0]).with_high(U32::new(own[1])).0
        } else {
            own[0]
        })
    }

    /// The low and high rows of a result.
    #[inline(always)]
    fn split<A: Alu>(value: LaneValue<A, Self::Held>) -> [A; 2] {
        let wide = U64::new(value.0);
        if Self::Held::WIDTH == Width::W64 { [wide.low().0, wide.high().0] } else { [value.0; 2] }
    }
}

/// An f16, held as the f32 of the same value. A result is rounded when it is written.
pub struct Half;
pub struct HalfBits;
pub struct Bfloat;
pub struct Halves;
pub struct Bfloats;
pub struct Shorts;
pub struct Count;

macro_rules! kinds {
    ($($kind:ty: $format:ident as $held:ty),*) => {$(
        impl Kind for $kind {
            const FORMAT: Format = Format::$format;
            type Held = $held;
        }
    )*};
}

kinds! {
    u16: U16 as u32, i16: I16 as i32, Half: F16 as f32, HalfBits: HalfBits as u32,
    Bfloat: Bfloat as u32, Halves: Halves as u32, Bfloats: Bfloats as u32, Shorts: Shorts as u32,
    Count: Count as u32, u32: U32 as u32, i32: I32 as i32, f32: F32 as f32,
    u64: U64 as u64, i64: I64 as i64, f64: F64 as f64,
    bool: Mask as bool
}
