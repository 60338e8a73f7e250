//! Addresses and range checks of buffer instructions.

use isa::{Inst, Place};
use target::Generation;

use super::{address, flags};
use crate::operand::{Constants, scalar32, vgpr_index};
use crate::{Access, Alu, Bool, Machine, PRIVATE_APERTURE, Space, U32, U64};

/// The descriptor of a wave's scratch, on targets that reach it through a buffer: swizzled, indexed by lane, unbounded.
pub const SCRATCH_DESCRIPTOR: [u32; 4] = [0, 1 << 31, u32::MAX, 1 << ADDS_LANE];
const ADDS_LANE: u32 = 23;

/// What a descriptor and an instruction say for all lanes.
#[derive(Clone, Copy)]
pub struct Buffer<A> {
    /// With the scalar offset.
    pub base: U64<A>,
    stride: U32<A>,
    adds_lane: Bool<A>,
    is_swizzled: Bool<A>,
    /// A swizzled buffer interleaves the elements of several records. These are the logarithms of both sizes.
    element_shift: U32<A>,
    records_shift: U32<A>,
    /// Indices are below this.
    indices: U32<A>,
    /// Offsets are below `limit` if `has_limit`.
    limit: U32<A>,
    has_limit: Bool<A>,
}

impl<A: Alu> Buffer<A> {
    #[inline(always)]
    pub fn new(generation: Generation, inst: &Inst, descriptor: [U32<A>; 4], scalar_offset: U32<A>) -> Self {
        const INDEX_AND_OFFSET: u32 = 0;
        const INDEX: u32 = 1;
        const EMPTY: u32 = 2;
        const BYTES: u32 = 3;
        let [base_low, base_high, records, settings] = descriptor;
        let (stride, adds_lane) = (base_high.field(16, 14), settings.bit(ADDS_LANE));
        let (is_swizzled, element_shift) = match generation {
            Generation::Gfx9 | Generation::Gfx10 => (base_high.bit(31), 2.into()),
            Generation::Gfx11 | Generation::Gfx12 => ((base_high >> 30).ne(0), (base_high >> 30) + 1),
        };
        // From gfx10 the descriptor chooses the check; before that the instruction does.
        let check = match generation {
            Generation::Gfx9 if flags(inst).idxen => stride.ne(0).select(INDEX, BYTES),
            Generation::Gfx9 => adds_lane.select(EMPTY, BYTES),
            _ => (settings.field(28, 2).eq(BYTES) & is_swizzled & stride.ne(0))
                .select(INDEX_AND_OFFSET, settings.field(28, 2)),
        };
        Self {
            base: base_low.with_high(base_high & 0xffff) + scalar_offset.extend(),
            stride,
            adds_lane,
            is_swizzled,
            element_shift,
            records_shift: settings.field(21, 2) + 3,
            indices: (check.eq(BYTES) | (check.eq(EMPTY) & records.ne(0))).select(u32::MAX, records),
            limit: check.eq(BYTES).select(records.max(scalar_offset) - scalar_offset, stride),
            has_limit: check.eq(BYTES) | check.eq(INDEX_AND_OFFSET),
        }
    }

    #[inline(always)]
    pub fn index(&self, given: U32<A>, lane: U32<A>) -> U32<A> {
        given + self.adds_lane.select(lane, 0)
    }

    /// How far from the base a byte of a record is.
    #[inline(always)]
    pub fn position(&self, index: U32<A>, offset: U32<A>) -> U32<A> {
        let low_bits = |value: U32<A>, count: U32<A>| value & ((U32::from(1) << count) - 1);
        let in_element = low_bits(offset, self.element_shift);
        let element = ((index >> self.records_shift) * self.stride + offset - in_element) << self.records_shift;
        let swizzled = element + (low_bits(index, self.records_shift) << self.element_shift) + in_element;
        self.is_swizzled.select(swizzled, index * self.stride + offset)
    }

    /// How many bytes from there on are in range.
    #[inline(always)]
    pub fn room(&self, index: U32<A>, offset: U32<A>) -> U32<A> {
        index.lt(self.indices).select(self.has_limit.select(self.limit.max(offset) - offset, u32::MAX), 0)
    }
}

pub fn access<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Access<M::Row> {
    let first = if let Place::Sgpr(first) = inst.src[2].place { first } else { 0 };
    let descriptor = [0, 1, 2, 3].map(|word| m.sgpr(first + word));
    let scalar_offset = scalar32(m, inst, inst.src[3].place, Constants::Unsigned);
    let mut buffer = Buffer::new(m.architecture().generation(), inst, descriptor, scalar_offset);
    let (flags, immediate) = (flags(inst), inst.immediate as u32);

    // Scratch is told from a program's own buffers by its base, which is no address of the host.
    let scratch = buffer.adds_lane & (descriptor[1] & 0xffff).is_zero();
    let is_interleaved = m.unlikely_guard(inst, !scratch & (buffer.adds_lane | buffer.is_swizzled));
    // Its scalar offsets count bytes of the whole wave.
    let lane_shift = m.wave_size().lanes().trailing_zeros();
    let in_lane = scratch.select(buffer.base.low() >> lane_shift, 0) + immediate;
    buffer.base = scratch.select(u64::from(PRIVATE_APERTURE) << 32, buffer.base);
    buffer.has_limit = buffer.has_limit & !scratch;

    let register = vgpr_index(inst.src[0]).unwrap_or_default();
    let mut index = if flags.idxen { m.vgpr(register) } else { m.splat(0.into()) };
    let offset = if flags.offen { m.vgpr(register + u16::from(flags.idxen)) } else { m.splat(0.into()) };
    let offset = m.each([offset], move |[offset]| offset + in_lane);
    let position = if is_interleaved {
        let lanes = m.constant_row(|lane| lane);
        index = m.each([index, lanes], move |[index, lane]| buffer.index(index, lane));
        m.each([index, offset], move |[index, offset]| buffer.position(index, offset))
    } else if flags.idxen {
        m.each([index, offset], move |[index, offset]| index * buffer.stride + offset)
    } else {
        offset
    };
    let in_range = m.each([index, offset], move |[index, offset]| buffer.room(index, offset));
    Access { address: address::from_base(m, Space::Flat, buffer.base, position), bytes, in_range: Some(in_range) }
}
