//! Floating-point arithmetic.

use super::format::Half;
use super::lanewise::lanewise_table;
use super::reduction::piece_of_two_over_pi;
use crate::math::cube::on_cube;
use crate::math::division;
use crate::math::float::*;
use crate::math::transcendental::*;
use crate::{F32, F64, Idiom};

lanewise_table! {
    pub fn meaning, class;

    [FloatSum]
    v_add_f16 | s_add_f16 | v_pk_add_f16 => |a: Half, b: Half| -> Half { a + b }
    v_add_f32 | s_add_f32 | v_pk_add_f32 => |a: f32, b: f32| -> f32 { a + b }
    v_add_f64 => |a: f64, b: f64| -> f64 { a + b }
    v_sub_f16 | s_sub_f16 => |a: Half, b: Half| -> Half { a - b }
    v_sub_f32 | s_sub_f32 => |a: f32, b: f32| -> f32 { a - b }
    v_subrev_f16 => |a: Half, b: Half| -> Half { b - a }
    v_subrev_f32 => |a: f32, b: f32| -> f32 { b - a }
    [Arithmetic]
    v_mul_f16 | s_mul_f16 | v_pk_mul_f16 => |a: Half, b: Half| -> Half { a * b }
    v_mul_f32 | s_mul_f32 | v_pk_mul_f32 => |a: f32, b: f32| -> f32 { a * b }
    v_mul_f64 => |a: f64, b: f64| -> f64 { a * b }
    v_fma_f16 | v_fma_legacy_f16 | v_fmac_f16 | s_fmac_f16 | v_fmaak_f16 | v_fmamk_f16 | v_pk_fma_f16 | v_pk_fmac_f16
        => |a: Half, b: Half, c: Half| -> Half { half_mul_add(a, b, c) }
    v_fma_f32 | v_fmac_f32 | s_fmac_f32 | v_fmaak_f32 | s_fmaak_f32 | v_fmamk_f32 | s_fmamk_f32 | v_pk_fma_f32
        => |a: f32, b: f32, c: f32| -> f32 { a.mul_add(b, c) }
    v_fma_f64 | v_fmac_f64 | v_fmaak_f64 | v_fmamk_f64 => |a: f64, b: f64, c: f64| -> f64 { a.mul_add(b, c) }
    v_mad_f16 | v_mad_legacy_f16 | v_mac_f16 | v_madak_f16 | v_madmk_f16
        => |a: Half, b: Half, c: Half| -> Half { round_to_normal_half(a * b) + c }
    v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 => |a: f32, b: f32, c: f32| -> f32 { flushing_mul_add(a, b, c) }

    // In these, zero times anything is zero.
    v_mul_legacy_f32 | v_mul_dx9_zero_f32 => |a: f32, b: f32| -> f32 { (is_zero(a) | is_zero(b)).select(0.0, a * b) }
    v_fma_legacy_f32 | v_fmac_legacy_f32 | v_fma_dx9_zero_f32 | v_fmac_dx9_zero_f32
        => |a: f32, b: f32, c: f32| -> f32 { (is_zero(a) | is_zero(b)).select(c, a.mul_add(b, c)) }
    v_mad_legacy_f32 | v_mac_legacy_f32 => |a: f32, b: f32, c: f32| -> f32 {
        (is_zero(flush(a)) | is_zero(flush(b))).select(flush(c) + 0.0, flushing_mul_add(a, b, c))
    }

    v_min_f16 | s_min_f16 | v_min_num_f16 | s_min_num_f16 | v_pk_min_f16 | v_pk_min_num_f16
        => |a: Half, b: Half| -> Half { min(a, b) }
    v_min_f32 | s_min_f32 | v_min_num_f32 | s_min_num_f32 => |a: f32, b: f32| -> f32 { min(a, b) }
    v_min_f64 | v_min_num_f64 => |a: f64, b: f64| -> f64 { min(a, b) }
    v_max_f16 | s_max_f16 | v_max_num_f16 | s_max_num_f16 | v_pk_max_f16 | v_pk_max_num_f16
        => |a: Half, b: Half| -> Half { max(a, b) }
    v_max_f32 | s_max_f32 | v_max_num_f32 | s_max_num_f32 => |a: f32, b: f32| -> f32 { max(a, b) }
    v_max_f64 | v_max_num_f64 => |a: f64, b: f64| -> f64 { max(a, b) }
    v_min3_f16 | v_min3_num_f16 | v_pk_min3_num_f16 => |a: Half, b: Half, c: Half| -> Half { min(min(a, b), c) }
    v_min3_f32 | v_min3_num_f32 => |a: f32, b: f32, c: f32| -> f32 { min(min(a, b), c) }
    v_max3_f16 | v_max3_num_f16 | v_pk_max3_num_f16 => |a: Half, b: Half, c: Half| -> Half { max(max(a, b), c) }
    v_max3_f32 | v_max3_num_f32 => |a: f32, b: f32, c: f32| -> f32 { max(max(a, b), c) }
    v_med3_f16 | v_med3_num_f16 => |a: Half, b: Half, c: Half| -> Half { median(a, b, c) }
    v_med3_f32 | v_med3_num_f32 => |a: f32, b: f32, c: f32| -> f32 { median(a, b, c).known_as(Idiom::Median, [a, b, c]) }
    v_minmax_f16 | v_minmax_num_f16 => |a: Half, b: Half, c: Half| -> Half { max(min(a, b), c) }
    v_minmax_f32 | v_minmax_num_f32 => |a: f32, b: f32, c: f32| -> f32 { max(min(a, b), c) }
    v_maxmin_f16 | v_maxmin_num_f16 => |a: Half, b: Half, c: Half| -> Half { min(max(a, b), c) }
    v_maxmin_f32 | v_maxmin_num_f32 => |a: f32, b: f32, c: f32| -> f32 { min(max(a, b), c) }

    v_minimum_f16 | s_minimum_f16 | v_pk_minimum_f16 => |a: Half, b: Half| -> Half { minimum(a, b) }
    v_minimum_f32 | s_minimum_f32 => |a: f32, b: f32| -> f32 { minimum(a, b) }
    v_minimum_f64 => |a: f64, b: f64| -> f64 { minimum(a, b) }
    v_maximum_f16 | s_maximum_f16 | v_pk_maximum_f16 => |a: Half, b: Half| -> Half { maximum(a, b) }
    v_maximum_f32 | s_maximum_f32 => |a: f32, b: f32| -> f32 { maximum(a, b) }
    v_maximum_f64 => |a: f64, b: f64| -> f64 { maximum(a, b) }
    v_minimum3_f16 | v_pk_minimum3_f16 => |a: Half, b: Half, c: Half| -> Half { minimum(minimum(a, b), c) }
    v_minimum3_f32 => |a: f32, b: f32, c: f32| -> f32 { minimum(minimum(a, b), c) }
    v_maximum3_f16 | v_pk_maximum3_f16 => |a: Half, b: Half, c: Half| -> Half { maximum(maximum(a, b), c) }
    v_maximum3_f32 => |a: f32, b: f32, c: f32| -> f32 { maximum(maximum(a, b), c) }
    v_minimummaximum_f16 => |a: Half, b: Half, c: Half| -> Half { maximum(minimum(a, b), c) }
    v_minimummaximum_f32 => |a: f32, b: f32, c: f32| -> f32 { maximum(minimum(a, b), c) }
    v_maximumminimum_f16 => |a: Half, b: Half, c: Half| -> Half { minimum(maximum(a, b), c) }
    v_maximumminimum_f32 => |a: f32, b: f32, c: f32| -> f32 { minimum(maximum(a, b), c) }

    v_cubeid_f32 => |x: f32, y: f32, z: f32| -> f32 { on_cube(x, y, z).face }
    v_cubesc_f32 => |x: f32, y: f32, z: f32| -> f32 { on_cube(x, y, z).s }
    v_cubetc_f32 => |x: f32, y: f32, z: f32| -> f32 { on_cube(x, y, z).t }
    v_cubema_f32 => |x: f32, y: f32, z: f32| -> f32 { on_cube(x, y, z).major }

    v_floor_f16 | s_floor_f16 => |a: Half| -> Half { a.floor() }
    v_floor_f32 | s_floor_f32 => |a: f32| -> f32 { a.floor() }
    v_floor_f64 => |a: f64| -> f64 { a.floor() }
    v_ceil_f16 | s_ceil_f16 => |a: Half| -> Half { a.ceil() }
    v_ceil_f32 | s_ceil_f32 => |a: f32| -> f32 { a.ceil() }
    v_ceil_f64 => |a: f64| -> f64 { a.ceil() }
    v_trunc_f16 | s_trunc_f16 => |a: Half| -> Half { a.trunc() }
    v_trunc_f32 | s_trunc_f32 => |a: f32| -> f32 { a.trunc() }
    v_trunc_f64 => |a: f64| -> f64 { a.trunc() }
    v_rndne_f16 | s_rndne_f16 => |a: Half| -> Half { a.round_even() }
    v_rndne_f32 | s_rndne_f32 => |a: f32| -> f32 { a.round_even() }
    v_rndne_f64 => |a: f64| -> f64 { a.round_even() }
    v_fract_f16 => |a: Half| -> Half { fraction(a, 1.0 - 1.0 / 2048.0) }
    v_fract_f32 => |a: f32| -> f32 { fraction(a, 1.0f32.next_down()) }
    v_fract_f64 => |a: f64| -> f64 { fraction(a, 1.0f64.next_down()) }
    v_ldexp_f16 => |a: Half, power: i16| -> Half { a * power_of_two(power.max(-64).min(64)) }
    v_ldexp_f32 => |a: f32, power: i32| -> f32 { ldexp(a, power).known_as_mixed(Idiom::Scale, [a.0, power.0]) }
    v_ldexp_f64 => |a: f64, power: i32| -> f64 { ldexp(a, power).known_as_mixed(Idiom::Scale, [a.0, power.0]) }
    v_frexp_mant_f16 => |a: Half| -> Half { frexp(a).0 }
    v_frexp_mant_f32 => |a: f32| -> f32 { frexp(a).0.known_as(Idiom::Mantissa, [a]) }
    v_frexp_mant_f64 => |a: f64| -> f64 { frexp(a).0 }
    v_frexp_exp_i16_f16 => |a: Half| -> i16 { frexp(a).1 }
    v_frexp_exp_i32_f32 => |a: f32| -> i32 { frexp(a).1.known_as_mixed(Idiom::Exponent, [a.0]) }
    v_frexp_exp_i32_f64 => |a: f64| -> i32 { frexp(a).1.known_as_mixed(Idiom::Exponent, [a.0]) }

    v_div_scale_f32 => |a: f32, denominator: f32, numerator: f32| -> f32, carry { division::scale(a, denominator, numerator) }
    v_div_scale_f64 => |a: f64, denominator: f64, numerator: f64| -> f64, carry { division::scale(a, denominator, numerator) }
    v_div_fmas_f32 => |a: f32, b: f32, c: f32, scaled: bool| -> f32 { division::refine(a, b, c, scaled) }
    v_div_fmas_f64 => |a: f64, b: f64, c: f64, scaled: bool| -> f64 { division::refine(a, b, c, scaled) }
    v_div_fixup_f16 | v_div_fixup_legacy_f16 => |a: Half, b: Half, c: Half| -> Half { division::fix_up(a, b, c) }
    v_div_fixup_f32 => |a: f32, b: f32, c: f32| -> f32 { division::fix_up(a, b, c) }
    v_div_fixup_f64 => |a: f64, b: f64, c: f64| -> f64 { division::fix_up(a, b, c) }

    // The f32 approximations flush denormals whatever the mode.
    v_rcp_f16 | v_s_rcp_f16 => |a: Half| -> Half { F32::from(1.0) / a }
    v_rcp_f32 | v_s_rcp_f32 => |a: f32| -> f32 { flush(F32::from(1.0) / flush(a)).known_as(Idiom::Reciprocal, [a]) }
    v_rcp_iflag_f32 => |a: f32| -> f32 { flush(F32::from(1.0) / flush(a)).known_as(Idiom::DivisorReciprocal, [a]) }
    v_rcp_f64 => |a: f64| -> f64 { F64::from(1.0) / a }
    v_sqrt_f16 | v_s_sqrt_f16 => |a: Half| -> Half { a.sqrt() }
    v_sqrt_f32 | v_s_sqrt_f32 => |a: f32| -> f32 { flush(a).sqrt().known_as(Idiom::Root, [a]) }
    v_sqrt_f64 => |a: f64| -> f64 { a.sqrt() }
    v_rsq_f16 | v_s_rsq_f16 => |a: Half| -> Half { F32::from(1.0) / a.sqrt() }
    v_rsq_f32 | v_s_rsq_f32 => |a: f32| -> f32 { (F32::from(1.0) / flush(a).sqrt()).known_as(Idiom::ReciprocalRoot, [a]) }
    v_rsq_f64 => |a: f64| -> f64 { (F64::from(1.0) / a.sqrt()).known_as(Idiom::ReciprocalRoot, [a]) }
    v_exp_f16 | v_s_exp_f16 => |a: Half| -> Half { exp2(a).known_as(Idiom::Exp2, [a]) }
    v_exp_f32 | v_s_exp_f32 | v_exp_legacy_f32 => |a: f32| -> f32 { exp2(a).known_as(Idiom::Exp2, [a]) }
    v_log_f16 | v_s_log_f16 => |a: Half| -> Half { log2(a) }
    v_log_f32 | v_s_log_f32 | v_log_legacy_f32 => |a: f32| -> f32 { log2(a).known_as(Idiom::Log2, [a]) }
    v_sin_f16 => |a: Half| -> Half { sin_of_turns(a) }
    v_sin_f32 => |a: f32| -> f32 { sin_of_turns(a).known_as(Idiom::SineOfTurns, [a]) }
    v_cos_f16 => |a: Half| -> Half { cos_of_turns(a) }
    v_cos_f32 => |a: f32| -> f32 { cos_of_turns(a).known_as(Idiom::CosineOfTurns, [a]) }
    v_tanh_f16 => |a: Half| -> Half { tanh(a) }
    v_tanh_f32 => |a: f32| -> f32 { tanh(a) }
    v_trig_preop_f64 => |angle: f64, index: u32| -> f64 { piece_of_two_over_pi(angle, index) }
}
