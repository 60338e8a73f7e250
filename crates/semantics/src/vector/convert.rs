//! Conversions between number formats.

use super::format::{Half, HalfBits};
use super::lanewise::lanewise_table;
use crate::math::float::truncate_to_half;

lanewise_table! {
    pub fn meaning;

    v_cvt_f16_f32 => |a: f32| -> Half { a }
    v_cvt_f32_f16 => |a: Half| -> f32 { a }
    v_cvt_f32_f64 => |a: f64| -> f32 { a.narrow() }
    v_cvt_f64_f32 => |a: f32| -> f64 { a.widen() }

    v_cvt_f16_i16 => |a: i16| -> Half { a.to_float() }
    v_cvt_f16_u16 => |a: u16| -> Half { a.to_float() }
    v_cvt_f32_i32 => |a: i32| -> f32 { a.to_float() }
    v_cvt_f32_u32 => |a: u32| -> f32 { a.to_float() }
    v_cvt_f64_i32 => |a: i32| -> f64 { a.to_float() }
    v_cvt_f64_u32 => |a: u32| -> f64 { a.to_float() }
    v_cvt_f32_ubyte0 => |a: u32| -> f32 { a.field(0, 8).to_float() }
    v_cvt_f32_ubyte1 => |a: u32| -> f32 { a.field(8, 8).to_float() }
    v_cvt_f32_ubyte2 => |a: u32| -> f32 { a.field(16, 8).to_float() }
    v_cvt_f32_ubyte3 => |a: u32| -> f32 { a.field(24, 8).to_float() }

    v_cvt_i16_f16 => |a: Half| -> i16 { a.to_i32().max(-0x8000).min(0x7fff) }
    v_cvt_u16_f16 => |a: Half| -> u16 { a.to_u32().min(0xffff) }
    v_cvt_i32_f32 => |a: f32| -> i32 { a.to_i32() }
    v_cvt_u32_f32 => |a: f32| -> u32 { a.to_u32() }
    v_cvt_i32_f64 => |a: f64| -> i32 { a.to_i32() }
    v_cvt_u32_f64 => |a: f64| -> u32 { a.to_u32() }
    v_cvt_flr_i32_f32 | v_cvt_floor_i32_f32 => |a: f32| -> i32 { a.floor().to_i32() }
    v_cvt_i32_i16 => |a: i16| -> i32 { a }
    v_cvt_u32_u16 => |a: u16| -> u32 { a }

    v_pack_b32_f16 => |low: HalfBits, high: HalfBits| -> u32 { low | (high << 16) }
    v_cvt_pkrtz_f16_f32 | v_cvt_pk_rtz_f16_f32 => |low: f32, high: f32| -> u32 {
        truncate_to_half(low) | (truncate_to_half(high) << 16)
    }
}
