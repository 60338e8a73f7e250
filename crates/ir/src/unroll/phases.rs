//! What lies between one barrier and the next.

use rustc_hash::FxHashMap;

use super::worklist::Order;
use crate::{Block, Effect, Graph, LiftedKernel, Operator, Terminator};

/// A cut within a loop would need rounds without end.
const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Barrier,
    Cut,
}

/// All that the waves may run in one turn each.
pub struct Round {
    pub starts: Vec<Block>,
    pub order: Order,
}

pub struct Phase {
    /// The first starts at the barrier, and each of the others at the cuts of the one before.
    pub rounds: Vec<Round>,
    /// The starts of the phases that may follow.
    pub next: Vec<Block>,
}

pub struct Phases {
    /// The blocks that end a turn. Each jumps to where the wave resumes.
    pub stops: FxHashMap<Block, Stop>,
    /// By their first blocks.
    pub phases: FxHashMap<Block, Phase>,
    pub order: Order,
}

impl Phases {
    /// Ends a block at each barrier and cut, and takes those effects out.
    pub fn split(kernel: &mut LiftedKernel) -> Option<Self> {
        let mut stops = FxHashMap::default();
        let mut pending = kernel.cfg.order.clone();
        while let Some(block) = pending.pop() {
            let stop = |(index, &effect)| match kernel.effect(effect)? {
                Effect::Pause(_) => Some((index, Stop::Barrier)),
                Effect::Cut => Some((index, Stop::Cut)),
                _ => None,
            };
            if let Some((index, stop)) = kernel.graph[block].effects.iter().enumerate().find_map(stop) {
                stops.insert(block, stop);
                pending.push(split_at(&mut kernel.graph, block, index));
            }
        }
        kernel.tidy();

        let (mut phases, mut pending) = (FxHashMap::default(), vec![Block::ENTRY]);
        while let Some(start) = pending.pop() {
            if let std::collections::hash_map::Entry::Vacant(entry) = phases.entry(start) {
                pending.extend(&entry.insert(Phase::starting_at(&kernel.graph, &stops, start)?).next);
            }
        }
        let order = Order::new(&kernel.graph, &[Block::ENTRY], |start| &phases[&start].next);
        Some(Self { stops, phases, order })
    }
}

impl Phase {
    fn starting_at(graph: &Graph, stops: &FxHashMap<Block, Stop>, start: Block) -> Option<Self> {
        let (mut phase, mut starts) = (Self { rounds: Vec::new(), next: Vec::new() }, vec![start]);
        while !starts.is_empty() {
            let within_turn =
                |block| if stops.contains_key(&block) { &[] } else { graph[block].terminator.successors() };
            let order = Order::new(graph, &starts, within_turn);
            let resumed_after = |kind: Stop| {
                let stopping = order.blocks.iter().filter(move |block| stops.get(block) == Some(&kind));
                stopping.map(|&block| graph[block].terminator.successors()[0])
            };
            phase.next.extend(resumed_after(Stop::Barrier));
            let cuts = resumed_after(Stop::Cut).collect();
            phase.rounds.push(Round { starts: std::mem::replace(&mut starts, cuts), order });
            (phase.rounds.len() <= MOST_ROUNDS).then_some(())?;
        }
        phase.next.sort_unstable();
        phase.next.dedup();
        Some(phase)
    }
}

/// Drops one effect, and moves what follows it to a new block.
fn split_at(graph: &mut Graph, block: Block, index: usize) -> Block {
    let (rest, later) = (graph.new_block(), graph[block].effects.split_off(index + 1));
    let dropped = graph[block].effects.remove(index);
    for &effect in &later {
        if let Operator::Effect { block, .. } = &mut graph[effect].op {
            *block = rest;
        }
    }
    let terminator = std::mem::take(&mut graph[block].terminator);
    for &next in terminator.successors() {
        let edge = graph.edge(block, next);
        graph[next].predecessors[edge] = rest;
    }
    (graph[rest].effects, graph[rest].terminator) = (later, terminator);
    (graph[rest].position, graph[rest].fallback) = (graph[dropped].place.position, graph[block].fallback);
    graph.terminate(block, Terminator::Jump(rest));
    rest
}
