//! What the checks need to know of one instruction.

use device::MemoryAccess;
use isa::{Encoding, Extra, Inst, Op, Operand, Place};
use smallvec::SmallVec;

use super::counters::Timing;
use super::{Flow, Kernel, polling};
use crate::memory::Touch;

/// How far before a compare-and-swap the addition lies in the loop that stands for a float's atomic addition.
const SUM_DISTANCE: u64 = 48;

/// Scalar registers have their own numbers, and vector registers follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u16);

impl Register {
    pub const SCC: Self = Self(255);
    const FIRST_VECTOR: u16 = 256;
    pub const COUNT: usize = 1024;

    pub fn scalar(index: u8) -> Self {
        Self(index.into())
    }

    pub fn vector(index: u16) -> Self {
        Self(Self::FIRST_VECTOR + index)
    }

    pub fn as_vector(self) -> Option<u16> {
        self.0.checked_sub(Self::FIRST_VECTOR)
    }
}

impl std::fmt::Display for Register {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use isa::{FIRST_AGPR, sgpr};
        match (self.as_vector(), self.0 as u8) {
            (Some(index @ FIRST_AGPR..), _) => write!(out, "a{}", index - FIRST_AGPR),
            (Some(index), _) => write!(out, "v{index}"),
            (_, sgpr::M0) => write!(out, "m0"),
            (_, index) if index & !1 == sgpr::VCC => write!(out, "vcc_{}", ["lo", "hi"][usize::from(index & 1)]),
            (_, index) if index & !1 == sgpr::EXEC => write!(out, "exec_{}", ["lo", "hi"][usize::from(index & 1)]),
            (_, index @ sgpr::TTMP..) => write!(out, "ttmp{}", index - sgpr::TTMP),
            (_, index) => write!(out, "s{index}"),
        }
    }
}

/// A small set of registers, which may take one for another.
#[derive(Clone, Copy, Default)]
pub struct Sketch([u64; 6]);

impl Sketch {
    pub fn add(&mut self, register: Register) {
        let bit = register.as_vector().map_or(register.0 % 128, |index| 128 + index % 256);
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

/// None for a constant.
pub fn registers(operand: Operand) -> impl Iterator<Item = Register> + Clone {
    let (Register(first), count) = match operand.place {
        Place::Sgpr(index) => (Register::scalar(index), operand.dwords),
        Place::Vgpr(index) => (Register::vector(index), operand.dwords),
        _ => (Register(0), 0),
    };
    (first..first + u16::from(count)).map(Register)
}

/// A dual instruction has two.
pub fn halves(inst: &Inst) -> impl Iterator<Item = &Inst> {
    [inst].into_iter().chain(if let Extra::Dual(second) = &inst.extra { Some(&**second) } else { None })
}

pub(super) fn results(inst: &Inst) -> impl Iterator<Item = Register> {
    halves(inst).flat_map(|half| [half.dst, half.carry]).flat_map(registers)
}

/// Whether it runs once for the wave, whatever lanes are active.
pub fn is_scalar(inst: &Inst) -> bool {
    use Encoding::*;
    matches!(inst.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp | Smem)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    Workgroup,
    Grid,
}

pub struct Site {
    pub offset: u32,
    pub is_scalar: bool,
    pub reads: SmallVec<[Register; 8]>,
    pub writes: SmallVec<[Register; 8]>,
    /// Both of those.
    pub named: Sketch,
    /// Whether it neither reaches memory, nor waits for it, nor meets other waves.
    pub only_computes: bool,
    pub timing: Timing,
    /// For each of its halves.
    pub flows: SmallVec<[Flow; 2]>,
    pub meeting: Option<Meeting>,
    /// What its accesses are taken for. A load is a peek if it bypasses the cache or stands in a loop that waits.
    pub touch: Touch,
    pub polls: bool,
    /// Whether it can send word to other waves. The loop for a float's sum only seems to.
    pub signals: bool,
    /// Whether it can bring word from other waves: a peek, or an atomic that returns a value.
    pub listens: bool,
    /// Whether an atomic's result depends on what was in memory.
    pub builds_on_memory: bool,
    /// What a load writes, and what a store or an atomic reads, in order.
    data: SmallVec<[Register; 8]>,
    /// A load that leaves the low half of its register as it is.
    pub loads_high_half: bool,
    adds_floats: bool,
}

impl Site {
    pub(super) fn new(kernel: &Kernel, offset: u32, inst: &Inst) -> Self {
        let name = inst.op.name();
        let mut reads: SmallVec<_> = halves(inst).flat_map(|half| half.src).flat_map(registers).collect();
        if let Extra::Image(image) = &inst.extra {
            // gfx9 does not say how many registers an address has.
            let count = if image.dim.is_some() { image.address_count.into() } else { 1 };
            reads.extend(image.address[..count].iter().map(|&index| Register::vector(index.into())));
        }
        let touch = touch_of(kernel, offset, inst);
        let polls = matches!(touch, Touch::Read | Touch::Peek) && polling::polls(kernel, offset, inst);
        let signals = touch.is_atomic() && touch != Touch::RetriedSum;
        let data = match (touch, inst.encoding) {
            (Touch::Read | Touch::Peek, _) => &[inst.dst][..],
            (_, Encoding::Ds) => &inst.src[1..3],
            _ => &inst.src[1..2],
        };
        let timing = Timing::of(kernel.module.architecture.generation(), inst);
        let meeting = match inst.op {
            Op::s_barrier | Op::s_barrier_wait => Some(Meeting::Workgroup),
            Op::ds_gws_barrier => Some(Meeting::Grid),
            _ => None,
        };
        Self {
            offset,
            is_scalar: is_scalar(inst),
            named: reads.iter().copied().chain(results(inst)).collect(),
            reads,
            writes: results(inst).collect(),
            only_computes: matches!(timing, Timing::Prompt) && meeting.is_none(),
            timing,
            flows: halves(inst).map(Flow::of).collect(),
            meeting,
            touch: if polls { Touch::Peek } else { touch },
            polls,
            signals,
            listens: polls || touch == Touch::Peek || signals && inst.dst.place != Place::None,
            builds_on_memory: touch.is_atomic() && !has_any(name, &["_swap", "xchg", "_store", "_write"]),
            data: data.iter().copied().flat_map(registers).collect(),
            loads_high_half: name.contains("d16_hi"),
            adds_floats: halves(inst).any(|half| has_any(half.op.name(), &["v_add_f", "v_sub_f", "v_pk_add_f"])),
        }
    }

    /// The registers that an access fills or takes, one for each dword.
    pub fn data_of(&self, access: &MemoryAccess<'_>) -> &[Register] {
        let dwords = access.bytes.div_ceil(4) as usize;
        access.piece.and_then(|piece| self.data.chunks(dwords).nth(piece.into())).unwrap_or_default()
    }
}

pub(super) fn has_any(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

fn touch_of(kernel: &Kernel, offset: u32, inst: &Inst) -> Touch {
    let is_coherent = match &inst.extra {
        _ if has_any(inst.op.name(), &["permute", "swizzle", "s_mem"]) => return Touch::None,
        Extra::Access(access) => access.coherent,
        Extra::Image(_) => false,
        _ => return Touch::None,
    };
    let (name, returns) = (inst.op.name(), inst.dst.place != Place::None);
    let follows_sum = || {
        let pc = kernel.module.base + u64::from(offset);
        (pc - SUM_DISTANCE..pc).step_by(4).any(|pc| kernel.module.known_site(pc).is_some_and(|site| site.adds_floats))
    };
    match name {
        _ if has_any(name, &["cmpswap", "cmpst"]) && follows_sum() => Touch::RetriedSum,
        _ if has_any(name, &["cmpswap", "cmpst"]) => Touch::CompareSwap,
        _ if has_any(name, &["swap", "xchg"]) => Touch::Signal,
        _ if has_any(name, &["_load", "_read", "_sample", "_gather"]) => {
            if is_coherent {
                Touch::Peek
            } else {
                Touch::Read
            }
        }
        _ if has_any(name, &["_store", "_write"]) => {
            if is_coherent {
                Touch::Signal
            } else {
                Touch::Store
            }
        }
        _ if returns && has_any(name, &["_or", "_and"]) => Touch::Signal,
        _ => Touch::Accumulate,
    }
}
