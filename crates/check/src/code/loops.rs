//! Recognising, by their data flow, two loops that synchronise in ways that no single instruction shows.

use isa::{Inst, Register};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::facts::{Control, InstClass, InstFacts, MemoryKind};
use smallvec::SmallVec;

use super::values::{Numbering, ValueNumber};

/// The part that an access plays in one of those loops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopRole {
    Polls,
    RetriesSum,
}

/// An instruction at its offset in a code object, with the facts about each of its halves.
pub struct Decoded {
    pub offset: u32,
    pub inst: Inst,
    pub halves: SmallVec<[InstFacts; 1]>,
}

impl Decoded {
    fn facts(&self) -> &InstFacts {
        &self.halves[0]
    }

    fn is_load(&self) -> bool {
        matches!(self.facts().class, InstClass::Memory(memory) if memory.kind == MemoryKind::Load)
    }

    fn is_branch(&self) -> bool {
        matches!(self.facts().class, InstClass::Control(Control::Branch(_)))
    }

    /// The top of the loop that this instruction closes, if it branches back.
    fn loop_top(&self) -> Option<u32> {
        let InstClass::Control(branch @ Control::Branch(_)) = self.facts().class else { return None };
        let target = branch.target(&self.inst, u64::from(self.offset) + u64::from(self.inst.size))?;
        u32::try_from(target).ok().filter(|&top| top <= self.offset)
    }

    /// Whether the wave leaves for code that the search does not follow.
    fn leaves(&self) -> bool {
        matches!(self.facts().class, InstClass::Control(Control::Jump | Control::Call(_) | Control::End))
    }

    /// Whether a compiler must assume that memory has changed after this instruction.
    fn clobbers_memory(&self) -> bool {
        match self.facts().class {
            InstClass::Memory(memory) => memory.writes(&self.inst),
            InstClass::Control(Control::Barrier | Control::GridBarrier) => true,
            _ => self.leaves(),
        }
    }
}

/// The instructions from the top of a loop to the branch that closes it. `code` decodes from an offset on.
fn body_of<I: Iterator<Item = Decoded>>(code: impl Fn(u32) -> I, closing: &Decoded) -> Option<Vec<Decoded>> {
    let body: Vec<_> = code(closing.loop_top()?).take_while(|it| it.offset <= closing.offset).collect();
    (body.last()?.offset == closing.offset).then_some(body)
}

/// What one pass over some instructions reads and loads.
#[derive(Default)]
struct LoopRound {
    /// The address and the result of each load, by its offset.
    loads: FxHashMap<u32, [Vec<ValueNumber>; 2]>,
    /// The flags that branches test.
    conditions: Vec<ValueNumber>,
}

impl LoopRound {
    fn over<'a>(values: &mut Numbering, run: impl IntoIterator<Item = &'a Decoded>) -> Self {
        let mut pass = Self::default();
        for decoded in run {
            let read = values.read(decoded.facts().all_reads());
            values.step(decoded.offset, &decoded.inst, &decoded.halves);
            if decoded.is_load() {
                pass.loads.insert(decoded.offset, [read, values.read(decoded.facts().all_writes())]);
            } else if decoded.is_branch() {
                pass.conditions.extend(read);
            }
        }
        pass
    }
}

/// Says for each load from `start` on, as far as memory is left alone, whether it polls.
///
/// A load polls if a loop repeats it at one address, branches on what it finds, and writes no memory. A compiler
/// leaves such a load in a loop only if it is atomic or volatile. It may peel a copy off, which polls too.
///
/// ```text
///       ds_load_b32 v1, v0        ; the peeled copy
///       v_cmp_ne_u32 vcc_lo, 0, v1
///       s_cbranch_vccnz done
/// top:  s_sleep 1
///       ds_load_b32 v1, v0        ; v0 is the same in every round
///       v_cmp_eq_u32 vcc_lo, 0, v1
///       s_cbranch_vccnz top       ; depends on v1
/// done:
/// ```
pub fn polling_loads<I: Iterator<Item = Decoded>>(code: impl Fn(u32) -> I, start: u32) -> FxHashMap<u32, bool> {
    let run: Vec<_> = code(start).take_while(|it| !it.clobbers_memory()).collect();
    let mut verdicts: FxHashMap<_, _> = run.iter().filter(|it| it.is_load()).map(|it| (it.offset, false)).collect();
    // Inner loops close first. A load that walks through memory in one does not poll in the loop around it either.
    let mut walking = FxHashSet::default();
    let bodies = run.iter().filter_map(|closing| body_of(&code, closing));
    for body in bodies.filter(|body| !body.iter().any(Decoded::clobbers_memory)) {
        // The first round may still use what was set before the loop, so the second is compared with the third.
        let mut values = Numbering::default();
        let [_, second, third] = [(); 3].map(|()| LoopRound::over(&mut values, &body));
        let deciding = values.upstream(second.conditions.into_iter().chain(third.conditions));
        for load in body.iter().filter(|it| it.is_load() && it.offset >= start) {
            let [address, result] = &second.loads[&load.offset];
            if *address != third.loads[&load.offset][0] {
                walking.insert(load.offset);
            }
            if walking.contains(&load.offset) || !result.iter().any(|value| deciding.contains(value)) {
                continue;
            }
            let before = &run[..run.partition_point(|it| it.offset < load.offset)];
            let copies = (0..before.len()).filter(|&index| is_peeled(&before[index..], body[0].offset, load));
            verdicts.extend(copies.map(|index| (before[index].offset, true)).chain([(load.offset, true)]));
        }
    }
    verdicts
}

/// Whether the first instruction of `run` is a copy of `load` that decides a branch before the loop at `top`. The run
/// leads up to `load`.
fn is_peeled(run: &[Decoded], top: u32, load: &Decoded) -> bool {
    let copy = &run[0];
    let form = |it: &Decoded| (it.inst.op, it.inst.immediate, it.inst.src.map(|operand| operand.dwords));
    if copy.offset >= top || form(copy) != form(load) {
        return false;
    }
    let (mut values, (ahead, inside)) = (Numbering::default(), run.split_at(run.partition_point(|it| it.offset < top)));
    let guard = LoopRound::over(&mut values, ahead);
    LoopRound::over(&mut values, inside);
    let ([address, result], repeated) = (&guard.loads[&copy.offset], values.read(load.facts().all_reads()));
    let deciding = values.upstream(guard.conditions);
    address.iter().zip(repeated).all(|(&early, late)| values.may_be_rematerialised(early, late))
        && result.iter().any(|value| deciding.contains(value))
}

/// Whether the compare-and-swap at `offset` stands for a float's atomic addition: a loop retries it with a new
/// expectation, and what it stores is worked out from a float sum that the expected value goes into.
///
/// ```text
/// top:  v_add_f32 v2, v3, v4
///       global_atomic_cmpswap_b32 v2, v[0:1], v[2:3], off glc   ; stores v2 if it finds v3
///       v_cmp_eq_u32 vcc_lo, v2, v3
///       v_mov_b32 v3, v2
///       ...
///       s_cbranch_execnz top
/// ```
///
/// `operands` are the registers of the new value and those of the expected one.
pub fn is_float_sum<I: Iterator<Item = Decoded>>(
    code: impl Fn(u32) -> I,
    offset: u32,
    operands: [Vec<Register>; 2],
) -> bool {
    let closes = |it: &Decoded| it.loop_top().is_some_and(|top| top <= offset);
    let closing = code(offset).take_while(|it| !it.leaves()).find(closes);
    let Some(body) = closing.and_then(|closing| body_of(&code, &closing)) else { return false };
    let (mut values, (before, after)) =
        (Numbering::default(), body.split_at(body.partition_point(|it| it.offset < offset)));
    // The sum may be made at the end of one round for the next, so the second round is the one to look at.
    let [[_, first_expected], [new, expected]] = [(); 2].map(|()| {
        LoopRound::over(&mut values, before);
        let operands = operands.clone().map(|registers| values.read(registers));
        LoopRound::over(&mut values, after);
        operands
    });
    let sums = values.upstream(new).into_iter().filter(|&value| values.is_float_sum(value));
    let terms = values.upstream(sums);
    expected.iter().zip(first_expected).any(|(&value, first)| value != first && terms.contains(&value))
}
