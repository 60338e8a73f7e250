//! The commonest loads and stores as data, for an engine to prepare.

use isa::{Encoding, Inst, Operand, Part, Place};
use target::WaveSize;

use super::{MemoryOp, SCRATCH_DESCRIPTOR, address, lds};
use crate::operand::{Constants, constant32, vgpr_index};

/// What a lane's 32-bit address counts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Lds,
    /// Global memory, from the address in this pair of scalar registers.
    Sgprs(u8),
    /// The next vector register holds the high word. A flat address may lead to LDS or scratch.
    HighWord,
    /// The lane's scratch, from the offset in this scalar register.
    Scratch(Option<u8>),
    /// The lane's scratch, from [`scratch_buffer_offset`]. The access is not plain if that gives none.
    Buffer {
        descriptor: u8,
        scalar_offset: Option<u8>,
    },
}

/// Moves whole registers, or zero-extended bytes.
#[derive(Clone, Copy)]
pub struct PlainTransfer {
    pub base: Base,
    /// Only an access to scratch can do without.
    pub address: Option<u16>,
    pub bytes: u8,
    /// On gfx1250, what an address counts that is added to [`Base::Sgprs`]. It has a sign then.
    pub signed_scale: Option<u8>,
    pub is_load: bool,
    pub first: Piece,
    /// Only an access to LDS can have two pieces, and then the first does not overwrite the address.
    pub second: Option<Piece>,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: i32,
    /// The first register that is loaded or stored.
    pub data: u16,
}

/// Loads whole dwords from `base + offset + immediate`, rounded down to a dword.
pub struct PlainScalarLoad {
    pub first: u8,
    pub dwords: u8,
    /// A pair of scalar registers.
    pub base: u8,
    pub offset: Option<u8>,
    pub immediate: i32,
}

/// Where a buffer starts within each lane's scratch, if it has the descriptor that a wave is given for that.
#[inline(always)]
pub fn scratch_buffer_offset(descriptor: [u32; 4], scalar_offset: u32, wave_size: WaveSize) -> Option<u32> {
    let offset = descriptor[0].wrapping_add(scalar_offset) / wave_size.lanes() as u32;
    (1..4).all(|word| descriptor[word] == SCRATCH_DESCRIPTOR[word]).then_some(offset)
}

/// The register of a scalar offset, unless the offset is zero. A constant or a special source is not plain.
fn offset_register(inst: &Inst, index: usize) -> Option<Option<u8>> {
    match inst.src[index].place {
        Place::Sgpr(register) => Some(Some(register)),
        Place::Special(_) => None,
        place => (constant32(inst, place, Constants::Unsigned) == 0).then_some(None),
    }
}

impl MemoryOp {
    pub(crate) fn plain(self, inst: &Inst) -> Option<PlainTransfer> {
        let (flags, address) = (inst.access(), vgpr_index(inst.src[0]));
        let (base, address) = match (inst.encoding, inst.src[2].place) {
            _ if flags.gds || flags.lds || flags.tfe || flags.idxen => return None,
            (Encoding::Ds, _) => (Base::Lds, Some(address?)),
            (Encoding::Flat, Place::Sgpr(_)) => return None,
            (Encoding::Scratch, _) if flags.scales_offset => return None,
            // gfx1250 has another descriptor, and no buffer for scratch.
            (Encoding::Buffer, _) if flags.has_signed_offset => return None,
            (Encoding::Global, Place::Sgpr(first)) => (Base::Sgprs(first), Some(address?)),
            (Encoding::Global | Encoding::Flat, _) => (Base::HighWord, Some(address?)),
            (Encoding::Scratch, _) => (Base::Scratch(offset_register(inst, 2)?), address),
            (Encoding::Buffer, Place::Sgpr(descriptor)) => {
                let address = if flags.offen { Some(address?) } else { None };
                (Base::Buffer { descriptor, scalar_offset: offset_register(inst, 3)? }, address)
            }
            _ => return None,
        };
        let is_load = matches!(self, Self::Load(_) | Self::LoadTwo { .. });
        let piece = |data: Operand, skipped: u8, offset: i32| {
            Some(Piece { offset, data: vgpr_index(data)? + u16::from(skipped) })
        };
        let offsets = |unit| lds::two_offsets(inst, unit).map(|offset| offset as i32);
        let (bytes, first, second) = match self {
            Self::Load(transfer) | Self::Store(transfer) if !transfer.signed && transfer.part == Part::Dword => {
                (transfer.bytes, piece(if is_load { inst.dst } else { inst.src[1] }, 0, inst.immediate)?, None)
            }
            Self::LoadTwo { bytes, unit } => {
                let (low, high) =
                    (piece(inst.dst, 0, offsets(unit)[0])?, piece(inst.dst, bytes / 4, offsets(unit)[1])?);
                let overwrites_address = (low.data..high.data).contains(&address?);
                if overwrites_address { (bytes, high, Some(low)) } else { (bytes, low, Some(high)) }
            }
            Self::StoreTwo { bytes, unit } => {
                (bytes, piece(inst.src[1], 0, offsets(unit)[0])?, Some(piece(inst.src[2], 0, offsets(unit)[1])?))
            }
            _ => return None,
        };
        let has_sign = flags.has_signed_offset && matches!(base, Base::Sgprs(_));
        let signed_scale = has_sign.then_some(address::scale(inst, bytes) as u8);
        Some(PlainTransfer { base, address, bytes, signed_scale, is_load, first, second })
    }

    pub(crate) fn plain_scalar_load(self, inst: &Inst) -> Option<PlainScalarLoad> {
        let (Self::LoadScalars(transfer), Place::Sgpr(first), Place::Sgpr(base)) =
            (self, inst.dst.place, inst.src[0].place)
        else {
            return None;
        };
        let (dwords, offset) = (transfer.bytes / 4, offset_register(inst, 2)?);
        (dwords > 0 && !inst.access().scales_offset).then_some(PlainScalarLoad {
            first,
            dwords,
            base,
            offset,
            immediate: inst.immediate,
        })
    }
}
