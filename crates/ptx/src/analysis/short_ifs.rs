//! Short `if`s around loads, which every thread runs through under a predicate.
//!
//! NVIDIA's assembler lifts no load over a branch, so a thread would wait for each tap of a filter before it asks for the
//! next. Running such code in vain is sound if it only computes and reads, and each load keeps the predicate.

use ir::Primitive::{FloatDiv, ShiftLeft, SignExtend, SquareRoot, ZeroExtend};
use ir::{Block, Effect, LiftedKernel, Operator, Schedule, Value, Width};
use rustc_hash::FxHashMap;

use super::Divergence;

/// With more, an `if` that is seldom taken would cost too much.
const MOST_OPERATIONS: usize = 12;
const MOST_BLOCKS: usize = 6;
/// The assembler does this itself for one load with so little around it, and needs no selections for it.
const TINY_OPERATIONS: usize = 5;

pub struct ShortIf {
    /// Each comes after those that lead to it.
    pub body: Vec<Block>,
    pub join: Block,
}

#[derive(Default)]
pub struct ShortIfs {
    by_head: FxHashMap<Block, ShortIf>,
    is_inside: Vec<bool>,
}

impl ShortIfs {
    /// `is_plain` says that a load needs no fence or meeting, and is not waiting for anything.
    pub fn find(
        kernel: &LiftedKernel,
        schedule: &Schedule,
        divergence: &Divergence,
        is_plain: impl Fn(Value) -> bool,
    ) -> Self {
        let graph = &kernel.graph;
        let is_harmless = |&value: &Value| match kernel.effect(value) {
            Some(Effect::Load(access) | Effect::LoadScalars(access)) => !access.coherent && is_plain(value),
            Some(effect) => *effect == Effect::AnyActive,
            None => !matches!(graph[value].op, Operator::Primitive(FloatDiv | SquareRoot, _)),
        };
        // The steps from an index to an address are one instruction together with their sum.
        let is_operation = |&value: &Value| match graph[value].op {
            Operator::Primitive(SignExtend | ZeroExtend, _) | Operator::Primitive(ShiftLeft, Width::W64) => false,
            Operator::Primitive(..) | Operator::Idiom(_) => graph[value].width != Width::Bool,
            _ => false,
        };
        let is_short = |ShortIf { body, .. }: &ShortIf| {
            let values = || body.iter().flat_map(|block| &schedule[block.index()]);
            let operations = values().filter(|value| is_operation(value)).count();
            let loads = values().filter(|&&value| kernel.access(value).is_some()).count();
            let is_tiny = (body.len(), loads) == (1, 1) && operations <= TINY_OPERATIONS;
            values().all(is_harmless)
                && (loads > 0 && operations <= MOST_OPERATIONS && !is_tiny)
                && body.iter().all(|&block| divergence.at(block))
        };
        let mut this = Self { is_inside: vec![false; graph.block_count()], ..Self::default() };
        for &head in kernel.cfg.order.iter().filter(|&&head| divergence.at(head)) {
            let &[a, b] = graph[head].terminator.successors() else { continue };
            let found =
                [(a, b), (b, a)].into_iter().find_map(|(first, join)| ShortIf::between(kernel, head, first, join));
            if let Some(found) = found.filter(|found| !this.contains(head) && is_short(found)) {
                found.body.iter().for_each(|block| this.is_inside[block.index()] = true);
                this.by_head.insert(head, found);
            }
        }
        this
    }

    /// The one that the block's branch begins.
    pub fn at(&self, head: Block) -> Option<&ShortIf> {
        self.by_head.get(&head)
    }

    /// Whether the block is written along with the head of its `if`, and not in its own place.
    pub fn contains(&self, block: Block) -> bool {
        self.is_inside.get(block.index()) == Some(&true)
    }
}

impl ShortIf {
    /// The blocks from `first` on, if they have no loop and no other way in, and all ways out lead to `join`.
    fn between(LiftedKernel { graph, cfg, .. }: &LiftedKernel, head: Block, first: Block, join: Block) -> Option<Self> {
        let (mut body, mut pending) = (Vec::new(), vec![first]);
        (first != join && !cfg.is_back_edge(head, join)).then_some(())?;
        while !pending.is_empty() {
            let is_ready = |block: &Block| graph[*block].predecessors.iter().all(|it| *it == head || body.contains(it));
            let block = pending.swap_remove(pending.iter().position(is_ready)?);
            let successors = graph[block].terminator.successors();
            let goes_on = !successors.is_empty() && !successors.iter().any(|&next| cfg.is_back_edge(block, next));
            (goes_on && block != head && body.len() < MOST_BLOCKS).then(|| body.push(block))?;
            for &next in successors {
                if next != join && !pending.contains(&next) {
                    pending.push(next);
                }
            }
        }
        Some(Self { body, join })
    }
}
