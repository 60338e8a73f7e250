//! Conversions of eight-bit floats, and those with stochastic rounding.

use isa::{Inst, Op, Part, Unused};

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
        _ => return None,
    }))
}

fn decode<M: Machine>(m: &mut M, codes: M::Row, offset: u32, format: Minifloat) -> M::Row {
    let format = format.on(m.architecture());
    m.each([codes], move |[codes]| format.decode(codes >> offset).bits())
}

/// The two bits of `op_sel` that number the byte are in reverse order.
fn widen_one<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let byte = u32::from(inst.modifiers.op_sel.reverse_bits() >> 6);
    source::with_all(m, inst, [Format::U32], |m, [codes]| {
        let value = decode(m, codes, 8 * byte, format);
        result::write(m, inst, Format::U32, [value; 2]);
    });
}

fn widen_two<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    source::with_all(m, inst, [Format::U16], |m, [codes]| {
        let values = [0, 8].map(|offset| decode(m, codes, offset, format));
        result::write(m, inst, Format::U64, values);
    });
}

fn write_part<M: Machine>(m: &mut M, inst: &Inst, codes: M::Row, part: Part) {
    if let Some(dst) = vgpr_index(inst.dst) {
        result::write_part(m, dst, codes, part, Unused::Preserve);
    }
}

fn narrow_two<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let (format, saturate) = (format.on(m.architecture()), m.mode().has(Mode::HALF_OVERFLOW_CLAMP));
    source::with_all(m, inst, [Format::F32; 2], |m, values| {
        let codes =
            values.map(|row| m.each([row], move |[value]| format.encode(value.cast(), Rounding::Nearest, saturate)));
        let both = m.each(codes, |[low, high]| low | (high << 8));
        write_part(m, inst, both, Part::Word(inst.modifiers.op_sel >> 3));
    });
}

fn narrow_at_random<M: Machine>(m: &mut M, inst: &Inst, format: Minifloat) {
    let (format, saturate) = (format.on(m.architecture()), m.mode().has(Mode::HALF_OVERFLOW_CLAMP));
    let op_sel = inst.modifiers.op_sel;
    source::with_all(m, inst, [Format::F32, Format::U32], |m, rows| {
        let code =
            m.each(rows, move |[value, random]| format.encode(value.cast(), Rounding::Stochastic(random), saturate));
        write_part(m, inst, code, if format.bits() == 8 { Part::Byte(op_sel >> 2) } else { Part::Word(op_sel >> 3) });
    });
}
