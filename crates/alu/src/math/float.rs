//! Exact floating-point operations.

use crate::math::integer::low_word;
use crate::value::Float;
use crate::{Alu, Bool, F32, I32, Idiom, LaneValue, U32};

pub const HALF_EXPONENT: u32 = 0x7c00;
pub const BFLOAT_EXPONENT: u32 = 0x7f80;

/// The biased exponent.
#[inline(always)]
pub fn exponent<A: Alu, T: Float>(value: LaneValue<A, T>) -> I32<A> {
    low_word(value.abs().bits() >> T::FRACTION_BITS).cast()
}

/// Two to a power within the normal range.
#[inline(always)]
pub fn power_of_two<A: Alu, T: Float>(power: I32<A>) -> LaneValue<A, T> {
    let biased = (power + T::BIAS).cast::<u32>();
    let biased = LaneValue::<A, T::Bits>::new(if T::WIDTH.bits() == 64 { biased.extend().0 } else { biased.0 });
    (biased << T::FRACTION_BITS).cast()
}

#[inline(always)]
pub fn smallest_normal<A: Alu, T: Float>() -> LaneValue<A, T> {
    LaneValue::from_raw(1 << T::FRACTION_BITS)
}

#[inline(always)]
pub fn is_infinite<A: Alu, T: Float>(value: LaneValue<A, T>) -> Bool<A> {
    value.abs().eq(LaneValue::float(f64::INFINITY))
}

#[inline(always)]
pub fn is_zero<A: Alu, T: Float>(value: LaneValue<A, T>) -> Bool<A> {
    value.eq(LaneValue::float(0.0))
}

#[inline(always)]
pub fn sign_of<A: Alu, T: Float>(value: LaneValue<A, T>) -> LaneValue<A, T::Bits> {
    value.bits() & LaneValue::<A, T>::sign_bit()
}

#[inline(always)]
pub fn quieted<A: Alu, T: Float>(nan: LaneValue<A, T>) -> LaneValue<A, T> {
    (nan.bits() | LaneValue::from_raw(1 << (T::FRACTION_BITS - 1))).cast()
}

/// A denormal becomes a zero of its sign.
#[inline(always)]
pub fn flush<A: Alu, T: Float>(value: LaneValue<A, T>) -> LaneValue<A, T> {
    value.abs().lt(smallest_normal()).select(sign_of(value).cast::<T>(), value)
}

/// [`flush`] for the bits of an f16.
#[inline(always)]
pub fn flush_half<A: Alu>(bits: U32<A>) -> U32<A> {
    (bits & HALF_EXPONENT).is_zero().select(bits & 0x8000, bits)
}

/// [`flush`] for two 16-bit floats side by side. `exponent` is the mask of one's exponent.
#[inline(always)]
pub fn flush_both<A: Alu>(pair: U32<A>, exponent: u32) -> U32<A> {
    const SIGNS: u32 = 0x8000_8000;
    // Any exponent but zero carries into the sign's place.
    let exponents = exponent * 0x1_0001;
    let normal = ((pair & exponents) + exponents) & SIGNS;
    pair & ((normal - (normal >> 15)) | SIGNS)
}

/// The smaller number, with -0 below +0. One NaN is ignored.
#[inline(always)]
pub fn min<A: Alu, T: Float>(a: LaneValue<A, T>, b: LaneValue<A, T>) -> LaneValue<A, T> {
    let [first, second] = [b.lt(a).select(b, a), a.lt(b).select(a, b)];
    a.is_nan().select(b, b.is_nan().select(a, (first.bits() | second.bits()).cast::<T>())).known_as(Idiom::Min, [a, b])
}

#[inline(always)]
pub fn max<A: Alu, T: Float>(a: LaneValue<A, T>, b: LaneValue<A, T>) -> LaneValue<A, T> {
    let [first, second] = [b.gt(a).select(b, a), a.gt(b).select(a, b)];
    a.is_nan().select(b, b.is_nan().select(a, (first.bits() & second.bits()).cast::<T>())).known_as(Idiom::Max, [a, b])
}

/// [`min`], but a NaN wins.
#[inline(always)]
pub fn minimum<A: Alu, T: Float>(a: LaneValue<A, T>, b: LaneValue<A, T>) -> LaneValue<A, T> {
    a.is_nan().select(quieted(a), b.is_nan().select(quieted(b), min(a, b)))
}

#[inline(always)]
pub fn maximum<A: Alu, T: Float>(a: LaneValue<A, T>, b: LaneValue<A, T>) -> LaneValue<A, T> {
    a.is_nan().select(quieted(a), b.is_nan().select(quieted(b), max(a, b)))
}

/// With a NaN among them, the smallest.
#[inline(always)]
pub fn median<A: Alu, T: Float>(a: LaneValue<A, T>, b: LaneValue<A, T>, c: LaneValue<A, T>) -> LaneValue<A, T> {
    let any_nan = a.is_nan() | b.is_nan() | c.is_nan();
    any_nan.select(min(min(a, b), c), max(min(a, b), min(max(a, b), c)))
}

/// Into `[0, 1]`.
#[inline(always)]
pub fn clamp<A: Alu, T: Float>(value: LaneValue<A, T>, nan_is_zero: bool) -> LaneValue<A, T> {
    let [zero, one] = [0.0, 1.0].map(LaneValue::float);
    let clamped = value.gt(zero).select(value.lt(one).select(value, one), zero);
    let clamped = if T::WIDTH.bits() == 32 { clamped.known_as(Idiom::Saturate, [value]) } else { clamped };
    if nan_is_zero { clamped } else { value.is_nan().select(value, clamped) }
}

/// `value - floor(value)`, but never more than `below_one`.
#[inline(always)]
pub fn fraction<A: Alu, T: Float>(value: LaneValue<A, T>, below_one: T) -> LaneValue<A, T> {
    let fraction = value - value.floor();
    fraction.gt(below_one).select(below_one, fraction)
}

/// Scales by a power of two, rounding once.
#[inline(always)]
pub fn ldexp<A: Alu, T: Float>(value: LaneValue<A, T>, power: I32<A>) -> LaneValue<A, T> {
    // Steps down stop short of the denormals, so that only the last can round a value that is not already lost.
    let step = |power: I32<A>| {
        let down = power.lt(1 - T::BIAS).select(2 - T::BIAS + T::FRACTION_BITS as i32, 0);
        power.gt(T::BIAS).select(T::BIAS, down)
    };
    let first = step(power);
    let second = step(power - first);
    let last = (power - first - second).max(1 - T::BIAS).min(T::BIAS);
    value * power_of_two(first) * power_of_two(second) * power_of_two(last)
}

/// The mantissa in `[0.5, 1)` and the exponent. Zeros, infinities and NaNs are themselves, with exponent 0.
#[inline(always)]
pub fn frexp<A: Alu, T: Float>(value: LaneValue<A, T>) -> (LaneValue<A, T>, I32<A>) {
    const BOOST: i32 = 64;
    let denormal = value.abs().lt(smallest_normal());
    let normal = denormal.select(value * power_of_two(BOOST.into()), value);
    let power = exponent(normal) - denormal.select(T::BIAS - 1 + BOOST, T::BIAS - 1);
    let exponent_bits = LaneValue::<A, T>::float(f64::INFINITY).bits();
    let mantissa = ((normal.bits() & !exponent_bits) | LaneValue::<A, T>::float(0.5).bits()).cast::<T>();
    let ordinary = !is_zero(value) & value.abs().lt(LaneValue::float(f64::INFINITY));
    (ordinary.select(mantissa, value), ordinary.select(power, 0))
}

/// Whether a float's bits fall in one of the ten classes that `classes` selects.
#[inline(always)]
pub fn in_class<A: Alu, T: crate::value::Integer>(
    bits: LaneValue<A, T>,
    classes: U32<A>,
    (width, fraction_bits): (u32, u32),
) -> Bool<A> {
    let constant = LaneValue::<A, T>::from_raw;
    let all_but_sign = (1 << (width - 1)) - 1;
    let infinity = all_but_sign >> fraction_bits << fraction_bits;
    let quiet = infinity | 1 << (fraction_bits - 1);
    let magnitude = bits & constant(all_but_sign);
    let negative = bits.bit(width - 1);
    let signed = |positive_class: u32| negative.select(classes.bit(11 - positive_class), classes.bit(positive_class));
    let finite =
        magnitude.is_zero().select(signed(6), magnitude.lt(constant(1 << fraction_bits)).select(signed(7), signed(8)));
    let nan = magnitude.lt(constant(quiet)).select(classes.bit(0), classes.bit(1));
    magnitude.lt(constant(infinity)).select(finite, magnitude.eq(constant(infinity)).select(signed(9), nan))
}

/// Moves `rounded` one place towards the sign of `error` where `nudge` holds.
#[inline(always)]
pub fn towards<A: Alu, T: Float>(rounded: LaneValue<A, T>, error: LaneValue<A, T>, nudge: Bool<A>) -> LaneValue<A, T> {
    let outwards = sign_of(rounded).eq(sign_of(error));
    let step = outwards.select(LaneValue::from_raw(1), LaneValue::from_raw(u64::MAX));
    (nudge & error.abs().gt(LaneValue::float(0.0))).select((rounded.bits() + step).cast::<T>(), rounded)
}

/// `a * b + c` for three f16 values, in a form whose rounding to f16 is that of the exact result.
#[inline(always)]
pub fn half_mul_add<A: Alu>(a: F32<A>, b: F32<A>, c: F32<A>) -> F32<A> {
    // The product is exact. An inexact sum is made odd, so that it never looks like a tie.
    let product = a * b;
    let sum = product + c;
    let share_of_c = sum - product;
    let error = (product - (sum - share_of_c)) + (c - share_of_c);
    // Neither is below 2^-48 unless it is zero, so their product keeps its sign.
    let direction = error * sum;
    let (is_too_large, is_too_small) = (direction.lt(0.0), direction.gt(0.0));
    let truncated = sum.bits() + is_too_large.select::<u32>(u32::MAX, 0);
    let odd = truncated | (is_too_large | is_too_small).select::<u32>(1, 0);
    odd.cast::<f32>().known_as(Idiom::HalfMulAdd, [a, b, c])
}

/// The same for three bf16 values, whose range is that of an f32.
#[inline(always)]
pub fn bfloat_mul_add<A: Alu>(a: F32<A>, b: F32<A>, c: F32<A>) -> F32<A> {
    let (sum, product, addend) = (a.mul_add(b, c), a.widen() * b.widen(), c.widen());
    // The sum is near the larger term, so the difference of those two is exact.
    let error = product
        .abs()
        .gt(addend.abs())
        .select::<f64>((product - sum.widen()) + addend, (addend - sum.widen()) + product);
    let direction = error.gt(0.0).select::<f32>(1.0, error.lt(0.0).select::<f32>(-1.0, 0.0));
    towards(sum, direction, !sum.bits().bit(0) & !is_infinite(sum))
}

/// The nearest f16 value, or zero in place of a denormal one.
#[inline(always)]
pub fn round_to_normal_half<A: Alu>(value: F32<A>) -> F32<A> {
    flush_half(value.to_half()).half_to_float()
}

/// The bits of the next f16 towards zero.
#[inline(always)]
pub fn truncate_to_half<A: Alu>(value: F32<A>) -> U32<A> {
    let nearest = value.to_half();
    nearest.half_to_float().abs().gt(value.abs()).select(nearest - 1, nearest)
}

/// The unfused multiply-add of `v_mad_f32`, which flushes denormals whatever the mode.
#[inline(always)]
pub fn flushing_mul_add<A: Alu>(a: F32<A>, b: F32<A>, c: F32<A>) -> F32<A> {
    flush(flush(flush(a) * flush(b)) + flush(c))
}
