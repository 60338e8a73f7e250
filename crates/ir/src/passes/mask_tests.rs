//! Tests of a mask for zero become tests of its lanes, so that the scalar form of most masks is never computed.

use crate::Primitive::*;
use crate::{LiftedKernel, Operator};

pub fn test_lanes(LiftedKernel { graph, live, .. }: &mut LiftedKernel) {
    let mut is_mask = vec![false; graph.value_count()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in live.iter() {
            let found = match graph[value].op {
                Operator::Ballot => true,
                Operator::Phi(_) | Operator::Primitive(And | Or | Xor | Select, _) => {
                    graph[value].args.iter().any(|arg| is_mask[arg.index()])
                }
                _ => false,
            };
            changed |= found && !graph[value].varying && !std::mem::replace(&mut is_mask[value.index()], true);
        }
    }
    for &value in live.iter() {
        if let Some((mask, 0)) = graph.made_by_constant(Equal, value)
            && is_mask[mask.index()]
        {
            graph.place = graph[value].place;
            let lanes = graph.lane_bit(mask);
            let any = graph.any(lanes);
            let none = graph.not(any);
            graph.replace(value, none);
        }
    }
}
