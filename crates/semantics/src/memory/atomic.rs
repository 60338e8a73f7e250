//! Atomic updates of memory.

use isa::{Encoding, Inst, Place};
use target::Architecture;

use super::denormals::Flushing;
use crate::concrete::join_dwords;
use crate::math::float::{self, BFLOAT_EXPONENT, HALF_EXPONENT, flush, flush_both};
use crate::math::minifloat::{from_bfloat, to_bfloat};
use crate::operand::vgpr_index;
use crate::value::{Float, Integer};
use crate::{Access, Alu, Bits, ConcreteWave, LaneValue, Machine, Mode, Space, U32, U64};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
pub enum AtomicKind {
    Swap,
    /// The operands are the new value and the expected one.
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    And,
    Or,
    Xor,
    Min,
    Max,
    MinSigned,
    MaxSigned,
    /// Counts up, wrapping to zero after the operand.
    Increment,
    Decrement,
    FloatAdd,
    FloatMin,
    FloatMax,
    FloatCompareSwap,
    /// Two f16 sums.
    HalvesAdd,
    BfloatsAdd,
    /// Subtracts unless the result would be negative.
    SubIfEnough,
    SaturatingSub,
    /// Subtracts the first operand if there is enough, and else adds the second.
    Wrap,
    /// Clears the first operand's bits and sets the second's.
    MaskOr,
    /// Writes each dword whose top bit is set, without that bit.
    SwapMarked,
    /// Counts arrivals at a barrier in LDS, whose two dwords have the count with the phase, and the count to start from.
    Arrive,
    /// Changes the state of a named barrier or a cluster's, as [`barrier`] lays it out.
    Barrier,
}

/// A barrier's word has the signals so far in its low byte, then the number of members, then the phase. The operand has
/// the flags here, and a new number of members or zero.
pub(crate) mod barrier {
    pub const MEMBERS_SHIFT: u32 = 8;
    pub const PHASE_SHIFT: u32 = 16;
    pub const SIGNAL: u32 = 1;
    pub const LEAVE: u32 = 2;
    /// Forgets the signals so far.
    pub const RESET: u32 = 4;
    /// The new number of members counts only if the barrier has none.
    pub const BY_DEFAULT: u32 = 8;

    use crate::{Alu, U32};

    pub fn updated<A: Alu>(state: U32<A>, change: U32<A>) -> U32<A> {
        let (old, given) = (state.field(MEMBERS_SHIFT, 7), change.field(MEMBERS_SHIFT, 7));
        let keeps = given.is_zero() | ((change & BY_DEFAULT).ne(0) & old.ne(0));
        let members = (keeps.select::<u32>(old, given) - (change & LEAVE).min(1)) & 127;
        let signals = ((change & RESET).is_zero().select::<u32>(state, 0) + (change & SIGNAL)) & 127;
        let opens = members.ne(0) & signals.ge(members);
        ((state >> PHASE_SHIFT) << PHASE_SHIFT)
            + (members << MEMBERS_SHIFT)
            + opens.select::<u32>(1 << PHASE_SHIFT, signals)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub kind: AtomicKind,
    /// 4 or 8.
    pub bytes: u8,
    /// `ds_cmpst` names the expected value first.
    expected_first: bool,
    /// In global memory, and in LDS.
    flushing: [Flushing; 2],
}

impl Atomic {
    /// The result keeps denormals.
    pub const fn new(kind: AtomicKind, bytes: u8) -> Self {
        Self { kind, bytes, expected_first: false, flushing: [Flushing::NONE; 2] }
    }

    /// The addition of one dword.
    pub(crate) const ADD: Self = Self::new(AtomicKind::Add, 4);

    /// From the end of a mnemonic in any generation's spelling: `umin_x2`, `min_u64`, `min_rtn_u64`.
    pub(super) fn named(name: &str) -> Option<Self> {
        use AtomicKind::*;
        let mut words = name.split('_').filter(|word| !matches!(*word, "rtn" | "num" | "src2" | "pk" | "clamp"));
        let operation = words.next()?;
        let format = words.next_back().unwrap_or("b32");
        let bytes = match format {
            "b32" | "u32" | "i32" | "f32" | "uint" | "int" | "flt" | "f16" | "bf16" => 4,
            "b64" | "u64" | "i64" | "f64" | "x2" => 8,
            _ => return None,
        };
        let kind = match (operation, &format[..1]) {
            _ if format == "f16" => HalvesAdd,
            _ if format == "bf16" => BfloatsAdd,
            ("cond", _) => SubIfEnough,
            _ if words.next().is_some() => return None,
            ("add", "f") => FloatAdd,
            ("min", "f") | ("fmin", _) => FloatMin,
            ("max", "f") | ("fmax", _) => FloatMax,
            ("cmpswap" | "cmpst" | "cmpstore", "f") | ("fcmpswap", _) => FloatCompareSwap,
            ("sub", _) if name.contains("clamp") => SaturatingSub,
            ("csub", _) => SaturatingSub,
            ("wrap", _) => Wrap,
            ("mskor", _) => MaskOr,
            ("condxchg32", _) => SwapMarked,
            ("min", "i") | ("smin", _) => MinSigned,
            ("max", "i") | ("smax", _) => MaxSigned,
            ("min" | "umin", _) => Min,
            ("max" | "umax", _) => Max,
            ("swap" | "wrxchg" | "storexchg" | "write", _) => Swap,
            ("cmpswap" | "cmpst" | "cmpstore", _) => CompareSwap,
            ("add", _) => Add,
            ("sub", _) => Sub,
            ("rsub", _) => ReverseSub,
            ("and", _) => And,
            ("or", _) => Or,
            ("xor", _) => Xor,
            ("inc", _) => Increment,
            ("dec", _) => Decrement,
            _ => return None,
        };
        Some(Self { expected_first: operation == "cmpst", ..Self::new(kind, bytes) })
    }

    /// As a wave carries it out with an address in `space`.
    pub fn issued(self, space: Space, architecture: Architecture, mode: Mode) -> Self {
        Self { flushing: Flushing::of(self.kind, self.bytes, space, architecture, mode), ..self }
    }

    /// For a flat address that turns out not to be global.
    #[inline(always)]
    pub fn in_lds(self) -> Self {
        Self { flushing: [self.flushing[1]; 2], ..self }
    }

    pub fn flushes_denormals(self) -> bool {
        self.flushing[0] != Flushing::default()
    }

    /// What memory holds afterwards. All values are `bytes` wide.
    #[inline(always)]
    pub fn update<A: Alu>(self, old: A, operands: [A; 2]) -> A {
        if self.bytes == 8 {
            self.update_as::<A, i64, f64>(old, operands)
        } else {
            self.update_as::<A, i32, f32>(old, operands)
        }
    }

    #[inline(always)]
    fn update_as<A: Alu, S: Integer, F: Float>(self, old: A, [operand, second]: [A; 2]) -> A {
        let [a, b, c] = [old, operand, second].map(LaneValue::<A, F::Bits>::new);
        let [zero, one] = [0, 1].map(LaneValue::<A, F::Bits>::from_raw);
        let Flushing { inputs, result } = self.flushing[0];
        let flushed = |value: LaneValue<A, F>, flushes: bool| if flushes { flush(value) } else { value };
        let input = |bits: LaneValue<A, F::Bits>| flushed(bits.cast(), inputs);
        let chosen = |extreme: LaneValue<A, F>| match (inputs, result) {
            (true, false) => extreme.bits().eq(input(a).bits()).select::<F::Bits>(a, b).0,
            _ => extreme.0,
        };
        match self.kind {
            AtomicKind::Swap => operand,
            AtomicKind::CompareSwap => a.eq(c).select::<F::Bits>(b, a).0,
            AtomicKind::Add => (a + b).0,
            AtomicKind::Sub => (a - b).0,
            AtomicKind::ReverseSub => (b - a).0,
            AtomicKind::And => (a & b).0,
            AtomicKind::Or => (a | b).0,
            AtomicKind::Xor => (a ^ b).0,
            AtomicKind::Min => a.min(b).0,
            AtomicKind::Max => a.max(b).0,
            AtomicKind::MinSigned => a.cast::<S>().min(b.cast::<S>()).0,
            AtomicKind::MaxSigned => a.cast::<S>().max(b.cast::<S>()).0,
            AtomicKind::Increment => a.ge(b).select::<F::Bits>(zero, a + one).0,
            AtomicKind::Decrement => (a.is_zero() | a.gt(b)).select::<F::Bits>(b, a - one).0,
            AtomicKind::FloatAdd => flushed(input(a) + input(b), result).0,
            AtomicKind::FloatMin => chosen(float::min(input(a), input(b))),
            AtomicKind::FloatMax => chosen(float::max(input(a), input(b))),
            AtomicKind::FloatCompareSwap => flushed(input(a).eq(input(c)).select::<F::Bits>(b, a).cast(), result).0,
            AtomicKind::HalvesAdd => {
                self.in_halves([old, operand], HALF_EXPONENT, |a, b| (a.half_to_float() + b.half_to_float()).to_half())
            }
            AtomicKind::BfloatsAdd => {
                self.in_halves([old, operand], BFLOAT_EXPONENT, |a, b| to_bfloat(from_bfloat(a) + from_bfloat(b)))
            }
            AtomicKind::SubIfEnough => a.ge(b).select::<F::Bits>(a - b, a).0,
            AtomicKind::SaturatingSub => (a.max(b) - b).0,
            AtomicKind::Wrap => a.ge(b).select::<F::Bits>(a - b, a + c).0,
            AtomicKind::MaskOr => ((a & !b) | c).0,
            AtomicKind::Barrier => barrier::updated(U32::new(old), U32::new(operand)).0,
            AtomicKind::Arrive => {
                // The count has 29 bits, and borrows from the phase above it when the last has arrived.
                const COUNT: u32 = (1 << 29) - 1;
                let (old, left) = (U64::new(old), U64::new(old).low() - U64::new(operand).low());
                left.bit(28).select::<u32>((left & !COUNT) | (old.high() & 0xffff), left).with_high(old.high()).0
            }
            AtomicKind::SwapMarked => {
                let marks = b & LaneValue::from_raw(0x8000_0000_8000_0000);
                let written = (marks >> 31) * LaneValue::from_raw(u32::MAX.into());
                ((a & !written) | ((b ^ marks) & written)).0
            }
        }
    }

    #[inline(always)]
    fn in_halves<A: Alu>(self, pairs: [A; 2], exponent: u32, operation: impl Fn(U32<A>, U32<A>) -> U32<A>) -> A {
        let Flushing { inputs, result } = self.flushing[0];
        let flushed = |pair: U32<A>, flushes: bool| if flushes { flush_both(pair, exponent) } else { pair };
        let [a, b] = pairs.map(|pair| flushed(U32::new(pair), inputs));
        flushed(operation(a, b) | (operation(a >> 16, b >> 16) << 16), result).0
    }

    /// How many values a global, buffer or image instruction's data holds.
    pub fn operands(self) -> u8 {
        if matches!(self.kind, AtomicKind::CompareSwap | AtomicKind::FloatCompareSwap) { 2 } else { 1 }
    }

    /// Takes the two operands as the instruction names them, and gives them as [`Self::update`] takes them.
    pub(crate) fn new_value_first<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.expected_first { [second, first] } else { [first, second] }
    }

    /// Updates global memory with the operands in `data`, and returns the old value.
    pub(super) fn apply(self, wave: &mut dyn ConcreteWave, address: u64, data: [u32; 4]) -> u64 {
        let mut operands = data.chunks(usize::from(self.bytes / 4)).map(|dwords| Bits(join_dwords(dwords) as u64));
        let operands = [(); 2].map(|()| operands.next().unwrap_or(Bits(0)));
        let atomic = self.issued(Space::Global, wave.architecture(), wave.mode());
        wave.update(address, self.bytes, &|old| atomic.update(Bits(old), operands).0)
    }

    pub(super) fn execute<M: Machine>(self, m: &mut M, inst: &Inst, access: Access<M::Row>) {
        let dwords = u16::from(self.bytes / 4);
        let first = vgpr_index(inst.src[1]).unwrap_or_default();
        let second = match inst.encoding {
            Encoding::Ds => vgpr_index(inst.src[2]).unwrap_or(first),
            _ => first + dwords * u16::from(self.operands() - 1),
        };
        let [first, second] = self.new_value_first([first, second]);
        let data = match inst.src[1].place {
            // An asynchronous arrival counts as one.
            Place::None => [1, 0, 0, 0].map(|value| m.splat(value.into())),
            _ => [first, first + dwords - 1, second, second + dwords - 1].map(|register| m.vgpr(register)),
        };
        let atomic = self.issued(access.address.space, m.architecture(), m.mode());
        let old = m.atomic(access, atomic, data);
        if let Some(dst) = vgpr_index(inst.dst) {
            (dst..dst + dwords).zip(old).for_each(|(register, row)| m.set_vgpr(register, row));
        }
    }
}
