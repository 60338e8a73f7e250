//! The `ds_` instructions.

use isa::{Inst, Op, sgpr};

use super::transfer::Transfer;
use super::{Atomic, MemoryOp, address};
use crate::meaning::Routine;
use crate::operand::vgpr_index;
use crate::{Access, Address, AtomicKind, Machine, Pause, Space, U32, vector};

pub fn routine<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::ds_bpermute_b32 | Op::ds_bpermute_fi_b32 => vector::backward_permute,
        Op::ds_permute_b32 => vector::forward_permute,
        Op::ds_swizzle_b32 => vector::swizzle,
        Op::ds_append => |m, inst| count_lanes(m, inst, 1),
        Op::ds_consume => |m, inst| count_lanes(m, inst, -1),
        Op::ds_gws_barrier => grid_barrier,
        _ => return None,
    })
}

/// `name` is the mnemonic without `ds_`.
pub fn memory_op(name: &str) -> Option<MemoryOp> {
    let (form, what) = name.rsplit_once('_')?;
    let two = |scale: u16| Transfer::named(what).map(|transfer| (transfer.bytes, u16::from(transfer.bytes) * scale));
    let load_two = |(bytes, unit)| MemoryOp::LoadTwo { bytes, unit };
    let store_two = |(bytes, unit)| MemoryOp::StoreTwo { bytes, unit };
    let swap_two = |(bytes, unit)| {
        Some(MemoryOp::SwapTwo { swap: Atomic::named(if bytes == 8 { "swap_b64" } else { "swap" })?, unit })
    };
    match (form, name.split_once('_')?) {
        ("read2" | "load_2addr", _) => two(1).map(load_two),
        ("read2st64" | "load_2addr_stride64", _) => two(64).map(load_two),
        ("write2" | "store_2addr", _) => two(1).map(store_two),
        ("write2st64" | "store_2addr_stride64", _) => two(64).map(store_two),
        ("wrxchg2_rtn" | "storexchg_2addr_rtn", _) => two(1).and_then(swap_two),
        ("wrxchg2st64_rtn" | "storexchg_2addr_stride64_rtn", _) => two(64).and_then(swap_two),
        _ if form.contains("barrier_arrive") => Some(MemoryOp::Atomic(Atomic::new(AtomicKind::Arrive, 8))),
        _ if form.ends_with("_src2") => Atomic::named(name).map(MemoryOp::FromLds),
        (_, ("read" | "load", what)) => Transfer::named(what).map(MemoryOp::Load),
        (_, ("write" | "store", what)) => Transfer::named(what).map(MemoryOp::Store),
        _ => Atomic::named(name).map(MemoryOp::Atomic),
    }
}

pub fn two_offsets(inst: &Inst, unit: u16) -> [u32; 2] {
    [0, 8].map(|shift| (inst.immediate as u32 >> shift & 0xff) * u32::from(unit))
}

fn accesses<M: Machine>(m: &mut M, inst: &Inst, bytes: u8, unit: u16) -> [Access<M::Row>; 2] {
    two_offsets(inst, unit).map(|offset| Access { address: address::lds(m, inst, offset), bytes, in_range: None })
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

pub fn swap_two<M: Machine>(m: &mut M, inst: &Inst, swap: Atomic, unit: u16) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    let accesses = accesses(m, inst, swap.bytes, unit);
    let old = [0, 1].map(|index| {
        let data = Transfer::whole(swap.bytes).read_stored(m, inst.src[1 + index]);
        m.atomic(accesses[index], swap, data)
    });
    let rows = old.iter().flat_map(|rows| &rows[..usize::from(swap.bytes / 4)]);
    (dst..).zip(rows).for_each(|(register, &row)| m.set_vgpr(register, row));
}

/// The operand is some dwords from the target. Their signed count is in the offset, or in the address's top bits.
pub fn update_from_lds<M: Machine>(m: &mut M, inst: &Inst, atomic: Atomic) {
    let (given, offset) = (address::lds(m, inst, 0).low, inst.immediate as u32);
    let is_in_address = offset >> 15 != 0;
    let addresses = m.map([given], move |[given]| {
        let given = U32::new(given);
        let (target, count) = if is_in_address { (given.field(0, 17), given >> 17) } else { (given, offset.into()) };
        [target.0, (target + (count.signed_field(0, 15) << 2).cast::<u32>()).0]
    });
    let [target, operand] = addresses.map(|low| Access {
        address: Address { space: Space::Lds, low, high: low },
        bytes: atomic.bytes,
        in_range: None,
    });
    let [low, high, ..] = m.load(operand);
    let high = if atomic.bytes == 8 { high } else { low };
    let atomic = atomic.issued(Space::Lds, m.architecture(), m.mode());
    m.atomic(target, atomic, [low, high, low, high]);
}

/// Adds `step` for each active lane to the counter at M0, and gives all of them its old value.
fn count_lanes<M: Machine>(m: &mut M, inst: &Inst, step: i32) {
    let (Some(dst), false) = (vgpr_index(inst.dst), inst.access().gds) else {
        return m.unsupported(inst, "in the global data share");
    };
    let (address, change) = (m.sgpr(sgpr::M0).field(0, 16) + inst.immediate as u32, m.exec().count_ones().low());
    let [low, change] = [address, change * step as u32].map(|value| m.splat(value));
    let counter = Access { address: Address { space: Space::Lds, low, high: low }, bytes: 4, in_range: None };
    let old = m.in_one_lane(|m, lane| {
        let [old, _] = m.atomic(counter, Atomic::ADD, [change; 4]);
        m.read_lane(old, lane)
    });
    let old = m.splat(old);
    m.set_vgpr(dst, old);
}

/// The first active lane says how many other waves take part.
fn grid_barrier<M: Machine>(m: &mut M, inst: &Inst) {
    let register = inst.src.iter().find_map(|&operand| vgpr_index(operand)).unwrap_or_default();
    let (row, lane) = (m.vgpr(register), m.exec().trailing_zeros().low());
    let others = m.read_lane(row, lane);
    m.pause(Pause::GridBarrier(others));
}
