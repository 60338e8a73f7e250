//! Instructions that combine a source with EXEC: `s_OPERATION_saveexec_bN` and `s_OPERATION_wrexec_bN`.

use isa::{Inst, Op, Operand, Place, sgpr};

use super::arithmetic::Source;
use super::plain::{PlainScalar, ScalarEngine, ScalarResults, ScalarSource};
use crate::facts::{Bitwise, ScalarClass, ScalarOperation};
use crate::meaning::Routine;
use crate::operand::{Constants, scalar, set_scalar};
use crate::value::Integer;
use crate::{Bits, LaneValue, Machine};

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

/// Expands `$make!(|source, exec| new)` for the operation.
macro_rules! by_operation {
    ($operation:expr, $make:ident) => {
        match $operation {
            Bitwise::And => $make!(|source, exec| source & exec),
            Bitwise::Or => $make!(|source, exec| source | exec),
            Bitwise::Xor => $make!(|source, exec| source ^ exec),
            Bitwise::Nand => $make!(|source, exec| !(source & exec)),
            Bitwise::Nor => $make!(|source, exec| !(source | exec)),
            Bitwise::Xnor => $make!(|source, exec| !(source ^ exec)),
            Bitwise::NotAAndB => $make!(|source, exec| !source & exec),
            Bitwise::AAndNotB => $make!(|source, exec| source & !exec),
            Bitwise::NotAOrB => $make!(|source, exec| !source | exec),
            Bitwise::AOrNotB => $make!(|source, exec| source | !exec),
        }
    };
}

fn combining<M: Machine, T: Source + Integer, const SAVE: bool>(operation: Bitwise) -> Routine<M> {
    macro_rules! make {
        ($operation:expr) => {
            |m, inst| combine::<M, T>(m, inst, SAVE, $operation)
        };
    }
    by_operation!(operation, make)
}

/// Only the forms that save EXEC are plain.
pub fn plain<E: ScalarEngine>(inst: &Inst) -> Option<PlainScalar<E>> {
    let Update { operation, is_wide, .. } = Update::of(inst.op).filter(|update| update.saves)?;
    if is_wide { saving::<E, u64>(inst, operation) } else { saving::<E, u32>(inst, operation) }
}

fn saving<E: ScalarEngine, T: Source + Integer>(inst: &Inst, operation: Bitwise) -> Option<PlainScalar<E>> {
    macro_rules! make {
        (|$source:ident, $exec:ident| $new:expr) => {
            E::handler(|[source, exec], _| {
                let ($source, $exec) = (LaneValue::<Bits, T>::from_raw(source), LaneValue::<Bits, T>::from_raw(exec));
                let new = $new;
                ScalarResults {
                    value: ScalarResults::sized($exec),
                    exec: ScalarResults::sized(new),
                    scc: Some(!new.is_zero()),
                }
            })
        };
    }
    let sources = [ScalarSource::of::<T>(inst, 0), Some(ScalarSource::Sgpr(sgpr::EXEC))];
    PlainScalar::new(&sources, inst.dst.place, by_operation!(operation, make))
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
