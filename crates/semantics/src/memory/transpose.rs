//! Loads that transpose a matrix on its way into the registers.

use isa::{Encoding, Inst, Op};
use target::WaveSize;

use crate::ConcreteWave;
use crate::concrete::{join_dwords, split_dwords};

/// What a group of `lanes` loads is a matrix with that many columns of `bits` each. Every lane gets one column.
#[derive(Clone, Copy)]
pub struct Transposition {
    lanes: usize,
    bits: usize,
}

impl Transposition {
    pub fn of(op: Op) -> Option<Self> {
        let (lanes, bits) = match op {
            Op::global_load_tr_b128 => (8, 16),
            Op::global_load_tr_b64 => (8, 8),
            Op::ds_read_b64_tr_b16 => (16, 16),
            Op::ds_read_b64_tr_b8 => (16, 8),
            Op::ds_read_b96_tr_b6 => (16, 6),
            Op::ds_read_b64_tr_b4 => (16, 4),
            _ => return None,
        };
        Some(Self { lanes, bits })
    }

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        if inst.encoding == Encoding::Global && wave.wave_size() == WaveSize::Wave64 {
            return wave.unsupported(inst, "in wave64");
        }
        let mut loaded = [0; 64];
        for lane in wave.active_lanes() {
            loaded[lane] = load(wave, inst, lane);
        }
        let items = usize::from(inst.dst.dwords) * 32 / self.bits;
        for lane in wave.active_lanes() {
            let (column, group) = (lane % self.lanes, &loaded[lane - lane % self.lanes..]);
            let item = |index: usize| group[index / items] >> (index % items * self.bits) & ((1 << self.bits) - 1);
            let value = (0..items).map(|row| item(row * self.lanes + column) << (row * self.bits)).sum();
            wave.set_dwords(inst.dst, lane, split_dwords(value));
        }
    }
}

fn load(wave: &mut dyn ConcreteWave, inst: &Inst, lane: usize) -> u128 {
    let bytes = 4 * usize::from(inst.dst.dwords);
    let [own, base] =
        [inst.src[0], inst.src[2]].map(|operand| join_dwords(&wave.dwords::<2>(inst, operand, lane)) as u64);
    let address = own.wrapping_add_signed(inst.immediate.into());
    if inst.encoding == Encoding::Global {
        return wave.read_number(address.wrapping_add(base), bytes);
    }
    let stored = wave.lds().iter().skip(address as u32 as usize).take(bytes);
    stored.rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
