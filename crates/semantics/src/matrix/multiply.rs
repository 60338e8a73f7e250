//! The arithmetic that every matrix instruction comes down to.

use std::ops::{Mul, Neg};

use super::layout::Layout;
use crate::element::Element;

/// Lanes are converted so many at a time.
pub const TILE: usize = 16;

/// Enough independent sums to keep a CPU's multipliers busy, and few enough to stay in its registers.
const SUMS_AT_ONCE: usize = 64;

pub trait Real: Copy + Default + PartialOrd + From<f32> + Neg<Output = Self> + Mul<Output = Self> {
    /// The items that start at bit `shift` of `low`. If one `straddles`, it goes on in `high`.
    fn decode(element: Element, low: &[u32; TILE], high: &[u32; TILE], shift: u32, straddles: bool) -> [Self; TILE];
    fn raw(self) -> u64;
    fn fused(self, factor: Self, addend: Self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn decode(element: Element, low: &[u32; TILE], high: &[u32; TILE], shift: u32, straddles: bool) -> [Self; TILE] {
        let mut codes = *low;
        codes.iter_mut().for_each(|code| *code >>= shift);
        if straddles {
            codes.iter_mut().zip(high).for_each(|(code, high)| *code |= high << (32 - shift));
        }
        element.decode(codes)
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
    fn decode(_: Element, low: &[u32; TILE], high: &[u32; TILE], _: u32, _: bool) -> [Self; TILE] {
        std::array::from_fn(|lane| Self::from_bits(u64::from(high[lane]) << 32 | u64::from(low[lane])))
    }

    #[inline(always)]
    fn raw(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

/// Adds the product of the factors to `sums`, one position along the depth after the other.
#[inline(always)]
pub fn multiply<T: Real>(layout: &Layout, factors: (&[T], &[T]), sums: &mut [T]) {
    match layout.size {
        4 => multiply_rows::<T, 4, { SUMS_AT_ONCE / 4 }>(layout, factors, sums),
        16 => multiply_rows::<T, 16, { SUMS_AT_ONCE / 16 }>(layout, factors, sums),
        _ => multiply_rows::<T, 32, { SUMS_AT_ONCE / 32 }>(layout, factors, sums),
    }
}

#[inline(always)]
fn multiply_rows<T: Real, const SIZE: usize, const ROWS: usize>(layout: &Layout, (a, b): (&[T], &[T]), sums: &mut [T]) {
    for (batch, stored) in sums.as_chunks_mut::<SIZE>().0.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        let rows: [usize; ROWS] = std::array::from_fn(|index| layout.row(batch * ROWS + index));
        let mut sums = *stored;
        for (a, b) in a.chunks_exact(layout.width).zip(b.chunks_exact(layout.width)) {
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

/// Runs `work`, which must be inlined, as AVX2 code if the CPU has it.
#[inline(always)]
pub fn vectorised(work: impl FnOnce()) {
    #[target_feature(enable = "avx2,fma")]
    fn wide(work: impl FnOnce()) {
        work();
    }
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the CPU has both features.
        unsafe { wide(work) }
    } else {
        work();
    }
}
