//! Integer arithmetic and bit fields.

use crate::value::Integer;
use crate::{Alu, Bool, I32, LaneValue, U32, U64};

/// The low `count` bits set. The count wraps at the width.
#[inline(always)]
pub fn low_bits<A: Alu, T: Integer>(count: U32<A>) -> LaneValue<A, T> {
    let one = LaneValue::from_raw(1);
    (one << count) - one
}

/// `count` bits from bit `offset`, extended as `T` is signed or not. A count of the width or more takes all that remain.
#[inline(always)]
pub fn extract<A: Alu, T: Integer>(value: LaneValue<A, T>, offset: U32<A>, count: U32<A>) -> LaneValue<A, T> {
    let width = T::WIDTH.bits();
    let spare = U32::from(width) - count.min(width);
    count.is_zero().select(LaneValue::from_raw(0), ((value >> offset) << spare) >> spare)
}

#[inline(always)]
pub fn mul_high<A: Alu>(a: U32<A>, b: U32<A>) -> U32<A> {
    (a.extend() * b.extend()).high()
}

#[inline(always)]
pub fn mul_high_signed<A: Alu>(a: I32<A>, b: I32<A>) -> U32<A> {
    (a.extend() * b.extend()).cast::<u64>().high()
}

/// `count`, or -1 when `value` has no bit to find.
#[inline(always)]
fn or_none<A: Alu, T: Integer>(value: LaneValue<A, T>, count: LaneValue<A, T>) -> U32<A> {
    value.is_zero().select(u32::MAX, low_word(count))
}

#[inline(always)]
pub fn low_word<A: Alu, T: Integer>(value: LaneValue<A, T>) -> U32<A> {
    if T::WIDTH.bits() == 64 { U64::new(value.0).low() } else { U32::new(value.0) }
}

#[inline(always)]
pub fn first_one_from_top<A: Alu, T: Integer>(value: LaneValue<A, T>) -> U32<A> {
    or_none(value, value.leading_zeros())
}

#[inline(always)]
pub fn first_one_from_bottom<A: Alu, T: Integer>(value: LaneValue<A, T>) -> U32<A> {
    or_none(value, value.trailing_zeros())
}

/// For a signed `T`: the first bit from the top that differs from the sign.
#[inline(always)]
pub fn first_unlike_sign<A: Alu, T: Integer>(value: LaneValue<A, T>) -> U32<A> {
    first_one_from_top(value ^ (value >> (T::WIDTH.bits() - 1)))
}

#[inline(always)]
pub fn median<A: Alu, T: Integer>(a: LaneValue<A, T>, b: LaneValue<A, T>, c: LaneValue<A, T>) -> LaneValue<A, T> {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
pub fn add_overflows<A: Alu>(a: I32<A>, b: I32<A>) -> Bool<A> {
    ((a ^ (a + b)) & (b ^ (a + b))).lt(0)
}

#[inline(always)]
pub fn sub_overflows<A: Alu>(a: I32<A>, b: I32<A>) -> Bool<A> {
    ((a ^ b) & (a ^ (a - b))).lt(0)
}

#[inline(always)]
pub fn saturating_add<A: Alu>(a: I32<A>, b: I32<A>) -> I32<A> {
    add_overflows(a, b).select((a >> 31) ^ i32::MAX, a + b)
}

/// A step of the shift register that makes the bits for stochastic rounding.
#[inline(always)]
pub fn next_random<A: Alu>(bits: U32<A>) -> U32<A> {
    (bits << 1) ^ bits.bit(31).select(197, 0)
}

/// Bit `n` is set if any of the `n`th four bits is.
#[inline(always)]
pub fn quad_mask<A: Alu>(bits: U64<A>) -> U64<A> {
    let any = whole_quads(bits) & 0x1111_1111_1111_1111;
    let steps = [(3, 0x0303_0303_0303_0303), (6, 0x000f_000f_000f_000f), (12, 0x0000_00ff_0000_00ff), (24, 0xffff)];
    steps.into_iter().fold(any, |bits, (shift, mask): (u32, u64)| (bits | (bits >> shift)) & mask)
}

/// Sets all of any four bits of which one is set.
#[inline(always)]
pub fn whole_quads<A: Alu, T: Integer>(bits: LaneValue<A, T>) -> LaneValue<A, T> {
    let any = (bits | (bits >> 1) | (bits >> 2) | (bits >> 3)) & LaneValue::from_raw(0x1111_1111_1111_1111);
    any * LaneValue::from_raw(15)
}

#[inline(always)]
pub fn each_bit_twice<A: Alu>(bits: U32<A>) -> U64<A> {
    let spread = |bits: U64<A>, shift: u32| (bits | (bits << shift)) & (u64::MAX / ((1 << shift) + 1));
    [16, 8, 4, 2, 1].into_iter().fold(bits.extend(), spread) * 3
}

#[inline(always)]
pub fn saturate_to_i32<A: Alu>(wide: LaneValue<A, i64>) -> I32<A> {
    low_word(wide.max(i64::from(i32::MIN)).min(i64::from(i32::MAX))).cast()
}

#[inline(always)]
pub fn saturate_to_u32<A: Alu>(wide: U64<A>) -> U32<A> {
    wide.min(u64::from(u32::MAX)).low()
}

/// The byte that a selector of `v_perm_b32` picks from the eight bytes of `high` and `low`.
#[inline(always)]
pub fn pick_byte<A: Alu>(high: U32<A>, low: U32<A>, selector: U32<A>) -> U32<A> {
    let byte = (selector.bit(2).select(high, low) >> (selector << 3)) & 0xff;
    let sign = (selector.bit(1).select(high, low) >> ((selector << 4) | 15)).bit(0);
    let filled = selector.lt(12).select(sign, selector.gt(12));
    selector.lt(8).select(byte, filled.select(0xff, 0))
}
