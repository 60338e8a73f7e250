//! A kernel that flushes denormals does so in each source and each result, and most sources are such results.

use crate::Primitive::*;
use crate::{Graph, Operator, Value};

const SIGN: u64 = 1 << 31;
const SIZE: u64 = SIGN - 1;
const LEAST_NORMAL: u64 = f32::MIN_POSITIVE.to_bits() as u64;
/// Through how many moves and choices a value is followed. This also ends the search around a loop.
const MOST_STEPS: u32 = 3;

impl Graph {
    /// Whether this selection flushes an f32 that is never a denormal, and so changes no bit of it.
    pub(super) fn is_idle_flush(&self, selection: [Value; 3]) -> bool {
        self.is_flush(selection) && self.is_flushed(selection[2], MOST_STEPS)
    }

    /// Whether the selection is what `alu`'s `flush` records.
    fn is_flush(&self, [is_tiny, zero, value]: [Value; 3]) -> bool {
        let size = self.made_by_constant(FloatLess, is_tiny).filter(|&(_, bound)| bound == LEAST_NORMAL);
        self[value].width.bits() == 32
            && size.and_then(|(size, _)| self.made_by_constant(And, size)) == Some((value, SIZE))
            && self.made_by_constant(And, zero) == Some((value, SIGN))
    }

    fn is_flushed(&self, value: Value, steps: u32) -> bool {
        let node = &self[value];
        let sources = match node.op {
            Operator::Constant(bits) => return !(1..LEAST_NORMAL).contains(&(bits & SIZE)),
            Operator::Primitive(Select, _) if self.is_flush([0, 1, 2].map(|index| node.args[index])) => return true,
            Operator::Primitive(Select, _) => &node.args[1..],
            Operator::Primitive(Xor, _) if self.constant_of(node.args[1]) == Some(SIGN) => &node.args[..1],
            Operator::Permute => &node.args[..1],
            Operator::Phi(block) if !self[block].gains_edges && node.args.len() == self[block].predecessors.len() => {
                &node.args[..]
            }
            _ => return false,
        };
        steps > 0 && !sources.is_empty() && sources.iter().all(|&source| self.is_flushed(source, steps - 1))
    }
}
