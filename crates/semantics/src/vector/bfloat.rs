//! gfx1250's arithmetic on bf16. It rounds to nearest and keeps denormals, whatever MODE says.

use super::format::Bfloat;
use super::lanewise::lanewise_table;
use crate::math::float::{bfloat_mul_add, clamp, max, min};
use crate::math::minifloat::{from_bfloat as wide, to_bfloat};
use crate::math::transcendental::{cos_of_turns, exp2, log2, sin_of_turns, tanh};
use crate::{Alu, F32, U32};

lanewise_table! {
    pub fn meaning, class;

    [FloatSum]
    v_pk_add_bf16 => |a: Bfloat, b: Bfloat| -> u16 { to_bfloat(wide(a) + wide(b)) }

    [Arithmetic]
    v_pk_mul_bf16 => |a: Bfloat, b: Bfloat| -> u16 { to_bfloat(wide(a) * wide(b)) }
    v_pk_fma_bf16 => |a: Bfloat, b: Bfloat, c: Bfloat| -> u16 { to_bfloat(bfloat_mul_add(wide(a), wide(b), wide(c))) }
    v_pk_min_num_bf16 => |a: Bfloat, b: Bfloat| -> u16 { to_bfloat(min(wide(a), wide(b))) }
    v_pk_max_num_bf16 => |a: Bfloat, b: Bfloat| -> u16 { to_bfloat(max(wide(a), wide(b))) }
    v_rcp_bf16 => |a: Bfloat| -> u16 { to_bfloat(F32::from(1.0) / wide(a)) }
    v_sqrt_bf16 => |a: Bfloat| -> u16 { to_bfloat(wide(a).sqrt()) }
    v_rsq_bf16 => |a: Bfloat| -> u16 { to_bfloat(F32::from(1.0) / wide(a).sqrt()) }
    // Both work on a number that is 2^16 times as large, where the result or the source would be denormal.
    v_exp_bf16 => |a: Bfloat| -> u16 {
        to_bfloat(wide(a).lt(-100.0).select(exp2(wide(a) + 16.0) * (1.0 / 65536.0), exp2(wide(a))))
    }
    v_log_bf16 => |a: Bfloat| -> u16 {
        to_bfloat(wide(a).lt(f32::MIN_POSITIVE).select(log2(wide(a) * 65536.0) - 16.0, log2(wide(a))))
    }
    v_sin_bf16 => |a: Bfloat| -> u16 { to_bfloat(sin_of_turns(wide(a))) }
    v_cos_bf16 => |a: Bfloat| -> u16 { to_bfloat(cos_of_turns(wide(a))) }
    v_tanh_bf16 => |a: Bfloat| -> u16 { to_bfloat(tanh(wide(a))) }
}

#[inline(always)]
fn clamped<A: Alu>(value: F32<A>) -> U32<A> {
    to_bfloat(clamp(value, true))
}

lanewise_table! {
    /// With `clamp`.
    pub fn saturating;

    v_pk_add_bf16 => |a: Bfloat, b: Bfloat| -> u16 { clamped(wide(a) + wide(b)) }
    v_pk_mul_bf16 => |a: Bfloat, b: Bfloat| -> u16 { clamped(wide(a) * wide(b)) }
    v_pk_fma_bf16 => |a: Bfloat, b: Bfloat, c: Bfloat| -> u16 { clamped(bfloat_mul_add(wide(a), wide(b), wide(c))) }
    v_pk_min_num_bf16 => |a: Bfloat, b: Bfloat| -> u16 { clamped(min(wide(a), wide(b))) }
    v_pk_max_num_bf16 => |a: Bfloat, b: Bfloat| -> u16 { clamped(max(wide(a), wide(b))) }
    v_cvt_pk_bf16_f32 => |low: f32, high: f32| -> u32 { clamped(low) | (clamped(high) << 16) }
}
