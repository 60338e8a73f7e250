//! The order in which slices take turns.
//!
//! One slice at a time needs the fewest registers, but a long chain of dependent operations then leaves the CPU
//! nothing else to do. So code is cut into windows that hold no long chain, and each slice runs through a window in turn.

use ir::{Kernel, Op};

/// About what a CPU's scheduler can look past.
const LONGEST_CHAIN: u32 = 12;

/// The window of each of the kernel's values.
pub fn find(Kernel { graph, live, .. }: &Kernel) -> Vec<u32> {
    let mut values = live.clone();
    values.sort_by_key(|&value| graph[value].place.position);
    let (mut windows, mut chains) = (vec![0; graph.value_count()], vec![0; graph.value_count()]);
    let mut window = 1;
    for value in values {
        let node = &graph[value];
        let operands = node.args.iter().filter(|arg| windows[arg.index()] == window);
        let is_work = node.varying && matches!(node.op, Op::Primitive(..));
        let chain = operands.map(|arg| chains[arg.index()]).max().unwrap_or(0) + u32::from(is_work);
        (windows[value.index()], chains[value.index()]) = (window, chain);
        window += u32::from(chain >= LONGEST_CHAIN || graph.is_fixed_effect(value));
    }
    windows
}
