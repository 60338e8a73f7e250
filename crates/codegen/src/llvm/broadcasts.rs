//! Multiply-adds that take one lane of a vector, as a matrix product's do. The vector goes to the stack, since a load
//! broadcasts for nothing. Each use of a lane reads a copy of its own, or LLVM would keep the broadcast in a register.

use ir::{Op, Value};
use rustc_hash::FxHashMap;

use super::Writer;
use super::typed::{Element, Type, Typed};

const SLOT_BYTES: usize = 128;

#[derive(Default)]
pub struct Broadcasts {
    /// How often this block has used each.
    uses: FxHashMap<Value, usize>,
    /// The address of each copy of each vector, in this block.
    slots: FxHashMap<(Value, usize), Typed>,
    /// The most that any block has taken.
    pub stack_bytes: usize,
}

impl Broadcasts {
    pub fn begin_block(&mut self) {
        self.uses.clear();
        self.slots.clear();
    }
}

impl Writer<'_> {
    pub(super) fn broadcast_from_stack(&mut self, value: Value) -> Option<Typed> {
        let g = self.g;
        let read = &g[*g[value].args.first().filter(|_| g[value].op == Op::Splat)?];
        let (Op::ReadLane, &[source, lane]) = (&read.op, &read.args[..]) else { return None };
        let lane = g.constant_of(lane)? as usize % g.lanes;
        let copy = *self.broadcasts.uses.entry(value).and_modify(|uses| *uses += 1).or_default();
        let slot = self.broadcasts.slots.get(&(source, copy)).cloned().unwrap_or_else(|| self.store_copy(source, copy));
        let ty = self.type_of(source).times(0);
        let pointer = self.compute(slot.ty, format_args!("getelementptr {ty}, {slot}, i64 {lane}"));
        let scalar = self.compute(ty, format_args!("load {ty}, {pointer}"));
        Some(self.splat(&scalar))
    }

    fn store_copy(&mut self, source: Value, copy: usize) -> Typed {
        let (offset, vector) = (self.broadcasts.slots.len() * SLOT_BYTES, self.operand(source, true));
        let slot =
            self.compute(Type::scalar(Element::Pointer), format_args!("getelementptr i8, ptr %slots, i64 {offset}"));
        // Or LLVM would turn the loads back into shuffles.
        self.line(format_args!("store volatile {vector}, {slot}, align 64"));
        self.broadcasts.stack_bytes = self.broadcasts.stack_bytes.max(offset + SLOT_BYTES);
        self.broadcasts.slots.insert((source, copy), slot.clone());
        slot
    }
}
