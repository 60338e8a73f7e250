//! The sequences into which AMD's compiler expands a function lean on instructions that a card lacks. Each one that
//! is recognised whole, its special cases included, gives way to one that suits a card and keeps within the function's bound.

use std::sync::LazyLock;

use ir::Primitive::{High, Low, Select};
use ir::{Graph, LiftedKernel, Value};

use super::pattern::{Names, Pattern, value_of};

#[rustfmt::skip]
macro_rules! amds_exp {
    ($x:literal) => {
        concat!("(Select (FloatLess 0x42b17218 operand=", $x, ") 0x7f800000 (Select (FloatLess operand 0xc2ce8ed0) 0
           (Scale (Exp2 (FloatAdd (FloatSub head=(FloatMul operand 0x3fb8aa3b) whole=(RoundEven head))
                                  (FloatMulAdd operand 0x32a5705f (FloatMulAdd operand 0x3fb8aa3b -head))))
                  (FloatToSigned whole))))")
    };
}

#[rustfmt::skip]
macro_rules! amds_exp_of_negated {
    ($x:literal) => {
        concat!("(Select (FloatLess operand=", $x, " 0xc2b17218) 0x7f800000 (Select (FloatLess 0x42ce8ed0 operand) 0
           (Scale (Exp2 (FloatAdd (FloatSub head=(FloatMul operand 0xbfb8aa3b) whole=(RoundEven head))
                                  (FloatMulAdd operand 0xb2a5705f (FloatMulAdd operand 0xbfb8aa3b -head))))
                  (FloatToSigned whole))))")
    };
}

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

/// The logarithm in `powf`, as the sum of `high` and the float that this matches. Each of its steps is done on two floats.
const AMDS_LONG_LOGARITHM: &str = "
    m=(FloatMul fraction=(Mantissa x) (Select (FloatLess fraction 0x3f2aaaab) 0x40000000 0x3f800000)) e=(SignedToFloat n)
    above=(FloatAdd m 0x3f800000) below=(FloatAdd m 0xbf800000) inverse=(Reciprocal above)

    a0=(FloatMul below inverse) a1=(FloatMul above a0)
    a2=(FloatMulAdd a0 (FloatSub m (FloatAdd above 0xbf800000)) (FloatMulAdd a0 above -a1))
    a3=(FloatAdd a1 a2) a4=(FloatSub below a3)
    a5=(FloatMul inverse (FloatAdd a4 (FloatAdd (FloatSub (FloatSub a3 a1) a2) (FloatSub (FloatSub below a4) a3))))
    ratio=(FloatAdd a0 a5) ratio_rest=(FloatSub a5 (FloatSub ratio a0))
    twice=(Either (FloatAdd ratio ratio) (Scale ratio 1) (FloatMul ratio 0x40000000))

    b0=(FloatMul ratio ratio) b1=(FloatMulAdd ratio (FloatAdd ratio_rest ratio_rest) (FloatMulAdd ratio ratio -b0))
    square=(FloatAdd b0 b1) square_rest=(FloatSub b1 (FloatSub square b0))

    c0=(FloatMulAdd square (FloatMulAdd square 0x3e76c4e1 0x3e91f4c4) 0x3ecccdef) c1=(FloatMul square c0)
    c2=(FloatMulAdd square_rest c0 (FloatMulAdd square c0 -c1)) c3=(FloatAdd c1 c2) c4=(FloatAdd c3 0x3f2aaaaa)
    c5=(FloatAdd (FloatAdd 0x31739010 (FloatSub c2 (FloatSub c3 c1))) (FloatSub c3 (FloatAdd c4 0xbf2aaaaa)))
    series=(FloatAdd c4 c5) series_rest=(FloatAdd c5 (FloatSub c4 series))

    d0=(FloatMul ratio square)
    d1=(FloatMulAdd square_rest ratio (FloatMulAdd square ratio_rest (FloatMulAdd square ratio -d0)))
    cube=(FloatAdd d0 d1) cube_rest=(FloatSub d1 (FloatSub cube d0))

    e0=(FloatMul cube series) e1=(FloatMulAdd cube_rest series (FloatMulAdd cube series_rest (FloatMulAdd cube series -e0)))
    e2=(FloatAdd e0 e1) e3=(FloatAdd twice e2)
    e4=(FloatAdd
         (FloatAdd (Either (FloatAdd ratio_rest ratio_rest) (Scale ratio_rest 1) (FloatMul ratio_rest 0x40000000))
                   (FloatSub e1 (FloatSub e2 e0)))
         (FloatSub e2 (FloatSub e3 twice)))
    of_m=(FloatAdd e3 e4) of_m_rest=(FloatSub e4 (FloatSub of_m e3))

    f0=(FloatMul e 0x3f317218) f1=(FloatMulAdd e 0xb102e308 (FloatMulAdd e 0x3f317218 -f0))
    of_e=(FloatAdd f0 f1) of_e_rest=(FloatSub f1 (FloatSub of_e f0))

    g0=(FloatAdd of_e of_m) g1=(FloatSub g0 of_e) g2=(FloatAdd of_e_rest of_m_rest) g3=(FloatSub g2 of_e_rest)
    g4=(FloatAdd g2 (FloatAdd (FloatSub of_m g1) (FloatSub of_e (FloatSub g0 g1)))) g5=(FloatAdd g0 g4)
    g6=(FloatAdd (FloatAdd (FloatSub of_m_rest g3) (FloatSub of_e_rest (FloatSub g2 g3))) (FloatSub g4 (FloatSub g5 g0)))
    high=(FloatAdd g5 g6)
    (FloatSub g6 (FloatSub high g5))";

/// The series for `2 atanh(u / 2)` gives over 30 bits if just its first two terms are worked out in two floats. The first part
/// of ln 2 is so short that its product with `e` is exact.
const LONG_LOGARITHM: &str = "
    u=(FloatMul (FloatAdd below below) inverse) gap=(FloatSub below u)
    u_rest=(FloatMul inverse (FloatMulAdd -u below (FloatAdd gap gap)))
    q=(FloatMul u u) t=(FloatMul u q) t_rest=(FloatMulAdd u (FloatMulAdd u u -q) (FloatMulAdd u q -t))

    first=(FloatMulAdd e 0x3f317200 u) first_rest=(FloatMulAdd e 0x35bfbe8e (FloatAdd (FloatMulAdd e 0x3f317200 -first) u))
    second=(FloatMulAdd t 0x3daaaaab first) second_rest=(FloatMulAdd t 0x3daaaaab (FloatSub first second))
    factor=(FloatMulAdd q (FloatMulAdd q (FloatMulAdd q 0x39f32c3d 0x3b121670) 0x3c4ccd35) 0xb14c1f56)
    others=(FloatMulAdd t factor
             (FloatMulAdd t_rest 0x3daaaaab
               (FloatMulAdd u_rest (FloatMulAdd q 0x3e800000 0x3f800000) (FloatAdd first_rest second_rest))))
    new_high=(FloatAdd second others)
    (FloatSub others (FloatSub new_high second))";

/// What to look for, and what to make of it. See [`Pattern`] for the text. A value that is made as `new_x` also takes the
/// place of `x`.
const RULES: &[(&str, &str)] = &[
    // expf(x) and expf(-x)
    (amds_exp!("x"), exp!("x")),
    (amds_exp_of_negated!("x"), exp!("-x")),
    // In tanhf(x) and erff(x) the power is small beside 1, or its reciprocal is, so the last bits of its exponent are lost.
    (
        concat!(
            "twice=(FloatAdd size=(And x 0x7fffffff) size) (FloatMulAdd (Reciprocal (FloatAdd 0x3f800000 ",
            amds_exp!("twice"),
            ")) 0xc0000000 0x3f800000)"
        ),
        "(FloatMulAdd (Reciprocal (FloatAdd 0x3f800000 (Exp2 (FloatMul size 0x4038aa3b)))) 0xc0000000 0x3f800000)",
    ),
    (
        concat!(
            "power=(FloatMulAdd size=(And x 0x7fffffff) (FloatMulAdd size (FloatMulAdd size rest 0x3f228afd) 0x3e03c728) size)
             (FloatSub 0x3f800000 ",
            amds_exp_of_negated!("power"),
            ")"
        ),
        "(FloatSub 0x3f800000 (Exp2 (FloatMul power 0xbfb8aa3b)))",
    ),
    // The last step of exp(x). Its series is near 1, so two normal powers of two reach every result.
    (
        "whole=(RoundEven (FloatMul x 0x3ff71547652b82fe))
         rest=(FloatMulAdd whole 0xbc7abc9e3b39803f (FloatMulAdd whole 0xbfe62e42fefa39ef x))
         (Scale series=(FloatMulAdd rest (FloatMulAdd rest tail 0x3ff0000000000000) 0x3ff0000000000000)
                power=(FloatToSigned whole))",
        "bounded=(MinSigned (MaxSigned power 0xfffff830) 2000) half=(ShiftRightSigned bounded 1)
         (FloatMul (FloatMul series (Pack 0 (Add (ShiftLeft half 20) 0x3ff00000)))
                   (Pack 0 (Add (ShiftLeft (Sub bounded half) 20) 0x3ff00000)))",
    ),
    (AMDS_LONG_LOGARITHM, LONG_LOGARITHM),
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
    let result = new.make(graph, &mut names);
    for &(name, made) in &names {
        name.strip_prefix("new_").and_then(|old| value_of(&names, old)).inspect(|&old| graph.replace(old, made));
    }
    Some(result)
}

/// Machine code selects between doubles a half at a time.
fn rewritten_half(graph: &mut Graph, value: Value) -> Option<Value> {
    let [condition, yes, no] = graph.made_by(Select, value)?;
    let wholes = |half| Some((half, graph.made_by(half, yes)?, graph.made_by(half, no)?));
    let (half, [yes], [no]) = [Low, High].into_iter().find_map(wholes)?;
    let whole = graph.select(condition, yes, no);
    rewritten(graph, whole).map(|new| graph.unary(half, new))
}
