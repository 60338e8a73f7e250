//! Products of integers in their common form, as sums of pairs of 16-bit products, which x86 has an instruction for.
//!
//! Integer sums are exact, so the order along the depth is free and the result is that of the general routine.

use isa::{Inst, Place};

use super::layout::Layout;
use super::multiply::TILE;
use super::{Product, Reading};
use crate::ConcreteWave;
use crate::element::Element;
use crate::operand::{Constants, constant32, vgpr_index};
use crate::simd::PAIR_ROWS;

/// Does nothing and gives `None` unless the product is dense and has one block, whose factors lie in registers.
/// `workspace` has room for both factors.
#[inline(always)]
pub fn try_product(
    product: &Product,
    layout: &Layout,
    wave: &mut dyn ConcreteWave,
    inst: &Inst,
    workspace: &mut [u32],
) -> Option<()> {
    let is_common = matches!(product.sum, Element::Integer { .. }) && !product.sparse && layout.size == layout.width;
    match layout.size {
        16 if is_common => multiply::<16>(product, layout, wave, inst, workspace),
        32 if is_common => multiply::<32>(product, layout, wave, inst, workspace),
        _ => None,
    }
}

#[inline(always)]
fn multiply<const SIZE: usize>(
    product: &Product,
    layout: &Layout,
    wave: &mut dyn ConcreteWave,
    inst: &Inst,
    workspace: &mut [u32],
) -> Option<()> {
    let (dst, vectors, architecture) = (vgpr_index(inst.dst)?, wave.vectors(), wave.architecture());
    let (a, b) = workspace.as_chunks_mut::<SIZE>().0[..product.depth].split_at_mut(product.depth / 2);
    widen(&Reading::new(product, inst, architecture, 0), wave, a)?;
    widen(&Reading::new(product, inst, architecture, 1), wave, b)?;
    match inst.src[2].place {
        Place::Vgpr(first) if first == dst => {}
        Place::Vgpr(first) => wave.copy_vgprs(first, dst, inst.dst.dwords),
        constant => wave.vgprs_mut(dst, inst.dst.dwords).fill(constant32(inst, constant, Constants::Signed)),
    }
    let sums = wave.vgprs_mut(dst, inst.dst.dwords).as_chunks_mut::<SIZE>().0;
    for (batch, sums) in sums.as_chunks_mut::<PAIR_ROWS>().0.iter_mut().enumerate() {
        let mut rows = [0; PAIR_ROWS];
        (0..PAIR_ROWS).for_each(|index| rows[index] = layout.row(batch * PAIR_ROWS + index) % SIZE);
        for tile in 0..SIZE / TILE {
            let products = vectors.sum_pair_products(a, rows, b, tile);
            for (sums, products) in sums.iter_mut().zip(products) {
                add(&mut sums.as_chunks_mut().0[tile], products, inst.modifiers.clamp);
            }
        }
    }
    Some(())
}

#[inline(always)]
fn add(sums: &mut [u32; TILE], products: [i32; TILE], clamps: bool) {
    if clamps {
        (0..TILE).for_each(|lane| sums[lane] = (sums[lane] as i32).saturating_add(products[lane]) as u32);
    } else {
        (0..TILE).for_each(|lane| sums[lane] = sums[lane].wrapping_add_signed(products[lane]));
    }
}

/// Fills each row of `pairs` with two items of each column, as 16-bit numbers.
#[inline(always)]
fn widen<const SIZE: usize>(reading: &Reading<'_>, wave: &dyn ConcreteWave, pairs: &mut [[u32; SIZE]]) -> Option<()> {
    let (Place::Vgpr(first), Element::Integer { bits, signed }, None) =
        (reading.operand.place, reading.element, reading.broadcast())
    else {
        return None;
    };
    let words = wave.vgprs(first, reading.operand.dwords).as_chunks::<SIZE>().0;
    let pairs_in_word = 16 / bits as usize;
    // gfx11 repeats one tile of lanes throughout the wave.
    let dwords = usize::from(reading.operand.dwords);
    let repeats = if pairs.len() == pairs_in_word * dwords { words.len() / dwords } else { 1 };
    let (fields, signs) = (((1 << bits) - 1) * 0x1_0001, u32::from(signed) * (0x1_0001 << (bits - 1)));
    for (index, pairs) in pairs.chunks_exact_mut(pairs_in_word).enumerate() {
        let words = words[index * repeats];
        for (item, pairs) in (0..).zip(pairs) {
            for lane in 0..SIZE {
                let pair = words[lane] >> (item * bits) & fields;
                // The difference has ones from just above each negative item to the top of its half.
                pairs[lane] = pair | ((pair & signs) << (17 - bits)).wrapping_sub((pair & signs) << 1);
            }
        }
    }
    Some(())
}
