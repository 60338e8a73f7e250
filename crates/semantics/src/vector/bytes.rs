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
    (op == Op::v_mqsad_u32_u8).then_some(Meaning::Routine(wide_sliding_distances))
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
