//! Lifting for a back end that has no interpreter to hand a wave to.

use fault::{Fault, FaultKind};
use isa::{Counter, Inst, Op, WaitLimits};
use rustc_hash::FxHashSet;
use semantics::{Bool, Machine, U32};
use target::Generation;

use super::leaders::Leaders;
use super::{Context, Fallback, Flow, KernelSource, Lifter, entry};
use crate::analysis::polling_loops;
use crate::record::recording;
use crate::{Effect, LaunchShape, LiftedKernel, Ordering, Recorded, Terminator, Value, WaveRegister, Width};

/// Compilers keep arrays of up to 32 dwords in registers, and may fold a small constant out of the index.
const REGISTER_INDICES: std::ops::Range<i32> = -2..32;
/// Each jump to the dispatcher passes every register. With more of them, a kernel would take minutes to translate and assemble.
const MOST_DISPATCHED_JUMPS: usize = 500;
/// Beyond every real register. It and those after it carry the results of [`Lifter::either`].
const FIRST_SPARE: u16 = 1 << 15;

pub trait Standalone {
    /// Comes before each instruction, and says whether it has recorded all that the instruction does.
    fn record(&self, lifter: &mut Lifter, inst: &Inst) -> bool;

    /// Where the functions start that may be called through a pointer.
    fn indirect_targets(&self) -> Vec<u64>;

    /// The same in other images, counted from the base of the kernel's own. Asked only if a call may lead anywhere.
    fn foreign_targets(&self) -> Vec<u64>;
}

/// The result has no `Interpret` and no `Deoptimise`. `block` is the shape's own, or less at the edge of an uneven grid.
/// The error says in words why the kernel is too large.
pub fn lift_whole(
    source: &KernelSource<'_>,
    shape: LaunchShape,
    block: [u32; 3],
    back_end: &dyn Standalone,
) -> Result<LiftedKernel, String> {
    let attempt = |fallback| {
        let (mut lifter, mut graph) = Lifter::new(source, fallback);
        let mut leaders = Leaders::default();
        graph.record(|| {
            entry::enter(&mut lifter, &source.descriptor, &LaunchShape { block, ..shape.clone() });
            let start = lifter.context.clone();
            lifter.go_to(source.origin.pc);
            lifter.lift_pending(source, &mut leaders, Some(back_end));
            if fallback == Fallback::Dispatcher {
                let functions = back_end.indirect_targets().into_iter();
                lifter.jump_targets.extend(functions.map(|pc| Context { pc, ..start.clone() }));
                lifter.dispatch(source, &mut leaders, back_end, &start);
            }
        });
        let jumps = graph[lifter.exit].predecessors.len();
        if fallback == Fallback::Dispatcher && jumps > MOST_DISPATCHED_JUMPS {
            return Some(Err(format!(
                "with the functions that it may call through pointers it has {jumps} calls and returns, and a card takes \
                 {MOST_DISPATCHED_JUMPS}; --device cpu has no such limit"
            )));
        }
        lifter.registers.fill_phis(&mut graph);
        let cfg = graph.normalise();
        let is_whole = fallback == Fallback::Dispatcher || !cfg.is_reachable(lifter.exit);
        is_whole.then(|| Ok(lifter.finish(source, shape.clone(), graph, cfg, leaders)))
    };
    let attempts = [Fallback::Nothing, Fallback::Dispatcher];
    let kernel = attempts.into_iter().find_map(attempt).expect("the dispatcher takes every jump")?;
    Ok(LiftedKernel { polling_loops: polling_loops(&kernel), ..kernel })
}

impl Lifter {
    /// Records what the analyses need to know of an instruction, and its meaning leaves out.
    pub(super) fn mark(&mut self, inst: &Inst) {
        let generation = self.architecture().generation();
        let limit = |counter| WaitLimits::of(generation, inst)?.on(counter);
        let (marker, operands) = match inst.op {
            Op::s_cbranch_execz | Op::s_cbranch_execnz => (Effect::AnyActive, vec![self.active_lanes()]),
            Op::s_cbranch_vccz | Op::s_cbranch_vccnz => {
                (Effect::AnyActive, vec![self.active_lanes(), recording(|graph| graph.constant(Width::Bool, 1))])
            }
            _ if limit(Counter::Store).is_some() => (Effect::AwaitStores, Vec::new()),
            _ if generation == Generation::Gfx9 && limit(Counter::Load) == Some(0) => (Effect::AwaitMemory, Vec::new()),
            _ => return,
        };
        self.effect(marker, Ordering::Fixed, &operands, false);
    }

    pub fn interrupt_host(&mut self) {
        self.effect(Effect::InterruptHost, Ordering::Fixed, &[], false);
    }

    /// An [`Effect::Own`], and the dwords of its result.
    pub fn own_effect<const N: usize>(
        &mut self,
        id: u8,
        ordering: Ordering,
        args: &[Value],
        varying: bool,
    ) -> [U32<Recorded>; N] {
        let effect = self.effect(Effect::Own(id), ordering, args, varying);
        std::array::from_fn(|dword| {
            U32::new(Recorded(recording(|graph| graph.field(effect, 4 * dword as u32, Width::W32))))
        })
    }

    /// Branches within an instruction, on a condition of the whole wave. `side` is told which side to record.
    pub(super) fn either<const N: usize>(
        &mut self,
        condition: Bool<Recorded>,
        mut side: impl FnMut(&mut Self, bool) -> [U32<Recorded>; N],
    ) -> [U32<Recorded>; N] {
        if let Some(known) = recording(|graph| graph.constant_of(condition.0.0)) {
            return side(self, known != 0);
        }
        let spares: [WaveRegister; N] = std::array::from_fn(|index| WaveRegister::Vgpr(FIRST_SPARE + index as u16));
        let [yes, no, join] = recording(|graph| [(); 3].map(|()| graph.new_block()));
        recording(|graph| graph.terminate(self.block, Terminator::Branch(condition.0.0, [yes, no])));
        for (block, holds) in [(yes, true), (no, false)] {
            self.block = block;
            let results = side(self, holds);
            spares.iter().zip(results).for_each(|(&spare, result)| self.write(spare, result.0.0));
            recording(|graph| graph.terminate(self.block, Terminator::Jump(join)));
        }
        self.block = join;
        spares.map(|spare| U32::new(Recorded(self.read(spare))))
    }

    pub(super) fn fail_whole(&mut self, kind: FaultKind) {
        let fault = Fault { address: Some(self.context.pc), ..kind.into() };
        self.effect(Effect::Fail(fault), Ordering::Fixed, &[], false);
    }

    /// Ends the block with a jump to a copy of the current instruction that gets this answer.
    pub(super) fn lift_again(&mut self, answer: u32) {
        self.context.answer = Some(answer);
        self.go_to(self.context.pc);
        self.context.answer = None;
    }

    pub(super) fn try_each_index(&mut self, value: U32<Recorded>) {
        for index in REGISTER_INDICES.map(i32::cast_unsigned) {
            self.unless(value.ne(index).0.0, |this| this.lift_again(index));
        }
        self.fail_whole(FaultKind::Instruction("a register index or a mode that is out of the usual range".into()));
        self.flow = Some(Flow::Rejoin);
    }

    /// Makes the exit a chain of comparisons. Lifting one target may find more.
    fn dispatch(
        &mut self,
        source: &KernelSource<'_>,
        leaders: &mut Leaders,
        back_end: &dyn Standalone,
        start: &Context,
    ) {
        self.block = self.exit;
        let (pc, mut known, mut has_asked) = (self.read(WaveRegister::Pc), FxHashSet::default(), false);
        while let Some(target) = self.jump_targets.pop() {
            if known.insert(target.pc) {
                let is_other = semantics::U64::new(Recorded(pc)).ne(target.pc);
                self.context = target;
                self.unless(is_other.0.0, |this| this.go_to(this.context.pc));
                let chain = self.block;
                self.lift_pending(source, leaders, Some(back_end));
                self.block = chain;
            }
            if self.calls_blindly && !std::mem::replace(&mut has_asked, true) {
                self.jump_targets
                    .extend(back_end.foreign_targets().into_iter().map(|pc| Context { pc, ..start.clone() }));
            }
        }
        let fault = FaultKind::Instruction("a call through a pointer to no function that the kernel can reach".into());
        self.effect(Effect::Fail(fault.into()), Ordering::Fixed, &[], false);
    }
}
