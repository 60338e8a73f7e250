//! Operand fields.

use target::Generation;

use super::{DecodeError, Decoder, Result};
use crate::signature::{Signature, Slot};
use crate::{FIRST_AGPR, InlineFloat, Inst, Operand, Place, Special, sgpr};

/// In a nine-bit source field, vector registers start here.
pub(super) const FIRST_VGPR: u32 = 256;

/// On gfx1250, a source field announces a literal of 64 bits with this.
pub(super) const LITERAL64: u32 = 254;
pub(super) const LITERAL: Operand = Operand { place: Place::Literal, dwords: 1 };

const INLINE_FLOATS: [InlineFloat; 9] = {
    use InlineFloat::*;
    [Half, MinusHalf, One, MinusOne, Two, MinusTwo, Four, MinusFour, InverseTwoPi]
};

/// Moves vector registers to the accumulation file if `acc` is set.
pub(super) fn accumulating(operand: Operand, acc: bool) -> Operand {
    match operand.place {
        Place::Vgpr(number) if acc => Operand { place: Place::Vgpr(FIRST_AGPR + number), ..operand },
        _ => operand,
    }
}

impl Decoder {
    /// Vector registers, or no operand if `dwords` is zero. They may run on into the next bank, if there is one.
    pub(super) fn vgpr(&self, number: u32, dwords: u8) -> Result<Operand> {
        let runs_over = number + u32::from(dwords) > 256 && !self.architecture.has_register_banks();
        match dwords {
            0 => Ok(Operand::default()),
            _ if runs_over => Err(DecodeError::RegisterRange),
            _ => Ok(Operand { place: Place::Vgpr(number as u16), dwords }),
        }
    }

    pub(super) fn dwords(&self, slot: Slot) -> u8 {
        slot.dwords(self.wave)
    }

    pub(super) fn vcc(&self) -> Operand {
        Operand { place: Place::Sgpr(sgpr::VCC), dwords: self.dwords(Slot::Mask) }
    }

    /// A field that holds a scalar register, a constant or, from [`FIRST_VGPR`] on, a vector register.
    pub(super) fn source(&self, code: u32, dwords: u8) -> Result<Operand> {
        let place = match code {
            _ if dwords == 0 => Place::None,
            0..128 => self.scalar_register(code as u8, dwords)?,
            128..=192 => Place::Int((code - 128) as i8),
            193..=208 => Place::Int((192 - code as i32) as i8),
            230 if self.is_gfx1250() => Place::Special(Special::FlatScratchBase),
            231 if self.is_gfx1250() => Place::Special(Special::FlatScratchBaseHigh),
            235 => Place::Special(Special::SharedBase),
            236 => Place::Special(Special::SharedLimit),
            237 => Place::Special(Special::PrivateBase),
            238 => Place::Special(Special::PrivateLimit),
            239 => Place::Special(Special::PopsExitingWaveId),
            240..=248 => Place::Float(INLINE_FLOATS[code as usize - 240]),
            251 => Place::Special(Special::Vccz),
            252 => Place::Special(Special::Execz),
            253 => Place::Special(Special::Scc),
            LITERAL64 if self.is_gfx1250() && self.has_room_for_wide_literal() => Place::Literal,
            LITERAL64 if self.is_gfx1250() => return Err(DecodeError::Reserved),
            254 => Place::Special(Special::LdsDirect),
            255 => Place::Literal,
            FIRST_VGPR.. => return self.vgpr(code - FIRST_VGPR, dwords),
            _ => return Err(DecodeError::Reserved),
        };
        Ok(Operand { place, dwords })
    }

    /// Only the encodings of one dword have.
    fn has_room_for_wide_literal(&self) -> bool {
        self.field(30, 2) != 3
    }

    /// A field that must hold a scalar register.
    pub(super) fn sgpr(&self, code: u32, dwords: u8) -> Result<Operand> {
        if code < 128 || dwords == 0 { self.source(code, dwords) } else { Err(DecodeError::Reserved) }
    }

    /// Pairs start at an even register and longer ranges at a multiple of four, whatever the field's low bits say.
    fn scalar_register(&self, code: u8, dwords: u8) -> Result<Place> {
        let m0 = if self.generation >= Generation::Gfx11 { 125 } else { 124 };
        let (first, end) = match code {
            124 | 125 if code != m0 => return Ok(Place::Null),
            124 | 125 => (sgpr::M0, sgpr::EXEC),
            _ => (code & !(dwords.next_power_of_two().min(4) - 1), if code < 124 { 124 } else { 128 }),
        };
        let reaches_m0 = code >= sgpr::EXEC && first < sgpr::EXEC;
        if first + dwords > end || reaches_m0 { Err(DecodeError::RegisterRange) } else { Ok(Place::Sgpr(first)) }
    }

    /// Fills in an arithmetic instruction's sources. Those that are not implicit take the `fields` in turn.
    pub(super) fn sources(&self, inst: &mut Inst, signature: &Signature, fields: &[u32]) -> Result<()> {
        let mut fields = fields.iter();
        for (operand, slot) in inst.src.iter_mut().zip(signature.src) {
            *operand = match slot {
                Slot::Absent => break,
                Slot::Tied => inst.dst,
                Slot::Constant16 | Slot::Constant32 => LITERAL,
                Slot::Constant64 => Operand { dwords: 2, ..LITERAL },
                Slot::Immediate(_) => {
                    inst.immediate = fields.next().map_or(0, |&bits| i32::from(bits as i16));
                    Operand::default()
                }
                _ => match fields.next() {
                    Some(&code) => accumulating(self.source(code, self.dwords(slot))?, slot == Slot::Agpr),
                    None => self.vcc(),
                },
            };
        }
        Ok(())
    }
}
