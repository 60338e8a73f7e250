//! The order in which slices take turns.
//!
//! One slice at a time needs the fewest registers, but a long chain of dependent operations then leaves the CPU
//! nothing else to do. So code is cut into windows that hold no long chain, and each slice runs through a window in turn.

use ir::{LiftedKernel, Operator, Pass, ValuePlace};
use rustc_hash::FxHashMap;

use super::tiles;

/// About what a CPU's scheduler can look past.
const LONGEST_CHAIN: u32 = 12;

/// The place of each of the kernel's values, with its window as the rank.
pub fn find(kernel: &LiftedKernel) -> Vec<ValuePlace> {
    let LiftedKernel { graph, live, .. } = kernel;
    let mut places = vec![ValuePlace::default(); graph.value_count()];
    live.iter().for_each(|&value| places[value.index()].position = graph[value].place.position);
    // Each tile is a window of its own, in which its sums take turns.
    let mut tile_of = FxHashMap::default();
    let tiles = if kernel.runs(Pass::Tiles) { tiles::find(kernel) } else { Vec::new() };
    for (number, tile) in tiles.iter().enumerate() {
        for (&value, steps_left) in tile.chains.iter().flat_map(|chain| chain.iter().rev().zip(0..)) {
            places[value.index()].position = tile.position.saturating_sub(steps_left);
            tile_of.insert(value, (tile.position, number));
        }
    }
    let mut values = live.clone();
    values.sort_by_key(|value| tile_of.get(value).copied().unwrap_or((places[value.index()].position, usize::MAX)));

    let (mut window, mut tile, mut chains) = (1, None, vec![0; graph.value_count()]);
    for value in values {
        let node = &graph[value];
        window += u32::from(std::mem::replace(&mut tile, tile_of.get(&value)) != tile);
        let operands = node.args.iter().filter(|arg| places[arg.index()].rank == window);
        let is_work = node.varying && matches!(node.op, Operator::Primitive(..)) && tile.is_none();
        let chain = operands.map(|arg| chains[arg.index()]).max().unwrap_or(0) + u32::from(is_work);
        (places[value.index()].rank, chains[value.index()]) = (window, chain);
        window += u32::from(chain >= LONGEST_CHAIN && kernel.runs(Pass::Windows) || graph.is_fixed_effect(value));
    }
    places
}
