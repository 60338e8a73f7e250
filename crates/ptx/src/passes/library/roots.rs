//! Square roots, their reciprocals, cube roots and `hypot`.

use super::{Rule, Step};

pub const STEPS: &[Step] = &[
    // Goldschmidt's iteration. `slope` is near half the root's reciprocal.
    ("AmdsError x inverse", "(FloatMulAdd -(FloatMul inverse 0.5) (FloatMul x inverse) 0.5)"),
    (
        "AmdsSlope x",
        "inverse=(ReciprocalRoot x) half=(FloatMul inverse 0.5) (FloatMulAdd half (AmdsError x inverse) half)",
    ),
    ("Refined root x", "(FloatMulAdd (FloatMulAdd -root root x) (AmdsSlope x) root)"),
    (
        "AmdsRoot x",
        "inverse=(ReciprocalRoot x) first=(FloatMul x inverse)
         (Refined (FloatMulAdd first (AmdsError x inverse) first) x)",
    ),
    // `hypot` scales its operands by the exponent of the larger one.
    ("AmdsExponent a b", "most=(FloatMax (Quiet a) (Quiet b)) (Exponent (Either most (Widen most)))"),
    ("Squares a b", "(FloatMulAdd a a (FloatMul b b))"),
    (
        "AmdsSquares a b exponent",
        "small=(Scale a down=(Sub 0 exponent)) other=(Scale b down)
         (Either (Squares small other) (Squares other small))",
    ),
];

pub const RULES: &[Rule] = &[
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
    // sqrt(x), which first scales a tiny operand
    (
        "is_tiny=(FloatLess x 0x1000000000000000) scaled=(Scale x (OrZero is_tiny 256 8))
         (Select (InClass scaled 0x260) scaled
           (Scale (Refined (AmdsRoot scaled) scaled) (Select is_tiny 0xffffff80 0)))",
        "(SquareRoot x)",
    ),
    // rsqrt(x). The card's reciprocal root of a double already includes such a step.
    (
        "root=(F64 (ReciprocalRoot x)) error=(FloatMulAdd (FloatMul root -x) root 1.0)
         (FloatMulAdd (FloatMul root error) (FloatMulAdd error 0.375 0.5) root)",
        "root",
    ),
    // cbrtf(x), after a denormal has been scaled. With x^(-2/3) at hand, Newton's step needs no reciprocal.
    (
        "rough=(Exp2 (FloatMul (Log2 x) 0x3eaaaaab))
         (FloatMulAdd (FloatMulAdd (Reciprocal (FloatMul rough rough)) -x rough) 0xbeaaaaab rough)",
        "power=(Exp2 (FloatMul (RoughLog2 x) 0xbf2aaaab)) root=(FloatMul x power)
         (FloatMulAdd (FloatMulAdd -root (FloatMul root power) 1.0) (FloatMul root 0x3eaaaaab) root)",
    ),
    // hypotf(x, y) and hypot(x, y). Without the last two bits of the exponent, both scales are normal.
    (
        "exponent=(AmdsExponent a=(Size x) b=(Size y)) sum=(AmdsSquares a b exponent) is_tiny=(FloatLess sum 0x00800000)
         (Scale (Either (Root sum)
           (Scale (Root (Scale sum (OrZero is_tiny 32 5))) (Select is_tiny 0xfffffff0 0))) exponent)",
        "bits=(And (MaxSigned a b) 0x7e000000) down=(Sub 0x7e800000 bits)
         (FloatMul (Root (Squares (FloatMul a down) (FloatMul b down))) (Add bits 0x00800000))",
    ),
    (
        "exponent=(AmdsExponent a=(Size x) b=(Size y)) sum=(AmdsSquares a b exponent)
         (F64 (Scale (Select (FloatEqual sum 0.0) sum (AmdsRoot sum)) exponent))",
        "bits=(And (MaxSigned (High a) (High b)) 0x7fc00000) down=(Pack 0 (Sub 0x7fd00000 bits))
         (FloatMul (SquareRoot (Squares (FloatMul a down) (FloatMul b down))) (Pack 0 (Add bits 0x00100000)))",
    ),
];
