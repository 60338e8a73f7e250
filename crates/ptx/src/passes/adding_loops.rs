//! A loop that adds a float by compare-and-swap collapses when many threads meet, so it becomes one atomic addition.
//! [`SwapSum`] has the loop's shape, and the condition that makes this sound.
//!
//! ```text
//! %found = Atomic(CompareSwap) %mask, %address, %sum, %expected  =>  %found = Atomic(FloatAdd) %mask, %address, %addend
//! branch %vote, loop, after                                      =>  jump after
//! ```

use ir::Primitive::{High, Low};
use ir::{AccessOperands, Block, Effect, LiftedKernel, SwapSum, Width};
use semantics::AtomicKind;

pub fn replace(kernel: &mut LiftedKernel) {
    for block in kernel.cfg.order.clone() {
        if let Some(sum) = SwapSum::find(kernel, block) {
            replace_loop(kernel, block, sum);
        }
    }
}

/// The sum becomes one atomic. Memory then held what was expected, so the loop ends.
fn replace_loop(kernel: &mut LiftedKernel, block: Block, sum: SwapSum) {
    let SwapSum { swap, addend, expected_and_found, success, vote } = sum;
    let Some(&Effect::Atomic(access, mut atomic)) = kernel.effect(swap) else { unreachable!("a swap is an atomic") };
    atomic.kind = AtomicKind::FloatAdd;
    kernel.set_effect(swap, Effect::Atomic(access, atomic));
    let graph = &mut kernel.graph;
    graph.place = graph[swap].place;
    let AccessOperands { mask, address, in_range, .. } = graph.access_operands(swap);
    let [low, high] = [Low, High].map(|half| if access.bytes == 8 { graph.unary(half, addend) } else { addend });
    graph.set_access_operands(swap, AccessOperands { mask, address, in_range, data: &[low, high, low, high] });
    // The halves of a double may have phis of their own. Idle lanes keep what they had.
    let entry = 1 - graph.edge(block, block);
    for (expected, found) in expected_and_found {
        if graph[block].phis.contains(&expected) {
            graph[block].phis.retain(|&phi| phi != expected);
            let new = graph.select(mask, found, graph[expected].args[entry]);
            graph.replace(expected, new);
        }
    }
    for (test, outcome) in [(success, 1), (vote, 0)] {
        let outcome = graph.constant(Width::Bool, outcome);
        graph.replace(test, outcome);
    }
}
