//! What the checks need to know of one instruction.

use std::ops::Range;
use std::sync::OnceLock;

use device::ObservedAccess;
use isa::{Counter, Encoding, Inst, Op, Part, Place, Register};
use semantics::AtomicKind;
use semantics::facts::{AccessScope, Control, InstClass, InstFacts, MemoryClass, MemoryKind, Timing};
use smallvec::SmallVec;
use target::{Architecture, Generation};

use super::aim::Aim;
use super::loops::LoopRole;
use crate::touch::Touch;

/// A set of registers.
#[derive(Clone, Copy, Default)]
pub struct Sketch([u64; 19]);

impl Sketch {
    /// Consecutive registers have consecutive bits. SCC has that of `null`.
    #[inline]
    pub fn bit(register: Register) -> u16 {
        match register {
            Register::Sgpr(index) => u16::from(index % 128),
            Register::Vgpr(index) => 128 + index % isa::MOST_VGPRS,
            Register::Scc => 124,
        }
    }

    pub fn add(&mut self, register: Register) {
        self.add_bits(Self::bit(register)..Self::bit(register) + 1);
    }

    pub fn remove(&mut self, register: Register) {
        self.remove_bits(Self::bit(register)..Self::bit(register) + 1);
    }

    /// Takes fewer than 64 bits.
    #[inline]
    pub fn add_bits(&mut self, bits: Range<u16>) {
        self.change(bits, |word, mask| *word |= mask);
    }

    #[inline]
    pub fn remove_bits(&mut self, bits: Range<u16>) {
        self.change(bits, |word, mask| *word &= !mask);
    }

    #[inline(always)]
    fn change(&mut self, Range { start, end }: Range<u16>, change: impl Fn(&mut u64, u64)) {
        let (word, ones) = (usize::from(start / 64), (1u64 << (end - start)) - 1);
        change(&mut self.0[word], ones << (start % 64));
        if (end - 1) / 64 != start / 64 {
            change(&mut self.0[word + 1], ones >> (64 - start % 64));
        }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |any, (own, other)| any | own & other) != 0
    }
}

impl FromIterator<Register> for Sketch {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut sketch = Self::default();
        registers.into_iter().for_each(|register| sketch.add(register));
        sketch
    }
}

/// What an instruction means to the checks, besides its accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    None,
    Barrier,
    GridBarrier,
    /// The two halves of a named barrier, or of a cluster's.
    Signal {
        is_of_cluster: bool,
    },
    Await {
        is_of_cluster: bool,
    },
    /// A call, a return or a long branch.
    Leap,
    /// The compute unit forgets what it has cached, which is the part of a fence that acquires.
    Invalidation,
    Shuffle(Shuffle),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shuffle {
    /// Whether it is known to come from one of HIP's `__shfl` functions.
    pub is_from_hip: bool,
    /// Whether its result is added to the very value that it passes on, as in a sum over a warp.
    pub is_summed: bool,
}

pub struct CodeSite {
    pub offset: u32,
    pub is_scalar: bool,
    /// The registers that the operands name, in both halves of a dual instruction.
    pub reads: SmallVec<[Register; 8]>,
    pub writes: SmallVec<[Register; 8]>,
    /// The sketch holds those, and the ones that the opcode implies.
    pub named: Sketch,
    pub event: Event,
    pub timing: Timing,
    /// The facts about each half of the instruction.
    pub halves: SmallVec<[InstFacts; 1]>,
    /// What its accesses are taken for. A load acquires if it bypasses the cache or stands in a loop that waits.
    pub touch: Touch,
    pub polls: bool,
    /// Whether the instruction can release to other waves. The loop for a float's sum only seems to.
    pub releases: bool,
    /// Whether the instruction can acquire from other waves, as an atomic that returns a value can.
    pub acquires: bool,
    /// Whether an atomic's result depends on what was in memory.
    pub builds_on_memory: bool,
    /// What a load writes, and what a store or an atomic reads, in order.
    data: Vec<Register>,
    /// The part of its last register that a load fills. The rest stays as it is.
    pub loaded_part: Part,
    /// Whether it is a load that delivers to LDS.
    pub loads_to_lds: bool,
    /// Whether it is a store that takes its data from LDS.
    pub stores_from_lds: bool,
    /// Whether it is an atomic access that only its own workgroup is sure to see.
    pub is_narrow: bool,
    /// Whether it is a store that looks like a volatile one.
    pub is_volatile: bool,
    /// Those of one lane.
    pub flops: u32,
    pub(super) aim: OnceLock<Option<Aim>>,
}

impl CodeSite {
    pub(super) fn new(offset: u32, inst: &Inst, halves: SmallVec<[InstFacts; 1]>, role: Option<LoopRole>) -> Self {
        let reads: SmallVec<_> = halves.iter().flat_map(|half| &half.reads).copied().collect();
        let writes: SmallVec<_> = halves.iter().flat_map(|half| &half.writes).copied().collect();
        let class = halves[0].class;
        let memory = if let InstClass::Memory(memory) = class { Some(memory) } else { None };
        let load = memory.filter(|memory| memory.kind == MemoryKind::Load);
        let touch = match role {
            Some(LoopRole::Polls) => Touch::AcquireLoad,
            Some(LoopRole::RetriesSum) => Touch::RetriedSum,
            None => memory.map_or(Touch::None, |memory| touch_of(inst, memory)),
        };
        let releases = touch.is_atomic() && touch != Touch::RetriedSum;
        let overwrites = |kind| matches!(kind, AtomicKind::Swap | AtomicKind::SwapMarked);
        Self {
            offset,
            is_scalar: inst.is_scalar(),
            named: halves.iter().flat_map(|half| half.all_reads().chain(half.all_writes())).collect(),
            reads,
            writes,
            event: event_of(inst, class),
            timing: halves[0].timing,
            halves,
            touch,
            polls: role == Some(LoopRole::Polls),
            releases,
            acquires: touch == Touch::AcquireLoad || releases && inst.dst.place != Place::None,
            builds_on_memory: memory
                .is_some_and(|it| matches!(it.kind, MemoryKind::Atomic(it) if !overwrites(it.kind))),
            data: memory.map(|memory| memory.data(inst)).unwrap_or_default(),
            loaded_part: load.map_or(Part::Dword, |load| load.part),
            loads_to_lds: load.is_some_and(|load| load.writes(inst)),
            stores_from_lds: inst.is_store_from_lds() || inst.op == Op::tensor_store_from_lds,
            is_narrow: false,
            is_volatile: false,
            flops: 0,
            aim: OnceLock::new(),
        }
    }

    /// The facts about the instruction. Only arithmetic has a second half.
    #[inline]
    pub fn facts(&self) -> &InstFacts {
        &self.halves[0]
    }

    /// Whether it is a tensor instruction, which is shown once for each piece of its tile.
    #[inline]
    pub fn moves_tile(&self) -> bool {
        matches!(self.timing, Timing::Counts { counter: Counter::Tensor, .. })
    }

    /// The registers that an access fills or takes, one for each dword.
    pub fn data_of(&self, access: &ObservedAccess<'_>) -> &[Register] {
        let dwords = access.bytes.div_ceil(4) as usize;
        access.piece.and_then(|piece| self.data.chunks(dwords).nth(piece.into())).unwrap_or_default()
    }
}

fn event_of(inst: &Inst, class: InstClass) -> Event {
    const WORKGROUP: Place = Place::Int(-1);
    const CLUSTER: i8 = -3;
    match (class, inst.op) {
        (_, Op::s_barrier_signal_other | Op::s_barrier_signal_isfirst) if inst.src[0].place != WORKGROUP => {
            Event::Signal { is_of_cluster: inst.src[0].place == Place::Int(CLUSTER) }
        }
        (_, Op::s_barrier_wait_other) => Event::Await { is_of_cluster: inst.immediate == i32::from(CLUSTER) },
        (InstClass::Control(Control::Barrier), _) => Event::Barrier,
        (InstClass::Control(Control::GridBarrier), _) => Event::GridBarrier,
        (InstClass::Control(Control::Call(_) | Control::Jump), _) => Event::Leap,
        (InstClass::BackwardPermute, _) => Event::Shuffle(Shuffle::default()),
        (_, Op::buffer_gl1_inv | Op::buffer_wbinvl1 | Op::buffer_wbinvl1_vol | Op::buffer_invl2) => Event::Invalidation,
        (_, Op::buffer_inv | Op::global_inv | Op::global_wbinv) if inst.access().leaves_workgroup => {
            Event::Invalidation
        }
        _ => Event::None,
    }
}

/// Whether an access says that its scope is the workgroup. gfx12 says so of all atomic ones, and gfx942 and gfx950 of
/// loads and stores.
pub(super) fn has_narrow_scope(architecture: Architecture, inst: &Inst, memory: MemoryClass) -> bool {
    let (is_update, flags) = (matches!(memory.kind, MemoryKind::Atomic(_)), inst.access());
    matches!(inst.encoding, Encoding::Global | Encoding::Flat)
        && !flags.leaves_workgroup
        && match architecture.generation() {
            Generation::Gfx12 => is_update || flags.coherent,
            Generation::Gfx9 if architecture.has_architected_scratch() => !is_update && flags.coherent,
            _ => false,
        }
}

fn touch_of(inst: &Inst, memory: MemoryClass) -> Touch {
    use AtomicKind::*;
    let atomic = match (memory.kind, memory.scope(inst)) {
        (MemoryKind::Load, AccessScope::ComputeUnit) => return Touch::Read,
        (MemoryKind::Load, AccessScope::Wider) => return Touch::AcquireLoad,
        (MemoryKind::Store, AccessScope::ComputeUnit) => return Touch::Store,
        (MemoryKind::Store, AccessScope::Wider) => return Touch::Signal,
        (MemoryKind::Atomic(atomic), _) => atomic,
    };
    match atomic.kind {
        CompareSwap | FloatCompareSwap => Touch::CompareSwap,
        Swap | SwapMarked => Touch::Signal,
        // A wave that looks at the bits that it has set or cleared is working a lock.
        And | Or | MaskOr if inst.dst.place != Place::None => Touch::Signal,
        And | Or | MaskOr | Xor | Add | Sub | ReverseSub | Min | Max | MinSigned | MaxSigned | Increment
        | Decrement | FloatAdd | FloatMin | FloatMax | HalvesAdd | BfloatsAdd | SubIfEnough | SaturatingSub | Wrap
        | Arrive | Barrier => Touch::Accumulate,
    }
}
