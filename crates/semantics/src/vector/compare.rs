//! Vector comparisons, whose mnemonics are `v_cmp[x]_PREDICATE_TYPE`.

use isa::Op;

use super::Lanewise;
use super::format::{Half, HalfBits};
use super::lanewise::{lane, sets_exec};
use crate::Machine;
use crate::facts::{LaneClass, LaneOperation};
use crate::math::float::in_class;
use crate::predicate::{float_predicate, integer_predicate};

fn predicate_and_format(op: Op) -> Option<(&'static str, &'static str)> {
    op.name().strip_prefix("v_cmp_").or_else(|| op.name().strip_prefix("v_cmpx_"))?.split_once('_')
}

pub fn class(op: Op) -> Option<LaneClass> {
    let (_, format) = predicate_and_format(op)?;
    Some(LaneClass { has_doubles: format == "f64", sets_exec: sets_exec(op), ..LaneClass::new(LaneOperation::Compare) })
}

pub fn meaning<M: Machine>(op: Op) -> Option<Lanewise<M>> {
    let (predicate, format) = predicate_and_format(op)?;
    macro_rules! compare {
        ($table:ident, $kind:ty) => {{
            macro_rules! make {
                (|$a:ident, $b:ident| $test:expr) => {
                    lane!(|$a: $kind, $b: $kind| -> bool { $test })
                };
            }
            $table!(predicate, make)
        }};
    }
    match (predicate, format) {
        ("class", "f16") => Some(lane!(|a: HalfBits, classes: u16| -> bool { in_class(a, classes, (16, 10)) })),
        ("class", "f32") => Some(lane!(|a: u32, classes: u32| -> bool {
            in_class(a, classes, (32, 23)).known_as_mixed(crate::Idiom::InClass, [a.0, classes.0])
        })),
        ("class", "f64") => Some(lane!(|a: u64, classes: u32| -> bool {
            in_class(a, classes, (64, 52)).known_as_mixed(crate::Idiom::InClass, [a.0, classes.0])
        })),
        (_, "f16") => compare!(float_predicate, Half),
        (_, "f32") => compare!(float_predicate, f32),
        (_, "f64") => compare!(float_predicate, f64),
        (_, "u16") => compare!(integer_predicate, u16),
        (_, "i16") => compare!(integer_predicate, i16),
        (_, "u32") => compare!(integer_predicate, u32),
        (_, "i32") => compare!(integer_predicate, i32),
        (_, "u64") => compare!(integer_predicate, u64),
        (_, "i64") => compare!(integer_predicate, i64),
        _ => None,
    }
}
