//! The [`Alu`] that records.

use std::cell::RefCell;

use semantics::primitive::Evaluate;
use semantics::{Alu, Idiom};

use crate::{Graph, Primitive, Value, Width};

thread_local! {
    /// Meanings use operators, which have no room for a graph among their arguments.
    static RECORDING: RefCell<Graph> = RefCell::default();
}

/// A value of the graph that [`Graph::record`] is recording into.
#[derive(Clone, Copy)]
pub struct Recorded(pub Value);

impl Graph {
    /// Lets `work` compute with [`Recorded`] values.
    pub fn record<R>(&mut self, work: impl FnOnce() -> R) -> R {
        recording(|graph| std::mem::swap(graph, self));
        let result = work();
        recording(|graph| std::mem::swap(graph, self));
        result
    }
}

pub(crate) fn recording<R>(work: impl FnOnce(&mut Graph) -> R) -> R {
    RECORDING.with_borrow_mut(work)
}

#[inline(never)]
fn apply(primitive: Primitive, width: Width, operands: [Recorded; 3]) -> Recorded {
    Recorded(recording(|graph| graph.apply(primitive, width, &operands.map(|operand| operand.0)[..primitive.arity()])))
}

impl Alu for Recorded {
    #[inline(never)]
    fn constant(width: Width, bits: u64) -> Self {
        Self(recording(|graph| graph.constant(width, bits)))
    }

    fn apply<P: Evaluate>(width: Width, operands: [Self; 3]) -> Self {
        apply(P::PRIMITIVE, width, operands)
    }

    fn is_refined_quotient(self) -> bool {
        recording(|graph| graph.made_by::<1>(Primitive::RefinedQuotient, self.0).is_some())
    }

    fn known_as<const N: usize>(self, idiom: Idiom, operands: [Self; N]) -> Self {
        recording(|graph| {
            if !graph.keeps_idioms || graph.is_constant(self.0) {
                return self;
            }
            Self(graph.idiom(idiom, &operands.map(|operand| operand.0), graph[self.0].width))
        })
    }
}
