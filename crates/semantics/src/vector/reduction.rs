//! `v_trig_preop_f64`: the pieces of 2/π that reduce a large angle.

use isa::{Inst, Place};

use crate::concrete::split_dwords;
use crate::math::float::ldexp;
use crate::operand::{Constants, constant64};
use crate::{Bits, ConcreteWave, F64};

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

pub fn piece_of_two_over_pi(wave: &mut dyn ConcreteWave, inst: &Inst) {
    for lane in wave.active_lanes() {
        let high = match inst.src[0].place {
            Place::Vgpr(_) | Place::Sgpr(_) => wave.dword(inst, inst.src[0], 1, lane),
            constant => (constant64(inst, constant, Constants::Float) >> 32) as u32,
        };
        let exponent = high >> 20 & 0x7ff;
        let index = wave.dword(inst, inst.src[1], 0, lane) & 31;
        let skipped = index * PIECE_BITS + exponent.saturating_sub(LARGEST_PLAIN_EXPONENT);
        let word = |next: usize| u128::from(TWO_OVER_PI.get(skipped as usize / 64 + next).copied().unwrap_or(0));
        let piece = ((word(0) << 64 | word(1)) << (skipped % 64) >> (128 - PIECE_BITS)) as u64;
        let power = if exponent >= SCALED_EXPONENT { 128 } else { 0 } - (skipped + PIECE_BITS) as i32;
        let value = ldexp(F64::<Bits>::from(piece as f64), power.into());
        wave.set_dwords(inst.dst, lane, split_dwords(value.bits().get().into()));
    }
}
