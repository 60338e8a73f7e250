//! Telling the branches on masks apart.

use ir::{Effect, Graph, LiftedKernel, Operator, Terminator, Value, Width};

/// Compilers keep the conditions of uniform branches in masks of all lanes or none. Testing those needs no vote.
/// A value counts as uniform only if all that it is computed from is.
pub fn find_uniform_masks(LiftedKernel { graph, live, .. }: &mut LiftedKernel) {
    let follows_operands = |value: &&Value| match graph[**value].op {
        Operator::Phi(_) => graph[**value].width == Width::Bool,
        Operator::Primitive(..) => true,
        _ => false,
    };
    let mut uniform: Vec<Value> = live.iter().filter(follows_operands).copied().collect();
    uniform.iter().for_each(|&value| graph[value].varying = false);
    loop {
        let count = uniform.len();
        uniform.retain(|&value| {
            graph[value].varying = graph[value].args.iter().any(|&arg| graph[arg].varying);
            !graph[value].varying
        });
        if uniform.len() == count {
            break;
        }
    }
    // Values are shared, so a dead one comes back to life when it is next asked for.
    for value in graph.values() {
        if matches!(graph[value].op, Operator::Primitive(..))
            && graph[value].args.iter().all(|&arg| !graph[arg].varying)
        {
            graph[value].varying = false;
        }
    }
}

/// A branch that asks whether any lane is active only skips work, whereas `__any()` must hear from every lane. The
/// graph has one `Any` for both, so the first kind becomes the result of the block's [`Effect::AnyActive`].
pub fn pin_idle_tests(kernel: &mut LiftedKernel) {
    for block in kernel.cfg.order.clone() {
        let mut effects = std::mem::take(&mut kernel.graph[block].effects);
        let markers: Vec<Value> = effects.extract_if(.., |it| kernel.effect(*it) == Some(&Effect::AnyActive)).collect();
        let graph = &mut kernel.graph;
        if let (Some(&marker), &Terminator::Branch(condition, _)) = (markers.last(), &graph[block].terminator) {
            graph.place = graph[marker].place;
            let asked = graph.any(graph[marker].args[0]);
            if let Some(vote) = vote_within(graph, asked) {
                let answer = graph.field(marker, 0, Width::Bool);
                let pinned = substitute(graph, condition, vote, answer);
                if pinned != condition {
                    graph[marker].args[0] = graph[vote].args[0];
                    graph[block].terminator.set_operand(pinned);
                    effects.push(marker);
                }
            }
        }
        graph[block].effects = effects;
    }
}

/// Simplification leaves the uniform parts of a mask outside its `Any`.
fn vote_within(graph: &Graph, value: Value) -> Option<Value> {
    match graph[value].op {
        Operator::Any => Some(value),
        Operator::Primitive(_, Width::Bool) => graph[value].args.iter().rev().find_map(|&arg| vote_within(graph, arg)),
        _ => None,
    }
}

/// Looks only through logic on truth values.
fn substitute(graph: &mut Graph, value: Value, old: Value, new: Value) -> Value {
    match graph[value].op {
        _ if value == old => new,
        Operator::Primitive(primitive, Width::Bool) => {
            let args: Vec<Value> =
                graph[value].args.clone().iter().map(|&arg| substitute(graph, arg, old, new)).collect();
            graph.apply(primitive, Width::Bool, &args)
        }
        _ => value,
    }
}
