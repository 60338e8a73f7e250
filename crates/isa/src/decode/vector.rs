//! Vector arithmetic.

use target::{Architecture, Generation};

use super::operand::{FIRST_VGPR, accumulating, vgpr};
use super::{DecodeError, Decoded, Decoder, Result};
use crate::signature::{Signature, Slot, traits};
use crate::{Dpp, Dpp8, Encoding, Extra, Inst, Matrix, Modifiers, Op, Operand, Part, Place, Sdwa, Unused};

/// Values of the first source field which announce another dword that holds the real one.
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP: u32 = 0xfa;

/// `op_sel`'s bit for the destination.
const DST: usize = 3;

/// gfx950's `v_mfma_ld_scale_b32`. With the multiply after it, it makes one instruction, numbered from 128 on.
const SCALE_PREFIX: u32 = 0x2c;
const SCALED: u32 = 128;

fn part(selector: u8) -> Result<Part> {
    match selector {
        0..4 => Ok(Part::Byte(selector)),
        4..6 => Ok(Part::Word(selector - 4)),
        6 => Ok(Part::Dword),
        _ => Err(DecodeError::Reserved),
    }
}

/// The short encodings name the high halves of `v0` to `v127` as if they were `v128` to `v255`.
fn split_half(operand: &mut Operand) -> u8 {
    let Place::Vgpr(number) = &mut operand.place else { return 0 };
    let high = *number >> 7;
    *number &= 127;
    high as u8
}

/// An accumulator is in the same half as the destination.
fn tie_halves(modifiers: &mut Modifiers, signature: &Signature) {
    if signature.src[2] == Slot::Tied {
        modifiers.op_sel = modifiers.op_sel & !4 | (modifiers.op_sel >> DST) << 2;
    }
}

/// The one packed instruction outside VOP3P gets the modifiers that it would have there.
fn imply_packing(inst: &mut Inst) {
    if inst.op == Op::v_pk_fmac_f16 {
        inst.modifiers.op_sel_hi = 7;
    }
}

impl Decoder {
    /// VOP1, VOP2 and VOPC.
    pub(super) fn short_vector(&self) -> Result<Decoded> {
        let (encoding, number) = match self.field(25, 6) {
            0x3f => (Encoding::Vop1, self.field(9, 8)),
            0x3e => (Encoding::Vopc, self.field(17, 8)),
            number => (Encoding::Vop2, number),
        };
        let (mut inst, signature) = self.start(encoding, number, 4)?;
        inst.dst = if signature.dst == Slot::Mask { self.vcc() } else { self.result(self.field(17, 8), signature)? };
        if signature.has(traits::CARRY) {
            inst.carry = self.vcc();
        }
        let mut fields = [self.field(0, 9), FIRST_VGPR + self.field(9, 8)];
        if fields[0] == SDWA && self.generation <= Generation::Gfx10 {
            self.sdwa(&mut inst, &mut fields)?;
        } else {
            self.dpp(&mut inst, &mut fields[0]);
        }
        if matches!(inst.extra, Extra::Dpp(_)) {
            inst.modifiers.neg = self.byte(52, 1) | self.byte(54, 1) << 1;
            inst.modifiers.abs = self.byte(53, 1) | self.byte(55, 1) << 1;
        }
        self.sources(&mut inst, signature, &fields)?;
        if self.generation >= Generation::Gfx11 {
            let slots = signature.src.map(|slot| if slot == Slot::Tied { signature.dst } else { slot });
            for index in (0..DST).filter(|&index| slots[index].is_half()) {
                inst.modifiers.op_sel |= split_half(&mut inst.src[index]) << index;
            }
            if signature.dst.is_half() {
                inst.modifiers.op_sel |= split_half(&mut inst.dst) << DST;
            }
        }
        imply_packing(&mut inst);
        self.take_literal(&mut inst);
        Ok((inst, signature))
    }

    /// VOP3, whose first numbers are the opcodes of the short encodings.
    pub(super) fn long_vector(&self) -> Result<Decoded> {
        let first_vop1 = if self.generation == Generation::Gfx9 { 0x140 } else { 0x180 };
        let (home, number) = match self.field(16, 10) {
            number @ ..0x100 => (Encoding::Vopc, number),
            number @ ..0x140 => (Encoding::Vop2, number - 0x100),
            number if (first_vop1..first_vop1 + 0x80).contains(&number) => (Encoding::Vop1, number - first_vop1),
            number => (Encoding::Vop3, number),
        };
        let (mut inst, signature) = self.start(home, number, 8)?;
        if signature.has(traits::INTERPOLATES) {
            inst.encoding = Encoding::Graphics;
            return Ok((inst, signature));
        }
        if signature.src.iter().any(|slot| matches!(slot, Slot::Constant16 | Slot::Constant32)) {
            return Err(DecodeError::UnknownOpcode { encoding: Encoding::Vop3, number: self.field(16, 10) });
        }
        inst.encoding = Encoding::Vop3;
        inst.modifiers.neg = self.byte(61, 3);
        inst.modifiers.omod = self.byte(59, 2);
        inst.modifiers.clamp = self.flag(15);
        if signature.has(traits::CARRY) {
            inst.carry = self.sgpr(self.field(8, 7), self.dwords(Slot::Mask))?;
        } else {
            inst.modifiers.abs = self.byte(8, 3);
            let selects_halves = match self.generation {
                Generation::Gfx9 => signature.has(traits::OP_SEL),
                Generation::Gfx10 => home == Encoding::Vop3,
                Generation::Gfx11 | Generation::Gfx12 => true,
            };
            if selects_halves {
                inst.modifiers.op_sel = self.byte(11, 4);
            }
        }
        tie_halves(&mut inst.modifiers, signature);
        imply_packing(&mut inst);
        if signature.has(traits::TRUTH_TABLE) {
            let Modifiers { omod, abs, neg, op_sel, .. } = inst.modifiers;
            inst.immediate = i32::from(omod << 6 | abs << 3 | neg);
            inst.modifiers = Modifiers { op_sel, ..Modifiers::default() };
        }
        self.long_operands(inst, signature)
    }

    /// VOP3P.
    pub(super) fn packed(&self) -> Result<Decoded> {
        let number = self.field(16, 7);
        if self.architecture == Architecture::Gfx950
            && number == SCALE_PREFIX
            && self.field(87, 9) == self.field(23, 9)
            && let Ok(scaled) = self.start(Encoding::Vop3p, SCALED + self.field(80, 7), 16)
        {
            return self.scaled_matrix(scaled);
        }
        let (mut inst, signature) = self.start(Encoding::Vop3p, number, 8)?;
        if signature.has(traits::MATRIX) {
            self.matrix(&mut inst, signature)?;
            return Ok((inst, signature));
        }
        inst.modifiers = Modifiers {
            neg: self.byte(61, 3),
            neg_hi: self.byte(8, 3),
            op_sel: self.byte(11, 3),
            op_sel_hi: self.byte(59, 2) | self.byte(14, 1) << 2,
            clamp: self.flag(15),
            ..Modifiers::default()
        };
        self.long_operands(inst, signature)
    }

    /// VOPD. The two results are in registers of opposite parity, and the halves share one literal.
    pub(super) fn dual(&self) -> Result<Decoded> {
        let half = |number, dst, low| {
            let (mut inst, signature) = self.start(Encoding::Vopd, number, 8)?;
            inst.dst = vgpr(dst, 1)?;
            self.sources(&mut inst, signature, &[self.field(low, 9), FIRST_VGPR + self.field(low + 9, 8)])?;
            self.take_literal(&mut inst);
            Ok((inst, signature))
        };
        let (mut first, signature) = half(self.field(22, 4), self.field(56, 8), 0)?;
        let (second, _) = half(self.field(17, 5), self.field(49, 7) << 1 | self.field(56, 1) ^ 1, 32)?;
        first.size = first.size.max(second.size);
        first.extra = Extra::Dual(Box::new(second));
        Ok((first, signature))
    }

    fn result(&self, code: u32, signature: &Signature) -> Result<Operand> {
        let dwords = self.dwords(signature.dst);
        match signature.dst {
            Slot::Mask | Slot::Sgpr => self.sgpr(code, dwords),
            slot => Ok(accumulating(vgpr(code, dwords)?, slot == Slot::Agpr)),
        }
    }

    fn long_source_fields(&self) -> [u32; 3] {
        [32, 41, 50].map(|low| self.field(low, 9))
    }

    fn long_operands(&self, mut inst: Inst, signature: &'static Signature) -> Result<Decoded> {
        inst.dst = self.result(self.field(0, 8), signature)?;
        let mut fields = self.long_source_fields();
        if self.generation >= Generation::Gfx11 {
            self.dpp(&mut inst, &mut fields[0]);
        }
        self.sources(&mut inst, signature, &fields)?;
        self.take_literal(&mut inst);
        if self.generation == Generation::Gfx9 && inst.size > 8 {
            return Err(DecodeError::Reserved);
        }
        Ok((inst, signature))
    }

    /// Appends the DPP dword if the first source announces one.
    fn dpp(&self, inst: &mut Inst, source: &mut u32) {
        let low = usize::from(inst.size) * 8;
        let has_gfx10_forms = self.generation >= Generation::Gfx10;
        inst.extra = match *source {
            DPP => Extra::Dpp(Dpp {
                control: self.field(low + 8, 9) as u16,
                fetch_inactive: has_gfx10_forms && self.flag(low + 18),
                bound_ctrl: self.flag(low + 19),
                bank_mask: self.byte(low + 24, 4),
                row_mask: self.byte(low + 28, 4),
            }),
            DPP8 | DPP8_FETCH_INACTIVE if has_gfx10_forms => {
                Extra::Dpp8(Dpp8 { selectors: self.field(low + 8, 24), fetch_inactive: *source == DPP8_FETCH_INACTIVE })
            }
            _ => return,
        };
        *source = FIRST_VGPR + self.field(low, 8);
        inst.size += 4;
    }

    fn sdwa(&self, inst: &mut Inst, fields: &mut [u32; 2]) -> Result<()> {
        let file = |is_scalar| if self.flag(is_scalar) { 0 } else { FIRST_VGPR };
        *fields = [file(55) + self.field(32, 8), file(63) + self.field(9, 8)];
        let has_second = inst.encoding != Encoding::Vop1;
        let mut sdwa = Sdwa {
            src: [part(self.byte(48, 3))?, if has_second { part(self.byte(56, 3))? } else { Part::Dword }],
            sign_extend: [self.flag(51), self.flag(59)],
            dst: Part::Dword,
            unused: Unused::Pad,
        };
        inst.modifiers.neg = self.byte(52, 1) | self.byte(60, 1) << 1;
        inst.modifiers.abs = self.byte(53, 1) | self.byte(61, 1) << 1;
        if inst.encoding != Encoding::Vopc {
            sdwa.dst = part(self.byte(40, 3))?;
            let choices = [Unused::Pad, Unused::SignExtend, Unused::Preserve];
            sdwa.unused = *choices.get(usize::from(self.byte(43, 2))).ok_or(DecodeError::Reserved)?;
            inst.modifiers.clamp = self.flag(45);
            inst.modifiers.omod = self.byte(46, 2);
        } else if self.flag(47) {
            inst.dst = self.sgpr(self.field(40, 7), inst.dst.dwords)?;
        }
        inst.size = 8;
        inst.extra = Extra::Sdwa(sdwa);
        Ok(())
    }

    fn matrix(&self, inst: &mut Inst, signature: &Signature) -> Result<()> {
        let matrix = Matrix { cbsz: self.byte(8, 3), abid: self.byte(11, 4), blgp: self.byte(61, 3), scales: None };
        let mut signature = *signature;
        if signature.has(traits::MIXED_FORMATS) {
            for (slot, format) in signature.src.iter_mut().zip([matrix.cbsz, matrix.blgp]) {
                *slot = Slot::Bits(*[8, 8, 6, 6, 4].get(usize::from(format)).ok_or(DecodeError::Reserved)?);
            }
        }
        inst.dst = self.result(self.field(0, 8), &signature)?;
        self.sources(inst, &signature, &self.long_source_fields())?;
        if inst.src.iter().any(|operand| operand.place == Place::Literal) {
            return Err(DecodeError::Reserved);
        }
        let sums_in_agprs = self.flag(15) || !self.has_unified_registers();
        inst.dst = accumulating(inst.dst, sums_in_agprs);
        for (operand, acc) in inst.src.iter_mut().zip([self.flag(59), self.flag(60), sums_in_agprs]) {
            *operand = accumulating(*operand, acc);
        }
        inst.extra = Extra::Matrix(matrix);
        Ok(())
    }

    fn scaled_matrix(&self, (mut inst, signature): Decoded) -> Result<Decoded> {
        let multiply = Self { words: [self.words[2], self.words[3], 0, 0, 0], ..*self };
        multiply.matrix(&mut inst, signature)?;
        let scales = [self.source(self.field(32, 9), 1)?, self.source(self.field(41, 9), 1)?];
        if let Extra::Matrix(matrix) = &mut inst.extra {
            matrix.scales = Some(scales);
        }
        inst.modifiers.op_sel = self.byte(11, 2);
        inst.modifiers.op_sel_hi = self.byte(59, 2);
        Ok((inst, signature))
    }
}
