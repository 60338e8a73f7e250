//! A pair of registers that is read both whole and by halves has three phis, and each step of a loop computes it twice.
//! A thread has the halves of a wide register for nothing, so it keeps only the wide phi.
//!
//! That is sound for as long as the graph lists the wide phi as the projection of the other two.

use rustc_hash::FxHashSet;

use crate::Primitive::{High, Low, Pack, Select};
use crate::{LiftedKernel, Operator, Value, Width, downstream};

const PAIR: Operator = Operator::Primitive(Pack, Width::W32);

pub fn merge_halves(LiftedKernel { graph, .. }: &mut LiftedKernel) {
    let pairs = graph.projections.iter().filter(|((op, _), _)| *op == PAIR);
    let mut pairs: Vec<(Value, [Value; 2])> = pairs.map(|((_, args), &wide)| (wide, [args[0], args[1]])).collect();
    pairs.sort_unstable();
    for (wide, halves) in pairs {
        for (half, part) in halves.into_iter().zip([Low, High]) {
            let is_current = graph.resolve(wide) == wide && graph.resolve(half) == half;
            if is_current && graph[half].op == graph[wide].op && graph[half].varying {
                graph.place = graph[wide].place;
                let new = graph.unary(part, wide);
                graph.replace(half, new);
            }
        }
    }
}

/// These phis have lost operands that their own readers do not need. Those of their halves still may.
pub(super) fn forget_pairs(kernel: &mut LiftedKernel, changed: &FxHashSet<Value>) {
    let graph = &kernel.graph;
    let is_wide = |value: Value| graph[value].width == Width::W64;
    if changed.iter().any(|&phi| is_wide(phi)) {
        let passes_on = |value: Value| matches!(graph[value].op, Operator::Phi(_) | Operator::Primitive(Select, _));
        let has_gaps = downstream(kernel, |it| is_wide(it) && changed.contains(&it), |it| is_wide(it) && passes_on(it));
        kernel.graph.projections.retain(|(op, _), wide| *op != PAIR || !has_gaps[wide.index()]);
    }
}
