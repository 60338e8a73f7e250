//! Writing a vector instruction's result: output modifiers, rounding to f16, and the part of the register.

use isa::{Extra, Inst, Op, Part, Unused};
use target::{Architecture, Generation};

use super::format::Format;
use super::rounding;
use super::source::{bits_of, flush_dword, flush_halves, flush_pair};
use crate::math::float::clamp;
use crate::operand::{set_scalar, vgpr_index};
use crate::value::Float;
use crate::{Alu, LaneValue, Machine, Mode, Precision, U32};

/// From what the meaning returned for `sources` to the bits for the register.
#[inline(always)]
pub fn finish<M: Machine>(
    m: &mut M,
    inst: &Inst,
    sources: (&[Format], &[M::Row]),
    format: Format,
    mut rows: [M::Row; 2],
) -> [M::Row; 2] {
    if m.mode().rounds_in_a_direction() {
        rows = rounding::directed(m, inst, sources, format, rows);
    }
    let untouched = format != Format::F16 && inst.modifiers.omod == 0 && !inst.modifiers.clamp && m.mode().is_default();
    if untouched { rows } else { finish_float(m, inst, format, rows) }
}

fn finish_float<M: Machine>(m: &mut M, inst: &Inst, format: Format, mut rows: [M::Row; 2]) -> [M::Row; 2] {
    let mode = m.mode();
    if format.is_pair() && mode.flushes_results(Precision::HalfOrDouble) {
        return [flush_halves(m, rows[0], format); 2];
    }
    let Some(precision) = format.precision() else { return rows };
    let newest = m.architecture().generation() >= Generation::Gfx12;
    let scales = newest || (!mode.has(Mode::IEEE) && mode.flushes_results(precision));
    let factor = [1.0, 2.0, 4.0, 0.5][usize::from(if scales { inst.modifiers.omod & 3 } else { 0 })];
    // AMD's device library always sets the bit on this instruction, and relies on its having no effect.
    let clamp = inst.modifiers.clamp && inst.op != Op::v_dot2_f32_f16;
    let modifiers = OutputModifiers { factor, clamp, nan_is_zero: newest || mode.has(Mode::DX10_CLAMP) };
    let modified = factor != 1.0 || modifiers.clamp;
    let flushes = factor != 1.0 || mode.flushes_results(precision);
    if format == Format::F64 {
        if modified {
            rows = m.map(rows, move |[low, high]| {
                let value = modifiers.apply(U32::new(low).with_high(U32::new(high)).cast::<f64>()).bits();
                [value.low().0, value.high().0]
            });
        }
        return if flushes { flush_pair(m, rows) } else { rows };
    }
    let mut row = rows[0];
    if modified {
        row = m.each([row], move |[value]| modifiers.apply(value.cast::<f32>()).cast());
    }
    if format == Format::F16 {
        if mode.has(Mode::HALF_OVERFLOW_CLAMP) {
            row = m.each([row], |[value]| within_half_range(value));
        }
        row = m.each([row], |[value]| value.cast::<f32>().to_half());
    }
    [if flushes { flush_dword(m, row, format) } else { row }; 2]
}

#[derive(Clone, Copy)]
struct OutputModifiers {
    factor: f64,
    clamp: bool,
    nan_is_zero: bool,
}

impl OutputModifiers {
    #[inline(always)]
    fn apply<A: Alu, T: Float>(self, value: LaneValue<A, T>) -> LaneValue<A, T> {
        // Scaling also turns -0 into +0.
        let scaled =
            if self.factor == 1.0 { value } else { value * LaneValue::float(self.factor) + LaneValue::float(0.0) };
        if self.clamp { clamp(scaled, self.nan_is_zero) } else { scaled }
    }
}

/// Limits a finite f32 to the largest f16.
fn within_half_range<A: Alu>(bits: U32<A>) -> U32<A> {
    const LARGEST: f32 = 65504.0;
    let size = bits.cast::<f32>().abs();
    (size.gt(LARGEST) & size.lt(f32::INFINITY)).select((bits & 0x8000_0000) | LARGEST.to_bits(), bits)
}

#[inline(always)]
pub fn write<M: Machine>(m: &mut M, inst: &Inst, format: Format, [low, high]: [M::Row; 2]) {
    let Some(dst) = vgpr_index(inst.dst) else {
        // Every lane has the same result, since all sources of such an instruction are scalar.
        let value = m.read_lane(low, 0.into());
        return set_scalar(m, inst.dst, value);
    };
    if let Some((part, unused)) = part_written(m.architecture(), inst, format) {
        return write_part(m, dst, low, part, unused);
    }
    m.set_vgpr(dst, low);
    if format.bits() == 64 {
        m.set_vgpr(dst + 1, high);
    }
}

/// Where a result goes that does not fill its register, and what becomes of the rest.
#[inline(always)]
pub fn part_written(architecture: Architecture, inst: &Inst, format: Format) -> Option<(Part, Unused)> {
    match (&inst.extra, format.bits()) {
        (_, 64) => None,
        (Extra::Sdwa(sdwa), _) if sdwa.dst != Part::Dword => Some((sdwa.dst, sdwa.unused)),
        (_, 16) => {
            let upper = inst.modifiers.op_sel >> 3 & 1;
            let keeps = upper == 1 || keeps_other_half(architecture, inst);
            Some((Part::Word(upper), if keeps { Unused::Preserve } else { Unused::Pad }))
        }
        _ => None,
    }
}

/// On gfx9, only the 16-bit instructions that can choose their half leave the other alone.
fn keeps_other_half(architecture: Architecture, inst: &Inst) -> bool {
    use Op::*;
    if matches!(inst.extra, Extra::Sdwa(_)) {
        return false;
    }
    let legacy = matches!(
        inst.op,
        v_mad_legacy_f16 | v_mad_legacy_u16 | v_mad_legacy_i16 | v_fma_legacy_f16 | v_div_fixup_legacy_f16
    );
    let three_sources = inst.src[2].place != isa::Place::None;
    architecture.generation() > Generation::Gfx9
        || (three_sources && !legacy)
        || matches!(inst.op, v_add_i16 | v_sub_i16)
}

pub fn write_part<M: Machine>(m: &mut M, dst: u16, row: M::Row, part: Part, unused: Unused) {
    let (offset, count) = bits_of(part).unwrap_or((0, 32));
    let row = match unused {
        Unused::Pad => m.each([row], move |[value]| value.field(0, count) << offset),
        Unused::SignExtend => m.each([row], move |[value]| (value.signed_field(0, count) << offset).cast()),
        Unused::Preserve => {
            let old = m.vgpr(dst);
            m.each([old, row], move |[old, value]| old.with_field(offset, count, value))
        }
    };
    m.set_vgpr(dst, row);
}

pub fn write_packed<M: Machine>(m: &mut M, inst: &Inst, format: Format, halves: [M::Row; 2]) {
    if format.bits() == 32 {
        return write(m, inst, Format::U64, halves);
    }
    let row = m.each(halves, |[low, high]| (low & 0xffff) | (high << 16));
    write(m, inst, Format::U32, [row; 2]);
}
