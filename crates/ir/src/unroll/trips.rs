//! The loops whose numbers of rounds are known in each wave's copy, or would be if some arguments were.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::upstream;
use crate::{Block, KernelInput, LiftedKernel, Operator, Value};

/// These are guesses: a loop that does not end when it is peeled makes the copy too large.
#[derive(Default)]
pub struct Trips {
    /// The blocks whose innermost loop has a known number of rounds.
    pub known: FxHashSet<Block>,
    /// The same, if the arguments were known.
    pub settled: FxHashSet<Block>,
    /// The byte offsets of those arguments' dwords.
    pub arguments: BTreeSet<u32>,
}

impl Trips {
    pub fn find(LiftedKernel { graph, cfg, .. }: &LiftedKernel) -> Self {
        let (mut trips, mut unsettled) = (Self::default(), FxHashSet::default());
        let is_input = |value: Value, input: KernelInput| graph[value].op == Operator::Input(input as u8);
        for &header in &cfg.order {
            let body: FxHashSet<Block> = cfg.loop_body(graph, header).into_iter().collect();
            let terminators = body.iter().map(|&block| &graph[block].terminator);
            let exits = terminators.filter(|it| it.successors().iter().any(|next| !body.contains(next)));
            let is_open = |value: Value| !matches!(graph[value].op, Operator::Effect { .. } | Operator::ReadOnly(_));
            let (mut arguments, mut is_settled) = (Vec::new(), true);
            for value in upstream(graph, exits.filter_map(|exit| exit.operand()), is_open) {
                match graph[value].op {
                    Operator::ReadOnly(offset) if is_input(graph[value].args[0], KernelInput::Arguments) => {
                        arguments.extend((offset..offset + graph[value].width.bits() / 8).step_by(4));
                    }
                    Operator::Input(_) => is_settled &= is_input(value, KernelInput::WaveIndex),
                    Operator::Phi(block) => is_settled &= !unsettled.contains(&block),
                    _ => is_settled &= is_open(value),
                }
            }
            trips.known.retain(|block| !body.contains(block));
            trips.settled.retain(|block| !body.contains(block));
            if is_settled {
                trips.known.extend(body.iter().filter(|_| arguments.is_empty()));
                trips.settled.extend(body);
                trips.arguments.extend(arguments);
            } else {
                unsettled.insert(header);
            }
        }
        trips
    }
}
