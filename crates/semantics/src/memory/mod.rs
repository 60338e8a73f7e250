//! Loads, stores and atomics. A mnemonic's prefix says how addresses are formed, and the rest what is moved.

mod address;
pub mod atomic;
mod buffer;
mod denormals;
mod formatted;
mod image;
mod lds;
pub mod plain;
mod scalar;
mod tensor;
mod texture_lane;
mod transfer;
mod transpose;

use isa::{Encoding, Inst, Op};

use self::atomic::Atomic;
pub use self::buffer::SCRATCH_DESCRIPTOR;
pub use self::formatted::{Formatted, FormattedAccess};
pub(crate) use self::image::Action as ImageAction;
pub use self::image::{ImageAccess, ImageOp};
pub use self::scalar::ScalarAccess;
pub use self::texture_lane::TextureLane;
use self::transfer::Transfer;
use self::transpose::Transposition;
use crate::meaning::Concrete;
use crate::operand::{dword, vgpr_index};
use crate::{Access, Address, Machine, Meaning, Space};

#[derive(Clone, Copy)]
pub enum MemoryOp {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
    /// Two LDS accesses of `bytes` each, whose offsets count `unit` bytes.
    LoadTwo {
        bytes: u8,
        unit: u16,
    },
    StoreTwo {
        bytes: u8,
        unit: u16,
    },
    SwapTwo {
        swap: Atomic,
        unit: u16,
    },
    /// An LDS atomic whose operand is in LDS too.
    FromLds(Atomic),
    LoadScalars(Transfer),
    Scalar(ScalarAccess),
    LoadTransposed(Transposition),
}

pub fn meaning<M: Machine>(op: Op, encoding: Encoding) -> Option<Meaning<M>> {
    if is_hint(op) {
        return Some(Meaning::Nothing);
    }
    let concrete = || Formatted::of(op).map(Concrete::Formatted).or_else(|| ImageOp::of(op).map(Concrete::Image));
    (CacheControl::of(op).map(CacheControl::meaning))
        .or_else(|| {
            scalar::routine(op).or_else(|| lds::routine(op)).or_else(|| tensor::routine(op)).map(Meaning::Routine)
        })
        .or_else(|| concrete().map(Meaning::Concrete))
        .or_else(|| MemoryOp::of(op, encoding).map(Meaning::Memory))
}

/// Whether the instruction has no effect here, where memory is coherent and a grid's barrier needs no setting up.
pub fn is_hint(op: Op) -> bool {
    use Op::*;
    let prefetches = matches!(
        op,
        s_prefetch_data | s_prefetch_data_pc_rel | s_prefetch_inst | s_prefetch_inst_pc_rel | s_buffer_prefetch_data
    );
    prefetches
        || matches!(op, flat_prefetch_b8 | global_prefetch_b8)
        || matches!(
            op,
            s_atc_probe | s_atc_probe_buffer | s_dcache_discard | s_dcache_discard_x2 | ds_nop | ds_gws_init
        )
}

/// How far an instruction reaches that writes a cache back or invalidates it.
#[derive(Clone, Copy)]
pub enum CacheControl {
    ComputeUnit,
    Wider,
    /// The instruction's cache policy says how far.
    ByPolicy,
}

impl CacheControl {
    pub fn of(op: Op) -> Option<Self> {
        use Op::*;
        Some(match op {
            buffer_gl0_inv | s_dcache_inv | s_dcache_inv_vol | s_dcache_wb | s_dcache_wb_vol | s_gl1_inv => {
                Self::ComputeUnit
            }
            buffer_gl1_inv | buffer_wbinvl1 | buffer_wbinvl1_vol | buffer_invl2 | buffer_wbl2 => Self::Wider,
            buffer_inv | global_inv | global_wb | global_wbinv => Self::ByPolicy,
            _ => return None,
        })
    }

    /// A workgroup runs on one thread, so only the controls that reach further need a fence.
    fn meaning<M: Machine>(self) -> Meaning<M> {
        match self {
            Self::ComputeUnit => Meaning::Nothing,
            Self::Wider => Meaning::Routine(|m, _| m.fence()),
            Self::ByPolicy => Meaning::Routine(|m, inst| {
                if inst.access().leaves_workgroup {
                    m.fence();
                }
            }),
        }
    }
}

impl MemoryOp {
    pub(crate) fn of(op: Op, encoding: Encoding) -> Option<Self> {
        if let Some(transposition) = Transposition::of(op) {
            return Some(Self::LoadTransposed(transposition));
        }
        let (_, name) = op.name().split_once('_')?;
        match encoding {
            Encoding::Smem => scalar::memory_op(op),
            Encoding::Ds => lds::memory_op(name),
            Encoding::Flat | Encoding::Global | Encoding::Scratch | Encoding::Buffer => match name.split_once('_')? {
                ("load", what) => Transfer::named(what).map(Self::Load),
                ("store", what) => Transfer::named(what).map(Self::Store),
                ("atomic", what) => Atomic::named(what).map(Self::Atomic),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn atomic(self) -> Option<Atomic> {
        match self {
            Self::Atomic(atomic) | Self::SwapTwo { swap: atomic, .. } | Self::FromLds(atomic) => Some(atomic),
            _ => None,
        }
    }

    #[inline(never)]
    pub fn execute<M: Machine>(self, m: &mut M, inst: &Inst) {
        let flags = inst.access();
        if flags.gds {
            return m.unsupported(inst, "in the global data share");
        }
        match self {
            Self::Load(transfer) | Self::Store(transfer) if flags.lds && vgpr_index(inst.src[3]).is_some() => {
                let [mut from, mut to] = asynchronous_ends(m, inst, transfer.bytes);
                if matches!(self, Self::Store(_)) {
                    (from, to) = (to, from);
                }
                let rows = m.load(from);
                m.store(to, rows);
            }
            Self::Load(transfer) => {
                let access = access(m, inst, transfer.bytes);
                let rows = m.load(access);
                let rows = transfer.extend(m, rows);
                if flags.lds {
                    let access = lds_side(m, inst, transfer);
                    m.store(access, rows);
                } else {
                    transfer.write_loaded(m, inst, rows);
                }
            }
            Self::Store(transfer) => {
                let access = access(m, inst, transfer.bytes);
                let rows = if flags.lds {
                    let source = lds_side(m, inst, transfer);
                    m.load(source)
                } else {
                    transfer.read_stored(m, inst.src[1])
                };
                m.store(access, rows);
            }
            Self::Atomic(atomic) => {
                let access = access(m, inst, atomic.bytes);
                atomic.execute(m, inst, access);
            }
            Self::LoadTwo { bytes, unit } => lds::load_two(m, inst, bytes, unit),
            Self::StoreTwo { bytes, unit } => lds::store_two(m, inst, bytes, unit),
            Self::SwapTwo { swap, unit } => lds::swap_two(m, inst, swap, unit),
            Self::FromLds(atomic) => lds::update_from_lds(m, inst, atomic),
            Self::LoadScalars(transfer) => scalar::load(m, inst, transfer),
            Self::Scalar(access) => access.execute(m, inst),
            Self::LoadTransposed(transposition) => transposition.execute(m, inst),
        }
    }
}

#[inline(always)]
fn access<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Access<M::Row> {
    let address = match inst.encoding {
        Encoding::Buffer => return buffer::access(m, inst, bytes),
        Encoding::Ds => address::lds(m, inst, inst.immediate as u32),
        Encoding::Scratch => address::scratch(m, inst, bytes),
        _ => address::global_or_flat(m, inst, bytes),
    };
    Access { address, bytes, in_range: None }
}

/// The LDS end of a transfer that bypasses the registers. Each lane has one dword there, or four.
fn lds_side<M: Machine>(m: &mut M, inst: &Inst, transfer: Transfer) -> Access<M::Row> {
    let bytes = transfer.bytes.max(4);
    let address = address::lds_by_lane(m, inst.immediate as u32, bytes.next_power_of_two().into());
    Access { address, bytes, in_range: None }
}

/// The global end and the LDS end of one of gfx1250's transfers, in which each lane has an address for both. Compilers
/// turn a lane off by giving it one far beyond LDS.
fn asynchronous_ends<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> [Access<M::Row>; 2] {
    const BEYOND_LDS: u32 = 1 << 24;
    let (given, offset) = (dword(m, inst, inst.src[3], 0), inst.immediate as u32);
    let low = m.each([given], move |[given]| given + offset);
    let in_range = Some(m.each([low], |[low]| low.lt(BEYOND_LDS).select(u32::MAX, 0)));
    let addresses = [address::global_or_flat(m, inst, bytes), Address { space: Space::Lds, low, high: low }];
    addresses.map(|address| Access { address, bytes, in_range })
}
