//! An unoptimised build keeps every value on the stack, even EXEC and the addresses of its variables. A load from a
//! slot whose contents are known becomes those contents.
//!
//! ```text
//! Store(Scratch, 4) %mask, 0x10, %x
//! %y = Load(Scratch, 4) %fewer, 0x10  =>  %y = %x     ; %fewer is within %mask
//! ```
//!
//! That is sound since only its own wave reaches a stack. All is forgotten at whatever may write to an unknown slot, and at
//! the top of a loop. The stores stay, so memory is right for the other loads, unless nothing can read them.

use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Space;

use super::masks::Masks;
use super::memory::resolve_flat;
use super::sets::Set;
use crate::{AccessOperands, Block, Effect, Graph, LiftedKernel, MemoryAccess, Operator, Ordering, Value, Width};

/// What one round reveals, such as where a pointer leads or which way a branch goes, helps the next.
const MOST_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    /// The lanes for which `value` is what the slot holds.
    lanes: Set,
    value: Value,
}

/// By the offsets of their dwords.
type Slots = FxHashMap<u64, Contents>;

struct Round<'a> {
    kernel: &'a mut LiftedKernel,
    masks: Masks,
    slots: Slots,
    /// The stores of one dword that nothing can have read yet, with their lanes.
    unread: FxHashMap<u64, (Value, Set)>,
    dead_stores: FxHashSet<Value>,
    /// The dwords of each load that is no longer needed.
    forwarded: FxHashMap<Value, Vec<Value>>,
}

pub fn forward(kernel: &mut LiftedKernel) {
    for _ in 0..MOST_ROUNDS {
        if !kernel.live.iter().any(|&effect| slots_of(kernel, effect).is_some()) {
            return;
        }
        let masks = Masks::find(kernel);
        let (slots, unread, dead_stores, forwarded) = Default::default();
        if !(Round { kernel, masks, slots, unread, dead_stores, forwarded }).run() {
            return;
        }
        kernel.tidy();
        resolve_flat(kernel);
        kernel.tidy();
    }
}

/// The dwords of an access that lies at one known place within the stack.
fn slots_of(kernel: &LiftedKernel, effect: Value) -> Option<impl Iterator<Item = u64> + use<>> {
    let (Effect::Load(MemoryAccess { space: Space::Scratch, bytes, .. })
    | Effect::Store(MemoryAccess { space: Space::Scratch, bytes, .. })) = *kernel.effect(effect)?
    else {
        return None;
    };
    let (graph, bytes) = (&kernel.graph, u64::from(bytes));
    let AccessOperands { address, in_range, .. } = graph.access_operands(effect);
    let start = graph.constant_of(address).filter(|start| start.is_multiple_of(bytes.min(4)))?;
    let fits = graph.constant_of(in_range)? >= bytes && start + bytes <= kernel.shape.scratch_bytes.into();
    fits.then(|| (start & !3..start + bytes).step_by(4))
}

impl Round<'_> {
    /// Returns whether a load was forwarded.
    fn run(mut self) -> bool {
        let (order, mut at_end) = (self.kernel.cfg.order.clone(), FxHashMap::<(Block, Block), Slots>::default());
        for (index, &block) in order.iter().enumerate() {
            let from = self.kernel.graph[block].predecessors.clone();
            let incoming: Vec<Option<Slots>> = from.iter().map(|&from| at_end.remove(&(from, block))).collect();
            self.slots = match incoming.into_iter().collect::<Option<Vec<Slots>>>() {
                _ if block == Block::ENTRY => self.at_entry(),
                Some(incoming) => merge(&mut self.kernel.graph, block, incoming),
                None => Slots::default(),
            };
            let follows_on =
                |&from: &Block| order[index - 1] == from && self.kernel.graph[from].terminator.successors() == [block];
            if from.len() != 1 || !follows_on(&from[0]) {
                self.unread.clear();
            }
            self.kernel.graph[block].effects.clone().into_iter().for_each(|effect| self.visit(effect));
            for &successor in self.kernel.graph[block].terminator.successors() {
                at_end.insert((block, successor), self.slots.clone());
            }
        }
        let LiftedKernel { graph, live, .. } = self.kernel;
        order.iter().for_each(|&block| graph[block].effects.retain(|effect| !self.dead_stores.contains(effect)));
        for &field in live.iter() {
            let Operator::Field(offset) = graph[field].op else { continue };
            let Some(dwords) = self.forwarded.get(&graph[field].args[0]) else { continue };
            let dwords = &dwords[offset as usize / 4..];
            graph.place = graph[field].place;
            let value = if graph[field].width == Width::W64 { graph.pack(dwords[0], dwords[1]) } else { dwords[0] };
            graph.replace(field, value);
        }
        !self.forwarded.is_empty()
    }

    /// What a new wave finds on its stack is unspecified, as it is in its registers.
    fn at_entry(&mut self) -> Slots {
        let kernel = &mut *self.kernel;
        let contents = Contents { lanes: Set::ALL, value: kernel.graph.undefined(Width::W32) };
        let slots = kernel.live.iter().filter(|_| kernel.starts_waves).filter_map(|&effect| slots_of(kernel, effect));
        slots.flatten().map(|slot| (slot, contents)).collect()
    }

    fn visit(&mut self, effect: Value) {
        let may_be_stack = |access: &MemoryAccess| matches!(access.space, Space::Scratch | Space::Flat);
        match (self.kernel.effect(effect), slots_of(self.kernel, effect)) {
            (Some(&Effect::Load(access)), Some(slots)) => self.load(effect, access.bytes, slots.collect()),
            (Some(&Effect::Store(access)), Some(slots)) => self.store(effect, access.bytes, slots),
            (Some(Effect::Load(access)), _) if may_be_stack(access) => self.unread.clear(),
            (Some(Effect::Load(access) | Effect::Store(access) | Effect::Atomic(access, _)), _)
                if !may_be_stack(access) => {}
            (Some(Effect::LoadScalars(_) | Effect::Fence | Effect::Pause(_) | Effect::Cut | Effect::Count(_)), _) => {}
            (Some(Effect::End), _) => self.dead_stores.extend(self.unread.drain().map(|(_, (store, _))| store)),
            _ => {
                self.slots.clear();
                self.unread.clear();
            }
        }
    }

    fn load(&mut self, load: Value, bytes: u8, slots: Vec<u64>) {
        let graph = &mut self.kernel.graph;
        let mask = graph.access_operands(load).mask;
        let lanes = self.masks.of(graph, mask);
        graph.place = graph[load].place;
        let dword = |slot: &u64| {
            let contents =
                self.slots.get(slot).filter(|it| bytes >= 4 && self.masks.sets.is_within(lanes, it.lanes))?;
            let mut value = contents.value;
            while graph[value].op == Operator::Blend && {
                let written = self.masks.of(graph, graph[value].args[0]);
                self.masks.sets.is_within(lanes, written)
            } {
                value = graph[value].args[1];
            }
            Some(graph.active(value, mask))
        };
        match slots.iter().map(dword).collect() {
            Some(dwords) => {
                self.forwarded.insert(load, dwords);
                if let Operator::Effect { ordering, .. } = &mut graph[load].op {
                    *ordering = Ordering::Read;
                }
            }
            None => slots.iter().for_each(|slot| _ = self.unread.remove(slot)),
        }
    }

    fn store(&mut self, store: Value, bytes: u8, slots: impl Iterator<Item = u64>) {
        let graph = &mut self.kernel.graph;
        let AccessOperands { mask, data, .. } = graph.access_operands(store);
        let (data, lanes) = (data.to_vec(), self.masks.of(graph, mask));
        if lanes == Set::NONE {
            self.dead_stores.insert(store);
            return;
        }
        graph.place = graph[store].place;
        for (slot, new) in slots.zip(data) {
            let (old, earlier) = (self.slots.remove(&slot), self.unread.remove(&slot));
            if bytes < 4 {
                continue;
            }
            self.dead_stores.extend(earlier.filter(|it| self.masks.sets.is_within(it.1, lanes)).map(|it| it.0));
            if bytes == 4 {
                self.unread.insert(slot, (store, lanes));
            }
            let contents = match old {
                Some(old) => {
                    Contents { lanes: self.masks.sets.or(old.lanes, lanes), value: graph.blend(mask, new, old.value) }
                }
                None => Contents { lanes, value: new },
            };
            self.slots.insert(slot, contents);
        }
    }
}

/// Keeps the slots that are known for the same lanes on every edge.
fn merge(graph: &mut Graph, block: Block, mut incoming: Vec<Slots>) -> Slots {
    if incoming.len() == 1 {
        return incoming.remove(0);
    }
    let mut slots: Vec<(u64, Contents)> = incoming[0].iter().map(|(&slot, &contents)| (slot, contents)).collect();
    slots.sort_unstable_by_key(|&(slot, _)| slot);
    let merged = |(slot, first): (u64, Contents)| {
        let values = incoming.iter().map(|edge| Some(edge.get(&slot).filter(|it| it.lanes == first.lanes)?.value));
        let values: Vec<Value> = values.collect::<Option<_>>()?;
        if values.iter().all(|&value| value == first.value) {
            return Some((slot, first));
        }
        let phi = graph.phi(block, Width::W32, true);
        (graph[phi].args, graph[phi].place.position) = (values.into(), graph[block].position);
        Some((slot, Contents { value: phi, ..first }))
    };
    slots.into_iter().filter_map(merged).collect()
}
