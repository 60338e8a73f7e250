//! `v_trig_preop_f64`: the pieces of 2/π that reduce a large angle.

use crate::math::float::{exponent, ldexp};
use crate::{Alu, F64, U32, U64};

/// The first 1,201 bits of 2/π, which is all that the hardware has.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

const PIECE_BITS: u32 = 53;
/// Angles with a larger exponent field make whole turns of the leading bits, which are skipped.
const LARGEST_PLAIN_EXPONENT: u32 = 1077;
/// From this exponent field on, pieces are scaled up so that they stay normal.
const SCALED_EXPONENT: u32 = 1968;

pub fn piece_of_two_over_pi<A: Alu>(angle: F64<A>, index: U32<A>) -> F64<A> {
    let exponent = exponent(angle).cast::<u32>();
    let skipped = (index & 31) * PIECE_BITS + exponent.max(LARGEST_PLAIN_EXPONENT) - LARGEST_PLAIN_EXPONENT;
    let word = |position: U32<A>| {
        (0..).zip(TWO_OVER_PI).fold(U64::from(0), |found, (at, word): (u32, _)| position.eq(at).select(word, found))
    };
    let [first, second] = [word(skipped >> 6), word((skipped >> 6) + 1)];
    let piece = ((first << skipped) | ((second >> 1) >> !skipped)) >> (64 - PIECE_BITS);
    let whole = piece.high().to_float::<f64>().mul_add(2f64.powi(32), piece.low().to_float::<f64>());
    let power = exponent.ge(SCALED_EXPONENT).select::<u32>(128, 0) - (skipped + PIECE_BITS);
    ldexp(whole, power.cast())
}
