//! MFMA and WMMA: on tensor cores where the shapes allow, and otherwise as shuffles and arithmetic.

use ir::{Lifter, Recorded};
use isa::{Extra, Inst, Place, sgpr};
use semantics::math::minifloat::{from_bfloat, to_bfloat};
use semantics::operand::{Constants, scalar32, scalar64};
use semantics::{Element, Layout, Machine, Product};
use target::Generation;

use super::{F32, Own, U32, dword, number, row, set_dwords, table};

type F64 = semantics::F64<Recorded>;

/// The first compute capability whose tensor cores multiply 16 by 8 by 16.
const TENSOR_CAPABILITY: u32 = 80;

struct Multiplication<'a> {
    product: &'a Product,
    inst: &'a Inst,
    layout: Layout,
    /// The registers of A, B and C.
    sources: [Vec<U32>; 3],
}

/// `None` for sparse and scaled products, broadcasts and modifiers.
pub fn multiply(m: &mut Lifter, inst: &Inst, product: &Product, capability: u32) -> Option<()> {
    let broadcasts = matches!(inst.extra, Extra::Matrix(controls) if controls.cbsz != 0 || controls.blgp != 0);
    let negates = !matches!(product.sum, Element::Integer { .. }) && inst.modifiers.neg | inst.modifiers.neg_hi != 0;
    if product.sparse || product.mixed || broadcasts || negates || inst.modifiers.clamp {
        return None;
    }
    // They ignore EXEC.
    let exec = m.exec();
    m.set_mask(sgpr::EXEC, m.wave_size().all_lanes().into());
    let layout = Layout::new(product, m.architecture().generation(), m.wave_size().lanes(), inst);
    let [a, b] = [0, 1]
        .map(|source| (0..inst.src[source].dwords).map(|index| dword(m, inst, inst.src[source], index)).collect());
    let this = Multiplication { product, inst, layout, sources: [a, b, addends(m, inst, product.sum)] };
    let sums = match this.tensor_operation(m).filter(|_| capability >= TENSOR_CAPABILITY) {
        Some(operation) => this.on_tensor_cores(m, operation),
        None => this.lane_by_lane(m),
    };
    set_dwords(m, inst.dst, sums);
    m.set_mask(sgpr::EXEC, exec);
    Some(())
}

fn addends(m: &mut Lifter, inst: &Inst, sum: Element) -> Vec<U32> {
    let addend = |index: u8| match (inst.src[2].place, sum) {
        (Place::Vgpr(_), _) => dword(m, inst, inst.src[2], index),
        (constant, Element::F64) => {
            (scalar64(m, inst, constant, Constants::Float) >> (32 * u32::from(index % 2))).low()
        }
        (constant, Element::F16) => (scalar32(m, inst, constant, Constants::Half) & 0xffff) * 0x1_0001,
        (constant, Element::Bf16) => (scalar32(m, inst, constant, Constants::Bfloat) & 0xffff) * 0x1_0001,
        (constant, _) => scalar32(m, inst, constant, Constants::Float),
    };
    (0..inst.dst.dwords).map(addend).collect()
}

fn permute(m: &mut Lifter, value: U32, source: impl Fn(u32) -> u32) -> U32 {
    let sources = m.constant_row(source);
    number(m.permute(row(value), sources, u64::MAX.into()))
}

impl Multiplication<'_> {
    fn tensor_operation(&self, m: &Lifter) -> Option<Own> {
        let fits = m.architecture().generation() == Generation::Gfx9
            && self.layout.width == self.product.size
            && self.sources[0].len().is_multiple_of(2);
        match self.product.factors[0] {
            Element::F16 if fits => Some(Own::MultiplyHalves),
            Element::Bf16 if fits => Some(Own::MultiplyBfloats),
            _ => None,
        }
    }

    /// Each pair of registers of the factors adds one 16 by 16 product to each four registers of the sums.
    fn on_tensor_cores(&self, m: &mut Lifter, operation: Own) -> Vec<U32> {
        let [a, b, c] = &self.sources;
        let mut sums = c.clone();
        for (a, b) in a.chunks(2).zip(b.chunks(2)) {
            for (group, sums) in (0..).zip(sums.chunks_mut(4)) {
                let a = [a[0], a[1]].map(|a| if self.product.size == 32 { eight_rows(m, a, group) } else { a });
                let args: Vec<_> = a.iter().chain(b).chain(&*sums).map(|&value| row(value)).collect();
                sums.copy_from_slice(&operation.record::<4>(m, &args));
            }
        }
        sums
    }

    fn lane_by_lane(&self, m: &mut Lifter) -> Vec<U32> {
        let (element, mut sums) = (self.product.sum, self.sources[2].clone());
        for item in 0..self.layout.items {
            let terms = self.terms(m, item);
            // gfx11 gives each 16-bit sum a register of its own.
            let bit = match (element.bits(), m.architecture().generation()) {
                (16, Generation::Gfx11) => 32 * item + 16 * usize::from(self.inst.modifiers.op_sel >> 2 & 1),
                (bits, _) => bits * item,
            };
            let (registers, shift) = (&mut sums[bit / 32..], bit as u32 % 32);
            let first = read(element, registers, shift);
            let sum = terms.into_iter().fold(first, |sum, [a, b]| match element {
                Element::Integer { .. } => (U32::new(a) * U32::new(b) + U32::new(sum)).0,
                Element::F64 => F64::new(a).mul_add(F64::new(b), F64::new(sum)).0,
                _ => F32::new(a).mul_add(F32::new(b), F32::new(sum)).0,
            });
            match element {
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
        let elements = [0, 1].map(|source| match self.product.factors[source] {
            Element::Integer { bits, signed } => {
                Element::Integer { bits, signed: signed || self.inst.modifiers.neg >> source & 1 != 0 }
            }
            element => element.on(m.architecture()),
        });
        let (bits, held) = (elements[0].bits(), 32 * self.sources[0].len() / elements[0].bits());
        let mut terms = Vec::new();
        for group in 0..self.product.depth / held {
            let registers = [0, 1].map(|source| {
                let holder = |lane: u32| self.layout.holders(item, group, lane as usize)[source] as u32;
                self.sources[source].iter().map(|&register| permute(m, register, holder)).collect::<Vec<_>>()
            });
            let term =
                |bit: usize| [0, 1].map(|side| read(elements[side], &registers[side][bit / 32..], bit as u32 % 32));
            terms.extend((0..held).map(|index| term(index * bits)));
        }
        terms
    }
}

/// A as a 16 by 16 factor that picks eight rows out of a product of 32 by 32. B's lanes hold two sets of 16 columns,
/// which take turns along the depth, so each row has zeros against one of them.
fn eight_rows(m: &mut Lifter, a: U32, group: u32) -> U32 {
    let rows = permute(m, a, |lane| lane & 32 | group << 3 | (lane & 8) >> 1 | lane & 3);
    rows & table(m, |lane| if (lane >> 4 ^ lane >> 2) & 1 == 0 { u32::MAX } else { 0 })
}

/// The item that starts at a bit of the first register, as an integer, an f32 or an f64.
fn read(element: Element, registers: &[U32], shift: u32) -> Recorded {
    let code = registers[0] >> shift;
    match element {
        Element::F64 => code.with_high(registers[1]).0,
        Element::F32 => code.0,
        Element::Xf32 => (code & !0x1fff).0,
        Element::F16 => code.half_to_float().0,
        Element::Bf16 => from_bfloat(code).0,
        Element::Small(format) => format.decode(code).0,
        Element::Integer { bits, signed: true } => code.signed_field(0, bits).0,
        Element::Integer { bits, signed: false } => code.field(0, bits).0,
    }
}
