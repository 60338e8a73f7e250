//! The operations on one lane that every meaning is built from.

/// Values are plain bits: the operation says whether they are signed, unsigned or floating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    Bool,
    W32,
    W64,
}

impl Width {
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::W32 => 32,
            Self::W64 => 64,
        }
    }

    #[inline(always)]
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// A value that primitives can be applied to: either the bits themselves, or a record of how to get them.
pub trait Alu: Copy {
    fn constant(width: Width, bits: u64) -> Self;

    /// `width` is what the table below calls `U`, `S` and `F`. Operands beyond the primitive's own are ignored.
    fn apply<P: Evaluate>(width: Width, operands: [Self; 3]) -> Self;

    /// The bits of a value that is computed. A value that is recorded has none yet.
    #[inline(always)]
    fn computed(self) -> Option<u64> {
        None
    }

    /// Whether this is known to come from [`RefinedQuotient`], so that the whole division may be done in one step.
    fn is_refined_quotient(self) -> bool {
        false
    }

    /// Says that this value is `idiom` of `operands`, so that a processor with its own instruction for that may use it.
    #[inline(always)]
    fn known_as<const N: usize>(self, _idiom: Idiom, _operands: [Self; N]) -> Self {
        self
    }
}

/// Functions that take many primitives here, and one instruction or a few on most GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
pub enum Idiom {
    Min,
    Max,
    /// Of three f16 values, each held as an f32.
    HalfMulAdd,
    Median,
    /// Into `[0, 1]`, with 0 for a NaN.
    Saturate,
    /// `ldexp`.
    Scale,
    /// The two results of `frexp`.
    Mantissa,
    Exponent,
    /// Of a float's bits and a set of classes.
    InClass,
    /// `(low, high, count)`: the low word of the pair after a shift to the right. The count wraps at 32.
    FunnelShift,
    /// This and the rest are approximate. For f32 they flush denormals.
    Reciprocal,
    /// The first step of an integer division, which goes wrong if this is a little too large.
    DivisorReciprocal,
    Root,
    ReciprocalRoot,
    Exp2,
    Log2,
    /// Near 1, only its absolute error is small.
    RoughLog2,
    SineOfTurns,
    CosineOfTurns,
}

/// The computing [`Alu`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits(pub u64);

impl Alu for Bits {
    #[inline(always)]
    fn constant(_: Width, bits: u64) -> Self {
        Self(bits)
    }

    #[inline(always)]
    fn apply<P: Evaluate>(width: Width, [a, b, c]: [Self; 3]) -> Self {
        Self(P::evaluate(width, [a.0, b.0, c.0]))
    }

    #[inline(always)]
    fn computed(self) -> Option<u64> {
        Some(self.0)
    }
}

/// A primitive as a type, so that using one instantiates no other.
pub trait Evaluate {
    const PRIMITIVE: Primitive;
    fn evaluate(width: Width, operands: [u64; 3]) -> u64;
}

/// A Rust type that stands for a lane's bits.
pub trait Lane: Copy {
    const WIDTH: Width;
    fn from_raw(bits: u64) -> Self;
    fn into_raw(self) -> u64;
}

macro_rules! lanes {
    ($($type:ty: $width:ident, |$bits:ident| $from:expr, |$value:ident| $into:expr;)*) => {$(
        impl Lane for $type {
            const WIDTH: Width = Width::$width;
            #[inline(always)]
            fn from_raw($bits: u64) -> Self {
                $from
            }
            #[inline(always)]
            fn into_raw(self) -> u64 {
                let $value = self;
                $into
            }
        }
    )*};
}

lanes! {
    bool: Bool, |bits| bits as u32 != 0, |value| value.into();
    u32: W32, |bits| bits as u32, |value| value.into();
    i32: W32, |bits| bits as i32, |value| (value as u32).into();
    f32: W32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    u64: W64, |bits| bits, |value| value;
    i64: W64, |bits| bits as i64, |value| value as u64;
    f64: W64, |bits| f64::from_bits(bits), |value| value.to_bits();
}

macro_rules! width_of {
    (U, $width:ident) => {
        $width
    };
    (S, $width:ident) => {
        $width
    };
    (F, $width:ident) => {
        $width
    };
    ($type:ident, $width:ident) => {
        <$type as Lane>::WIDTH
    };
}

macro_rules! evaluate_as {
    (($u:ty, $s:ty, $f:ty), $operands:ident, ($($name:ident: $type:ident),*) -> $result:ident $body:block) => {{
        type U = $u;
        type S = $s;
        type F = $f;
        let [$($name,)* ..] = $operands;
        $(let $name = $type::from_raw($name);)*
        $result::into_raw($body)
    }};
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $primitive:ident($($name:ident: $type:ident),*) -> $result:ident $body:block)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
        pub enum Primitive {
            $($(#[$doc])* $primitive,)*
        }

        impl Primitive {
            pub fn evaluate(self, width: Width, operands: [u64; 3]) -> u64 {
                match self {
                    $(Self::$primitive => $primitive::evaluate(width, operands),)*
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    $(Self::$primitive => [$(stringify!($name)),*].len(),)*
                }
            }

            pub fn operand_width(self, width: Width, operand: usize) -> Width {
                match self {
                    $(Self::$primitive => [$(width_of!($type, width)),*][operand],)*
                }
            }

            pub fn result_width(self, width: Width) -> Width {
                match self {
                    $(Self::$primitive => width_of!($result, width),)*
                }
            }
        }

        $(
            $(#[$doc])*
            pub struct $primitive;

            impl Evaluate for $primitive {
                const PRIMITIVE: Primitive = Primitive::$primitive;

                #[inline(always)]
                #[allow(dead_code, unused_braces, clippy::unnecessary_cast, clippy::useless_conversion)]
                fn evaluate(width: Width, operands: [u64; 3]) -> u64 {
                    if matches!(width, Width::W64) {
                        evaluate_as!((u64, i64, f64), operands, ($($name: $type),*) -> $result $body)
                    } else {
                        evaluate_as!((u32, i32, f32), operands, ($($name: $type),*) -> $result $body)
                    }
                }
            }
        )*
    };
}

primitives! {
    Add(a: U, b: U) -> U { a.wrapping_add(b) }
    Sub(a: U, b: U) -> U { a.wrapping_sub(b) }
    Mul(a: U, b: U) -> U { a.wrapping_mul(b) }
    And(a: U, b: U) -> U { a & b }
    Or(a: U, b: U) -> U { a | b }
    Xor(a: U, b: U) -> U { a ^ b }
    /// Shift counts wrap at the width.
    ShiftLeft(a: U, count: u32) -> U { a.wrapping_shl(count) }
    ShiftRight(a: U, count: u32) -> U { a.wrapping_shr(count) }
    ShiftRightSigned(a: S, count: u32) -> S { a.wrapping_shr(count) }
    Min(a: U, b: U) -> U { a.min(b) }
    Max(a: U, b: U) -> U { a.max(b) }
    MinSigned(a: S, b: S) -> S { a.min(b) }
    MaxSigned(a: S, b: S) -> S { a.max(b) }
    Equal(a: U, b: U) -> bool { a == b }
    Less(a: U, b: U) -> bool { a < b }
    LessSigned(a: S, b: S) -> bool { a < b }
    Select(condition: bool, yes: U, no: U) -> U { if condition { yes } else { no } }
    /// The four carry operations stay whole so that 64-bit arithmetic can be recognised in them.
    AddCarry(a: u32, b: u32, carry: bool) -> u32 { a.wrapping_add(b).wrapping_add(carry.into()) }
    CarryOut(a: u32, b: u32, carry: bool) -> bool { (a > !b) | (carry & (a == !b)) }
    SubBorrow(a: u32, b: u32, borrow: bool) -> u32 { a.wrapping_sub(b).wrapping_sub(borrow.into()) }
    BorrowOut(a: u32, b: u32, borrow: bool) -> bool { (a < b) | (borrow & (a == b)) }
    CountOnes(a: U) -> U { a.count_ones().into() }
    LeadingZeros(a: U) -> U { a.leading_zeros().into() }
    TrailingZeros(a: U) -> U { a.trailing_zeros().into() }
    ReverseBits(a: U) -> U { a.reverse_bits() }
    /// The sum of the products of four pairs of bytes. In the mixed form, those of `a` are the signed ones.
    DotSigned(a: u32, b: u32) -> i32 { dot_of_bytes(a, b, [true, true]) }
    DotUnsigned(a: u32, b: u32) -> i32 { dot_of_bytes(a, b, [false, false]) }
    DotMixed(a: u32, b: u32) -> i32 { dot_of_bytes(a, b, [true, false]) }
    ZeroExtend(a: u32) -> u64 { a.into() }
    SignExtend(a: i32) -> i64 { a.into() }
    Low(a: u64) -> u32 { a as u32 }
    High(a: u64) -> u32 { (a >> 32) as u32 }
    Pack(low: u32, high: u32) -> u64 { u64::from(low) | u64::from(high) << 32 }

    FloatAdd(a: F, b: F) -> F { a + b }
    FloatSub(a: F, b: F) -> F { a - b }
    FloatMul(a: F, b: F) -> F { a * b }
    FloatDiv(a: F, b: F) -> F { a / b }
    FloatMulAdd(a: F, b: F, c: F) -> F { a.mul_add(b, c) }
    SquareRoot(a: F) -> F { a.sqrt() }
    Floor(a: F) -> F { a.floor() }
    Ceil(a: F) -> F { a.ceil() }
    Truncate(a: F) -> F { a.trunc() }
    RoundEven(a: F) -> F { a.round_ties_even() }
    /// Comparisons are false for a NaN.
    FloatEqual(a: F, b: F) -> bool { a == b }
    FloatLess(a: F, b: F) -> bool { a < b }
    FloatLessEqual(a: F, b: F) -> bool { a <= b }
    SignedToFloat(a: i32) -> F { a as F }
    UnsignedToFloat(a: u32) -> F { a as F }
    /// Truncates and saturates; a NaN gives 0.
    FloatToSigned(a: F) -> i32 {
        let limit = -(i32::MIN as F);
        // SAFETY: the value is a number within the range of an i32. An `as` would not vectorise.
        let whole = unsafe { if a.abs() < limit { a } else { 0.0 }.to_int_unchecked() };
        if a >= limit { i32::MAX } else if a <= -limit { i32::MIN } else { whole }
    }
    FloatToUnsigned(a: F) -> u32 { to_unsigned(a.into()) }
    Widen(a: f32) -> f64 { a.into() }
    Narrow(a: f64) -> f32 { a as f32 }
    /// Reads the low 16 bits.
    HalfToFloat(a: u32) -> f32 { half_to_float(a) }
    FloatToHalf(a: f32) -> u32 { float_to_half(a) }
    /// Marks the result of `v_div_fmas`, and changes nothing.
    RefinedQuotient(a: F) -> F { a }
}

#[inline(always)]
fn dot_of_bytes(a: u32, b: u32, signed: [bool; 2]) -> i32 {
    let byte = |bits: u32, signed: bool| if signed { i32::from(bits as i8) } else { i32::from(bits as u8) };
    let product = |shift: u32| byte(a >> shift, signed[0]) * byte(b >> shift, signed[1]);
    product(0) + product(8) + product(16) + product(24)
}

// These conversions exist in `as` and in the `half` crate too, but there they do not vectorise.

#[inline(always)]
fn to_unsigned(value: f64) -> u32 {
    const INTEGER_IN_LOW_BITS: f64 = (3u64 << 51) as f64;
    let whole = if value.is_nan() { 0.0 } else { value.trunc().clamp(0.0, u32::MAX.into()) };
    (whole + INTEGER_IN_LOW_BITS).to_bits() as u32
}

const HALF_REBIAS: u32 = (127 - 15) << 23;
const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

#[inline(always)]
fn half_to_float(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let normal = (magnitude << 13) + HALF_REBIAS;
    let denormal = (magnitude as i32 as f32 * (SMALLEST_NORMAL_HALF / 1024.0)).to_bits();
    let special = normal + HALF_REBIAS + if magnitude & 0x3ff != 0 { !magnitude << 13 & 1 << 22 } else { 0 };
    let finite = if magnitude < 0x400 { denormal } else { normal };
    f32::from_bits((half & 0x8000) << 16 | if magnitude < 0x7c00 { finite } else { special })
}

#[inline(always)]
fn float_to_half(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    // Adding 0.5 leaves a denormal half's bits, rounded, at the bottom of the sum.
    let denormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (magnitude.wrapping_sub(HALF_REBIAS).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13).min(0x7c00);
    let number = if value.abs() < SMALLEST_NORMAL_HALF { denormal } else { normal };
    value.to_bits() >> 16 & 0x8000 | if value.is_nan() { 0x7e00 | magnitude >> 13 & 0x3ff } else { number }
}
