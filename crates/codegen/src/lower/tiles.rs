//! Sums of products, reordered for a CPU's few registers.
//!
//! A matrix kernel keeps dozens of sums in each lane and adds one product to each in turn. Here that would load and
//! store a sum for every product, so a few sums at a time take all their products instead. Each sum still
//! takes its own products in their order, and no effect moves, so results are the same.

use ir::Primitive::FloatMulAdd;
use ir::{Effect, LiftedKernel, Value};
use rustc_hash::FxHashMap;

/// Enough to hide the latency of a multiply-add, with registers to spare for the factors.
const SUMS_PER_TILE: usize = 8;
const LEAST_PRODUCTS: usize = 3;

/// Each multiply-add is the addend of the next.
type Chain = Vec<Value>;

pub struct Tile {
    /// Where its last multiply-add was.
    pub position: u32,
    pub chains: Vec<Chain>,
}

pub fn find(kernel: &LiftedKernel) -> Vec<Tile> {
    let position = |value: &Value| kernel.graph[*value].place.position;
    let (start, end) = (|chain: &Chain| position(&chain[0]), |chain: &Chain| position(&chain[chain.len() - 1]));
    let mut chains = chains(kernel);
    chains.sort_by_key(end);
    let mut tiles = Vec::new();
    let mut rest = &chains[..];
    while let Some(first) = rest.first() {
        let together;
        (together, rest) = rest.split_at(rest.iter().take_while(|chain| start(chain) <= end(first)).count().max(1));
        if together.len() >= SUMS_PER_TILE {
            let tile = |chains: &[Chain]| Tile { position: end(&chains[chains.len() - 1]), chains: chains.to_vec() };
            tiles.extend(together.chunks(SUMS_PER_TILE).map(tile));
        }
    }
    tiles
}

/// None crosses a barrier, where its factors would have to be kept instead of its sum.
fn chains(kernel: &LiftedKernel) -> Vec<Chain> {
    let LiftedKernel { graph, cfg, live, .. } = kernel;
    let mut uses = vec![0u32; graph.value_count()];
    live.iter().flat_map(|&user| &graph[user].args).for_each(|arg| uses[arg.index()] += 1);
    let pauses = live.iter().filter(|&&value| matches!(kernel.effect(value), Some(Effect::Pause(_))));
    let mut borders: Vec<u32> = pauses.map(|&pause| graph[pause].place.position).collect();
    let is_loop = |&&block: &&ir::Block| graph[block].predecessors.iter().any(|&from| cfg.is_back_edge(from, block));
    borders.extend(cfg.order.iter().filter(is_loop).map(|&header| graph[header].position));
    borders.sort_unstable();
    let stretch = |value: Value| borders.partition_point(|&border| border <= graph[value].place.position);

    let mut by_last = FxHashMap::<Value, Chain>::default();
    for &value in live.iter().filter(|&&value| graph[value].varying) {
        if let Some([_, _, addend]) = graph.made_by(FloatMulAdd, value) {
            let continues = uses[addend.index()] == 1 && stretch(addend) == stretch(value);
            let mut chain = continues.then(|| by_last.remove(&addend)).flatten().unwrap_or_default();
            chain.push(value);
            by_last.insert(value, chain);
        }
    }
    by_last.into_values().filter(|chain| chain.len() >= LEAST_PRODUCTS).collect()
}
