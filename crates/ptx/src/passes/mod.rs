//! Rewrites that matter only where a lane is a thread.

mod adding_loops;
mod branches;
mod fragments;
mod idioms;
mod library;
mod pattern;
mod stale_masks;
mod texture_units;
mod textures;

use ir::{LiftedKernel, Pass};

pub use self::texture_units::for_units;
pub use self::textures::{Descriptors, Lookup, Textures};

/// `arguments` are those of the first launch. Returns what the kernel now assumes of its textures.
pub fn optimise(kernel: &mut LiftedKernel, arguments: &[u8], lookup: Lookup<'_>) -> Textures {
    // This comes before all that change the operands of phis.
    kernel.rewrite(Pass::MergeHalves, ir::merge_halves);
    let mut assumed = texture_units::assign(kernel, arguments, lookup);
    kernel.rewrite(Pass::SpecialiseTextures, |kernel| textures::specialise(kernel, arguments, lookup, &mut assumed));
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
