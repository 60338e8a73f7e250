//! The exponentials, and the hyperbolic functions and `erff`, which are built on them.

use super::{Rule, Step};

pub const STEPS: &[Step] = &[
    // `high + rest` is the base's binary logarithm.
    (
        "AmdsPowerf x high rest least most",
        "top=(FloatMul x high) whole=(RoundEven top)
         (Select (FloatLess most x) 0x7f800000 (Select (FloatLess x least) 0
           (Scale (Exp2 (FloatAdd (FloatSub top whole) (FloatMulAdd x rest (FloatMulAdd x high -top))))
                  (FloatToSigned whole))))",
    ),
    ("AmdsExpf x", "(AmdsPowerf x 0x3fb8aa3b 0x32a5705f 0xc2ce8ed0 0x42b17218)"),
    // (e^x - 1 - x) / x², near 0
    (
        "AmdsExpSeries x",
        "(Either (Polynomial x 0x3ab42872 0x3c091de6 0x3d2aadcc 0x3e2aaa47 0x3efffffc)
                 (Polynomial x 0x3e5ade156a5dcb37 0x3e928af3fca7ab0c 0x3ec71dee623fde64 0x3efa01997c89e6b0
                               0x3f2a01a014761f6e 0x3f56c16c1852b7b0 0x3f81111111122322 0x3fa55555555502a1
                               0x3fc5555555555511 0x3fe000000000000b))",
    ),
    ("AmdsWhole x", "(RoundEven (FloatMul x (Either 0x3fb8aa3b 0x3ff71547652b82fe)))"),
    (
        "AmdsExpOfPair a",
        "whole=(AmdsWhole a)
         first=(QuickSum (FloatMulAdd whole (Either 0xbf317200 0xbfe62e42fefa3000) a) (Rest a))
         second=(QuickMinus first (FloatMul whole (Either 0x35bfbc00 0x3d53de6af278e000)))
         left=(QuickMinus second (FloatMul whole (Either 0x2ea39ef3 0x3ac9cc01f97b57a0)))
         (Scaled (QuickPlus 1.0 (QuickPlus left (Times (Squared left) (AmdsExpSeries left)))) (FloatToSigned whole))",
    ),
    (
        "AmdsHalfExp x",
        "top=(Difference x (Either 0x3f317218 0x3fe62e42fefa39ef))
         (AmdsExpOfPair (QuickSum top (FloatAdd (Rest top) (Either 0x3102e308 0xbc7abc9e3b39803f))))",
    ),
    ("Quarter x", "(Either (Scale x 0xfffffffe) (FloatMul x 0.25))"),
    ("AmdsQuarterOver a", "inverse=(Inverted a) (Pair (Quarter inverse) (Quarter (Rest inverse)))"),
    ("AmdsSinh x", "half=(AmdsHalfExp x) (QuickMinus half (AmdsQuarterOver half))"),
    ("AmdsCosh x", "half=(AmdsHalfExp x) (QuickPlus half (AmdsQuarterOver half))"),
    // The largest whole power is taken as one less, and the result is doubled afterwards.
    (
        "AmdsExpm1 whole left series last most largest",
        "is_last=(FloatEqual whole last) power=(FloatToSigned whole)
         scale=(Either (Scale 1.0 (Select is_last most power)) (Select is_last largest (Scale 1.0 power)))
         (FloatMulAdd scale (FloatMulAdd left (FloatMul left series) left) (FloatAdd scale -1.0))",
    ),
    // A power of two from 2^-126 to 2^126 is split off, and `Exp2` of the rest overflows and vanishes by itself.
    // `slope` is `high / 252`. The last bits of `bias` are the exponent field of the result's factor at the lower end.
    ("Biased x slope bias", "(FloatMulAdd (Saturate (FloatMulAdd x slope 0.5)) 252.0 bias)"),
    (
        "Powerf x high rest slope bias",
        "biased=(Biased x slope bias)
         (FloatMul (ShiftLeft biased 23)
                   (Exp2 (FloatMulAdd x rest (FloatMulAdd x high (FloatSub (FloatAdd bias 126.0) biased)))))",
    ),
    // The sum with 1.5 * 2^23 or 1.5 * 2^52 ends in the nearest whole power of two. For a float, that is added to
    // `bias`.
    ("Rounded32 x bias", "(FloatMulAdd x 0x3fb8aa3b bias)"),
    ("Rounded64 x", "(FloatMulAdd x 0x3ff71547652b82fe 0x4338000000000000)"),
    ("Whole64 rounded", "(FloatSub rounded 0x4338000000000000)"),
    // e^x over that power, less 1. The pair's first float is exact.
    (
        "Growth32 x whole",
        "top=(FloatMulAdd whole 0xbf317218 x) lost=(FloatMul whole 0x3102e308) left=(FloatAdd top lost)
         series=(Polynomial left 0x3ab6ab47 0x3c091474 0x3d2aaa70 0x3e2aaa57 0.5)
         (Pair top (FloatMulAdd (FloatMul left left) series lost))",
    ),
    (
        "Growth64 x whole",
        "top=(FloatMulAdd whole 0xbfe62e42fefa39ef x) lost=(FloatMul whole 0xbc7abc9e3b39803f) left=(FloatAdd top lost)
         series=(Polynomial left 0x3e5af70a00000000 0x3e928a2c92a20b6c 0x3ec71ddede0ed475 0x3efa019a66c2966f
                                 0x3f2a01a01b419c40 0x3f56c16c17f3e39c 0x3f8111111110ec07 0x3fa55555555520e3
                                 0x3fc555555555555b 0x3fe0000000000005)
         (Pair top (FloatMulAdd (FloatMul left left) series lost))",
    ),
    // `scale * (1 + growth) - unit`
    ("Grown scale growth unit", "(FloatMulAdd scale (Rest growth) (FloatMulAdd scale growth (FloatSub scale unit)))"),
    // 2^power times the double whose high word is `unit`
    ("TwoTo64 power unit", "(Pack 0 (Add (ShiftLeft power 20) unit))"),
];

pub const RULES: &[Rule] = &[
    // expf(x) and exp10f(x)
    ("(AmdsExpf x)", "(Powerf x 0x3fb8aa3b 0x32a57060 0x3bbb989d 0x4b400001)"),
    (
        "(AmdsPowerf x 0x40549a78 0x33979a37 0xc23369f4 0x421a209b)",
        "(Powerf x 0x40549a78 0x33979a37 0x3c57fa62 0x4b400001)",
    ),
    // In tanhf(x) and erff(x) the power is small beside 1, or its reciprocal is, so the last bits of its exponent are
    // lost.
    (
        "(FloatMulAdd (Reciprocal (FloatAdd 1.0 (AmdsExpf (FloatAdd size=(Abs x) size)))) -2.0 1.0)",
        "(FloatMulAdd (Reciprocal (FloatAdd 1.0 (Exp2 (FloatMul size 0x4038aa3b)))) -2.0 1.0)",
    ),
    (
        "size=(Abs x) (FloatSub 1.0
           (AmdsExpf -power=(FloatMulAdd size (Polynomial size rest 0x3f228afd 0x3e03c728) size)))",
        "(FloatSub 1.0 (Exp2 (FloatMul power 0xbfb8aa3b)))",
    ),
    // The last step of exp(x), exp2(x) and exp10(x). Their series is near 1, so two normal powers of two reach every
    // result. The power is held within 2,000 of 0, and `biased` ends in the sum of their exponent fields.
    (
        "(F64 (Scale series=(Polynomial left (AmdsExpSeries left) 1.0 1.0) (FloatToSigned whole=(RoundEven x))))",
        "biased=(FloatMulAdd (Saturate (FloatMulAdd (Narrow whole) 0x3983126f 0x3f000000)) 0x457a0000 0x4b40002e)
         first=(ShiftLeft (ShiftRight biased 1) 20)
         (FloatMul (FloatMul series (Pack 0 first)) (Pack 0 (Sub (ShiftLeft biased 20) first)))",
    ),
    // expm1f(x), at half its size unless that would cost a denormal its last bit
    (
        "whole=(AmdsWhole x) left=(FloatMulAdd whole 0x3102e308 (FloatMulAdd whole 0xbf317218 x))
         series=(Polynomial left 0x395133b1 0x3ab69700 0x3c0887f9 0x3d2aaa81 0x3e2aaaab 0.5)
         result=(AmdsExpm1 whole left series 128.0 127 0x7f000000)
         (Select is_least=(FloatLess x -17.0) -1.0
           (Select is_most=(FloatLess 0x42b17217 x) 0x7f800000
             (Select (FloatEqual whole 128.0) (Twice result) result)))",
        "power=(FloatSub biased=(Rounded32 x 0x4b40007e) 0x4b40007e) growth=(Growth32 x power)
         (Select is_least -1.0
           (Select is_most 0x7f800000
             (Select (FloatEqual power 0.0) (FloatAdd growth (Rest growth))
                     (Twice (Grown (ShiftLeft biased 23) growth 0.5)))))",
    ),
    // expm1(x)
    (
        "whole=(AmdsWhole x) left=(FloatMulAdd whole 0xbc7abc9e3b39803f (FloatMulAdd whole 0xbfe62e42fefa39ef x))
         series=(Polynomial left 0x3e21f32ea9d67f34 0x3e5af4eb2a1b768b 0x3e927e500e0ac05b 0x3ec71de01b889c29
                                 0x3efa01a0197bcfd8 0x3f2a01a01ac1a723 0x3f56c16c16c18931 0x3f81111111110056
                                 0x3fa5555555555552 0x3fc5555555555557 0.5)
         (AmdsExpm1 whole left series 1024.0 1023 0x7fe0000000000000)",
        "power=(MinSigned (MaxSigned (Low (FloatAdd whole 0x4338000000000000)) 0xffffff00) 1023)
         (Grown (TwoTo64 power 0x3ff00000) (Growth64 x whole) 1.0)",
    ),
    // coshf(x), which overflows by itself
    (
        "cosh=(F32 (AmdsCosh size=(Size x))) (Either (Select (FloatLess 0x42b2d4fc size) 0x7f800000 cosh) cosh)",
        "half=(Powerf size 0x3fb8aa3b 0x32a57060 0x3bbb989d 0x4b400000) (FloatMulAdd (Reciprocal half) 0.25 half)",
    ),
    // cosh(x), and sinhf(x) and sinh(x) of x's size. A quarter of e^x does not overflow before they do.
    (
        "(F64 (AmdsCosh size=(Size x)))",
        "growth=(Growth64 size (Whole64 rounded=(Rounded64 size))) scale=(TwoTo64 (Low rounded) 0x3fd00000)
         quarter=(FloatMulAdd scale (FloatAdd growth (Rest growth)) scale)
         (FloatMulAdd quarter 2.0 (Ratio 0.125 quarter))",
    ),
    (
        "(F32 (AmdsSinh size=(Size x)))",
        "biased=(Rounded32 size 0x4b40007d)
         less=(Grown (ShiftLeft biased 23) (Growth32 size (FloatSub biased 0x4b40007d)) 0.25)
         (FloatMulAdd less (Reciprocal (FloatMulAdd less 2.0 0.5)) (Twice less))",
    ),
    (
        "(F64 (AmdsSinh size=(Size x)))",
        "less=(Grown (TwoTo64 (Low rounded=(Rounded64 size)) 0x3fd00000) (Growth64 size (Whole64 rounded)) 0.25)
         (FloatMulAdd (Ratio less (FloatAdd less 0.25)) 0.5 (Twice less))",
    ),
    // tanh(x) is m / (m + 2), where m is expm1(2x). The quotient's remainder is taken from the divisor's two terms.
    (
        "power=(AmdsExpOfPair (Pair size=(Size x) 0.0)) inverse=(Inverted power)
         (F64 (Over (QuickMinus power inverse) (QuickPlus power inverse)))",
        "rounded=(Rounded64 twice=(Twice size))
         m=(Grown (TwoTo64 (Min (Low rounded) 256) 0x3ff00000) (Growth64 twice (Whole64 rounded)) 1.0)
         rough=(Newton divisor=(FloatAdd m 2.0) (Reciprocal divisor)) first=(FloatMul m rough)
         (FloatMulAdd (FloatMulAdd -first m (FloatMulAdd first -2.0 m)) rough first)",
    ),
];
