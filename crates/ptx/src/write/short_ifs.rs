//! A [`ShortIf`] is written without branches. Each of its blocks has a predicate, under which it loads and sets phis.

use ir::Block;
use ir::Width::Bool;
use rustc_hash::FxHashMap;

use super::{PtxOperand, Writer, emit};
use crate::analysis::{Known, ShortIf};

/// The threads that come to a block or take an edge.
#[derive(Clone)]
struct Way {
    is_taken: PtxOperand,
    /// The blocks whose branches have narrowed it down, the innermost last, each with the way to that block.
    forks: Vec<(Block, PtxOperand)>,
}

impl Writer<'_> {
    /// Follows the values of `head`.
    pub(super) fn short_if(&mut self, head: Block, ShortIf { body, join }: &ShortIf, starts: &[Option<Known>]) {
        let mut ways = FxHashMap::default();
        self.leave(head, Way { is_taken: PtxOperand::TRUE, forks: Vec::new() }, &mut ways);
        for &block in body {
            let (Some(way), Some(known)) = (ways.remove(&block), &starts[block.index()]) else { continue };
            (self.is_reached, self.known) = (way.is_taken, known.clone());
            self.plan.schedule[block.index()].iter().for_each(|&value| self.value(value));
            self.leave(block, way, &mut ways);
        }
        self.is_reached = PtxOperand::TRUE;
        self.make_up_meetings(head, *join);
        emit!(self, "bra {}", self.label(head, *join));
    }

    fn leave(&mut self, block: Block, mut own: Way, ways: &mut FxHashMap<Block, Way>) {
        let (exits, mut conditions) = (self.truths().exits(block, &self.known), [PtxOperand::TRUE; 2]);
        if let (Some(test), 2) = (self.graph[block].terminator.operand(), exits.len()) {
            let holds = self.operand(test, 0);
            conditions = [holds, self.compute(Bool, "not.pred", &[holds])];
            own.forks.push((block, own.is_taken));
        }
        for ((to, known), condition) in exits.into_iter().zip(conditions) {
            let mut way = Way { is_taken: self.both(own.is_taken, condition), forks: own.forks.clone() };
            // Whatever the first edge sets in a thread that does not take it, a later one replaces or nothing reads.
            self.pass_phis_if(if ways.contains_key(&to) { way.is_taken } else { PtxOperand::TRUE }, block, to, known);
            if let Some(earlier) = ways.remove(&to) {
                way = match way.forks.pop().filter(|fork| earlier.forks.last() == Some(fork)) {
                    // These are the two sides of one branch.
                    Some((_, is_taken)) => Way { is_taken, forks: way.forks },
                    None => Way {
                        is_taken: self.compute(Bool, "or.pred", &[earlier.is_taken, way.is_taken]),
                        forks: vec![],
                    },
                };
            }
            ways.insert(to, way);
        }
    }
}
