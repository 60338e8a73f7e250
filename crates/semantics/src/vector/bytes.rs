//! Sums of absolute differences, and other arithmetic on the bytes of a register.

use isa::{Inst, Op};

use super::format::Format;
use super::lanewise::lanewise_table;
use super::source;
use crate::operand::vgpr_index;
use crate::{Alu, I32, Machine, Meaning, U32, U64};

#[inline(always)]
fn distance<A: Alu>(a: U32<A>, b: U32<A>) -> U32<A> {
    a.max(b) - a.min(b)
}

/// If `masked`, the zero bytes of `reference` do not count.
#[inline(always)]
fn byte_distance<A: Alu>(a: U32<A>, reference: U32<A>, masked: bool) -> U32<A> {
    let one = |offset| {
        let reference = reference.field(offset, 8);
        (reference.is_zero() & masked).select(0, distance(a.field(offset, 8), reference))
    };
    one(0) + one(8) + one(16) + one(24)
}

#[inline(always)]
fn short_distance<A: Alu>(a: U32<A>, b: U32<A>) -> U32<A> {
    distance(a & 0xffff, b & 0xffff) + distance(a >> 16, b >> 16)
}

/// Adds the distances of four windows, a byte apart, to four 16-bit sums.
#[inline(always)]
fn sliding_distances<A: Alu>(bytes: U64<A>, reference: U32<A>, sums: U64<A>, masked: bool) -> U64<A> {
    let one = |window: u32| {
        let distance = byte_distance((bytes >> (8 * window)).low(), reference, masked);
        (((sums >> (16 * window)).low() + distance) & 0xffff).extend() << (16 * window)
    };
    one(0) | one(1) | one(2) | one(3)
}

#[inline(always)]
fn saturated_bytes<A: Alu>(values: [I32<A>; 2], least: i32) -> U32<A> {
    let [low, high] = values.map(|value| value.max(least).min(least + 255).cast::<u32>() & 0xff);
    low | (high << 8)
}

/// Packs the low four bits of what `of_byte` gives for the offset of each byte.
#[inline(always)]
fn nibbles<A: Alu>(of_byte: impl Fn(u32) -> U32<A>) -> U32<A> {
    let one = |byte: u32| (of_byte(8 * byte) & 15) << (4 * byte);
    one(0) | one(1) | one(2) | one(3)
}

lanewise_table! {
    pub fn meaning, class;

    [Arithmetic]
    v_sad_u8 => |a: u32, b: u32, c: u32| -> u32 { byte_distance(a, b, false) + c }
    v_sad_hi_u8 => |a: u32, b: u32, c: u32| -> u32 { (byte_distance(a, b, false) << 16) + c }
    v_msad_u8 => |a: u32, b: u32, c: u32| -> u32 { byte_distance(a, b, true) + c }
    v_sad_u16 => |a: u32, b: u32, c: u32| -> u32 { short_distance(a, b) + c }
    v_sad_u32 => |a: u32, b: u32, c: u32| -> u32 { distance(a, b) + c }
    v_qsad_pk_u16_u8 => |a: u64, b: u32, c: u64| -> u64 { sliding_distances(a, b, c, false) }
    v_mqsad_pk_u16_u8 => |a: u64, b: u32, c: u64| -> u64 { sliding_distances(a, b, c, true) }
    v_lerp_u8 => |a: u32, b: u32, up: u32| -> u32 {
        (a & b) + (((a ^ b) >> 1) & 0x7f7f_7f7f) + ((a ^ b) & up & 0x0101_0101)
    }
    [Merge]
    v_sat_pk_u8_i16 => |a: u32| -> u16 { saturated_bytes([a.signed_field(0, 16), a.signed_field(16, 16)], 0) }
    v_sat_pk4_i4_i8 => |a: u32| -> u16 { nibbles(|offset| a.signed_field(offset, 8).max(-8).min(7).cast()) }
    v_sat_pk4_u4_u8 => |a: u32| -> u16 { nibbles(|offset| a.field(offset, 8).min(15)) }
    v_ashr_pk_u8_i32 => |a: i32, b: i32, count: u32| -> u16 { saturated_bytes([a >> count, b >> count], 0) }
    v_ashr_pk_i8_i32 => |a: i32, b: i32, count: u32| -> u16 { saturated_bytes([a >> count, b >> count], -128) }
    v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => |a: f32, byte: u32, old: u32| -> u32 {
        (old & !(U32::from(0xff) << (byte << 3))) | (a.round_even().to_u32().min(0xff) << (byte << 3))
    }
}

lanewise_table! {
    /// With `clamp`.
    pub fn saturating;

    v_sad_u8 => |a: u32, b: u32, c: u32| -> u32 { byte_distance(a, b, false).min(!c) + c }
    v_sad_hi_u8 => |a: u32, b: u32, c: u32| -> u32 { (byte_distance(a, b, false) << 16).min(!c) + c }
    v_msad_u8 => |a: u32, b: u32, c: u32| -> u32 { byte_distance(a, b, true).min(!c) + c }
    v_sad_u16 => |a: u32, b: u32, c: u32| -> u32 { short_distance(a, b).min(!c) + c }
    v_sad_u32 => |a: u32, b: u32, c: u32| -> u32 { distance(a, b).min(!c) + c }
}

pub fn routine<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_mqsad_u32_u8 => wide_sliding_distances,
        Op::v_perm_pk16_b4_u4 | Op::v_perm_pk16_b6_u4 | Op::v_perm_pk16_b8_u4 => look_up_items,
        _ => return None,
    }))
}

/// Each of the third source's 16 nibbles picks an item from a table of 16, whose upper part is the first source.
fn look_up_items<M: Machine>(m: &mut M, inst: &Inst) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    let [upper, lower, indices] = [0, 1, 2].map(|index| match inst.src[index].dwords {
        1 => [source::dword(m, inst, index, Format::U32), m.splat(0.into())],
        _ => source::pair(m, inst, index, Format::U64),
    });
    let (bits, lower_bits) = (2 * u32::from(inst.dst.dwords), 32 * u32::from(inst.src[1].dwords));
    let mut results = [m.splat(0.into()); 5];
    for item in 0..16 {
        let (word, shift) = ((item * bits / 32) as usize, item * bits % 32);
        let rows = [upper[0], upper[1], lower[0], lower[1], indices[item as usize / 8], results[word]];
        [results[word], results[word + 1]] = m.map(rows, move |rows| {
            let [a, b, c, d, indices, earlier] = rows.map(U32::new);
            let (upper, lower, start) = (a.with_high(b), c.with_high(d), indices.field(item % 8 * 4, 4) * bits);
            let straddling = (lower >> start) | ((upper << 1) << (U32::from(lower_bits - 1) - start));
            let value = start.lt(lower_bits).select::<u64>(straddling, upper >> (start - lower_bits));
            let placed = value.low().field(0, bits).extend() << shift;
            [(earlier | placed.low()).0, placed.high().0]
        });
    }
    (dst..dst + u16::from(inst.dst.dwords)).zip(results).for_each(|(register, row)| m.set_vgpr(register, row));
}

fn wide_sliding_distances<M: Machine>(m: &mut M, inst: &Inst) {
    let [Some(first_sum), Some(dst)] = [inst.src[2], inst.dst].map(vgpr_index) else {
        return m.unsupported(inst, "constant sums");
    };
    let ([low, high], reference) = (source::pair(m, inst, 0, Format::U64), source::dword(m, inst, 1, Format::U32));
    let sums = [0, 1, 2, 3].map(|window| {
        let sum = m.vgpr(first_sum + window);
        m.each([low, high, reference, sum], move |[low, high, reference, sum]| {
            byte_distance((low.with_high(high) >> (8 * u32::from(window))).low(), reference, true) + sum
        })
    });
    (dst..).zip(sums).for_each(|(register, sum)| m.set_vgpr(register, sum));
}
