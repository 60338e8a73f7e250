//! Instructions that combine a source with EXEC: `s_OPERATION_saveexec_bN` and `s_OPERATION_wrexec_bN`.

use isa::{Inst, Op, Operand, Place, sgpr};

use super::arithmetic::Source;
use crate::facts::{Bitwise, ScalarClass, ScalarOperation};
use crate::meaning::Routine;
use crate::operand::{Constants, scalar, set_scalar};
use crate::value::Integer;
use crate::{LaneValue, Machine};

/// What a mnemonic such as `s_andn2_saveexec_b64` says.
struct Update {
    operation: Bitwise,
    saves: bool,
    is_wide: bool,
}

impl Update {
    fn of(op: Op) -> Option<Self> {
        let (name, width) = op.name().strip_prefix("s_")?.split_once("exec_b")?;
        let (operation, form) = name.rsplit_once('_')?;
        let operation = match operation {
            "and" => Bitwise::And,
            "or" => Bitwise::Or,
            "xor" => Bitwise::Xor,
            "nand" => Bitwise::Nand,
            "nor" => Bitwise::Nor,
            "xnor" => Bitwise::Xnor,
            "andn1" | "and_not0" => Bitwise::NotAAndB,
            "andn2" | "and_not1" => Bitwise::AAndNotB,
            "orn1" | "or_not0" => Bitwise::NotAOrB,
            "orn2" | "or_not1" => Bitwise::AOrNotB,
            _ => return None,
        };
        Some(Self { operation, saves: form == "save", is_wide: width == "64" })
    }
}

pub fn class(op: Op) -> Option<ScalarClass> {
    let operation = ScalarOperation::Bitwise(Update::of(op)?.operation);
    Some(ScalarClass { updates_exec: true, ..ScalarClass::setting_scc(operation) })
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    let Update { operation, saves, is_wide } = Update::of(op)?;
    Some(match (saves, is_wide) {
        (true, false) => combining::<M, u32, true>(operation),
        (true, true) => combining::<M, u64, true>(operation),
        (false, false) => combining::<M, u32, false>(operation),
        (false, true) => combining::<M, u64, false>(operation),
    })
}

fn combining<M: Machine, T: Source + Integer, const SAVE: bool>(operation: Bitwise) -> Routine<M> {
    match operation {
        Bitwise::And => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source & exec),
        Bitwise::Or => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source | exec),
        Bitwise::Xor => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source ^ exec),
        Bitwise::Nand => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source & exec)),
        Bitwise::Nor => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source | exec)),
        Bitwise::Xnor => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source ^ exec)),
        Bitwise::NotAAndB => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !source & exec),
        Bitwise::AAndNotB => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source & !exec),
        Bitwise::NotAOrB => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !source | exec),
        Bitwise::AOrNotB => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source | !exec),
    }
}

/// The destination takes the old EXEC if `save`, and otherwise the new one.
#[inline(always)]
fn combine<M: Machine, T: Source + Integer>(
    m: &mut M,
    inst: &Inst,
    save: bool,
    operation: impl Fn(LaneValue<M::Alu, T>, LaneValue<M::Alu, T>) -> LaneValue<M::Alu, T>,
) {
    let exec = Operand { place: Place::Sgpr(sgpr::EXEC), ..inst.dst };
    let old = scalar(m, inst, exec.place, Constants::Unsigned);
    let new = operation(T::read(m, inst, 0), old);
    set_scalar(m, inst.dst, if save { old } else { new });
    set_scalar(m, exec, new);
    m.set_scc(!new.is_zero());
}
