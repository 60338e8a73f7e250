//! When a place that the debug information gives can be believed.
//!
//! The compiler works places out as if a wave were one thread. So what one arm of a branch says of a variable can seem to
//! hold in the other arm, or after both, for lanes that never ran it. It also moves assignments past other lines, and
//! then goes on naming the old value.

use std::ops::Range;

use isa::Op;
use semantics::facts::Control;
use symbols::debug_info::{Declared, Location, ScopeId, Source, TypeKind};

use super::evaluate::register;
use super::source_text::{self, Use};
use crate::LoadedCode;
use crate::statements::{enters_whole_wave, saves_exec, writes_exec};

fn is_const(variable: &Declared) -> bool {
    match variable.ty.kind {
        TypeKind::Pointer(..) => variable.ty.name.ends_with(" const"),
        TypeKind::Reference(_) => true,
        _ => variable.ty.name.starts_with("const "),
    }
}

impl LoadedCode {
    /// Whether a variable of a function surely keeps its first value.
    pub(super) fn never_changes(&self, variable: &Declared, function: ScopeId) -> bool {
        is_const(variable)
            || source_text::uses(self, function, variable).is_some_and(|all| all.iter().all(|it| it.1 == Use::Read))
    }

    /// Whether a location outside memory has the value that a variable has at a line of its function. That is so if the source
    /// never assigns to it, or if the last assignment before the line is what has filled its register.
    pub(super) fn is_current(
        &self,
        variable: &Declared,
        location: &Location,
        (function, line): (ScopeId, u32),
    ) -> bool {
        if is_const(variable) || variable.name == "this" {
            return true;
        }
        let Some(uses) = source_text::uses(self, function, variable) else { return false };
        let writes: Vec<_> = uses.into_iter().filter(|it| it.1 == Use::Write).map(|(line, _)| line).collect();
        let is_filled_by_last = || {
            let ([piece], since) = (&location.pieces[..], location.since?) else { return None };
            let Source::Register(number) = piece.source else { return None };
            let last =
                *writes.iter().rfind(|&&write| write <= line).filter(|&&last| last < line && last != variable.line)?;
            let (address, inst) = self.instructions(self.function_around(since)?.start..since).last()?;
            let step = self.path(address).into_iter().find(|step| step.function == function)?;
            let is_only = writes.iter().filter(|&&write| write == last).count() == 1;
            Some(is_only && step.source.line == last && inst.named_writes().eq(register(number)))
        };
        writes.is_empty() || is_filled_by_last() == Some(true)
    }

    /// Whether every lane that is active at the end of some code was active at its start.
    pub(super) fn gains_no_lanes(&self, code: Range<u64>) -> bool {
        let (mut open_branches, mut is_whole_wave) = (0u32, false);
        for (_, inst) in self.instructions(code).filter(|(_, inst)| writes_exec(inst)) {
            let name = inst.op.name();
            if is_whole_wave || enters_whole_wave(&inst) {
                is_whole_wave = !is_whole_wave;
            } else if name.starts_with("s_and_saveexec") || name.starts_with("v_cmpx_") {
                open_branches += 1;
            } else if saves_exec(&inst) || name.starts_with("s_or_") {
                // The first kind turns to the other arm, and the second leaves both.
                let Some(outer) = open_branches.checked_sub(1) else { return false };
                open_branches = outer + u32::from(saves_exec(&inst));
            } else if matches!(inst.op, Op::s_mov_b32 | Op::s_mov_b64) && open_branches == 0 {
                return false;
            }
        }
        true
    }

    /// Whether a function's frame is set up at an address, and not yet given back.
    pub(super) fn has_frame(&self, function: ScopeId, address: u64) -> bool {
        let code = &self.info().scope(function).ranges[0];
        let epilogue = self.info().rows(code.start..address).iter().rfind(|row| row.begins_epilogue);
        let is_over =
            |start| self.instructions(start..address).any(|(_, inst)| Control::of(inst.op) == Some(Control::Jump));
        address >= self.end_of_prologue(code) && epilogue.is_none_or(|row| is_over(row.addresses.start))
    }
}
