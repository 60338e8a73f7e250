//! Conversions between number formats.

use super::format::{Bfloat, Half, HalfBits, Halves};
use super::lanewise::lanewise_table;
use crate::math::float::truncate_to_half;
use crate::math::minifloat::{from_bfloat, to_bfloat};
use crate::{Alu, F32, I32, U32};

#[inline(always)]
fn pack<A: Alu>(low: U32<A>, high: U32<A>) -> U32<A> {
    (low & 0xffff) | (high << 16)
}

#[inline(always)]
fn to_i16<A: Alu>(value: I32<A>) -> U32<A> {
    value.max(-0x8000).min(0x7fff).cast()
}

/// From -1 to 1, in 65,534 steps.
#[inline(always)]
fn to_snorm<A: Alu>(value: F32<A>) -> U32<A> {
    (value.widen() * 32767.0).round_even().to_i32().max(-0x7fff).min(0x7fff).cast()
}

#[inline(always)]
fn to_unorm<A: Alu>(value: F32<A>) -> U32<A> {
    (value.widen() * 65535.0).round_even().to_u32().min(0xffff)
}

lanewise_table! {
    pub fn meaning, class;

    [Arithmetic]
    v_cvt_f16_f32 | s_cvt_f16_f32 => |a: f32| -> Half { a }
    v_cvt_f32_f16 | s_cvt_f32_f16 => |a: Half| -> f32 { a }
    s_cvt_hi_f32_f16 => |a: u32| -> f32 { (a >> 16).half_to_float() }
    v_cvt_f32_bf16 => |a: Bfloat| -> f32 { from_bfloat(a) }
    v_cvt_f32_f64 => |a: f64| -> f32 { a.narrow() }
    v_cvt_f64_f32 => |a: f32| -> f64 { a.widen() }

    v_cvt_f16_i16 => |a: i16| -> Half { a.to_float() }
    v_cvt_f16_u16 => |a: u16| -> Half { a.to_float() }
    v_cvt_f32_i32 | s_cvt_f32_i32 => |a: i32| -> f32 { a.to_float() }
    v_cvt_f32_u32 | s_cvt_f32_u32 => |a: u32| -> f32 { a.to_float() }
    v_cvt_f64_i32 => |a: i32| -> f64 { a.to_float() }
    v_cvt_f64_u32 => |a: u32| -> f64 { a.to_float() }
    v_cvt_f32_ubyte0 => |a: u32| -> f32 { a.field(0, 8).to_float() }
    v_cvt_f32_ubyte1 => |a: u32| -> f32 { a.field(8, 8).to_float() }
    v_cvt_f32_ubyte2 => |a: u32| -> f32 { a.field(16, 8).to_float() }
    v_cvt_f32_ubyte3 => |a: u32| -> f32 { a.field(24, 8).to_float() }
    v_cvt_off_f32_i4 => |a: u32| -> f32 { a.signed_field(0, 4).to_float::<f32>() * 0.0625 }

    v_cvt_i16_f16 => |a: Half| -> u16 { to_i16(a.to_i32()) }
    v_cvt_u16_f16 => |a: Half| -> u16 { a.to_u32().min(0xffff) }
    v_cvt_i32_f32 | s_cvt_i32_f32 => |a: f32| -> i32 { a.to_i32() }
    v_cvt_u32_f32 | s_cvt_u32_f32 => |a: f32| -> u32 { a.to_u32() }
    v_cvt_i32_f64 => |a: f64| -> i32 { a.to_i32() }
    v_cvt_u32_f64 => |a: f64| -> u32 { a.to_u32() }
    v_cvt_flr_i32_f32 | v_cvt_floor_i32_f32 => |a: f32| -> i32 { a.floor().to_i32() }
    v_cvt_rpi_i32_f32 | v_cvt_nearest_i32_f32 => |a: f32| -> i32 { (a.widen() + 0.5).floor().to_i32() }
    v_cvt_norm_i16_f16 => |a: Half| -> u16 { to_snorm(a) }
    v_cvt_norm_u16_f16 => |a: Half| -> u16 { to_unorm(a) }
    v_cvt_i32_i16 => |a: i16| -> i32 { a }
    v_cvt_u32_u16 => |a: u16| -> u32 { a }

    [Merge]
    v_pack_b32_f16 => |low: HalfBits, high: HalfBits| -> u32 { low | (high << 16) }
    v_cvt_pkrtz_f16_f32 | v_cvt_pk_rtz_f16_f32 | s_cvt_pk_rtz_f16_f32 => |low: f32, high: f32| -> Halves {
        truncate_to_half(low) | (truncate_to_half(high) << 16)
    }
    v_cvt_pk_f16_f32 => |low: f32, high: f32| -> Halves { pack(low.to_half(), high.to_half()) }
    v_cvt_pk_bf16_f32 => |low: f32, high: f32| -> u32 { pack(to_bfloat(low), to_bfloat(high)) }
    v_cvt_pk_i16_i32 => |low: i32, high: i32| -> u32 { pack(to_i16(low), to_i16(high)) }
    v_cvt_pk_u16_u32 => |low: u32, high: u32| -> u32 { pack(low.min(0xffff), high.min(0xffff)) }
    v_cvt_pk_i16_f32 => |low: f32, high: f32| -> u32 { pack(to_i16(low.to_i32()), to_i16(high.to_i32())) }
    v_cvt_pk_u16_f32 => |low: f32, high: f32| -> u32 { pack(low.to_u32().min(0xffff), high.to_u32().min(0xffff)) }
    v_cvt_pknorm_i16_f32 | v_cvt_pk_norm_i16_f32 => |low: f32, high: f32| -> u32 { pack(to_snorm(low), to_snorm(high)) }
    v_cvt_pknorm_u16_f32 | v_cvt_pk_norm_u16_f32 => |low: f32, high: f32| -> u32 { pack(to_unorm(low), to_unorm(high)) }
    v_cvt_pknorm_i16_f16 | v_cvt_pk_norm_i16_f16 => |low: Half, high: Half| -> u32 { pack(to_snorm(low), to_snorm(high)) }
    v_cvt_pknorm_u16_f16 | v_cvt_pk_norm_u16_f16 => |low: Half, high: Half| -> u32 { pack(to_unorm(low), to_unorm(high)) }
}
