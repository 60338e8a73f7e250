//! The scalar memory instructions.

use isa::{Inst, Op, Place};
use target::Architecture;

use super::buffer::WideBuffer;
use super::transfer::Transfer;
use super::{Atomic, MemoryOp, address};
use crate::meaning::Routine;
use crate::operand::{Constants, dword, scalar32, scalar64};
use crate::{Access, Address, Machine, Space, U32, scalar};

pub fn routine<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_memtime => scalar::read_shader_clock,
        Op::s_memrealtime => scalar::read_wall_clock,
        Op::s_get_waveid_in_workgroup => scalar::read_wave_index,
        _ => return None,
    })
}

pub fn memory_op(op: Op) -> Option<MemoryOp> {
    match op.name().strip_prefix("s_load_") {
        Some(what) => Transfer::named(what).map(MemoryOp::LoadScalars),
        None => ScalarAccess::of(op).map(MemoryOp::Scalar),
    }
}

pub fn load<M: Machine>(m: &mut M, inst: &Inst, transfer: Transfer) {
    let Place::Sgpr(first) = inst.dst.place else { return };
    let base = scalar64(m, inst, inst.src[0].place, Constants::Unsigned);
    let offset = scalar32(m, inst, inst.src[2].place, Constants::Unsigned);
    let address =
        base + offset.extend() * u64::from(address::scale(inst, transfer.bytes)) + i64::from(inst.immediate) as u64;
    let alignment = u64::from(transfer.bytes.min(4));
    m.load_scalars(first, address & !(alignment - 1), transfer.bytes);
    if transfer.signed {
        let value = m.sgpr(first).signed_field(0, 8 * u32::from(transfer.bytes));
        m.set_sgpr(first, value.cast());
    }
}

/// Stores, atomics and all that goes through a buffer descriptor, which compilers do not emit for kernels.
#[derive(Clone, Copy)]
pub enum ScalarAccess {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
}

impl ScalarAccess {
    fn of(op: Op) -> Option<Self> {
        match op.name().strip_prefix("s_")?.trim_start_matches("buffer_").split_once('_')? {
            ("load", what) => Transfer::named(what).map(Self::Load),
            ("store", what) => Transfer::named(what).map(Self::Store),
            ("atomic", what) => Atomic::named(what).map(Self::Atomic),
            _ => None,
        }
    }

    #[cold]
    pub fn execute<M: Machine>(self, m: &mut M, inst: &Inst) {
        let first = if let Place::Sgpr(first) = inst.dst.place { first } else { 0 };
        let data = [0, 1, 2, 3].map(|index| dword(m, inst, inst.src[1], index));
        m.in_one_lane(|m, lane| match self {
            Self::Load(transfer) => {
                let bytes = transfer.bytes.min(4);
                let pieces: Vec<_> = (0..transfer.dwords() as u8).map(|index| piece(m, inst, index, bytes)).collect();
                for (register, piece) in (first..).zip(pieces) {
                    let rows = m.load(piece);
                    let [row, ..] = transfer.extend(m, rows);
                    let value = m.read_lane(row, lane);
                    m.set_sgpr(register, value);
                }
            }
            Self::Store(transfer) => {
                for (index, row) in (0..transfer.dwords() as u8).zip(data) {
                    let piece = piece(m, inst, index, 4);
                    m.store(piece, [row; 4]);
                }
            }
            Self::Atomic(atomic) => {
                let piece = piece(m, inst, 0, atomic.bytes);
                let data = if atomic.bytes == 8 { data } else { [0, 0, 1, 1].map(|index| data[index]) };
                let old = m.atomic(piece, atomic, data);
                for (register, row) in (first..first + inst.dst.dwords.min(atomic.bytes / 4)).zip(old) {
                    let value = m.read_lane(row, lane);
                    m.set_sgpr(register, value);
                }
            }
        });
    }
}

/// The piece of this size that has this index.
fn piece<M: Machine>(m: &mut M, inst: &Inst, index: u8, bytes: u8) -> Access<M::Row> {
    let offset = scalar32(m, inst, inst.src[2].place, Constants::Unsigned).extend()
        + (i64::from(inst.immediate) + i64::from(index * bytes)) as u64;
    let (mut base, mut in_range) = (scalar64(m, inst, inst.src[0].place, Constants::Unsigned), None);
    if let (Place::Sgpr(descriptor), 4) = (inst.src[0].place, inst.src[0].dwords) {
        let words = [0, 1, 2, 3].map(|word| m.sgpr(descriptor + word));
        let (start, stride, records) = if m.architecture() == Architecture::Gfx1250 {
            let buffer = WideBuffer::new(words);
            (buffer.base, buffer.unscaled_stride, buffer.bytes)
        } else {
            (base & (u64::MAX >> 16), words[1].field(16, 14), words[2].extend())
        };
        let size = stride.max(1).extend() * records;
        let room: U32<_> = (size.max(offset) - offset).ge(u64::from(bytes)).select(u32::from(bytes), 0);
        (base, in_range) = (start, Some(m.splat(room)));
    }
    let address = (base + offset) & !(u64::from(bytes.min(4)) - 1);
    let [low, high] = [address.low(), address.high()].map(|half| m.splat(half));
    Access { address: Address { space: Space::Global, low, high }, bytes, in_range }
}
