//! Rewrites that matter only where a lane is a thread.

mod adding_loops;
mod branches;
mod stale_masks;

use ir::Kernel;

pub fn run(kernel: &mut Kernel) {
    kernel.rewrite(branches::find_uniform_masks);
    kernel.rewrite(adding_loops::replace);
    kernel.rewrite(branches::pin_idle_tests);
    kernel.rewrite(stale_masks::forget);
}
