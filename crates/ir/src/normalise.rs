//! Carrying replacements through a graph, and simplifying what they reach.

use crate::graph::Args;
use crate::{Block, Cfg, Graph, Operator, Terminator, Value};

/// Each sweep settles about one more level of nested loops. Stopping early only leaves work undone.
const MOST_SWEEPS: usize = 24;

struct Sweep<'a> {
    graph: &'a mut Graph,
    done: Vec<bool>,
    /// Whether phis and branches may be removed.
    prunes: bool,
    changed: bool,
}

impl Graph {
    /// Afterwards no live value has a replaced operand, and only reachable blocks are predecessors.
    pub(crate) fn normalise(&mut self) -> Cfg {
        for sweep in 0.. {
            let cfg = Cfg::new(self);
            for block in (0..self.block_count() as u32).map(Block).filter(|&block| !cfg.is_reachable(block)) {
                for &successor in std::mem::take(&mut self[block].terminator).successors() {
                    self.remove_edge(block, successor);
                }
            }
            self.fused.clear();
            self.projections.retain(|(_, args), _| matches!(self.nodes[args[0].index()].op, Operator::Phi(_)));
            let mut sweep = Sweep { graph: self, done: Vec::new(), prunes: sweep < MOST_SWEEPS, changed: false };
            cfg.order.iter().for_each(|&block| sweep.block(block, &cfg));
            if !sweep.changed {
                return cfg;
            }
        }
        unreachable!("the sweeps do not run out")
    }

    /// Drops the phis and loads that nothing needs, and returns what is live.
    pub(crate) fn drop_dead(&mut self, cfg: &Cfg) -> Vec<Value> {
        let live = cfg.live_values(self);
        let mut is_live = vec![false; self.value_count()];
        live.iter().for_each(|value| is_live[value.index()] = true);
        for block in &mut self.blocks {
            block.phis.retain(|phi| is_live[phi.index()]);
            block.effects.retain(|effect| is_live[effect.index()]);
        }
        let projections = std::mem::take(&mut self.projections);
        for (key, value) in projections {
            let value = self.resolve(value);
            if is_live[value.index()] {
                self.projections.insert(key, value);
            }
        }
        self.fused.clear();
        live
    }
}

/// What a phi comes to on all its edges. For threads, a constant also serves on the edges where no lane needs a value.
fn only_value(graph: &Graph, phi: Value, args: &[Value]) -> Option<Value> {
    let is_fixed = |value: Value| matches!(graph[value].op, Operator::Constant(_));
    let only = |is_left_out: &dyn Fn(Value) -> bool| {
        let mut others = args.iter().copied().filter(|&arg| arg != phi && !is_left_out(arg));
        others.next().filter(|&first| others.all(|other| other == first))
    };
    let is_undefined = |arg: Value| graph[arg].op == Operator::Undefined;
    only(&|_| false).or_else(|| graph.keeps_idioms.then(|| only(&is_undefined))?.filter(|&value| is_fixed(value)))
}

impl Sweep<'_> {
    fn block(&mut self, block: Block, cfg: &Cfg) {
        if self.prunes {
            self.remove_trivial_phis(block, cfg);
        }
        for effect in self.graph[block].effects.clone() {
            self.graph[effect].args = self.values(&self.graph[effect].args.clone());
        }
        if let Some(operand) = self.graph[block].terminator.operand() {
            let operand = self.value(operand);
            self.graph[block].terminator.set_operand(operand);
        }
        if let Terminator::Branch(condition, targets) = self.graph[block].terminator
            && let (Some(known), true) = (self.graph.constant_of(condition), self.prunes)
        {
            self.graph[block].terminator = Terminator::Jump(targets[usize::from(known == 0)]);
            self.graph.remove_edge(block, targets[usize::from(known != 0)]);
            self.changed = true;
        }
        for successor in self.graph[block].terminator.successors().to_vec() {
            let edge = self.graph.edge(block, successor);
            for phi in self.graph[successor].phis.clone() {
                self.graph[phi].args[edge] = self.value(self.graph[phi].args[edge]);
            }
            // A dispatcher has hundreds of back edges, and its phis are settled only by the last.
            let is_last = || self.graph[successor].predecessors.iter().all(|&from| cfg.is_back_edge(block, from));
            if self.prunes && cfg.is_back_edge(block, successor) && is_last() {
                self.remove_trivial_phis(successor, cfg);
            }
        }
    }

    /// Also merges the phis that are alike.
    fn remove_trivial_phis(&mut self, block: Block, cfg: &Cfg) {
        // In a loop that has just lost its way in, a phi would be replaced by what is computed from it.
        if self.graph[block].predecessors.iter().all(|&from| cfg.is_back_edge(from, block)) {
            return;
        }
        let mut alike = rustc_hash::FxHashMap::default();
        for phi in std::mem::take(&mut self.graph[block].phis) {
            let args: Args = self.graph[phi].args.clone().iter().map(|&arg| self.graph.resolve(arg)).collect();
            let only = only_value(self.graph, phi, &args);
            match only.unwrap_or_else(|| *alike.entry((args, self.graph[phi].varying)).or_insert(phi)) {
                same if same == phi => self.graph[block].phis.push(phi),
                same => {
                    self.graph.replace(phi, same);
                    self.changed = true;
                }
            }
        }
    }

    fn values(&mut self, values: &[Value]) -> Args {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn value(&mut self, original: Value) -> Value {
        let value = self.graph.resolve(original);
        self.changed |= value != original;
        self.done.resize(self.graph.value_count(), false);
        let node = &self.graph[value];
        if std::mem::replace(&mut self.done[value.index()], true)
            || matches!(node.op, Operator::Phi(_) | Operator::Effect { .. })
        {
            return value;
        }
        let old_args = node.args.clone();
        let args = self.values(&old_args);
        if !self.prunes && args == old_args {
            return value;
        }
        self.graph.place = self.graph[value].place;
        let new = self.graph.remake(value, &args);
        if new == value {
            // The simpler form may have been replaced by this very value.
            self.graph[value].args = args;
        } else {
            self.graph.replace(value, new);
            self.changed = true;
        }
        new
    }
}
