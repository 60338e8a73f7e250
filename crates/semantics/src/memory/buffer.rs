//! Addresses and range checks of buffer instructions.

use isa::{Inst, Place};
use target::{Architecture, Generation};

use super::address;
use crate::math::integer::saturate_to_u32;
use crate::operand::{Constants, scalar32, vgpr_index};
use crate::{Access, Address, Alu, Bool, Machine, PRIVATE_APERTURE, Space, U32, U64};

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
            Generation::Gfx9 if inst.access().idxen => stride.ne(0).select(INDEX, BYTES),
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
    if m.architecture() == Architecture::Gfx1250 {
        return WideBuffer::new(descriptor).access(m, inst, bytes, scalar_offset);
    }
    let mut buffer = Buffer::new(m.architecture().generation(), inst, descriptor, scalar_offset);
    let (flags, immediate) = (inst.access(), inst.immediate as u32);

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

/// gfx1250's descriptor, which has room for larger addresses and always counts bytes.
#[derive(Clone, Copy)]
pub struct WideBuffer<A> {
    pub base: U64<A>,
    pub bytes: U64<A>,
    pub unscaled_stride: U32<A>,
    settings: U32<A>,
}

impl<A: Alu> WideBuffer<A> {
    const SWIZZLES: u32 = 28;
    const CHECKS_STRIDE: u32 = 29;

    pub fn new([first, second, third, settings]: [U32<A>; 4]) -> Self {
        let bytes = (third.with_high(settings & 63) << 7) | (second >> 25).extend();
        Self { base: first.with_high(second.field(0, 25)), bytes, unscaled_stride: settings.field(12, 14), settings }
    }

    fn access<M: Machine<Alu = A>>(self, m: &mut M, inst: &Inst, bytes: u8, scalar_offset: U32<A>) -> Access<M::Row> {
        let is_swizzled = m.unlikely_guard(inst, self.settings.bit(Self::SWIZZLES));
        let (flags, register) = (inst.access(), vgpr_index(inst.src[0]).unwrap_or_default());
        let stride =
            (self.unscaled_stride << (U32::from(0x5320) >> (self.settings.field(26, 2) << 2)).field(0, 4)).extend();
        let start = scalar_offset.extend() + i64::from(inst.immediate) as u64;
        let left = |limit: U64<A>, used: U64<A>| limit.max(used) - used;
        let in_record = self.settings.bit(Self::CHECKS_STRIDE).select::<u64>(stride, u64::MAX);
        let offset = if flags.offen { m.vgpr(register + u16::from(flags.idxen)) } else { m.splat(0.into()) };
        if !flags.idxen && !is_swizzled {
            let limit = saturate_to_u32(left(self.bytes.min(in_record), start));
            let in_range = Some(m.each([offset], move |[offset]| limit.max(offset) - offset));
            return Access {
                address: address::from_base(m, Space::Global, self.base + start, offset),
                bytes,
                in_range,
            };
        }
        let index = if flags.idxen { m.vgpr(register) } else { m.splat(0.into()) };
        let [low, high, in_range] = m.map([index, offset], move |lane| {
            let [index, offset] = lane.map(|value| U32::new(value).extend());
            let offset = offset + start;
            let (position, room) = if is_swizzled {
                // Each 16 bytes of 32 records lie together, and nothing is out of range.
                ((((index >> 5) * stride + (offset & !15)) << 5) + ((index & 31) << 4) + (offset & 15), u64::MAX.into())
            } else {
                let position = index * stride + offset;
                (position, left(self.bytes, position).min(left(in_record, offset)))
            };
            [(self.base + position).low().0, (self.base + position).high().0, saturate_to_u32(room).0]
        });
        Access { address: Address { space: Space::Global, low, high }, bytes, in_range: Some(in_range) }
    }
}
