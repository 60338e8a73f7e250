//! How addresses are aligned. AMD's compilers merge accesses without regard to that, and NVIDIA's GPUs fault.

use ir::Primitive::*;
use ir::{Effect, Input, Kernel, Op, Value};
use rustc_hash::FxHashSet;
use semantics::Space;

/// The arguments that a translation takes for aligned pointers.
pub struct Pointers {
    offsets: Vec<u32>,
    /// How many of their low bits are zero.
    zeros: u32,
}

fn word(arguments: &[u8], offset: u32) -> u64 {
    arguments.get(offset as usize..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u64::from_le_bytes(bytes))
}

impl Pointers {
    pub fn are_aligned_in(&self, arguments: &[u8]) -> bool {
        self.offsets.iter().all(|&offset| word(arguments, offset).trailing_zeros() >= self.zeros)
    }

    /// Those that look like addresses, and that addresses are computed from.
    fn find(kernel: &Kernel, arguments: &[u8]) -> Self {
        let graph = &kernel.graph;
        let (mut pending, mut widest) = (Vec::new(), 1);
        for &value in &kernel.live {
            let (access, address) = match kernel.effect(value) {
                Some(Effect::LoadScalars(access)) => (access, graph[value].args[0]),
                Some(Effect::Load(access) | Effect::Store(access)) => (access, graph[value].args[1]),
                _ => continue,
            };
            if let Space::Global | Space::Flat = access.space {
                widest = widest.max(access.bytes.min(16));
                pending.push(address);
            }
        }
        let (mut seen, mut offsets) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            match argument_offset(kernel, value) {
                Some(offset) if (1 << 32..1 << 47).contains(&word(arguments, offset)) => offsets.push(offset),
                _ if matches!(graph[value].op, Op::Effect { .. }) => {}
                _ => pending.extend(graph[value].args.iter().filter(|&&arg| seen.insert(arg))),
            }
        }
        let zeros =
            offsets.iter().map(|&offset| word(arguments, offset).trailing_zeros()).fold(widest.ilog2(), u32::min);
        Self { offsets, zeros }
    }
}

/// Of an argument that could be a pointer or the low half of one.
fn argument_offset(Kernel { graph, .. }: &Kernel, value: Value) -> Option<u32> {
    let Op::ReadOnly(offset) = graph[value].op else { return None };
    (graph[graph[value].args[0]].op == Op::Input(Input::Arguments as u8) && offset.is_multiple_of(8)).then_some(offset)
}

pub struct Alignments {
    pub pointers: Pointers,
    /// How many low bits of each value are zero.
    zeros: Vec<u32>,
}

impl Alignments {
    /// Starts from the best case, so that a pointer that steps through a loop keeps its alignment.
    pub fn find(kernel: &Kernel, arguments: &[u8]) -> Self {
        let mut this =
            Self { pointers: Pointers::find(kernel, arguments), zeros: vec![32; kernel.graph.value_count()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &kernel.live {
                let zeros = this.derive(kernel, value).max(kernel.graph[value].facts.trailing_zeros());
                changed |= zeros < this.zeros[value.index()];
                this.zeros[value.index()] = zeros.min(this.zeros[value.index()]);
            }
        }
        this
    }

    fn derive(&self, kernel: &Kernel, value: Value) -> u32 {
        let node = &kernel.graph[value];
        let of = |index: usize| self.zeros[node.args[index].index()];
        let count = || kernel.graph.constant_of(node.args[1]).map(|count| count as u32);
        match node.op {
            Op::Undefined => 32,
            Op::Phi(_) | Op::Primitive(Add | Sub | Or | Xor | Min | Max | MinSigned | MaxSigned, _) => {
                (0..node.args.len()).map(of).min().unwrap_or(0)
            }
            Op::Primitive(Select, _) => of(1).min(of(2)),
            Op::Primitive(And, _) => of(0).max(of(1)),
            Op::Primitive(Mul, _) => of(0) + of(1),
            Op::Primitive(ShiftLeft, _) => of(0) + count().unwrap_or(0),
            Op::Primitive(ShiftRight | ShiftRightSigned, _) => count().map_or(0, |count| of(0).saturating_sub(count)),
            Op::Primitive(Low | Pack | ZeroExtend | SignExtend, _) | Op::ReadLane | Op::Permute => of(0),
            _ if argument_offset(kernel, value).is_some_and(|at| self.pointers.offsets.contains(&at)) => {
                self.pointers.zeros
            }
            _ => 0,
        }
    }

    /// In bytes, up to the 16 that the widest access needs.
    pub fn of(&self, address: Value) -> u32 {
        1 << self.zeros.get(address.index()).map_or(0, |&zeros| zeros.min(4))
    }
}
