//! How addresses are aligned. AMD's compilers merge accesses without regard to that, and NVIDIA's GPUs fault.

use ir::Primitive::*;
use ir::{AccessOperands, Effect, Graph, KernelInput, LiftedKernel, Operator, Value, Width, upstream};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Space;

use crate::LaunchFacts;

/// The widest access has 16 bytes.
const MOST_ZEROS: u32 = 4;
/// Of addresses of which nothing is known, in one kernel.
const MOST_TESTS: usize = 128;
/// Of the values that one address is computed from.
const MOST_SEARCHED: usize = 32;

/// How many low bits a translation takes for zero in some of its arguments, by their offsets.
pub struct AlignedArguments(Vec<(u32, u32)>);

pub fn word(arguments: &[u8], offset: u32) -> u64 {
    let (rest, mut bytes) = (arguments.get(offset as usize..).unwrap_or_default(), [0; 8]);
    bytes.iter_mut().zip(rest).for_each(|(byte, &given)| *byte = given);
    u64::from_le_bytes(bytes)
}

impl AlignedArguments {
    pub fn are_aligned_in(&self, arguments: &[u8]) -> bool {
        self.0.iter().all(|&(offset, zeros)| word(arguments, offset).trailing_zeros() >= zeros)
    }

    /// As many zeros as this launch has and some access could use. Sizes and strides are left out unless the
    /// translation may be particular, and then all pointers count as the worst of them, so that translations stay few.
    fn find(kernel: &LiftedKernel, &LaunchFacts { arguments, is_particular, .. }: &LaunchFacts<'_>) -> Self {
        let mut wanted = FxHashMap::<u32, u32>::default();
        for (value, zeros) in wanted_zeros(kernel) {
            let Some(offset) = argument_offset(kernel, value) else { continue };
            wanted.entry(offset).and_modify(|most| *most = zeros.max(*most)).or_insert(zeros);
        }
        let has = |offset| word(arguments, offset).trailing_zeros();
        if is_particular {
            return Self(wanted.into_iter().map(|(offset, zeros)| (offset, zeros.min(has(offset)))).collect());
        }
        wanted.retain(|&offset, _| offset.is_multiple_of(8) && (1 << 32..1 << 47).contains(&word(arguments, offset)));
        let worst = wanted.keys().map(|&offset| has(offset)).fold(MOST_ZEROS, u32::min);
        Self(wanted.into_iter().map(|(offset, zeros)| (offset, zeros.min(worst))).collect())
    }
}

/// The values that addresses are computed from, each with the number of its low bits that could spoil an alignment.
fn wanted_zeros(kernel: &LiftedKernel) -> FxHashMap<Value, u32> {
    let (graph, mut pending) = (&kernel.graph, Vec::new());
    for &value in &kernel.live {
        let is_atomic = matches!(kernel.effect(value), Some(Effect::Atomic(..)));
        let Some((access, address)) = kernel.access(value).filter(|_| !is_atomic) else { continue };
        let most = if access.space == Space::Scratch { 2 } else { MOST_ZEROS };
        let zeros = access.bytes.next_power_of_two().ilog2().min(most);
        // The mask of a scalar load costs nothing if it changes nothing.
        pending.push((graph.made_by_constant(And, address).map_or(address, |(plain, _)| plain), zeros));
    }
    let mut wanted = FxHashMap::default();
    while let Some((value, zeros)) = pending.pop() {
        let node = &graph[value];
        if zeros <= node.facts.trailing_zeros() || wanted.get(&value) >= Some(&zeros) {
            continue;
        }
        wanted.insert(value, zeros);
        let (args, constant) = (&node.args[..], node.args.get(1).and_then(|&second| graph.constant_of(second)));
        let (sources, zeros) = match (&node.op, constant) {
            (Operator::Primitive(ShiftLeft, _), count) => (&args[..1], zeros.saturating_sub(count.unwrap_or(0) as u32)),
            (Operator::Primitive(ShiftRight | ShiftRightSigned, _), Some(count @ ..=4)) => {
                (&args[..1], (zeros + count as u32).min(2 * MOST_ZEROS))
            }
            (Operator::Primitive(Mul, _), _) => (args, zeros - node.facts.trailing_zeros()),
            (Operator::Primitive(Select, _), _) => (&args[1..], zeros),
            (Operator::Primitive(Add | Sub | And | Or | Xor | Min | Max | MinSigned | MaxSigned, _), _)
            | (Operator::Phi(_), _) => (args, zeros),
            (
                Operator::Primitive(Low | Pack | ZeroExtend | SignExtend, _) | Operator::ReadLane | Operator::Permute,
                _,
            ) => (&args[..1], zeros),
            _ => continue,
        };
        pending.extend(sources.iter().map(|&source| (source, zeros)));
    }
    wanted
}

fn argument_offset(LiftedKernel { graph, .. }: &LiftedKernel, value: Value) -> Option<u32> {
    let Operator::ReadOnly(offset) = graph[value].op else { return None };
    (graph[graph[value].args[0]].op == Operator::Input(KernelInput::Arguments as u8)).then_some(offset)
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
    pub arguments: AlignedArguments,
    /// `None` until the search has come to the value.
    low_bits: Vec<Option<LowBits>>,
    /// The accesses that are left to a subroutine altogether.
    outlined: FxHashSet<Value>,
}

impl Alignments {
    /// Starts from the best case, so that a pointer that steps through a loop keeps its alignment.
    pub fn find(kernel: &LiftedKernel, launches: &LaunchFacts<'_>) -> Self {
        let mut this = Self {
            arguments: AlignedArguments::find(kernel, launches),
            outlined: FxHashSet::default(),
            low_bits: vec![None; kernel.graph.value_count()],
        };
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
        this.outlined = this.choose_outlined(kernel);
        this
    }

    /// Tests of alignment are most of what the assembler spends its time on, so only those deepest in loops stay.
    fn choose_outlined(&self, kernel: &LiftedKernel) -> FxHashSet<Value> {
        let (graph, depths) = (&kernel.graph, kernel.cfg.loop_depths(&kernel.graph));
        let is_unproved = |effect: &Value| match kernel.effect(*effect) {
            Some(Effect::Load(access) | Effect::Store(access)) => {
                access.bytes > 1 && self.of_access(graph, graph.access_operands(*effect)) == 1
            }
            _ => false,
        };
        let mut blocks = kernel.cfg.order.clone();
        blocks.sort_by_key(|block| std::cmp::Reverse(depths[block.index()]));
        let unproved: Vec<Value> =
            blocks.iter().flat_map(|&block| &graph[block].effects).copied().filter(is_unproved).collect();
        let kept = if unproved.len() > MOST_TESTS { MOST_TESTS / 4 } else { MOST_TESTS };
        unproved.into_iter().skip(kept).collect()
    }

    pub fn is_outlined(&self, effect: Value) -> bool {
        self.outlined.contains(&effect)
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
            _ => {
                let offset = argument_offset(kernel, value);
                self.arguments.0.iter().find(|&&(at, _)| Some(at) == offset).map_or(0, |&(_, zeros)| zeros)
            }
        };
        Some(LowBits::new(zeros, 0))
    }

    /// The same in the lanes that make an access.
    pub fn of_access(&self, graph: &Graph, AccessOperands { mask, address, in_range, .. }: AccessOperands<'_>) -> u32 {
        self.of(address)
            .max(self.in_range(graph, address, in_range).unwrap_or(1))
            .max(self.within(graph, address, mask))
    }

    /// Lanes are kept out of a buffer's access by an offset of all ones, which no range holds.
    fn in_range(&self, graph: &Graph, address: Value, room: Value) -> Option<u32> {
        let room = graph
            .made_by(Select, room)
            .filter(|&[_, _, no]| graph.constant_of(no) == Some(0))
            .map_or(room, |[_, yes, _]| yes);
        let [_, mut offset] = graph
            .made_by(Sub, room)
            .filter(|&[end, offset]| graph.made_by::<2>(Max, end).is_some_and(|it| it.contains(&offset)))?;
        let [a, b] = graph.made_by(Add, address)?;
        let (base, _) =
            [(a, b), (b, a)].into_iter().find(|&(_, wide)| graph.made_by(ZeroExtend, wide) == Some([offset]))?;
        let is_out = |side: Value| graph.constant_of(side) == Some(u32::MAX.into());
        while let Some([_, yes, no]) = graph.made_by(Select, offset).filter(|&[_, yes, no]| is_out(yes) || is_out(no)) {
            offset = if is_out(yes) { no } else { yes };
        }
        Some(self.of(base).min(self.of(offset)))
    }

    /// Compilers shorten `4 * (id / 32)` to `id / 8` where `id % 32` is zero.
    fn within(&self, graph: &Graph, address: Value, mask: Value) -> u32 {
        let (base, offset) = graph.made_by_constant(Add, address).unwrap_or((address, 0));
        let Some((number, count)) = graph.made_by_constant(ShiftRight, base) else { return 1 };
        let zeros = |test: Value| {
            let (rest, _) = graph.made_by_constant(Equal, test).filter(|&(_, value)| value == 0)?;
            graph.made_by_constant(And, rest).filter(|&(own, _)| own == number).map(|(_, bits)| bits.trailing_ones())
        };
        let is_conjunction = |value| graph.made_by::<2>(And, value).is_some() && graph[value].width == Width::Bool;
        let zeros = upstream(graph, [mask], is_conjunction).into_iter().filter_map(zeros).max().unwrap_or(0);
        1 << zeros.saturating_sub(count as u32).min(offset.trailing_zeros()).min(MOST_ZEROS)
    }

    /// Whether the address looks to be a multiple of `bytes` in only some of the lanes: it steps from lane to lane by less,
    /// or has an index that comes from a float or from memory. This is a guess, on which no result depends.
    pub fn is_uneven(&self, graph: &Graph, address: Value, bytes: u32) -> bool {
        let (mut pending, mut seen) = (vec![(address, bytes.ilog2())], FxHashSet::default());
        while let Some((value, zeros)) = pending.pop().filter(|_| seen.len() < MOST_SEARCHED) {
            let node = &graph[value];
            if !node.varying || self.of(value) >= 1 << zeros || !seen.insert(value) {
                continue;
            }
            let (sources, spared) = match (&node.op, node.args.get(1).and_then(|&second| graph.constant_of(second))) {
                (Operator::Table(lanes), _) if lanes.iter().any(|it| (it ^ lanes[0]).trailing_zeros() < zeros) => {
                    return true;
                }
                (Operator::Primitive(FloatToSigned | FloatToUnsigned, _), _) => return true,
                // Offsets into rows of wider vectors are often kept aligned by design.
                (Operator::Field(_), _) if bytes == 8 && node.width == Width::W32 && zeros == 1 => return true,
                (Operator::Primitive(ShiftLeft, _), Some(count)) => (&node.args[..1], count as u32),
                (Operator::Primitive(Mul, _), Some(factor)) => (&node.args[..1], factor.trailing_zeros()),
                (Operator::Primitive(Add | Sub | Or | Min | Max | MinSigned | MaxSigned, _) | Operator::Phi(_), _) => {
                    (&node.args[..], 0)
                }
                (Operator::Primitive(Low | Pack | ZeroExtend | SignExtend, _), _) => (&node.args[..1], 0),
                _ => continue,
            };
            pending.extend(sources.iter().map(|&source| (source, zeros.saturating_sub(spared))));
        }
        false
    }

    /// In bytes, up to the 16 that the widest access needs.
    pub fn of(&self, address: Value) -> u32 {
        1 << self.low_bits.get(address.index()).copied().flatten().map_or(0, |bits| bits.zeros().min(MOST_ZEROS))
    }
}
