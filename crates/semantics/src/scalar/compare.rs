//! Scalar comparisons, whose mnemonics are `s_cmp[k]_PREDICATE_TYPE`, and bit tests.

use isa::{Encoding, Inst, Op, Place};

use super::arithmetic::Source;
use super::plain::{PlainScalar, ScalarEngine, ScalarResults, ScalarSource};
use crate::facts::{ScalarClass, ScalarOperation};
use crate::math::float::{flush, flush_half};
use crate::meaning::Routine;
use crate::mode::Precision;
use crate::operand::{Constants, scalar32};
use crate::predicate::{float_predicate, integer_predicate};
use crate::value::Integer;
use crate::{Bits, F32, LaneValue, Machine};

fn predicate_and_format(op: Op) -> Option<(&'static str, &'static str)> {
    op.name().strip_prefix("s_cmp_").or_else(|| op.name().strip_prefix("s_cmpk_"))?.split_once('_')
}

pub fn class(op: Op) -> Option<ScalarClass> {
    let tests_bit = matches!(op, Op::s_bitcmp0_b32 | Op::s_bitcmp1_b32 | Op::s_bitcmp0_b64 | Op::s_bitcmp1_b64);
    (tests_bit || predicate_and_format(op).is_some()).then(|| ScalarClass::setting_scc(ScalarOperation::Compare))
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    match op {
        Op::s_bitcmp0_b32 => return Some(|m, inst| test_bit::<M, u32>(m, inst, false)),
        Op::s_bitcmp1_b32 => return Some(|m, inst| test_bit::<M, u32>(m, inst, true)),
        Op::s_bitcmp0_b64 => return Some(|m, inst| test_bit::<M, u64>(m, inst, false)),
        Op::s_bitcmp1_b64 => return Some(|m, inst| test_bit::<M, u64>(m, inst, true)),
        _ => {}
    }
    let (predicate, format) = predicate_and_format(op)?;
    macro_rules! compare {
        ($table:ident, $operands:expr) => {{
            macro_rules! make {
                (|$a:ident, $b:ident| $test:expr) => {
                    (|m, inst| {
                        let [$a, $b] = $operands(m, inst);
                        m.set_scc($test);
                    }) as Routine<M>
                };
            }
            $table!(predicate, make)
        }};
    }
    match format {
        "u32" => compare!(integer_predicate, unsigned_operands::<M>),
        "i32" => compare!(integer_predicate, operands::<M, i32>),
        "u64" => compare!(integer_predicate, operands::<M, u64>),
        "f32" => compare!(float_predicate, floats::<M>),
        "f16" => compare!(float_predicate, halves::<M>),
        _ => None,
    }
}

/// Only comparisons of integers are plain.
pub fn plain<E: ScalarEngine>(inst: &Inst) -> Option<PlainScalar<E>> {
    let (predicate, format) = predicate_and_format(inst.op)?;
    macro_rules! compare {
        ($type:ty) => {{
            macro_rules! make {
                (|$a:ident, $b:ident| $test:expr) => {
                    E::handler(|[a, b], _| {
                        let ($a, $b) = (LaneValue::<Bits, $type>::from_raw(a), LaneValue::<Bits, $type>::from_raw(b));
                        ScalarResults { value: None, exec: None, scc: Some($test) }
                    })
                };
            }
            (integer_predicate!(predicate, make)?, [0, 1].map(|index| ScalarSource::of::<$type>(inst, index)))
        }};
    }
    let (handler, mut sources) = match format {
        "u32" => compare!(u32),
        "i32" => compare!(i32),
        "u64" => compare!(u64),
        _ => return None,
    };
    if let (Some(ScalarSource::Constant(bits)), "u32", Encoding::Sopk) = (&mut sources[1], format, inst.encoding) {
        *bits &= 0xffff;
    }
    PlainScalar::new(&sources, Place::None, handler)
}

#[inline(always)]
fn operands<M: Machine, T: Source>(m: &mut M, inst: &Inst) -> [LaneValue<M::Alu, T>; 2] {
    [T::read(m, inst, 0), T::read(m, inst, 1)]
}

fn floats<M: Machine>(m: &mut M, inst: &Inst) -> [F32<M::Alu>; 2] {
    let flushes = m.mode().flushes_inputs(Precision::Single);
    operands::<M, f32>(m, inst).map(|value| if flushes { flush(value) } else { value })
}

fn halves<M: Machine>(m: &mut M, inst: &Inst) -> [F32<M::Alu>; 2] {
    [0, 1].map(|index| {
        let bits = scalar32(m, inst, inst.src[index].place, Constants::Half);
        if m.mode().flushes_inputs(Precision::HalfOrDouble) { flush_half(bits) } else { bits }.half_to_float()
    })
}

/// SOPK's constant is zero-extended here.
#[inline(always)]
fn unsigned_operands<M: Machine>(m: &mut M, inst: &Inst) -> [LaneValue<M::Alu, u32>; 2] {
    let [a, b] = operands::<M, u32>(m, inst);
    [a, if inst.encoding == Encoding::Sopk { b & 0xffff } else { b }]
}

fn test_bit<M: Machine, T: Source + Integer>(m: &mut M, inst: &Inst, wanted: bool) {
    let bit = T::read(m, inst, 0).bit(u32::read(m, inst, 1));
    m.set_scc(bit ^ !wanted);
}
