//! What a thread knows of its masks from the branches that it has taken. Where threads diverge this is nearly
//! everything, so predicates and selections vanish.

use ir::Primitive::{And, Or, Xor};
use ir::{Block, LiftedKernel, Operator, Terminator, Value, Width};
use rustc_hash::FxHashMap;

use super::Plan;

/// How far logic is followed to its operands.
const DEPTH: u32 = 8;

/// The truth values that are known, in all of the thread's lanes.
pub type Known = FxHashMap<Value, bool>;

#[derive(Clone, Copy)]
pub struct Truths<'a> {
    pub kernel: &'a LiftedKernel,
    pub plan: &'a Plan,
}

impl Truths<'_> {
    /// For each block that can be reached.
    pub fn at_starts(self) -> Vec<Option<Known>> {
        let mut starts = vec![None; self.kernel.graph.block_count()];
        starts[Block::ENTRY.index()] = Some(Known::default());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.kernel.cfg.order {
                let Some(known) = starts[block.index()].clone() else { continue };
                for (next, known) in self.exits(block, &known) {
                    let known = self.across(block, next, known);
                    match &mut starts[next.index()] {
                        Some(old) => old.retain(|&value, &mut truth| {
                            let holds = known.get(&value) == Some(&truth);
                            changed |= !holds;
                            holds
                        }),
                        none => (*none, changed) = (Some(known), true),
                    }
                }
            }
        }
        starts
    }

    /// The blocks that may come next, each with what is known on the way there.
    pub fn exits(self, block: Block, known: &Known) -> Vec<(Block, Known)> {
        let terminator = &self.kernel.graph[block].terminator;
        let &Terminator::Branch(condition, targets) = terminator else {
            return terminator.successors().iter().map(|&next| (next, known.clone())).collect();
        };
        let ways =
            targets.into_iter().zip([true, false]).filter(|&(_, holds)| self.of(condition, known) != Some(!holds));
        let taking = |(next, holds)| {
            let mut known = known.clone();
            self.assume(condition, holds, &mut known, DEPTH);
            (next, known)
        };
        ways.map(taking).collect()
    }

    /// Gives the phis of `to` their values.
    pub fn across(self, from: Block, to: Block, mut known: Known) -> Known {
        let graph = &self.kernel.graph;
        let phis = graph[to].phis.iter().filter(|&&phi| graph[phi].width == Width::Bool);
        let truths: Vec<_> = phis.map(|&phi| (phi, self.of(graph[phi].args[graph.edge(from, to)], &known))).collect();
        // What was known of the block's values came from an earlier round of a loop.
        self.plan.schedule[to.index()].iter().for_each(|value| _ = known.remove(value));
        known.extend(truths.into_iter().filter_map(|(phi, truth)| Some((phi, truth?))));
        known
    }

    pub fn of(self, value: Value, known: &Known) -> Option<bool> {
        self.evaluate(value, known, DEPTH)
    }

    fn evaluate(self, value: Value, known: &Known, depth: u32) -> Option<bool> {
        let node = &self.kernel.graph[value];
        if let Some(truth) = self.kernel.graph.constant_of(value).map(|bit| bit != 0).or(known.get(&value).copied()) {
            return Some(truth);
        }
        let operand = |value| self.evaluate(value, known, depth.checked_sub(1)?);
        match node.op {
            Operator::Primitive(Xor, _) => Some(operand(node.args[0])? != operand(node.args[1])?),
            Operator::Primitive(primitive @ (And | Or), _) => {
                let (decisive, sides) = (Some(primitive == Or), [0, 1].map(|side| operand(node.args[side])));
                if sides.contains(&decisive) { decisive } else { sides[0].and(sides[1]) }
            }
            _ => {
                let (mask, is_own) = self.tested_mask(value)?;
                operand(mask).filter(|&is_set| is_set || is_own)
            }
        }
    }

    fn assume(self, value: Value, holds: bool, known: &mut Known, depth: u32) {
        let (node, Some(depth)) = (&self.kernel.graph[value], depth.checked_sub(1)) else { return };
        if self.kernel.graph.is_constant(value) {
            return;
        }
        if let Operator::Primitive(primitive @ (And | Or | Xor), _) = node.op {
            for (side, other) in [(node.args[0], node.args[1]), (node.args[1], node.args[0])] {
                let implied = match (primitive, self.of(other, known)) {
                    (Xor, other) => other.map(|other| other != holds),
                    (_, other) => (holds == (primitive == And) || other == Some(!holds)).then_some(holds),
                };
                implied.inspect(|&implied| self.assume(side, implied, known, depth));
            }
        } else if let Some((mask, is_own)) = self.tested_mask(value)
            && (!holds || is_own && self.plan.layout.slots() == 1)
        {
            self.assume(mask, holds, known, depth);
        }
        known.insert(value, holds);
    }

    /// If the value says whether a lane is active: the mask, and whether only the thread's own lanes count.
    pub fn tested_mask(self, value: Value) -> Option<(Value, bool)> {
        let graph = &self.kernel.graph;
        let test = &graph[*graph[value].args.first().filter(|_| matches!(graph[value].op, Operator::Field(_)))?];
        let Operator::Effect { block, .. } = test.op else { return None };
        let is_own = self.plan.divergence.at(block);
        Some((test.args[if is_own { test.args.len() - 1 } else { 0 }], is_own))
    }
}
