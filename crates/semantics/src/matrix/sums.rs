//! Reading C and writing D. Sums lie as in the registers: item after item, and within each, lane after lane.

use isa::{Inst, Place};
use target::Generation;

use super::Product;
use super::multiply::{Real, TILE, copy_items};
use crate::element::Element;
use crate::math::minifloat::to_bfloat;
use crate::operand::{Constants, constant32, constant64, vgpr_index};
use crate::{Bits, ConcreteWave, F32};

/// The register of an item, and where in it the item starts. gfx11 gives each 16-bit sum a register of its own.
#[inline(always)]
fn place(product: &Product, generation: Generation, inst: &Inst, item: usize) -> (u16, u32) {
    let bit = match (product.sum.bits(), generation) {
        (16, Generation::Gfx11) => 32 * item + 16 * usize::from(inst.modifiers.op_sel >> 2 & 1),
        (bits, _) => bits * item,
    };
    ((bit / 32) as u16, (bit % 32) as u32)
}

/// Integer sums start from zero, and C is added when they are written.
#[inline(always)]
pub fn read<T: Real>(product: &Product, wave: &dyn ConcreteWave, inst: &Inst, sums: &mut [T]) {
    let (lanes, generation) = (wave.wave_size().lanes(), wave.architecture().generation());
    match (inst.src[2].place, product.sum) {
        (_, Element::Integer { .. }) => return,
        (Place::Vgpr(first), element) => {
            for (item, sums) in sums.chunks_exact_mut(lanes).enumerate() {
                let (register, shift) = place(product, generation, inst, item);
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
    T::decode(product.sum, sums);
    let (negate, absolute) = (product.negates(wave, inst, 2, false), product.negates(wave, inst, 2, true));
    if absolute && product.sum != Element::F64 {
        sums.iter_mut().filter(|sum| **sum < T::default()).for_each(|sum| *sum = -*sum);
    }
    if negate {
        sums.iter_mut().for_each(|sum| *sum = -*sum);
    }
}

#[inline(always)]
pub fn write<T: Real>(product: &Product, wave: &mut dyn ConcreteWave, inst: &Inst, sums: &[T]) {
    let Some(dst) = vgpr_index(inst.dst) else { return };
    if let Element::Integer { .. } = product.sum {
        return add_integers(wave, inst, dst, sums);
    }
    let generation = wave.architecture().generation();
    for (item, sums) in sums.chunks_exact(wave.wave_size().lanes()).enumerate() {
        let (register, shift) = place(product, generation, inst, item);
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

/// Goes by whole tiles, which the compiler turns into straight vector code.
#[inline(always)]
fn update<T: Copy>(lanes: &mut [u32], values: &[T], new: impl Fn(u32, T) -> u32) {
    for (lanes, values) in lanes.as_chunks_mut::<TILE>().0.iter_mut().zip(values.as_chunks::<TILE>().0) {
        for (lane, value) in lanes.iter_mut().zip(*values) {
            *lane = new(*lane, value);
        }
    }
}

#[inline(always)]
fn add_integers<T: Real>(wave: &mut dyn ConcreteWave, inst: &Inst, dst: u16, sums: &[T]) {
    let lanes = wave.wave_size().lanes();
    // C may overlap D, so all of it is read first.
    let mut totals = match inst.src[2].place {
        Place::Vgpr(first) => {
            let mut totals = Vec::with_capacity(sums.len());
            (0..inst.dst.dwords).for_each(|item| totals.extend_from_slice(wave.vgpr(first + u16::from(item))));
            totals
        }
        constant => vec![constant32(inst, constant, Constants::Signed); sums.len()],
    };
    let whole = |sum: T| F32::<Bits>::from_raw(sum.raw()).to_i32().get();
    if inst.modifiers.clamp {
        update(&mut totals, sums, |total, sum| (total as i32).saturating_add(whole(sum)) as u32);
    } else {
        update(&mut totals, sums, |total, sum| total.wrapping_add_signed(whole(sum)));
    }
    for (register, totals) in (dst..).zip(totals.chunks_exact(lanes)) {
        wave.vgpr_mut(register).copy_from_slice(totals);
    }
}
