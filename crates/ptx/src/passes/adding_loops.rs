//! `atomicAdd` of a float is compiled to a loop around a compare-and-swap, which collapses when many threads meet.

use ir::Primitive::{Equal, FloatAdd};
use ir::{Block, Effect, Graph, Kernel, Op, Value, Width};
use semantics::AtomicKind;

pub fn replace(kernel: &mut Kernel) {
    for block in kernel.cfg.order.clone() {
        if kernel.graph[block].predecessors.contains(&block) {
            replace_loop(kernel, block);
        }
    }
}

/// The sum becomes one atomic. The loop then finds that memory held what it expected, and ends.
fn replace_loop(kernel: &mut Kernel, block: Block) -> Option<()> {
    let is_marker = |effect: &Value| matches!(kernel.effect(*effect), Some(Effect::Own(_) | Effect::Fence));
    let accesses: Vec<Value> = kernel.graph[block].effects.iter().copied().filter(|it| !is_marker(it)).collect();
    let [swap] = accesses[..] else { return None };
    let Effect::Atomic(access, mut atomic) = *kernel.effect(swap)? else { return None };
    let (args, graph) = (kernel.graph[swap].args.clone(), &mut kernel.graph);
    graph.place = graph[swap].place;
    let result = [0, 4].map(|offset| graph.field(swap, offset, Width::W32));
    let [new, expected, found] = [[args[3], args[4]], [args[5], args[6]], result]
        .map(|[low, high]| if access.bytes == 8 { graph.pack(low, high) } else { low });
    let terms: [Value; 2] = graph.made_by(FloatAdd, new)?;
    let addend = terms[1 - terms.iter().position(|&term| term == expected)?];

    let is_compared = |&value: &Value| {
        graph.made_by::<2>(Equal, value).is_some_and(|sides| sides.contains(&found) && sides.contains(&expected))
    };
    let is_retry = atomic.kind == AtomicKind::CompareSwap
        && graph[expected].op == Op::Phi(block)
        && [addend, args[1]].iter().all(|&value| !depends_on(graph, value, block))
        && kernel.live.iter().any(is_compared);
    if is_retry {
        let [low, high] = [ir::Primitive::Low, ir::Primitive::High]
            .map(|half| if access.bytes == 8 { graph.unary(half, addend) } else { addend });
        graph[swap].args[3..].copy_from_slice(&[low, high, low, high]);
        graph[block].phis.retain(|&phi| phi != expected);
        graph.replace(expected, found);
        atomic.kind = AtomicKind::FloatAdd;
        kernel.set_effect(swap, Effect::Atomic(access, atomic));
    }
    Some(())
}

fn depends_on(graph: &Graph, value: Value, block: Block) -> bool {
    let (mut pending, mut seen) = (vec![value], rustc_hash::FxHashSet::default());
    while let Some(value) = pending.pop() {
        match graph[value].op {
            Op::Phi(own) | Op::Effect { block: own, .. } if own == block => return true,
            Op::Phi(_) | Op::Effect { .. } => {}
            _ => pending.extend(graph[value].args.iter().filter(|&&arg| seen.insert(arg))),
        }
    }
    false
}
