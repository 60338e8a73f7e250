//! The `ds_` instructions.

use isa::{Inst, Op};

use super::transfer::Transfer;
use super::{Atomic, MemoryOp, address};
use crate::operand::vgpr_index;
use crate::{Access, Machine, Meaning, Pause, vector};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(match op {
        Op::ds_nop | Op::ds_gws_init => Meaning::Nothing,
        Op::ds_bpermute_b32 => Meaning::Routine(vector::backward_permute),
        Op::ds_permute_b32 => Meaning::Routine(vector::forward_permute),
        Op::ds_swizzle_b32 => Meaning::Routine(vector::swizzle),
        Op::ds_gws_barrier => Meaning::Routine(grid_barrier),
        _ => Meaning::Memory(memory_op(op.name().strip_prefix("ds_")?)?),
    })
}

fn memory_op(name: &str) -> Option<MemoryOp> {
    let (form, what) = name.rsplit_once('_')?;
    let two = |scale: u16| Transfer::named(what).map(|transfer| (transfer.bytes, u16::from(transfer.bytes) * scale));
    let load_two = |(bytes, unit)| MemoryOp::LoadTwo { bytes, unit };
    let store_two = |(bytes, unit)| MemoryOp::StoreTwo { bytes, unit };
    match (form, name.split_once('_')?) {
        ("read2" | "load_2addr", _) => two(1).map(load_two),
        ("read2st64" | "load_2addr_stride64", _) => two(64).map(load_two),
        ("write2" | "store_2addr", _) => two(1).map(store_two),
        ("write2st64" | "store_2addr_stride64", _) => two(64).map(store_two),
        (_, ("read" | "load", what)) => Transfer::named(what).map(MemoryOp::Load),
        (_, ("write" | "store", what)) => Transfer::named(what).map(MemoryOp::Store),
        _ => Atomic::named(name).map(MemoryOp::Atomic),
    }
}

fn accesses<M: Machine>(m: &mut M, inst: &Inst, bytes: u8, unit: u16) -> [Access<M::Row>; 2] {
    [0, 8].map(|shift| {
        let offset = (inst.immediate as u32 >> shift & 0xff) * u32::from(unit);
        Access { address: address::lds(m, inst, offset), bytes, in_range: None }
    })
}

pub fn load_two<M: Machine>(m: &mut M, inst: &Inst, bytes: u8, unit: u16) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    let loaded = accesses(m, inst, bytes, unit).map(|access| m.load(access));
    let rows = loaded.iter().flat_map(|rows| &rows[..usize::from(bytes / 4)]);
    for (register, &row) in (dst..).zip(rows) {
        m.set_vgpr(register, row);
    }
}

pub fn store_two<M: Machine>(m: &mut M, inst: &Inst, bytes: u8, unit: u16) {
    for (access, data) in accesses(m, inst, bytes, unit).into_iter().zip(&inst.src[1..]) {
        let rows = Transfer::whole(bytes).read_stored(m, *data);
        m.store(access, rows);
    }
}

/// The first active lane says how many other waves take part.
fn grid_barrier<M: Machine>(m: &mut M, inst: &Inst) {
    let register = inst.src.iter().find_map(|&operand| vgpr_index(operand)).unwrap_or_default();
    let (row, lane) = (m.vgpr(register), m.exec().trailing_zeros().low());
    let others = m.read_lane(row, lane);
    m.pause(Pause::GridBarrier(others));
}
