//! Making pauses real. Until now a pause led straight on; here it leaves through the loop over waves and comes back
//! through its dispatch, and the values that live across it go to the wave's frame.

use std::collections::BTreeSet;

use ir::{Block, Cfg, Graph, Operator, Ordering, Schedule, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::abi::LEAST_FRAME_BYTES;
use crate::effect::SliceEffect;
use crate::lifetimes::Lifetimes;
use crate::lower::{Lowered, Suspension};

/// The state and its operand come first.
const HEADER_BYTES: u32 = 8;

/// Returns the size of a frame.
pub fn save_across_pauses(lowered: &mut Lowered, schedule: &mut Schedule) -> u32 {
    let Lowered { graph, effects, driver, .. } = lowered;
    if driver.suspensions.is_empty() {
        return LEAST_FRAME_BYTES;
    }
    let lifetimes = Lifetimes::new(graph);
    for &Suspension { paused, resumed, .. } in &driver.suspensions {
        graph.remove_edge(paused, resumed);
        graph[paused].terminator = Terminator::Jump(driver.next_wave);
        if let Terminator::Switch(_, targets) = &mut graph[driver.dispatch].terminator {
            targets.push(resumed);
            graph[resumed].predecessors.push(driver.dispatch);
        }
    }
    let cfg = Cfg::new(graph);
    let homes =
        cfg.order.iter().flat_map(|&block| schedule[block.index()].iter().map(move |&value| (value, block))).collect();
    let mut frame = Frame { graph, effects, cfg: &cfg, address: driver.frame, homes, restores: FxHashMap::default() };
    for &block in &cfg.order {
        schedule[block.index()] = frame.with_restores(block, schedule);
    }
    let (slots, size) = frame.assign_slots(&lifetimes);
    for &block in &cfg.order {
        schedule[block.index()] = frame.with_saves(block, &schedule[block.index()], &slots);
    }
    // An odd number of cache lines keeps the same slot of every wave out of one cache set.
    size.next_multiple_of(64) | 64
}

struct Frame<'a> {
    graph: &'a mut Graph,
    effects: &'a mut Vec<SliceEffect>,
    cfg: &'a Cfg,
    address: Value,
    homes: FxHashMap<Value, Block>,
    /// The blocks that need each saved value, with the row of `effects` that restores it there.
    restores: FxHashMap<Value, Vec<(Block, usize)>>,
}

/// A block's values as they are rewritten.
struct Listing {
    block: Block,
    values: Vec<Value>,
    restored: FxHashMap<Value, Value>,
}

impl Frame<'_> {
    fn with_restores(&mut self, block: Block, schedule: &Schedule) -> Vec<Value> {
        let mut listing = Listing { block, values: Vec::new(), restored: FxHashMap::default() };
        for &value in &schedule[block.index()] {
            if !self.is_phi(value) {
                for index in 0..self.graph[value].args.len() {
                    self.graph[value].args[index] = self.available(self.graph[value].args[index], &mut listing);
                }
            }
            listing.values.push(value);
        }
        if let Some(operand) = self.graph[block].terminator.operand() {
            let operand = self.available(operand, &mut listing);
            self.graph[block].terminator.set_operand(operand);
        }
        for successor in self.graph[block].terminator.successors().to_vec() {
            let edge = self.graph.edge(block, successor);
            for &phi in &schedule[successor.index()] {
                if !self.is_phi(phi) {
                    break;
                }
                self.graph[phi].args[edge] = self.available(self.graph[phi].args[edge], &mut listing);
            }
        }
        listing.values
    }

    fn is_phi(&self, value: Value) -> bool {
        matches!(self.graph[value].op, Operator::Phi(_))
    }

    /// The value itself, unless a pause can lie between its block and this one.
    fn available(&mut self, value: Value, listing: &mut Listing) -> Value {
        if self.homes.get(&value).is_none_or(|&home| self.cfg.dominates(home, listing.block)) {
            return value;
        }
        if let Some(&restored) = listing.restored.get(&value) {
            return restored;
        }
        self.restores.entry(value).or_default().push((listing.block, self.effects.len()));
        let restored = self.transfer(SliceEffect::Restore { offset: 0 }, listing.block, value, &[self.address]);
        listing.restored.insert(value, restored);
        listing.values.push(restored);
        restored
    }

    /// Values that are never alive together share a slot, which keeps the frames in the CPU's first cache.
    /// Returns each value's offset, and the size of them all.
    fn assign_slots(&mut self, lifetimes: &Lifetimes) -> (FxHashMap<Value, u32>, u32) {
        let span = |(&value, restores): (&Value, &Vec<(Block, usize)>)| {
            (lifetimes.span(self.homes[&value], restores.iter().map(|restore| restore.0)), value)
        };
        let mut spans: Vec<_> = self.restores.iter().map(span).collect();
        spans.sort_unstable();
        // By size, as the last block in which each is taken and its offset.
        let mut taken = FxHashMap::<u32, BTreeSet<(u32, u32)>>::default();
        let (mut slots, mut size) = (FxHashMap::default(), HEADER_BYTES);
        for ((first, last), value) in spans {
            let node = &self.graph[value];
            let bytes = node.width.bits().max(32) / 8 * if node.varying { self.graph.lanes as u32 } else { 1 };
            let alike = taken.entry(bytes).or_default();
            let offset = match alike.first() {
                Some(&(until, offset)) if until < first => {
                    alike.pop_first();
                    offset
                }
                _ => size.next_multiple_of(bytes.min(64)),
            };
            alike.insert((last, offset));
            size = size.max(offset + bytes);
            slots.insert(value, offset);
            self.restores[&value].iter().for_each(|&(_, row)| self.effects[row] = SliceEffect::Restore { offset });
        }
        (slots, size)
    }

    fn with_saves(&mut self, block: Block, values: &[Value], slots: &FxHashMap<Value, u32>) -> Vec<Value> {
        let (phis, rest) = values.split_at(values.iter().take_while(|&&value| self.is_phi(value)).count());
        let mut save = |value: Value| {
            let offset = *slots.get(&value)?;
            Some(self.transfer(SliceEffect::Save { offset }, block, value, &[self.address, value]))
        };
        let mut listing = phis.to_vec();
        listing.extend(phis.iter().filter_map(|&phi| save(phi)));
        for &value in rest {
            listing.push(value);
            listing.extend(save(value));
        }
        listing
    }

    /// An effect with the type of `like`.
    fn transfer(&mut self, effect: SliceEffect, block: Block, like: Value, args: &[Value]) -> Value {
        self.effects.push(effect);
        let op = Operator::Effect { id: self.effects.len() as u32 - 1, block, ordering: Ordering::Fixed };
        self.graph.push(op, args.into(), self.graph[like].width, self.graph[like].varying)
    }
}
