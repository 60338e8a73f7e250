//! gfx950's `v_cvt_scalef32`: conversions to and from small floats that share a power of two.

use isa::{Inst, Op, Place};

use crate::element::{Element, scale_factor};
use crate::math::integer::next_random;
use crate::math::minifloat::{Minifloat, Rounding};
use crate::operand::{Constants, constant32};
use crate::{Bits, ConcreteWave, Mode};

/// What a mnemonic such as `v_cvt_scalef32_sr_pk32_fp6_f16` says.
#[derive(Clone, Copy)]
pub struct ScaledConversion {
    to: Element,
    from: Element,
    count: usize,
    /// The values come in turn from two sources.
    interleaved: bool,
    stochastic: bool,
}

impl ScaledConversion {
    pub fn of(op: Op) -> Option<Self> {
        let name = op.name().strip_prefix("v_cvt_scalef32_")?;
        let mut words = name.rsplit('_');
        let (from, to, packing) = (Element::named(words.next()?)?, Element::named(words.next()?)?, words.next());
        let stochastic = name.starts_with("sr_");
        let (count, interleaved) = match packing {
            Some("pk") => (2, from == Element::F32 && !stochastic),
            Some("pk32") => (32, false),
            Some("2xpk16") => (32, true),
            _ => (1, false),
        };
        Some(Self { to, from, count, interleaved, stochastic })
    }

    /// Where the source's items start. `op_sel` picks among the parts of a register that they do not fill.
    fn source_offset(&self, inst: &Inst) -> usize {
        let bits = self.count * self.from.bits();
        if bits < 32 { usize::from(inst.modifiers.op_sel) * bits % 32 } else { 0 }
    }

    fn result_offset(&self, inst: &Inst) -> usize {
        match self.count * self.to.bits() {
            8 => 8 * usize::from(inst.modifiers.op_sel >> 2),
            16 => 16 * usize::from(inst.modifiers.op_sel >> 3),
            _ => 0,
        }
    }

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let scale_source = inst.src[1 + usize::from(self.interleaved || self.stochastic)];
        let narrows = matches!(self.to, Element::Small(_));
        let saturate = wave.mode().has(Mode::HALF_OVERFLOW_CLAMP);
        for lane in wave.active_lanes() {
            let scale = scale_factor((wave.dword(inst, scale_source, 0, lane) >> 23) as u8);
            let mut random = wave.dword(inst, inst.src[1], 0, lane).into();
            let mut results: [u32; 33] = wave.dwords(inst, inst.dst, lane);
            for item in 0..self.count {
                let value = self.read(wave, inst, item, lane);
                let value = if narrows { value / scale } else { value * scale };
                let rounding = if self.stochastic { Rounding::Stochastic(random) } else { Rounding::Nearest };
                let encode = |format: Minifloat| format.encode::<Bits>(value.into(), rounding, saturate).get();
                let code = match self.to {
                    Element::Small(format) => encode(format),
                    Element::F16 => encode(Minifloat::F16),
                    Element::Bf16 => encode(Minifloat::BF16),
                    _ => value.to_bits(),
                };
                insert(&mut results, self.result_offset(inst) + item * self.to.bits(), self.to.bits(), code);
                random = next_random(random);
            }
            wave.set_dwords(inst.dst, lane, results);
        }
    }

    fn read(&self, wave: &dyn ConcreteWave, inst: &Inst, item: usize, lane: usize) -> f32 {
        let (source, item) = if self.interleaved { (item % 2, item / 2) } else { (0, item) };
        let (operand, bit) = (inst.src[source], self.source_offset(inst) + item * self.from.bits());
        let dword = |bit: usize| match (operand.place, self.from) {
            (Place::Float(_), Element::F16) => constant32(inst, operand.place, Constants::Half),
            (Place::Float(_), Element::Bf16) => constant32(inst, operand.place, Constants::Bfloat),
            _ => wave.dword(inst, operand, bit / 32, lane),
        };
        let pair = u64::from(dword(bit)) | u64::from(dword(bit + self.from.bits() - 1)) << 32;
        let mut values = [[f32::from_bits((pair >> (bit % 32)) as u32); 16]];
        self.from.decode(wave.vectors(), &mut values);
        let [[value, ..]] = values;
        let value = if inst.modifiers.abs >> source & 1 != 0 { value.abs() } else { value };
        if inst.modifiers.neg >> source & 1 != 0 { -value } else { value }
    }
}

/// Replaces a field of a long number. There must be a dword after the one that it starts in.
fn insert(dwords: &mut [u32], offset: usize, bits: usize, field: u32) {
    let (mask, field) = (((1 << bits) - 1u64) << (offset % 32), u64::from(field) << (offset % 32));
    for (dword, shift) in dwords[offset / 32..].iter_mut().zip([0, 32]) {
        *dword = *dword & !(mask >> shift) as u32 | (field >> shift) as u32;
    }
}
