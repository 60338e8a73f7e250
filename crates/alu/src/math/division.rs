//! The three instructions that turn a reciprocal into a correctly rounded quotient.

use crate::math::float::{exponent, is_infinite, is_zero, power_of_two, quieted, sign_of, towards};
use crate::value::Float;
use crate::{Alu, Bool, I32, LaneValue};

/// The power of two by which operands are moved away from the ends of the range.
const fn shift<T: Float>() -> i32 {
    if T::WIDTH.bits() == 32 { 64 } else { 128 }
}

/// `value`, which is the numerator or the denominator, scaled so that no step of the division overflows or loses
/// bits; and whether the quotient must be scaled back.
#[inline(always)]
pub fn scale<A: Alu, T: Float>(
    value: LaneValue<A, T>,
    denominator: LaneValue<A, T>,
    numerator: LaneValue<A, T>,
) -> (LaneValue<A, T>, Bool<A>) {
    let (huge_gap, tiny_numerator) = if T::WIDTH.bits() == 32 { (96, 23) } else { (768, 53) };
    let [up, down] = [shift::<T>(), -shift::<T>()];
    let gap = exponent(numerator) - exponent(denominator);
    let only = |operand: LaneValue<A, T>, power: i32| value.eq(operand).select(power, 0);

    let huge_quotient = gap.ge(huge_gap);
    let denormal_denominator = exponent(denominator).is_zero();
    let tiny_reciprocal = exponent(denominator).ge(2 * T::BIAS - 1);
    let tiny_quotient = gap.le(1 - T::BIAS);
    let when_reciprocal_is_tiny = tiny_quotient.select(only(denominator, down), down);
    let otherwise = tiny_quotient.select(only(numerator, up), exponent(numerator).le(tiny_numerator).select(up, 0));
    let power = tiny_reciprocal.select(when_reciprocal_is_tiny, otherwise);
    let power = huge_quotient.select(only(denominator, up), denormal_denominator.select(up, power));

    let trivial = is_zero(numerator) | is_zero(denominator);
    (
        trivial.select(LaneValue::float(f64::NAN), value * power_of_two(power)),
        !trivial & (huge_quotient | tiny_quotient),
    )
}

/// The power of two by which [`refine`] multiplies.
#[inline(always)]
pub fn rescaling<A: Alu, T: Float>(quotient: LaneValue<A, T>, scaled: Bool<A>) -> I32<A> {
    scaled.select(grows(quotient).select::<i32>(shift::<T>(), -shift::<T>()), 0)
}

#[inline(always)]
fn grows<A: Alu, T: Float>(quotient: LaneValue<A, T>) -> Bool<A> {
    exponent(quotient).ge(T::BIAS)
}

/// The last refinement, `a * b + quotient`, scaled back with a single rounding.
#[inline(always)]
pub fn refine<A: Alu, T: Float>(
    a: LaneValue<A, T>,
    b: LaneValue<A, T>,
    quotient: LaneValue<A, T>,
    scaled: Bool<A>,
) -> LaneValue<A, T> {
    let sum = a.mul_add(b, quotient);
    let [up, down] = [shift::<T>(), -shift::<T>()].map(|power| power_of_two::<A, T>(power.into()));
    // A sum that lies halfway between two denormals must lean the way the exact one did.
    let half_step = power_of_two((shift::<T>() - T::BIAS - T::FRACTION_BITS as i32).into());
    let tie = (sum * down * up - sum).abs().eq(half_step);
    let error = a.mul_add(b * up, (quotient - sum) * up);
    let rescaled = grows(quotient).select(sum * up, towards(sum, error, tie) * down);
    scaled.select(rescaled, sum).refined_quotient()
}

/// Gives `quotient` its sign, and replaces it in the special cases.
#[inline(always)]
pub fn fix_up<A: Alu, T: Float>(
    quotient: LaneValue<A, T>,
    denominator: LaneValue<A, T>,
    numerator: LaneValue<A, T>,
) -> LaneValue<A, T> {
    if quotient.0.is_refined_quotient() {
        return numerator / denominator;
    }
    let [zero, infinity] = [0.0, f64::INFINITY].map(LaneValue::<A, T>::float);
    let underflows = (exponent(numerator) - exponent(denominator)).lt(-T::BIAS - T::FRACTION_BITS as i32 - 1);
    let vanishes = is_infinite(denominator) | is_zero(numerator) | underflows;
    let explodes = is_zero(denominator) | is_infinite(numerator);
    let magnitude = quotient.abs().lt(infinity).select(quotient.abs(), infinity);
    let magnitude = explodes.select(infinity, vanishes.select(zero, magnitude));
    let signed = (magnitude.bits() | (sign_of(numerator) ^ sign_of(denominator))).cast::<T>();
    let undefined = (is_zero(denominator) & is_zero(numerator)) | (is_infinite(denominator) & is_infinite(numerator));
    let number = undefined.select(-quieted(infinity), signed);
    numerator.is_nan().select(quieted(numerator), denominator.is_nan().select(quieted(denominator), number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bits;

    /// The sequence that compilers emit.
    fn divide<T: Float>(n: LaneValue<Bits, T>, d: LaneValue<Bits, T>) -> LaneValue<Bits, T> {
        let one = LaneValue::float(1.0);
        let ((den, _), (num, scaled)) = (scale(d, d, n), scale(n, d, n));
        let improve = |r: LaneValue<Bits, T>| (-den).mul_add(r, one).mul_add(r, r);
        let mut r = improve(one / den);
        let mut q = num * r;
        if T::WIDTH.bits() == 64 {
            r = improve(r);
            q = num * r;
        } else {
            q = (-den).mul_add(q, num).mul_add(r, q);
        }
        fix_up(refine((-den).mul_add(q, num), r, q, scaled), d, n)
    }

    fn check<T: Float>() {
        let mut state = 1u64;
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Short fractions make ties and exact quotients common.
            let bits = state.rotate_left(23) & u64::MAX << ((state >> 58) as u32 % (T::FRACTION_BITS + 1));
            LaneValue::<Bits, T>::from_raw(bits)
        };
        for _ in 0..200_000 {
            let (n, d) = (next(), next());
            let (ours, exact) = (divide(n, d), n / d);
            let both_nan = (ours.is_nan() & exact.is_nan()).get();
            assert!(
                both_nan || ours.0 == exact.0,
                "{:x} / {:x} gave {:x}, not {:x}",
                n.0.0,
                d.0.0,
                ours.0.0,
                exact.0.0
            );
        }
    }

    #[test]
    fn the_sequence_rounds_correctly() {
        check::<f32>();
        check::<f64>();
    }
}
