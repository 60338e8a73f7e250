//! MFMA and WMMA as shuffles and arithmetic.

use isa::{Extra, Inst, Operand, Place, sgpr};
use semantics::math::float::flush;
use semantics::math::integer::saturating_add;
use semantics::math::minifloat::to_bfloat;
use semantics::operand::{Constants, scalar32, scalar64, vgpr_index};
use semantics::{DenseProduct, Element, Layout, Machine, Precision, Product, Reading};

use super::{Fallback, Lifter};
use crate::record::recording;
use crate::{Effect, Ordering, Recorded, Value, Width};

type U32 = semantics::U32<Recorded>;
type I32 = semantics::I32<Recorded>;
type F32 = semantics::F32<Recorded>;
type U64 = semantics::U64<Recorded>;
type F64 = semantics::F64<Recorded>;

/// A matrix instruction that is being recorded.
pub struct RecordedProduct<'a> {
    pub product: &'a Product,
    inst: &'a Inst,
    pub layout: Layout,
    pub readings: [Reading<'a>; 2],
    /// The registers of A and of B, after any broadcast.
    pub factors: [Vec<U32>; 2],
}

impl Lifter {
    /// For a product of a rare form, this records nothing and gives `None`.
    pub(super) fn multiply_matrices(&mut self, product: &Product, inst: &Inst) -> Option<()> {
        self.call_dense_product(product, inst).or_else(|| self.record_shallow_product(product, inst))
    }

    fn call_dense_product(&mut self, product: &Product, inst: &Inst) -> Option<()> {
        let layout = Layout::new(product, self.architecture.generation(), self.wave_size.lanes(), inst);
        let dense = DenseProduct::of(product, &layout, self.architecture, inst);
        let dense = dense.filter(|_| self.fallback == Fallback::Interpreter)?;
        let effect =
            Effect::Multiply { product: dense, rows: (0..layout.size).map(|it| layout.row(it) as u8).collect() };
        RecordedProduct::record(self, inst, product, |recorded, m, addends| {
            let (is_narrow, mut sums) = (product.sum.bits() == 16, addends.clone());
            if is_narrow {
                let place = |item| product.place_of_sum(m.architecture.generation(), inst, item);
                let widened = |(register, shift)| read(product.sum, &addends[usize::from(register)..], shift as usize);
                sums = (0..layout.items).map(place).map(widened).map(U32::new).collect();
            }
            let args: Vec<Value> = recorded.factors.iter().flatten().chain(&sums).map(|dword| dword.0.0).collect();
            let effect = m.effect(effect, Ordering::Fixed, &args, true);
            let sum = |item: usize| Recorded(recording(|graph| graph.field(effect, 4 * item as u32, Width::W32)));
            match is_narrow {
                true => recorded.add_up(m, addends, |_, item, _| sum(item)),
                false => (0..sums.len()).map(sum).map(U32::new).collect(),
            }
        })
    }

    /// Plain products of f32 or f64 matrices are so shallow that a call would take longer than the arithmetic.
    fn record_shallow_product(&mut self, product: &Product, inst: &Inst) -> Option<()> {
        let is_shallow = match product.factors[0] {
            Element::F32 => !self.context.mode.flushes_inputs(Precision::Single),
            element => element == Element::F64,
        };
        let is_plain = matches!(inst.extra, Extra::Matrix(controls) if controls.cbsz == 0 && controls.blgp == 0);
        let keeps_sums = product.flushes_sums(self.architecture, self.context.mode) == [false; 2];
        (is_shallow && is_plain && keeps_sums).then_some(())?;
        RecordedProduct::record(self, inst, product, RecordedProduct::lane_by_lane)
    }

    /// Each lane takes the value of the lane that `source` names, whether or not that one is active.
    pub fn shuffle(&mut self, value: Recorded, source: impl Fn(usize) -> usize) -> Recorded {
        let sources = self.constant_row(|lane| source(lane as usize) as u32);
        Recorded(recording(|graph| graph.permute(value.0, sources)))
    }
}

fn dword(m: &mut Lifter, inst: &Inst, operand: Operand, index: u8) -> U32 {
    U32::new(Recorded(semantics::operand::dword(m, inst, operand, index)))
}

impl<'a> RecordedProduct<'a> {
    /// Records the instruction. `sums` gives the registers of D from those of C.
    pub fn record(
        m: &mut Lifter,
        inst: &'a Inst,
        product: &'a Product,
        sums: impl FnOnce(&Self, &mut Lifter, Vec<U32>) -> Vec<U32>,
    ) -> Option<()> {
        let (dst, exec) = (vgpr_index(inst.dst)?, m.exec());
        // Matrix instructions ignore EXEC.
        m.set_mask(sgpr::EXEC, m.wave_size.all_lanes().into());
        let layout = Layout::new(product, m.architecture.generation(), m.wave_size.lanes(), inst);
        let readings = [0, 1].map(|source| Reading::new(product, inst, m.architecture, source));
        let factors = readings.each_ref().map(|reading| registers(m, inst, reading));
        let addends = addends(m, inst, product);
        let mut sums = sums(&Self { product, inst, layout, readings, factors }, m, addends);
        if product.narrows {
            let narrowed = |sum: U32| to_bfloat(sum.cast());
            sums = sums.chunks(2).map(|pair| narrowed(pair[0]).with_field(16, 16, narrowed(pair[1]))).collect();
        }
        (dst..).zip(sums).for_each(|(register, sum)| m.set_vgpr(register, sum.0.0));
        m.set_mask(sgpr::EXEC, exec);
        Some(())
    }

    /// Each lane fetches the factors of its own sums from the lanes that hold them, and multiplies them itself.
    pub fn lane_by_lane(&self, m: &mut Lifter, addends: Vec<U32>) -> Vec<U32> {
        let [flushes_addend, flushes_result] = self.product.flushes_sums(m.architecture, m.mode());
        let flushed = |value, flushes| if flushes { flush(F32::new(value)).0 } else { value };
        let multiply_add = |sum, [a, b]: [Recorded; 2]| match self.product.sum {
            Element::Integer { .. } => (U32::new(a) * U32::new(b) + U32::new(sum)).0,
            Element::F64 => F64::new(a).mul_add(F64::new(b), F64::new(sum)).0,
            _ => F32::new(a).mul_add(F32::new(b), F32::new(sum)).0,
        };
        self.add_up(m, addends, |m, item, first| {
            flushed(self.terms(m, item).into_iter().fold(flushed(first, flushes_addend), multiply_add), flushes_result)
        })
    }

    /// Whether C is whole dwords that are added as they are, and D is the sum as it is.
    pub fn adds_plainly(&self, m: &Lifter) -> bool {
        let is_unchanged = self.product.changes_to_addend(m.architecture(), self.inst) == (false, false);
        is_unchanged && self.product.sum.bits() == 32 && !self.inst.modifiers.clamp
    }

    /// Adds C to the items of A times B, which are integers or f32.
    pub fn add_products(&self, m: &mut Lifter, addends: Vec<U32>, products: &[U32]) -> Vec<U32> {
        self.add_up(m, addends, |_, item, first| match self.product.sum {
            Element::Integer { .. } => (U32::new(first) + products[item]).0,
            _ => (F32::new(first) + products[item].cast::<f32>()).0,
        })
    }

    /// `add` adds the products of an item of the result to a number. `sums` starts as C, and ends as D.
    fn add_up(
        &self,
        m: &mut Lifter,
        mut sums: Vec<U32>,
        add: impl Fn(&mut Lifter, usize, Recorded) -> Recorded,
    ) -> Vec<U32> {
        let (element, (absolute, negate)) =
            (self.product.sum, self.product.changes_to_addend(m.architecture(), self.inst));
        for item in 0..self.layout.items {
            let (register, shift) = self.product.place_of_sum(m.architecture().generation(), self.inst, item);
            let registers = &mut sums[register.into()..];
            let mut first = read(element, registers, shift as usize);
            first = if absolute { F32::new(first).abs().0 } else { first };
            first = if negate { negated(element, first) } else { first };
            let saturates = self.inst.modifiers.clamp && matches!(element, Element::Integer { .. });
            let sum = add(m, item, if saturates { U32::from(0).0 } else { first });
            match element {
                _ if saturates => registers[0] = saturating_add(I32::new(first), I32::new(sum)).cast(),
                Element::F64 => {
                    registers[..2].copy_from_slice(&[F64::new(sum).bits().low(), F64::new(sum).bits().high()])
                }
                Element::F16 => registers[0] = registers[0].with_field(shift, 16, F32::new(sum).to_half()),
                Element::Bf16 => registers[0] = registers[0].with_field(shift, 16, to_bfloat(F32::new(sum))),
                _ => registers[0] = U32::new(sum),
            }
        }
        sums
    }

    /// The pairs of factors whose products make up one item of each lane's result.
    fn terms(&self, m: &mut Lifter, item: usize) -> Vec<[Recorded; 2]> {
        let [a, b] = [0, 1].map(|source| self.line(m, source, item));
        let partner = |position: usize, index: Option<U32>| {
            let Some(index) = index else { return b[position].0 };
            let among = |choice: usize| U32::new(b[position / 2 * 4 + choice].0);
            let [low, high] = [0, 2].map(|pair| index.bit(0).select::<u32>(among(pair + 1), among(pair)));
            index.bit(1).select::<u32>(high, low).0
        };
        a.iter().enumerate().map(|(position, &(value, index))| [value, partner(position, index)]).collect()
    }

    /// The row of A or the column of B for an item of each lane's result. A sparse A's values come with their indices.
    fn line(&self, m: &mut Lifter, source: usize, result: usize) -> Vec<(Recorded, Option<U32>)> {
        let (reading, mode) = (&self.readings[source], m.mode());
        let (dealing, element) = (reading.dealing(&self.layout), reading.element);
        let holders = |group| move |lane| self.layout.holders(result, group, lane)[source];
        let fetch = |m: &mut Lifter, value: U32, group| U32::new(m.shuffle(value.0, holders(group)));
        let mut line = vec![(U32::from(0).0, None); dealing.groups * reading.items()];
        for group in 0..dealing.groups {
            let registers: Vec<U32> = match self.factors[source][..] {
                // The CPU shuffles an f64 whole, but a card's shuffles move 32 bits.
                [low, high] if element == Element::F64 && m.fallback == Fallback::Interpreter => {
                    let whole = U64::new(m.shuffle(low.with_high(high).0, holders(group)));
                    vec![whole.low(), whole.high()]
                }
                ref registers => registers.iter().map(|&own| fetch(m, own, group)).collect(),
            };
            let index_dwords = if reading.is_sparse() { self.inst.src[3].dwords.max(1) } else { 0 };
            let indices: Vec<U32> = (0..index_dwords)
                .map(|index| {
                    let own = dword(m, self.inst, self.inst.src[3], index);
                    fetch(m, own, group)
                })
                .collect();
            for item in 0..reading.items() {
                let (position, bit) = (dealing.position(group, item), item * element.bits());
                // A small float takes many steps to decode, so the lane that holds it does that for all.
                let mut value = if element.bits() <= 8 && !matches!(element, Element::Integer { .. }) {
                    m.shuffle(read(element, &self.factors[source], bit), holders(group))
                } else {
                    read(element, &registers, bit)
                };
                if let Some(least) = reading.flushes_below(mode) {
                    value = F32::new(value).abs().lt(least).select::<f32>(0.0, F32::new(value)).0;
                }
                if let Some(scales) = reading.scales() {
                    let (holder, index, shift) = scales.place(position / scales.run);
                    let own = dword(m, self.inst, scales.operand, index);
                    value = (F32::new(value) * scales.factor(fetch(m, own, holder) >> shift)).0;
                }
                let value = if reading.negates(item) { negated(element, value) } else { value };
                let (register, shift) = reading.index_place(item);
                line[position] = (value, indices.get(usize::from(register)).map(|&indices| indices >> shift));
            }
        }
        line
    }
}

fn registers(m: &mut Lifter, inst: &Inst, reading: &Reading<'_>) -> Vec<U32> {
    let register = |index| {
        let own = dword(m, inst, reading.operand, index);
        reading.broadcast().map_or(own, |(span, start)| U32::new(m.shuffle(own.0, |lane| (start + lane % span) % 64)))
    };
    (0..reading.operand.dwords).map(register).collect()
}

fn addends(m: &mut Lifter, inst: &Inst, product: &Product) -> Vec<U32> {
    let addend = |index: u8| match (inst.src[2].place, product.sum) {
        (Place::Vgpr(_), _) => dword(m, inst, inst.src[2], index),
        (constant, Element::F64) => {
            (scalar64(m, inst, constant, Constants::Float) >> (32 * u32::from(index % 2))).low()
        }
        (constant, Element::F16) => (scalar32(m, inst, constant, Constants::Half) & 0xffff) * 0x1_0001,
        (constant, Element::Bf16) => (scalar32(m, inst, constant, Constants::Bfloat) & 0xffff) * 0x1_0001,
        (constant, _) => scalar32(m, inst, constant, Constants::Float),
    };
    (0..if product.narrows { 8 } else { inst.dst.dwords }).map(addend).collect()
}

fn negated(element: Element, value: Recorded) -> Recorded {
    if element == Element::F64 { (-F64::new(value)).0 } else { (-F32::new(value)).0 }
}

/// The item that starts at a bit of the registers, as an integer, an f32 or an f64.
fn read(element: Element, registers: &[U32], bit: usize) -> Recorded {
    let ([low, high], shift) = ([bit, bit + element.bits() - 1].map(|bit| registers[bit / 32]), bit as u32 % 32);
    let code = if shift as usize + element.bits() > 32 { (low.with_high(high) >> shift).low() } else { low >> shift };
    match element {
        Element::F64 => low.with_high(high).0,
        Element::Integer { bits, signed: true } => code.signed_field(0, bits).0,
        Element::Integer { bits, signed: false } => code.field(0, bits).0,
        _ => element.float(code).0,
    }
}
