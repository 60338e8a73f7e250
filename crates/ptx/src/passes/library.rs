//! The sequences into which AMD's compiler expands a function lean on instructions that a card lacks. Each one that
//! is recognised whole, its special cases included, gives way to one that suits a card and is no less accurate.

use std::sync::LazyLock;

use ir::Primitive::{High, Low, Select};
use ir::{Graph, LiftedKernel, Value};

use super::pattern::{Names, Pattern};

/// A power of two from 2^-126 to 2^126 is split off, and `Exp2` of the rest overflows and vanishes by itself.
macro_rules! exp {
    ($x:literal) => {
        concat!(
            "(FloatMul (ShiftLeft biased=(FloatMulAdd (Saturate (FloatMulAdd y=",
            $x,
            " 0x3bbb989d 0x3f000000)) 0x437c0000 0x4b400001) 23)
             (Exp2 (FloatMulAdd y 0x32a57060 (FloatMulAdd y 0x3fb8aa3b (FloatSub 0x4b40007f biased)))))"
        )
    };
}

/// The root of a double, which is first scaled by this power if it is tiny.
macro_rules! root {
    ($power:literal) => {
        concat!("(Select (InClass scaled=(Scale x ", $power, ") 0x260) scaled
           (Scale
             (FloatMulAdd
               (FloatMulAdd
                 -third=(FloatMulAdd
                   (FloatMulAdd
                     -second=(FloatMulAdd first=(FloatMul scaled inverse=(ReciprocalRoot scaled))
                       error=(FloatMulAdd -half=(FloatMul inverse 0x3fe0000000000000) first 0x3fe0000000000000) first)
                     second scaled)
                   slope=(FloatMulAdd half error half) second)
                 third scaled)
               slope third)
             (Select is_tiny 0xffffff80 0)))")
    };
}

/// What to look for, and what to make of it. See [`Pattern`] for the text.
const RULES: &[(&str, &str)] = &[
    // expf(x) and expf(-x)
    (
        "(Select (FloatLess 0x42b17218 x) 0x7f800000 (Select (FloatLess x 0xc2ce8ed0) 0
           (Scale (Exp2 (FloatAdd (FloatSub head=(FloatMul x 0x3fb8aa3b) whole=(RoundEven head))
                                  (FloatMulAdd x 0x32a5705f (FloatMulAdd x 0x3fb8aa3b -head))))
                  (FloatToSigned whole))))",
        exp!("x"),
    ),
    (
        "(Select (FloatLess x 0xc2b17218) 0x7f800000 (Select (FloatLess 0x42ce8ed0 x) 0
           (Scale (Exp2 (FloatAdd (FloatSub head=(FloatMul x 0xbfb8aa3b) whole=(RoundEven head))
                                  (FloatMulAdd x 0xb2a5705f (FloatMulAdd x 0xbfb8aa3b -head))))
                  (FloatToSigned whole))))",
        exp!("-x"),
    ),
    // sqrtf(x), correctly rounded
    (
        "(Select (InClass scaled=(Select is_tiny=(FloatLess x 0x0f800000) (FloatMul x 0x4f800000) x) 0x260) scaled
           (Select is_tiny
             (FloatMul 0x37800000
               root=(Select (FloatLess 0 (FloatMulAdd -above=(Add rough=(Root scaled) 1) rough scaled)) above
                 (Select (FloatLessEqual (FloatMulAdd -below=(Add rough 0xffffffff) rough scaled) 0) below rough)))
             root))",
        "(SquareRoot x)",
    ),
    // sqrt(x)
    (root!("(Select is_tiny=(FloatLess x 0x1000000000000000) 256 0)"), "(SquareRoot x)"),
    (root!("(ShiftLeft (Select is_tiny=(FloatLess x 0x1000000000000000) 1 0) 8)"), "(SquareRoot x)"),
    // x / y, where an error of 2.5 ulp is allowed
    ("(Scale (FloatMul (Mantissa x) (Reciprocal (Mantissa y))) (Sub (Exponent x) (Exponent y)))", "(FloatDiv x y)"),
    // __powf(x, y), which only the absolute error of the logarithm sways
    ("(Exp2 (FloatMul y (Log2 x)))", "(Exp2 (FloatMul y (RoughLog2 x)))"),
    // The rest are exact. A selection between a product and its factor is one instruction under a predicate.
    ("(FloatMul x (Select c y 0x3f800000))", "(Select c (FloatMul x y) x)"),
    ("(Max x x)", "x"),
    ("(FloatMul x 0x3f800000)", "x"),
    ("(Exponent (Widen x))", "(Exponent x)"),
    (
        "(Or (ShiftRight low count) (ShiftLeft (ShiftLeft high 1) (Xor count 0xffffffff)))",
        "(FunnelShift low high count)",
    ),
];

static PATTERNS: LazyLock<Vec<[Pattern; 2]>> =
    LazyLock::new(|| RULES.iter().map(|&(old, new)| [old, new].map(Pattern::new)).collect());

pub fn replace(LiftedKernel { graph, live, .. }: &mut LiftedKernel) {
    for &value in live.iter() {
        graph.place = graph[value].place;
        if let Some(new) = rewritten(graph, value).or_else(|| rewritten_half(graph, value)) {
            graph.replace(value, new);
        }
    }
}

fn rewritten(graph: &mut Graph, value: Value) -> Option<Value> {
    let mut names = Names::new();
    let [_, new] = PATTERNS.iter().find(|[old, _]| {
        names.clear();
        old.matches(graph, value, &mut names)
    })?;
    Some(new.make(graph, &mut names))
}

/// Machine code selects between doubles a half at a time.
fn rewritten_half(graph: &mut Graph, value: Value) -> Option<Value> {
    let [condition, yes, no] = graph.made_by(Select, value)?;
    let wholes = |half| Some((half, graph.made_by(half, yes)?, graph.made_by(half, no)?));
    let (half, [yes], [no]) = [Low, High].into_iter().find_map(wholes)?;
    let whole = graph.select(condition, yes, no);
    rewritten(graph, whole).map(|new| graph.unary(half, new))
}
