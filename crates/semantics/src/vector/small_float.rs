//! Conversions of eight-bit floats, and those with stochastic rounding.

use isa::{Inst, Op, Part, Unused};
use target::Architecture;

use super::format::Format;
use super::{result, source};
use crate::math::minifloat::{Minifloat, Rounding};
use crate::operand::vgpr_index;
use crate::{Machine, Meaning, Mode};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_cvt_f32_fp8 => |m, inst| widen_one(m, inst, Minifloat::FP8),
        Op::v_cvt_f32_bf8 => |m, inst| widen_one(m, inst, Minifloat::BF8),
        Op::v_cvt_pk_f32_fp8 => |m, inst| widen_two(m, inst, Minifloat::FP8),
        Op::v_cvt_pk_f32_bf8 => |m, inst| widen_two(m, inst, Minifloat::BF8),
        Op::v_cvt_pk_fp8_f32 => |m, inst| narrow_two(m, inst, Minifloat::FP8),
        Op::v_cvt_pk_bf8_f32 => |m, inst| narrow_two(m, inst, Minifloat::BF8),
        Op::v_cvt_sr_fp8_f32 => |m, inst| narrow_at_random(m, inst, Minifloat::FP8),
        Op::v_cvt_sr_bf8_f32 => |m, inst| narrow_at_random(m, inst, Minifloat::BF8),
        Op::v_cvt_sr_f16_f32 => |m, inst| narrow_at_random(m, inst, Minifloat::F16),
        Op::v_cvt_sr_bf16_f32 => |m, inst| narrow_at_random(m, inst, Minifloat::BF16),
        Op::v_cvt_f16_fp8 => |m, inst| widen_one(m, inst, Minifloat::FP8),
        Op::v_cvt_f16_bf8 => |m, inst| widen_one(m, inst, Minifloat::BF8),
        Op::v_cvt_pk_f16_fp8 => |m, inst| widen_two(m, inst, Minifloat::FP8),
        Op::v_cvt_pk_f16_bf8 => |m, inst| widen_two(m, inst, Minifloat::BF8),
        Op::v_cvt_pk_fp8_f16 => |m, inst| narrow_halves(m, inst, Minifloat::FP8),
        Op::v_cvt_pk_bf8_f16 => |m, inst| narrow_halves(m, inst, Minifloat::BF8),
        Op::v_cvt_sr_fp8_f16 => |m, inst| narrow_at_random(m, inst, Minifloat::FP8),
        Op::v_cvt_sr_bf8_f16 => |m, inst| narrow_at_random(m, inst, Minifloat::BF8),
        Op::v_cvt_sr_pk_f16_f32 => |m, inst| narrow_two_at_random(m, inst, Minifloat::F16),
        Op::v_cvt_sr_pk_bf16_f32 => |m, inst| narrow_two_at_random(m, inst, Minifloat::BF16),
        _ => return None,
    }))
}

/// On gfx1250, `clamp` turns the conversions between f32 and fp8 into ones for the scales of a product.
fn format_for<M: Machine>(m: &M, inst: &Inst, format: Minifloat) -> Minifloat {
    let has_choice = matches!(inst.op, Op::v_cvt_f32_fp8 | Op::v_cvt_pk_fp8_f32 | Op::v_cvt_sr_fp8_f32);
    match m.architecture() {
        Architecture::Gfx1250 if has_choice && inst.modifiers.clamp => Minifloat::E5M3,
        architecture => format.on(architecture),
    }
}

fn decode<M: Machine>(m: &mut M, inst: &Inst, codes: M::Row, offset: u32, format: Minifloat) -> M::Row {
    let format = format_for(m, inst, format);
    m.each([codes], move |[codes]| format.decode(codes.field(offset, 8)).bits())
}

/// The two bits of `op_sel` that number the byte are in reverse order.
fn widen_one<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let byte = u32::from(inst.modifiers.op_sel.reverse_bits() >> 6);
    source::with_all(m, inst, [Format::U32], |m, [codes]| {
        let value = decode(m, inst, codes, 8 * byte, format);
        if matches!(inst.op, Op::v_cvt_f16_fp8 | Op::v_cvt_f16_bf8) {
            let half = m.each([value], |[value]| value.cast::<f32>().to_half());
            return result::write(m, inst, Format::U16, [half; 2]);
        }
        result::write(m, inst, Format::U32, [value; 2]);
    });
}

/// Two f32 take a pair of registers, and two f16 share one.
fn widen_two<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    source::with_all(m, inst, [Format::U16], |m, [codes]| {
        let values = [0, 8].map(|offset| decode(m, inst, codes, offset, format));
        if inst.dst.dwords == 2 {
            return result::write(m, inst, Format::U64, values);
        }
        let halves = values.map(|row| m.each([row], |[value]| value.cast::<f32>().to_half()));
        result::write_packed(m, inst, Format::U16, halves);
    });
}

fn write_part<M: Machine>(m: &mut M, inst: &Inst, codes: M::Row, part: Part) {
    if let Some(dst) = vgpr_index(inst.dst) {
        result::write_part(m, dst, codes, part, Unused::Preserve);
    }
}

fn write_two<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat, values: [M::Row; 2]) {
    let (format, saturate) = (format_for(m, inst, format), m.mode().has(Mode::HALF_OVERFLOW_CLAMP));
    let codes =
        values.map(|row| m.each([row], move |[value]| format.encode(value.cast(), Rounding::Nearest, saturate)));
    let both = m.each(codes, |[low, high]| (low & 0xff) | (high << 8));
    write_part(m, inst, both, Part::Word(inst.modifiers.op_sel >> 3));
}

fn narrow_two<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    source::with_all(m, inst, [Format::F32; 2], |m, values| write_two(m, inst, format, values));
}

fn narrow_halves<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    source::with_all(m, inst, [Format::Halves], |m, [pair]| {
        let values = [0, 16].map(|shift| m.each([pair], move |[pair]| (pair >> shift).half_to_float().bits()));
        write_two(m, inst, format, values);
    });
}

fn narrow_at_random<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let op_sel = inst.modifiers.op_sel;
    let part = if format.bits() == 8 { Part::Byte(op_sel >> 2) } else { Part::Word(op_sel >> 3) };
    let (format, saturate) = (format_for(m, inst, format), m.mode().has(Mode::HALF_OVERFLOW_CLAMP));
    let from = if matches!(inst.op, Op::v_cvt_sr_fp8_f16 | Op::v_cvt_sr_bf8_f16) { Format::F16 } else { Format::F32 };
    source::with_all(m, inst, [from, Format::U32], |m, rows| {
        let code =
            m.each(rows, move |[value, random]| format.encode(value.cast(), Rounding::Stochastic(random), saturate));
        write_part(m, inst, code, part);
    });
}

/// Each value has one half of the random bits.
fn narrow_two_at_random<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let saturate = m.mode().has(Mode::HALF_OVERFLOW_CLAMP);
    source::with_all(m, inst, [Format::F32, Format::F32, Format::U32], |m, [low, high, random]| {
        let codes = [(low, 0), (high, 16)].map(|(value, shift)| {
            m.each([value, random], move |[value, random]| {
                format.encode(value.cast(), Rounding::Stochastic((random >> shift) << 16), saturate)
            })
        });
        result::write_packed(m, inst, Format::U16, codes);
    });
}
