//! Vector instructions for the meanings that work on plain numbers.

use std::arch::x86_64::*;

use crate::{Bits, U32};

/// Runs `work`, which must be inlined, as AVX2 code if the CPU has it.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx2,fma")]
    fn wide<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the CPU has both features.
        unsafe { wide(work) }
    } else {
        work()
    }
}

/// Replaces each value with the f16 in its low bits.
pub fn widen_halves(values: &mut [[f32; 8]]) {
    #[target_feature(enable = "avx2,f16c")]
    fn wide(values: &mut [[f32; 8]]) {
        for eight in values {
            let codes = _mm256_and_si256(bytemuck::cast(*eight), _mm256_set1_epi32(0xffff));
            let halves = _mm_packus_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256::<1>(codes));
            *eight = bytemuck::cast(_mm256_cvtph_ps(halves));
        }
    }
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
        // SAFETY: the CPU has both features.
        unsafe { wide(values) }
    } else {
        for value in values.as_flattened_mut() {
            *value = U32::<Bits>::from(value.to_bits()).half_to_float().get();
        }
    }
}
