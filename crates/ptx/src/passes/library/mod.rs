//! The sequences into which AMD's compiler expands a function lean on instructions that a card lacks, and many work on
//! pairs of floats. Each one that is recognised gives way to one that suits a card and keeps within the function's
//! bound.
//!
//! A rule matches the steps of its sequence and their constants. Many end before the selections that put in a
//! function's special cases, since the compiler drops or merges those as the caller allows. The selections then stay,
//! and the new value agrees with the old one for a NaN and for each operand at which the old one is the function.

mod exponentials;
mod logarithms;
mod pairs;
mod preparation;
mod roots;
mod trigonometry;

use std::sync::LazyLock;

use ir::Primitive::{High, Low, Select};
use ir::{Graph, LiftedKernel, Value};

use super::pattern::{Pattern, PatternReader, Step};

/// What to look for, and what to make of it. See [`Pattern`] for the text.
type Rule = (&'static str, &'static str);

const STEPS: &[Step] = &[
    ("Abs x", "(And x (Either 0x7fffffff 0x7fffffffffffffff))"),
    ("Twice x", "(Either (FloatAdd x x) (Scale x 1) (FloatMul x 2.0))"),
    // `power`, which is `2^count`, if the condition holds
    ("OrZero condition power count", "(Either (Select condition power 0) (ShiftLeft (Select condition 1 0) count))"),
    ("Quiet x", "(Either (FloatMax x x) x)"),
    ("Newton x inverse", "(FloatMulAdd (FloatMulAdd -x inverse 1.0) inverse inverse)"),
    ("AmdsInverse x", "(Either (Reciprocal x) (Newton x (Newton x (FloatDiv 1.0 x))))"),
    // Of a double, `Reciprocal` gives about 20 bits. This is `factor / x` with three times as many.
    (
        "Ratio factor x",
        "error=(FloatMulAdd -x rough=(Reciprocal x) 1.0) first=(FloatMul factor rough)
         (FloatMulAdd first (FloatMulAdd error error error) first)",
    ),
];

const RULES: &[Rule] = &[
    // x / y, where an error of 2.5 ulp is allowed
    ("(Scale (FloatMul (Mantissa x) (Reciprocal (Mantissa y))) (Sub (Exponent x) (Exponent y)))", "(FloatDiv x y)"),
    // The reciprocal of a double is correctly rounded here. One step stays, since it makes a NaN of 0 and of infinity.
    ("(Newton x once=(Newton x (FloatDiv 0x3ff0000000000000 x)))", "once"),
    // The rest are exact. A selection between a product and its factor is one instruction under a predicate.
    ("(FloatMul x (Select c y 0x3f800000))", "(Select c (FloatMul x y) x)"),
    ("(FloatMul x 0x3f800000)", "x"),
    ("(Exponent (Widen x))", "(Exponent x)"),
    (
        "(Or (ShiftRight low count) (ShiftLeft (ShiftLeft high 1) (Xor count 0xffffffff)))",
        "(FunnelShift low high count)",
    ),
];

static PATTERNS: LazyLock<Vec<[Pattern; 2]>> = LazyLock::new(|| {
    let steps = [STEPS, pairs::STEPS, exponentials::STEPS, logarithms::STEPS, roots::STEPS].concat();
    let rules = [exponentials::RULES, logarithms::RULES, roots::RULES, trigonometry::RULES, RULES].concat();
    let mut reader = PatternReader::new(steps);
    rules.into_iter().map(|(old, new)| [old, new].map(|text| reader.read(text))).collect()
});

pub fn replace(kernel: &mut LiftedKernel) {
    preparation::prepare(kernel);
    let LiftedKernel { graph, live, .. } = kernel;
    for &value in live.iter() {
        graph.place = graph[value].place;
        if let Some(new) = rewritten(graph, value).or_else(|| rewritten_half(graph, value)) {
            graph.replace(value, new);
        }
    }
}

fn rewritten(graph: &mut Graph, value: Value) -> Option<Value> {
    PATTERNS.iter().find_map(|[old, new]| old.rewrite(new, graph, value))
}

/// Machine code selects between doubles a half at a time. The other half may stay as it is, so a rule that starts from
/// a selection between doubles must be exact.
fn rewritten_half(graph: &mut Graph, value: Value) -> Option<Value> {
    let [condition, yes, no] = graph.made_by(Select, value)?;
    let wholes = |half| Some((half, graph.made_by(half, yes)?, graph.made_by(half, no)?));
    let (half, [yes], [no]) = [Low, High].into_iter().find_map(wholes)?;
    let whole = graph.select(condition, yes, no);
    rewritten(graph, whole).map(|new| graph.unary(half, new))
}
