//! Addresses and range checks of buffer instructions.

use isa::{Inst, Place};
use target::Generation;

use super::{address, flags};
use crate::operand::{Constants, scalar32, vgpr_index};
use crate::{Access, Bool, Machine, PRIVATE_APERTURE, Space, U32};

/// The descriptor of a wave's scratch, on targets that reach it through a buffer: swizzled, indexed by lane, unbounded.
pub const SCRATCH_DESCRIPTOR: [u32; 4] = [0, 1 << 31, u32::MAX, 1 << ADDS_LANE];
const ADDS_LANE: u32 = 23;

pub fn access<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Access<M::Row> {
    let first = if let Place::Sgpr(first) = inst.src[2].place { first } else { 0 };
    let [base_low, base_high, records, settings] = [0, 1, 2, 3].map(|word| m.sgpr(first + word));
    let scalar_offset = scalar32(m, inst, inst.src[3].place, Constants::Unsigned);
    let stride = base_high.field(16, 14);
    let (flags, immediate) = (flags(inst), inst.immediate as u32);

    let register = vgpr_index(inst.src[0]).unwrap_or_default();
    let index = if flags.idxen { m.vgpr(register) } else { m.splat(0.into()) };
    let offset = if flags.offen { m.vgpr(register + u16::from(flags.idxen)) } else { m.splat(0.into()) };

    // Only scratch adds the lane to the index. Its scalar offsets count bytes of the whole wave.
    let scratch = settings.bit(ADDS_LANE);
    let lane_shift = m.wave_size().lanes().trailing_zeros();
    let in_lane = scratch.select((base_low + scalar_offset) >> lane_shift, 0) + immediate;
    let buffer_base = base_low.with_high(base_high & 0xffff) + scalar_offset.extend();
    let base = scratch.select(u64::from(PRIVATE_APERTURE) << 32, buffer_base);
    let offset = m.each([offset], move |[offset]| offset + in_lane);
    let from_base =
        if flags.idxen { m.each([index, offset], move |[index, offset]| index * stride + offset) } else { offset };

    // From gfx10 the descriptor chooses the check; before that the instruction does.
    const INDEX_AND_OFFSET: u32 = 0;
    const INDEX: u32 = 1;
    const EMPTY: u32 = 2;
    const BYTES: u32 = 3;
    let check = match m.architecture().generation() {
        Generation::Gfx9 => (Bool::from(flags.idxen) & stride.ne(0)).select(INDEX, BYTES),
        _ => settings.field(28, 2),
    };
    let counted = if m.architecture().generation() == Generation::Gfx9 { U32::from(0) } else { scalar_offset };
    let bounded = !scratch & (check.eq(BYTES) | check.eq(INDEX_AND_OFFSET));
    let limit = check.eq(BYTES).select(records.max(counted) - counted, stride);
    let indices = (scratch | check.eq(BYTES) | (check.eq(EMPTY) & records.ne(0))).select(u32::MAX, records);
    let in_range = m.each([index, offset], move |[index, offset]| {
        index.lt(indices).select(bounded.select(limit.max(offset) - offset, u32::MAX), 0)
    });
    Access { address: address::from_base(m, Space::Flat, base, from_base), bytes, in_range: Some(in_range) }
}
