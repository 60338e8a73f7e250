//! How much a load or store moves, and which part of the register it uses.

use isa::{Inst, Operand, Part, Unused};

use crate::Machine;
use crate::operand::vgpr_index;
use crate::vector::{register_part, write_part};

#[derive(Clone, Copy)]
pub struct Transfer {
    pub bytes: u8,
    pub signed: bool,
    /// `d16` forms use one half of the register.
    pub part: Part,
}

impl Transfer {
    pub const fn whole(bytes: u8) -> Self {
        Self { bytes, signed: false, part: Part::Dword }
    }

    /// From the end of a mnemonic in any generation's spelling: `dwordx2`, `b64`, `sbyte_d16_hi`, `d16_hi_i8`.
    pub fn named(name: &str) -> Option<Self> {
        let mut transfer = Self::whole(0);
        for word in name.split('_') {
            match word {
                "d16" => transfer.part = Part::Word(0),
                "hi" => transfer.part = Part::Word(1),
                // These change how addresses are formed, which the operands show.
                "addtid" | "lds" | "async" | "to" | "from" => {}
                // A wave that sleeps until the place changes may wake early anyway.
                "monitor" => {}
                _ => (transfer.bytes, transfer.signed) = size(word)?,
            }
        }
        Some(transfer)
    }

    pub fn dwords(self) -> u16 {
        self.bytes.div_ceil(4).into()
    }

    pub fn extend<M: Machine>(self, m: &mut M, mut rows: [M::Row; 4]) -> [M::Row; 4] {
        if self.signed {
            rows[0] = register_part(m, rows[0], if self.bytes == 1 { Part::Byte(0) } else { Part::Word(0) }, true);
        }
        rows
    }

    pub fn write_loaded<M: Machine>(self, m: &mut M, inst: &Inst, rows: [M::Row; 4]) {
        let Some(dst) = vgpr_index(inst.dst) else { return };
        if u16::from(inst.dst.dwords) > self.dwords() {
            // The status that `tfe` asks for: no page is ever missing.
            let status = m.splat(0.into());
            m.set_vgpr(dst + self.dwords(), status);
        }
        if self.part != Part::Dword {
            // Under ECC a load writes the whole register, and hand-written kernels count on the zeroes.
            let unused = if m.architecture().always_has_sramecc() { Unused::Pad } else { Unused::Preserve };
            return write_part(m, dst, rows[0], self.part, unused);
        }
        for (register, row) in (dst..dst + self.dwords()).zip(rows) {
            m.set_vgpr(register, row);
        }
    }

    pub fn read_stored<M: Machine>(self, m: &mut M, data: Operand) -> [M::Row; 4] {
        let first = vgpr_index(data).unwrap_or_default();
        let mut rows = [m.vgpr(first); 4];
        for dword in 1..self.dwords() {
            rows[usize::from(dword)] = m.vgpr(first + dword);
        }
        if self.part == Part::Word(1) {
            rows[0] = register_part(m, rows[0], self.part, false);
        }
        rows
    }
}

/// Bytes, and whether the value is signed.
fn size(word: &str) -> Option<(u8, bool)> {
    Some(match word {
        "byte" | "ubyte" | "b8" | "u8" => (1, false),
        "sbyte" | "i8" => (1, true),
        "short" | "ushort" | "b16" | "u16" => (2, false),
        "sshort" | "i16" => (2, true),
        "dword" | "b32" => (4, false),
        "dwordx2" | "b64" => (8, false),
        "dwordx3" | "b96" => (12, false),
        "dwordx4" | "b128" => (16, false),
        "dwordx8" | "b256" => (32, false),
        "dwordx16" | "b512" => (64, false),
        _ => return None,
    })
}
