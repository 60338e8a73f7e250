//! Moves that write two registers, or find theirs through M0, and logic by truth table.

use isa::{FIRST_AGPR, Inst, MOST_VGPRS, Op, Part, Place, Unused, sgpr};
use target::Architecture;

use super::format::Format;
use super::{result, source};
use crate::operand::vgpr_index;
use crate::{Machine, Meaning, U32};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    Some(Meaning::Routine(match op {
        Op::v_nop | Op::v_clrexcp | Op::v_pipeflush => return Some(Meaning::Nothing),
        Op::v_swap_b32 => |m, inst| swap(m, inst, [Part::Dword; 2]),
        Op::v_swap_b16 => |m, inst| swap(m, inst, [3, 0].map(|bit| Part::Word(inst.modifiers.op_sel >> bit & 1))),
        Op::v_pk_mov_b32 => |m, inst| {
            let halves =
                [0, 1].map(|index| source::packed_dword(m, inst, index, inst.modifiers.op_sel >> index & 1 != 0));
            let copies = m.map(halves, |halves| halves);
            result::write(m, inst, Format::U64, copies);
        },
        Op::v_movrels_b32 => |m, inst| move_relative(m, inst, |m0| [m0, 0]),
        Op::v_movreld_b32 => |m, inst| move_relative(m, inst, |m0| [0, m0]),
        Op::v_movrelsd_b32 => |m, inst| move_relative(m, inst, |m0| [m0, m0]),
        Op::v_movrelsd_2_b32 => |m, inst| move_relative(m, inst, |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff]),
        Op::v_swaprel_b32 => swap_relative,
        Op::v_bitop3_b32 => |m, inst| look_up_bits(m, inst, Format::U32),
        Op::v_bitop3_b16 => |m, inst| look_up_bits(m, inst, Format::U16),
        _ => return None,
    }))
}

/// An index that runs off the register file leads to its first register, as on the hardware.
pub fn offset_register(architecture: Architecture, register: u16, offset: u32) -> u16 {
    let count = if architecture.has_register_banks() { MOST_VGPRS } else { FIRST_AGPR };
    let first = register - register % count;
    let moved = u32::from(register - first).wrapping_add(offset);
    if moved < count.into() { first + moved as u16 } else { first }
}

/// `offsets` gives the source's and the destination's.
fn move_relative<M: Machine>(m: &mut M, inst: &Inst, offsets: fn(u32) -> [u32; 2]) {
    let m0 = m.sgpr(sgpr::M0);
    let [from, to] = offsets(m.speculate_constant(m0));
    let row = match inst.src[0].place {
        Place::Vgpr(register) => m.vgpr(offset_register(m.architecture(), register, from)),
        _ => source::dword(m, inst, 0, Format::U32),
    };
    if let Some(dst) = vgpr_index(inst.dst) {
        m.set_vgpr(offset_register(m.architecture(), dst, to), row);
    }
}

fn swap_relative<M: Machine>(m: &mut M, inst: &Inst) {
    let m0 = m.sgpr(sgpr::M0);
    let (m0, mut moved) = (m.speculate_constant(m0), inst.clone());
    for (operand, shift) in [(&mut moved.src[0], 0), (&mut moved.dst, 16)] {
        if let Place::Vgpr(register) = &mut operand.place {
            *register = offset_register(m.architecture(), *register, m0 >> shift & 0x3ff);
        }
    }
    swap(m, &moved, [Part::Dword; 2]);
}

/// Each bit of the result is the entry of a truth table that the sources' bits number.
fn look_up_bits<M: Machine>(m: &mut M, inst: &Inst, format: Format) {
    let entries: [u32; 8] = std::array::from_fn(|entry| (inst.immediate as u32 >> entry & 1).wrapping_neg());
    source::with_all(m, inst, [format; 3], |m, rows| {
        let bits = m.each(rows, move |[a, b, c]| {
            let pick = |by: U32<M::Alu>, clear: U32<M::Alu>, set: U32<M::Alu>| clear ^ ((clear ^ set) & by);
            let by_last = |first: usize| pick(c, entries[first].into(), entries[first + 1].into());
            pick(a, pick(b, by_last(0), by_last(2)), pick(b, by_last(4), by_last(6)))
        });
        result::write(m, inst, format, [bits; 2]);
    });
}

fn swap<M: Machine>(m: &mut M, inst: &Inst, parts: [Part; 2]) {
    let [Some(first), Some(second)] = [inst.dst, inst.src[0]].map(vgpr_index) else { return };
    let values = [(first, parts[0]), (second, parts[1])].map(|(register, part)| {
        let row = m.vgpr(register);
        source::part(m, row, part, false)
    });
    let [a, b] = m.map(values, |values| values);
    result::write_part(m, first, b, parts[0], Unused::Preserve);
    result::write_part(m, second, a, parts[1], Unused::Preserve);
}
