//! Blocks, and the edges between them.

use ir::Primitive::{And, Equal, Less, LessSigned, Or, Select, Xor};
use ir::{Block, Effect, Operator, Value, Width};
use rustc_hash::FxHashSet;

use super::operand::bits;
use super::{PtxOperand, Writer, emit};
use crate::analysis::Known;

/// The most arithmetic in a block that is copied onto an edge, and the most blocks.
const MOST_COPIED: usize = 16;
const LONGEST_SHORTCUT: usize = 16;
/// A block with more may be a hub.
const MOST_COPYING_EDGES: usize = 8;

impl Writer<'_> {
    pub(super) fn blocks(&mut self) {
        let starts = self.truths().at_starts();
        for &block in &self.kernel.cfg.order {
            if self.is_junction(block) {
                self.repeated.extend(&self.plan.schedule[block.index()]);
            }
        }
        for &block in &self.kernel.cfg.order {
            if let Some(known) = starts[block.index()].as_ref().filter(|_| !self.plan.short_ifs.contains(block)) {
                self.place_label(block);
                self.plan.counted_loops.get(&block).inspect(|counted| self.unroll(counted, &starts));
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

    /// Each level of nested `if`s ends in such a junction. Going straight through them, threads join up once and not at each.
    fn only_passes_on(&self, junction: Block) -> bool {
        let is_choice =
            |&value: &Value| matches!(self.graph[value].op, Operator::Phi(_) | Operator::Primitive(Select, _));
        let &[next] = self.graph[junction].terminator.successors() else { return false };
        !self.kernel.cfg.is_back_edge(junction, next)
            && self.graph[next].predecessors.len() > 1
            && self.plan.schedule[junction.index()].iter().all(is_choice)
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

    pub(super) fn block(&mut self, block: Block, known: Known, starts: &[Option<Known>]) {
        self.known = known;
        self.at_hand.clear();
        self.plan.schedule[block.index()].iter().for_each(|&value| self.value(value));
        let mut exits = self.truths().exits(block, &self.known);
        if let Some(short_if) = self.plan.short_ifs.at(block)
            && exits.iter().any(|&(to, _)| to != short_if.join)
        {
            return self.short_if(block, short_if, starts);
        }
        // An unrolled round is sure to be followed by another.
        let mut successors = self.graph[block].terminator.successors().iter().filter(|_| self.round.is_some());
        if let Some(&top) = successors.find(|&&to| self.kernel.cfg.is_back_edge(block, to)) {
            exits = vec![(top, self.known.clone())];
        }
        let Some(last) = exits.pop() else { return emit!(self, "exit") };
        let Some((first, test)) = exits.pop().zip(self.graph[block].terminator.operand()) else {
            return self.edge(block, last, starts);
        };
        let mut condition = self.operand(test, 0);
        let must_agree =
            !self.plan.divergence.at(block) && self.plan.links.as_ref().is_some_and(|links| links.must_agree_at(block));
        if must_agree {
            condition = self.in_any_thread(condition);
        }
        // NVIDIA's compiler unrolls a loop only if one plain branch leads straight back to its top.
        let goes_back = |(to, _): &(Block, Known)| self.kernel.cfg.is_back_edge(block, *to);
        // It sees that the threads which stay can meet for nothing only if the others leave by the branch.
        let meets = |top: Block| {
            let body = self.kernel.cfg.loop_body(self.graph, top);
            body.iter().flat_map(|&it| &self.graph[it].effects).any(|&effect| self.plan.meetings.before(effect))
        };
        if [&first, &last].into_iter().any(|exit| goes_back(exit) && !(self.plan.divergence.at(block) && meets(exit.0)))
        {
            let (holds, (top, known), out) = if goes_back(&first) { (true, first, last) } else { (false, last, first) };
            let comparison = (!must_agree).then(|| self.comparison(test, holds)).flatten();
            let guard = comparison.map_or(format!("{}{condition}", if holds { "" } else { "!" }), |it| it.to_string());
            let is_innermost = self.kernel.cfg.loop_body(self.graph, top)[1..].iter().all(|&inner| {
                !self.graph[inner].predecessors.iter().any(|&from| self.kernel.cfg.is_back_edge(from, inner))
            });
            let is_uniform = !self.plan.divergence.at(block) && !is_innermost;
            self.pass_phis(block, top, known);
            emit!(self, "@{guard} bra{} {}", if is_uniform { ".uni" } else { "" }, self.label(block, top));
            return self.edge(block, out, starts);
        }
        let taken = self.new_label();
        emit!(self, "@{condition} bra{} {taken}", if self.plan.divergence.at(block) { "" } else { ".uni" });
        self.edge(block, last, starts);
        self.place_label(taken);
        self.at_hand.clear();
        self.edge(block, first, starts);
    }

    /// Whether the test comes out as `holds`, as one comparison of integers if that is all that it is to this thread.
    /// NVIDIA's compiler counts the rounds of a loop by no other form.
    fn comparison(&mut self, test: Value, holds: bool) -> Option<PtxOperand> {
        let node = &self.graph[test];
        let (names, width) = match node.op {
            Operator::Primitive(primitive @ (And | Or | Xor), Width::Bool) => {
                let known = |side: usize| Some((node.args[1 - side], self.truths().of(node.args[side], &self.known)?));
                let (open, truth) =
                    known(0).or(known(1)).filter(|&(_, truth)| primitive == Xor || truth == (primitive == And))?;
                return self.comparison(open, holds != (primitive == Xor && truth));
            }
            Operator::Primitive(Equal, width @ (Width::W32 | Width::W64)) => (["ne.s", "eq.s"], width),
            Operator::Primitive(Less, width) => (["ge.u", "lt.u"], width),
            Operator::Primitive(LessSigned, width) => (["ge.s", "lt.s"], width),
            _ => {
                let (mask, _) =
                    self.truths().tested_mask(test).filter(|&(_, is_own)| is_own && self.layout.slots() == 1)?;
                return self.comparison(mask, holds);
            }
        };
        let operands = [0, 1].map(|index| self.operand(node.args[index], 0));
        Some(self.compute(Width::Bool, format_args!("setp.{}{}", names[usize::from(holds)], width.bits()), &operands))
    }

    /// The phis of a block with many ways in, such as a dispatcher, keep their values in the registers that the edges set.
    /// Then a value that comes round unchanged is never copied. No edge may be left after it has set them.
    pub(super) fn is_hub(&self, block: Block) -> bool {
        let predecessors = &self.graph[block].predecessors;
        let only_jumps = |&from: &Block| self.graph[from].terminator.successors().len() == 1;
        predecessors.len() > MOST_COPYING_EDGES && predecessors.iter().all(only_jumps) && !self.is_junction(block)
    }

    /// Except at a hub, it does no harm to do this and then take another edge, since only the start of `to` reads these registers.
    fn pass_phis(&mut self, from: Block, to: Block, known: Known) {
        self.pass_phis_if(PtxOperand::TRUE, from, to, known);
    }

    pub(super) fn pass_phis_if(&mut self, is_taken: PtxOperand, from: Block, to: Block, known: Known) {
        self.known = known;
        let (edge, is_hub, mut moves) = (self.graph.edge(from, to), self.is_hub(to), Vec::new());
        for &phi in
            self.plan.schedule[to.index()].iter().take_while(|&&value| self.graph[value].op == Operator::Phi(to))
        {
            for slot in self.slots(phi) {
                let (register, value) = (self.incoming(phi, slot), self.operand(self.graph[phi].args[edge], slot));
                moves.extend((register != value).then_some((register, value)));
            }
        }
        // At a hub, one phi may take the old value of another.
        let changed: FxHashSet<PtxOperand> = moves.iter().map(|&(register, _)| register).filter(|_| is_hub).collect();
        for (_, value) in moves.iter_mut().filter(|(_, value)| changed.contains(value)) {
            *value = self.copy(*value);
        }
        for (register, value) in moves {
            emit!(self, "{}mov.{} {register}, {value}", is_taken.guard(), bits(register.width()));
        }
    }

    fn edge(&mut self, from: Block, (to, known): (Block, Known), starts: &[Option<Known>]) {
        self.make_up_meetings(from, to);
        self.pass_phis(from, to, known);
        let known = self.truths().across(from, to, std::mem::take(&mut self.known));
        if self.is_junction(to) && (self.only_passes_on(to) || self.is_shortcut(to, known.clone(), starts)) {
            return self.block(to, known, starts);
        }
        emit!(self, "bra {}", self.label(from, to));
    }

    pub(super) fn incoming(&mut self, phi: Value, slot: usize) -> PtxOperand {
        let known = self.incoming.get(&(phi, slot)).copied();
        let register = known.unwrap_or_else(|| self.new_register(self.graph[phi].width));
        self.incoming.insert((phi, slot), register);
        register
    }

    /// See [`crate::analysis::Guarded`].
    pub(super) fn guarded_selection(&mut self, selection: Value, slot: usize) -> PtxOperand {
        let (node, guarded) = (&self.graph[selection], &self.plan.guarded);
        let (result, condition) = (self.new_register(node.width), self.operand(node.args[0], slot));
        let side = |this: &mut Self, operand: usize| {
            for &value in guarded.behind(selection, operand) {
                let computed = this.pure(value, slot);
                this.values.insert((value, slot.min(this.slots(value).end - 1)), computed);
            }
            let value = this.operand(node.args[operand], slot);
            this.assign(result, value);
        };
        let done = self.new_label();
        self.when(condition, |this| {
            side(this, 1);
            emit!(this, "bra {done}");
        });
        let at_hand = self.at_hand.len();
        side(self, 2);
        self.at_hand.truncate(at_hand);
        self.place_label(done);
        result
    }

    /// Writes what runs only if `condition` holds.
    pub(super) fn when(&mut self, condition: PtxOperand, body: impl FnOnce(&mut Self)) {
        if condition == PtxOperand::TRUE {
            return body(self);
        }
        let after = self.new_label();
        emit!(self, "@!{condition} bra {after}");
        let at_hand = self.at_hand.len();
        body(self);
        self.at_hand.truncate(at_hand);
        self.place_label(after);
    }
}
