//! Scalar arithmetic.

use isa::{Encoding, Inst, Op, Place};

use super::plain::{PlainScalar, ScalarEngine, ScalarResults, ScalarSource};
use crate::facts::ScalarClass;
use crate::math::integer::*;
use crate::meaning::Routine;
use crate::operand::{Constants, scalar, set_scalar};
use crate::primitive::Lane;
use crate::{Alu, Bits, Bool, I32, LaneValue, Machine, U32, U64};

/// A type name in the table: how to read the source with this index.
pub trait Source: Lane {
    const CONSTANTS: Constants;

    #[inline(always)]
    fn read<M: Machine>(m: &mut M, inst: &Inst, index: usize) -> LaneValue<M::Alu, Self> {
        match inst.src[index].place {
            Place::None if inst.encoding == Encoding::Sopk => LaneValue::from_raw(inst.immediate as u64),
            place => scalar(m, inst, place, Self::CONSTANTS),
        }
    }
}

macro_rules! sources {
    ($($type:ty: $constants:ident),*) => {$(
        impl Source for $type {
            const CONSTANTS: Constants = Constants::$constants;
        }
    )*};
}

sources!(u32: Unsigned, u64: Unsigned, i32: Signed, i64: Signed, f32: Float);

/// A row's result and the new SCC. The flag `nonzero` sets SCC from the result, and `scc` takes it from a pair.
macro_rules! outcome {
    ($alu:ty, $result:ty, $body:block) => {{
        let value: LaneValue<$alu, $result> = $body;
        (value, None)
    }};
    ($alu:ty, $result:ty, $body:block, nonzero) => {{
        let value: LaneValue<$alu, $result> = $body;
        (value, Some(!value.is_zero()))
    }};
    ($alu:ty, $result:ty, $body:block, scc) => {{
        let (value, scc): (LaneValue<$alu, $result>, Bool<$alu>) = $body;
        (value, Some(scc))
    }};
}

macro_rules! is_given {
    () => {
        false
    };
    ($word:ident) => {
        true
    };
}

/// Each section starts with the [`ScalarOperation`] of its rows. After a row's sources, `; scc name` binds SCC, and
/// `; old name` what the destination holds.
macro_rules! scalar_table {
    ($([$operation:expr] $(
        $($op:ident)|+ => |$($name:ident: $type:ty),* $(; scc $scc:ident)? $(; old $old:ident)?|
            -> $result:ty $(, $flag:ident)? $body:block
    )*)*) => {
        pub fn class(op: Op) -> Option<ScalarClass> {
            use crate::facts::{Bitwise::*, ScalarOperation::*};
            Some(match op {
                $($($(Op::$op)|+ => ScalarClass {
                    operation: $operation,
                    reads_scc: is_given!($($scc)?),
                    writes_scc: is_given!($($flag)?),
                    reads_result: is_given!($($old)?),
                    updates_exec: false,
                },)*)*
                _ => return None,
            })
        }

        pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
            Some(match op {
                $($($(Op::$op)|+ => |m, inst| {
                    let mut indices = 0..;
                    $(let $name = <$type>::read(m, inst, indices.next().unwrap_or_default());)*
                    $(let $scc = m.scc();)?
                    $(let $old = scalar::<M, $result>(m, inst, inst.dst.place, Constants::Unsigned);)?
                    let (value, scc) = outcome!(M::Alu, $result, $body $(, $flag)?);
                    set_scalar(m, inst.dst, value);
                    if let Some(scc) = scc {
                        m.set_scc(scc);
                    }
                },)*)*
                _ => return None,
            })
        }

        pub fn plain<E: ScalarEngine>(inst: &Inst) -> Option<PlainScalar<E>> {
            let mut indices = 0..;
            match inst.op {
                $($($(Op::$op)|+ => PlainScalar::new(
                    &[
                        $(ScalarSource::of::<$type>(inst, indices.next()?),)*
                        $({
                            let $old = inst.dst.place;
                            ScalarSource::at($old, inst, <$result>::WIDTH, Constants::Unsigned)
                        },)?
                    ],
                    inst.dst.place,
                    E::handler(#[inline(always)] |sources, _scc| {
                        let mut sources = sources.into_iter();
                        $(let $name = LaneValue::<Bits, $type>::from_raw(sources.next().unwrap_or_default());)*
                        $(let $scc = _scc;)?
                        $(let $old = LaneValue::<Bits, $result>::from_raw(sources.next().unwrap_or_default());)?
                        let (value, scc) = outcome!(Bits, $result, $body $(, $flag)?);
                        ScalarResults { value: ScalarResults::sized(value), exec: None, scc }
                    }),
                ),)*)*
                _ => None,
            }
        }
    };
}

#[inline(always)]
fn shift_add<A: Alu>(a: U32<A>, count: u32, b: U32<A>) -> (U32<A>, Bool<A>) {
    ((a << count) + b, (a >> (32 - count)).ne(0) | (a << count).carry_out(b, false))
}

#[inline(always)]
fn magnitude<A: Alu>(a: I32<A>) -> I32<A> {
    a.max(I32::from(0) - a)
}

scalar_table! {
    [Move]
    s_mov_b32 | s_movk_i32 => |a: u32| -> u32 { a }
    s_mov_b64 => |a: u64| -> u64 { a }
    [Select]
    s_cmov_b32 | s_cmovk_i32 => |a: u32; scc scc; old old| -> u32 { scc.select(a, old) }
    s_cmov_b64 => |a: u64; scc scc; old old| -> u64 { scc.select(a, old) }
    s_cselect_b32 => |a: u32, b: u32; scc scc| -> u32 { scc.select(a, b) }
    s_cselect_b64 => |a: u64, b: u64; scc scc| -> u64 { scc.select(a, b) }

    [Arithmetic]
    s_add_u32 | s_add_co_u32 => |a: u32, b: u32| -> u32, scc { (a.add_carry(b, false), a.carry_out(b, false)) }
    s_sub_u32 | s_sub_co_u32 => |a: u32, b: u32| -> u32, scc { (a.sub_borrow(b, false), a.borrow_out(b, false)) }
    s_addc_u32 | s_add_co_ci_u32 => |a: u32, b: u32; scc c| -> u32, scc { (a.add_carry(b, c), a.carry_out(b, c)) }
    s_subb_u32 | s_sub_co_ci_u32 => |a: u32, b: u32; scc c| -> u32, scc { (a.sub_borrow(b, c), a.borrow_out(b, c)) }
    s_add_i32 | s_add_co_i32 | s_addk_i32 | s_addk_co_i32 => |a: i32, b: i32| -> i32, scc { (a + b, add_overflows(a, b)) }
    s_sub_i32 | s_sub_co_i32 => |a: i32, b: i32| -> i32, scc { (a - b, sub_overflows(a, b)) }
    s_add_nc_u64 => |a: u64, b: u64| -> u64 { a + b }
    s_sub_nc_u64 => |a: u64, b: u64| -> u64 { a - b }
    s_lshl1_add_u32 => |a: u32, b: u32| -> u32, scc { shift_add(a, 1, b) }
    s_lshl2_add_u32 => |a: u32, b: u32| -> u32, scc { shift_add(a, 2, b) }
    s_lshl3_add_u32 => |a: u32, b: u32| -> u32, scc { shift_add(a, 3, b) }
    s_lshl4_add_u32 => |a: u32, b: u32| -> u32, scc { shift_add(a, 4, b) }
    s_mul_i32 | s_mulk_i32 => |a: u32, b: u32| -> u32 { a * b }
    s_mul_u64 => |a: u64, b: u64| -> u64 { a * b }
    s_mul_hi_u32 => |a: u32, b: u32| -> u32 { mul_high(a, b) }
    s_mul_hi_i32 => |a: i32, b: i32| -> u32 { mul_high_signed(a, b) }
    s_abs_i32 => |a: i32| -> i32, nonzero { magnitude(a) }
    s_absdiff_i32 => |a: i32, b: i32| -> i32, nonzero { magnitude(a - b) }
    s_min_u32 => |a: u32, b: u32| -> u32, scc { (a.min(b), a.lt(b)) }
    s_min_i32 => |a: i32, b: i32| -> i32, scc { (a.min(b), a.lt(b)) }
    s_max_u32 => |a: u32, b: u32| -> u32, scc { (a.max(b), a.gt(b)) }
    s_max_i32 => |a: i32, b: i32| -> i32, scc { (a.max(b), a.gt(b)) }

    [Not]
    s_not_b32 => |a: u32| -> u32, nonzero { !a }
    s_not_b64 => |a: u64| -> u64, nonzero { !a }
    [Bitwise(And)]
    s_and_b32 => |a: u32, b: u32| -> u32, nonzero { a & b }
    s_and_b64 => |a: u64, b: u64| -> u64, nonzero { a & b }
    [Bitwise(Or)]
    s_or_b32 => |a: u32, b: u32| -> u32, nonzero { a | b }
    s_or_b64 => |a: u64, b: u64| -> u64, nonzero { a | b }
    [Bitwise(Xor)]
    s_xor_b32 => |a: u32, b: u32| -> u32, nonzero { a ^ b }
    s_xor_b64 => |a: u64, b: u64| -> u64, nonzero { a ^ b }
    [Bitwise(AAndNotB)]
    s_andn2_b32 | s_and_not1_b32 => |a: u32, b: u32| -> u32, nonzero { a & !b }
    s_andn2_b64 | s_and_not1_b64 => |a: u64, b: u64| -> u64, nonzero { a & !b }
    [Bitwise(AOrNotB)]
    s_orn2_b32 | s_or_not1_b32 => |a: u32, b: u32| -> u32, nonzero { a | !b }
    s_orn2_b64 | s_or_not1_b64 => |a: u64, b: u64| -> u64, nonzero { a | !b }
    [Bitwise(Nand)]
    s_nand_b32 => |a: u32, b: u32| -> u32, nonzero { !(a & b) }
    s_nand_b64 => |a: u64, b: u64| -> u64, nonzero { !(a & b) }
    [Bitwise(Nor)]
    s_nor_b32 => |a: u32, b: u32| -> u32, nonzero { !(a | b) }
    s_nor_b64 => |a: u64, b: u64| -> u64, nonzero { !(a | b) }
    [Bitwise(Xnor)]
    s_xnor_b32 => |a: u32, b: u32| -> u32, nonzero { !(a ^ b) }
    s_xnor_b64 => |a: u64, b: u64| -> u64, nonzero { !(a ^ b) }

    [Arithmetic]
    s_lshl_b32 => |a: u32, count: u32| -> u32, nonzero { a << count }
    s_lshl_b64 => |a: u64, count: u32| -> u64, nonzero { a << count }
    s_lshr_b32 => |a: u32, count: u32| -> u32, nonzero { a >> count }
    s_lshr_b64 => |a: u64, count: u32| -> u64, nonzero { a >> count }
    s_ashr_i32 => |a: i32, count: u32| -> i32, nonzero { a >> count }
    s_ashr_i64 => |a: i64, count: u32| -> i64, nonzero { a >> count }

    s_bfe_u32 => |a: u32, field: u32| -> u32, nonzero { extract(a, field, field.field(16, 7)) }
    s_bfe_i32 => |a: i32, field: u32| -> i32, nonzero { extract(a, field, field.field(16, 7)) }
    s_bfe_u64 => |a: u64, field: u32| -> u64, nonzero { extract(a, field, field.field(16, 7)) }
    s_bfe_i64 => |a: i64, field: u32| -> i64, nonzero { extract(a, field, field.field(16, 7)) }
    s_bfm_b32 => |count: u32, offset: u32| -> u32 { low_bits::<_, u32>(count) << offset }
    s_bfm_b64 => |count: u32, offset: u32| -> u64 { low_bits::<_, u64>(count) << offset }
    s_bitset0_b32 => |bit: u32; old old| -> u32 { old & !(U32::from(1) << bit) }
    s_bitset0_b64 => |bit: u32; old old| -> u64 { old & !(U64::from(1) << bit) }
    s_bitset1_b32 => |bit: u32; old old| -> u32 { old | (U32::from(1) << bit) }
    s_bitset1_b64 => |bit: u32; old old| -> u64 { old | (U64::from(1) << bit) }
    s_wqm_b32 => |a: u32| -> u32, nonzero { whole_quads(a) }
    s_wqm_b64 => |a: u64| -> u64, nonzero { whole_quads(a) }
    s_quadmask_b32 => |a: u32| -> u32, nonzero { quad_mask(a.extend()).low() }
    s_quadmask_b64 => |a: u64| -> u64, nonzero { quad_mask(a) }
    s_bitreplicate_b64_b32 => |a: u32| -> u64 { each_bit_twice(a) }
    s_brev_b32 => |a: u32| -> u32 { a.reverse_bits() }
    s_brev_b64 => |a: u64| -> u64 { a.reverse_bits() }
    s_bcnt0_i32_b32 => |a: u32| -> u32, nonzero { (!a).count_ones() }
    s_bcnt0_i32_b64 => |a: u64| -> u32, nonzero { (!a).count_ones().low() }
    s_bcnt1_i32_b32 => |a: u32| -> u32, nonzero { a.count_ones() }
    s_bcnt1_i32_b64 => |a: u64| -> u32, nonzero { a.count_ones().low() }
    s_ff0_i32_b32 => |a: u32| -> u32 { first_one_from_bottom(!a) }
    s_ff0_i32_b64 => |a: u64| -> u32 { first_one_from_bottom(!a) }
    s_ff1_i32_b32 | s_ctz_i32_b32 => |a: u32| -> u32 { first_one_from_bottom(a) }
    s_ff1_i32_b64 | s_ctz_i32_b64 => |a: u64| -> u32 { first_one_from_bottom(a) }
    s_flbit_i32_b32 | s_clz_i32_u32 => |a: u32| -> u32 { first_one_from_top(a) }
    s_flbit_i32_b64 | s_clz_i32_u64 => |a: u64| -> u32 { first_one_from_top(a) }
    s_flbit_i32 | s_cls_i32 => |a: i32| -> u32 { first_unlike_sign(a) }
    s_flbit_i32_i64 | s_cls_i32_i64 => |a: i64| -> u32 { first_unlike_sign(a) }
    s_sext_i32_i8 => |a: u32| -> i32 { a.signed_field(0, 8) }
    s_sext_i32_i16 => |a: u32| -> i32 { a.signed_field(0, 16) }
    s_pack_ll_b32_b16 => |a: u32, b: u32| -> u32 { (a & 0xffff) | (b << 16) }
    s_pack_lh_b32_b16 => |a: u32, b: u32| -> u32 { (a & 0xffff) | (b & 0xffff_0000) }
    s_pack_hl_b32_b16 => |a: u32, b: u32| -> u32 { (a >> 16) | (b << 16) }
    s_pack_hh_b32_b16 => |a: u32, b: u32| -> u32 { (a >> 16) | (b & 0xffff_0000) }
}
