//! Rounding up, down and towards zero.
//!
//! Every operation that obeys the rounding mode is `a * b + c` for some terms. Its nearest result moves by one place
//! if the exact one lies on the side that the mode asks for.

use isa::{Inst, Op};

use super::format::Format;
use crate::math::division::rescaling;
use crate::math::float::{flush, frexp, is_infinite, is_zero, ldexp, power_of_two, round_to_normal_half, sign_of};
use crate::{Alu, Bool, F64, I32, Machine, U32};

const UP: u32 = 1;
const DOWN: u32 = 2;

/// How an operation's sources make the terms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terms {
    Sum,
    Difference,
    ReversedDifference,
    Product,
    Fused,
    /// The first source itself.
    Converted,
    /// The first source, times two to the second.
    Scaled,
    /// Fused, and then scaled back if the fourth source says so.
    Refined,
    /// The third source over the second. The first has been rounded already, unless it has left the range.
    Quotient,
}

/// These round the product, and then the sum.
const UNFUSED: [&str; 4] = ["mad", "mac", "madak", "madmk"];

/// The word of a mnemonic that names the operation.
fn operation(op: Op) -> &'static str {
    op.name().split('_').skip(1).find(|word| *word != "pk").unwrap_or_default()
}

/// `None` for what is exact, or approximate in any mode.
fn terms(op: Op) -> Option<Terms> {
    Some(match operation(op) {
        "add" => Terms::Sum,
        "sub" => Terms::Difference,
        "subrev" => Terms::ReversedDifference,
        "mul" => Terms::Product,
        "fma" | "fmac" | "fmaak" | "fmamk" => Terms::Fused,
        "ldexp" => Terms::Scaled,
        "div" if op.name().contains("fmas") => Terms::Refined,
        "div" if op.name().contains("fixup") => Terms::Quotient,
        "cvt" if ["64", "32", "i16", "u16"].iter().any(|source| op.name().ends_with(source)) => Terms::Converted,
        _ => return None,
    })
}

type Pair<M> = [<M as Machine>::Row; 2];

#[inline(always)]
fn join<A: Alu>(low: A, high: A) -> F64<A> {
    U32::new(low).with_high(U32::new(high)).cast()
}

#[inline(always)]
fn split<A: Alu>(value: F64<A>) -> [A; 2] {
    [value.bits().low().0, value.bits().high().0]
}

/// A value as a meaning holds it, as an f64.
fn widened<M: Machine>(m: &mut M, format: Format, rows: &[M::Row]) -> Pair<M> {
    match format {
        Format::F64 => [rows[0], rows[1]],
        Format::I16 | Format::I32 => m.map([rows[0]], |[value]| split(I32::new(value).to_float())),
        Format::U16 | Format::U32 => m.map([rows[0]], |[value]| split(U32::new(value).to_float())),
        _ => m.map([rows[0]], |[value]| split(U32::new(value).cast::<f32>().widen())),
    }
}

/// Corrects a result of `format` that was rounded to nearest. `rows` hold the `sources` one after the other.
#[cold]
pub fn directed<M: Machine>(
    m: &mut M,
    inst: &Inst,
    (sources, rows): (&[Format], &[M::Row]),
    format: Format,
    result: Pair<M>,
) -> Pair<M> {
    if format.precision().is_some() && UNFUSED.contains(&operation(inst.op)) {
        let steps = if inst.op.name().contains("mix") { Format::F32 } else { format };
        let sum = unfused(m, [rows[0], rows[1], rows[2]], steps);
        // The legacy form gives a number for zero times infinity, and has nothing to round then.
        let sum = m.each([sum, result[0]], |[sum, nearest]| sum.cast::<f32>().is_nan().select(nearest, sum));
        return corrected(m, Terms::Converted, (&[Format::F32], &[sum]), format, [sum; 2]);
    }
    terms(inst.op).map_or(result, |terms| corrected(m, terms, (sources, rows), format, result))
}

/// Each step flushes denormals, whatever the mode.
fn unfused<M: Machine>(m: &mut M, sources: [M::Row; 3], format: Format) -> M::Row {
    let flushed = |m: &mut M, row| match format {
        Format::F16 => m.each([row], |[value]| round_to_normal_half(value.cast()).bits()),
        _ => m.each([row], |[value]| flush(value.cast::<f32>()).bits()),
    };
    let rounded = |m: &mut M, terms, operands: [M::Row; 2], nearest| {
        let [row, _] = corrected(m, terms, (&[format; 2], &operands), format, [nearest; 2]);
        flushed(m, row)
    };
    let [a, b, c] = sources.map(|row| flushed(m, row));
    let product = m.each([a, b], |[a, b]| (a.cast::<f32>() * b.cast::<f32>()).bits());
    let product = rounded(m, Terms::Product, [a, b], product);
    let sum = m.each([product, c], |[product, c]| (product.cast::<f32>() + c.cast::<f32>()).bits());
    rounded(m, Terms::Sum, [product, c], sum)
}

/// The result of `v_div_fmas` as it was before it was scaled back. That loses no bits.
fn unscaled<M: Machine>(m: &mut M, format: Format, rows: &[M::Row], result: Pair<M>) -> Pair<M> {
    let [low, high, scaled] = [2 * format.rows(), 3 * format.rows() - 1, 3 * format.rows()].map(|index| rows[index]);
    m.map([low, high, scaled, result[0], result[1]], move |[low, high, scaled, result_low, result_high]| {
        let power = match format {
            Format::F64 => rescaling(join(low, high), Bool::new(scaled)),
            _ => rescaling(U32::new(low).cast::<f32>(), Bool::new(scaled)),
        };
        split(join(result_low, result_high) * power_of_two(I32::from(0) - power))
    })
}

fn corrected<M: Machine>(
    m: &mut M,
    terms: Terms,
    (sources, rows): (&[Format], &[M::Row]),
    format: Format,
    mut result: Pair<M>,
) -> Pair<M> {
    let direction = format.precision().map_or(0, |precision| m.mode().rounding(precision));
    if direction == 0 {
        return result;
    }
    let [x, y, z] = [0, 1, 2].map(|index| {
        let index = index.min(sources.len() - 1);
        widened(m, sources[index], &rows[sources[..index].iter().map(|format| format.rows()).sum()..])
    });
    if format == Format::F16 {
        result[0] = m.each([result[0]], |[value]| value.cast::<f32>().to_half());
    }
    let value =
        if format == Format::F16 { [m.each([result[0]], |[bits]| bits.half_to_float().bits()); 2] } else { result };
    let nearest = widened(m, format, &value);
    let nearest = if terms == Terms::Refined { unscaled(m, format, rows, nearest) } else { nearest };
    let [step, negative_zero] = m.map([x[0], x[1], y[0], y[1], z[0], z[1], nearest[0], nearest[1]], move |lane| {
        let [x, y, z, nearest] = [0, 2, 4, 6].map(|first| join(lane[first], lane[first + 1]));
        let (step, negative_zero) = correction(terms, [x, y, z], nearest, direction);
        [step.0, negative_zero.select::<u32>(1, 0).0]
    });
    if format == Format::F64 {
        return m.map([result[0], result[1], step, negative_zero], |[low, high, step, negative_zero]| {
            let bits = join(low, high).bits() + I32::new(step).extend().cast::<u64>();
            split((bits | (U32::new(negative_zero).extend() << 63)).cast())
        });
    }
    let sign = format.bits() - 1;
    let bits =
        m.each([result[0], step, negative_zero], move |[bits, step, negative]| (bits + step) | (negative << sign));
    [if format == Format::F16 { m.each([bits], |[bits]| bits.half_to_float().bits()) } else { bits }; 2]
}

/// What to add to the bits of `nearest`, and whether it is a zero that must be negative.
#[inline(always)]
fn correction<A: Alu>(terms: Terms, [x, y, z]: [F64<A>; 3], nearest: F64<A>, direction: u32) -> (I32<A>, Bool<A>) {
    let (one, own_zero) = (F64::from(1.0), sign_of(nearest).cast::<f64>());
    let (a, b, c) = match terms {
        Terms::Sum => (x, one, y),
        Terms::Difference => (x, one, -y),
        Terms::ReversedDifference => (y, one, -x),
        Terms::Product => (x, y, own_zero),
        Terms::Fused | Terms::Refined => (x, y, z),
        Terms::Quotient => return (step_towards(out_of_range(y, z, nearest), nearest, direction), false.into()),
        Terms::Converted | Terms::Scaled => (x, one, own_zero),
    };
    let power = if terms == Terms::Scaled { y.to_i32().max(-4096).min(4096) } else { 0.into() };
    let overflowed = is_infinite(nearest) & is_finite(a) & is_finite(b) & is_finite(c);
    let error = overflowed.select(-nearest, excess(a, b, c, power, nearest));
    let cancelled = is_zero(nearest) & is_zero(error) & (sign_of(a) ^ sign_of(b)).ne(sign_of(c));
    (step_towards(error, nearest, direction), cancelled & (direction == DOWN))
}

/// What to add to the bits of `nearest`, which falls short of the exact result by something with the sign of `error`.
#[inline(always)]
fn step_towards<A: Alu>(error: F64<A>, nearest: F64<A>, direction: u32) -> I32<A> {
    let is_negative = sign_of(nearest).ne(0);
    let wanted = match direction {
        UP => error.gt(0.0),
        DOWN => error.lt(0.0),
        _ => is_negative.select(error.gt(0.0), error.lt(0.0)),
    };
    wanted.select(error.lt(0.0).select(-1, 1) * is_negative.select(-1, 1), 0)
}

#[inline(always)]
fn is_finite<A: Alu>(value: F64<A>) -> Bool<A> {
    value.abs().lt(f64::INFINITY)
}

/// The sign of a quotient's error, where ordinary numbers have given zero or infinity.
#[inline(always)]
fn out_of_range<A: Alu>(denominator: F64<A>, numerator: F64<A>, quotient: F64<A>) -> F64<A> {
    let is_ordinary = |value: F64<A>| is_finite(value) & !is_zero(value);
    let outwards = (sign_of(quotient) | F64::from(1.0).bits()).cast::<f64>();
    let has_left = is_ordinary(denominator) & is_ordinary(numerator) & !is_ordinary(quotient);
    has_left.select(is_zero(quotient).select::<f64>(outwards, -outwards), 0.0)
}

/// A number with the sign of `a * b * 2^power + c - nearest`.
#[inline(always)]
fn excess<A: Alu>(a: F64<A>, b: F64<A>, c: F64<A>, power: I32<A>, nearest: F64<A>) -> F64<A> {
    /// A term that is so many binary places below the other matters only by its sign.
    const FAR: i32 = 200;
    // Scaled so that the product is near one, nothing below overflows or underflows.
    let [(a, a_power), (b, b_power), (c_mantissa, c_power)] = [a, b, c].map(frexp);
    let product_power = a_power + b_power + power;
    let unit = is_zero(c).select(product_power, is_zero(a * b).select(c_power, product_power.max(c_power - FAR)));
    let c = ldexp(c_mantissa, (c_power - unit).max(-FAR));
    let nearest = ldexp(nearest, I32::from(0) - unit);
    let product = a * b;
    let (small, tiny) = exact_sum(c, a.mul_add(b, -product));
    let (large, rest) = exact_sum(product, small);
    ((large - nearest) + rest) + tiny
}

/// The rounded sum, and what it lacks.
#[inline(always)]
fn exact_sum<A: Alu>(a: F64<A>, b: F64<A>) -> (F64<A>, F64<A>) {
    let sum = a + b;
    let share_of_b = sum - a;
    (sum, (a - (sum - share_of_b)) + (b - share_of_b))
}
