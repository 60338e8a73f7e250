//! Typed values, which let a meaning read like ordinary arithmetic.

use std::marker::PhantomData;
use std::ops;

use crate::primitive::{self as p, Alu, Bits, Evaluate, Idiom, Lane};

/// One lane's value of type `T`. Integer arithmetic wraps.
#[derive(Clone, Copy)]
pub struct LaneValue<A, T>(pub A, PhantomData<T>);

pub type Bool<A> = LaneValue<A, bool>;
pub type U32<A> = LaneValue<A, u32>;
pub type I32<A> = LaneValue<A, i32>;
pub type F32<A> = LaneValue<A, f32>;
pub type U64<A> = LaneValue<A, u64>;
pub type I64<A> = LaneValue<A, i64>;
pub type F64<A> = LaneValue<A, f64>;

/// Types with bitwise operators.
pub trait Logical: Lane {}

pub trait Number: Lane {
    type Add: Evaluate;
    type Sub: Evaluate;
    type Mul: Evaluate;
    type Equal: Evaluate;
    type Less: Evaluate;
}

pub trait Integer: Number + Logical {
    type ShiftRight: Evaluate;
    type Min: Evaluate;
    type Max: Evaluate;
}

pub trait Float: Number {
    type Bits: Integer;
    const FRACTION_BITS: u32;
    const BIAS: i32;
    fn from_f64(value: f64) -> Self;
}

impl Logical for bool {}

macro_rules! integers {
    ($($type:ty: $less:ident, $shift_right:ident, $min:ident, $max:ident;)*) => {$(
        impl Logical for $type {}
        impl Number for $type {
            type Add = p::Add;
            type Sub = p::Sub;
            type Mul = p::Mul;
            type Equal = p::Equal;
            type Less = p::$less;
        }
        impl Integer for $type {
            type ShiftRight = p::$shift_right;
            type Min = p::$min;
            type Max = p::$max;
        }
    )*};
}

integers! {
    u32: Less, ShiftRight, Min, Max;
    u64: Less, ShiftRight, Min, Max;
    i32: LessSigned, ShiftRightSigned, MinSigned, MaxSigned;
    i64: LessSigned, ShiftRightSigned, MinSigned, MaxSigned;
}

macro_rules! floats {
    ($($type:ident: $bits:ty),*) => {$(
        impl Number for $type {
            type Add = p::FloatAdd;
            type Sub = p::FloatSub;
            type Mul = p::FloatMul;
            type Equal = p::FloatEqual;
            type Less = p::FloatLess;
        }
        impl Float for $type {
            type Bits = $bits;
            const FRACTION_BITS: u32 = $type::MANTISSA_DIGITS - 1;
            const BIAS: i32 = $type::MAX_EXP - 1;
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $type
            }
        }
    )*};
}

floats!(f32: u32, f64: u64);

impl<A: Alu, T: Lane> From<T> for LaneValue<A, T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self::from_raw(value.into_raw())
    }
}

impl<T: Lane> LaneValue<Bits, T> {
    #[inline(always)]
    pub fn get(self) -> T {
        T::from_raw(self.0.0)
    }
}

impl<A: Alu, T: Lane> LaneValue<A, T> {
    #[inline(always)]
    pub fn new(value: A) -> Self {
        Self(value, PhantomData)
    }

    /// The constant with these bits, cut to the width.
    #[inline(always)]
    pub fn from_raw(bits: u64) -> Self {
        Self::new(A::constant(T::WIDTH, bits & T::WIDTH.ones()))
    }

    /// The same bits as another type.
    #[inline(always)]
    pub fn cast<R: Lane>(self) -> LaneValue<A, R> {
        const { assert!(T::WIDTH.bits() == R::WIDTH.bits()) };
        LaneValue::new(self.0)
    }

    #[inline(always)]
    fn apply<P: Evaluate, R: Lane>(self, second: A, third: A) -> LaneValue<A, R> {
        LaneValue::new(A::apply::<P>(T::WIDTH, [self.0, second, third]))
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident for $bound:ident => $primitive:ty;)*) => {$(
        impl<A: Alu, T: $bound, R: Into<Self>> ops::$trait<R> for LaneValue<A, T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: R) -> Self {
                self.apply::<$primitive, T>(other.into().0, self.0)
            }
        }
    )*};
}

operators! {
    Add::add for Number => T::Add;
    Sub::sub for Number => T::Sub;
    Mul::mul for Number => T::Mul;
    Div::div for Float => p::FloatDiv;
    BitAnd::bitand for Logical => p::And;
    BitOr::bitor for Logical => p::Or;
    BitXor::bitxor for Logical => p::Xor;
}

impl<A: Alu, T: Integer, R: Into<U32<A>>> ops::Shl<R> for LaneValue<A, T> {
    type Output = Self;
    #[inline(always)]
    fn shl(self, count: R) -> Self {
        self.apply::<p::ShiftLeft, T>(count.into().0, self.0)
    }
}

impl<A: Alu, T: Integer, R: Into<U32<A>>> ops::Shr<R> for LaneValue<A, T> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, count: R) -> Self {
        self.apply::<T::ShiftRight, T>(count.into().0, self.0)
    }
}

impl<A: Alu, T: Logical> ops::Not for LaneValue<A, T> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::from_raw(u64::MAX)
    }
}

impl<A: Alu, T: Float> ops::Neg for LaneValue<A, T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        (self.bits() ^ Self::sign_bit()).cast()
    }
}

/// Methods that are one primitive each.
macro_rules! methods {
    ($($method:ident($($operand:ident: $type:ty),*) -> $result:ty => $primitive:ty;)*) => {$(
        #[inline(always)]
        pub fn $method(self $(, $operand: impl Into<LaneValue<A, $type>>)*) -> LaneValue<A, $result> {
            let [second, third, ..] = [$($operand.into().0,)* self.0, self.0];
            self.apply::<$primitive, $result>(second, third)
        }
    )*};
}

impl<A: Alu, T: Number> LaneValue<A, T> {
    methods! {
        eq(other: T) -> bool => T::Equal;
        lt(other: T) -> bool => T::Less;
    }

    #[inline(always)]
    pub fn ne(self, other: impl Into<Self>) -> Bool<A> {
        !self.eq(other)
    }

    #[inline(always)]
    pub fn gt(self, other: impl Into<Self>) -> Bool<A> {
        other.into().lt(self)
    }
}

impl<A: Alu, T: Integer> LaneValue<A, T> {
    methods! {
        min(other: T) -> T => T::Min;
        max(other: T) -> T => T::Max;
        count_ones() -> T => p::CountOnes;
        leading_zeros() -> T => p::LeadingZeros;
        trailing_zeros() -> T => p::TrailingZeros;
        reverse_bits() -> T => p::ReverseBits;
    }

    #[inline(always)]
    pub fn le(self, other: impl Into<Self>) -> Bool<A> {
        !self.gt(other)
    }

    #[inline(always)]
    pub fn ge(self, other: impl Into<Self>) -> Bool<A> {
        !self.lt(other)
    }

    #[inline(always)]
    pub fn is_zero(self) -> Bool<A> {
        self.eq(Self::from_raw(0))
    }

    #[inline(always)]
    pub fn bit(self, index: impl Into<U32<A>>) -> Bool<A> {
        !((self >> index) & Self::from_raw(1)).is_zero()
    }
}

impl<A: Alu, T: Float> LaneValue<A, T> {
    methods! {
        float_le(other: T) -> bool => p::FloatLessEqual;
        mul_add(factor: T, addend: T) -> T => p::FloatMulAdd;
        sqrt() -> T => p::SquareRoot;
        floor() -> T => p::Floor;
        ceil() -> T => p::Ceil;
        trunc() -> T => p::Truncate;
        round_even() -> T => p::RoundEven;
        to_i32() -> i32 => p::FloatToSigned;
        to_u32() -> u32 => p::FloatToUnsigned;
        refined_quotient() -> T => p::RefinedQuotient;
    }

    #[inline(always)]
    pub fn float(value: f64) -> Self {
        T::from_f64(value).into()
    }

    #[inline(always)]
    pub fn bits(self) -> LaneValue<A, T::Bits> {
        self.cast()
    }

    #[inline(always)]
    pub fn sign_bit() -> LaneValue<A, T::Bits> {
        LaneValue::from_raw(1 << (T::WIDTH.bits() - 1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        (self.bits() & !Self::sign_bit()).cast()
    }

    #[inline(always)]
    pub fn is_nan(self) -> Bool<A> {
        self.ne(self)
    }
}

impl<A: Alu> Bool<A> {
    /// This is false only for a condition that is computed and does not hold. It lets an engine that computes skip work
    /// whose result the condition would discard.
    #[inline(always)]
    pub fn may_hold(self) -> bool {
        self.0.computed().is_none_or(bool::from_raw)
    }

    #[inline(always)]
    pub fn select<T: Lane>(self, yes: impl Into<LaneValue<A, T>>, no: impl Into<LaneValue<A, T>>) -> LaneValue<A, T> {
        LaneValue::new(A::apply::<p::Select>(T::WIDTH, [self.0, yes.into().0, no.into().0]))
    }
}

impl<A: Alu> U32<A> {
    methods! {
        add_carry(other: u32, carry: bool) -> u32 => p::AddCarry;
        carry_out(other: u32, carry: bool) -> bool => p::CarryOut;
        sub_borrow(other: u32, borrow: bool) -> u32 => p::SubBorrow;
        borrow_out(other: u32, borrow: bool) -> bool => p::BorrowOut;
        dot_signed(other: u32) -> i32 => p::DotSigned;
        dot_unsigned(other: u32) -> i32 => p::DotUnsigned;
        dot_mixed(other: u32) -> i32 => p::DotMixed;
        extend() -> u64 => p::ZeroExtend;
        with_high(high: u32) -> u64 => p::Pack;
        half_to_float() -> f32 => p::HalfToFloat;
    }

    #[inline(always)]
    pub fn to_float<T: Float>(self) -> LaneValue<A, T> {
        LaneValue::new(A::apply::<p::UnsignedToFloat>(T::WIDTH, [self.0; 3]))
    }

    /// `count` bits from bit `offset`, zero-extended.
    #[inline(always)]
    pub fn field(self, offset: u32, count: u32) -> Self {
        (self >> offset) & (u32::MAX >> (32 - count))
    }

    /// `count` bits from bit `offset`, sign-extended.
    #[inline(always)]
    pub fn signed_field(self, offset: u32, count: u32) -> I32<A> {
        (self << (32 - offset - count)).cast::<i32>() >> (32 - count)
    }

    /// Replaces `count` bits from bit `offset` with the low bits of `field`.
    #[inline(always)]
    pub fn with_field(self, offset: u32, count: u32, field: Self) -> Self {
        let mask = (u32::MAX >> (32 - count)) << offset;
        (self & !mask) | ((field << offset) & mask)
    }
}

impl<A: Alu> I32<A> {
    methods! {
        extend() -> i64 => p::SignExtend;
    }

    #[inline(always)]
    pub fn to_float<T: Float>(self) -> LaneValue<A, T> {
        LaneValue::new(A::apply::<p::SignedToFloat>(T::WIDTH, [self.0; 3]))
    }
}

impl<A: Alu> U64<A> {
    methods! {
        low() -> u32 => p::Low;
        high() -> u32 => p::High;
    }
}

impl<A: Alu> F32<A> {
    methods! {
        widen() -> f64 => p::Widen;
        to_half() -> u32 => p::FloatToHalf;
    }
}

impl<A: Alu> F64<A> {
    methods! {
        narrow() -> f32 => p::Narrow;
    }
}

impl<A: Alu, T: Lane> LaneValue<A, T> {
    /// See [`Alu::known_as`].
    #[inline(always)]
    pub fn known_as<const N: usize>(self, idiom: Idiom, operands: [Self; N]) -> Self {
        self.known_as_mixed(idiom, operands.map(|operand| operand.0))
    }

    /// The same, for operands of other types.
    #[inline(always)]
    pub fn known_as_mixed<const N: usize>(self, idiom: Idiom, operands: [A; N]) -> Self {
        Self::new(self.0.known_as(idiom, operands))
    }
}
