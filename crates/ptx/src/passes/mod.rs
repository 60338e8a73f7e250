//! Rewrites that matter only where a lane is a thread.

mod adding_loops;
mod branches;
mod stale_masks;
mod textures;

use ir::Kernel;

pub use self::textures::{Lookup, Textures};
use crate::Request;

pub fn run(kernel: &mut Kernel, request: &Request<'_>) -> Textures {
    let mut assumed = Textures::default();
    kernel.rewrite(|kernel| assumed = textures::specialise(kernel, request));
    kernel.rewrite(branches::find_uniform_masks);
    kernel.rewrite(adding_loops::replace);
    kernel.rewrite(branches::pin_idle_tests);
    kernel.rewrite(stale_masks::forget);
    assumed
}
