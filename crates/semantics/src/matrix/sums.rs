//! Reading C and writing D. Sums lie as in the registers: item after item, and within each, lane after lane.

use isa::{Inst, Place};

use super::Product;
use super::multiply::{Real, TILE, copy_items};
use crate::element::Element;
use crate::math::minifloat::to_bfloat;
use crate::operand::{Constants, constant32, constant64, vgpr_index};
use crate::{Bits, ConcreteWave, F32};

/// Integer sums start from zero, and C is added when they are written.
#[inline(always)]
pub fn read<T: Real>(product: &Product, wave: &dyn ConcreteWave, inst: &Inst, sums: &mut [T]) {
    let (lanes, generation) = (wave.wave_size().lanes(), wave.architecture().generation());
    match (inst.src[2].place, product.sum) {
        (_, Element::Integer { .. }) => return sums.fill(T::default()),
        (Place::Vgpr(first), Element::F32) => copy_items(sums, wave.vgprs(first, inst.src[2].dwords), None, 0),
        (Place::Vgpr(first), element) => {
            for (item, sums) in sums.chunks_exact_mut(lanes).enumerate() {
                let (register, shift) = product.place_of_sum(generation, inst, item);
                let high = if element == Element::F64 { Some(wave.vgpr(first + register + 1)) } else { None };
                copy_items(sums, wave.vgpr(first + register), high, shift);
            }
        }
        (constant, element) => sums.fill(T::holding(match element {
            Element::F64 => constant64(inst, constant, Constants::Float),
            Element::F16 => constant32(inst, constant, Constants::Half).into(),
            Element::Bf16 => constant32(inst, constant, Constants::Bfloat).into(),
            _ => constant32(inst, constant, Constants::Float).into(),
        })),
    }
    T::decode(product.sum, wave.vectors(), sums);
    let (absolute, negate) = product.changes_to_addend(wave.architecture(), inst);
    if absolute {
        sums.iter_mut().filter(|sum| **sum < T::default()).for_each(|sum| *sum = -*sum);
    }
    if negate {
        sums.iter_mut().for_each(|sum| *sum = -*sum);
    }
}

#[inline(always)]
pub fn write<T: Real>(product: &Product, wave: &mut dyn ConcreteWave, inst: &Inst, sums: &mut [T]) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    let product = &Product { sum: if product.narrows { Element::Bf16 } else { product.sum }, ..*product };
    if let Element::Integer { .. } = product.sum {
        add_integers(wave, inst, sums);
    }
    if product.sum.bits() == 32 {
        return update(wave.vgprs_mut(dst, inst.dst.dwords), sums, |_, sum| sum.raw() as u32);
    }
    let generation = wave.architecture().generation();
    for (item, sums) in sums.chunks_exact(wave.wave_size().lanes()).enumerate() {
        let (register, shift) = product.place_of_sum(generation, inst, item);
        let half = |old: u32, new: u32| old & !(0xffff << shift) | new << shift;
        let single = |sum: T| F32::<Bits>::from_raw(sum.raw());
        let lanes = wave.vgpr_mut(dst + register);
        match product.sum {
            Element::F16 => update(lanes, sums, |old, sum| half(old, single(sum).to_half().get())),
            Element::Bf16 => update(lanes, sums, |old, sum| half(old, to_bfloat(single(sum)).get())),
            _ => update(lanes, sums, |_, sum| sum.raw() as u32),
        }
        if product.sum == Element::F64 {
            update(wave.vgpr_mut(dst + register + 1), sums, |_, sum| (sum.raw() >> 32) as u32);
        }
    }
}

/// For sums of f32.
#[inline(always)]
pub fn flush<T: Real>(sums: &mut [T]) {
    const SIGN: u32 = 1 << 31;
    const EXPONENT: u32 = f32::INFINITY.to_bits();
    for sum in sums {
        // Any exponent but zero carries into the sign's place. A choice, as in `float::flush`, would become a masked
        // store, which takes AMD's CPUs as long as the product itself.
        let bits = sum.raw() as u32;
        let kept = (((bits & EXPONENT) + EXPONENT) as i32 >> 31) as u32 | SIGN;
        *sum = T::holding((bits & kept).into());
    }
}

/// Goes by whole tiles, which the compiler turns into straight vector code.
#[inline(always)]
fn update<T: Copy>(lanes: &mut [u32], values: &[T], new: impl Fn(u32, T) -> u32) {
    for (lanes, values) in lanes.as_chunks_mut::<TILE>().0.iter_mut().zip(values.as_chunks::<TILE>().0) {
        for (lane, value) in lanes.iter_mut().zip(*values) {
            *lane = new(*lane, value);
        }
    }
}

/// Leaves the bits of the totals in `sums`.
#[inline(always)]
fn add_integers<T: Real>(wave: &dyn ConcreteWave, inst: &Inst, sums: &mut [T]) {
    let clamps = inst.modifiers.clamp;
    let add = |sum: &mut T, addend: u32| {
        let (product, addend) = (f32::from_bits(sum.raw() as u32) as i32, addend as i32);
        let total = if clamps { addend.saturating_add(product) } else { addend.wrapping_add(product) };
        *sum = T::holding((total as u32).into());
    };
    match inst.src[2].place {
        Place::Vgpr(first) => sums.iter_mut().zip(wave.vgprs(first, inst.dst.dwords)).for_each(|(sum, &c)| add(sum, c)),
        constant => {
            let addend = constant32(inst, constant, Constants::Signed);
            sums.iter_mut().for_each(|sum| add(sum, addend));
        }
    }
}
