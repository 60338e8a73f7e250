//! The values that a wave must carry from block to block, since a copy could not compute them again.

use rustc_hash::FxHashSet;

use super::agreement::Agreement;
use crate::schedule::homes::{self, Home};
use crate::{Block, LiftedKernel, Operator, Value};

pub struct Carried {
    /// By block, apart from its own phis.
    live_in: Vec<Vec<Value>>,
    /// By value.
    homes: Vec<Home>,
    /// By value: whether it follows from the kernel's inputs alone.
    is_fixed: Vec<bool>,
    /// By block: the last position of its values.
    ends: Vec<u32>,
}

impl Carried {
    /// A pure value is computed again if it needs only inputs and phis that the waves share. The others stay where the
    /// machine code had them.
    pub fn find(kernel: &mut LiftedKernel, agreement: &Agreement) -> Self {
        let (live, homes) = homes::choose(&mut kernel.graph, &kernel.cfg);
        let LiftedKernel { graph, cfg, .. } = &*kernel;
        let [mut is_fixed, mut is_own, mut is_carried] = [(); 3].map(|()| vec![false; graph.value_count()]);
        is_fixed.iter_mut().zip(graph.values()).for_each(|(is_fixed, value)| *is_fixed = graph.is_constant(value));
        let mut ends = vec![0; graph.block_count()];
        for &value in &live {
            let (node, index) = (&graph[value], value.index());
            (is_fixed[index], is_own[index]) = match node.op {
                Operator::Phi(_) => (false, !agreement.is_shared(value)),
                Operator::Effect { .. } => (false, true),
                _ => (node.args.iter().all(|it| is_fixed[it.index()]), node.args.iter().any(|it| is_own[it.index()])),
            };
            if let Home::Block(home) = homes[index] {
                is_carried[index] = is_own[index] || matches!(node.op, Operator::Phi(_));
                ends[home.index()] = node.place.position.max(ends[home.index()]);
            }
        }

        let mut needs: Vec<(Value, Block)> = Vec::new();
        for &block in &cfg.order {
            let data = &graph[block];
            let operands = data.effects.iter().flat_map(|&effect| &graph[effect].args).copied();
            needs.extend(operands.chain(data.terminator.operand()).map(|operand| (operand, block)));
            for &phi in &data.phis {
                needs.extend(graph[phi].args.iter().copied().zip(data.predecessors.iter().copied()));
            }
        }
        let (mut live_in, mut seen) = (vec![Vec::new(); graph.block_count()], FxHashSet::default());
        while let Some((value, block)) = needs.pop() {
            if is_fixed[value.index()] || !seen.insert((value, block)) {
                continue;
            }
            if is_carried[value.index()] && homes[value.index()] != Home::Block(block) {
                live_in[block.index()].push(value);
                needs.extend(graph[block].predecessors.iter().map(|&from| (value, from)));
            } else if !matches!(graph[value].op, Operator::Phi(_) | Operator::Field(_)) {
                needs.extend(graph[value].args.iter().map(|&operand| (operand, block)));
            }
        }
        Self { live_in, homes, is_fixed, ends }
    }

    pub fn on_entry(&self, block: Block) -> &[Value] {
        &self.live_in[block.index()]
    }

    pub fn is_at_home(&self, value: Value, block: Block) -> bool {
        self.homes[value.index()] == Home::Block(block)
    }

    pub fn is_fixed(&self, value: Value) -> bool {
        self.is_fixed[value.index()]
    }

    pub fn last_position(&self, block: Block) -> u32 {
        self.ends[block.index()]
    }
}
