//! What a value is likely to be, before the graph is whole. The lifter checks every guess at run time, and the checks
//! that can be proved fold away.

use rustc_hash::FxHashMap;

use super::registers::RegisterValues;
use crate::{AccessOperands, Graph, KernelInput, Operator, Primitive, Value};

/// Stands for the base of the image.
const SOME_BASE: u64 = 1 << 40;

pub fn number(graph: &Graph, registers: &RegisterValues, value: Value) -> Option<u64> {
    Guesser { graph, registers, stack: &[], known: FxHashMap::default() }.lane(value, 0)
}

/// Counted from the base of the kernel's image, like `near`. It lies in the same image as that.
pub fn code_address(graph: &Graph, registers: &RegisterValues, value: Value, near: u64) -> Option<u64> {
    Some(number(graph, registers, value)?.wrapping_sub(SOME_BASE)).filter(|offset| offset.abs_diff(near) >> 32 == 0)
}

/// The same as [`code_address`], for one that may have been kept on the stack, as an unoptimised build keeps that of a
/// function which it calls twice. `stack` has the accesses to scratch so far.
pub fn spilled_address(graph: &Graph, registers: &RegisterValues, stack: &[Value], value: Value) -> Option<u64> {
    let address = Guesser { graph, registers, stack, known: FxHashMap::default() }.lane(value, 0)?;
    address.checked_sub(SOME_BASE).filter(|offset| offset >> 32 == 0)
}

struct Guesser<'a> {
    graph: &'a Graph,
    registers: &'a RegisterValues,
    stack: &'a [Value],
    known: FxHashMap<(Value, usize), Option<u64>>,
}

impl Guesser<'_> {
    fn lane(&mut self, value: Value, lane: usize) -> Option<u64> {
        if let Some(&known) = self.known.get(&(value, lane)) {
            return known;
        }
        let guess = self.evaluate(value, lane);
        self.known.insert((value, lane), guess);
        guess
    }

    /// What was last stored where a load from the stack reads this dword.
    fn stored_before(&mut self, load: Value, dword: u64, lane: usize) -> Option<u64> {
        let earlier = &self.stack[..self.stack.binary_search(&load).ok()?];
        let wanted = self.lane(self.graph.access_operands(load).address, lane)? + 4 * dword;
        let stored = earlier.iter().rev().find_map(|&access| {
            let AccessOperands { address, data, .. } =
                Some(self.graph.access_operands(access)).filter(|it| !it.data.is_empty())?;
            data.get((wanted.checked_sub(self.lane(address, lane)?)? / 4) as usize).copied()
        });
        self.lane(stored?, lane)
    }

    fn evaluate(&mut self, value: Value, lane: usize) -> Option<u64> {
        let node = &self.graph[value];
        match node.op {
            Operator::Input(input) if input == KernelInput::ImageBase as u8 => Some(SOME_BASE),
            Operator::Phi(_) => self.lane(self.registers.on_first_path(self.graph, value)?, lane),
            Operator::Field(offset) => self.stored_before(node.args[0], (offset / 4).into(), lane),
            Operator::Active => self.lane(node.args[0], lane),
            Operator::Blend => self.lane(node.args[1], lane),
            Operator::ReadLane => {
                let index = self.lane(node.args[1], 0).unwrap_or(0) as usize % self.graph.lanes;
                self.lane(node.args[0], index)
            }
            Operator::Primitive(Primitive::Select, _) => {
                let taken = self.lane(node.args[0], lane)? != 0;
                self.lane(node.args[if taken { 1 } else { 2 }], lane)
            }
            Operator::Primitive(primitive, width) => {
                let mut operands = [0; 3];
                for (operand, &arg) in operands.iter_mut().zip(&node.args) {
                    *operand = self.lane(arg, lane)?;
                }
                Some(primitive.evaluate(width, operands))
            }
            _ => self.graph.lane_of(value, lane),
        }
    }
}
