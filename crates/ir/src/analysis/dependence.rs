//! Following values to their operands and to their users.

use rustc_hash::FxHashSet;

use crate::{Graph, LiftedKernel, Value};

/// The roots and all that they are computed from, looking only into the values that `is_open` accepts.
pub fn upstream(
    graph: &Graph,
    roots: impl IntoIterator<Item = Value>,
    is_open: impl Fn(Value) -> bool,
) -> FxHashSet<Value> {
    let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if found.insert(value) && is_open(value) {
            pending.extend(&graph[value].args);
        }
    }
    found
}

/// For each value, whether it is a source, or is computed from one by way of values that `inherits` accepts.
pub fn downstream(
    kernel: &LiftedKernel,
    is_source: impl Fn(Value) -> bool,
    inherits: impl Fn(Value) -> bool,
) -> Vec<bool> {
    let (mut found, mut changed) = (vec![false; kernel.graph.value_count()], true);
    while std::mem::take(&mut changed) {
        for &value in &kernel.live {
            let is_found =
                is_source(value) || inherits(value) && kernel.graph[value].args.iter().any(|arg| found[arg.index()]);
            changed |= is_found && !std::mem::replace(&mut found[value.index()], true);
        }
    }
    found
}
