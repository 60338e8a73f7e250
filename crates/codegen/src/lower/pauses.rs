//! Where a wave's turn ends: at barriers, sleeps and cuts, and in any loop that has gone on for long.
//!
//! A loop counts instructions as the interpreter does, and yields when the turn's budget is spent. So every wait for
//! another wave makes progress, whatever it looks like.

use ir::{Block, Effect, LiftedKernel, Ordering, Primitive, Terminator, Value, Width};
use rustc_hash::FxHashMap;
use semantics::Pause;
use turns::TURN;

use super::Lowerer;
use super::builder::{Otherwise, field};
use super::driver::Suspension;
use crate::abi::state;

/// The edge by which a wave that has yielded comes back to the top of its loop.
pub struct Reentry {
    header: Block,
    resumed: Block,
    /// One for each of the header's phis.
    values: Vec<Value>,
    count: Option<Count>,
}

/// The budget of a tight loop.
struct Count {
    /// The kernel's.
    block: Block,
    /// A further phi of the header.
    before: Value,
    left: Value,
}

/// The state in which an effect leaves its wave, if it ends the turn.
pub fn state_after(kernel: &LiftedKernel, effect: Value) -> Option<u32> {
    match kernel.effect(effect)? {
        // A wave that is alone has no other to wait for.
        Effect::Pause(Pause::Barrier) => (kernel.waves() > 1).then_some(state::AT_BARRIER),
        Effect::Pause(Pause::Sleep) => Some(state::ASLEEP),
        Effect::Pause(Pause::GridBarrier(())) => Some(state::AT_GRID_BARRIER),
        Effect::Cut => Some(state::AT_CUT),
        _ => None,
    }
}

/// The headers of the loops that spend the budget, each with about how many instructions a round has at least. A loop is
/// left out only if every one of its rounds ends the turn anyway.
pub fn loops_with_budget(kernel: &LiftedKernel) -> FxHashMap<Block, u32> {
    let LiftedKernel { graph, cfg, .. } = kernel;
    let mut starts: Vec<u32> = cfg.order.iter().map(|&block| graph[block].position).collect();
    starts.sort_unstable();
    let length = |block: Block| {
        let start = graph[block].position;
        starts.get(starts.partition_point(|&other| other <= start)).map_or(1, |next| next - start)
    };
    let ends_turn = |&block: &Block| graph[block].effects.iter().any(|&effect| state_after(kernel, effect).is_some());
    let round = |header: Block, latch: Block| {
        // In an irreducible loop the header need not dominate the latch, and then only it is sure to run.
        let last = if cfg.dominates(header, latch) { latch } else { header };
        let always =
            std::iter::successors(Some(last), |&block| (block != header).then(|| cfg.immediate_dominator(block)));
        // The cap lets a wave with a fresh budget get past the header.
        (!always.clone().any(|block| ends_turn(&block))).then(|| always.map(length).sum::<u32>().min(TURN / 4))
    };
    let shortest_round = |&header: &Block| {
        let latches = graph[header].predecessors.iter().filter(|&&from| cfg.is_back_edge(from, header));
        Some((header, latches.filter_map(|&latch| round(header, latch)).min()?))
    };
    cfg.order.iter().filter_map(shortest_round).collect()
}

/// Whether the block is a loop by itself, in which nothing else can change the budget.
pub fn is_tight(kernel: &LiftedKernel, block: Block) -> bool {
    let (data, cfg) = (&kernel.graph[block], &kernel.cfg);
    let is_quiet =
        |&effect: &Value| kernel.access(effect).is_some() || matches!(kernel.effect(effect), Some(Effect::Count(_)));
    data.predecessors.iter().filter(|&&from| cfg.is_back_edge(from, block)).eq([&block])
        && data.effects.iter().all(is_quiet)
}

impl Lowerer<'_> {
    /// Takes `amount` from a counter in the context. Returns whether any is left.
    pub(super) fn spend(&mut self, counter: u32, amount: u32) -> Value {
        let before = self.variable(counter);
        self.spend_from(before, counter, amount).1
    }

    /// Also returns what is left.
    fn spend_from(&mut self, before: Value, counter: u32, amount: u32) -> (Value, Value) {
        let left = self.g.add_constant(before, u64::from(amount).wrapping_neg());
        self.set_variable(counter, left);
        let zero = self.number(0);
        (left, self.g.apply(Primitive::LessSigned, Width::W32, &[zero, left]))
    }

    /// Comes after the phis of a loop's header. The wave yields with copies of them, and comes back through the header,
    /// so that the loop's own values go to the frame only when it does yield.
    ///
    /// A `tight` loop is one block that leaves the budget alone. It counts in a register, since a round would otherwise
    /// take as long as a trip through memory.
    pub(super) fn yield_when_spent(&mut self, instructions: u32, tight: Option<Block>) {
        let (header, phis) = (self.block, self.g[self.block].phis.clone());
        let before =
            if tight.is_some() { self.g.phi(header, Width::W32, false) } else { self.variable(field!(budget)) };
        let (left, in_budget) = self.spend_from(before, field!(budget), instructions);
        self.g[header].gains_edges = true;
        let [goes_on, spent] = self.fork(in_budget, Otherwise::Seldom);
        self.block = spent;
        let copy = |phi: Value| {
            let copy = self.g.phi(spent, self.g[phi].width, self.g[phi].varying);
            self.g[copy].args.push(phi);
            copy
        };
        let values = phis.into_iter().map(copy).collect();
        self.suspend(state::READY);
        self.reentries.push(Reentry {
            header,
            resumed: self.block,
            values,
            count: tight.map(|block| Count { block, before, left }),
        });
        self.block = goes_on;
    }

    /// Unrolled waves cannot yield. Their loops may still be endless, so those end the call once the launch is over.
    pub(super) fn look_for_stop_when_spent(&mut self, instructions: u32) {
        let in_budget = self.spend(field!(budget), instructions);
        let look = |this: &mut Self| {
            let [first, second] = [0, 8].map(|offset| {
                let flag = this.setting(field!(stop_flags) + offset, Width::W64);
                this.load_scalar(flag, 1, Ordering::Fixed)
            });
            let (either, turn) = (this.g.or(first, second), this.number(TURN));
            this.set_variable(field!(budget), turn);
            let goes_on = this.g.equal_constant(either, 0);
            this.require(goes_on);
            Vec::new()
        };
        self.choose(in_budget, |_| Vec::new(), Otherwise::Seldom, look);
    }

    /// Adds their edges after the kernel's own, whose order the phis' operands follow.
    pub(super) fn close_reentries(&mut self) {
        for Reentry { header, resumed, values, count } in std::mem::take(&mut self.reentries) {
            self.g.terminate(resumed, Terminator::Jump(header));
            if let Some(Count { block, before, left }) = count {
                let repeats = self.kernel.graph.edge(block, block);
                for (edge, from) in self.g[header].predecessors.clone().into_iter().enumerate() {
                    self.block = from;
                    let budget = if edge == repeats { left } else { self.variable(field!(budget)) };
                    self.g[before].args.push(budget);
                }
            }
            self.g[header].phis.clone().into_iter().zip(values).for_each(|(phi, value)| self.g[phi].args.push(value));
        }
    }

    /// `count` is that of a grid barrier.
    pub(super) fn pause(&mut self, effect: Value, count: Option<Value>) {
        if let Some(count) = count {
            let frame = self.driver().frame;
            let address = self.g.add_constant(frame, 4);
            self.store_scalar(address, count);
        }
        if let Some(state) = state_after(self.kernel, effect) {
            self.resident_sums = Default::default();
            self.suspend(state);
        }
    }

    fn suspend(&mut self, state: u32) {
        let (paused, resumed) = (self.block, self.g.new_block());
        self.driver().suspensions.push(Suspension { paused, resumed, state });
        if state == state::AT_BARRIER {
            self.driver().barriers.push(paused);
        }
        let number = self.driver().suspensions.len() as u32;
        self.note_state(state | number << state::BITS);
        let (either, next_wave) = (self.g.undefined(Width::Bool), self.driver().next_wave);
        self.g.terminate(paused, Terminator::Branch(either, [resumed, next_wave]));
        self.block = resumed;
    }

    pub(super) fn end_turn(&mut self, state: u32) {
        self.note_state(state);
        let next_wave = self.driver().next_wave;
        self.g.terminate(self.block, Terminator::Jump(next_wave));
    }

    fn note_state(&mut self, new: u32) {
        let (state, new) = (self.driver().state, self.number(new));
        self.g[state].args.push(new);
    }
}
