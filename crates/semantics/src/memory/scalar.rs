//! The scalar memory instructions.

use isa::{Inst, Op, Place};

use super::transfer::Transfer;
use super::{Atomic, MemoryOp};
use crate::concrete::{join_dwords, split_dwords};
use crate::meaning::Concrete;
use crate::operand::{Constants, scalar32, scalar64};
use crate::{Bits, ConcreteWave, Machine, Meaning, U32, scalar};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(match op {
        Op::s_memtime => Meaning::Routine(scalar::read_shader_clock),
        Op::s_memrealtime => Meaning::Routine(scalar::read_wall_clock),
        Op::s_get_waveid_in_workgroup => Meaning::Routine(scalar::read_wave_index),
        _ if ["prefetch", "atc_probe", "discard"].iter().any(|hint| op.name().contains(hint)) => Meaning::Nothing,
        _ => match op.name().strip_prefix("s_load_") {
            Some(what) => Meaning::Memory(MemoryOp::LoadScalars(Transfer::named(what)?)),
            None => Meaning::Concrete(Concrete::Scalar(ScalarAccess::of(op)?)),
        },
    })
}

pub fn load<M: Machine>(m: &mut M, inst: &Inst, transfer: Transfer) {
    let Place::Sgpr(first) = inst.dst.place else { return };
    let base = scalar64(m, inst, inst.src[0].place, Constants::Unsigned);
    let offset = scalar32(m, inst, inst.src[2].place, Constants::Unsigned);
    let address = base + offset.extend() + i64::from(inst.immediate) as u64;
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

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let [low, high, records, _] = wave.dwords(inst, inst.src[0], 0);
        let offset = u64::from(wave.dword(inst, inst.src[2], 0, 0)).wrapping_add_signed(inst.immediate.into());
        let (base, size) = match inst.src[0].dwords {
            4 => (join_dwords(&[low, high & 0xffff]), u64::from(high >> 16 & 0x3fff).max(1) * u64::from(records)),
            _ => (join_dwords(&[low, high]), u64::MAX),
        };
        // The address of the piece of this size that has this index, if it is in range.
        let piece = |index: usize, bytes: usize| {
            let offset = offset.wrapping_add((index * bytes) as u64);
            let in_range = size == u64::MAX || offset.saturating_add(bytes as u64) <= size;
            in_range.then_some((base as u64).wrapping_add(offset) & !(bytes.min(4) as u64 - 1))
        };
        let data: [u32; 4] = wave.dwords(inst, inst.src[1], 0);
        match *self {
            Self::Load(transfer) => {
                let bytes = usize::from(transfer.bytes.min(4));
                let mut values = [0; 16];
                for (index, value) in values.iter_mut().enumerate().take(transfer.dwords().into()) {
                    *value = piece(index, bytes).map_or(0, |address| wave.read_number(address, bytes) as u32);
                }
                if transfer.signed {
                    values[0] = U32::<Bits>::from(values[0]).signed_field(0, 8 * bytes as u32).get() as u32;
                }
                wave.set_dwords(inst.dst, 0, values);
            }
            Self::Store(transfer) => {
                for (index, value) in data.into_iter().enumerate().take(transfer.dwords().into()) {
                    if let Some(address) = piece(index, 4) {
                        wave.write_number(address, 4, value.into());
                    }
                }
            }
            Self::Atomic(atomic) => {
                let old = piece(0, atomic.bytes.into()).map_or(0, |address| atomic.apply(wave, address, data));
                wave.set_dwords(inst.dst, 0, split_dwords(old.into()));
            }
        }
    }
}
