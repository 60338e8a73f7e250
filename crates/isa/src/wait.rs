//! The counters by which a wave waits for memory, and the fields of the instructions that wait.

use target::Generation;

use crate::{Inst, Op};

/// The operations of one counter finish in order, except for scalar loads. Older GPUs merge several of the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Sample,
    Lds,
    Scalar,
    /// gfx1250's transfers between global memory and LDS: those of lanes, and those of tiles.
    Async,
    Tensor,
}

impl Counter {
    pub const ALL: [Self; 7] =
        [Self::Load, Self::Store, Self::Sample, Self::Lds, Self::Scalar, Self::Async, Self::Tensor];

    /// How many operations can be under way. The hardware itself waits for room.
    pub fn capacity(self, generation: Generation) -> u8 {
        if (self, generation) == (Self::Lds, Generation::Gfx9) { 15 } else { 63 }
    }
}

/// How many operations of each counter may still be under way after a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitLimits([Option<u8>; Counter::ALL.len()]);

impl WaitLimits {
    /// Gives `None` for an instruction that waits for none of the counters.
    pub fn of(generation: Generation, inst: &Inst) -> Option<Self> {
        use Counter::*;
        let [whole, upper] = [0, 8].map(|low| field(inst.immediate as u16, low, 6));
        let named: &[_] = match inst.op {
            Op::s_waitcnt if generation < Generation::Gfx12 => {
                let [vector, _, other] = waitcnt_fields(generation, inst.immediate as u16).map(|(count, _)| count);
                &[(Load, vector), (Lds, other), (Scalar, other)]
            }
            Op::s_waitcnt | Op::s_wait_idle => return Some(Self([Some(0); _])),
            Op::s_waitcnt_vmcnt | Op::s_wait_loadcnt => &[(Load, whole)],
            Op::s_waitcnt_vscnt | Op::s_wait_storecnt => &[(Store, whole)],
            Op::s_waitcnt_lgkmcnt => &[(Lds, whole), (Scalar, whole)],
            Op::s_wait_samplecnt => &[(Sample, whole)],
            Op::s_wait_dscnt => &[(Lds, whole)],
            Op::s_wait_asynccnt => &[(Async, whole)],
            Op::s_wait_tensorcnt => &[(Tensor, whole)],
            Op::s_wait_kmcnt => &[(Scalar, whole)],
            Op::s_wait_loadcnt_dscnt => &[(Load, upper), (Lds, whole)],
            Op::s_wait_storecnt_dscnt => &[(Store, upper), (Lds, whole)],
            _ => return None,
        };
        let mut limits = [None; _];
        named.iter().for_each(|&(counter, limit)| limits[counter as usize] = Some(limit));
        Some(Self(limits))
    }

    /// Gives `None` if the wait has no field for this counter.
    pub fn on(self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }
}

/// The `vmcnt`, `expcnt` and `lgkmcnt` of an `s_waitcnt`, each with its width in bits.
pub(crate) fn waitcnt_fields(generation: Generation, bits: u16) -> [(u8, u32); 3] {
    let at = |low, width| (field(bits, low, width), width);
    let split_vector = (field(bits, 0, 4) | field(bits, 14, 2) << 4, 6);
    match generation {
        Generation::Gfx9 => [split_vector, at(4, 3), at(8, 4)],
        Generation::Gfx10 => [split_vector, at(4, 3), at(8, 6)],
        Generation::Gfx11 | Generation::Gfx12 => [at(10, 6), at(0, 3), at(4, 6)],
    }
}

fn field(bits: u16, low: u32, width: u32) -> u8 {
    (bits >> low & ((1 << width) - 1)) as u8
}
