//! The addresses at which a thread can be said to come to a line.
//!
//! The line table alone does not give them. Code that only hands lanes from one arm of a branch to the other has the
//! branch's line, and a line's first instruction may be the one that makes its lanes active again.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use isa::{Inst, Op, Place, sgpr};
use semantics::facts::{Condition, Control, InstClass, MemoryKind};
use symbols::debug_info::{LineRow, ScopeId, SourceLine};

use crate::LoadedCode;

pub struct Statement {
    pub pc: u64,
    /// The function, and then each inlined call as far as the programmer's own source goes.
    pub path: Vec<Step>,
    /// It is in no header of HIP's or of the C++ library.
    pub is_own: bool,
    pub(crate) core: Option<Core>,
    /// Other statements only mark where a branch comes back into the middle of a line.
    pub(crate) starts_line: bool,
}

/// The weightiest instruction of a statement. An optimiser's copies of a line have the same, and its other parts seldom do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Core {
    /// It stores, calls or waits at a barrier.
    pub has_effect: bool,
    op: Op,
    column: u32,
}

/// The line that a function, or an inlined call of one, has come to.
#[derive(Clone, PartialEq, Eq)]
pub struct Step {
    pub function: ScopeId,
    pub source: SourceLine,
}

impl Step {
    pub fn is_own(&self) -> bool {
        report::is_own_source(&self.source.file)
    }
}

/// What an instruction says about whether its line does anything.
#[derive(PartialEq)]
enum Role {
    Bookkeeping,
    /// A copy or a spill, which may be either.
    Move,
    Work,
}

impl LoadedCode {
    /// The function at an address and the calls inlined there, each with its line. Code that has no line takes the last.
    pub(crate) fn whole_path(&self, address: u64) -> Vec<Step> {
        let info = self.info();
        let functions: Vec<_> = info.scopes_at(address).into_iter().filter(|&id| !info.scope(id).is_block).collect();
        let Some(&outermost) = functions.first() else { return Vec::new() };
        let rows = info.rows(info.scope(outermost).ranges[0].start..address + 1);
        match rows.iter().rfind(|row| row.source.line > 0) {
            Some(row) if row.addresses.end <= address && row.addresses.start < address => {
                self.whole_path(row.addresses.start)
            }
            Some(row) => {
                let calls = functions[1..].iter().map(|&id| info.scope(id).call.as_ref().unwrap_or(&row.source));
                let lines = calls.chain([&row.source]).cloned();
                functions.iter().zip(lines).map(|(&function, source)| Step { function, source }).collect()
            }
            None => Vec::new(),
        }
    }

    /// The same without the calls of system headers' functions from the programmer's own source.
    pub fn path(&self, address: u64) -> Vec<Step> {
        let mut path = self.whole_path(address);
        path.truncate(path.iter().rposition(Step::is_own).map_or(usize::MAX, |last| last + 1));
        path
    }

    /// Where the body of a function starts, after its frame has been set up.
    pub(crate) fn end_of_prologue(&self, code: &Range<u64>) -> u64 {
        self.info()
            .rows(code.clone())
            .iter()
            .find(|row| row.ends_prologue)
            .map_or(code.start, |row| row.addresses.start)
    }

    /// Those of the function around an address, in order.
    pub fn statements(&self, address: u64) -> (Range<u64>, Arc<[Statement]>) {
        let Some(code) = self.function_around(address) else { return Default::default() };
        let found = self.statements.lock().entry(code.start).or_insert_with(|| self.find_statements(&code)).clone();
        (code, found)
    }

    fn find_statements(&self, code: &Range<u64>) -> Arc<[Statement]> {
        let rows = self.info().rows(self.end_of_prologue(code)..code.end);
        let all: Vec<_> = self.instructions(if rows.is_empty() { 0..0 } else { code.clone() }).collect();
        let branch_target =
            |(address, inst): &(u64, Inst)| Control::of(inst.op)?.target(inst, address + u64::from(inst.size));
        let targets: BTreeSet<_> = all.iter().filter_map(branch_target).collect();
        let paths =
            rows.iter().map(|row| (row, if row.source.line > 0 { self.path(row.addresses.start) } else { Vec::new() }));
        let (mut found, mut follows_gap) = (Vec::new(), true);
        let paths = Vec::from_iter(paths);
        let runs: Vec<_> = paths.chunk_by(|(_, one), (_, other)| one == other).collect();
        let is_optimised = self.info().scopes_at(code.start).first().is_some_and(|&it| self.info().is_optimised(it));
        for (index, run) in runs.iter().enumerate() {
            let [before, after] = [index.wrapping_sub(1), index + 1].map(|it| runs.get(it).map(|run| &run[0].1));
            let ((row, path), end) = (&run[0], run[run.len() - 1].0.addresses.end);
            let starts_line = std::mem::replace(&mut follows_gap, path.is_empty()) || row.is_statement;
            let Some(last) = path.last() else { continue };
            let returns =
                targets.range(row.addresses.start + 1..end.max(row.addresses.start + 1)).map(|&it| (it, false));
            for (start, starts_line) in starts_line.then_some((row.addresses.start, true)).into_iter().chain(returns) {
                let end = targets.range(start + 1..).next().map_or(end, |&next| next.min(end));
                let [from, to] = [start, end].map(|limit| all.partition_point(|(address, _)| *address < limit));
                if !is_optimised && !targets.contains(&end) && is_stray(&all[from..to], before == after) {
                    continue;
                }
                let is_own = last.is_own();
                found.extend(arrival(&all[from..to]).map(|pc| Statement {
                    pc,
                    path: path.clone(),
                    is_own,
                    core: core(&all[from..to], rows),
                    starts_line,
                }));
            }
        }
        found.into()
    }
}

fn core(instructions: &[(u64, Inst)], rows: &[LineRow]) -> Option<Core> {
    let has_effect = |inst: &Inst| match InstClass::of(inst.op, inst.encoding) {
        Some(InstClass::Memory(memory)) => memory.kind != MemoryKind::Load && role(inst) == Role::Work,
        class => matches!(class, Some(InstClass::Control(Control::Call(_) | Control::Barrier))),
    };
    let works = |inst: &Inst| role(inst) == Role::Work && !matches!(Control::of(inst.op), Some(Control::Branch(_)));
    let first = |is_it: &dyn Fn(&Inst) -> bool| instructions.iter().find(|(_, inst)| is_it(inst));
    let (address, inst) = first(&has_effect).or_else(|| first(&works))?;
    let row = rows.get(rows.partition_point(|row| row.addresses.end <= *address))?;
    Some(Core { has_effect: has_effect(inst), op: inst.op, column: row.column })
}

/// Whether some unoptimised code only forms a constant for the line around it. clang gives that the line of its last use.
fn is_stray(instructions: &[(u64, Inst)], interrupts_line: bool) -> bool {
    let is_idle = |inst: &Inst| match InstClass::of(inst.op, inst.encoding) {
        Some(InstClass::Lanewise(_)) => interrupts_line,
        _ => role(inst) == Role::Bookkeeping || interrupts_line && role(inst) == Role::Move,
    };
    instructions.iter().all(|(_, inst)| is_idle(inst))
}

/// Where EXEC first holds the lanes that run a line, given the line's instructions up to the next label. `None` if they
/// only change EXEC.
fn arrival(instructions: &[(u64, Inst)]) -> Option<u64> {
    let (mut arrival, mut has_changed_exec, mut has_moved, mut is_whole_wave) =
        (instructions.first()?.0, false, false, false);
    for (address, inst) in instructions {
        if let Some(Control::Branch(condition)) = Control::of(inst.op) {
            has_moved &= !matches!(condition, Condition::AnyExec(_));
            break;
        } else if enters_whole_wave(inst) || is_whole_wave {
            is_whole_wave = enters_whole_wave(inst) || !writes_exec(inst);
        } else if role(inst) == Role::Work {
            return Some(arrival);
        } else if writes_exec(inst) {
            (arrival, has_changed_exec, has_moved) = (address + u64::from(inst.size), true, false);
        } else {
            has_moved |= role(inst) == Role::Move;
        }
    }
    (!has_changed_exec || has_moved).then_some(arrival)
}

/// Compilers switch all lanes on for a few instructions, to spill a register whose lanes hold scalars.
pub(crate) fn enters_whole_wave(inst: &Inst) -> bool {
    saves_exec(inst) && inst.src[0].place == Place::Int(-1)
}

pub(crate) fn saves_exec(inst: &Inst) -> bool {
    matches!(InstClass::of(inst.op, inst.encoding), Some(InstClass::Scalar(class)) if class.updates_exec)
}

pub(crate) fn writes_exec(inst: &Inst) -> bool {
    saves_exec(inst) || inst.dst.place == Place::Sgpr(sgpr::EXEC) || inst.op.name().starts_with("v_cmpx_")
}

fn role(inst: &Inst) -> Role {
    let is_move = ["v_mov_", "v_dual_mov_", "v_accvgpr_", "v_cndmask_", "scratch_"]
        .iter()
        .any(|it| inst.op.name().starts_with(it));
    match InstClass::of(inst.op, inst.encoding) {
        Some(InstClass::Hint | InstClass::Scalar(_) | InstClass::ReadLane | InstClass::WriteLane) => Role::Bookkeeping,
        _ if is_move || inst.op.name().starts_with("buffer_") => Role::Move,
        _ => Role::Work,
    }
}
