//! Telling a load that waits for another wave from an ordinary one, where both are the same instruction.

use isa::{Inst, Operand};
use semantics::facts::{Control, InstClass};

use super::Kernel;

/// A loop that waits has no more instructions than this, and ends no further from its first look.
const LONGEST: usize = 40;

/// Whether the load at `offset` is repeated by a loop that neither moves its address nor writes to memory. A compiler
/// leaves such a load in a loop only if it is atomic or volatile. It may put a copy in front of the loop too.
pub fn polls(kernel: &Kernel, offset: u32, load: &Inst) -> bool {
    let from = |offset| kernel.module.instructions(offset, kernel.wave_size).take(LONGEST);
    let mut ahead = from(offset).take_while(|(_, inst)| !has_effect(inst));
    ahead.any(|(end, inst)| {
        let is_branch = matches!(Control::of(inst.op), Some(Control::Branch(_)));
        let Some(top) =
            (end + 4).checked_add_signed(inst.immediate.wrapping_mul(4)).filter(|&top| is_branch && top <= end)
        else {
            return false;
        };
        let body: Vec<_> = from(top).take_while(|&(at, _)| at <= end).map(|(_, inst)| inst).collect();
        let written: Vec<_> = body.iter().flat_map(Inst::halves).flat_map(Inst::named_writes).collect();
        let repeats_load = |inst: &Inst| {
            let stays = inst.src.into_iter().flat_map(Operand::registers).all(|address| !written.contains(&address));
            (inst.op, inst.immediate) == (load.op, load.immediate) && stays
        };
        body.len() < LONGEST && !body.iter().any(has_effect) && body.iter().any(repeats_load)
    })
}

fn has_effect(inst: &Inst) -> bool {
    match InstClass::of(inst.op, inst.encoding) {
        Some(InstClass::Memory(memory)) => memory.writes(inst),
        Some(InstClass::Control(control)) => !matches!(control, Control::Branch(_) | Control::Sleep | Control::Trap),
        class => class.is_none(),
    }
}
