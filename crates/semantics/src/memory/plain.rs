//! The commonest loads and stores as data, for an engine to prepare.

use isa::{Encoding, Inst, Operand, Part, Place};

use super::{MemoryOp, flags, lds};
use crate::operand::vgpr_index;

/// What a lane's 32-bit address counts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Lds,
    /// Global memory, from the address in this pair of scalar registers.
    Sgprs(u8),
    /// The next vector register holds the high word. A flat address that leads to LDS or scratch is not plain.
    HighWord,
}

/// Moves whole registers, or zero-extended bytes.
#[derive(Clone, Copy)]
pub struct PlainTransfer {
    pub base: Base,
    pub address: u16,
    pub offset: i32,
    pub bytes: u8,
    /// The first register that is loaded or stored.
    pub data: u16,
    pub is_load: bool,
}

impl PlainTransfer {
    fn spoils_address(self) -> bool {
        self.is_load && (self.data..self.data + u16::from(self.bytes.div_ceil(4))).contains(&self.address)
    }
}

impl MemoryOp {
    /// Only the last of the parts may overwrite the address.
    pub(crate) fn plain(self, inst: &Inst) -> Option<Vec<PlainTransfer>> {
        let base = match (inst.encoding, inst.src[2].place) {
            _ if flags(inst).gds || flags(inst).lds => return None,
            (Encoding::Ds, _) => Base::Lds,
            (Encoding::Global | Encoding::Flat, Place::Sgpr(first)) => Base::Sgprs(first),
            (Encoding::Global | Encoding::Flat, _) => Base::HighWord,
            _ => return None,
        };
        let (address, is_load) = (vgpr_index(inst.src[0])?, matches!(self, Self::Load(_) | Self::LoadTwo { .. }));
        let part = |data: Operand, skipped: u8, offset: i32, bytes: u8| {
            Some(PlainTransfer { base, address, offset, bytes, data: vgpr_index(data)? + u16::from(skipped), is_load })
        };
        let offsets = |unit| lds::two_offsets(inst, unit).map(|offset| offset as i32);
        let mut parts = match self {
            Self::Load(transfer) | Self::Store(transfer) if !transfer.signed && transfer.part == Part::Dword => {
                vec![part(if is_load { inst.dst } else { inst.src[1] }, 0, inst.immediate, transfer.bytes)?]
            }
            Self::LoadTwo { bytes, unit } => {
                vec![part(inst.dst, 0, offsets(unit)[0], bytes)?, part(inst.dst, bytes / 4, offsets(unit)[1], bytes)?]
            }
            Self::StoreTwo { bytes, unit } => {
                vec![part(inst.src[1], 0, offsets(unit)[0], bytes)?, part(inst.src[2], 0, offsets(unit)[1], bytes)?]
            }
            _ => return None,
        };
        parts.sort_by_key(|part| part.spoils_address());
        Some(parts)
    }
}
