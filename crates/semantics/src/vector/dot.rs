//! Dot products of the values packed in two registers.

use isa::{Inst, Op};

use super::format::{Bfloat, Bfloats, Format, Half, Halves, Shorts};
use super::lanewise::lanewise_table;
use super::source;
use crate::math::float::{BFLOAT_EXPONENT, flush_both};
use crate::math::integer::{saturate_to_i32, saturate_to_u32, saturating_add};
use crate::math::minifloat::{Minifloat, from_bfloat, to_bfloat};
use crate::{Alu, F32, I32, Machine, Meaning, U32};

/// The sum of the products of the fields of `bits` in `a` and `b`, each `signed` or not.
#[inline(always)]
fn integers<A: Alu>(a: U32<A>, b: U32<A>, bits: u32, signed: [bool; 2]) -> I32<A> {
    match (bits, signed) {
        (8, SIGNED) => return a.dot_signed(b),
        (8, UNSIGNED) => return a.dot_unsigned(b),
        (8, [true, false]) => return a.dot_mixed(b),
        _ => {}
    }
    let mut sum = I32::from(0);
    for offset in (0..32).step_by(bits as usize) {
        let field = |value: U32<A>, signed| {
            if signed { value.signed_field(offset, bits) } else { value.field(offset, bits).cast() }
        };
        sum = sum + field(a, signed[0]) * field(b, signed[1]);
    }
    sum
}

const SIGNED: [bool; 2] = [true; 2];
const UNSIGNED: [bool; 2] = [false; 2];

#[inline(always)]
fn halves<A: Alu>(a: U32<A>, b: U32<A>, sum: F32<A>) -> F32<A> {
    let sum = a.half_to_float().mul_add(b.half_to_float(), sum);
    (a >> 16).half_to_float().mul_add((b >> 16).half_to_float(), sum)
}

#[inline(always)]
fn bfloats<A: Alu>(a: U32<A>, b: U32<A>, sum: F32<A>) -> F32<A> {
    from_bfloat(a >> 16).mul_add(from_bfloat(b >> 16), from_bfloat(a).mul_add(from_bfloat(b), sum))
}

lanewise_table! {
    pub fn meaning, class;

    [Arithmetic]
    v_dot2_f32_f16 | v_dot2c_f32_f16 | v_dot2acc_f32_f16 => |a: Halves, b: Halves, c: f32| -> f32 { halves(a, b, c) }
    v_dot2_f32_bf16 | v_dot2c_f32_bf16 | v_dot2acc_f32_bf16 => |a: Bfloats, b: Bfloats, c: f32| -> f32 { bfloats(a, b, c) }
    v_dot2_f16_f16 => |a: Halves, b: Halves, c: Half| -> Half { halves(a, b, c) }
    v_dot2_bf16_bf16 => |a: Bfloats, b: Bfloats, c: Bfloat| -> u16 {
        let flushed = |pair| flush_both(pair, BFLOAT_EXPONENT);
        flushed(to_bfloat(bfloats(flushed(a), flushed(b), from_bfloat(flushed(c)))))
    }
    v_dot2_i32_i16 | v_dot2c_i32_i16 => |a: Shorts, b: Shorts, c: i32| -> i32 { integers(a, b, 16, SIGNED) + c }
    v_dot2_u32_u16 => |a: Shorts, b: Shorts, c: i32| -> i32 { integers(a, b, 16, UNSIGNED) + c }
    v_dot4_i32_i8 | v_dot4c_i32_i8 => |a: u32, b: u32, c: i32| -> i32 { integers(a, b, 8, SIGNED) + c }
    v_dot4_u32_u8 => |a: u32, b: u32, c: i32| -> i32 { integers(a, b, 8, UNSIGNED) + c }
    v_dot8_i32_i4 | v_dot8c_i32_i4 => |a: u32, b: u32, c: i32| -> i32 { integers(a, b, 4, SIGNED) + c }
    v_dot8_u32_u4 => |a: u32, b: u32, c: i32| -> i32 { integers(a, b, 4, UNSIGNED) + c }
}

lanewise_table! {
    /// With `clamp`.
    pub fn saturating;

    v_dot2_i32_i16 => |a: Shorts, b: Shorts, c: i32| -> i32 {
        let product = |offset| (a.signed_field(offset, 16) * b.signed_field(offset, 16)).extend();
        saturate_to_i32(product(0) + product(16) + c.extend())
    }
    v_dot2_u32_u16 => |a: Shorts, b: Shorts, c: u32| -> u32 {
        let product = |offset| (a.field(offset, 16) * b.field(offset, 16)).extend();
        saturate_to_u32(product(0) + product(16) + c.extend())
    }
    v_dot4_i32_i8 => |a: u32, b: u32, c: i32| -> i32 { saturating_add(integers(a, b, 8, SIGNED), c) }
    v_dot8_i32_i4 => |a: u32, b: u32, c: i32| -> i32 { saturating_add(integers(a, b, 4, SIGNED), c) }
    v_dot4_u32_u8 => |a: u32, b: u32, c: u32| -> u32 { integers(a, b, 8, UNSIGNED).cast::<u32>().min(!c) + c }
    v_dot8_u32_u4 => |a: u32, b: u32, c: u32| -> u32 { integers(a, b, 4, UNSIGNED).cast::<u32>().min(!c) + c }
}

/// Those that give the modifier bits another meaning.
pub fn routine<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_dot4_i32_iu8 => chosen_signs::<M, 8>,
        Op::v_dot8_i32_iu4 => chosen_signs::<M, 4>,
        Op::v_dot4_f32_fp8_fp8 => |m, inst| small_floats(m, inst, [Minifloat::FP8, Minifloat::FP8]),
        Op::v_dot4_f32_fp8_bf8 => |m, inst| small_floats(m, inst, [Minifloat::FP8, Minifloat::BF8]),
        Op::v_dot4_f32_bf8_fp8 => |m, inst| small_floats(m, inst, [Minifloat::BF8, Minifloat::FP8]),
        Op::v_dot4_f32_bf8_bf8 => |m, inst| small_floats(m, inst, [Minifloat::BF8, Minifloat::BF8]),
        _ => return None,
    }))
}

/// `neg` says which factors are signed.
fn chosen_signs<M: Machine, const BITS: u32>(m: &mut M, inst: &Inst) {
    let rows = [0, 1, 2].map(|index| source::dword(m, inst, index, Format::U32));
    let product = match inst.modifiers.neg & 3 {
        0 => m.each([rows[0], rows[1]], |[a, b]| integers(a, b, BITS, UNSIGNED).cast()),
        3 => m.each([rows[0], rows[1]], |[a, b]| integers(a, b, BITS, SIGNED).cast()),
        signs => {
            let signed_first = if signs == 1 { [rows[0], rows[1]] } else { [rows[1], rows[0]] };
            m.each(signed_first, |[a, b]| integers(a, b, BITS, [true, false]).cast())
        }
    };
    let sum = if inst.modifiers.clamp {
        m.each([product, rows[2]], |[product, c]| saturating_add(product.cast(), c.cast()).cast())
    } else {
        m.each([product, rows[2]], |[product, c]| product + c)
    };
    super::result::write(m, inst, Format::U32, [sum; 2]);
}

/// `neg_hi` asks for the addend's absolute value.
fn small_floats<M: Machine>(m: &mut M, inst: &Inst, [first, second]: [Minifloat; 2]) {
    let mut inst = inst.clone();
    inst.modifiers.abs = inst.modifiers.neg_hi & 4;
    source::with_all(m, &inst, [Format::U32; 3], |m, [a, b, mut sum]| {
        for offset in [0, 8, 16, 24] {
            sum = m.each([a, b, sum], move |[a, b, sum]| {
                first.decode(a >> offset).mul_add(second.decode(b >> offset), sum.cast::<f32>()).bits()
            });
        }
        super::result::write(m, &inst, Format::U32, [sum; 2]);
    });
}
