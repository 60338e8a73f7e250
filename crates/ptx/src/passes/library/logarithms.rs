//! The logarithms, and the one inside `pow`. Each splits its operand into `2^power * (1 + excess)`.

use super::{Rule, Step};

pub const STEPS: &[Step] = &[
    // The mantissa of a double comes spelled out.
    (
        "AmdsMantissa x",
        "size=(Either (Abs x) x)
         (Either (Mantissa x)
           (Select (And (Xor (FloatEqual x 0) 1) (FloatLess size 0x7ff0000000000000))
             (Or (And (Select (FloatLess size 0x0010000000000000) (FloatMul x 0x43f0000000000000) x) 0x800fffffffffffff)
                 0x3fe0000000000000)
             x))",
    ),
    ("IsLow mantissa", "(FloatLess mantissa (Either 0x3f2aaaab 0x3fe5555555555555))"),
    // `signed` is x, or what x is the size of.
    (
        "AmdsPower x signed",
        "(SubBorrow (Exponent (Either signed -signed (Widen (Either x -x signed)))) 0 (IsLow (AmdsMantissa x)))",
    ),
    // The quotient (m - 1) / (m + 1), where m is from 2/3 to 4/3
    (
        "AmdsRatio x",
        "is_low=(IsLow mantissa=(AmdsMantissa x))
         m=(Either (FloatMul mantissa (Either (Select is_low 2.0 1.0) (Pack 0 (Select is_low 0x40000000 0x3ff00000))))
                   (Scale mantissa (Select is_low 1 0)))
         (Over (FloatAdd m -1.0) (QuickSum 1.0 m))",
    ),
    (
        "AmdsSeries ratio",
        "square=(FloatMul ratio ratio)
         (QuickPlus (Doubled ratio)
           (FloatMul (FloatMul square ratio)
             (Either (Polynomial square 0x3e9b6dac 0x3ecc95a3 0x3f2aaada)
           (Polynomial square 0x3fc3ab76bf559e2b 0x3fc385386b47b09a 0x3fc7474dd7f4df2e 0x3fcc71c016291751
                              0x3fd249249b27acf1 0x3fd99999998ef7b6 0x3fe5555555555780))))",
    ),
    (
        "AmdsTimesLn2 power",
        "(Times (Pair (Either 0x3f317218 0x3fe62e42fefa39ef) (Either 0xb102e308 0x3c7abc9e3b39803f)) power)",
    ),
    // The logarithm of a pair. `whole_power` is more than its power if the pair has been scaled down.
    (
        "AmdsLogOfPair a whole_power power",
        "m=(Scaled a (Sub 0 power))
         (Plus (AmdsTimesLn2 (SignedToFloat whole_power))
           (AmdsSeries (LongOver (QuickPlus -1.0 m) (QuickPlus 1.0 m))))",
    ),
    ("AmdsLog1p x", "sum=(Sum 1.0 x) power=(AmdsPower sum sum) (AmdsLogOfPair sum power power)"),
    (
        "AmdsLongLog ratio square power factor two_thirds",
        "(Plus (AmdsTimesLn2 power)
               (QuickPlus (Doubled ratio) (Times (Times square ratio) (QuickPlus two_thirds (Times square factor)))))",
    ),
    ("AmdsTimes log high rest", "top=(FloatMul log high) (FloatMulAdd log rest (FloatMulAdd log high -top))"),
    (
        "AmdsLogf x high rest",
        "log=(Log2 x) others=(AmdsTimes log high rest)
         (Select (FloatLess (Abs log) 0x7f800000)
           (Either (FloatAdd (FloatMul log high) others) (FloatMulAdd log high others))
           log)",
    ),
    // The power that brings a normal number between 3/4 and 3/2, in the place that it has among a float's bits
    ("PowerBits32 x", "(And (Sub x 0x3f400000) 0xff800000)"),
    ("PowerBits64 x", "(And (Sub (High x) 0x3fe80000) 0xfff00000)"),
    // The excess of `high + rest`. It is worked out at four times its size, since 2^-power may not be normal.
    ("Excess high rest scale", "(FloatMul (FloatMulAdd rest scale (FloatMulAdd high scale -4.0)) 0.25)"),
    ("Excess32 high rest bits", "(Excess high rest (Sub 0x40800000 bits))"),
    ("Excess64 high rest bits", "(Excess high rest (Pack 0 (Sub 0x40100000 bits)))"),
    // ln(1 + excess), for an excess from -1/4 to 1/2
    (
        "NearOne32 excess",
        "(FloatMulAdd excess
           (FloatMul excess (Polynomial excess 0xbd390c74 0x3dd6a184 0xbe06db87 0x3e1442cc 0xbe2a75a2 0x3e4cb475
                                               0xbe800027 0x3eaaaad3 0xbf000000))
           excess)",
    ),
    // The constant is ln 2 / 2^23. With both factors negated, a zero keeps its sign.
    ("Log32 excess bits", "(FloatMulAdd (SignedToFloat (Sub 0 bits)) 0xb3b17218 (NearOne32 excess))"),
    ("IfOrdinary x log", "(Select (Less (Sub x 0x00800000) 0x7f000000) log (RoughLog2 x))"),
    // ln(1 + excess) - excess + others, by the series for 2 atanh(ratio). Twice the ratio is `excess - ratio * excess`.
    (
        "Correction excess others",
        "ratio=(Ratio excess (FloatAdd excess 2.0)) square=(FloatMul ratio ratio)
         series=(Polynomial square 0x3fc3abfc00000000 0x3fc3852a00000000 0x3fc7474e5a5fc852 0x3fcc71c01509e5ba
                                   0x3fd249249b244fff 0x3fd99999998f0876 0x3fe5555555555777)
         (FloatMulAdd ratio (FloatMulAdd square series -excess) others)",
    ),
    // The first part of ln 2 is so short that its product with the power is exact.
    (
        "Log64 excess power",
        "top=(FloatMulAdd power 0x3fe62e4200000000 excess)
         lost=(FloatAdd (FloatMulAdd power 0x3fe62e4200000000 -top) excess)
         (FloatAdd top (Correction excess (FloatMulAdd power 0x3e9fdf473de6af28 lost)))",
    ),
    // `whole + factor * ln(1 + excess)`. The factor's rounding has lost `share` of it.
    (
        "ToBase64 excess whole factor share",
        "top=(FloatMulAdd excess factor whole) lost=(FloatMulAdd excess factor (FloatSub whole top))
         (FloatAdd top (FloatMulAdd (Correction excess (FloatMul excess share)) factor (FloatAdd lost (Rest whole))))",
    ),
    // The excess and the power of any positive double, held like a pair. The mantissa is from √½ to √2, and a NaN stays
    // one.
    (
        "Split64 x",
        "is_tiny=(Less (High x) 0x00400000) normal=(FloatMul x (Pack 0 (Select is_tiny 0x43500000 0x3fd00000)))
         bits=(And (Sub (High normal) 0x3fe6a09e) 0xfff00000)
         (Pair (FloatMulAdd normal (Pack 0 (Sub 0x3ff00000 bits)) -1.0)
               (SignedToFloat (Add (ShiftRightSigned bits 20) (Select is_tiny 0xffffffca 2))))",
    ),
    // The same for a float, with a mantissa from 2/3 to 4/3
    (
        "Split32 x",
        "is_tiny=(FloatLess x 0x01800000) normal=(FloatMul x (Select is_tiny 0x4b800000 0x3e800000))
         bits=(And (Sub normal 0x3f2aaaab) 0xff800000)
         (Pair (FloatMulAdd normal (Sub 0x3f800000 bits) -1.0)
               (SignedToFloat (Add (ShiftRightSigned bits 23) (Select is_tiny 0xffffffe8 2))))",
    ),
    // The series for 2 atanh(u / 2) gives about 8 more bits than a float has if just its first two terms are worked out
    // in pairs. `series` is the rest of it over u³, and `slope` is its derivative.
    (
        "LongLog split ln2 twelfth inverse u q series slope",
        "gap=(FloatSub split u) u_rest=(FloatMul inverse (FloatMulAdd -u split (FloatAdd gap gap)))
         t=(FloatMul u q) t_rest=(FloatMulAdd u (FloatMulAdd u u -q) (FloatMulAdd u q -t))
         first=(FloatMulAdd power=(Rest split) ln2 u)
         first_rest=(FloatMulAdd power (Rest ln2) (FloatAdd (FloatMulAdd power ln2 -first) u))
         second=(FloatMulAdd t twelfth first) second_rest=(FloatMulAdd t twelfth (FloatSub first second))
         (QuickSum second
           (FloatMulAdd t series
             (FloatMulAdd t_rest twelfth (FloatMulAdd u_rest slope (FloatAdd first_rest second_rest)))))",
    ),
];

pub const RULES: &[Rule] = &[
    // logf(x) and log10f(x), after a denormal has been scaled
    (
        "(AmdsLogf x 0x3f317217 0x3377d1cf)",
        "bits=(PowerBits32 x) (IfOrdinary x (Log32 (FloatSub (Sub x bits) 1.0) bits))",
    ),
    (
        "(AmdsLogf x 0x3e9a209a 0x3284fbcf)",
        "bits=(PowerBits32 x) power=(SignedToFloat bits)
         (IfOrdinary x
           (FloatMulAdd power 0x331a2000
             (FloatMulAdd (NearOne32 (FloatSub (Sub x bits) 1.0)) 0x3ede5bd9 (FloatMul power 0x2b1a84fc))))",
    ),
    // log1pf(x) with its special cases, and without them
    (
        "(Select (FloatLess (Abs x) 0x33800000) x
           (Select (FloatEqual x -1.0) 0xff800000
             (Select (FloatLess x -1.0) 0x7fc00000
               (Select (FloatEqual x 0x7f800000) (Either 0x7f800000 x) (AmdsLog1p x)))))",
        "bits=(PowerBits32 sum=(FloatAdd x 1.0)) scale=(Sub 0x40800000 bits)
         (IfOrdinary sum (Log32 (FloatMul (FloatMulAdd x scale -(FloatSub 4.0 scale)) 0.25) bits))",
    ),
    ("(F32 (AmdsLog1p x))", "bits=(PowerBits32 (FloatAdd x 1.0)) (Log32 (Excess32 1.0 x bits) bits)"),
    // log1p(x)
    (
        "(F64 (AmdsLog1p x))",
        "bits=(PowerBits64 (FloatAdd x 1.0)) (Log64 (Excess64 1.0 x bits) (SignedToFloat (ShiftRightSigned bits 20)))",
    ),
    // The logarithm in atanh, and that in asinh and acosh
    (
        "power=(AmdsPower high high) (F32 (AmdsLogOfPair (Pair high rest) power power))",
        "bits=(PowerBits32 high) (Log32 (Excess32 high rest bits) bits)",
    ),
    (
        "power=(AmdsPower high high) (F64 (AmdsLogOfPair (Pair high rest) power power))",
        "bits=(PowerBits64 high) (Log64 (Excess64 high rest bits) (SignedToFloat (ShiftRightSigned bits 20)))",
    ),
    (
        "power=(AmdsPower high high) (F32 (AmdsLogOfPair (Pair high rest) (Add power more=(OrZero c 64 6)) power))",
        "bits=(PowerBits32 high) (Log32 (Excess32 high rest bits) (Add bits (ShiftLeft more 23)))",
    ),
    (
        "power=(AmdsPower high high) (F64 (AmdsLogOfPair (Pair high rest) (Add power more=(OrZero c 512 9)) power))",
        "bits=(PowerBits64 high)
         (Log64 (Excess64 high rest bits) (SignedToFloat (Add (ShiftRightSigned bits 20) more)))",
    ),
    // log(x), log2(x) and log10(x)
    (
        "x=(Either signed (Abs signed))
         (F64 (Plus (AmdsTimesLn2 (SignedToFloat (AmdsPower x signed))) (AmdsSeries (AmdsRatio x))))",
        "split=(Split64 x) (Log64 split (Rest split))",
    ),
    (
        "x=(Either signed (Abs signed))
         of_mantissa=(Times (Pair 0x3ff71547652b82fe 0x3c7777d0ffda0d24) (AmdsSeries (AmdsRatio x)))
         top=(Sum (SignedToFloat (AmdsPower x signed)) of_mantissa)
         (FloatAdd top (FloatAdd (Rest top) (Rest of_mantissa)))",
        "split=(Split64 x) (ToBase64 split (Rest split) 0x3ff71547652b82fe 0x3c70444d00000000)",
    ),
    (
        "x=(Either signed (Abs signed))
         (Plus (Times (Pair 0x3fd34413509f79ff 0xbc49dc1da994fd21) (SignedToFloat (AmdsPower x signed)))
               (Times (Pair 0x3fdbcb7b1526e50e 0x3c695355baaafad3) (AmdsSeries (AmdsRatio x))))",
        "split=(Split64 x)
         (ToBase64 split (Pair (FloatMul (Rest split) 0x3fd34413509f7000) (FloatMul (Rest split) 0x3d43fde623e2566b))
                   0x3fdbcb7b1526e50e 0x3c7d283700000000)",
    ),
    // The logarithms in powf(x, y) and pow(x, y), which are pairs
    (
        "x=(Either signed (Abs signed)) square=(Squared ratio=(AmdsRatio x))
         (AmdsLongLog ratio square (SignedToFloat (AmdsPower x signed))
           (Polynomial square 0x3e76c4e1 0x3e91f4c4 0x3ecccdef) (Pair 0x3f2aaaaa 0x31739010))",
        "split=(Split32 x) inverse=(Reciprocal (FloatAdd split 2.0))
         u=(FloatMul (FloatAdd split split) inverse) q=(FloatMul u u)
         (LongLog split (Pair 0x3f317200 0x35bfbe8e) 0x3daaaaab inverse u q
           (Polynomial q 0x39f32c3d 0x3b121670 0x3c4ccd35 0xb14c1f56) (Polynomial q 0.25 1.0))",
    ),
    (
        "x=(Either signed (Abs signed)) square=(Squared ratio=(AmdsRatio x))
         (AmdsLongLog ratio square (SignedToFloat (AmdsPower x signed))
           (Polynomial square 0x3fbdee674222de17 0x3fba6564968915a9 0x3fbe25e43abe935a 0x3fc110ef47e6c9c2
                              0x3fc3b13bcfa74449 0x3fc745d171bf3c30 0x3fcc71c71c7792ce 0x3fd24924924920da
                              0x3fd999999999999c)
           (Pair 0x3fe5555555555555 0x3c8543b0d5df274d))",
        "split=(Split64 x) inverse=(Ratio 1.0 (FloatAdd split 2.0))
         u=(FloatMul (FloatAdd split split) inverse) q=(FloatMul u u)
         (LongLog split (Pair 0x3fe62e42fefa3000 0x3d53de6af278ece6) 0x3fb5555555555555 inverse u q
           (Polynomial q 0x3eb0f67300000000 0x3ed0f5c5622be34d 0x3ef3b20b09aeef46 0x3f1745cde1864407
                         0x3f3c71c72595a61c 0x3f6249249242af27 0x3f89999999999e03 0xbc474476521cc316)
           (Polynomial q 0.0625 0.25 1.0))",
    ),
    // __powf(x, y), which only the absolute error of the logarithm sways
    ("(Exp2 (FloatMul y (Log2 x)))", "(Exp2 (FloatMul y (RoughLog2 x)))"),
];
