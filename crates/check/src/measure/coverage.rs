//! From the threads that pass a few instructions to those that run each source line and take each branch.
//!
//! The same threads run all of a *segment*: instructions with no way in or out, and no change to EXEC, between them.
//! So one probe in each segment is enough.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use device::Counters;
use isa::{Op, Place, Register, sgpr};
use report::{Coverage, Frame};
use semantics::facts::{Bitwise, Condition, Control, InstClass, ScalarClass, ScalarOperation};

use crate::code::{Decoded, WatchedModule};

/// What is counted in one code object, and what that stands for.
pub struct CoveragePlan {
    pub counters: Counters,
    copies: HashMap<Vec<Frame>, LineCopy>,
}

/// One of the copies that inlining and templates have made of a line. Probes go by their offsets.
#[derive(Default)]
struct LineCopy {
    /// How well the best of its instructions speak for it, and the probes of their segments.
    rank: Rank,
    witnesses: Vec<u32>,
    branches: Vec<Branch>,
}

/// A scalar instruction is often moved to where more threads run, and the code of an inlined call may have loops.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_vector: bool,
    is_lines_own: bool,
}

#[derive(Clone, Copy)]
enum Branch {
    /// The whole wave goes one way, at this probe.
    Uniform(u32),
    /// Of the threads at the first probe, only some go on to the second.
    Divergent(u32, u32),
}

impl CoveragePlan {
    pub fn new(module: &WatchedModule) -> Self {
        let (mut copies, wave_size) = (HashMap::new(), module.code.wave_size());
        for (function, _) in module.code.symbols().functions() {
            let code = module.decoded_from(function.start as u32, wave_size);
            add_function(
                &mut copies,
                module,
                &Vec::from_iter(code.take_while(|it| u64::from(it.offset) < function.end)),
            );
        }
        let of_branch = |branch: &Branch| match *branch {
            Branch::Uniform(probe) => [probe; 2],
            Branch::Divergent(before, after) => [before, after],
        };
        let probes = copies
            .values()
            .flat_map(|it: &LineCopy| it.branches.iter().flat_map(of_branch).chain(it.witnesses.clone()));
        let probes: BTreeSet<_> = probes.map(u64::from).collect();
        Self { counters: Counters::new(probes.into_iter().collect()), copies }
    }

    fn add_to(&self, coverage: &mut Coverage) {
        let totals = self.counters.totals();
        let slots =
            |probe: u32| &totals[Counters::SLOTS * self.counters.probes.partition_point(|&it| it < probe.into())..];
        for (frames, LineCopy { rank, witnesses, branches }) in &self.copies {
            let Frame { function, file: Some(file), line: Some(line), .. } = frames[0].clone() else { continue };
            let mut counts = witnesses.iter().map(|&probe| slots(probe)[0]);
            let threads = if rank.is_lines_own { counts.max() } else { counts.find(|&threads| threads > 0) };
            let file = coverage.0.entry(file).or_default();
            *file.lines.entry(line).or_default() += threads.unwrap_or(0);
            if let Some(function) = function {
                file.functions.entry(function).and_modify(|first| *first = line.min(*first)).or_insert(line);
            }
            let ways = |branch: &Branch| match *branch {
                Branch::Uniform(probe) => [slots(probe)[0].saturating_sub(slots(probe)[1]), slots(probe)[1]],
                Branch::Divergent(before, after) => [slots(after)[0], slots(before)[0].saturating_sub(slots(after)[0])],
            };
            if !branches.is_empty() {
                file.add_branches(line, &Vec::from_iter(branches.iter().map(ways)));
            }
        }
    }
}

pub fn coverage(plans: &[Arc<CoveragePlan>]) -> Coverage {
    let mut coverage = Coverage::default();
    plans.iter().for_each(|plan| plan.add_to(&mut coverage));
    coverage
}

fn add_function(copies: &mut HashMap<Vec<Frame>, LineCopy>, module: &WatchedModule, code: &[Decoded]) {
    let target =
        |it: &Decoded| Control::of(it.inst.op)?.target(&it.inst, u64::from(it.offset) + u64::from(it.inst.size));
    let targets: BTreeSet<_> = code.iter().filter_map(target).collect();
    let (mut probe, mut has_all_lanes) = (None, false);
    for (index, decoded) in code.iter().enumerate() {
        if targets.contains(&decoded.offset.into()) {
            probe = None;
        }
        if does_nothing(decoded) {
            continue;
        }
        let own_probe = *probe.get_or_insert(decoded.offset);
        if !has_all_lanes && !is_epilogue(decoded) {
            let frames = module.code.symbols().raw_frames(decoded.offset.into());
            let frames: Vec<_> = frames.into_iter().map(|frame| Frame { offset: 0, ..frame }).collect();
            for depth in (0..frames.len()).filter(|&depth| frames[depth].is_in_own_source()) {
                let copy = copies.entry(frames[depth..].to_vec()).or_default();
                copy.add_witness(Rank { is_vector: acts_for_each_lane(decoded), is_lines_own: depth == 0 }, own_probe);
                copy.branches.extend(branch_at(&code[index..], own_probe).filter(|_| depth == 0));
            }
        }
        if writes_exec(decoded) {
            // A compiler turns all lanes on to spill the registers in which it keeps scalars.
            has_all_lanes = decoded.inst.src[0].place == Place::Int(-1);
        }
        if writes_exec(decoded) || matches!(decoded.halves[0].class, InstClass::Control(_)) {
            probe = None;
        }
    }
}

impl LineCopy {
    fn add_witness(&mut self, rank: Rank, probe: u32) {
        if rank > self.rank {
            (self.rank, self.witnesses) = (rank, Vec::new());
        }
        if rank == self.rank && self.witnesses.last() != Some(&probe) {
            self.witnesses.push(probe);
        }
    }
}

/// The branch that the first instruction of `code` makes, if any. `probe` is that of its segment.
fn branch_at(code: &[Decoded], probe: u32) -> Option<Branch> {
    let (first, next) = (&code[0], code[1..].iter().find(|it| !does_nothing(it))?);
    let narrows = match first.halves[0].class {
        InstClass::Control(Control::Branch(Condition::Scc(_) | Condition::AnyVcc(_))) => {
            return Some(Branch::Uniform(first.offset));
        }
        InstClass::Lanewise(_) => true,
        InstClass::Scalar(ScalarClass { operation, updates_exec, .. }) => match operation {
            ScalarOperation::Bitwise(Bitwise::And) => true,
            // This ends a loop. With `updates_exec` it starts an `else`, whose `if` has been counted.
            ScalarOperation::Bitwise(Bitwise::AAndNotB) => !updates_exec,
            ScalarOperation::Move => next.inst.op == Op::s_cbranch_execz,
            _ => false,
        },
        _ => false,
    };
    (narrows && writes_exec(first)).then_some(Branch::Divergent(probe, next.offset))
}

fn does_nothing(decoded: &Decoded) -> bool {
    matches!(decoded.halves[0].class, InstClass::Hint | InstClass::CacheControl)
}

fn writes_exec(decoded: &Decoded) -> bool {
    decoded.halves[0].all_writes().any(|register| matches!(register, Register::Sgpr(it) if it & !1 == sgpr::EXEC))
}

/// A wave may get there with no lane active, which would make a kernel's closing brace seem never reached.
fn is_epilogue(decoded: &Decoded) -> bool {
    matches!(decoded.inst.op, Op::s_endpgm | Op::s_sendmsg)
}

fn acts_for_each_lane(decoded: &Decoded) -> bool {
    use InstClass::{ReadFirstLane, ReadLane, WriteLane};
    !decoded.inst.is_scalar() && !matches!(decoded.halves[0].class, ReadLane | ReadFirstLane | WriteLane)
}
