//! Multiply-adds whose sources are each an f32, or else an f16 or a bf16.

use isa::{Inst, Op, Part, Unused};

use super::format::Format;
use super::{result, source};
use crate::math::float::flushing_mul_add;
use crate::math::minifloat::{from_bfloat, to_bfloat};
use crate::operand::vgpr_index;
use crate::{Machine, Meaning};

/// Whether the opcode's operation is fused, and the part of the register that takes its result.
pub fn form(op: Op) -> Option<(bool, Part)> {
    Some(match op {
        Op::v_fma_mix_f32 => (true, Part::Dword),
        Op::v_fma_mixlo_f16 => (true, Part::Word(0)),
        Op::v_fma_mixhi_f16 => (true, Part::Word(1)),
        Op::v_mad_mix_f32 => (false, Part::Dword),
        Op::v_mad_mixlo_f16 => (false, Part::Word(0)),
        Op::v_mad_mixhi_f16 => (false, Part::Word(1)),
        _ => return None,
    })
}

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_fma_mix_f32_bf16 => |m, inst| with_bfloats(m, inst, Part::Dword),
        Op::v_fma_mixlo_bf16 => |m, inst| with_bfloats(m, inst, Part::Word(0)),
        Op::v_fma_mixhi_bf16 => |m, inst| with_bfloats(m, inst, Part::Word(1)),
        _ => form(op).map(|_| multiply_add)?,
    }))
}

fn with_bfloats<M: Machine>(m: &mut M, inst: &Inst, part: Part) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    let (inst, formats) = sources(inst);
    let formats = formats.map(|format| if format == Format::F16 { Format::Bfloat } else { format });
    source::with_all(m, &inst, formats, |m, mut rows| {
        for (row, _) in rows.iter_mut().zip(formats).filter(|(_, format)| *format == Format::Bfloat) {
            *row = m.each([*row], |[code]| from_bfloat(code).bits());
        }
        let sum = m.each(rows, |[a, b, c]| a.cast::<f32>().mul_add(b.cast::<f32>(), c.cast::<f32>()).cast());
        let [row, _] = result::finish(m, &inst, (&[Format::F32; 3], &rows), Format::F32, [sum; 2]);
        if part == Part::Dword {
            return m.set_vgpr(dst, row);
        }
        let code = m.each([row], |[sum]| to_bfloat(sum.cast()));
        result::write_part(m, dst, code, part, Unused::Preserve);
    });
}

/// The instruction with the usual modifiers, and the formats of its sources.
pub fn sources(inst: &Inst) -> (Inst, [Format; 3]) {
    // Here `op_sel_hi` says that a source is an f16, and `neg_hi` asks for its absolute value.
    let mut inst = inst.clone();
    inst.modifiers.abs |= inst.modifiers.neg_hi;
    let formats =
        [0, 1, 2].map(|index| if inst.modifiers.op_sel_hi >> index & 1 != 0 { Format::F16 } else { Format::F32 });
    (inst, formats)
}

fn multiply_add<M: Machine>(m: &mut M, inst: &Inst) {
    let (Some(dst), Some((fused, part))) = (vgpr_index(inst.dst), form(inst.op)) else { return };
    let (inst, formats) = sources(inst);
    let format = if part == Part::Dword { Format::F32 } else { Format::F16 };
    source::with_all(m, &inst, formats, |m, rows| {
        let sum = if fused {
            m.each(rows, |[a, b, c]| a.cast::<f32>().mul_add(b.cast::<f32>(), c.cast::<f32>()).cast())
        } else {
            m.each(rows, |[a, b, c]| flushing_mul_add(a.cast(), b.cast(), c.cast()).cast())
        };
        let [row, _] = result::finish(m, &inst, (&formats, &rows), format, [sum; 2]);
        match part {
            Part::Dword => m.set_vgpr(dst, row),
            _ => result::write_part(m, dst, row, part, Unused::Preserve),
        }
    });
}
