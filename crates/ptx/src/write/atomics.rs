//! Atomics: PTX's own where it has them, and otherwise the instruction's meaning inside a compare-and-swap loop.

use ir::Width::{self, Bool, W32, W64};
use ir::{Facts, Graph, MemoryAccess, Op, Recorded, Value};
use rustc_hash::FxHashMap;
use semantics::{Atomic, AtomicKind, Space};

use super::memory::Target;
use super::{Operand, Writer, emit};

fn instruction(atomic: Atomic) -> Option<String> {
    use AtomicKind::*;
    let name = match atomic.kind {
        HalvesAdd => return Some("add.noftz.f16x2".into()),
        Swap => "exch.b",
        CompareSwap => "cas.b",
        Add | Sub => "add.u",
        And => "and.b",
        Or => "or.b",
        Xor => "xor.b",
        Min => "min.u",
        Max => "max.u",
        MinSigned => "min.s",
        MaxSigned => "max.s",
        Increment if atomic.bytes == 4 => "inc.u",
        Decrement if atomic.bytes == 4 => "dec.u",
        FloatAdd => "add.f",
        _ => return None,
    };
    Some(format!("{name}{}", 8 * atomic.bytes))
}

impl Writer<'_> {
    pub(super) fn atomic(&mut self, effect: Value, access: MemoryAccess, atomic: Atomic, slot: usize) -> Vec<Operand> {
        let width = if access.bytes == 8 { W64 } else { W32 };
        let [first, second] = [3, 5].map(|arg| {
            let [low, high] = [arg, arg + 1].map(|arg| self.operand(self.graph[effect].args[arg], slot));
            if width == W64 { self.pack(low, high) } else { self.in_register(low) }
        });
        let target = self.target(effect, access, slot);
        let (applies, old) = (self.reaches(target, access.bytes.into()), self.in_register(Operand::Constant(width, 0)));
        let operands = match atomic.kind {
            AtomicKind::CompareSwap => vec![second, first],
            AtomicKind::Sub => vec![self.compute(width, format_args!("neg.s{}", width.bits()), &[first])],
            _ => vec![first],
        };
        let Target { space, base, offset, .. } = target;
        // In shared memory the card's own sums keep denormals.
        match instruction(atomic).filter(|_| access.space != Space::Lds || !atomic.flushes_denormals()) {
            Some(name) => {
                emit!(
                    self,
                    "{}atom{space}.{name} {old}, [{base}+{offset}], {}",
                    applies.guard(),
                    super::operand::list(&operands)
                );
            }
            None => self.when(applies, |this| this.swap_until_done(target, atomic, old, [first, second])),
        }
        if width == W64 { self.split(old).into() } else { vec![old] }
    }

    fn swap_until_done(&mut self, target: Target, atomic: Atomic, old: Operand, [first, second]: [Operand; 2]) {
        let (Target { space, base, offset, .. }, width, again) = (target, old.width(), self.new_label());
        emit!(self, "ld.volatile{space}.b{} {old}, [{base}+{offset}]", width.bits());
        self.place_label(&again);
        let expected = self.compute(width, format_args!("mov.b{}", width.bits()), &[old]);
        let new = self.update(atomic, width, [expected, first, second]);
        emit!(self, "atom{space}.cas.b{} {old}, [{base}+{offset}], {expected}, {new}", width.bits());
        let has_changed = self.compute(Bool, format_args!("setp.ne.b{}", width.bits()), &[old, expected]);
        emit!(self, "@{has_changed} bra {again}");
    }

    fn update(&mut self, atomic: Atomic, width: Width, operands: [Operand; 3]) -> Operand {
        let mut graph = Graph::new(1);
        let inputs = [0, 1, 2].map(|number| graph.input(number, width, Facts::at_most(width.ones())));
        let [old, first, second] = inputs.map(Recorded);
        let new = graph.record(|| atomic.update(old, [first, second])).0;
        self.expression(&graph, new, &mut inputs.into_iter().zip(operands).collect())
    }

    fn expression(&mut self, graph: &Graph, value: Value, written: &mut FxHashMap<Value, Operand>) -> Operand {
        let node = &graph[value];
        let operand = match (written.get(&value), &node.op) {
            (Some(&operand), _) => operand,
            (_, &Op::Primitive(primitive, width)) => {
                let operands: Vec<Operand> =
                    node.args.iter().map(|&arg| self.expression(graph, arg, written)).collect();
                self.apply_to_bits(primitive, width, &operands)
            }
            _ => Operand::Constant(node.width, graph.constant_of(value).expect("all else is a constant")),
        };
        written.insert(value, operand);
        operand
    }
}
