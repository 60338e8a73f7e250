//! Vector instructions for the meanings that work on plain numbers.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::{Bits, U32};

/// Proof that the CPU has vectors of so many bits.
#[derive(Clone, Copy)]
pub struct Vectors(u16);

/// [`Vectors::sum_pair_products`] works on so many rows at once, which keeps the multipliers busy.
pub(crate) const PAIR_ROWS: usize = 4;

/// Memory that the widest vectors cover exactly.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct CacheLine(pub [u32; 16]);

// SAFETY: it is integers and no padding.
unsafe impl bytemuck::Zeroable for CacheLine {}
// SAFETY: likewise.
unsafe impl bytemuck::Pod for CacheLine {}

impl Vectors {
    /// # Safety
    ///
    /// For 256 bits the CPU must have all of x86-64-v3, and for 512 all of x86-64-v4.
    pub unsafe fn assume(bits: u16) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.0 >= 256
    }

    /// Runs `work`, which must be inlined, as code for these vectors.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn widest<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        match self.0 {
            // SAFETY: `self` is the proof.
            512.. => unsafe { widest(work) },
            // SAFETY: likewise.
            256.. => unsafe { wide(work) },
            _ => work(),
        }
    }

    /// Multiplies matrices whose dwords are pairs of 16-bit integers, with a row for each pair along the depth. It gives
    /// these `rows` of the result, for one tile of 16 columns.
    #[inline(always)]
    #[allow(clippy::useless_transmute)] // Only the scalar form's is.
    pub(crate) fn sum_pair_products<const SIZE: usize>(
        self,
        a: &[[u32; SIZE]],
        rows: [usize; PAIR_ROWS],
        b: &[[u32; SIZE]],
        tile: usize,
    ) -> [[i32; 16]; PAIR_ROWS] {
        /// `$sum` is a sum after adding the products of a pair from A and a vector from B.
        macro_rules! sums {
            ($vector:ty, $count:literal, |$old:ident, $a:ident, $b:ident| $sum:expr) => {{
                let mut sums =
                    transmute::<[[i32; 16]; PAIR_ROWS], [[$vector; $count]; PAIR_ROWS]>([[0; 16]; PAIR_ROWS]);
                for (a, b) in a.iter().zip(b) {
                    let b = transmute::<[u32; 16], [$vector; $count]>(b.as_chunks::<16>().0[tile]);
                    for index in 0..PAIR_ROWS {
                        for part in 0..$count {
                            let ($old, $a, $b) = (sums[index][part], a[rows[index] % SIZE] as i32, b[part]);
                            sums[index][part] = $sum;
                        }
                    }
                }
                transmute::<[[$vector; $count]; PAIR_ROWS], [[i32; 16]; PAIR_ROWS]>(sums)
            }};
        }
        let halves = |pair: i32| [i32::from(pair as i16), pair >> 16];
        match self.0 {
            // SAFETY: `self` proves that the CPU has these instructions, and any bits are a valid vector.
            512.. => unsafe {
                sums!(__m512i, 1, |sum, a, b| _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_set1_epi32(a), b)))
            },
            // SAFETY: likewise.
            256.. => unsafe {
                sums!(__m256i, 2, |sum, a, b| _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_set1_epi32(a), b)))
            },
            // SAFETY: any bits are a valid integer.
            _ => unsafe { sums!(i32, 16, |sum, a, b| sum + halves(a)[0] * halves(b)[0] + halves(a)[1] * halves(b)[1]) },
        }
    }

    /// Replaces each value with the f16 in its low bits.
    #[inline(always)]
    pub(crate) fn widen_halves(self, values: &mut [[f32; 16]]) {
        #[inline]
        #[target_feature(enable = "avx2,f16c")]
        fn wide(values: &mut [[f32; 8]]) {
            for eight in values {
                let codes = _mm256_and_si256(bytemuck::cast(*eight), _mm256_set1_epi32(0xffff));
                let halves = _mm_packus_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256::<1>(codes));
                *eight = bytemuck::cast(_mm256_cvtph_ps(halves));
            }
        }
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn widest(values: &mut [[f32; 16]]) {
            for sixteen in values {
                // SAFETY: both accesses cover exactly the array.
                unsafe {
                    let halves = _mm512_cvtepi32_epi16(_mm512_loadu_si512(sixteen.as_ptr().cast()));
                    _mm512_storeu_ps(sixteen.as_mut_ptr(), _mm512_cvtph_ps(halves));
                }
            }
        }
        match self.0 {
            // SAFETY: `self` is the proof.
            512.. => unsafe { widest(values) },
            // SAFETY: likewise.
            256.. => unsafe { wide(bytemuck::cast_slice_mut(values)) },
            _ => {
                for value in values.as_flattened_mut() {
                    *value = U32::<Bits>::from(value.to_bits()).half_to_float().get();
                }
            }
        }
    }
}
