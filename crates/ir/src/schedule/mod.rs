//! Giving every value a block and a place in it.

pub(crate) mod homes;

use rustc_hash::FxHashMap;

use self::homes::Home;
use crate::{Block, Cfg, Graph, Operator, Value};

/// For each block by its index, its values in order: phis first, and no constants.
pub type Schedule = Vec<Vec<Value>>;

/// Values stay where the machine code had them, unless they can leave a loop or only fallback blocks need them.
/// Loads and their fields move down to their first use, but not past a fixed effect.
/// Afterwards the graph's values are no longer shared.
pub fn schedule(graph: &mut Graph, cfg: &Cfg) -> Schedule {
    let (live, homes) = homes::choose(graph, cfg);
    let mut members = vec![Vec::new(); graph.block_count()];
    for &value in &live {
        if let Home::Block(block) = homes[value.index()] {
            members[block.index()].push(value);
        }
    }
    let mut orderer =
        Orderer { graph, placed: vec![false; homes.len()], homes, copies: FxHashMap::default(), order: Vec::new() };
    let mut schedule = vec![Vec::new(); members.len()];
    for &block in &cfg.order {
        schedule[block.index()] = orderer.order_block(block, std::mem::take(&mut members[block.index()]));
    }
    schedule
}

struct Orderer<'a> {
    graph: &'a mut Graph,
    homes: Vec<Home>,
    placed: Vec<bool>,
    /// This block's own copies of repeated values.
    copies: FxHashMap<Value, Value>,
    order: Vec<Value>,
}

impl Orderer<'_> {
    fn order_block(&mut self, block: Block, members: Vec<Value>) -> Vec<Value> {
        self.copies.clear();
        let (phis, rest): (Vec<Value>, Vec<Value>) =
            members.into_iter().partition(|&value| matches!(self.graph[value].op, Operator::Phi(_)));
        phis.iter().for_each(|phi| self.placed[phi.index()] = true);
        self.order = phis;
        let waits_for_use = |op: &Operator| {
            matches!(
                op,
                Operator::Effect { .. }
                    | Operator::Field(_)
                    | Operator::Splat
                    | Operator::ReadOnly(_)
                    | Operator::ReadLane
            )
        };
        let mut pure: Vec<Value> =
            rest.iter().copied().filter(|&value| !waits_for_use(&self.graph[value].op)).collect();
        pure.sort_by_key(|&value| self.graph[value].place);

        // A fixed effect comes after the pure values that precede it and need nothing later, and after earlier loads.
        let effects: Vec<Value> = self.graph[block]
            .effects
            .iter()
            .copied()
            .filter(|effect| self.homes[effect.index()] != Home::Nowhere)
            .collect();
        let mut stages = FxHashMap::<Value, usize>::default();
        let mut stage = 0;
        for &effect in &effects {
            stage += usize::from(self.graph.is_fixed_effect(effect));
            stages.insert(effect, stage);
        }
        let mut fields = FxHashMap::<Value, Vec<Value>>::default();
        for &value in &rest {
            if let Operator::Field(_) = self.graph[value].op {
                fields.entry(self.graph[value].args[0]).or_default().push(value);
            }
            let after = self.graph[value].args.iter().filter_map(|arg| stages.get(arg)).max().copied().unwrap_or(0);
            stages.entry(value).or_insert(after);
        }
        let (mut pure, mut loads) = (pure.into_iter().peekable(), Vec::new());
        for effect in effects {
            loads.push(effect);
            loads.extend(fields.remove(&effect).unwrap_or_default());
            if self.graph.is_fixed_effect(effect) {
                let (place, stage) = (self.graph[effect].place, stages[&effect]);
                while let Some(value) = pure.next_if(|&value| self.graph[value].place <= place) {
                    if stages[&value] < stage {
                        self.place(value);
                    }
                }
                loads.drain(..).for_each(|effect| _ = self.place(effect));
            }
        }
        pure.chain(loads).chain(rest).for_each(|value| _ = self.place(value));
        self.place_outgoing(block);
        std::mem::take(&mut self.order)
    }

    fn place_outgoing(&mut self, block: Block) {
        if let Some(operand) = self.graph[block].terminator.operand() {
            let operand = self.copy_if_repeated(operand);
            self.graph[block].terminator.set_operand(operand);
        }
        for successor in self.graph[block].terminator.successors().to_vec() {
            let edge = self.graph.edge(block, successor);
            for phi in self.graph[successor].phis.clone() {
                if self.homes[phi.index()] != Home::Nowhere {
                    self.graph[phi].args[edge] = self.copy_if_repeated(self.graph[phi].args[edge]);
                }
            }
        }
    }

    fn copy_if_repeated(&mut self, value: Value) -> Value {
        if self.homes[value.index()] == Home::EachFallback { self.place(value) } else { value }
    }

    /// Places the value after its operands, and returns what stands for it in this block.
    fn place(&mut self, value: Value) -> Value {
        let home = self.homes[value.index()];
        if home == Home::Nowhere || self.placed[value.index()] {
            return value;
        }
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let node = self.graph[value].clone();
        let args = node.args.iter().map(|&arg| self.place(arg)).collect();
        let own = if home == Home::EachFallback {
            let copy = self.graph.push(node.op, args, node.width, node.varying);
            self.copies.insert(value, copy);
            copy
        } else {
            self.placed[value.index()] = true;
            self.graph[value].args = args;
            value
        };
        self.order.push(own);
        own
    }
}
