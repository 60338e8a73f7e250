//! The sine, the cosine and the tangent. Operands that are too large for a short reduction keep AMD's long one.

use super::Rule;

pub const RULES: &[Rule] = &[
    // The number of quarter turns, where it is small. Its product with the least denormal has the same bits as the
    // integer.
    (
        "(Select is_small=(FloatLess size=(Size x) 131072.0)
           (FloatToSigned whole=(RoundEven (FloatMul size 0x3f22f983))) other)",
        "(Select is_small (FloatMul whole 1) other)",
    ),
    (
        "(Select is_small=(FloatLess size=(Size x) 1073741824.0)
           (FloatToSigned whole=(RoundEven (FloatMul size 0x3fe45f306dc9c883))) other)",
        "(Select is_small (Low (FloatAdd whole 0x4330000000000000)) other)",
    ),
    // What is left of a double after those turns. One float holds it to half an ulp.
    (
        "whole=(RoundEven (FloatMul size 0x3fe45f306dc9c883)) first=(FloatMulAdd whole 0xbff921fb54442d18 size)
         second=(FloatMulAdd whole 0xbc91a62633145c00 first) product=(FloatMul whole 0x3c91a62633145c00)
         gap=(QuickDifference first product)
         lost=(FloatSub (FloatAdd (FloatSub gap second) (Rest gap)) (FloatMulAdd whole 0x3c91a62633145c00 -product))
         (QuickSum second (FloatMulAdd whole 0xb97b839a252049c0 lost))",
        "(Pair (FloatMulAdd whole 0x391f1976b7ed8fbc (FloatMulAdd whole 0xbc91a62633145c07 first)) 0.0)",
    ),
    // The sine and the cosine of such a pair, of which the second float is left out
    (
        "square=(FloatMul x x) cube=(FloatMul x square)
         series=(Polynomial square 0x3de5e0b2f9a43bb8 0xbe5ae600b42fdfa7 0x3ec71de3796cde01 0xbf2a01a019e83e5c
                                   0x3f81111111110bb3)
         (FloatSub x
           (FloatMulAdd -cube 0xbfc5555555555555
             (FloatMulAdd square (FloatMulAdd -cube series (FloatMul rest 0.5)) -rest)))",
        "(FloatMulAdd (FloatMul x square)
           (Polynomial square 0x3de5d92e00000000 0xbe5ae5e6615f8027 0x3ec71de35781e03d 0xbf2a01a019c13277
                              0x3f8111111110f896 0xbfc5555555555549)
           x)",
    ),
    (
        "square=(FloatMul x x) top=(QuickDifference 1.0 (FloatMul square 0.5))
         series=(Polynomial square 0xbda907db46cc5e42 0x3e21eeb69037ab78 0xbe927e4fa17f65f6 0x3efa01a019f4ec90
                                   0xbf56c16c16c16967 0x3fa5555555555555)
         (FloatAdd top (FloatMulAdd (FloatMul square square) series (FloatMulAdd x -rest (Rest top))))",
        "(Polynomial square 0xbda8fae700000000 0x3e21ee9ec651c6a9 0xbe927e4f80c4f6d2 0x3efa01a019cb8478
                            0xbf56c16c16c151f2 0x3fa555555555554c -0.5 1.0)",
    ),
    // The reciprocal of a pair, which tan(x) takes after an odd number of quarter turns
    (
        "inverse=(FloatDiv 1.0 high) refined=(Newton high (Newton high inverse))
         back=(Times refined (Pair high rest)) gap=(QuickDifference 1.0 back)
         (F64 (FloatAdd refined (FloatMul (FloatAdd gap (FloatSub (Rest gap) (Rest back))) refined)))",
        "(FloatMulAdd (FloatMulAdd -rest inverse (FloatMulAdd -high inverse 1.0)) inverse inverse)",
    ),
];
