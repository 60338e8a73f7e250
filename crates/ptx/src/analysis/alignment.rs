//! How addresses are aligned. AMD's compilers merge accesses without regard to that, and NVIDIA's GPUs fault.

use ir::Primitive::*;
use ir::{Effect, KernelInput, LiftedKernel, Operator, Value};
use rustc_hash::FxHashSet;
use semantics::Space;

/// The arguments that a translation takes for aligned pointers.
pub struct Pointers {
    offsets: Vec<u32>,
    /// How many of their low bits are zero.
    zeros: u32,
}

pub fn word(arguments: &[u8], offset: u32) -> u64 {
    arguments.get(offset as usize..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u64::from_le_bytes(bytes))
}

impl Pointers {
    pub fn are_aligned_in(&self, arguments: &[u8]) -> bool {
        self.offsets.iter().all(|&offset| word(arguments, offset).trailing_zeros() >= self.zeros)
    }

    /// Those that look like addresses, and that addresses are computed from.
    fn find(kernel: &LiftedKernel, arguments: &[u8]) -> Self {
        let graph = &kernel.graph;
        let (mut pending, mut widest) = (Vec::new(), 1);
        for &value in &kernel.live {
            let is_atomic = matches!(kernel.effect(value), Some(Effect::Atomic(..)));
            let Some((access, address)) = kernel.access(value).filter(|_| !is_atomic) else { continue };
            if let Space::Global | Space::Flat = access.space {
                widest = widest.max(access.bytes.min(16));
                pending.push(address);
            }
        }
        let (mut seen, mut offsets) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            match argument_offset(kernel, value) {
                Some(offset) if (1 << 32..1 << 47).contains(&word(arguments, offset)) => offsets.push(offset),
                _ if matches!(graph[value].op, Operator::Effect { .. }) => {}
                _ => pending.extend(graph[value].args.iter().filter(|&&arg| seen.insert(arg))),
            }
        }
        let zeros =
            offsets.iter().map(|&offset| word(arguments, offset).trailing_zeros()).fold(widest.ilog2(), u32::min);
        Self { offsets, zeros }
    }
}

/// Of an argument that could be a pointer or the low half of one.
fn argument_offset(LiftedKernel { graph, .. }: &LiftedKernel, value: Value) -> Option<u32> {
    let Operator::ReadOnly(offset) = graph[value].op else { return None };
    (graph[graph[value].args[0]].op == Operator::Input(KernelInput::Arguments as u8) && offset.is_multiple_of(8))
        .then_some(offset)
}

/// So many low bits of a value are known, and are those of `value`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LowBits {
    count: u32,
    value: u32,
}

impl LowBits {
    const MOST: u32 = 16;

    fn new(count: u32, value: u32) -> Self {
        let count = count.min(Self::MOST);
        Self { count, value: value & ((1 << count) - 1) }
    }

    fn zeros(self) -> u32 {
        self.count.min(self.value.trailing_zeros())
    }

    fn common(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).min((self.value ^ other.value).trailing_zeros()), self.value)
    }
}

pub struct Alignments {
    pub pointers: Pointers,
    /// `None` until the search has come to the value.
    low_bits: Vec<Option<LowBits>>,
}

impl Alignments {
    /// Starts from the best case, so that a pointer that steps through a loop keeps its alignment.
    pub fn find(kernel: &LiftedKernel, arguments: &[u8]) -> Self {
        let mut this =
            Self { pointers: Pointers::find(kernel, arguments), low_bits: vec![None; kernel.graph.value_count()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &kernel.live {
                let Some(derived) = this.derive(kernel, value) else { continue };
                let zeros = kernel.graph[value].facts.trailing_zeros();
                let found = if zeros > derived.count { LowBits::new(zeros, 0) } else { derived };
                let known = &mut this.low_bits[value.index()];
                let found = known.map_or(found, |known| known.common(found));
                changed |= known.replace(found) != Some(found);
            }
        }
        this
    }

    fn derive(&self, kernel: &LiftedKernel, value: Value) -> Option<LowBits> {
        let node = &kernel.graph[value];
        let of = |index: usize| self.low_bits[node.args[index].index()];
        let zeros = |index: usize| of(index).map(LowBits::zeros);
        let combined = |operation: fn(u32, u32) -> u32| {
            of(0).zip(of(1)).map(|(a, b)| LowBits::new(a.count.min(b.count), operation(a.value, b.value)))
        };
        let constant = || kernel.graph.constant_of(node.args[1]).map(|bits| bits as u32);
        let zeros = match node.op {
            Operator::Undefined => LowBits::MOST,
            Operator::Constant(bits) => return Some(LowBits::new(LowBits::MOST, bits as u32)),
            Operator::Phi(_) => return (0..node.args.len()).filter_map(of).reduce(LowBits::common),
            Operator::Primitive(Add, _) => return combined(u32::wrapping_add),
            Operator::Primitive(Sub, _) => return combined(u32::wrapping_sub),
            Operator::Primitive(Or, _) => return combined(|a, b| a | b),
            Operator::Primitive(Xor, _) => return combined(|a, b| a ^ b),
            Operator::Primitive(Min | Max | MinSigned | MaxSigned, _) => return Some(of(0)?.common(of(1)?)),
            Operator::Primitive(Select, _) => return Some(of(1)?.common(of(2)?)),
            Operator::Primitive(Low | Pack | ZeroExtend | SignExtend, _) | Operator::ReadLane | Operator::Permute => {
                return of(0);
            }
            Operator::Primitive(And, _) => zeros(0)?.max(zeros(1)?),
            Operator::Primitive(Mul, _) => zeros(0)? + zeros(1)?,
            Operator::Primitive(ShiftLeft, _) => zeros(0)? + constant().map_or(0, |count| count % node.width.bits()),
            Operator::Primitive(ShiftRight | ShiftRightSigned, _) => {
                zeros(0)?.saturating_sub(constant().unwrap_or(u32::MAX))
            }
            _ if argument_offset(kernel, value).is_some_and(|at| self.pointers.offsets.contains(&at)) => {
                self.pointers.zeros
            }
            _ => 0,
        };
        Some(LowBits::new(zeros, 0))
    }

    /// In bytes, up to the 16 that the widest access needs.
    pub fn of(&self, address: Value) -> u32 {
        1 << self.low_bits.get(address.index()).copied().flatten().map_or(0, |bits| bits.zeros().min(4))
    }
}
