//! Scalar arithmetic and program control.

mod arithmetic;
mod barriers;
mod compare;
mod control;
mod exec;
mod hardware;
pub mod plain;
mod relative;

pub use barriers::{is_barrier_operation, leave_cluster};
pub use control::only_tunes_timing;
pub use hardware::{
    hardware_register, is_computed_by_meaning, may_change_mode, only_releases_registers, read_shader_clock,
    read_wall_clock, read_wave_index,
};
use isa::Op;

use crate::facts::ScalarClass;
use crate::{Machine, Meaning};

pub fn meaning<M: Machine>(op: Op) -> Option<Meaning<M>> {
    if only_tunes_timing(op) {
        return Some(Meaning::Nothing);
    }
    let tables = [
        arithmetic::meaning,
        compare::meaning,
        exec::meaning,
        control::meaning,
        hardware::meaning,
        barriers::meaning,
        relative::meaning,
    ];
    tables.iter().find_map(|table| table(op)).map(Meaning::Routine)
}

pub fn class(op: Op) -> Option<ScalarClass> {
    [arithmetic::class, compare::class, exec::class].iter().find_map(|table| table(op))
}
