//! The scalar memory instructions.

use isa::{Inst, Op, Place};

use super::MemoryOp;
use super::transfer::Transfer;
use crate::operand::{Constants, scalar32, scalar64};
use crate::{Machine, Meaning, scalar};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(match op {
        Op::s_memtime => Meaning::Routine(scalar::read_shader_clock),
        Op::s_memrealtime => Meaning::Routine(scalar::read_wall_clock),
        _ if op.name().contains("prefetch") => Meaning::Nothing,
        _ => Meaning::Memory(MemoryOp::LoadScalars(Transfer::named(op.name().strip_prefix("s_load_")?)?)),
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
