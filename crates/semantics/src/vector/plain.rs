//! Arithmetic that needs nothing around it but whole registers and signs, as data.

use isa::{Extra, Inst, Place};

use super::denormals::Exception;
use super::format::Format;
use super::lanewise::{Kernel, Lanewise};
use super::source::Pick;
use crate::operand::{constant32, constant64};
use crate::{Machine, Meaning};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Vgpr(u16),
    Sgpr(u8),
    Constant(u32),
    /// A lane mask in scalar registers.
    Mask(u8),
}

/// One row of a source: `(origin & !clear) ^ flip`.
#[derive(Clone, Copy)]
pub struct Input {
    pub origin: Origin,
    pub clear: u32,
    pub flip: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Vgpr(u16),
    Mask { sgpr: Option<u8>, sets_exec: bool },
}

/// It holds while registers are not indexed and, if it has floats, while MODE is the default.
pub struct Plain<M: Machine> {
    pub kernel: Kernel<M>,
    pub inputs: Vec<Input>,
    /// The result's rows, then the carry.
    pub outputs: Vec<Output>,
    pub has_floats: bool,
}

impl<M: Machine> Meaning<M> {
    /// The parts of a plain instruction, in an order in which none writes what a later one reads.
    pub fn plain_arithmetic(&self, inst: &Inst) -> Option<Vec<Plain<M>>> {
        let [first, second] = match (self, &inst.extra) {
            (Self::Lanewise(lanewise), Extra::None) if lanewise.is_packed => {
                [lanewise.plain(inst, Pick::PackedLow)?, lanewise.plain(inst, Pick::PackedHigh)?]
            }
            (Self::Lanewise(lanewise), Extra::None) => return Some(vec![lanewise.plain(inst, Pick::Single)?]),
            (Self::Dual([first, second]), Extra::Dual(other)) => {
                [first.plain(inst, Pick::Single)?, second.plain(other, Pick::Single)?]
            }
            _ => return None,
        };
        match (first.spoils(&second), second.spoils(&first)) {
            (false, _) => Some(vec![first, second]),
            (_, false) => Some(vec![second, first]),
            _ => None,
        }
    }
}

impl<M: Machine> Plain<M> {
    fn spoils(&self, other: &Self) -> bool {
        let is_written =
            |input: &Input| matches!(input.origin, Origin::Vgpr(index) if self.outputs.contains(&Output::Vgpr(index)));
        other.inputs.iter().any(is_written)
    }
}

impl<M: Machine> Lanewise<M> {
    fn plain(&self, inst: &Inst, pick: Pick) -> Option<Plain<M>> {
        let (signature, modifiers) = (self.signature, inst.modifiers);
        let formats = || signature.sources.iter().chain([&signature.result]);
        let has_parts = formats().any(|format| format.bits() == 16 || format.is_pair());
        let flushes = self.denormals.is_some_and(Exception::flushes);
        if has_parts
            || flushes
            || modifiers.omod != 0
            || modifiers.clamp
            || (pick == Pick::Single && modifiers.op_sel != 0)
        {
            return None;
        }
        let mut inputs = Vec::new();
        for (index, &format) in signature.sources.iter().enumerate() {
            let (upper, negate) = pick.modifiers(inst, index);
            let dwords = if format.bits() == 64 { 0..2 } else { u8::from(upper)..u8::from(upper) + 1 };
            for dword in dwords.clone() {
                let sign = |wanted: bool| u32::from(wanted && format != Format::Mask && dword + 1 == dwords.end) << 31;
                let origin = origin(inst, inst.src[index].place, format, dword)?;
                inputs.push(Input { origin, clear: sign(modifiers.abs >> index & 1 != 0), flip: sign(negate) });
            }
        }
        let sgpr = |place| if let Place::Sgpr(index) = place { Some(index) } else { None };
        let mut outputs = match (signature.result, inst.dst.place) {
            (Format::Mask, place) => vec![Output::Mask { sgpr: sgpr(place), sets_exec: self.sets_exec }],
            (format, Place::Vgpr(first)) => {
                let registers = first + u16::from(pick == Pick::PackedHigh)..;
                registers.take(format.rows()).map(Output::Vgpr).collect()
            }
            _ => return None,
        };
        outputs.extend(signature.carries.then_some(Output::Mask { sgpr: sgpr(inst.carry.place), sets_exec: false }));
        let has_floats = formats().any(|format| format.precision().is_some());
        Some(Plain { kernel: self.kernel, inputs, outputs, has_floats })
    }
}

fn origin(inst: &Inst, place: Place, format: Format, dword: u8) -> Option<Origin> {
    Some(match (place, format.bits(), dword) {
        (Place::Sgpr(index), 1, _) => Origin::Mask(index),
        (Place::Special(_), ..) | (_, 1, _) => return None,
        (Place::Vgpr(index), ..) => Origin::Vgpr(index + u16::from(dword)),
        (Place::Sgpr(index), ..) => Origin::Sgpr(index + dword),
        (_, 64, _) => Origin::Constant((constant64(inst, place, format.constants()) >> (32 * dword)) as u32),
        (_, _, 0) => Origin::Constant(constant32(inst, place, format.constants())),
        _ => return None,
    })
}
