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

    #[inline(always)]
    pub(crate) fn has_vnni(self) -> bool {
        self.0 >= 512 && is_x86_feature_detected!("avx512vnni")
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

    /// Multiplies matrices whose dwords are four bytes, with a row for each four along the depth. `signs` says whose bytes
    /// are signed. If both or neither are, A's must have had their top bits flipped.
    ///
    /// `take` is given the number of a segment, a tile of 16 columns, and that part of the segment's row.
    #[inline(always)]
    pub(crate) fn sum_byte_products<const SIZE: usize>(
        self,
        a: &[[u32; SIZE]],
        b: &[[u32; SIZE]],
        signs: [bool; 2],
        row_of: impl Fn(usize) -> usize,
        take: impl FnMut(usize, usize, [i32; 16]),
    ) {
        /// Flipping has added a multiple of B's sums, so those are taken off first.
        #[inline]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn vnni<const SIZE: usize, const B_IS_SIGNED: bool>(
            a: &[[u32; SIZE]],
            b: &[[u32; SIZE]],
            flips: bool,
            row_of: impl Fn(usize) -> usize,
            mut take: impl FnMut(usize, usize, [i32; 16]),
        ) {
            const ROWS: usize = 8;
            let flipped = _mm512_set1_epi32(if flips { 0x8080_8080_u32 as i32 } else { 0 });
            let add =
                |sum, a, b| if B_IS_SIGNED { _mm512_dpbusd_epi32(sum, a, b) } else { _mm512_dpbusd_epi32(sum, b, a) };
            for tile in 0..SIZE / 16 {
                // SAFETY: any bits are a valid vector.
                let columns = |word: &[u32; SIZE]| unsafe { transmute::<[u32; 16], __m512i>(word.as_chunks().0[tile]) };
                let excess = b.iter().fold(_mm512_setzero_si512(), |sum, b| add(sum, flipped, columns(b)));
                for first in (0..SIZE).step_by(ROWS) {
                    let mut sums = [_mm512_sub_epi32(_mm512_setzero_si512(), excess); ROWS];
                    for (a, b) in a.iter().zip(b) {
                        for (index, sum) in sums.iter_mut().enumerate() {
                            *sum = add(*sum, _mm512_set1_epi32(a[row_of(first + index) % SIZE] as i32), columns(b));
                        }
                    }
                    // SAFETY: any bits are valid integers.
                    let sums = unsafe { transmute::<[__m512i; ROWS], [[i32; 16]; ROWS]>(sums) };
                    (first..).zip(sums).for_each(|(segment, sum)| take(segment, tile, sum));
                }
            }
        }
        assert!(self.has_vnni());
        // SAFETY: the CPU has VNNI.
        unsafe {
            match signs {
                [a_is_signed, true] => vnni::<SIZE, true>(a, b, a_is_signed, row_of, take),
                [a_is_signed, false] => vnni::<SIZE, false>(a, b, !a_is_signed, row_of, take),
            }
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
