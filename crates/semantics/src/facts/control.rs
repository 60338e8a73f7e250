//! How an instruction changes which one runs next.

use isa::{Inst, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Branch(Condition),
    /// A jump to the address in a register is a long branch, a tail call or a return.
    Jump,
    Call(Destination),
    End,
    Barrier,
    GridBarrier,
    Sleep,
    /// The wave faults or goes on, as the immediate says.
    Trap,
    Halt,
    /// The instruction runs again until it is done: it moves a part of a tile, or looks at a barrier and sleeps.
    Repeat,
}

/// A branch is taken when the flag has this value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Scc(bool),
    AnyVcc(bool),
    AnyExec(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Relative,
    InRegister,
}

impl Control {
    /// Gives `None` if the next instruction simply follows.
    pub fn of(op: Op) -> Option<Self> {
        Some(match op {
            Op::s_branch => Self::Branch(Condition::Always),
            Op::s_cbranch_scc0 => Self::Branch(Condition::Scc(false)),
            Op::s_cbranch_scc1 => Self::Branch(Condition::Scc(true)),
            Op::s_cbranch_vccz => Self::Branch(Condition::AnyVcc(false)),
            Op::s_cbranch_vccnz => Self::Branch(Condition::AnyVcc(true)),
            Op::s_cbranch_execz => Self::Branch(Condition::AnyExec(false)),
            Op::s_cbranch_execnz => Self::Branch(Condition::AnyExec(true)),
            Op::s_setpc_b64 | Op::s_set_pc_i64 | Op::s_add_pc_i64 => Self::Jump,
            Op::s_swappc_b64 | Op::s_swap_pc_i64 => Self::Call(Destination::InRegister),
            Op::s_call_b64 | Op::s_call_i64 => Self::Call(Destination::Relative),
            Op::s_endpgm | Op::s_endpgm_saved | Op::s_endpgm_ordered_ps_done => Self::End,
            Op::s_barrier | Op::s_barrier_wait => Self::Barrier,
            Op::ds_gws_barrier => Self::GridBarrier,
            Op::s_sleep | Op::s_sleep_var | Op::s_monitor_sleep => Self::Sleep,
            Op::s_barrier_wait_other | Op::tensor_load_to_lds | Op::tensor_store_from_lds => Self::Repeat,
            Op::s_trap => Self::Trap,
            Op::s_sethalt => Self::Halt,
            _ => return None,
        })
    }

    /// Where a branch or a relative call leads, given the address of the instruction after it.
    pub fn target(self, inst: &Inst, next: u64) -> Option<u64> {
        let is_relative = matches!(self, Self::Branch(_) | Self::Call(Destination::Relative));
        is_relative.then(|| next.wrapping_add_signed(i64::from(inst.immediate) * 4))
    }

    /// Whether the wave may go on with the next instruction, perhaps after a call or a wait.
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Branch(Condition::Always) | Self::Jump | Self::End)
    }
}
