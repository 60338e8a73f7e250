//! Products of halves, bfloats and bytes, as [`Own::Multiply`].

use ir::{Lifter, RecordedProduct};
use isa::Inst;
use semantics::{Element, Machine, Product};
use target::{Generation, WaveSize};

use super::{Factors, Move, Own, Side, U32, row, table};

/// The first compute capability whose tensor cores multiply 16 by 8 by 16.
const LEAST_CAPABILITY: u32 = 80;

/// Records a matrix instruction: on tensor cores where its shape allows, and otherwise lane by lane.
pub fn multiply(m: &mut Lifter, inst: &Inst, product: &Product, capability: u32) -> Option<()> {
    if let Some((product, parts)) = product.parts(inst) {
        return parts.iter().try_for_each(|part| multiply(m, part, &product, capability));
    }
    RecordedProduct::record(m, inst, product, |this, m, addends| match operation(m, this, capability) {
        Some(kind) if m.architecture().generation() == Generation::Gfx9 => mfma(m, this, kind, addends),
        Some(kind) => wmma(m, this, kind, addends),
        None => this.lane_by_lane(m, addends),
    })
}

/// `None` if tensor cores cannot do it.
fn operation(m: &Lifter, multiplication: &RecordedProduct<'_>, capability: u32) -> Option<Factors> {
    let RecordedProduct { product, layout, readings, factors, .. } = multiplication;
    let kind = match readings.each_ref().map(|reading| reading.element) {
        [Element::F16, _] => Factors::Halves,
        [Element::Bf16, _] => Factors::Bfloats,
        [Element::Integer { bits: 8, signed: a }, Element::Integer { signed: b, .. }] => Factors::Bytes([a, b]),
        _ => return None,
    };
    let fits = match m.architecture().generation() {
        Generation::Gfx9 => layout.width == product.size && factors[0].len().is_multiple_of(kind.registers()),
        _ => m.wave_size() == WaveSize::Wave32,
    };
    let negates = readings.iter().any(|reading| reading.negates(0) || reading.negates(1));
    (fits && !negates && !product.sparse && capability >= LEAST_CAPABILITY).then_some(kind)
}

impl Factors {
    /// How many hold a lane's four values of a factor.
    pub fn registers(self) -> usize {
        if let Self::Bytes(_) = self { 1 } else { 2 }
    }
}

/// Each four values of the factors add one 16 by 16 product to each four registers of the sums.
fn mfma(m: &mut Lifter, multiplication: &RecordedProduct<'_>, kind: Factors, mut sums: Vec<U32>) -> Vec<U32> {
    let ([a, b], is_large) = (&multiplication.factors, multiplication.product.size == 32);
    for (a, b) in a.chunks(kind.registers()).zip(b.chunks(kind.registers())) {
        for (group, sums) in sums.chunks_mut(4).enumerate() {
            let a: Vec<U32> = a.iter().map(|&a| if is_large { eight_rows(m, a, group) } else { a }).collect();
            let args: Vec<_> = a.iter().chain(b).chain(&*sums).map(|&value| row(value)).collect();
            sums.copy_from_slice(&Own::Multiply(kind).record::<4>(m, &args));
        }
    }
    sums
}

/// A as a 16 by 16 factor that picks eight rows out of a product of 32 by 32. B's lanes hold two sets of 16 columns,
/// which take turns along the depth, so each row has zeros against one of them.
fn eight_rows(m: &mut Lifter, a: U32, group: usize) -> U32 {
    let rows = U32::new(m.shuffle(a.0, |lane| lane & 32 | group << 3 | (lane & 8) >> 1 | lane & 3));
    rows & table(m, |lane| if (lane >> 4 ^ lane >> 2) & 1 == 0 { u32::MAX } else { 0 })
}

/// C is added in the threads that get the product, unless two of its items share a register.
fn wmma(m: &mut Lifter, multiplication: &RecordedProduct<'_>, kind: Factors, addends: Vec<U32>) -> Vec<U32> {
    let moved = |m: &mut Lifter, how: Move, values: &[U32]| {
        Own::Move(how).record::<8>(m, &values.iter().copied().map(row).collect::<Vec<_>>())
    };
    // A deeper product takes several steps. A and B are dealt out alike, so the same registers of each belong together.
    let is_doubled = m.architecture().generation() == Generation::Gfx11;
    let [a, b] = multiplication.factors.each_ref().map(|it| it.chunks((2 * kind.registers()) << u8::from(is_doubled)));
    let mut steps = Vec::new();
    for (a, b) in a.zip(b) {
        let factors = [(Side::Rows, a), (Side::Columns, b)]
            .map(|(side, factor)| moved(m, Move::Factor { side, is_doubled }, factor));
        steps.push(factors.each_ref().map(|factor| &factor[..2 * kind.registers()]).concat());
    }
    let multiply = |m: &mut Lifter, addends: [U32; 8]| {
        steps.iter().fold(addends, |sums, factors| {
            Own::Multiply(kind).record::<8>(m, &factors.iter().copied().chain(sums).map(row).collect::<Vec<_>>())
        })
    };
    let zeros = [0.into(); 8];
    if addends.len() < zeros.len() {
        let products = multiply(m, zeros);
        let products = moved(m, Move::SumsOut, &products);
        return multiplication.add_products(m, addends, &products);
    }
    let addends = moved(m, Move::SumsIn, &addends);
    let sums = if multiplication.adds_plainly(m) {
        multiply(m, addends).into()
    } else {
        let products = multiply(m, zeros);
        multiplication.add_products(m, addends.into(), &products)
    };
    moved(m, Move::SumsOut, &sums).into()
}
