//! Instructions that combine a source with EXEC: `s_OPERATION_saveexec_bN` and `s_OPERATION_wrexec_bN`.

use isa::{Inst, Op, Operand, Place, sgpr};

use super::arithmetic::Source;
use crate::meaning::Routine;
use crate::operand::{Constants, scalar, set_scalar};
use crate::value::Integer;
use crate::{Machine, Value};

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    let (name, width) = op.name().strip_prefix("s_")?.split_once("exec_b")?;
    match (name.rsplit_once('_')?, width) {
        ((operation, "save"), "32") => combining::<M, u32, true>(operation),
        ((operation, "save"), "64") => combining::<M, u64, true>(operation),
        ((operation, "wr"), "32") => combining::<M, u32, false>(operation),
        ((operation, "wr"), "64") => combining::<M, u64, false>(operation),
        _ => None,
    }
}

fn combining<M: Machine, T: Source + Integer, const SAVE: bool>(operation: &str) -> Option<Routine<M>> {
    Some(match operation {
        "and" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source & exec),
        "or" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source | exec),
        "xor" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source ^ exec),
        "nand" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source & exec)),
        "nor" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source | exec)),
        "xnor" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !(source ^ exec)),
        "andn1" | "and_not0" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !source & exec),
        "andn2" | "and_not1" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source & !exec),
        "orn1" | "or_not0" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| !source | exec),
        "orn2" | "or_not1" => |m, inst| combine::<M, T>(m, inst, SAVE, |source, exec| source | !exec),
        _ => return None,
    })
}

/// The destination takes the old EXEC if `save`, and otherwise the new one.
#[inline(always)]
fn combine<M: Machine, T: Source + Integer>(
    m: &mut M,
    inst: &Inst,
    save: bool,
    operation: impl Fn(Value<M::Alu, T>, Value<M::Alu, T>) -> Value<M::Alu, T>,
) {
    let exec = Operand { place: Place::Sgpr(sgpr::EXEC), ..inst.dst };
    let old = scalar(m, inst, exec.place, Constants::Unsigned);
    let new = operation(T::read(m, inst, 0), old);
    set_scalar(m, inst.dst, if save { old } else { new });
    set_scalar(m, exec, new);
    m.set_scc(!new.is_zero());
}
