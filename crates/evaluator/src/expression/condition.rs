//! A breakpoint's condition, for a whole wave or block at once. Most launches ask it of every thread.

use device::{Segment, lanes_of};
use symbols::debug_info::{Formula, Source};

use super::{Builtin, Node, Reach, Term};
use crate::{Result, Thread, segment_of};

type Row = [u64; 64];

/// What the coordinates of a block say about whether a condition holds in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockVerdict {
    Never,
    Unknown,
    /// The condition asks for certain blocks, and this is one.
    Chosen,
}

impl Term {
    /// Of the `lanes` of the thread's wave, those for which this [truth](Self::truth) holds.
    pub fn holds_in(&self, lanes: u64, thread: &Thread<'_>) -> Result<u64> {
        let mut row = [0; _];
        match &self.node {
            _ if lanes == 0 => Ok(0),
            _ if self.reach < Reach::Thread => Ok(if self.number_for(thread)? != 0 { lanes } else { 0 }),
            Node::Choice(terms) => {
                let chosen = terms[0].holds_in(lanes, thread)?;
                Ok(terms[1].holds_in(chosen, thread)? | terms[2].holds_in(lanes & !chosen, thread)?)
            }
            _ => {
                self.fill(&mut row, lanes, thread)?;
                Ok(row[..thread.wave.lanes].iter().rev().fold(0, |mask, &number| mask << 1 | u64::from(number != 0))
                    & lanes)
            }
        }
    }

    /// Gives each of `lanes` the term's number. The rest of the row may get any.
    fn fill(&self, row: &mut Row, lanes: u64, thread: &Thread<'_>) -> Result<()> {
        let (count, kind) = (thread.wave.lanes, self.kind());
        match &self.node {
            _ if self.reach < Reach::Thread => row[..count].fill(self.number_for(thread)?),
            Node::Convert(from) => {
                from.fill(row, lanes, thread)?;
                let from = from.kind();
                row[..count].iter_mut().for_each(|number| *number = from.convert(*number, kind));
            }
            Node::Binary(operation, sides) => {
                let (mut right, kind) = ([0; _], sides[0].kind());
                sides[0].fill(row, lanes, thread)?;
                sides[1].fill(&mut right, lanes, thread)?;
                kind.apply_to_rows(*operation, &mut row[..count], &right, lanes)?;
            }
            Node::Builtin(Builtin::ThreadIndex, Some(0))
                if thread.launch.geometry.size_of(thread.block)[1..] == [1, 1] =>
            {
                row[..count]
                    .iter_mut()
                    .zip((thread.wave.index * count) as u64..)
                    .for_each(|(number, index)| *number = index);
            }
            _ if let Some(dwords) = self.row_of_stack(thread) => {
                row.iter_mut().zip(dwords).for_each(|(number, &bits)| *number = kind.decode(bits.into()));
            }
            _ => {
                for lane in lanes_of(lanes) {
                    row[lane] = self.number_for(&Thread { lane, ..*thread })?;
                }
            }
        }
        Ok(())
    }

    /// The dwords of all lanes, if this is a variable within one dword at a fixed place in its frame.
    fn row_of_stack<'a>(&self, thread: &Thread<'a>) -> Option<&'a [u32]> {
        let Node::Variable(located) = &self.node else { return None };
        let [piece] = &located.pieces[..] else { return None };
        let Source::Memory(address) = &piece.source else { return None };
        let varies = address.has(&|part| matches!(part, Formula::Load(..) | Formula::Register(_)));
        let (segment, offset) = segment_of(located.compute(address, thread).ok().filter(|_| !varies)?);
        let fits = segment == Segment::Scratch && offset % 4 == 0 && self.ty.bytes <= piece.bytes.min(4);
        thread.wave.scratch.chunks_exact(thread.wave.lanes).nth(offset as usize / 4).filter(|_| fits)
    }

    /// For a [truth](Self::truth). The thread need have no wave.
    pub fn verdict_on_block(&self, thread: &Thread<'_>) -> BlockVerdict {
        match &self.node {
            _ if self.reach < Reach::Thread => match self.number_for(thread) {
                Ok(0) => BlockVerdict::Never,
                Ok(_) if self.reach == Reach::Block => BlockVerdict::Chosen,
                _ => BlockVerdict::Unknown,
            },
            Node::Choice(terms) => match (&terms[1].node, &terms[2].node) {
                (_, Node::Number(0)) => match [&terms[0], &terms[1]].map(|term| term.verdict_on_block(thread)) {
                    both if both.contains(&BlockVerdict::Never) => BlockVerdict::Never,
                    [one, other] => one.max(other),
                },
                (Node::Number(1), _) => terms[0].verdict_on_block(thread).max(terms[2].verdict_on_block(thread)),
                _ => BlockVerdict::Unknown,
            },
            _ => BlockVerdict::Unknown,
        }
    }
}
