//! The hardware's approximate functions, as polynomials that are good to one unit in the last place.

use crate::math::float::{flush, is_zero, power_of_two, sign_of};
use crate::{Alu, F32, I32};

/// Coefficients run from the highest power down.
#[inline(always)]
fn polynomial<A: Alu, const N: usize>(x: F32<A>, coefficients: [f64; N]) -> F32<A> {
    let mut sum = F32::float(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, F32::float(coefficient));
    }
    sum
}

/// A whole number below 2^22 in size.
#[inline(always)]
fn whole_to_integer<A: Alu>(whole: F32<A>) -> I32<A> {
    const INTEGER_IN_LOW_BITS: f32 = (3 << 22) as f32;
    ((whole + INTEGER_IN_LOW_BITS).bits() - INTEGER_IN_LOW_BITS.to_bits()).cast()
}

#[inline(always)]
pub fn exp2<A: Alu>(x: F32<A>) -> F32<A> {
    let bounded = x.lt(-127.0).select(-127.0, x.gt(128.0).select(128.0, x));
    let whole = bounded.round_even();
    let mantissa = polynomial(bounded - whole, EXP2);
    // In two steps, because 2^128 is not a float although the result may be.
    let power = whole_to_integer(whole);
    let result = mantissa * power_of_two(power >> 1) * power_of_two(power - (power >> 1));
    x.lt(-126.0).select(0.0, result)
}

#[inline(always)]
pub fn log2<A: Alu>(x: F32<A>) -> F32<A> {
    let special = is_zero(flush(x)).select(f32::NEG_INFINITY, x.lt(0.0).select(-f32::NAN, x + x));
    (F32::from(f32::MIN_POSITIVE).float_le(x) & x.lt(f32::INFINITY)).select(log2_of_normal(x), special)
}

/// For a positive number that is finite and not denormal.
#[inline(always)]
pub fn log2_of_normal<A: Alu>(x: F32<A>) -> F32<A> {
    // The mantissa is taken from [sqrt(1/2), sqrt(2)), where the logarithm is small on both sides.
    let power = (x.bits() - std::f32::consts::FRAC_1_SQRT_2.to_bits()).cast::<i32>() >> 23;
    let excess = (x.bits() - (power << 23).cast::<u32>()).cast::<f32>() - 1.0;
    let [head, tail] = [std::f32::consts::LOG2_E, (std::f64::consts::LOG2_E - std::f32::consts::LOG2_E as f64) as f32];
    let rest = excess * polynomial(excess, LOG2).mul_add(excess, tail);
    excess.mul_add(head, rest) + power.to_float::<f32>()
}

/// The sine of `x` revolutions plus `extra_quarters` quarter turns.
#[inline(always)]
fn sine<A: Alu>(x: F32<A>, extra_quarters: i32) -> F32<A> {
    let within_turn = x - x.round_even();
    let quarters = (within_turn * 4.0).round_even();
    let angle = quarters.mul_add(-0.25, within_turn);
    let square = angle * angle;
    let [head, tail] = [std::f32::consts::TAU, (std::f64::consts::TAU - std::f32::consts::TAU as f64) as f32];
    let sine = angle.mul_add(head, angle * polynomial(square, SINE).mul_add(square, tail));
    let quadrant = whole_to_integer(quarters) + extra_quarters;
    let magnitude = quadrant.bit(0).select(polynomial(square, COSINE), sine);
    quadrant.bit(1).select(F32::from(0.0) - magnitude, magnitude)
}

#[inline(always)]
pub fn sin_of_turns<A: Alu>(x: F32<A>) -> F32<A> {
    is_zero(x).select(sign_of(x).cast::<f32>(), sine(x, 0))
}

#[inline(always)]
pub fn cos_of_turns<A: Alu>(x: F32<A>) -> F32<A> {
    sine(x, 1)
}

/// Good to two units in the last place.
#[inline(always)]
pub fn tanh<A: Alu>(x: F32<A>) -> F32<A> {
    let (size, square) = (x.abs(), x * x);
    let near_zero = (size * square).mul_add(polynomial(square, TANH), size);
    let farther = F32::from(1.0) - F32::from(2.0) / (exp2(size * (2.0 * std::f32::consts::LOG2_E)) + 1.0);
    (size.lt(0.6).select::<f32>(near_zero, farther).bits() | sign_of(x)).cast()
}

/// Taylor's series, after its first term.
const TANH: [f64; 8] = [
    6404582.0 / 10854718875.0,
    -929569.0 / 638512875.0,
    21844.0 / 6081075.0,
    -1382.0 / 155925.0,
    62.0 / 2835.0,
    -17.0 / 315.0,
    2.0 / 15.0,
    -1.0 / 3.0,
];

// Chebyshev interpolants of what is left of each function after its leading terms.
#[allow(clippy::approx_constant)]
const EXP2: [f64; 7] = [0.0001545316294, 0.001339086336, 0.009618082557, 0.05550357114, 0.2402265076, 0.693147188, 1.0];
const LOG2: [f64; 10] = [
    0.09765636313,
    -0.166736412,
    0.1704131042,
    -0.1791944759,
    0.2053289439,
    -0.2404617263,
    0.28855988,
    -0.3606739181,
    0.4808981949,
    -0.7213475196,
];
const SINE: [f64; 3] = [-75.72630294, 81.59951997, -41.34169727];
const COSINE: [f64; 5] = [59.42410585, -85.44882009, 64.93936905, -19.73920879, 1.0];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bits;

    fn worst_error(ours: fn(F32<Bits>) -> F32<Bits>, exact: fn(f64) -> f64, from: f32, to: f32) -> f64 {
        let error = |x: f32| {
            let exact = exact(x.into());
            let ulp = (exact.abs().log2().floor() - 23.0).exp2();
            (f64::from(ours(x.into()).get()) - exact).abs() / ulp
        };
        (from.to_bits()..to.to_bits()).step_by(4999).map(f32::from_bits).map(error).fold(0.0, f64::max)
    }

    #[test]
    fn errors_stay_near_one_ulp() {
        let turn = std::f64::consts::TAU;
        assert!(worst_error(exp2, f64::exp2, 1e-10, 127.9) <= 1.0);
        assert!(worst_error(exp2, f64::exp2, -1e-10, -126.0) <= 1.0);
        assert!(worst_error(log2, f64::log2, 1.2e-38, 3e38) <= 1.1);
        assert!(worst_error(sin_of_turns, |x| (x * std::f64::consts::TAU).sin(), 1e-10, 0.499) <= 1.5);
        assert!(worst_error(cos_of_turns, |x| (x * std::f64::consts::TAU).cos(), 1e-10, 0.249) <= 1.5);
        assert!(worst_error(tanh, f64::tanh, 1e-30, 3e38) <= 2.0);
        assert_eq!(sin_of_turns(F32::<Bits>::from(-0.75)).get(), (-0.75 * turn).sin() as f32);
    }
}
