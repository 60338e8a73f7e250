//! Code that only one side of a branch leads to knows the branch's condition.
//!
//! A compiler cannot tell that `threadIdx.y == 0` is the same in all lanes, so it makes a mask of it, and a branch that
//! skips the code if the mask is empty. For blocks of one shape the mask is all or nothing, and behind the branch it is all.
//!
//! ```text
//!     branch %first_row, b1, b2
//! b1: Store %first_row, %address, (Select %first_row, %new, %old)  =>  Store true, %address, %new
//! ```
//!
//! That is sound in every block that the branch's edge dominates: a phi from which the condition is computed cannot take
//! a new value without the wave passing that edge again.

use rustc_hash::FxHashMap;

use crate::graph::Args;
use crate::{Block, Graph, LiftedKernel, Operator, Primitive, Terminator, Value, Width};

/// The blocks that an edge dominates.
struct Region {
    outer: Option<usize>,
    /// The position of its first instruction.
    start: u32,
    /// What values are within it. It begins with the conditions that the edge settles.
    versions: FxHashMap<Value, Value>,
}

pub fn propagate(LiftedKernel { graph, cfg, .. }: &mut LiftedKernel) {
    let (mut regions, mut region_of) = (Vec::new(), vec![None; graph.block_count()]);
    for &block in &cfg.order[1..] {
        let outer = region_of[cfg.immediate_dominator(block).index()];
        let versions = settled_on_entry(graph, block);
        region_of[block.index()] = if versions.is_empty() { outer } else { Some(regions.len()) };
        if !versions.is_empty() {
            regions.push(Region { outer, start: graph[block].position, versions });
        }
    }
    for &block in &cfg.order {
        let mut version =
            |graph: &mut Graph, value: Value| version_in(graph, &mut regions, region_of[block.index()], value);
        for effect in graph[block].effects.clone() {
            graph[effect].args = graph[effect].args.clone().into_iter().map(|arg| version(graph, arg)).collect();
        }
        if let Some(operand) = graph[block].terminator.operand() {
            let operand = version(graph, operand);
            graph[block].terminator.set_operand(operand);
        }
        for successor in graph[block].terminator.successors().to_vec() {
            let edge = graph.edge(block, successor);
            for phi in graph[successor].phis.clone() {
                graph[phi].args[edge] = version(graph, graph[phi].args[edge]);
            }
        }
    }
}

fn settled_on_entry(graph: &mut Graph, block: Block) -> FxHashMap<Value, Value> {
    let mut settled = FxHashMap::default();
    let [from] = graph[block].predecessors[..] else { return settled };
    let Terminator::Branch(condition, [yes, _]) = graph[from].terminator else { return settled };
    let mut pending = vec![(condition, yes == block)];
    while let Some((condition, holds)) = pending.pop() {
        if settled.insert(condition, graph.constant(Width::Bool, holds.into())).is_some() {
            continue;
        }
        if let Some((opposite, 1)) = graph.made_by_constant(Primitive::Xor, condition) {
            pending.push((opposite, !holds));
        } else if let Some(parts) = graph.made_by::<2>(if holds { Primitive::And } else { Primitive::Or }, condition) {
            pending.extend(parts.map(|part| (part, holds)));
        }
    }
    settled
}

/// What was computed before a region is not computed again within it, apart from masks, which cost little.
fn version_in(graph: &mut Graph, regions: &mut [Region], region: Option<usize>, value: Value) -> Value {
    let Some(index) = region else { return value };
    if let Some(&known) = regions[index].versions.get(&value) {
        return known;
    }
    let (node, Region { outer, start, .. }) = (&graph[value], &regions[index]);
    let is_mask = node.width == Width::Bool && node.args.iter().all(|&arg| graph[arg].width == Width::Bool);
    let is_pure = !matches!(node.op, Operator::Phi(_) | Operator::Field(_) | Operator::Effect { .. });
    let (outer, place, old_args) = (*outer, node.place, node.args.clone());
    let mut version = value;
    if is_pure && (is_mask || place.position >= *start) {
        let args: Args = old_args.iter().map(|&arg| version_in(graph, regions, region, arg)).collect();
        if args != old_args {
            graph.place = place;
            version = graph.remake(value, &args);
        }
    }
    // A condition itself may be settled further out.
    if version == value && (graph[value].width == Width::Bool || place.position < regions[index].start) {
        version = version_in(graph, regions, outer, value);
    }
    regions[index].versions.insert(value, version);
    version
}
