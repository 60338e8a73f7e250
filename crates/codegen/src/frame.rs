//! Making pauses real. Until now a pause led straight on; here it leaves through the loop over waves and comes back
//! through its dispatch, and the values that live across it go to the wave's frame.

use ir::{Block, Cfg, Graph, Op, Ordering, Schedule, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::effect::Effect;
use crate::lower::Lowered;

/// The state and its operand come first.
const HEADER_BYTES: u32 = 8;

/// Returns the size of a frame.
pub fn save_across_pauses(lowered: &mut Lowered, schedule: &mut Schedule) -> u32 {
    let Lowered { graph, effects, driver, .. } = lowered;
    if driver.pauses.is_empty() {
        return 64;
    }
    for &(paused, resumed) in &driver.pauses {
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
    let mut frame = Frame {
        graph,
        effects,
        cfg: &cfg,
        address: driver.frame,
        homes,
        slots: FxHashMap::default(),
        size: HEADER_BYTES,
    };
    for &block in &cfg.order {
        schedule[block.index()] = frame.with_restores(block, schedule);
    }
    for &block in &cfg.order {
        schedule[block.index()] = frame.with_saves(block, &schedule[block.index()]);
    }
    // An odd number of cache lines keeps the same slot of every wave out of one cache set.
    frame.size.next_multiple_of(64) | 64
}

struct Frame<'a> {
    graph: &'a mut Graph,
    effects: &'a mut Vec<Effect>,
    cfg: &'a Cfg,
    address: Value,
    homes: FxHashMap<Value, Block>,
    slots: FxHashMap<Value, u32>,
    size: u32,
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
        matches!(self.graph[value].op, Op::Phi(_))
    }

    /// The value itself, unless a pause can lie between its block and this one.
    fn available(&mut self, value: Value, listing: &mut Listing) -> Value {
        if self.homes.get(&value).is_none_or(|&home| self.cfg.dominates(home, listing.block)) {
            return value;
        }
        if let Some(&restored) = listing.restored.get(&value) {
            return restored;
        }
        let offset = self.slot(value);
        let restored = self.transfer(Effect::Restore { offset }, listing.block, value, &[self.address]);
        listing.restored.insert(value, restored);
        listing.values.push(restored);
        restored
    }

    fn slot(&mut self, value: Value) -> u32 {
        let node = &self.graph[value];
        let bytes = node.width.bits().max(32) / 8 * if node.varying { self.graph.lanes as u32 } else { 1 };
        *self.slots.entry(value).or_insert_with(|| {
            let offset = self.size.next_multiple_of(bytes.min(64));
            self.size = offset + bytes;
            offset
        })
    }

    fn with_saves(&mut self, block: Block, values: &[Value]) -> Vec<Value> {
        let (phis, rest) = values.split_at(values.iter().take_while(|&&value| self.is_phi(value)).count());
        let mut listing = phis.to_vec();
        listing.extend(phis.iter().filter_map(|&phi| self.save(block, phi)));
        for &value in rest {
            listing.push(value);
            listing.extend(self.save(block, value));
        }
        listing
    }

    fn save(&mut self, block: Block, value: Value) -> Option<Value> {
        let offset = *self.slots.get(&value)?;
        Some(self.transfer(Effect::Save { offset }, block, value, &[self.address, value]))
    }

    /// An effect with the type of `like`.
    fn transfer(&mut self, effect: Effect, block: Block, like: Value, args: &[Value]) -> Value {
        self.effects.push(effect);
        let op = Op::Effect { id: self.effects.len() as u32 - 1, block, ordering: Ordering::Fixed };
        self.graph.push(op, args.into(), self.graph[like].width, self.graph[like].varying)
    }
}
