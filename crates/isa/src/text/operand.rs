//! Registers and constants.

use target::Generation;

use super::Printer;
use crate::signature::Slot;
use crate::{FIRST_AGPR, Op, Operand, Place, Special, sgpr};

/// The text of each inline float, and its bits as `f32`, `f16` and `bf16`.
const INLINE_FLOATS: [(&str, [u32; 3]); 9] = [
    ("0.5", [0x3f00_0000, 0x3800, 0x3f00]),
    ("-0.5", [0xbf00_0000, 0xb800, 0xbf00]),
    ("1.0", [0x3f80_0000, 0x3c00, 0x3f80]),
    ("-1.0", [0xbf80_0000, 0xbc00, 0xbf80]),
    ("2.0", [0x4000_0000, 0x4000, 0x4000]),
    ("-2.0", [0xc000_0000, 0xc000, 0xc000]),
    ("4.0", [0x4080_0000, 0x4400, 0x4080]),
    ("-4.0", [0xc080_0000, 0xc400, 0xc080]),
    ("0.15915494", [0x3e22_f983, 0x3118, 0x3e22]),
];

pub(super) fn range(file: &str, first: impl Into<u16>, dwords: u8) -> String {
    match (first.into(), u16::from(dwords)) {
        (first, 1) => format!("{file}{first}"),
        (first, dwords) => format!("{file}[{first}:{}]", first + dwords - 1),
    }
}

/// Small integers are in decimal.
pub(super) fn number(value: u32) -> String {
    if (-16..=64).contains(&(value as i32)) { (value as i32).to_string() } else { format!("{value:#x}") }
}

/// A literal that no inline constant can replace.
pub(super) fn literal_value(value: u32) -> String {
    INLINE_FLOATS.iter().find(|(_, bits)| bits[0] == value).map_or_else(|| number(value), |(text, _)| (*text).into())
}

/// A literal is marked if the assembler would otherwise turn it into an inline constant.
fn literal(value: u32, slot: Slot, is_double: bool) -> String {
    let is_small = |value: i32| (-16..=64).contains(&value);
    let is_float = |value, format: usize| INLINE_FLOATS.iter().any(|(_, bits)| bits[format] == value);
    let is_short = slot.is_half() || matches!(slot, Slot::I16 | Slot::F16 | Slot::Bf16);
    let value = if is_short { value & 0xffff } else { value };
    let could_be_inline = match slot {
        Slot::Constant16 | Slot::Constant32 => false,
        Slot::F64 => value == 0 || INLINE_FLOATS[..8].iter().any(|(_, bits)| high_dword(bits[0]) == value),
        _ if is_double => value <= 64,
        Slot::F16 | Slot::HalfF16 => is_small((value as i16).into()) || is_float(value, 1),
        Slot::Bf16 | Slot::HalfBf16 => is_small((value as i16).into()) || is_float(value, 2),
        Slot::PackedF16 => is_small(value as i32) || is_float(value, 1),
        Slot::PackedBf16 => is_small(value as i32) || is_float(value, 2),
        _ => is_small(value as i32) || is_float(value, 0),
    };
    if could_be_inline { format!("lit({value:#x})") } else { format!("{value:#x}") }
}

fn wide_literal(low: u32, high: u32, slot: Slot) -> String {
    match (low, high, slot) {
        (_, 0, _) => format!("lit64({low:#x})"),
        (0, _, Slot::F64 | Slot::Constant64) => format!("{high:#x}"),
        _ => format!("{high:#x}{low:08x}"),
    }
}

/// The upper half of the `f64` that equals an `f32`.
fn high_dword(bits: u32) -> u32 {
    (f64::from(f32::from_bits(bits)).to_bits() >> 32) as u32
}

impl Printer<'_> {
    /// Adds an operand that is not arithmetic's source, unless it is absent.
    pub(super) fn operand(&mut self, operand: Operand) {
        if operand.place != Place::None {
            self.push(self.name(operand, Slot::Bits(operand.dwords)));
        }
    }

    pub(super) fn name(&self, Operand { place, dwords }: Operand, slot: Slot) -> String {
        match place {
            Place::None => "off".into(),
            Place::Null => "null".into(),
            Place::Sgpr(first) => self.scalar_name(first, dwords),
            Place::Vgpr(first @ FIRST_AGPR..) => range("a", first - FIRST_AGPR, dwords),
            Place::Vgpr(first) => range("v", first, dwords),
            Place::Int(value) => value.to_string(),
            Place::Float(value) => match (INLINE_FLOATS[value as usize], slot) {
                ((_, [_, half, _]), Slot::I16 | Slot::HalfI16) => format!("{half:#x}"),
                (("0.15915494", _), _) if self.holds_double(slot) => "0.15915494309189532".into(),
                ((text, _), _) => text.into(),
            },
            Place::Literal if let Some(high) = self.inst.literal_high => wide_literal(self.inst.literal, high, slot),
            // These take no inline constants.
            Place::Literal if matches!(self.inst.op, Op::v_cvt_pk_fp8_f16 | Op::v_cvt_pk_bf8_f16) => {
                number(self.inst.literal)
            }
            Place::Literal => literal(self.inst.literal, slot, self.holds_double(slot)),
            Place::Special(special) => match special {
                Special::SharedBase => "src_shared_base",
                Special::SharedLimit => "src_shared_limit",
                Special::PrivateBase => "src_private_base",
                Special::PrivateLimit => "src_private_limit",
                Special::FlatScratchBase => "src_flat_scratch_base_lo",
                Special::FlatScratchBaseHigh => "src_flat_scratch_base_hi",
                Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
                Special::Vccz => "src_vccz",
                Special::Execz => "src_execz",
                Special::Scc => "src_scc",
                Special::LdsDirect => "src_lds_direct",
            }
            .into(),
        }
    }

    /// Whether a constant becomes one 64-bit value, and not several narrower ones.
    fn holds_double(&self, slot: Slot) -> bool {
        let name = self.inst.op.name();
        slot == Slot::F64
            || name.starts_with("v_mfma_f64")
            || slot == Slot::Bits(2) && !name.starts_with("v_pk_") && !name.contains("cvt_scale")
    }

    fn scalar_name(&self, first: u8, dwords: u8) -> String {
        let is_gfx9 = self.generation == Generation::Gfx9;
        let pair = match first & !1 {
            _ if first == sgpr::M0 => return "m0".into(),
            sgpr::FLAT_SCRATCH if is_gfx9 => "flat_scratch",
            sgpr::XNACK_MASK if is_gfx9 && dwords <= 2 => "xnack_mask",
            sgpr::VCC => "vcc",
            sgpr::EXEC => "exec",
            sgpr::TTMP.. => return range("ttmp", first - sgpr::TTMP, dwords),
            _ => return range("s", first, dwords),
        };
        if dwords == 1 { format!("{pair}_{}", ["lo", "hi"][usize::from(first & 1)]) } else { pair.into() }
    }
}
