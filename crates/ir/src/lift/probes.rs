//! Counting lanes for coverage, as the interpreter does.
//!
//! Each probe has two slots: for the lanes that are active before it, and for those that take it if it is a branch on SCC
//! or VCC.

use isa::Inst;
use semantics::facts::{Condition, Control};
use semantics::{Machine, U64};

use super::Lifter;
use crate::{Effect, Ordering, Recorded};

impl Lifter {
    pub(super) fn count(&mut self, inst: &Inst) {
        let Some(slot) = self.slot() else { return };
        let lanes = self.exec().count_ones();
        self.add_to(slot, lanes);
        if let Some(Control::Branch(condition @ (Condition::Scc(_) | Condition::AnyVcc(_)))) = Control::of(inst.op) {
            let takers = condition.holds(self).select::<u64>(lanes, 0);
            self.add_to(slot + 1, takers);
        }
    }

    /// The interpreter is about to run the current instruction from its start, and will count it again.
    pub(super) fn take_count_back(&mut self) {
        if let Some(slot) = self.slot() {
            let lanes = self.exec().count_ones();
            self.add_to(slot, U64::from(0) - lanes);
        }
    }

    fn slot(&self) -> Option<u32> {
        self.probes.binary_search(&self.context.pc).ok().map(|probe| 2 * probe as u32)
    }

    fn add_to(&mut self, slot: u32, amount: U64<Recorded>) {
        self.effect(Effect::Count(slot), Ordering::Fixed, &[amount.0.0], false);
    }
}
