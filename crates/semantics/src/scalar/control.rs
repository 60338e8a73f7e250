//! Branches, calls, barriers and traps.

use fault::FaultKind;
use isa::{Inst, Op, sgpr};

use super::arithmetic::Source;
use crate::facts::{Condition, Control, Destination};
use crate::meaning::Routine;
use crate::operand::set_scalar;
use crate::{Bool, Machine, Pause};

/// Waits, hints and cache controls. Instructions here finish in order, on coherent memory.
pub fn only_tunes_timing(op: Op) -> bool {
    use Op::*;
    ["s_wait", "s_ttracedata", "s_cbranch_cdbg"].iter().any(|prefix| op.name().starts_with(prefix))
        || matches!(
            op,
            s_nop
                | s_delay_alu
                | s_clause
                | s_setprio
                | s_inst_prefetch
                | s_set_inst_prefetch_distance
                | s_icache_inv
                | s_incperflevel
                | s_decperflevel
                | s_version
                | s_wakeup
                | s_wakeup_barrier
                | s_setprio_inc_wg
        )
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    match op {
        Op::s_getpc_b64 | Op::s_get_pc_i64 => return Some(link),
        Op::s_add_pc_i64 => {
            return Some(|m, inst| {
                let target = m.next_pc() + i64::read(m, inst, 0).cast::<u64>();
                m.jump(target);
            });
        }
        // A wave that waits has signalled, so the wait alone makes the barrier.
        Op::s_barrier_signal => return Some(|_, _| {}),
        _ => {}
    }
    Some(match Control::of(op)? {
        Control::End => |m, _| {
            super::leave_cluster(m);
            m.end();
        },
        Control::Branch(_) => |m, inst| {
            let Some(Control::Branch(condition)) = Control::of(inst.op) else { return };
            let taken = condition.holds(m);
            m.branch(taken, inst.immediate * 4);
        },
        Control::Jump => |m, inst| {
            let target = u64::read(m, inst, 0);
            m.jump(target);
        },
        Control::Call(Destination::InRegister) => |m, inst| {
            let target = u64::read(m, inst, 0);
            link(m, inst);
            m.call(target);
        },
        Control::Call(Destination::Relative) => |m, inst| {
            let target = m.next_pc() + (i64::from(inst.immediate) * 4) as u64;
            link(m, inst);
            m.call(target);
        },
        Control::Barrier => |m, _| m.pause(Pause::Barrier),
        Control::Sleep => |m, _| m.pause(Pause::Sleep),
        Control::Trap => |m, inst| {
            const DEBUG_TRAP: i32 = 3;
            if inst.immediate & 0xff != DEBUG_TRAP {
                m.fail(FaultKind::Trap);
            }
        },
        // Nothing would ever wake a halted wave.
        Control::Halt => |m, inst| {
            if inst.immediate & 1 != 0 {
                m.fail(FaultKind::Trap);
            }
        },
        // The grid's barrier is a `ds_` instruction, and has its meaning among those.
        Control::GridBarrier => return None,
        // So have the tensor instructions among the accesses, and the wait among the barriers.
        Control::Repeat => return None,
    })
}

impl Condition {
    #[inline(always)]
    pub fn holds<M: Machine>(self, m: &mut M) -> Bool<M::Alu> {
        match self {
            Self::Always => true.into(),
            Self::Scc(false) => !m.scc(),
            Self::Scc(true) => m.scc(),
            Self::AnyVcc(false) => m.mask(sgpr::VCC).is_zero(),
            Self::AnyVcc(true) => !m.mask(sgpr::VCC).is_zero(),
            Self::AnyExec(false) => m.exec().is_zero(),
            Self::AnyExec(true) => !m.exec().is_zero(),
        }
    }
}

fn link<M: Machine>(m: &mut M, inst: &Inst) {
    let next = m.next_pc();
    set_scalar(m, inst.dst, next);
}
