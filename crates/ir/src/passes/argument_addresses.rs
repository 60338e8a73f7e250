//! Compilers work out where `blockDim` lies on each side of an `if`, and send that address on in vector registers. The
//! selections and phis on its way hide that it is an argument's.
//!
//! It may be put in their place if it is all that they can give to the lanes that load.

use super::masks::Masks;
use super::sets::Set;
use crate::Primitive::{Add, Low, Pack, Select};
use crate::{AccessOperands, Effect, Graph, KernelInput, LiftedKernel, Operator, Value, downstream};

/// For one address. That also ends the search in a loop.
const MOST_STEPS: usize = 64;

fn base_of(graph: &Graph, address: Value) -> (Value, u64) {
    graph.made_by_constant(Add, address).unwrap_or((address, 0))
}

fn is_arguments(graph: &Graph, value: Value) -> bool {
    graph[value].op == Operator::Input(KernelInput::Arguments as u8)
}

pub fn uncover(kernel: &mut LiftedKernel) {
    let graph = &kernel.graph;
    let passes_on = |value: Value| matches!(graph[value].op, Operator::Phi(_) | Operator::Primitive(Select | Pack, _));
    let is_part = |value: Value| {
        passes_on(value) || graph.made_by::<1>(Low, value).is_some() || graph.made_by_constant(Add, value).is_some()
    };
    let may_be_in_arguments = downstream(kernel, |value| is_arguments(graph, value), is_part);
    let is_hidden = |&load: &Value| {
        matches!(kernel.effect(load), Some(Effect::Load(_))) && {
            let (base, _) = base_of(graph, graph.access_operands(load).address);
            passes_on(base) && may_be_in_arguments[base.index()]
        }
    };
    let loads: Vec<Value> = kernel.live.iter().copied().filter(is_hidden).collect();
    if loads.is_empty() {
        return;
    }
    let mut masks = Masks::find(kernel);
    for load in loads {
        let AccessOperands { mask, address, in_range, .. } = kernel.graph.access_operands(load);
        let ((base, offset), lanes) = (base_of(&kernel.graph, address), masks.of(&kernel.graph, mask));
        let parts = kernel.graph.made_by::<2>(Pack, base).map_or(vec![base], Vec::from);
        let sources: Option<Vec<_>> = parts.into_iter().map(|it| only_source(kernel, &mut masks, it, lanes)).collect();
        let graph = &mut kernel.graph;
        graph.place = graph[load].place;
        let source = match sources.as_deref() {
            Some(&[whole]) => whole,
            Some(&[low, high]) => graph.pack(low, high),
            _ => continue,
        };
        if is_arguments(graph, base_of(graph, source).0) {
            let address = graph.add_constant(source, offset);
            graph.set_access_operands(load, AccessOperands { mask, address, in_range, data: &[] });
        }
    }
}

/// What the selections and phis that make `value` give to all these lanes.
fn only_source(
    LiftedKernel { graph, cfg, .. }: &LiftedKernel,
    masks: &mut Masks,
    value: Value,
    lanes: Set,
) -> Option<Value> {
    let (mut pending, mut source) = (vec![(value, lanes)], None);
    let mut seen = Vec::new();
    while let Some((value, lanes)) = pending.pop() {
        if lanes == Set::NONE || seen.contains(&(value, lanes)) {
            continue;
        }
        (seen.len() < MOST_STEPS).then(|| seen.push((value, lanes)))?;
        match (&graph[value].op, &graph[value].args[..]) {
            (Operator::Primitive(Select, _), &[condition, yes, no]) => {
                let chosen = masks.of(graph, condition);
                pending.extend([(yes, masks.sets.and(lanes, chosen)), (no, masks.sets.without(lanes, chosen))]);
            }
            (&Operator::Phi(block), inputs) => {
                let before = |(edge, &input)| (input, masks.across_edge(graph, cfg, block, edge, lanes));
                pending.extend(inputs.iter().enumerate().map(before));
            }
            _ => (*source.get_or_insert(value) == value).then_some(())?,
        }
    }
    source
}
