//! Rewrites that matter only where a lane is a thread.

mod adding_loops;
mod branches;
mod fragments;
mod idioms;
mod library;
mod pattern;
mod stale_masks;
mod textures;

use ir::{LiftedKernel, Pass};

pub use self::textures::{Lookup, Textures};

/// `arguments` are those of the first launch. Returns what the kernel now assumes of its textures.
pub fn optimise(kernel: &mut LiftedKernel, arguments: &[u8], lookup: Lookup<'_>) -> Textures {
    let mut assumed = Textures::default();
    kernel.rewrite(Pass::SpecialiseTextures, |kernel| assumed = textures::specialise(kernel, arguments, lookup));
    kernel.rewrite(Pass::LibraryFunctions, library::replace);
    idioms::spell_out(kernel);
    kernel.rewrite(Pass::UniformMasks, branches::find_uniform_masks);
    fragments::lay_out(kernel);
    kernel.rewrite(Pass::AddingLoops, adding_loops::replace);
    kernel.rewrite(Pass::PinIdleTests, branches::pin_idle_tests);
    kernel.rewrite(Pass::StaleMasks, stale_masks::forget);
    kernel.rewrite(Pass::NarrowRanges, ir::narrow_ranges);
    assumed
}
