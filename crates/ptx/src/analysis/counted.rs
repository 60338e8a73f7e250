//! The loops that are worth unrolling here. NVIDIA's assembler unrolls only those that are one basic block.
//!
//! Rounds may run without the loop's test only if that is its one way out, and if a counter shows how it will come out.

use ir::Primitive::{Add, Equal, FloatDiv, Less, LessSigned, SquareRoot, Xor};
use ir::{Block, LiftedKernel, Operator, Primitive, Schedule, Terminator, Value, Width};
use rustc_hash::FxHashMap;

/// So many rounds run together.
pub const UNROLLED_ROUNDS: u64 = 4;
/// In a longer loop, its test and its counters cost next to nothing.
const MOST_OPERATIONS: usize = 64;
/// Of a whole kernel, so that assembling it takes little longer.
const MOST_LOOPS: usize = 8;
const LARGEST_STEP: u64 = 1 << 20;

/// A loop that goes on until `counter + offset` comes to `bound`.
pub struct CountedLoop {
    /// The header comes first.
    pub body: Vec<Block>,
    /// A scalar phi of the header, which changes by `step` in each round.
    pub counter: Value,
    pub step: i64,
    pub offset: u64,
    /// It does not change in the loop.
    pub bound: Value,
    /// [`Equal`], or the comparison by which the counter must be short of the bound.
    pub comparison: Primitive,
}

/// By their headers.
pub fn counted_loops(kernel: &LiftedKernel, schedule: &Schedule) -> FxHashMap<Block, CountedLoop> {
    let find = |&header: &Block| Some((header, CountedLoop::find(kernel, schedule, header)?));
    kernel.cfg.order.iter().filter_map(find).take(MOST_LOOPS).collect()
}

impl CountedLoop {
    fn find(kernel: &LiftedKernel, schedule: &Schedule, header: Block) -> Option<Self> {
        let LiftedKernel { graph, cfg, .. } = kernel;
        let latches = |top: Block| graph[top].predecessors.iter().filter(move |&&from| cfg.is_back_edge(from, top));
        let [&latch] = latches(header).collect::<Vec<_>>()[..] else { return None };
        let mut body = cfg.loop_body(graph, header);
        let values: Vec<Value> = body.iter().flat_map(|block| &schedule[block.index()]).copied().collect();
        let is_operation = |value: &&Value| {
            graph[**value].width != Width::Bool && !matches!(graph[**value].op, Operator::Phi(_) | Operator::Field(_))
        };
        // The assembler makes branches of these.
        let branches = |&value: &Value| matches!(graph[value].op, Operator::Primitive(FloatDiv | SquareRoot, _));
        let is_plain = |&block: &Block| {
            cfg.dominates(header, block)
                && (block == header || latches(block).next().is_none())
                && (block == latch || graph[block].terminator.successors().iter().all(|next| body.contains(next)))
        };
        let is_worth_it = values.iter().filter(is_operation).count() <= MOST_OPERATIONS
            && (body.len() > 1 || values.iter().any(branches));
        (is_worth_it && body.iter().all(is_plain)).then_some(())?;

        let &Terminator::Branch(test, [taken, other]) = &graph[latch].terminator else { return None };
        (!body.contains(if taken == header { &other } else { &taken })).then_some(())?;
        let (test, is_negated) = graph.made_by_constant(Xor, test).unwrap_or((test, 0));
        let stays_if = (taken == header) != (is_negated != 0);
        let Operator::Primitive(comparison @ (Equal | Less | LessSigned), width) = graph[test].op else { return None };
        let counts = |side: usize| {
            let (tested, bound) = (graph[test].args[side], graph[test].args[1 - side]);
            let (counter, offset) = graph.made_by_constant(Add, tested).unwrap_or((tested, 0));
            (graph[counter].op == Operator::Phi(header) && !graph[counter].varying).then_some(())?;
            let next = graph[counter].args[graph.edge(latch, header)];
            let (_, step) = graph.made_by_constant(Add, next).filter(|&(earlier, _)| earlier == counter)?;
            let step = if width == Width::W32 { (step as i32).into() } else { step as i64 };
            let is_nearing = if comparison == Equal { !stays_if } else { (step > 0) == (stays_if == (side == 0)) };
            let is_fixed = !graph[bound].varying && !values.contains(&bound);
            (is_nearing && is_fixed && step.unsigned_abs() <= LARGEST_STEP).then_some((counter, step, offset, bound))
        };
        let (counter, step, offset, bound) = counts(0).or_else(|| counts(1))?;
        body.sort_by_key(|block| cfg.order.iter().position(|other| other == block));
        Some(Self { body, counter, step, offset, bound, comparison })
    }
}
