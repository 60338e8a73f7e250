//! What the checks need to know of one instruction.

use device::ObservedAccess;
use isa::{Inst, Part, Place, Register};
use semantics::AtomicKind;
use semantics::facts::{AccessScope, Control, InstClass, InstFacts, MemoryClass, MemoryKind, Timing};
use smallvec::SmallVec;

use super::loops::LoopRole;
use crate::touch::Touch;

/// A small set of registers, which may take one for another.
#[derive(Clone, Copy, Default)]
pub struct Sketch([u64; 6]);

impl Sketch {
    pub fn add(&mut self, register: Register) {
        let bit = match register {
            Register::Sgpr(index) => u16::from(index % 128),
            Register::Vgpr(index) => 128 + index % 256,
            Register::Scc => return,
        };
        self.0[usize::from(bit / 64)] |= 1 << (bit % 64);
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |any, (own, other)| any | own & other) != 0
    }
}

impl FromIterator<Register> for Sketch {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut sketch = Self::default();
        registers.into_iter().for_each(|register| sketch.add(register));
        sketch
    }
}

pub struct CodeSite {
    pub offset: u32,
    pub is_scalar: bool,
    /// The registers that the operands name, in both halves of a dual instruction.
    pub reads: SmallVec<[Register; 8]>,
    pub writes: SmallVec<[Register; 8]>,
    /// The sketch holds both of those.
    pub named: Sketch,
    /// Whether the instruction neither reaches memory, nor waits for it, nor meets other waves.
    pub only_computes: bool,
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
}

impl CodeSite {
    pub(super) fn new(offset: u32, inst: &Inst, halves: SmallVec<[InstFacts; 1]>, role: Option<LoopRole>) -> Self {
        let reads: SmallVec<_> = halves.iter().flat_map(|half| &half.reads).copied().collect();
        let writes: SmallVec<_> = halves.iter().flat_map(|half| &half.writes).copied().collect();
        let (class, timing) = (halves[0].class, halves[0].timing);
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
            named: reads.iter().chain(&writes).copied().collect(),
            reads,
            writes,
            only_computes: timing == Timing::Prompt && class != InstClass::Control(Control::Barrier),
            halves,
            touch,
            polls: role == Some(LoopRole::Polls),
            releases,
            acquires: touch == Touch::AcquireLoad || releases && inst.dst.place != Place::None,
            builds_on_memory: memory
                .is_some_and(|it| matches!(it.kind, MemoryKind::Atomic(it) if !overwrites(it.kind))),
            data: memory.map(|memory| memory.data(inst)).unwrap_or_default(),
            loaded_part: load.map_or(Part::Dword, |load| load.part),
        }
    }

    /// The facts about the instruction. Only arithmetic has a second half.
    #[inline]
    pub fn facts(&self) -> &InstFacts {
        &self.halves[0]
    }

    /// The registers that an access fills or takes, one for each dword.
    pub fn data_of(&self, access: &ObservedAccess<'_>) -> &[Register] {
        let dwords = access.bytes.div_ceil(4) as usize;
        access.piece.and_then(|piece| self.data.chunks(dwords).nth(piece.into())).unwrap_or_default()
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
        | Decrement | FloatAdd | FloatMin | FloatMax | HalvesAdd | BfloatsAdd | SubIfEnough | SaturatingSub | Wrap => {
            Touch::Accumulate
        }
    }
}
