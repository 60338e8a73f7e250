//! The counters by which a wave waits for memory.

use isa::{Encoding, Inst, Op, Place};
use target::Generation;

use super::site::has_any;

/// What one counts finishes in order, except for scalar loads. Older GPUs have one counter for several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Sample,
    Lds,
    Scalar,
}

pub const COUNTERS: usize = 5;

pub enum Timing {
    Prompt,
    /// Each counter is waited down to its number.
    Waits([u8; COUNTERS]),
    Counts {
        counter: Counter,
        /// How many can be under way. The hardware itself waits for room.
        capacity: u8,
        /// A flat instruction counts as one for LDS too.
        is_flat: bool,
        /// Whether it is known which registers must be waited for. A load into half of one leaves the other usable.
        is_whole: bool,
    },
}

impl Timing {
    pub(super) fn of(generation: Generation, inst: &Inst) -> Self {
        use Encoding::*;
        let name = inst.op.name();
        let is_store = inst.dst.place == Place::None && has_any(name, &["store", "atomic"]);
        let counter = match inst.encoding {
            Sopp | Sopk => return waits(generation, inst).map_or(Self::Prompt, Self::Waits),
            Smem => Counter::Scalar,
            Sop1 if name.starts_with("s_sendmsg_rtn") => Counter::Scalar,
            Ds => Counter::Lds,
            Image if generation == Generation::Gfx12 && has_any(name, &["sample", "gather", "msaa"]) => Counter::Sample,
            Flat | Global | Scratch | Buffer | TypedBuffer | Image if is_store && generation > Generation::Gfx9 => {
                Counter::Store
            }
            Flat | Global | Scratch | Buffer | TypedBuffer | Image => Counter::Load,
            _ => return Self::Prompt,
        };
        let capacity = if counter == Counter::Lds && generation == Generation::Gfx9 { 15 } else { 63 };
        Self::Counts { counter, capacity, is_flat: inst.encoding == Flat, is_whole: !name.contains("d16") }
    }
}

fn waits(generation: Generation, inst: &Inst) -> Option<[u8; COUNTERS]> {
    use Counter::*;
    let field = |low: u32, width: u32| (inst.immediate >> low & ((1 << width) - 1)) as u8;
    let (whole, upper) = (field(0, 6), field(8, 6));
    let old_vector = field(0, 4) | field(14, 2) << 4;
    let named: &[_] = match (inst.op, generation) {
        (Op::s_waitcnt, Generation::Gfx9) => &[(Load, old_vector), (Lds, field(8, 4)), (Scalar, field(8, 4))],
        (Op::s_waitcnt, Generation::Gfx10) => &[(Load, old_vector), (Lds, upper), (Scalar, upper)],
        (Op::s_waitcnt, Generation::Gfx11) => &[(Load, field(10, 6)), (Lds, field(4, 6)), (Scalar, field(4, 6))],
        (Op::s_waitcnt | Op::s_wait_idle, _) => return Some([0; _]),
        (Op::s_waitcnt_vmcnt | Op::s_wait_loadcnt, _) => &[(Load, whole)],
        (Op::s_waitcnt_vscnt | Op::s_wait_storecnt, _) => &[(Store, whole)],
        (Op::s_waitcnt_lgkmcnt, _) => &[(Lds, whole), (Scalar, whole)],
        (Op::s_wait_samplecnt, _) => &[(Sample, whole)],
        (Op::s_wait_dscnt, _) => &[(Lds, whole)],
        (Op::s_wait_kmcnt, _) => &[(Scalar, whole)],
        (Op::s_wait_loadcnt_dscnt, _) => &[(Load, upper), (Lds, whole)],
        (Op::s_wait_storecnt_dscnt, _) => &[(Store, upper), (Lds, whole)],
        _ => return None,
    };
    let mut limits = [u8::MAX; _];
    named.iter().for_each(|&(counter, limit)| limits[counter as usize] = limit);
    Some(limits)
}
