//! What is done to a lifted kernel, for every back end.

mod barriers;
mod blends;
mod mask_tests;
mod masks;
mod memory;
pub mod polling;
mod sets;

use crate::{Block, Kernel, Value};

/// `execs` holds the active lanes at the start of each block.
pub fn optimise(kernel: &mut Kernel, execs: &[(Block, Value)]) {
    run(kernel, |_| {});
    run(kernel, memory::read_arguments);
    run(kernel, mask_tests::test_lanes);
    run(kernel, |kernel| masks::Masks::find(kernel, execs).merge_equal(kernel));
    run(kernel, |kernel| blends::remove(kernel, execs));
    run(kernel, memory::resolve_flat);
    run(kernel, memory::read_arguments);
    barriers::delay(kernel);
}

pub fn run(kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel)) {
    pass(kernel);
    kernel.cfg = kernel.graph.normalise();
    kernel.live = kernel.graph.drop_dead(&kernel.cfg);
    kernel.graph.verify_if_asked(&kernel.cfg);
}
