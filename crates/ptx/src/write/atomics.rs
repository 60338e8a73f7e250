//! Atomics: PTX's own where it has them, and otherwise the instruction's meaning inside a compare-and-swap loop.

use ir::Width::{self, Bool, W32, W64};
use ir::{Facts, Graph, MemoryAccess, Operator, Recorded, Value};
use rustc_hash::FxHashMap;
use semantics::{Atomic, AtomicKind};

use super::memory::PtxAddress;
use super::{PtxOperand, Writer, emit};

fn instruction(atomic: Atomic) -> Option<String> {
    use AtomicKind::*;
    let name = match atomic.kind {
        HalvesAdd if !atomic.flushes_denormals() && !atomic.in_lds().flushes_denormals() => {
            return Some("add.noftz.f16x2".into());
        }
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
    /// Most of AMD's GPUs have one instruction for all scopes, so any atomic may be meant for the host or another card.
    fn scope_and_space(&mut self, PtxAddress { space, .. }: PtxAddress) -> String {
        let is_far = space != ".shared";
        self.has_far_atomics |= is_far;
        format!("{}{space}", if is_far && self.has_system_scope { ".sys" } else { "" })
    }

    pub(super) fn atomic(
        &mut self,
        effect: Value,
        access: MemoryAccess,
        atomic: Atomic,
        slot: usize,
    ) -> Vec<PtxOperand> {
        let width = if access.bytes == 8 { W64 } else { W32 };
        let [first, second] = [0, 2].map(|dword| {
            let data = self.graph.access_operands(effect).data;
            let [low, high] = [data[dword], data[dword + 1]].map(|half| self.operand(half, slot));
            if width == W64 { self.pack(low, high) } else { self.in_register(low) }
        });
        let target = self.target(effect, access, slot);
        let (applies, old) =
            (self.reaches(target, access.bytes.into()), self.in_register(PtxOperand::Constant(width, 0)));
        let operands = match atomic.kind {
            AtomicKind::CompareSwap => vec![second, first],
            AtomicKind::Sub => vec![self.compute(width, format_args!("neg.s{}", width.bits()), &[first])],
            _ => vec![first],
        };
        let is_exact = match atomic.kind {
            AtomicKind::FloatAdd if width == W32 => self.is_far_from_denormals(first),
            _ => PtxOperand::TRUE,
        };
        let (PtxAddress { base, offset, .. }, place) = (target, self.scope_and_space(target));
        let mut needs_loop = applies;
        if let Some(name) = instruction(atomic) {
            let guard = self.both(applies, is_exact).guard();
            let operands = super::operand::list(&operands);
            // The driver's assembler has memory send the old value back, even if nothing reads it.
            let is_swap = matches!(atomic.kind, AtomicKind::Swap | AtomicKind::CompareSwap);
            if is_swap || target.space == ".shared" || self.plan.signals.is_used(effect) {
                emit!(self, "{guard}atom{place}.{name} {old}, [{base}+{offset}], {operands}");
            } else {
                emit!(self, "{guard}red{place}.{name} [{base}+{offset}], {operands}");
            }
            needs_loop = if is_exact == PtxOperand::TRUE {
                PtxOperand::FALSE
            } else {
                let is_inexact = self.compute(Bool, "not.pred", &[is_exact]);
                self.both(applies, is_inexact)
            };
        }
        if needs_loop != PtxOperand::FALSE {
            self.when(needs_loop, |this| this.swap_until_done(target, atomic, old, [first, second]));
        }
        if width == W64 { self.split(old).into() } else { vec![old] }
    }

    /// The card's f32 addition has its own rules for flushing denormals. With such an addend they do not matter: a
    /// denormal in memory is rounded away in any case, and no sum is one.
    fn is_far_from_denormals(&mut self, addend: PtxOperand) -> PtxOperand {
        const LEAST: f32 = 1.0 / (1u128 << 100) as f32;
        let size = self.compute(W32, "and.b32", &[addend, (u32::MAX >> 1).into()]);
        self.compute(Bool, "setp.ge.u32", &[size, LEAST.to_bits().into()])
    }

    /// An update that would change nothing is done once the value has been read.
    fn swap_until_done(
        &mut self,
        target: PtxAddress,
        atomic: Atomic,
        old: PtxOperand,
        [first, second]: [PtxOperand; 2],
    ) {
        let (PtxAddress { space, base, offset, .. }, width, again) = (target, old.width(), self.new_label());
        emit!(self, "ld.volatile{space}.b{} {old}, [{base}+{offset}]", width.bits());
        self.place_label(&again);
        let expected = self.compute(width, format_args!("mov.b{}", width.bits()), &[old]);
        let atomic = if space == ".shared" { atomic.in_lds() } else { atomic };
        let mut new = self.update(atomic, width, [expected, first, second]);
        if space.is_empty() && atomic.in_lds() != atomic {
            let near = self.update(atomic.in_lds(), width, [expected, first, second]);
            let is_near = self.compute(Bool, "isspacep.shared", &[base]);
            new = self.select(is_near, near, new);
        }
        let differs = self.compute(Bool, format_args!("setp.ne.b{}", width.bits()), &[new, expected]);
        let place = self.scope_and_space(target);
        emit!(self, "@{differs} atom{place}.cas.b{} {old}, [{base}+{offset}], {expected}, {new}", width.bits());
        let has_changed = self.compute(Bool, format_args!("setp.ne.b{}", width.bits()), &[old, expected]);
        emit!(self, "@{has_changed} bra {again}");
    }

    fn update(&mut self, atomic: Atomic, width: Width, operands: [PtxOperand; 3]) -> PtxOperand {
        let mut graph = Graph::new(1);
        let inputs = [0, 1, 2].map(|number| graph.input(number, width, Facts::at_most(width.ones())));
        let [old, first, second] = inputs.map(Recorded);
        let new = graph.record(|| atomic.update(old, [first, second])).0;
        self.expression(&graph, new, &mut inputs.into_iter().zip(operands).collect())
    }

    fn expression(&mut self, graph: &Graph, value: Value, written: &mut FxHashMap<Value, PtxOperand>) -> PtxOperand {
        let node = &graph[value];
        let operand = match (written.get(&value), &node.op) {
            (Some(&operand), _) => operand,
            (_, &Operator::Primitive(primitive, width)) => {
                let operands: Vec<PtxOperand> =
                    node.args.iter().map(|&arg| self.expression(graph, arg, written)).collect();
                self.apply_to_bits(primitive, width, &operands)
            }
            _ => PtxOperand::Constant(node.width, graph.constant_of(value).expect("all else is a constant")),
        };
        written.insert(value, operand);
        operand
    }
}
