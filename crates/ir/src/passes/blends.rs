//! A write under EXEC keeps the register's old value in the other lanes, but those lanes are seldom read again. This
//! finds which lanes of each value are ever read, and keeps only the blends that matter, as selections.
//!
//! ```text
//! %x = Blend %mask, %new, %old
//! %y = Active %x, %fewer          ; %fewer is within %mask
//! Store %fewer, %address, %y  =>  Store %fewer, %address, %new
//! ```

use rustc_hash::FxHashMap;

use super::masks::Masks;
use super::sets::Set;
use crate::{Graph, LiftedKernel, Operator, Pass, Primitive, Value, Width};

/// A value whose lanes have been widened this often is taken to need them all.
const MOST_WIDENINGS: u8 = 40;

pub fn remove(kernel: &mut LiftedKernel) {
    let known = if kernel.runs(Pass::DropBlends) { find_shortcuts(kernel) } else { FxHashMap::default() };
    let graph = &mut kernel.graph;
    let mut replacements = Vec::new();
    for &value in &kernel.live {
        let node = graph[value].clone();
        graph.place = node.place;
        let new = match (known.get(&value), node.op, &node.args[..]) {
            (Some(&shortcut), ..) => shortcut,
            (None, Operator::Active, &[read, _]) => read,
            (None, Operator::Blend, &[mask, new, old]) => graph.select(mask, new, old),
            _ => continue,
        };
        replacements.push((value, new));
    }
    replacements.into_iter().for_each(|(old, new)| graph.replace(old, new));
}

/// For each read, and for each blend whose old lanes are never read, finds the value that can stand for it.
fn find_shortcuts(kernel: &mut LiftedKernel) -> FxHashMap<Value, Value> {
    let mut masks = Masks::find(kernel);
    let LiftedKernel { graph, live, .. } = &*kernel;
    let reads = live.iter().filter(|&&value| graph[value].op == Operator::Active);
    let mut shortcuts: FxHashMap<Value, Value> =
        reads.map(|&read| (read, source_of(graph, &mut masks, read))).collect();
    let needed = needed_lanes(kernel, &mut masks, &shortcuts);
    let mut idle_operands = Vec::new();
    for &phi in live.iter().filter(|&&value| graph.keeps_idioms && needed[value.index()] != Set::ALL) {
        let Operator::Phi(block) = graph[phi].op else { continue };
        let is_idle =
            |&edge: &usize| masks.across_edge(graph, &kernel.cfg, block, edge, needed[phi.index()]) == Set::NONE;
        idle_operands.extend((0..graph[phi].args.len()).filter(is_idle).map(|edge| (phi, edge)));
    }
    for &blend in live.iter().filter(|&&value| graph[value].op == Operator::Blend) {
        let mask = masks.of(graph, graph[blend].args[0]);
        if masks.sets.is_within(needed[blend.index()], mask) {
            shortcuts.insert(blend, graph[blend].args[1]);
        }
    }
    // Threads would otherwise compute whatever was left in the register on the way round an `if`.
    for &(phi, edge) in &idle_operands {
        kernel.graph[phi].args[edge] = kernel.graph.undefined(kernel.graph[phi].width);
    }
    super::halves::forget_pairs(kernel, &idle_operands.into_iter().map(|(phi, _)| phi).collect());
    shortcuts
}

/// The oldest value that agrees with a read in the lanes that it cares for.
fn source_of(graph: &Graph, masks: &mut Masks, read: Value) -> Value {
    let (mut value, lanes) = (graph[read].args[0], masks.of(graph, graph[read].args[1]));
    loop {
        let args = &graph[value].args;
        let mut covers = |index: usize| {
            let mask = masks.of(graph, args[index]);
            masks.sets.is_within(lanes, mask)
        };
        value = match graph[value].op {
            Operator::Blend if covers(0) => args[1],
            Operator::Active if covers(1) => args[0],
            Operator::Primitive(Primitive::And, Width::Bool) if covers(0) => args[1],
            Operator::Primitive(Primitive::And, Width::Bool) if covers(1) => args[0],
            _ => return value,
        };
    }
}

/// Only blends and phis pass a need for some lanes on. Everything else needs its operands whole or not at all.
fn needed_lanes(
    LiftedKernel { graph, cfg, .. }: &LiftedKernel,
    masks: &mut Masks,
    sources: &FxHashMap<Value, Value>,
) -> Vec<Set> {
    let mut needed = vec![Set::NONE; graph.value_count()];
    let mut widenings = vec![0u8; graph.value_count()];
    let mut across = FxHashMap::default();
    let mut pending: Vec<_> =
        cfg.order.iter().flat_map(|&block| graph.roots(block)).map(|root| (root, Set::ALL)).collect();
    while let Some((value, lanes)) = pending.pop() {
        let (node, old) = (&graph[value], needed[value.index()]);
        if masks.sets.is_within(lanes, old) {
            continue;
        }
        widenings[value.index()] += 1;
        let lanes = masks.sets.or(old, lanes);
        let passes_on = matches!(node.op, Operator::Blend | Operator::Phi(_)) && node.width != Width::Bool;
        let is_exact = passes_on && widenings[value.index()] < MOST_WIDENINGS && !masks.sets.is_unwieldy(lanes);
        let lanes = if is_exact { lanes } else { Set::ALL };
        needed[value.index()] = lanes;
        match node.op {
            Operator::Active => pending.push((sources[&value], masks.of(graph, node.args[1]))),
            Operator::Blend => {
                let mask = masks.of(graph, node.args[0]);
                let inactive = masks.sets.without(lanes, mask);
                pending.extend([(node.args[1], masks.sets.and(lanes, mask)), (node.args[2], inactive)]);
                if inactive != Set::NONE {
                    pending.push((node.args[0], Set::ALL));
                }
            }
            Operator::Phi(block) => {
                for (edge, &input) in node.args.iter().enumerate() {
                    let before = across
                        .entry((block, edge, lanes))
                        .or_insert_with(|| masks.across_edge(graph, cfg, block, edge, lanes));
                    pending.push((input, *before));
                }
            }
            _ => pending.extend(node.args.iter().map(|&arg| (arg, Set::ALL))),
        }
    }
    needed
}
