//! Vector integer arithmetic, logic and plain moves.

use super::format::Count;
use super::lanewise::lanewise_table;
use crate::math::integer::*;
use crate::{I32, I64, U32};

lanewise_table! {
    pub fn meaning, class;

    [Move]
    v_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => |a: u32| -> u32 { a }
    v_mov_b16 => |a: u16| -> u16 { a }
    v_mov_b64 => |a: u64| -> u64 { a }
    [Select]
    v_cndmask_b32 => |no: u32, yes: u32, pick: bool| -> u32 { pick.select(yes, no) }
    v_cndmask_b16 => |no: u16, yes: u16, pick: bool| -> u16 { pick.select(yes, no) }

    [Arithmetic]
    v_add_u32 | v_add_nc_u32 | v_add_i32 | v_add_nc_i32 => |a: u32, b: u32| -> u32 { a + b }
    v_sub_u32 | v_sub_nc_u32 | v_sub_i32 | v_sub_nc_i32 => |a: u32, b: u32| -> u32 { a - b }
    v_subrev_u32 | v_subrev_nc_u32 => |a: u32, b: u32| -> u32 { b - a }
    v_add_co_u32 => |a: u32, b: u32| -> u32, carry { (a.add_carry(b, false), a.carry_out(b, false)) }
    v_sub_co_u32 => |a: u32, b: u32| -> u32, carry { (a.sub_borrow(b, false), a.borrow_out(b, false)) }
    v_subrev_co_u32 => |a: u32, b: u32| -> u32, carry { (b.sub_borrow(a, false), b.borrow_out(a, false)) }
    v_addc_co_u32 | v_add_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry { (a.add_carry(b, c), a.carry_out(b, c)) }
    v_subb_co_u32 | v_sub_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry { (a.sub_borrow(b, c), a.borrow_out(b, c)) }
    v_subbrev_co_u32 | v_subrev_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry {
        (b.sub_borrow(a, c), b.borrow_out(a, c))
    }
    v_add_nc_u64 => |a: u64, b: u64| -> u64 { a + b }
    v_sub_nc_u64 => |a: u64, b: u64| -> u64 { a - b }
    v_add3_u32 => |a: u32, b: u32, c: u32| -> u32 { a + b + c }
    v_lshl_add_u32 => |a: u32, count: u32, c: u32| -> u32 { (a << count) + c }
    v_lshl_add_u64 => |a: u64, count: u32, c: u64| -> u64 { (a << (count & 7)) + c }
    v_add_lshl_u32 => |a: u32, b: u32, count: u32| -> u32 { (a + b) << count }
    v_xad_u32 => |a: u32, b: u32, c: u32| -> u32 { (a ^ b) + c }
    v_add_u16 | v_add_nc_u16 | v_add_i16 | v_add_nc_i16 | v_pk_add_u16 | v_pk_add_i16 => |a: u16, b: u16| -> u16 { a + b }
    v_sub_u16 | v_sub_nc_u16 | v_sub_i16 | v_sub_nc_i16 | v_pk_sub_u16 | v_pk_sub_i16 => |a: u16, b: u16| -> u16 { a - b }
    v_subrev_u16 => |a: u16, b: u16| -> u16 { b - a }

    v_mul_lo_u32 | v_mul_lo_i32 => |a: u32, b: u32| -> u32 { a * b }
    v_mul_u64 => |a: u64, b: u64| -> u64 { a * b }
    v_mad_u32 => |a: u32, b: u32, c: u32| -> u32 { a * b + c }
    v_mad_nc_u64_u32 => |a: u32, b: u32, c: u64| -> u64 { a.extend() * b.extend() + c }
    v_mad_nc_i64_i32 => |a: i32, b: i32, c: i64| -> i64 { a.extend() * b.extend() + c }
    v_mul_hi_u32 => |a: u32, b: u32| -> u32 { mul_high(a, b) }
    v_mul_hi_i32 => |a: i32, b: i32| -> u32 { mul_high_signed(a, b) }
    v_mul_u32_u24 => |a: u32, b: u32| -> u32 { a.field(0, 24) * b.field(0, 24) }
    v_mul_i32_i24 => |a: u32, b: u32| -> i32 { a.signed_field(0, 24) * b.signed_field(0, 24) }
    v_mul_hi_u32_u24 => |a: u32, b: u32| -> u32 { mul_high(a.field(0, 24), b.field(0, 24)) }
    v_mul_hi_i32_i24 => |a: u32, b: u32| -> u32 { mul_high_signed(a.signed_field(0, 24), b.signed_field(0, 24)) }
    v_mad_u32_u24 => |a: u32, b: u32, c: u32| -> u32 { a.field(0, 24) * b.field(0, 24) + c }
    v_mad_i32_i24 => |a: u32, b: u32, c: i32| -> i32 { a.signed_field(0, 24) * b.signed_field(0, 24) + c }
    v_mad_u32_u16 => |a: u16, b: u16, c: u32| -> u32 { a * b + c }
    v_mad_i32_i16 => |a: i16, b: i16, c: i32| -> i32 { a * b + c }
    v_mad_u64_u32 | v_mad_co_u64_u32 => |a: u32, b: u32, c: u64| -> u64, carry {
        let sum = a.extend() * b.extend() + c;
        (sum, sum.lt(c))
    }
    // The carry is bit 64 of the exact sum: its sign.
    v_mad_i64_i32 | v_mad_co_i64_i32 => |a: i32, b: i32, c: i64| -> i64, carry {
        let product = a.extend() * b.extend();
        let sum = product + c;
        (sum, ((product & c) | ((product ^ c) & sum)).lt(0))
    }
    v_mul_lo_u16 | v_pk_mul_lo_u16 => |a: u16, b: u16| -> u16 { a * b }
    v_mad_u16 | v_mad_i16 | v_mad_legacy_u16 | v_mad_legacy_i16 | v_pk_mad_u16 | v_pk_mad_i16
        => |a: u16, b: u16, c: u16| -> u16 { a * b + c }

    v_xor_b32 => |a: u32, b: u32| -> u32 { a ^ b }
    v_xnor_b32 => |a: u32, b: u32| -> u32 { !(a ^ b) }
    v_not_b32 => |a: u32| -> u32 { !a }
    v_xor_b16 => |a: u16, b: u16| -> u16 { a ^ b }
    v_not_b16 => |a: u16| -> u16 { !a }
    v_xor3_b32 => |a: u32, b: u32, c: u32| -> u32 { a ^ b ^ c }

    [And]
    v_and_b32 => |a: u32, b: u32| -> u32 { a & b }
    v_and_b16 => |a: u16, b: u16| -> u16 { a & b }
    [Merge]
    v_or_b32 => |a: u32, b: u32| -> u32 { a | b }
    v_or_b16 => |a: u16, b: u16| -> u16 { a | b }
    v_or3_b32 => |a: u32, b: u32, c: u32| -> u32 { a | b | c }
    v_and_or_b32 => |a: u32, b: u32, c: u32| -> u32 { (a & b) | c }
    v_lshl_or_b32 => |a: u32, count: u32, c: u32| -> u32 { (a << count) | c }

    [Shift]
    v_lshlrev_b32 => |count: u32, a: u32| -> u32 { a << count }
    v_lshrrev_b32 => |count: u32, a: u32| -> u32 { a >> count }
    v_ashrrev_i32 => |count: u32, a: i32| -> i32 { a >> count }
    v_lshlrev_b64 => |count: u32, a: u64| -> u64 { a << count }
    v_lshrrev_b64 => |count: u32, a: u64| -> u64 { a >> count }
    v_ashrrev_i64 => |count: u32, a: i64| -> i64 { a >> count }
    v_lshlrev_b16 | v_pk_lshlrev_b16 => |count: u16, a: u16| -> u16 { a << (count & 15) }
    v_lshrrev_b16 | v_pk_lshrrev_b16 => |count: u16, a: u16| -> u16 { a >> (count & 15) }
    v_ashrrev_i16 | v_pk_ashrrev_i16 => |count: u16, a: i16| -> i16 { a >> (count & 15) }

    v_bfe_u32 => |a: u32, offset: u32, count: u32| -> u32 { (a >> offset) & low_bits::<_, u32>(count) }
    v_bfe_i32 => |a: i32, offset: u32, count: u32| -> i32 { extract(a, offset, count & 31) }
    [Merge]
    // The decoder makes the truth table a literal. Its entries for a third input are not used.
    v_bitop2_b32 => |a: u32, b: u32, table: u32| -> u32 {
        let entry = |index: u32| table.signed_field(index, 1).cast::<u32>();
        (!a & !b & entry(0)) | (!a & b & entry(2)) | (a & !b & entry(4)) | (a & b & entry(6))
    }
    v_bfi_b32 => |mask: u32, a: u32, b: u32| -> u32 { (mask & a) | (!mask & b) }
    v_alignbit_b32 => |high: u32, low: u32, count: Count| -> u32 { (low >> count) | ((high << 1) << !count) }
    v_alignbyte_b32 => |high: u32, low: u32, count: Count| -> u32 { (low >> (count << 3)) | ((high << 1) << !(count << 3)) }
    v_perm_b32 => |high: u32, low: u32, selectors: u32| -> u32 {
        let byte = |offset| pick_byte(high, low, selectors.field(offset, 8)) << offset;
        byte(0) | byte(8) | byte(16) | byte(24)
    }
    [Arithmetic]
    v_bfm_b32 => |count: u32, offset: u32| -> u32 { low_bits::<_, u32>(count) << offset }
    v_prng_b32 => |a: u32| -> u32 { next_random(a) }
    v_bfrev_b32 => |a: u32| -> u32 { a.reverse_bits() }
    v_bcnt_u32_b32 => |a: u32, b: u32| -> u32 { a.count_ones() + b }
    v_ffbh_u32 | v_clz_i32_u32 => |a: u32| -> u32 { first_one_from_top(a) }
    v_ffbl_b32 | v_ctz_i32_b32 => |a: u32| -> u32 { first_one_from_bottom(a) }
    v_ffbh_i32 | v_cls_i32 => |a: i32| -> u32 { first_unlike_sign(a) }

    v_min_u32 => |a: u32, b: u32| -> u32 { a.min(b) }
    v_min_i32 => |a: i32, b: i32| -> i32 { a.min(b) }
    v_min_u16 | v_pk_min_u16 => |a: u16, b: u16| -> u16 { a.min(b) }
    v_min_i16 | v_pk_min_i16 => |a: i16, b: i16| -> i16 { a.min(b) }
    v_max_u32 => |a: u32, b: u32| -> u32 { a.max(b) }
    v_max_i32 => |a: i32, b: i32| -> i32 { a.max(b) }
    v_max_u16 | v_pk_max_u16 => |a: u16, b: u16| -> u16 { a.max(b) }
    v_max_i16 | v_pk_max_i16 => |a: i16, b: i16| -> i16 { a.max(b) }
    v_min3_u32 => |a: u32, b: u32, c: u32| -> u32 { a.min(b).min(c) }
    v_min3_i32 => |a: i32, b: i32, c: i32| -> i32 { a.min(b).min(c) }
    v_min3_u16 | v_pk_min3_u16 => |a: u16, b: u16, c: u16| -> u16 { a.min(b).min(c) }
    v_min3_i16 | v_pk_min3_i16 => |a: i16, b: i16, c: i16| -> i16 { a.min(b).min(c) }
    v_max3_u32 => |a: u32, b: u32, c: u32| -> u32 { a.max(b).max(c) }
    v_max3_i32 => |a: i32, b: i32, c: i32| -> i32 { a.max(b).max(c) }
    v_max3_u16 | v_pk_max3_u16 => |a: u16, b: u16, c: u16| -> u16 { a.max(b).max(c) }
    v_max3_i16 | v_pk_max3_i16 => |a: i16, b: i16, c: i16| -> i16 { a.max(b).max(c) }
    v_min_u64 => |a: u64, b: u64| -> u64 { a.min(b) }
    v_min_i64 => |a: i64, b: i64| -> i64 { a.min(b) }
    v_max_u64 => |a: u64, b: u64| -> u64 { a.max(b) }
    v_max_i64 => |a: i64, b: i64| -> i64 { a.max(b) }
    // These sums always saturate.
    v_add_min_u32 => |a: u32, b: u32, c: u32| -> u32 { (a.min(!b) + b).min(c) }
    v_add_max_u32 => |a: u32, b: u32, c: u32| -> u32 { (a.min(!b) + b).max(c) }
    v_add_min_i32 => |a: i32, b: i32, c: i32| -> i32 { saturating_add(a, b).min(c) }
    v_add_max_i32 => |a: i32, b: i32, c: i32| -> i32 { saturating_add(a, b).max(c) }
    v_pk_add_min_u16 => |a: u16, b: u16, c: u16| -> u16 { (a + b).min(c) }
    v_pk_add_max_u16 => |a: u16, b: u16, c: u16| -> u16 { (a + b).min(0xffff).max(c) }
    v_pk_add_min_i16 => |a: i16, b: i16, c: i16| -> i16 { to_i16(a + b).min(c) }
    v_pk_add_max_i16 => |a: i16, b: i16, c: i16| -> i16 { to_i16(a + b).max(c) }
    v_med3_u32 => |a: u32, b: u32, c: u32| -> u32 { median(a, b, c) }
    v_med3_i32 => |a: i32, b: i32, c: i32| -> i32 { median(a, b, c) }
    v_med3_u16 => |a: u16, b: u16, c: u16| -> u16 { median(a, b, c) }
    v_med3_i16 => |a: i16, b: i16, c: i16| -> i16 { median(a, b, c) }
    v_minmax_u32 => |a: u32, b: u32, c: u32| -> u32 { a.min(b).max(c) }
    v_minmax_i32 => |a: i32, b: i32, c: i32| -> i32 { a.min(b).max(c) }
    v_maxmin_u32 => |a: u32, b: u32, c: u32| -> u32 { a.max(b).min(c) }
    v_maxmin_i32 => |a: i32, b: i32, c: i32| -> i32 { a.max(b).min(c) }
}

#[inline(always)]
fn to_i16<A: crate::Alu>(value: I32<A>) -> I32<A> {
    value.max(i32::from(i16::MIN)).min(i32::from(i16::MAX))
}

#[inline(always)]
fn saturating_sum<A: crate::Alu>(a: I64<A>, b: I64<A>) -> I64<A> {
    ((a ^ (a + b)) & (b ^ (a + b))).lt(0).select((b >> 63) ^ i64::MAX, a + b)
}

#[inline(always)]
fn difference_or_zero<A: crate::Alu>(a: U32<A>, b: U32<A>) -> U32<A> {
    a.max(b) - b
}

lanewise_table! {
    /// What `clamp` makes of integer arithmetic.
    pub fn saturating;

    v_add_u32 | v_add_nc_u32 => |a: u32, b: u32| -> u32 { a.min(!b) + b }
    v_sub_u32 | v_sub_nc_u32 => |a: u32, b: u32| -> u32 { difference_or_zero(a, b) }
    v_subrev_u32 | v_subrev_nc_u32 => |a: u32, b: u32| -> u32 { difference_or_zero(b, a) }
    v_add_co_u32 => |a: u32, b: u32| -> u32, carry { (a.min(!b) + b, a.carry_out(b, false)) }
    v_sub_co_u32 => |a: u32, b: u32| -> u32, carry { (difference_or_zero(a, b), a.lt(b)) }
    v_subrev_co_u32 => |a: u32, b: u32| -> u32, carry { (difference_or_zero(b, a), b.lt(a)) }
    v_add_i32 | v_add_nc_i32 => |a: i32, b: i32| -> i32 { saturating_add(a, b) }
    v_sub_i32 | v_sub_nc_i32 => |a: i32, b: i32| -> i32 { sub_overflows(a, b).select((a >> 31) ^ i32::MAX, a - b) }
    v_add_u16 | v_add_nc_u16 | v_pk_add_u16 => |a: u16, b: u16| -> u16 { (a + b).min(0xffff) }
    v_sub_u16 | v_sub_nc_u16 | v_pk_sub_u16 => |a: u16, b: u16| -> u16 { difference_or_zero(a, b) }
    v_subrev_u16 => |a: u16, b: u16| -> u16 { difference_or_zero(b, a) }
    v_add_i16 | v_add_nc_i16 | v_pk_add_i16 => |a: i16, b: i16| -> i16 { to_i16(a + b) }
    v_sub_i16 | v_sub_nc_i16 | v_pk_sub_i16 => |a: i16, b: i16| -> i16 { to_i16(a - b) }
    v_mad_u16 | v_mad_legacy_u16 | v_pk_mad_u16 => |a: u16, b: u16, c: u16| -> u16 { (a * b + c).min(0xffff) }
    v_mad_i16 | v_mad_legacy_i16 | v_pk_mad_i16 => |a: i16, b: i16, c: i16| -> i16 { to_i16(a * b + c) }
    v_addc_co_u32 | v_add_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry {
        (a.carry_out(b, c).select(u32::MAX, a.add_carry(b, c)), a.carry_out(b, c))
    }
    v_subb_co_u32 | v_sub_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry {
        (a.borrow_out(b, c).select(0, a.sub_borrow(b, c)), a.borrow_out(b, c))
    }
    v_subbrev_co_u32 | v_subrev_co_ci_u32 => |a: u32, b: u32, c: bool| -> u32, carry {
        (b.borrow_out(a, c).select(0, b.sub_borrow(a, c)), b.borrow_out(a, c))
    }
    v_mul_u32_u24 => |a: u32, b: u32| -> u32 { saturate_to_u32(a.field(0, 24).extend() * b.field(0, 24).extend()) }
    v_mul_i32_i24 => |a: u32, b: u32| -> i32 { saturate_to_i32(a.signed_field(0, 24).extend() * b.signed_field(0, 24).extend()) }
    v_mad_u64_u32 | v_mad_co_u64_u32 => |a: u32, b: u32, c: u64| -> u64, carry {
        let product = a.extend() * b.extend();
        (product.min(!c) + c, product.gt(!c))
    }
    v_mad_i64_i32 | v_mad_co_i64_i32 => |a: i32, b: i32, c: i64| -> i64, carry {
        let sum = saturating_sum(a.extend() * b.extend(), c);
        (sum, sum.lt(0))
    }
    v_add_nc_u64 => |a: u64, b: u64| -> u64 { a.min(!b) + b }
    v_sub_nc_u64 => |a: u64, b: u64| -> u64 { a.max(b) - b }
    v_mad_nc_u64_u32 => |a: u32, b: u32, c: u64| -> u64 { (a.extend() * b.extend()).min(!c) + c }
    v_mad_nc_i64_i32 => |a: i32, b: i32, c: i64| -> i64 { saturating_sum(a.extend() * b.extend(), c) }
    // In these, a negative result becomes zero.
    v_add_min_i32 => |a: i32, b: i32, c: i32| -> i32 { saturating_add(a, b).min(c).max(0) }
    v_add_max_i32 => |a: i32, b: i32, c: i32| -> i32 { saturating_add(a, b).max(c).max(0) }
    v_pk_add_min_i16 => |a: i16, b: i16, c: i16| -> i16 { (a + b).min(c).max(0) }
    v_pk_add_max_i16 => |a: i16, b: i16, c: i16| -> i16 { to_i16(a + b).max(c).max(0) }
    v_pk_min3_i16 => |a: i16, b: i16, c: i16| -> i16 { a.min(b).min(c).max(0) }
    v_pk_max3_i16 => |a: i16, b: i16, c: i16| -> i16 { a.max(b).max(c).max(0) }
    v_mad_u32_u16 => |a: u16, b: u16, c: u32| -> u32 { (a * b).min(!c) + c }
    v_mad_i32_i16 => |a: i16, b: i16, c: i32| -> i32 { saturating_add(a * b, c) }
    v_mad_u32_u24 => |a: u32, b: u32, c: u32| -> u32 {
        saturate_to_u32(a.field(0, 24).extend() * b.field(0, 24).extend() + c.extend())
    }
    v_mad_i32_i24 => |a: u32, b: u32, c: i32| -> i32 {
        saturate_to_i32(a.signed_field(0, 24).extend() * b.signed_field(0, 24).extend() + c.extend())
    }
}
