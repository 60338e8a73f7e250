//! `v_cvt_scalef32` and gfx1250's `v_cvt_scale`: conversions to and from small floats that share a power of two.

use isa::{Inst, Op, Place};

use crate::element::{Element, scale_factor};
use crate::facts::{LaneClass, LaneOperation};
use crate::math::integer::next_random;
use crate::math::minifloat::{Minifloat, Rounding};
use crate::operand::{Constants, dword, scalar32, vgpr_index};
use crate::{Alu, F32, Machine, Meaning, Mode, U32};

pub fn class(op: Op) -> Option<LaneClass> {
    ScaledConversion::of(op).map(|_| LaneClass::new(LaneOperation::Arithmetic))
}

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    ScaledConversion::of(op)?;
    Some(Meaning::Routine(|m, inst| ScaledConversion::of(inst.op).expect("it was one before").execute(m, inst)))
}

/// What a mnemonic such as `v_cvt_scalef32_sr_pk32_fp6_f16` says.
#[derive(Clone, Copy)]
struct ScaledConversion {
    to: Element,
    from: Element,
    count: usize,
    /// The values come in turn from two sources.
    interleaved: bool,
    stochastic: bool,
    /// The scale is a byte of some lane, as a matrix has its scales. Otherwise it is the exponent of the lane's own f32.
    by_block: bool,
}

impl ScaledConversion {
    fn of(op: Op) -> Option<Self> {
        let (kind, name) = op.name().strip_prefix("v_cvt_scale")?.split_once('_')?;
        let mut words = name.rsplit('_');
        let (from, to, packing) = (Element::named(words.next()?)?, Element::named(words.next()?)?, words.next());
        let stochastic = name.starts_with("sr_");
        let (count, interleaved) = match packing {
            Some("pk") => (2, from == Element::F32 && !stochastic),
            Some("pk8") => (8, false),
            Some("pk16") => (16, false),
            Some("pk32") => (32, false),
            Some("2xpk16") => (32, true),
            _ => (1, false),
        };
        Some(Self { to, from, count, interleaved, stochastic, by_block: kind.is_empty() })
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

    fn execute<M: Machine>(self, m: &mut M, inst: &Inst) {
        let Some(dst) = vgpr_index(inst.dst) else { return };
        let Some(scale) = self.scale(m, inst) else { return m.unsupported(inst, "blocks of 16 eight-bit values") };
        // gfx1250's forms give each value half of the random bits.
        let shares_random = matches!(self.count, 8 | 16);
        let (mut random, saturate) = (dword(m, inst, inst.src[1], 0), m.mode().has(Mode::HALF_OVERFLOW_CLAMP));
        let mut results: Vec<M::Row> = (0..=inst.dst.dwords).map(|index| dword(m, inst, inst.dst, index)).collect();
        for item in 0..self.count {
            let (value, bit) = (self.read(m, inst, item), self.result_offset(inst) + item * self.to.bits());
            let (index, shift, mask) = (bit / 32, bit as u32 % 32, u64::MAX >> (64 - self.to.bits()));
            let inputs = [value, scale, random, results[index], results[index + 1]];
            [random, results[index], results[index + 1]] = m.map(inputs, move |inputs| {
                let [value, scale, random, low, high] = inputs.map(U32::new);
                let (own, next) = match (shares_random, item % 2) {
                    (false, _) => (random, next_random(random)),
                    (true, 0) => (random << 16, random),
                    (true, _) => (random & 0xffff_0000, next_random(random)),
                };
                let code = self.convert(value.cast(), scale_factor(scale), own, saturate);
                let pair = (low.with_high(high) & !(mask << shift)) | (code.extend() << shift);
                [next.0, pair.low().0, pair.high().0]
            });
        }
        (dst..dst + u16::from(inst.dst.dwords)).zip(results).for_each(|(register, row)| m.set_vgpr(register, row));
    }

    /// A row whose low bytes are the exponents. It is `None` for a choice that the manual does not describe in full.
    fn scale<M: Machine>(self, m: &mut M, inst: &Inst) -> Option<M::Row> {
        let operand = inst.src[1 + usize::from(self.interleaved || self.stochastic)];
        if !self.by_block {
            let floats = dword(m, inst, operand, 0);
            return Some(m.each([floats], |[float]| float >> 23));
        }
        // The first bit says which half of the wave has the scales. The others choose a byte for each half to take.
        let choice = u32::from(inst.modifiers.op_sel);
        let bytes = match (self.from.bits(), choice >> 1) {
            (8, 4..) => return None,
            (8, byte) => [[0, 2, 1, 3][byte as usize]; 2],
            (_, pair) => [[0, 1], [2, 3], [0, 2], [1, 3]][pair as usize & 3],
        };
        let words = match vgpr_index(operand) {
            Some(register) => {
                let (row, holders) =
                    (m.vgpr_of_all_lanes(register), m.constant_row(|lane| lane & 15 | (choice & 1) << 4));
                m.permute(row, holders, u64::MAX.into())
            }
            None => dword(m, inst, operand, 0),
        };
        let shifts = m.constant_row(|lane| 8 * bytes[lane as usize / 16 % 2]);
        Some(m.each([words, shifts], |[word, shift]| word >> shift))
    }

    fn convert<A: Alu>(self, value: F32<A>, scale: F32<A>, random: U32<A>, saturate: bool) -> U32<A> {
        let rounding = if self.stochastic { Rounding::Stochastic(random) } else { Rounding::Nearest };
        let (format, value) = match self.to {
            Element::Small(format) => (format, value / scale),
            Element::F16 => (Minifloat::F16, value * scale),
            Element::Bf16 => (Minifloat::BF16, value * scale),
            _ => return (value * scale).bits(),
        };
        format.encode(value, rounding, saturate)
    }

    /// As an f32.
    fn read<M: Machine>(self, m: &mut M, inst: &Inst, item: usize) -> M::Row {
        let (source, item) = if self.interleaved { (item % 2, item / 2) } else { (0, item) };
        let (operand, first) = (inst.src[source], self.source_offset(inst) + item * self.from.bits());
        let pair = [first, first + self.from.bits() - 1].map(|bit| {
            let constants = match (operand.place, self.from) {
                (Place::Vgpr(_) | Place::Sgpr(_), _) => return dword(m, inst, operand, (bit / 32) as u8),
                (Place::Float(_), Element::F16) => Constants::Half,
                (Place::Float(_), Element::Bf16) => Constants::Bfloat,
                _ => Constants::Unsigned,
            };
            let constant = scalar32(m, inst, operand.place, constants);
            m.splat(constant)
        });
        let [absolute, negate] = [inst.modifiers.abs, inst.modifiers.neg].map(|mask| mask >> source & 1 != 0);
        m.each(pair, move |[low, high]| {
            let value = self.from.float((low.with_high(high) >> (first as u32 % 32)).low());
            let value = if absolute { value.abs() } else { value };
            if negate { -value } else { value }.bits()
        })
    }
}
