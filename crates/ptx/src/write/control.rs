//! Blocks, and the edges between them.

use ir::{Block, Effect, Operator, Value, Width};

use super::{PtxOperand, Writer, emit};
use crate::analysis::Known;

/// The most arithmetic in a block that is copied onto an edge, and the most blocks.
const MOST_COPIED: usize = 16;
const LONGEST_SHORTCUT: usize = 16;

impl Writer<'_> {
    pub(super) fn blocks(&mut self) {
        let starts = self.truths().at_starts();
        for &block in &self.kernel.cfg.order {
            if self.is_junction(block) {
                self.repeated.extend(&self.plan.schedule[block.index()]);
            }
        }
        for &block in &self.kernel.cfg.order {
            if let Some(known) = &starts[block.index()] {
                self.place_label(block);
                self.block(block, known.clone(), &starts);
            }
        }
    }

    /// Compilers send both sides of an `if` and every way out of a loop through blocks that only sort them again.
    /// Such a block may be written once for each way in, since it has no access and needs no other thread.
    fn is_junction(&self, block: Block) -> bool {
        let (predecessors, values) = (&self.graph[block].predecessors, &self.plan.schedule[block.index()]);
        let is_light = |&value: &Value| {
            matches!(self.graph[value].op, Operator::Phi(_) | Operator::Primitive(..) | Operator::Field(_))
                || self.kernel.effect(value) == Some(&Effect::AnyActive)
        };
        let is_arithmetic = |value: &&Value| {
            matches!(self.graph[**value].op, Operator::Primitive(..)) && self.graph[**value].width != Width::Bool
        };
        self.plan.divergence.at(block)
            && predecessors.len() > 1
            && !predecessors.iter().any(|&from| self.kernel.cfg.is_back_edge(from, block))
            && values.iter().filter(is_arithmetic).count() <= MOST_COPIED
            && values.iter().all(is_light)
    }

    /// Whether junctions lead from here to a branch that what is known decides, and that otherwise is open.
    fn is_shortcut(&self, mut block: Block, mut known: Known, starts: &[Option<Known>]) -> bool {
        for _ in 0..LONGEST_SHORTCUT {
            let mut exits = self.truths().exits(block, &known);
            // A second way back to the top of a loop would keep threads from joining up again there.
            let only = exits.pop().filter(|&(next, _)| exits.is_empty() && !self.kernel.cfg.is_back_edge(block, next));
            let Some((next, on_edge)) = only.filter(|_| self.is_junction(block)) else { return false };
            if starts[block.index()].as_ref().is_some_and(|usual| self.truths().exits(block, usual).len() > 1) {
                return true;
            }
            (block, known) = (next, self.truths().across(block, next, on_edge));
        }
        false
    }

    fn block(&mut self, block: Block, known: Known, starts: &[Option<Known>]) {
        self.known = known;
        self.plan.schedule[block.index()].iter().for_each(|&value| self.value(value));
        let mut exits = self.truths().exits(block, &self.known);
        let Some(last) = exits.pop() else { return emit!(self, "exit") };
        let Some((first, condition)) = exits.pop().zip(self.graph[block].terminator.operand()) else {
            return self.edge(block, last, starts);
        };
        let (mut condition, taken) = (self.operand(condition, 0), self.new_label());
        if !self.plan.divergence.at(block) && self.plan.links.as_ref().is_some_and(|links| links.must_agree_at(block)) {
            condition = self.in_any_thread(condition);
        }
        emit!(self, "@{condition} bra{} {taken}", if self.plan.divergence.at(block) { "" } else { ".uni" });
        self.edge(block, last, starts);
        self.place_label(taken);
        self.edge(block, first, starts);
    }

    fn edge(&mut self, from: Block, (to, known): (Block, Known), starts: &[Option<Known>]) {
        self.known = known;
        let edge = self.graph.edge(from, to);
        for &phi in
            self.plan.schedule[to.index()].iter().take_while(|&&value| self.graph[value].op == Operator::Phi(to))
        {
            for slot in self.slots(phi) {
                let (register, value) = (self.incoming(phi, slot), self.operand(self.graph[phi].args[edge], slot));
                self.assign(register, value);
            }
        }
        let known = self.truths().across(from, to, std::mem::take(&mut self.known));
        if self.is_junction(to) && self.is_shortcut(to, known.clone(), starts) {
            return self.block(to, known, starts);
        }
        emit!(self, "bra {to}");
    }

    pub(super) fn incoming(&mut self, phi: Value, slot: usize) -> PtxOperand {
        let known = self.incoming.get(&(phi, slot)).copied();
        let register = known.unwrap_or_else(|| self.new_register(self.graph[phi].width));
        self.incoming.insert((phi, slot), register);
        register
    }

    /// Writes what runs only if `condition` holds.
    pub(super) fn when(&mut self, condition: PtxOperand, body: impl FnOnce(&mut Self)) {
        if condition == PtxOperand::TRUE {
            return body(self);
        }
        let after = self.new_label();
        emit!(self, "@!{condition} bra {after}");
        body(self);
        self.place_label(after);
    }
}
