//! What an instruction does to memory.

use isa::{Encoding, Inst, Op, Part, Register};

use crate::memory::{ImageAction, MemoryOp, ScalarAccess};
use crate::{Atomic, Formatted, ImageOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryClass {
    pub kind: MemoryKind,
    /// The part of the last data register that is loaded or stored.
    pub part: Part,
    /// Whether a load goes through the sampler.
    pub samples: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Load,
    Store,
    Atomic(Atomic),
}

/// Which waves an access is coherent with. The cache policy bits of older generations tell no more scopes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessScope {
    /// The access stays in LDS, or may be served by the compute unit's own cache.
    ComputeUnit,
    /// The access goes past that cache, as atomic and volatile accesses do.
    Wider,
}

impl MemoryClass {
    pub(super) fn of(op: Op, encoding: Encoding) -> Option<Self> {
        use MemoryKind::{Load, Store};
        let new = |kind, part| Self { kind, part, samples: false };
        let whole = |kind| new(kind, Part::Dword);
        if let Some(Formatted { stores, channels, d16, upper }) = Formatted::of(op) {
            let part = if d16 && channels % 2 == 1 { Part::Word(upper.into()) } else { Part::Dword };
            return Some(new(if stores { Store } else { Load }, part));
        }
        if let Some(image) = ImageOp::of(op) {
            return match image.action {
                ImageAction::Load => Some(whole(Load)),
                ImageAction::Sample | ImageAction::Gather => Some(Self { samples: true, ..whole(Load) }),
                ImageAction::Store => Some(whole(Store)),
                ImageAction::Atomic(atomic) => Some(whole(MemoryKind::Atomic(atomic))),
                ImageAction::Measure => None,
            };
        }
        if matches!(op, Op::tensor_load_to_lds | Op::tensor_store_from_lds) {
            return Some(whole(if op == Op::tensor_load_to_lds { Load } else { Store }));
        }
        if matches!(op, Op::ds_append | Op::ds_consume) {
            return Some(whole(MemoryKind::Atomic(Atomic::ADD)));
        }
        Some(match MemoryOp::of(op, encoding)? {
            MemoryOp::Load(transfer) => new(Load, transfer.part),
            MemoryOp::Store(transfer) => new(Store, transfer.part),
            MemoryOp::LoadTwo { .. }
            | MemoryOp::LoadScalars(_)
            | MemoryOp::LoadTransposed(_)
            | MemoryOp::Scalar(ScalarAccess::Load(_)) => whole(Load),
            MemoryOp::StoreTwo { .. } | MemoryOp::Scalar(ScalarAccess::Store(_)) => whole(Store),
            MemoryOp::Atomic(atomic)
            | MemoryOp::SwapTwo { swap: atomic, .. }
            | MemoryOp::FromLds(atomic)
            | MemoryOp::Scalar(ScalarAccess::Atomic(atomic)) => whole(MemoryKind::Atomic(atomic)),
        })
    }

    pub fn scope(self, inst: &Inst) -> AccessScope {
        // An atomic's policy bits say whether it returns a value. It always goes to the cache that the device shares.
        let is_far_atomic = matches!(self.kind, MemoryKind::Atomic(_)) && inst.encoding != Encoding::Ds;
        if is_far_atomic || inst.access().coherent { AccessScope::Wider } else { AccessScope::ComputeUnit }
    }

    /// Whether the instruction changes memory, as even a load does that delivers to LDS.
    pub fn writes(self, inst: &Inst) -> bool {
        self.kind != MemoryKind::Load || inst.access().lds
    }

    /// The registers that a load fills, or that a store or an atomic takes its data from, in order.
    pub fn data(self, inst: &Inst) -> Vec<Register> {
        let operands = match (self.kind, inst.encoding) {
            (MemoryKind::Load, _) => &[inst.dst][..],
            _ if inst.access().lds => &[],
            (_, Encoding::Ds) => &inst.src[1..3],
            _ => &inst.src[1..2],
        };
        operands.iter().flat_map(|operand| operand.registers()).collect()
    }

    /// For a compare-and-swap, the registers of the new value and those of the expected one.
    pub fn swap_operands(self, inst: &Inst) -> Option<[Vec<Register>; 2]> {
        let MemoryKind::Atomic(atomic) = self.kind else { return None };
        let data = self.data(inst);
        let mut values = data.chunks(usize::from(atomic.bytes / 4)).map(<[_]>::to_vec);
        (atomic.operands() == 2).then_some(atomic.new_value_first([values.next()?, values.next()?]))
    }
}
