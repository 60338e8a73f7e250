//! Branches, calls, barriers and traps.

use fault::FaultKind;
use isa::{Inst, Op, sgpr};

use super::arithmetic::Source;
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
        )
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_endpgm | Op::s_endpgm_saved | Op::s_endpgm_ordered_ps_done => |m, _| m.end(),
        Op::s_branch => |m, inst| branch(m, inst, |_| true.into()),
        Op::s_cbranch_scc0 => |m, inst| branch(m, inst, |m| !m.scc()),
        Op::s_cbranch_scc1 => |m, inst| branch(m, inst, |m| m.scc()),
        Op::s_cbranch_vccz => |m, inst| branch(m, inst, |m| m.mask(sgpr::VCC).is_zero()),
        Op::s_cbranch_vccnz => |m, inst| branch(m, inst, |m| !m.mask(sgpr::VCC).is_zero()),
        Op::s_cbranch_execz => |m, inst| branch(m, inst, |m| m.exec().is_zero()),
        Op::s_cbranch_execnz => |m, inst| branch(m, inst, |m| !m.exec().is_zero()),
        Op::s_getpc_b64 => link,
        Op::s_setpc_b64 => |m, inst| {
            let target = u64::read(m, inst, 0);
            m.jump(target);
        },
        Op::s_swappc_b64 => |m, inst| {
            let target = u64::read(m, inst, 0);
            link(m, inst);
            m.call(target);
        },
        Op::s_call_b64 => |m, inst| {
            let target = m.next_pc() + (i64::from(inst.immediate) * 4) as u64;
            link(m, inst);
            m.call(target);
        },
        // A wave that waits has signalled, so the wait alone makes the barrier.
        Op::s_barrier_signal => |_, _| {},
        Op::s_barrier | Op::s_barrier_wait => |m, _| m.pause(Pause::Barrier),
        Op::s_sleep | Op::s_sleep_var => |m, _| m.pause(Pause::Sleep),
        Op::s_trap => |m, inst| {
            const DEBUG_TRAP: i32 = 3;
            if inst.immediate & 0xff != DEBUG_TRAP {
                m.fail(FaultKind::Trap);
            }
        },
        // Nothing would ever wake a halted wave.
        Op::s_sethalt => |m, inst| {
            if inst.immediate & 1 != 0 {
                m.fail(FaultKind::Trap);
            }
        },
        _ => return None,
    })
}

#[inline(always)]
fn branch<M: Machine>(m: &mut M, inst: &Inst, condition: impl Fn(&mut M) -> Bool<M::Alu>) {
    let taken = condition(m);
    m.branch(taken, inst.immediate * 4);
}

fn link<M: Machine>(m: &mut M, inst: &Inst) {
    let next = m.next_pc();
    set_scalar(m, inst.dst, next);
}
