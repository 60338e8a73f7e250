//! Products in their common form, which is dense and has one block. Translated code calls these directly.
//!
//! The sums have 32 bits here. The results are those of the general routine. Floats are added in its order, and integer sums are exact in any.

use isa::{Inst, Place};
use target::Architecture;

use super::layout::Layout;
use super::multiply::{Real, SUMS_AT_ONCE, TILE, copy_tile, flush_factors, multiply_rows};
use super::{Product, Reading, sums};
use crate::element::Element;
use crate::operand::{Constants, constant32, vgpr_index};
use crate::simd::PAIR_ROWS;
use crate::{ConcreteWave, Mode, Vectors};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenseProduct {
    /// The rows and the columns of the result: 16 or 32.
    pub size: u8,
    /// The dwords that a row of A or a column of B takes up.
    pub words: u8,
    /// The bits of an item of the factors.
    bits: u8,
    flags: u8,
}

/// For A, and for B in the next bit.
const SIGNED: u8 = 1;
const CLAMPS: u8 = 4;
const BFLOAT: u8 = 8;
/// Denormals count as zero in the factors and the sums.
const FLUSHES: u8 = 16;
/// C is zero, and need not be in place.
const STARTS_AT_ZERO: u8 = 32;

/// A factor as a wave has it. Its words lie `stride` dwords apart, and each has `size` dwords.
#[derive(Clone, Copy)]
pub struct DenseFactor<'a> {
    pub dwords: &'a [u32],
    pub stride: usize,
}

impl DenseProduct {
    /// In dwords: enough for both factors with each item in a dword of its own, or each two if they are integers.
    pub const WORKSPACE: usize = 1024;

    /// Gives `None` unless the instruction has the common form, with its factors in registers.
    #[inline(always)]
    pub fn of(product: &Product, layout: &Layout, architecture: Architecture, inst: &Inst) -> Option<Self> {
        let [a, b] = [0, 1].map(|source| Reading::new(product, inst, architecture, source));
        let is_plain = |it: &Reading<'_>| {
            matches!(it.operand.place, Place::Vgpr(_)) && it.broadcast().is_none() && !it.negates(0) && !it.negates(1)
        };
        let is_one_block = layout.size == layout.width && layout.size >= TILE && !product.sparse;
        (!product.narrows && !product.is_tall).then_some(())?;
        let keeps_addend = product.changes_to_addend(architecture, inst) == (false, false);
        (is_one_block && keeps_addend && is_plain(&a) && is_plain(&b)).then_some(())?;
        let flag = |bit: u8, is_set: bool| if is_set { bit } else { 0 };
        let flags = match (product.sum, a.element, b.element) {
            (_, Element::Integer { signed: first, .. }, Element::Integer { signed: second, .. }) => {
                flag(SIGNED, first) | flag(SIGNED << 1, second) | flag(CLAMPS, inst.modifiers.clamp)
            }
            (_, Element::F16 | Element::Bf16, _) => {
                flag(BFLOAT, a.element == Element::Bf16) | flag(FLUSHES, a.flushes_below(Mode::default()).is_some())
            }
            _ => return None,
        };
        let (bits, flags) = (a.element.bits(), flags | flag(STARTS_AT_ZERO, inst.src[2].place == Place::Int(0)));
        Some(Self { size: layout.size as u8, words: (product.depth * bits / 32) as u8, bits: bits as u8, flags })
    }

    pub fn encode(self) -> u32 {
        u32::from_le_bytes([self.size, self.words, self.bits, self.flags])
    }

    pub fn decode(code: u32) -> Self {
        let [size, words, bits, flags] = code.to_le_bytes();
        Self { size, words, bits, flags }
    }

    /// Whether C is zero, so that nothing need be in the place of the sums.
    pub fn starts_at_zero(self) -> bool {
        self.has(STARTS_AT_ZERO)
    }

    /// The same product, for a C that is known to be zero.
    pub fn starting_at_zero(self) -> Self {
        Self { flags: self.flags | STARTS_AT_ZERO, ..self }
    }

    /// The distance between the words of a factor with so many registers. gfx11 repeats one tile of lanes throughout the wave.
    #[inline(always)]
    pub fn stride(self, registers: usize, lanes: usize) -> usize {
        if registers == usize::from(self.words) { lanes } else { self.size.into() }
    }

    #[inline(always)]
    fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Adds the product to `sums`, which lie row after row.
    pub fn accumulate(self, vectors: Vectors, factors: [DenseFactor<'_>; 2], sums: &mut [u32], workspace: &mut [u32]) {
        vectors.run(
            #[inline(always)]
            || {
                self.widen(vectors, factors, workspace);
                self.multiply(vectors, workspace, sums, |row| row);
            },
        );
    }

    #[inline(always)]
    pub(super) fn execute(self, layout: &Layout, wave: &mut dyn ConcreteWave, inst: &Inst, workspace: &mut [u32]) {
        let (dst, vectors, lanes) = (vgpr_index(inst.dst).unwrap_or(0), wave.vectors(), wave.wave_size().lanes());
        let factors = [inst.src[0], inst.src[1]].map(|operand| DenseFactor {
            dwords: wave.vgprs(vgpr_index(operand).unwrap_or(0), operand.dwords),
            stride: self.stride(operand.dwords.into(), lanes),
        });
        self.widen(vectors, factors, workspace);
        let constants = if self.bits == 16 { Constants::Float } else { Constants::Signed };
        match inst.src[2].place {
            Place::Vgpr(first) if first == dst => {}
            Place::Vgpr(first) => wave.copy_vgprs(first, dst, inst.dst.dwords),
            _ if self.starts_at_zero() => {}
            constant => wave.vgprs_mut(dst, inst.dst.dwords).fill(constant32(inst, constant, constants)),
        }
        self.multiply(vectors, workspace, wave.vgprs_mut(dst, inst.dst.dwords), |segment| layout.row(segment));
    }

    /// The dwords of one factor in the workspace.
    #[inline(always)]
    fn widened_length(self, vectors: Vectors) -> usize {
        let for_each_word = match self.bits {
            _ if self.takes_bytes(vectors) => 1,
            4 => 4,
            _ => 2,
        };
        for_each_word * usize::from(self.words) * usize::from(self.size)
    }

    /// VNNI multiplies signed bytes by unsigned ones.
    #[inline(always)]
    fn takes_bytes(self, vectors: Vectors) -> bool {
        self.bits == 8 && vectors.has_vnni()
    }

    #[inline(always)]
    fn widen(self, vectors: Vectors, factors: [DenseFactor<'_>; 2], workspace: &mut [u32]) {
        let (length, size) = (self.widened_length(vectors), usize::from(self.size));
        let (a, b) = workspace[..2 * length].split_at_mut(length);
        for (index, widened) in [a, b].into_iter().enumerate() {
            let DenseFactor { dwords, stride } = factors[index];
            let (tiles, is_signed) = (dwords.as_chunks::<TILE>().0, self.has(SIGNED << index));
            let count = usize::from(self.words) * size / TILE;
            let words = (0..count).map(|tile| &tiles[if size == TILE { tile * (stride / TILE) } else { tile }]);
            let widened = widened.as_chunks_mut::<TILE>().0;
            match self.bits {
                _ if self.takes_bytes(vectors) => {
                    let flipped = if index == 0 && is_signed == self.has(SIGNED << 1) { 0x8080_8080 } else { 0 };
                    for (to, from) in widened.iter_mut().zip(words) {
                        (0..TILE).for_each(|lane| to[lane] = from[lane] ^ flipped);
                    }
                }
                4 => widen_integers::<4>(words, is_signed, widened),
                8 => widen_integers::<8>(words, is_signed, widened),
                _ => self.widen_floats(vectors, words, bytemuck::cast_slice_mut(widened)),
            }
        }
    }

    #[inline(always)]
    fn widen_floats<'a>(
        self,
        vectors: Vectors,
        words: impl Iterator<Item = &'a [u32; TILE]>,
        values: &mut [[f32; TILE]],
    ) {
        let (low, high) = values.split_at_mut(values.len() / 2);
        for ((low, high), word) in low.iter_mut().zip(high).zip(words) {
            copy_tile(low, word, 0);
            copy_tile(high, word, 16);
        }
        let element = if self.has(BFLOAT) { Element::Bf16 } else { Element::F16 };
        f32::decode(element, vectors, values.as_flattened_mut());
        if self.has(FLUSHES) {
            flush_factors(values.as_flattened_mut(), element.least_normal());
        }
    }

    /// `row_of` says which row each `size` of the sums are.
    #[inline(always)]
    fn multiply(self, vectors: Vectors, workspace: &[u32], sums: &mut [u32], row_of: impl Fn(usize) -> usize) {
        let factors = workspace[..2 * self.widened_length(vectors)].split_at(self.widened_length(vectors));
        let sums = &mut sums[..usize::from(self.size).pow(2)];
        match (self.bits, self.size) {
            (16, _) => self.multiply_floats(factors, bytemuck::cast_slice_mut(sums), row_of),
            (_, 16) => self.multiply_integers::<16>(vectors, factors, sums, row_of),
            _ => self.multiply_integers::<32>(vectors, factors, sums, row_of),
        }
    }

    #[inline(always)]
    fn multiply_floats(self, (a, b): (&[u32], &[u32]), sums: &mut [f32], row_of: impl Fn(usize) -> usize) {
        let factors = (bytemuck::cast_slice(a), bytemuck::cast_slice(b));
        if self.starts_at_zero() {
            sums.fill(0.0);
        } else if self.has(FLUSHES) {
            sums::flush(sums);
        }
        match self.size {
            16 => multiply_rows::<f32, 16, { SUMS_AT_ONCE / 16 }, true>(16, row_of, factors, sums),
            _ => multiply_rows::<f32, 32, { SUMS_AT_ONCE / 32 }, true>(32, row_of, factors, sums),
        }
        if self.has(FLUSHES) {
            sums::flush(sums);
        }
    }

    #[inline(always)]
    fn multiply_integers<const SIZE: usize>(
        self,
        vectors: Vectors,
        (a, b): (&[u32], &[u32]),
        sums: &mut [u32],
        row_of: impl Fn(usize) -> usize,
    ) {
        let [a, b] = [a, b].map(|factor| factor.as_chunks::<SIZE>().0);
        let (sums, signs) = (sums.as_chunks_mut::<SIZE>().0, [SIGNED, SIGNED << 1].map(|flag| self.has(flag)));
        if self.takes_bytes(vectors) {
            let add =
                |segment: usize, tile: usize, products| self.add(&mut sums[segment].as_chunks_mut().0[tile], products);
            return vectors.sum_byte_products(a, b, signs, row_of, add);
        }
        for (batch, sums) in sums.as_chunks_mut::<PAIR_ROWS>().0.iter_mut().enumerate() {
            let mut rows = [0; PAIR_ROWS];
            (0..PAIR_ROWS).for_each(|index| rows[index] = row_of(batch * PAIR_ROWS + index) % SIZE);
            for tile in 0..SIZE / TILE {
                for (sums, products) in sums.iter_mut().zip(vectors.sum_pair_products(a, rows, b, tile)) {
                    self.add(&mut sums.as_chunks_mut().0[tile], products);
                }
            }
        }
    }

    #[inline(always)]
    fn add(self, sums: &mut [u32; TILE], products: [i32; TILE]) {
        if self.starts_at_zero() {
            *sums = bytemuck::cast(products);
        } else if self.has(CLAMPS) {
            (0..TILE).for_each(|lane| sums[lane] = (sums[lane] as i32).saturating_add(products[lane]) as u32);
        } else {
            (0..TILE).for_each(|lane| sums[lane] = sums[lane].wrapping_add_signed(products[lane]));
        }
    }
}

/// Gives each two items a dword, as 16-bit numbers. `pairs` has one part for each place in a word.
#[inline(always)]
fn widen_integers<'a, const BITS: usize>(
    words: impl ExactSizeIterator<Item = &'a [u32; TILE]>,
    is_signed: bool,
    pairs: &mut [[u32; TILE]],
) {
    let (count, kept) = (words.len(), if is_signed { -1 } else { (1 << BITS) - 1 });
    for (index, word) in words.enumerate() {
        let halves: [i16; 2 * TILE] = bytemuck::cast(*word);
        for item in 0..16 / BITS {
            let mut items = [0; 2 * TILE];
            (0..2 * TILE).for_each(|half| items[half] = halves[half] << (16 - BITS * (item + 1)) >> (16 - BITS) & kept);
            pairs[item * count + index] = bytemuck::cast(items);
        }
    }
}
