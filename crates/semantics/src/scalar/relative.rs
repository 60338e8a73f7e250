//! Scalar moves that find a register through M0.

use isa::{Inst, Op, Place, sgpr};

use super::arithmetic::Source;
use crate::Machine;
use crate::meaning::Routine;
use crate::operand::{Constants, scalar, set_scalar};

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_movrels_b32 => |m, inst| move_relative::<M, u32>(m, inst, |m0| [m0, 0]),
        Op::s_movrels_b64 => |m, inst| move_relative::<M, u64>(m, inst, |m0| [m0, 0]),
        Op::s_movreld_b32 => |m, inst| move_relative::<M, u32>(m, inst, |m0| [0, m0]),
        Op::s_movreld_b64 => |m, inst| move_relative::<M, u64>(m, inst, |m0| [0, m0]),
        Op::s_movrelsd_2_b32 => |m, inst| move_relative::<M, u32>(m, inst, |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff]),
        _ => return None,
    })
}

/// `offsets` gives the source's and the destination's. Beyond the registers, `s0` is read and nothing is written.
fn move_relative<M: Machine, T: Source>(m: &mut M, inst: &Inst, offsets: fn(u32) -> [u32; 2]) {
    let m0 = m.sgpr(sgpr::M0);
    let [from, to] = offsets(m.speculate_constant(m0));
    let moved = |place, offset: u32, beyond| match place {
        Place::Sgpr(first) if offset != 0 => {
            let first = offset.wrapping_add(first.into());
            if first <= u32::from(sgpr::TTMP - inst.dst.dwords) { Place::Sgpr(first as u8) } else { beyond }
        }
        _ => place,
    };
    let value = scalar::<M, T>(m, inst, moved(inst.src[0].place, from, Place::Sgpr(0)), Constants::Unsigned);
    set_scalar(m, isa::Operand { place: moved(inst.dst.place, to, Place::Null), ..inst.dst }, value);
}
