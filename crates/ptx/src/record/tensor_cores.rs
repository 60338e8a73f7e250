//! Products of halves, bfloats and bytes, as [`Own::Multiply`].

use ir::{Lifter, RecordedProduct};
use isa::Inst;
use semantics::{Element, Machine, Product};
use target::{Generation, WaveSize};

use super::{Factors, Own, U32, row, table};
use crate::analysis::ThreadLayout;

/// The first compute capability whose tensor cores multiply 16 by 8 by 16.
const LEAST_CAPABILITY: u32 = 80;
const WARP: usize = 32;

/// Records a matrix instruction: on tensor cores where its shape allows, and otherwise lane by lane.
pub fn multiply(m: &mut Lifter, inst: &Inst, product: &Product, capability: u32) -> Option<()> {
    RecordedProduct::record(m, inst, product, |this, m, addends| match operation(m, this, capability) {
        Some(kind) if m.architecture().generation() == Generation::Gfx9 => mfma(m, this, kind, addends),
        Some(kind) => {
            let products = wmma(m, this, kind);
            this.add_products(m, addends, &products)
        }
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

/// The product without C, item by item. The factors are moved to where an MFMA has them, and the result back.
fn wmma(m: &mut Lifter, multiplication: &RecordedProduct<'_>, kind: Factors) -> Vec<U32> {
    let mut args = Vec::new();
    for factor in &multiplication.factors {
        args.extend(redistribute(m, factor, 2 * kind.registers(), |thread, index| {
            let lane = ThreadLayout::MATRICES.lane(thread, index % 2);
            let dword = lane / 16 * kind.registers() + index / 2;
            (dword / factor.len() * 16 + lane % 16, dword % factor.len())
        }));
    }
    let args: Vec<_> = args.into_iter().chain([0.into(); 8]).map(row).collect();
    let products = Own::Multiply(kind).record::<8>(m, &args);
    redistribute(m, &products, 8, |lane, item| {
        let row = multiplication.layout.row(2 * item + lane / 16);
        let holder = ThreadLayout::MATRICES.holder(row / 4 * 16 + lane % 16);
        (holder % WARP, row % 4 * 2 + holder / WARP)
    })
}

/// `origin` gives the lane and the index in `values` that a lane's result comes from. In each shuffle, lanes offer
/// different values and take different results, so that few are needed.
fn redistribute(
    m: &mut Lifter,
    values: &[U32],
    count: usize,
    origin: impl Fn(usize, usize) -> (usize, usize),
) -> Vec<U32> {
    let (mut results, mut pending) = (vec![None; count], vec![Vec::from_iter(0..count); WARP]);
    while pending.iter().any(|indices| !indices.is_empty()) {
        let [mut offered, mut taken] = [[None; WARP]; 2];
        for (lane, indices) in pending.iter_mut().enumerate() {
            let mut origins = indices.iter().map(|&index| origin(lane, index)).enumerate();
            if let Some((at, (from, value))) =
                origins.find(|&(_, (from, value))| offered[from].is_none_or(|own| own == value))
            {
                (offered[from], taken[lane]) = (Some(value), Some(indices.remove(at)));
            }
        }
        let offer = (0..).zip(values).fold(None, |rest, (index, &value)| put(m, &offered, index, value, rest));
        let source = |lane: usize| taken[lane].map_or(lane, |index| origin(lane, index).0);
        let received = U32::new(m.shuffle(offer.expect("the first lane that waits is served").0, source));
        (0..).zip(&mut results).for_each(|(index, result)| *result = put(m, &taken, index, received, *result));
    }
    results.into_iter().flatten().collect()
}

/// `value` in the lanes that have chosen `index`, and `rest` in the others.
fn put(m: &mut Lifter, choices: &[Option<usize>], index: usize, value: U32, rest: Option<U32>) -> Option<U32> {
    if !choices.contains(&Some(index)) {
        return rest;
    }
    let is_chosen = table(m, |lane| (choices[lane as usize] == Some(index)).into()).ne(0);
    Some(rest.map_or(value, |rest| is_chosen.select(value, rest)))
}
