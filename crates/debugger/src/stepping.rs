//! Where `next`, `step` and `finish` end. The rules serve a running wave and its history alike, and see only the moments at
//! which the stepped thread is active. So they pass over the arms of a branch that other threads take.

use evaluator::{Frame, LoadedCode, Statement, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Over,
    Into,
    Out,
}

/// A line in one frame.
pub struct Line {
    /// The number of calls that the frame is in, apart from inlined ones.
    depth: usize,
    path: Vec<Step>,
}

/// Where a statement lies, as seen from a [`Line`].
#[derive(PartialEq, Eq)]
pub enum Relation {
    /// The frame has been left. So many functions of its path have not.
    Outer(usize),
    OtherLine,
    SameLine,
    /// It is in a call from that line, inlined or not.
    Inner,
}

impl Line {
    pub fn of_frame(frame: &Frame, code: &LoadedCode) -> Self {
        let mut path = code.path(frame.shown_address());
        path.truncate(frame.inline_depth);
        Self { depth: frame.depth, path }
    }

    pub fn of_statement(statement: &Statement, depth: usize, inline_depth: usize) -> Self {
        Self { depth, path: statement.path[..inline_depth].to_vec() }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn inline_depth(&self) -> usize {
        self.path.len()
    }

    pub fn relation(&self, depth: usize, path: &[Step]) -> Relation {
        let common = self.path.iter().zip(path).take_while(|(own, other)| own.function == other.function).count();
        match depth.cmp(&self.depth) {
            std::cmp::Ordering::Greater => Relation::Inner,
            std::cmp::Ordering::Less => Relation::Outer(0),
            _ if common < self.path.len() || common == 0 => Relation::Outer(common),
            _ if self.path[common - 1] != path[common - 1] => Relation::OtherLine,
            _ if path.len() > common => Relation::Inner,
            _ => Relation::SameLine,
        }
    }
}

pub struct Stepping {
    pub goal: Goal,
    pub from: Line,
}

impl Stepping {
    /// For a moment at `pc`, within `depth` calls. If the step ends there, gives how many inlined calls count as entered.
    pub fn arrival(
        &mut self,
        code: &LoadedCode,
        pc: u64,
        depth: usize,
        statement: Option<&Statement>,
    ) -> Option<usize> {
        if depth < self.from.depth {
            // The step goes on in the caller, in the middle of the line that has made the call.
            self.from = Line { depth, path: code.path(pc.wrapping_sub(1)) };
            if self.goal == Goal::Out {
                return Some(self.from.path.len());
            }
        }
        let path = &statement.filter(|statement| statement.is_own || !self.from.path.iter().any(Step::is_own))?.path;
        match (self.from.relation(depth, path), self.goal) {
            (Relation::Outer(common), Goal::Out) => Some(common.max(1)),
            (Relation::Outer(0), _) => Some(1),
            (Relation::Outer(common), _) => {
                self.from.path.truncate(common);
                self.arrival(code, pc, depth, statement)
            }
            (Relation::OtherLine, Goal::Over | Goal::Into) => Some(self.from.path.len()),
            (Relation::Inner, Goal::Into) => Some(if depth > self.from.depth { 1 } else { self.from.path.len() + 1 }),
            _ => None,
        }
    }
}

pub fn statement_at(statements: &[Statement], pc: u64) -> Option<&Statement> {
    statements.binary_search_by_key(&pc, |statement| statement.pc).ok().map(|index| &statements[index])
}
