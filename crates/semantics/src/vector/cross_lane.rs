//! Instructions that move values between lanes, or tell a lane where it is.

use isa::{Inst, Op, Place};
use target::{Architecture, Generation, WaveSize};

use super::format::Format;
use super::{result, source};
use crate::operand::{Constants, scalar32, set_scalar, vgpr_index};
use crate::{Alu, Machine, Meaning, U32, U64};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_readlane_b32 => |m, inst| {
            let Some(register) = vgpr_index(inst.src[0]) else { return m.unsupported(inst, "a scalar source") };
            let (row, lane) = (m.vgpr_of_all_lanes(register), scalar_source(m, inst, 1));
            let value = m.read_lane(row, lane);
            set_scalar(m, inst.dst, value);
        },
        Op::v_readfirstlane_b32 => |m, inst| {
            // An empty EXEC counts 64 zeros, which wraps to lane 0.
            let (row, lane) = (source::dword(m, inst, 0, Format::U32), m.exec().trailing_zeros().low());
            let value = m.read_lane(row, lane);
            set_scalar(m, inst.dst, value);
        },
        Op::v_writelane_b32 => |m, inst| {
            let [value, lane] = [0, 1].map(|index| scalar_source(m, inst, index));
            if let Some(dst) = vgpr_index(inst.dst) {
                m.set_vgpr_lane(dst, lane, value);
            }
        },
        _ if counted_word(op).is_some() => count_below,
        Op::v_permlane16_b32 | Op::v_permlane16_var_b32 => |m, inst| permute_rows(m, inst, 0),
        Op::v_permlanex16_b32 | Op::v_permlanex16_var_b32 => |m, inst| permute_rows(m, inst, 16),
        Op::v_permlane16_swap_b32 => |m, inst| swap_across(m, inst, 16),
        Op::v_permlane32_swap_b32 => |m, inst| swap_across(m, inst, 32),
        Op::v_permlane_bcast_b32 => {
            |m, inst| permute_groups(m, inst, |lane, index, last| (lane & !last) | (index & last))
        }
        Op::v_permlane_up_b32 => |m, inst| {
            permute_groups(m, inst, |lane, distance, last| (lane & last).lt(distance).select(lane, lane - distance))
        },
        Op::v_permlane_down_b32 => |m, inst| {
            permute_groups(m, inst, |lane, distance, last| (!lane & last).lt(distance).select(lane, lane + distance))
        },
        // A lane may read from an earlier group, but not from a later one.
        Op::v_permlane_xor_b32 => |m, inst| {
            permute_groups(m, inst, |lane, mask, last| (lane ^ mask).gt(lane | last).select(lane, lane ^ mask))
        },
        Op::v_permlane_idx_gen_b32 => |m, inst| {
            let [index, width] = [0, 1].map(|index| source::dword(m, inst, index, Format::U32));
            let lanes = m.constant_row(|lane| lane);
            let address = m.each([lanes, index, width], |[lane, index, width]| {
                ((index & 63 & (width - 1)) + (lane & !(width - 1))) << 2
            });
            write(m, inst, address);
        },
        Op::v_permlane64_b32 => |m, inst| {
            let (Some(register), 64) = (vgpr_index(inst.src[0]), m.wave_size().lanes()) else { return };
            let (row, sources) = (m.vgpr_of_all_lanes(register), m.constant_row(|lane| lane ^ 32));
            let moved = m.permute(row, sources, u64::MAX.into());
            write(m, inst, moved);
        },
        _ => return None,
    }))
}

fn scalar_source<M: Machine>(m: &mut M, inst: &Inst, index: usize) -> U32<M::Alu> {
    scalar32(m, inst, inst.src[index].place, Constants::Unsigned)
}

fn write<M: Machine>(m: &mut M, inst: &Inst, row: M::Row) {
    result::write(m, inst, Format::U32, [row; 2]);
}

/// A register, and the lanes that may be read from it.
fn readable_lanes<M: Machine>(m: &mut M, register: u16, fetch_inactive: bool) -> (M::Row, U64<M::Alu>) {
    if fetch_inactive { (m.vgpr_of_all_lanes(register), u64::MAX.into()) } else { (m.vgpr(register), m.exec()) }
}

/// One word of the mask of the lanes below `lane`.
pub fn lower_lanes(lane: u32, word: u8) -> u32 {
    (((1u64 << lane) - 1) >> (32 * word)) as u32
}

#[inline(always)]
pub(super) fn counted<A: Alu>(mask: U32<A>, lower_lanes: U32<A>, base: U32<A>) -> U32<A> {
    (mask & lower_lanes).count_ones() + base
}

/// The word of a mask that `v_mbcnt` counts in.
pub(super) fn counted_word(op: Op) -> Option<u8> {
    [Op::v_mbcnt_lo_u32_b32, Op::v_mbcnt_hi_u32_b32].iter().zip(0..).find_map(|(&it, word)| (it == op).then_some(word))
}

/// Counts the bits of a mask's word that belong to lower lanes.
fn count_below<M: Machine>(m: &mut M, inst: &Inst) {
    let Some(word) = counted_word(inst.op) else { return };
    let below = m.constant_row(|lane| lower_lanes(lane, word));
    let [mask, base] = [0, 1].map(|index| source::dword(m, inst, index, Format::U32));
    let count = m.each([mask, below, base], |[mask, below, base]| counted(mask, below, base));
    write(m, inst, count);
}

/// Each lane picks from its own row of 16, or with `other_row` from the neighbouring one.
fn permute_rows<M: Machine>(m: &mut M, inst: &Inst, other_row: u32) {
    let (Some(register), Some(dst)) = (vgpr_index(inst.src[0]), vgpr_index(inst.dst)) else { return };
    let [fetch_inactive, zero_if_inactive] = [0, 1].map(|bit| inst.modifiers.op_sel >> bit & 1 != 0);
    let [low, high] = [1, 2].map(|index| source::dword(m, inst, index, Format::U32));
    let lanes = m.constant_row(|lane| lane);
    // Each lane has a selector of its own, or takes its four bits from two scalars.
    let positions = if inst.src[2].place == Place::None {
        low
    } else {
        m.each([lanes, low, high], |[lane, low, high]| lane.bit(3).select(high, low) >> (lane << 2))
    };
    let sources = m.each([lanes, positions], move |[lane, position]| ((lane & !15) ^ other_row) | (position & 15));
    let (row, readable) = readable_lanes(m, register, fetch_inactive);
    let mut moved = m.permute(row, sources, readable);
    if !fetch_inactive && !zero_if_inactive {
        let (ones, old) = (m.splat(1.into()), m.vgpr(dst));
        let found = m.permute(ones, sources, readable);
        moved = m.each([found, moved, old], |[found, moved, old]| found.is_zero().select(old, moved));
    }
    m.set_vgpr(dst, moved);
}

/// Moves values within groups of lanes, active or not. `source` gives the lane to read from a lane's own number, the
/// second source, and the last place in a group.
fn permute_groups<M: Machine>(
    m: &mut M,
    inst: &Inst,
    source: impl Fn(U32<M::Alu>, U32<M::Alu>, U32<M::Alu>) -> U32<M::Alu>,
) {
    let Some(register) = vgpr_index(inst.src[0]) else { return m.unsupported(inst, "a scalar source") };
    let ([given, width], lanes) = ([1, 2].map(|index| scalar_source(m, inst, index)), m.constant_row(|lane| lane));
    let last = (width - 1) & 31;
    let (sources, row) = (m.each([lanes], move |[lane]| source(lane, given, last)), m.vgpr_of_all_lanes(register));
    let moved = m.permute(row, sources, u64::MAX.into());
    write(m, inst, moved);
}

/// Exchanges the source's lanes that lack the bit `distance` with the destination's that have it.
fn swap_across<M: Machine>(m: &mut M, inst: &Inst, distance: u32) {
    let [Some(source), Some(dst)] = [inst.src[0], inst.dst].map(vgpr_index) else { return };
    let (partners, upper) = (m.constant_row(|lane| lane ^ distance), m.constant_row(|lane| lane & distance));
    let [old_source, old_dst] = [source, dst].map(|register| m.vgpr_of_all_lanes(register));
    let [from_source, from_dst] = [old_source, old_dst].map(|row| m.permute(row, partners, u64::MAX.into()));
    let rows = [[upper, from_dst, old_source], [upper, old_dst, from_source]]
        .map(|rows| m.each(rows, |[upper, for_lower, for_upper]| upper.is_zero().select(for_lower, for_upper)));
    m.set_vgpr(source, rows[0]);
    m.set_vgpr(dst, rows[1]);
}

/// How LDS-style byte addresses name lanes.
#[derive(Clone, Copy)]
pub struct AddressedLanes {
    offset: u32,
    /// The bits of a lane's number that an address decides. On gfx10 and gfx11 each half of a wave64 keeps to itself.
    reach: u32,
}

impl AddressedLanes {
    pub(super) fn of(architecture: Architecture, wave_size: WaveSize, inst: &Inst) -> Self {
        let halves = matches!(architecture.generation(), Generation::Gfx10 | Generation::Gfx11);
        Self { offset: inst.immediate as u32, reach: if halves { 31 } else { wave_size.lanes() as u32 - 1 } }
    }

    /// The first lane that `lane` can name.
    #[inline(always)]
    pub fn first_for(self, lane: u32) -> u32 {
        lane & !self.reach
    }

    #[inline(always)]
    pub fn named<A: Alu>(self, address: U32<A>, first: U32<A>) -> U32<A> {
        (((address + self.offset) >> 2) & self.reach) | first
    }
}

fn addressed_lanes<M: Machine>(m: &mut M, inst: &Inst) -> M::Row {
    let lanes = AddressedLanes::of(m.architecture(), m.wave_size(), inst);
    let rows = [source::dword(m, inst, 0, Format::U32), m.constant_row(|lane| lanes.first_for(lane))];
    m.each(rows, move |[address, first]| lanes.named(address, first))
}

/// `ds_bpermute_b32`: each lane says where to read.
pub fn backward_permute<M: Machine>(m: &mut M, inst: &Inst) {
    let (sources, register) = (addressed_lanes(m, inst), vgpr_index(inst.src[1]).unwrap_or_default());
    let (row, readable) = readable_lanes(m, register, inst.op == Op::ds_bpermute_fi_b32);
    let moved = m.permute(row, sources, readable);
    write(m, inst, moved);
}

/// `ds_permute_b32`: each lane says where to write. The highest lane wins, and a lane that nobody names gets zero.
pub fn forward_permute<M: Machine>(m: &mut M, inst: &Inst) {
    m.call_helper(inst, |wave, inst| {
        let [Some(address), Some(data), Some(dst)] = [inst.src[0], inst.src[1], inst.dst].map(vgpr_index) else {
            return;
        };
        let halves = matches!(wave.architecture().generation(), Generation::Gfx10 | Generation::Gfx11);
        let reach = if halves { 31 } else { wave.wave_size().lanes() - 1 };
        let active = wave.active_lanes();
        let mut received = [0; 64];
        for lane in active.clone() {
            let target = (wave.vgpr(address)[lane].wrapping_add(inst.immediate as u32) >> 2) as usize;
            received[target & reach | lane & !reach] = wave.vgpr(data)[lane];
        }
        active.for_each(|lane| wave.vgpr_mut(dst)[lane] = received[lane]);
    });
}

/// `ds_swizzle_b32`: a fixed pattern within each 32 lanes.
pub fn swizzle<M: Machine>(m: &mut M, inst: &Inst) {
    let pattern = inst.immediate as u32 & 0xffff;
    let [first, second, third] = [0, 5, 10].map(|offset| pattern >> offset & 31);
    let within = |lane: u32, position: u32| lane & !31 | position & 31;
    let sources = match pattern {
        0xe000.. => {
            m.constant_row(|lane| within(lane, (lane & 31).reverse_bits() >> 27 >> first.count_ones() | lane & first))
        }
        0xc000.. => {
            let step = if pattern >> 10 & 1 != 0 { second.wrapping_neg() } else { second };
            m.constant_row(|lane| within(lane, lane & first | lane.wrapping_add(step) & !first))
        }
        0x8000.. => m.constant_row(|lane| lane & !3 | pattern >> (2 * (lane & 3)) & 3),
        _ => m.constant_row(|lane| within(lane, (lane & first | second) ^ third)),
    };
    let (row, exec) = (source::dword(m, inst, 0, Format::U32), m.exec());
    let moved = m.permute(row, sources, exec);
    write(m, inst, moved);
}
