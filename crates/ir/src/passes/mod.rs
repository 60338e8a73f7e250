//! What is done to a lifted kernel, for every back end.

mod argument_addresses;
mod barriers;
mod blends;
mod conditions;
mod halves;
mod mask_tests;
mod masks;
mod memory;
mod sets;
mod stack;
mod switches;

pub use halves::merge_halves;
pub use switches::{Pass, PassSet};

use crate::{LiftedKernel, Value};

impl LiftedKernel {
    /// Afterwards the graph has no `Blend` and no `Active`, which no back end knows.
    pub fn optimise(&mut self) {
        self.tidy();
        // A back end for threads relies on each block's masks as they were lifted.
        let may_change_masks = !self.graph.keeps_idioms;
        if may_change_masks && self.shape.scratch_bytes > 0 {
            self.rewrite(Pass::ForwardStack, stack::forward);
        }
        self.rewrite(Pass::ReadArguments, memory::read_arguments);
        self.rewrite(Pass::TestLanes, mask_tests::test_lanes);
        self.rewrite(Pass::MergeMasks, |kernel| masks::Masks::find(kernel).merge_equal(kernel));
        blends::remove(self);
        self.tidy();
        if may_change_masks {
            self.propagate_conditions();
        }
        self.rewrite(Pass::ResolveFlat, memory::resolve_flat);
        // Without its blends, an address may show itself to be an argument's.
        self.rewrite(Pass::ReadArguments, |kernel| {
            argument_addresses::uncover(kernel);
            memory::read_arguments(kernel);
        });
        self.delay_barriers(|_| true);
    }

    pub(crate) fn delay_barriers(&mut self, must_be_kept: impl Fn(Value) -> bool) {
        if self.runs(Pass::DelayBarriers) {
            barriers::delay(self, must_be_kept);
        }
    }

    pub(crate) fn propagate_conditions(&mut self) {
        self.rewrite(Pass::KnownConditions, conditions::propagate);
    }

    pub fn runs(&self, pass: Pass) -> bool {
        self.passes.contains(pass)
    }

    /// Runs a pass unless it is switched off, and then simplifies and drops what that allows.
    pub fn rewrite(&mut self, pass: Pass, body: impl FnOnce(&mut Self)) {
        if self.runs(pass) {
            body(self);
            self.tidy();
        }
    }

    /// Simplifies and drops what replacements allow.
    pub fn tidy(&mut self) {
        self.cfg = self.graph.normalise();
        self.live = self.graph.drop_dead(&self.cfg);
        self.graph.verify_if_asked(&self.cfg);
    }
}
