//! The arithmetic that every matrix instruction comes down to.

use std::ops::{Mul, Neg};

use super::layout::Layout;
use crate::Vectors;
use crate::element::Element;

/// Lanes are copied so many at a time.
pub const TILE: usize = 16;

/// Enough independent sums to keep a CPU's multipliers busy, and few enough to stay in its registers.
pub const SUMS_AT_ONCE: usize = 64;

pub trait Real: bytemuck::Pod + Default + PartialOrd + From<f32> + Neg<Output = Self> + Mul<Output = Self> {
    /// A holder for the bits of an item, which [`Real::decode`] turns into its value.
    fn holding(bits: u64) -> Self;
    fn decode(element: Element, vectors: Vectors, values: &mut [Self]);
    fn raw(self) -> u64;
    fn fused(self, factor: Self, addend: Self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn holding(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    #[inline(always)]
    fn decode(element: Element, vectors: Vectors, values: &mut [Self]) {
        element.decode(vectors, values.as_chunks_mut().0);
    }

    #[inline(always)]
    fn raw(self) -> u64 {
        self.to_bits().into()
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn holding(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn decode(_: Element, _: Vectors, _: &mut [Self]) {}

    #[inline(always)]
    fn raw(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

/// Copies the items that start at bit `shift` of `low`, and go on in `high` if there is one.
#[inline(always)]
pub fn copy_items<T: Real>(items: &mut [T], low: &[u32], high: Option<&[u32]>, shift: u32) {
    if let Some(high) = high {
        for (item, (&low, &high)) in items.iter_mut().zip(low.iter().zip(high)) {
            *item = T::holding((u64::from(high) << 32 | u64::from(low)) >> shift);
        }
        return;
    }
    for (items, low) in items.as_chunks_mut::<TILE>().0.iter_mut().zip(low.as_chunks::<TILE>().0) {
        copy_tile(items, low, shift);
    }
}

#[inline(always)]
pub fn copy_tile<T: Real>(items: &mut [T; TILE], lanes: &[u32; TILE], shift: u32) {
    let lanes = *lanes;
    (0..TILE).for_each(|lane| items[lane] = T::holding((lanes[lane] >> shift).into()));
}

#[inline(always)]
pub fn flush_factors<T: Real>(values: &mut [T], least_normal: f32) {
    let least_normal = T::from(least_normal);
    for value in values {
        // A choice between the value and zero would become a masked store, which is slow.
        let is_denormal = (*value < least_normal) & (-*value < least_normal);
        *value = *value * T::from(if is_denormal { 0.0 } else { 1.0 });
    }
}

/// Adds the product of the factors to `sums`, one position along the depth after the other.
#[inline(always)]
pub fn multiply<T: Real>(layout: &Layout, factors: (&[T], &[T]), sums: &mut [T]) {
    let (width, row_of) = (layout.width, |segment| layout.row(segment));
    match (layout.size, layout.size == layout.width) {
        (4, _) => multiply_rows::<T, 4, { SUMS_AT_ONCE / 4 }, false>(width, row_of, factors, sums),
        (16, true) => multiply_rows::<T, 16, { SUMS_AT_ONCE / 16 }, true>(width, row_of, factors, sums),
        (16, false) => multiply_rows::<T, 16, { SUMS_AT_ONCE / 16 }, false>(width, row_of, factors, sums),
        (_, true) => multiply_rows::<T, 32, { SUMS_AT_ONCE / 32 }, true>(width, row_of, factors, sums),
        (_, false) => multiply_rows::<T, 32, { SUMS_AT_ONCE / 32 }, false>(width, row_of, factors, sums),
    }
}

/// With `ONE_BLOCK`, all rows share their loads of B.
#[inline(always)]
pub fn multiply_rows<T: Real, const SIZE: usize, const ROWS: usize, const ONE_BLOCK: bool>(
    width: usize,
    row_of: impl Fn(usize) -> usize,
    (a, b): (&[T], &[T]),
    sums: &mut [T],
) {
    let width = if ONE_BLOCK { SIZE } else { width };
    for (batch, stored) in sums.as_chunks_mut::<SIZE>().0.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        let mut rows = [0; ROWS];
        (0..ROWS).for_each(|index| rows[index] = row_of(batch * ROWS + index) & (width - 1));
        let mut sums = *stored;
        for (a, b) in a.chunks_exact(width).zip(b.chunks_exact(width)) {
            let blocks = b.as_chunks::<SIZE>().0;
            for index in 0..ROWS {
                let (a, b) = (a[rows[index]], &blocks[rows[index] / SIZE]);
                for column in 0..SIZE {
                    sums[index][column] = a.fused(b[column], sums[index][column]);
                }
            }
        }
        *stored = sums;
    }
}
