//! Masks as the bits of one scalar, which is how the GPU holds them.
//!
//! A mask is usually best kept as a vector for each slice: comparisons give it and selections take it in that form.
//! But deeply nested branches do far more logic on masks than either, and there one scalar operation beats one for
//! each slice.

use ir::Primitive::{And, Or, Xor};
use ir::{LiftedKernel, Operator, Primitive, Value, Width};
use rustc_hash::FxHashSet;

use super::Lowerer;

/// The masks to hold as scalars: all that control flow depends on, or none.
pub fn choose(kernel: &LiftedKernel, slices: usize) -> FxHashSet<Value> {
    let LiftedKernel { graph, cfg, live, .. } = kernel;
    let is_mask = |value: Value| graph[value].varying && graph[value].width == Width::Bool && !graph.is_constant(value);
    let is_logic = |value: Value| {
        is_mask(value) && matches!(graph[value].op, Operator::Phi(_) | Operator::Primitive(And | Or | Xor, _))
    };
    let is_test = |value: Value| matches!(graph[value].op, Operator::Any | Operator::Ballot);
    let mut pending: Vec<Value> = live.iter().copied().filter(|&value| is_test(value)).collect();
    let (mut packed, mut leaves) = (FxHashSet::from_iter(pending.iter().copied()), FxHashSet::default());
    while let Some(value) = pending.pop() {
        for &operand in graph[value].args.iter().filter(|&&operand| is_mask(operand)) {
            if !is_logic(operand) {
                leaves.insert(operand);
            } else if packed.insert(operand) {
                pending.push(operand);
            }
        }
    }
    // Masks that only collect what branches decided belong with them.
    for &value in live.iter().chain(live) {
        if is_logic(value)
            && graph[value].args.iter().all(|arg| packed.contains(arg) || !is_mask(*arg) || is_logic(*arg))
            && graph[value].args.iter().any(|arg| packed.contains(arg) && is_mask(*arg))
        {
            packed.insert(value);
        }
    }
    let users = live.iter().filter(|value| !packed.contains(value));
    let unpacked: FxHashSet<Value> = users
        .flat_map(|&user| &graph[user].args)
        .copied()
        .filter(|arg| packed.contains(arg) && is_mask(*arg))
        .collect();

    let (earliest, depths) = (cfg.earliest_blocks(graph, live), cfg.loop_depths(graph));
    let weight = |values: &FxHashSet<Value>| {
        values.iter().map(|value| 8f64.powi(depths[earliest[value.index()].index()].min(4) as i32)).sum::<f64>()
    };
    let slices = slices as f64;
    let as_scalars = weight(&packed) + 2.5 * slices * (weight(&leaves) + weight(&unpacked));
    if as_scalars < slices * weight(&packed) { packed } else { FxHashSet::default() }
}

impl Lowerer<'_> {
    /// One of the kernel's masks as a scalar.
    pub(super) fn packed(&mut self, mask: Value) -> Value {
        if let Some(&known) = self.packed_masks.get(&mask) {
            return known;
        }
        let node = &self.kernel.graph[mask];
        let bits = match node.op {
            Operator::LaneBit => self.scalar(node.args[0]),
            Operator::Primitive(primitive, _) if self.to_pack.contains(&mask) => {
                let args = [0, 1].map(|index| self.packed(node.args[index]));
                self.stand_at(mask, self.slice_count - 1);
                self.g.apply(primitive, self.kernel.graph.mask_width(), &args)
            }
            _ => {
                let slices = self.slices(mask);
                self.stand_at(mask, self.slice_count - 1);
                self.ballot(&slices)
            }
        };
        self.packed_masks.insert(mask, bits);
        bits
    }

    /// One slice of a scalar mask.
    pub(super) fn unpack(&mut self, mask: Value, slice: usize) -> Value {
        let first_lane = slice * self.g.lanes;
        let word = match self.g[mask].width {
            Width::W64 => self.g.unary(if first_lane < 32 { Primitive::Low } else { Primitive::High }, mask),
            _ => mask,
        };
        let own_bits = self.g.table(Width::W32, |lane| 1 << ((first_lane + lane) % 32));
        let set_bits = self.g.and(word, own_bits);
        self.g.equal(set_bits, own_bits)
    }
}
