//! Arithmetic on numbers that are the sum of two floats, in the order in which AMD's library does it.

use super::Step;

/// A quick step takes its first operand to be the larger one.
pub const STEPS: &[Step] = &[
    // The exact results of one operation on two plain floats
    ("QuickSum a b", "(Pair sum=(FloatAdd a b) (FloatSub b (FloatSub sum a)))"),
    ("QuickDifference a b", "(Pair gap=(FloatSub a b) (FloatSub (FloatSub a gap) b))"),
    (
        "Sum a b",
        "(Pair sum=(FloatAdd a b) (FloatAdd (FloatSub a (FloatSub sum of_b=(FloatSub sum a))) (FloatSub b of_b)))",
    ),
    (
        "Difference a b",
        "(Pair gap=(FloatSub a b) (FloatSub (FloatSub a (FloatSub gap of_b=(FloatSub gap a))) (FloatAdd b of_b)))",
    ),
    // Either operand of these may be a plain float.
    ("QuickPlus a b", "top=(QuickSum a b) (QuickSum top (FloatAdd (Rest top) (FloatAdd (Rest a) (Rest b))))"),
    ("QuickMinus a b", "top=(QuickDifference a b) (QuickSum top (FloatSub (FloatAdd (Rest top) (Rest a)) (Rest b)))"),
    (
        "Times a b",
        "(QuickSum top=(FloatMul a b) (FloatMulAdd (Rest a) b (FloatMulAdd a (Rest b) (FloatMulAdd a b -top))))",
    ),
    // These take pairs.
    (
        "Plus a b",
        "top=(Sum a b) bottom=(Sum (Rest a) (Rest b)) most=(QuickSum top (FloatAdd (Rest top) bottom))
         (QuickSum most (FloatAdd (Rest most) (Rest bottom)))",
    ),
    ("Squared a", "(QuickSum top=(FloatMul a a) (FloatMulAdd a (Twice (Rest a)) (FloatMulAdd a a -top)))"),
    ("Doubled a", "(Pair (Twice a) (Twice (Rest a)))"),
    ("Scaled a power", "(Pair (Scale a power) (Scale (Rest a) power))"),
    // Quotients in two parts, and in three. `first` is the first of these.
    (
        "Over a b",
        "first=(FloatMul a inverse=(AmdsInverse b)) back=(Times first b) gap=(QuickDifference a back)
         (QuickSum first (FloatMul (FloatAdd gap (FloatAdd (FloatSub (Rest gap) (Rest back)) (Rest a))) inverse))",
    ),
    (
        "LongQuotient a b inverse first",
        "left=(QuickMinus a (Times first b)) second=(FloatMul left inverse) most=(QuickSum first second)
         (QuickSum most (FloatAdd (Rest most) (FloatMul (QuickMinus left (Times second b)) inverse)))",
    ),
    ("LongOver a b", "(LongQuotient a b inverse=(AmdsInverse b) (FloatMul a inverse))"),
    ("Inverted a", "(LongQuotient 1.0 a inverse=(AmdsInverse a) inverse)"),
];
