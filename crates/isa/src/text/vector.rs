//! Vector arithmetic.

use target::{Architecture, Generation};

use super::{Printer, bits, joined};
use crate::signature::{Slot, traits};
use crate::{Dpp, Encoding, Extra, Matrix, Modifiers, Op, Operand, Part, Place, Sdwa, Unused};

/// `op_sel`'s bit for the destination.
const DST: u32 = 3;

fn part_name(part: Part) -> String {
    match part {
        Part::Byte(index) => format!("BYTE_{index}"),
        Part::Word(index) => format!("WORD_{index}"),
        Part::Dword => "DWORD".into(),
    }
}

impl Printer<'_> {
    pub(super) fn vector(&mut self) {
        let inst = self.inst;
        self.vector_mnemonic();
        if inst.dst.place != Place::None {
            self.push(self.half_name(inst.dst, self.signature.dst, DST));
        }
        self.operand(inst.carry);
        for (index, slot) in (0..).zip(self.signature.src) {
            let is_implicit = matches!(slot, Slot::Absent | Slot::Tied | Slot::Vcc);
            let is_short_dual = inst.encoding == Encoding::Vopd && !self.signature.has(traits::LONG_DUAL);
            if !(is_implicit || is_short_dual && slot == Slot::Mask) {
                self.push(self.modified_source(index, slot));
            }
        }
        match (&inst.extra, inst.encoding) {
            (Extra::Matrix(matrix), _) if self.generation == Generation::Gfx12 => self.wmma(matrix),
            (Extra::Matrix(matrix), _) => self.matrix(matrix),
            (_, Encoding::Vop3p) if self.signature.has(traits::SCALES) => return self.lone_scales(),
            (_, Encoding::Vop3p) => self.packed_modifiers(),
            (_, Encoding::Vop3 | Encoding::Vopd) => self.selections(),
            _ => {}
        }
        self.modifier(inst.modifiers.clamp, "clamp");
        self.modifier(inst.modifiers.omod != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(inst.modifiers.omod)]);
        match &inst.extra {
            Extra::Sdwa(sdwa) => self.sdwa(sdwa),
            Extra::Dpp(dpp) => self.dpp(dpp),
            Extra::Dpp8(dpp) => {
                let lanes = joined((0..8).map(|lane| bits(dpp.selectors, 3 * lane, 3)), ",");
                self.modifier(true, format_args!("dpp8:[{lanes}]"));
                self.modifier(dpp.fetch_inactive, "fi:1");
            }
            _ => {}
        }
    }

    fn vector_mnemonic(&mut self) {
        let is_long = matches!(self.inst.encoding, Encoding::Vop3 | Encoding::Vop3p);
        let is_bare = self.inst.encoding == Encoding::Vopc || self.inst.op == Op::v_nop;
        self.text += match self.inst.extra {
            _ if self.inst.encoding == Encoding::Vopd && self.signature.has(traits::TRUTH_TABLE) => {
                return self.text = "v_dual_bitop2_b32".into();
            }
            _ if self.inst.encoding == Encoding::Vopd => return self.text.insert_str("v_".len(), "dual_"),
            Extra::Sdwa(_) if self.inst.op != Op::v_nop => "_sdwa",
            Extra::Dpp(_) | Extra::Dpp8(_) if is_long => "_e64_dpp",
            Extra::Dpp(_) | Extra::Dpp8(_) if is_bare => "",
            Extra::Dpp(_) | Extra::Dpp8(_) => "_dpp",
            _ if !self.signature.has(traits::SUFFIX) => "",
            _ if is_long => "_e64",
            _ => "_e32",
        };
    }

    fn half_name(&self, operand: Operand, slot: Slot, index: u32) -> String {
        let names_half = slot.is_half() && matches!(operand.place, Place::Vgpr(_));
        let half = if names_half { [".l", ".h"][bits(self.inst.modifiers.op_sel, index, 1) as usize] } else { "" };
        self.name(operand, slot) + half
    }

    /// `v_fma_mix` and `v_mad_mix` use `neg_hi` as `abs`.
    fn mixes(&self) -> bool {
        self.inst.op.name().contains("_mix")
    }

    fn modified_source(&self, index: u32, slot: Slot) -> String {
        let (operand, modifiers) = (self.inst.src[index as usize], self.inst.modifiers);
        let name = self.half_name(operand, slot, index);
        if self.inst.encoding == Encoding::Vop3p && !self.mixes() {
            return name;
        }
        let sign_extends =
            matches!(self.inst.extra, Extra::Sdwa(sdwa) if sdwa.sign_extend.get(index as usize) == Some(&true));
        let is_constant = matches!(operand.place, Place::Int(_) | Place::Float(_) | Place::Literal);
        // A selection has a float's modifiers, whatever its constants are.
        let is_integer = matches!(slot, Slot::Bits(1) | Slot::I16 | Slot::HalfI16) && self.inst.op != Op::v_cndmask_b16;
        match (bits(modifiers.neg, index, 1), bits(modifiers.abs | modifiers.neg_hi, index, 1)) {
            _ if sign_extends => format!("sext({name})"),
            (1, _) if is_integer && self.inst.encoding == Encoding::Vop3 => format!("sext({name})"),
            (1, 1) => format!("-|{name}|"),
            (1, _) if is_constant => format!("neg({name})"),
            (1, _) => format!("-{name}"),
            (_, 1) => format!("|{name}|"),
            _ => name,
        }
    }

    fn source_count(&self) -> u32 {
        self.signature.src[..3].iter().filter(|slot| !matches!(slot, Slot::Absent | Slot::Mask)).count() as u32
    }

    /// Lists some bits of a mask, unless they all have the usual value.
    fn bit_list(&mut self, name: &str, mask: u8, positions: impl Iterator<Item = u32>, usual: u32) {
        let values: Vec<_> = positions.map(|position| bits(mask, position, 1)).collect();
        self.modifier(values.iter().any(|&value| value != usual), format_args!("{name}:[{}]", joined(&values, ",")));
    }

    /// What VOP3's `op_sel` field stands for.
    fn selections(&mut self) {
        let (op, op_sel) = (self.inst.op, self.inst.modifiers.op_sel);
        if self.signature.has(traits::TRUTH_TABLE) {
            let table = self.inst.immediate;
            let value = if table <= 10 { table.to_string() } else { format!("{table:#x}") };
            self.modifier(table != 0, format_args!("bitop3:{value}"));
        }
        if self.signature.has(traits::SCALE_SEL) {
            self.modifier(op_sel != 0, format_args!("scale_sel:{op_sel}"));
        } else if self.signature.has(traits::BYTE_SEL) {
            if self.signature.has(traits::OP_SEL) && self.architecture == Architecture::Gfx1250 {
                let halves = if self.source_count() == 1 { op_sel & 8 } else { op_sel & 11 };
                self.bit_list("op_sel", halves, (0..self.source_count()).chain([DST]), 0);
            }
            let byte = if self.source_count() == 1 { (op_sel & 1) << 1 | op_sel >> 1 & 1 } else { op_sel >> 2 };
            self.modifier(byte != 0, format_args!("byte_sel:{byte}"));
        } else if matches!(op, Op::v_permlane16_swap_b32 | Op::v_permlane32_swap_b32) {
            self.modifier(op_sel & 2 != 0, "bound_ctrl:1");
            self.modifier(op_sel & 1 != 0, "fi:1");
        } else if op.name().starts_with("v_permlane") {
            self.bit_list("op_sel", op_sel, 0..2, 0);
        } else if self.signature.has(traits::OP_SEL) {
            let selects_byte = ["v_cvt_sr_fp8", "v_cvt_sr_bf8", "v_cvt_scalef32_pk_fp4"]
                .iter()
                .any(|prefix| op.name().starts_with(prefix));
            let sources = if selects_byte { 3 } else { self.source_count() };
            let has_dst = match self.signature.dst {
                Slot::Mask => self.inst.extra == Extra::None,
                slot => slot.is_present(),
            };
            self.bit_list("op_sel", op_sel, (0..sources).chain(has_dst.then_some(DST)), 0);
        }
    }

    fn packed_modifiers(&mut self) {
        let (modifiers, sources) = (self.inst.modifiers, 0..self.source_count());
        if self.signature.has(traits::INDEX_KEY) {
            self.modifier(modifiers.op_sel != 0, format_args!("index_key:{}", modifiers.op_sel));
        }
        if self.signature.has(traits::OP_SEL) {
            self.bit_list("op_sel", modifiers.op_sel, sources.clone(), 0);
            self.bit_list("op_sel_hi", modifiers.op_sel_hi, sources.clone(), u32::from(!self.mixes()));
        }
        if !self.mixes() {
            self.bit_list("neg_lo", modifiers.neg, sources.clone(), 0);
            self.bit_list("neg_hi", modifiers.neg_hi, sources, 0);
        }
    }

    fn matrix(&mut self, matrix: &Matrix) {
        if let Some(scales) = matrix.scales {
            scales.into_iter().for_each(|scale| self.operand(scale));
            self.bit_list("op_sel", self.inst.modifiers.op_sel, 0..3, 0);
            self.bit_list("op_sel_hi", self.inst.modifiers.op_sel_hi, 0..3, 1);
        }
        self.modifier(matrix.cbsz != 0, format_args!("cbsz:{}", matrix.cbsz));
        self.modifier(matrix.abid != 0 && matrix.scales.is_none(), format_args!("abid:{}", matrix.abid));
        if self.architecture != Architecture::Gfx90a && self.inst.op.name().starts_with("v_mfma_f64") {
            self.bit_list("neg", matrix.blgp, 0..3, 0);
        } else {
            self.modifier(matrix.blgp != 0, format_args!("blgp:{}", matrix.blgp));
        }
    }

    fn wmma(&mut self, matrix: &Matrix) {
        let modifiers = self.inst.modifiers;
        matrix.scales.into_iter().flatten().for_each(|scale| self.operand(scale));
        self.modifier(self.signature.has(traits::INDEX_KEY) && modifiers.op_sel != 0, "index_key:1");
        self.factor_fields("fmt", [matrix.cbsz, matrix.blgp], &["", "FMT_BF8", "FMT_FP6", "FMT_BF6", "FMT_FP4"]);
        let rows = [0, 1].map(|source| modifiers.op_sel >> source & u8::from(matrix.scales.is_some()));
        self.scale_fields(rows, matrix.scale_formats, matrix.reuses);
        self.bit_list("neg_lo", modifiers.neg, 0..3, 0);
        self.bit_list("neg_hi", modifiers.neg_hi, 0..3, 0);
    }

    /// The first half of a scaled product, where no product follows it.
    fn lone_scales(&mut self) {
        let Modifiers { op_sel, op_sel_hi, neg, neg_hi, .. } = self.inst.modifiers;
        self.scale_fields([op_sel & 1, op_sel_hi & 1], [neg & 3, neg_hi & 3], [op_sel & 4 != 0, op_sel_hi & 4 != 0]);
    }

    fn scale_fields(&mut self, rows: [u8; 2], formats: [u8; 2], reuses: [bool; 2]) {
        self.factor_fields("scale", rows, &["", "SCALE_ROW1"]);
        self.factor_fields("scale_fmt", formats, &["", "SCALE_FMT_E5M3", "SCALE_FMT_E4M3"]);
        self.modifier(reuses[0], "matrix_a_reuse");
        self.modifier(reuses[1], "matrix_b_reuse");
    }

    /// A field that A and B each have, unless it is zero.
    fn factor_fields(&mut self, field: &str, values: [u8; 2], names: &[&str]) {
        for (factor, value) in ["a", "b"].into_iter().zip(values) {
            let name = names.get(usize::from(value)).map_or_else(|| value.to_string(), |name| format!("MATRIX_{name}"));
            self.modifier(value != 0, format_args!("matrix_{factor}_{field}:{name}"));
        }
    }

    fn sdwa(&mut self, sdwa: &Sdwa) {
        let unused = match sdwa.unused {
            Unused::Pad => "PAD",
            Unused::SignExtend => "SEXT",
            Unused::Preserve => "PRESERVE",
        };
        let has_dst = !matches!(self.signature.dst, Slot::Absent | Slot::Mask) && !self.inst.op.name().ends_with("8");
        self.modifier(has_dst, format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", part_name(sdwa.dst)));
        for (index, part) in sdwa.src.into_iter().enumerate() {
            self.modifier(self.signature.src[index].is_present(), format_args!("src{index}_sel:{}", part_name(part)));
        }
    }

    fn dpp(&mut self, dpp: &Dpp) {
        let count = dpp.control & 15;
        let control = match dpp.control {
            ..=0xff => format!("quad_perm:[{}]", joined((0..4).map(|lane| bits(dpp.control, 2 * lane, 2)), ",")),
            0x101..=0x10f => format!("row_shl:{count}"),
            0x111..=0x11f => format!("row_shr:{count}"),
            0x121..=0x12f => format!("row_ror:{count}"),
            0x130 => "wave_shl:1".into(),
            0x134 => "wave_rol:1".into(),
            0x138 => "wave_shr:1".into(),
            0x13c => "wave_ror:1".into(),
            0x140 => "row_mirror".into(),
            0x141 => "row_half_mirror".into(),
            0x142 => "row_bcast:15".into(),
            0x143 => "row_bcast:31".into(),
            0x150..0x160 if self.generation == Generation::Gfx9 => format!("row_newbcast:{count}"),
            0x150..0x160 => format!("row_share:{count}"),
            0x160..0x170 => format!("row_xmask:{count}"),
            reserved => format!("dpp_ctrl:{reserved:#x}"),
        };
        self.modifier(true, format_args!("{control} row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
        self.modifier(dpp.bound_ctrl, "bound_ctrl:1");
        self.modifier(dpp.fetch_inactive, "fi:1");
    }
}
