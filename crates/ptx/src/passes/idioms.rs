//! The idioms for which a card has no instruction become primitives again, as few as their operands allow.

use std::ops::RangeInclusive;

use ir::Primitive::{Add, MaxSigned, MinSigned, Select, Sub};
use ir::{Graph, LiftedKernel, Operator, Recorded, Value, Width};
use semantics::math::float::{frexp, in_class, max, median, min, power_of_two};
use semantics::math::transcendental::log2_of_normal;
use semantics::value::Float;
use semantics::{Idiom, LaneValue};

type Bool = semantics::Bool<Recorded>;
type I32 = semantics::I32<Recorded>;
type F32 = semantics::F32<Recorded>;
type Ends = (i64, i64);

/// How far the operands of a power are followed.
const DEPTH: u32 = 6;

pub fn spell_out(kernel: &mut LiftedKernel) {
    let (graph, mut has_changed) = (&mut kernel.graph, false);
    for &value in &kernel.live {
        let Operator::Idiom(idiom) = graph[value].op else { continue };
        let args = graph[value].args.to_vec();
        graph.place = graph[value].place;
        let new = in_primitives(graph, idiom, &args);
        has_changed |= new.inspect(|&new| graph.replace(value, new)).is_some();
    }
    if has_changed {
        kernel.tidy();
    }
}

/// Gives nothing for an idiom that a card has.
pub fn in_primitives(graph: &mut Graph, idiom: Idiom, args: &[Value]) -> Option<Value> {
    match graph[args[0]].width {
        Width::W64 => spelled_out::<f64>(graph, idiom, args),
        _ => spelled_out::<f32>(graph, idiom, args),
    }
}

fn spelled_out<T: Float>(graph: &mut Graph, idiom: Idiom, args: &[Value]) -> Option<Value> {
    let float = |index: usize| LaneValue::<Recorded, T>::new(Recorded(args[index]));
    let new = match idiom {
        Idiom::Scale => return Some(scale(graph, float(0), args[1])),
        Idiom::Mantissa => graph.record(|| frexp(float(0)).0.0),
        Idiom::Exponent => graph.record(|| frexp(float(0)).1.0),
        Idiom::InClass => match graph.constant_of(args[1]) {
            Some(classes) => graph.record(|| is_in_classes(float(0), classes as u32).0),
            None => {
                let (classes, form) = (LaneValue::new(Recorded(args[1])), (T::WIDTH.bits(), T::FRACTION_BITS));
                graph.record(|| in_class(float(0).bits(), classes, form).0)
            }
        },
        Idiom::Median => {
            let bound = |index: usize| graph.constant_of(args[index]).map(|bits| f32::from_bits(bits as u32));
            // With a NaN, the median is the lower bound.
            let is_clamp = bound(1).zip(bound(2)).is_some_and(|(low, high)| low < high);
            let [a, b, c] = [0, 1, 2].map(float);
            graph.record(|| if is_clamp { min(max(a, b), c) } else { median(a, b, c) }.0)
        }
        Idiom::Log2 => {
            let special = F32::new(Recorded(graph.idiom(Idiom::RoughLog2, args, Width::W32)));
            let (x, [least, infinity]) =
                (F32::new(Recorded(args[0])), [f32::MIN_POSITIVE, f32::INFINITY].map(f32::to_bits));
            graph.record(|| (x.bits() - least).lt(infinity - least).select::<f32>(log2_of_normal(x), special).0)
        }
        _ => return None,
    };
    Some(new.0)
}

/// A product with up to three normal powers of two, of which the nearest to 1 comes first. If any but the last rounds,
/// the last is the smallest that there is, and the result is zero in any case.
fn scale<T: Float>(graph: &mut Graph, value: LaneValue<Recorded, T>, power: Value) -> Value {
    if let Some([condition, yes, no]) = graph.made_by(Select, power)
        && [yes, no].iter().all(|&side| graph.is_constant(side))
    {
        let [yes, no] = [yes, no].map(|side| scale(graph, value, side));
        return graph.select(condition, yes, no);
    }
    let ([least, most], range) = ([1 - T::BIAS, T::BIAS], signed_range(graph, power, DEPTH));
    let is_within = |steps: i64| steps * i64::from(least) <= *range.start() && *range.end() <= steps * i64::from(most);
    let steps = (0..3).find(|&steps| is_within(steps));
    graph.record(|| {
        let (mut rest, mut powers) = (I32::new(Recorded(power)), Vec::new());
        for step in 1..=steps.unwrap_or(3) {
            let part = if Some(step) == steps { rest } else { rest.max(least).min(most) };
            powers.push(part);
            rest = rest - part;
        }
        powers.into_iter().rev().fold(value, |product, power| product * power_of_two(power)).0.0
    })
}

fn signed_range(graph: &Graph, value: Value, depth: u32) -> RangeInclusive<i64> {
    let (node, any) = (&graph[value], i64::from(i32::MIN)..=i64::from(i32::MAX));
    let ends = |index: usize| signed_range(graph, node.args[index], depth - 1).into_inner();
    let combine = |first: usize, rule: fn(Ends, Ends) -> RangeInclusive<i64>| rule(ends(first), ends(first + 1));
    let range = match node.op {
        Operator::Constant(bits) => i64::from(bits as i32)..=i64::from(bits as i32),
        Operator::Idiom(Idiom::Exponent) if graph[node.args[0]].width == Width::W32 => -148..=128,
        Operator::Idiom(Idiom::Exponent) => -1073..=1024,
        _ if graph.is_non_negative(value) => 0..=node.facts.max as i64,
        _ if depth == 0 => return any,
        Operator::Primitive(Add, _) => combine(0, |a, b| a.0 + b.0..=a.1 + b.1),
        Operator::Primitive(Sub, _) => combine(0, |a, b| a.0 - b.1..=a.1 - b.0),
        Operator::Primitive(MinSigned, _) => combine(0, |a, b| a.0.min(b.0)..=a.1.min(b.1)),
        Operator::Primitive(MaxSigned, _) => combine(0, |a, b| a.0.max(b.0)..=a.1.max(b.1)),
        Operator::Primitive(Select, _) => combine(1, |a, b| a.0.min(b.0)..=a.1.max(b.1)),
        _ => return any,
    };
    if any.contains(range.start()) && any.contains(range.end()) { range } else { any }
}

/// The classes of numbers lie in order along the line, so those that are next to each other share their comparisons.
fn is_in_classes<T: Float>(value: LaneValue<Recorded, T>, classes: u32) -> Bool {
    const NANS: u32 = 3;
    let (normal, sign) = (1u64 << T::FRACTION_BITS, 1u64 << (T::WIDTH.bits() - 1));
    let infinity = sign - normal;
    // Where the magnitudes of zeros, denormals, normal numbers, infinities and the two kinds of NaN start.
    let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
    let [positive, negative] = [[6, 7, 8, 9], [5, 4, 3, 2]].map(|bits| bits.map(|bit| classes >> bit & 1 != 0));
    let (size, float) = (value.abs(), LaneValue::<Recorded, T>::from_raw);
    let bits_within = |bits: LaneValue<Recorded, T::Bits>, start: u64, end: u64| {
        (bits - LaneValue::from_raw(start)).lt(LaneValue::from_raw(end - start))
    };
    let size_within = |first: usize, end: usize| match (first, end) {
        (0, _) => size.float_le(float(starts[end] - 1)),
        (3, _) => size.eq(float(infinity)),
        _ => float(starts[first]).float_le(size) & size.float_le(float(starts[end] - 1)),
    };
    let mut found = match classes & NANS {
        0 => Bool::from(false),
        NANS => value.is_nan(),
        kind => bits_within(size.bits(), starts[3 + kind as usize], starts[4 + kind as usize]),
    };
    let (signs, mut first) = (Vec::from_iter(positive.into_iter().zip(negative)), 0);
    for run in signs.chunk_by(|a, b| a == b) {
        let end = first + run.len();
        found = found
            | match run[0] {
                (false, false) => Bool::from(false),
                (true, true) => size_within(first, end),
                (true, false) => bits_within(value.bits(), starts[first], starts[end]),
                (false, true) => bits_within(value.bits(), sign + starts[first], sign + starts[end]),
            };
        first = end;
    }
    found
}
