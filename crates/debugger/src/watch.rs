//! Watchpoints. Each watches the address that its expression had when it was set.

use std::sync::atomic::AtomicBool;

use debug_protocol::Change;
use evaluator::{Frame, Scope, Sight, Term, Thread};

use crate::stores::Span;

pub struct Watch {
    pub number: u32,
    pub span: Span,
    /// What is at the address.
    term: Term,
    /// For a variable on the stack, the number of calls that its frame is in.
    pub depth: usize,
    /// Its block or its frame has ended.
    pub is_over: AtomicBool,
}

impl Watch {
    pub fn new(number: u32, expression: &str, scope: &Scope<'_>, thread: &Thread<'_>) -> Result<Self, String> {
        let term = scope.parse(expression).map_err(|error| error.to_string())?.referent();
        let value = term.value(thread).map_err(|error| error.to_string())?;
        let address =
            value.address().map_err(|why| format!("Cannot watch {expression}, which is not in memory: {why}"))?;
        if term.ty.bytes == 0 {
            return Err(format!("Cannot watch {expression}, which has no size."));
        }
        let (span, depth) = (Span::new(address, term.ty.bytes, thread), scope.frame.map_or(0, |frame| frame.depth));
        Ok(Self { number, span, term: Term::at(term.ty.clone(), address), depth, is_over: false.into() })
    }

    pub fn read(&self, thread: &Thread<'_>) -> evaluator::Result<Vec<u8>> {
        self.term.value(thread)?.bytes(thread)
    }

    /// `thread` has just written. A condition is read in its frame, and one that fails there counts as true.
    pub fn change(&self, old: Vec<u8>, condition: Option<&str>, thread: &Thread<'_>, sight: Sight) -> Option<Change> {
        let new = self.read(thread).ok().filter(|new| *new != old)?;
        let is_false = |text| {
            let frames = thread.frames(sight);
            let term =
                Scope::of(thread, frames.iter().find(|frame| Frame::is_own(frame))).parse(text).and_then(Term::truth);
            term.and_then(|term| term.integer(thread)) == Ok(0)
        };
        let [old, new] = [old, new].map(|bytes| Term::constant(self.term.ty.clone(), bytes).listed(thread));
        (!condition.is_some_and(is_false)).then_some(Change { number: self.number, old, new })
    }
}
