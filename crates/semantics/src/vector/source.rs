//! Reading a vector instruction's source: registers, then the part of them, then the modifiers.

use isa::{Encoding, Extra, Inst, Modifiers, Part, Place};
use target::Architecture;

use super::dpp;
use super::format::Format;
use crate::math::float::{BFLOAT_EXPONENT, HALF_EXPONENT, flush, flush_both, flush_half};
use crate::operand::{lane_mask, scalar32, scalar64};
use crate::{Machine, Precision, U32};

/// Which of a source's values is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Single,
    PackedLow,
    PackedHigh,
}

impl Pick {
    /// Whether it is the upper half of this source, and whether it is negated.
    #[inline(always)]
    pub fn modifiers(self, inst: &Inst, index: usize) -> (bool, bool) {
        let Modifiers { op_sel, op_sel_hi, neg, neg_hi, .. } = inst.modifiers;
        let (upper, negate) = if self == Self::PackedHigh { (op_sel_hi, neg_hi) } else { (op_sel, neg) };
        (upper >> index & 1 != 0, negate >> index & 1 != 0)
    }
}

/// The first register of a source, or its constant, untouched.
#[inline(always)]
pub fn dword<M: Machine>(m: &mut M, inst: &Inst, index: usize, format: Format) -> M::Row {
    match inst.src[index].place {
        Place::Vgpr(register) => m.vgpr(register),
        place => {
            let value = scalar32(m, inst, place, format.constants());
            m.splat(value)
        }
    }
}

#[inline(always)]
pub fn mask<M: Machine>(m: &mut M, inst: &Inst, index: usize) -> M::Row {
    let mask = lane_mask(m, inst, inst.src[index].place);
    m.lane_bits(mask)
}

/// The two registers of a source, or its constant, untouched.
#[inline(always)]
pub fn pair<M: Machine>(m: &mut M, inst: &Inst, index: usize, format: Format) -> [M::Row; 2] {
    match inst.src[index].place {
        Place::Vgpr(register) => [m.vgpr(register), m.vgpr(register + 1)],
        place => {
            let value = scalar64(m, inst, place, format.constants());
            [m.splat(value.low()), m.splat(value.high())]
        }
    }
}

/// One f32 of a packed pair. A constant is in the low dword, but on gfx1250 any scalar stands for both.
pub fn packed_dword<M: Machine>(m: &mut M, inst: &Inst, index: usize, high: bool) -> M::Row {
    let value = match (inst.src[index].place, high) {
        (_, false) => return dword(m, inst, index, Format::F32),
        (Place::Vgpr(register), true) => return m.vgpr(register + 1),
        _ if m.architecture() == Architecture::Gfx1250 => return dword(m, inst, index, Format::F32),
        (place @ (Place::Sgpr(_) | Place::Int(_)), true) => scalar64(m, inst, place, Format::U64.constants()).high(),
        _ => 0.into(),
    };
    m.splat(value)
}

/// A source as the meaning sees it. `registers` stands in for what the operand names.
#[inline(always)]
pub fn fetch<M: Machine>(
    m: &mut M,
    inst: &Inst,
    index: usize,
    format: Format,
    pick: Pick,
    registers: Option<[M::Row; 2]>,
) -> [M::Row; 2] {
    let (upper, negate) = pick.modifiers(inst, index);
    let (sign_bits, absolute) = (format.bits().min(32), inst.modifiers.abs >> index & 1 != 0);
    match format.bits() {
        1 => [mask(m, inst, index); 2],
        64 => {
            let [low, high] = registers.unwrap_or_else(|| pair(m, inst, index, format));
            let rows = [low, with_sign(m, high, sign_bits, absolute, negate)];
            if flushes(m, format) { flush_pair(m, rows) } else { rows }
        }
        32 if format.is_pair() => {
            let row = registers.map_or_else(|| dword(m, inst, index, format), |[row, _]| row);
            let row = arranged_pair(m, inst, index, row);
            [if m.mode().flushes_inputs(Precision::HalfOrDouble) { flush_halves(m, row, format) } else { row }; 2]
        }
        bits => {
            let row = match registers {
                Some([row, _]) => row,
                None if bits == 32 && pick != Pick::Single => packed_dword(m, inst, index, upper),
                None => dword(m, inst, index, format),
            };
            let (selected, sign_extend) = part_read(inst, index, format, upper);
            let row = part(m, row, selected, sign_extend);
            let row = with_sign(m, row, sign_bits, absolute, negate);
            [if bits == 32 && !flushes(m, format) { row } else { widen(m, row, format) }; 2]
        }
    }
}

/// The part of its register that a source of up to 32 bits takes, and whether that is sign-extended.
#[inline(always)]
pub fn part_read(inst: &Inst, index: usize, format: Format, upper: bool) -> (Part, bool) {
    match &inst.extra {
        Extra::Sdwa(sdwa) if index < 2 => (sdwa.src[index], sdwa.sign_extend[index]),
        // The manual has an inline bf16 in the upper half of its dword, and LLVM 22 in the lower. Either way it is
        // in the half that the first result takes.
        _ if format == Format::Bfloat && matches!(inst.src[index].place, Place::Float(_)) => {
            (Part::Word(u8::from(upper) ^ inst.modifiers.op_sel >> index & 1), false)
        }
        _ if upper && (format.bits() == 16 || format == Format::Count) => (Part::Word(1), false),
        _ => (Part::Dword, false),
    }
}

/// VOP3P picks and negates each half of a pair. The other encodings have one modifier for both.
fn arranged_pair<M: Machine>(m: &mut M, inst: &Inst, index: usize, row: M::Row) -> M::Row {
    let (modifiers, bit) = (inst.modifiers, |mask: u8| u32::from(mask >> index & 1));
    let (shifts, negated) = match inst.encoding {
        Encoding::Vop3p => ([modifiers.op_sel, modifiers.op_sel_hi].map(|mask| 16 * bit(mask)), modifiers.neg_hi),
        _ => ([0, 16], modifiers.neg),
    };
    let (clear, flip) = (bit(modifiers.abs) * 0x8000_8000, bit(modifiers.neg) << 15 | bit(negated) << 31);
    if (shifts, clear, flip) == ([0, 16], 0, 0) {
        return row;
    }
    m.each([row], move |[pair]| ((pair.field(shifts[0], 16) | ((pair >> shifts[1]) << 16)) & !clear) ^ flip)
}

/// Gives `write` the first sources, of up to 32 bits each, with DPP and all modifiers applied.
pub fn with_all<M: Machine, const N: usize>(
    m: &mut M,
    inst: &Inst,
    formats: [Format; N],
    write: impl FnOnce(&mut M, [M::Row; N]),
) {
    let shuffled = dpp::shuffle(m, inst, formats[0]);
    let rows = std::array::from_fn(|index| {
        let registers = shuffled.as_ref().filter(|_| index == 0).map(|shuffled| shuffled.rows);
        fetch(m, inst, index, formats[index], Pick::Single, registers)[0]
    });
    dpp::within(m, shuffled, |m| write(m, rows));
}

fn flushes<M: Machine>(m: &M, format: Format) -> bool {
    format.precision().is_some_and(|precision| m.mode().flushes_inputs(precision))
}

pub fn part<M: Machine>(m: &mut M, row: M::Row, part: Part, sign_extend: bool) -> M::Row {
    let Some((offset, count)) = bits_of(part) else { return row };
    if sign_extend {
        m.each([row], move |[value]| value.signed_field(offset, count).cast())
    } else {
        m.each([row], move |[value]| value.field(offset, count))
    }
}

/// The offset and width of a part that is less than the whole register.
pub fn bits_of(part: Part) -> Option<(u32, u32)> {
    match part {
        Part::Byte(byte) => Some((8 * u32::from(byte), 8)),
        Part::Word(word) => Some((16 * u32::from(word), 16)),
        Part::Dword => None,
    }
}

#[inline(always)]
pub fn with_sign<M: Machine>(m: &mut M, row: M::Row, bits: u32, absolute: bool, negate: bool) -> M::Row {
    if !absolute && !negate {
        return row;
    }
    let [clear, flip] = [absolute, negate].map(|wanted| u32::from(wanted) << (bits - 1));
    m.each([row], move |[value]| (value & !clear) ^ flip)
}

/// From the bits of a value of up to 32 bits to what the meaning holds.
pub fn widen<M: Machine>(m: &mut M, row: M::Row, format: Format) -> M::Row {
    let row = if flushes(m, format) { flush_dword(m, row, format) } else { row };
    match format {
        Format::U16 | Format::HalfBits | Format::Bfloat => part(m, row, Part::Word(0), false),
        Format::I16 => part(m, row, Part::Word(0), true),
        Format::F16 => m.each([row], |[bits]| bits.half_to_float().cast()),
        _ => row,
    }
}

/// Flushes the bits of an f16 or an f32.
pub fn flush_dword<M: Machine>(m: &mut M, row: M::Row, format: Format) -> M::Row {
    if format == Format::F16 {
        m.each([row], |[bits]| flush_half(bits))
    } else {
        m.each([row], |[bits]| flush(bits.cast::<f32>()).cast())
    }
}

/// Flushes two 16-bit floats, and leaves any other format alone.
pub fn flush_halves<M: Machine>(m: &mut M, row: M::Row, format: Format) -> M::Row {
    let exponent = match format {
        Format::Halves => HALF_EXPONENT,
        Format::Bfloats => BFLOAT_EXPONENT,
        _ => return row,
    };
    m.each([row], move |[pair]| flush_both(pair, exponent))
}

pub fn flush_pair<M: Machine>(m: &mut M, rows: [M::Row; 2]) -> [M::Row; 2] {
    m.map(rows, |[low, high]| {
        let flushed = flush(U32::new(low).with_high(U32::new(high)).cast::<f64>()).bits();
        [flushed.low().0, flushed.high().0]
    })
}
