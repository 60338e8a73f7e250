//! Vector arithmetic.

use target::{Architecture, Generation};

use super::operand::{FIRST_VGPR, LITERAL, accumulating};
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
/// The same for gfx1250: the two prefixes, the two products that they go with, and the first of those four numbers.
const WMMA_SCALE_PREFIXES: [u32; 2] = [0xcc35, 0xcc3a];
const SCALABLE_WMMAS: [u32; 2] = [0xcc33, 0xcc88];
const SCALED_WMMA: u32 = 240;
/// The halves of VOPD3 are numbered from here on.
const LONG_DUAL: u32 = 64;

/// The registers of a factor of `f8f6f4`, which has so many when its items have eight bits.
fn mixed_factor(widest: u8, format: u8) -> Result<Slot> {
    [8, 8, 6, 6, 4].get(usize::from(format)).map(|bits| Slot::Bits(widest * bits / 8)).ok_or(DecodeError::Reserved)
}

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
        self.take_any_literal(&mut inst, signature, &fields[..1]);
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
        if signature.src.iter().any(|slot| slot.is_constant()) {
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
        let number = self.field(16, if self.is_gfx1250() { 8 } else { 7 });
        if let Some(scaled) = self.scaled_wmma_number() {
            return self.scaled_wmma(self.start(Encoding::Vop3p, scaled, 16)?);
        }
        if number >= SCALED_WMMA {
            return Err(DecodeError::UnknownOpcode { encoding: Encoding::Vop3p, number });
        }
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
        let is_wider_wmma = signature.has(traits::REUSES | traits::MIXED_FORMATS) || signature.dst == Slot::Bits(16);
        if is_wider_wmma && signature.dst.is_present() {
            self.wmma(&mut inst, signature)?;
            return Ok((inst, signature));
        }
        self.long_operands(inst, signature)
    }

    /// The operands of a product of gfx1250, whose `op_sel` fields hold formats, hints and a sparse matrix's key.
    fn wmma(&self, inst: &mut Inst, signature: &Signature) -> Result<()> {
        let (mut matrix, mut signature) = (Matrix::default(), *signature);
        if signature.has(traits::MIXED_FORMATS) {
            (matrix.cbsz, matrix.blgp) = (self.byte(11, 3), self.byte(59, 2) | self.byte(14, 1) << 2);
            (signature.src[0], signature.src[1]) = (mixed_factor(16, matrix.cbsz)?, mixed_factor(16, matrix.blgp)?);
        } else if signature.has(traits::REUSES) {
            matrix.reuses = [self.flag(13), self.flag(14)];
        }
        inst.modifiers = Modifiers {
            neg: self.byte(61, 3),
            neg_hi: self.byte(8, 3),
            op_sel: if signature.has(traits::INDEX_KEY) { self.byte(11, 1) } else { 0 },
            clamp: self.flag(15),
            ..Modifiers::default()
        };
        inst.dst = self.result(self.field(0, 8), &signature)?;
        inst.extra = Extra::Matrix(matrix);
        self.sources(inst, &signature, &self.long_source_fields())?;
        match inst.src.map(|operand| operand.place) {
            [
                Place::Vgpr(_),
                Place::Vgpr(_),
                Place::Vgpr(_) | Place::Int(_) | Place::Float(_),
                Place::Vgpr(_) | Place::None,
            ] => Ok(()),
            _ => Err(DecodeError::Reserved),
        }
    }

    fn scaled_wmma_number(&self) -> Option<u32> {
        let prefix = WMMA_SCALE_PREFIXES.iter().position(|&it| self.is_gfx1250() && it == self.field(16, 16))?;
        let product = SCALABLE_WMMAS.iter().position(|&it| it == self.field(80, 16))?;
        Some(SCALED_WMMA + (2 * prefix + product) as u32)
    }

    fn scaled_wmma(&self, (mut inst, signature): Decoded) -> Result<Decoded> {
        Self { words: [self.words[2], self.words[3], 0, 0, 0], ..*self }.wmma(&mut inst, signature)?;
        let dwords = 1 + self.byte(17, 1);
        let scales = [self.source(self.field(32, 9), dwords)?, self.source(self.field(41, 9), dwords)?];
        let scale_formats = [self.byte(61, 2), self.byte(8, 2)];
        if scale_formats.contains(&3) || scales.iter().any(|scale| scale.place == Place::Literal) {
            return Err(DecodeError::Reserved);
        }
        if let Extra::Matrix(matrix) = &mut inst.extra {
            *matrix = Matrix { scales: Some(scales), scale_formats, reuses: [self.flag(13), self.flag(14)], ..*matrix };
        }
        inst.modifiers.op_sel = self.byte(11, 1) | self.byte(59, 1) << 1;
        Ok((inst, signature))
    }

    pub(super) fn dual(&self) -> Result<Decoded> {
        let [(mut first, signature), (second, _)] = self.dual_halves()?;
        first.size = first.size.max(second.size);
        first.extra = Extra::Dual(Box::new(second));
        Ok((first, signature))
    }

    pub(super) fn is_long_dual(&self) -> bool {
        self.is_gfx1250() && self.field(24, 8) == 0xcf
    }

    /// VOPD's two results are in registers of opposite parity, and its halves share one literal.
    pub(super) fn dual_halves(&self) -> Result<[Decoded; 2]> {
        if self.is_long_dual() {
            return Ok([self.long_half(18, 64, [0, 48, 56], 41)?, self.long_half(12, 88, [32, 72, 80], 44)?]);
        }
        let half = |number, dst, low| {
            let (mut inst, signature) = self.start(Encoding::Vopd, number, 8)?;
            inst.dst = self.vgpr(dst, 1)?;
            self.sources(&mut inst, signature, &[self.field(low, 9), FIRST_VGPR + self.field(low + 9, 8)])?;
            self.take_literal(&mut inst);
            Ok((inst, signature))
        };
        Ok([
            half(self.field(22, 4), self.field(56, 8), 0)?,
            half(self.field(17, 5), self.field(49, 7) << 1 | self.field(56, 1) ^ 1, 32)?,
        ])
    }

    /// A half of VOPD3, whose fields start at these bits.
    fn long_half(&self, opcode: usize, dst: usize, sources: [usize; 3], signs: usize) -> Result<Decoded> {
        let (mut inst, signature) = self.start(Encoding::Vopd, LONG_DUAL + self.field(opcode, 6), 12)?;
        inst.dst = self.result(self.field(dst, 8), signature)?;
        let third = self.field(sources[2], 8);
        let file = if signature.src[2] == Slot::Mask { 0 } else { FIRST_VGPR };
        let fields = [self.field(sources[0], 9), FIRST_VGPR + self.field(sources[1], 8), file + third];
        self.sources(&mut inst, signature, &fields)?;
        if inst.src.iter().any(|operand| operand.place == Place::Literal) {
            return Err(DecodeError::Reserved);
        }
        let has_sign = |index: &usize| {
            signature.src[0] != Slot::Bits(1)
                && !matches!(signature.src[*index], Slot::Absent | Slot::Mask | Slot::Tied)
        };
        inst.modifiers.neg = (0..3).filter(has_sign).map(|index| self.byte(signs + index, 1) << index).sum();
        if signature.has(traits::TRUTH_TABLE) {
            inst.immediate = third as i32;
            // The third input counts as zero. Compilers use three tables, which are plain instructions.
            match third & 0x55 {
                0x40 => inst.op = Op::v_and_b32,
                0x54 => inst.op = Op::v_or_b32,
                0x14 => inst.op = Op::v_xor_b32,
                _ => (inst.src[2], inst.literal) = (LITERAL, third),
            }
        }
        Ok((inst, signature))
    }

    fn result(&self, code: u32, signature: &Signature) -> Result<Operand> {
        let dwords = self.dwords(signature.dst);
        match signature.dst {
            Slot::Mask | Slot::Sgpr => self.sgpr(code, dwords),
            slot => Ok(accumulating(self.vgpr(code, dwords)?, slot == Slot::Agpr)),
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
        let matrix =
            Matrix { cbsz: self.byte(8, 3), abid: self.byte(11, 4), blgp: self.byte(61, 3), ..Matrix::default() };
        let mut signature = *signature;
        if signature.has(traits::MIXED_FORMATS) {
            for (slot, format) in signature.src.iter_mut().zip([matrix.cbsz, matrix.blgp]) {
                *slot = mixed_factor(8, format)?;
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
