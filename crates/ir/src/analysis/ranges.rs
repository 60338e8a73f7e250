//! Carrying [`Facts`] through phis, of which nothing is known when they are made.
//!
//! The search starts from the best case and gives up bits until every phi covers all its operands, which makes the
//! result true by induction. So an address that a loop flips between two buffers keeps its bound.

use crate::Primitive::{Add, Equal, Xor};
use crate::{Block, Facts, Graph, LiftedKernel, Operator, Terminator, Value, Width};

/// A phi that has grown so often is taken to grow without end.
const MOST_WIDENINGS: u8 = 4;

/// The facts hold until the operands of a phi are changed.
pub fn narrow_ranges(LiftedKernel { graph, cfg, live, .. }: &mut LiftedKernel) {
    let is_derived = |value: &Value| {
        let derives = matches!(
            graph[*value].op,
            Operator::Phi(_) | Operator::Primitive(..) | Operator::ReadLane | Operator::Permute | Operator::Undefined
        );
        derives && graph[*value].width != Width::Bool
    };
    // In the order of the blocks, so that only loops need further rounds.
    let (earliest, mut rank) = (cfg.earliest_blocks(graph, live), vec![0; graph.block_count()]);
    cfg.order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);
    let mut values: Vec<Value> = live.iter().copied().filter(is_derived).collect();
    values.sort_by_key(|value| rank[earliest[value.index()].index()]);

    values.iter().for_each(|&value| graph[value].facts = Facts::at_most(0));
    let (mut widenings, mut changed) = (vec![0; graph.value_count()], true);
    while std::mem::take(&mut changed) {
        for &value in &values {
            let node = &graph[value];
            let facts = match node.op {
                Operator::Undefined => continue,
                Operator::Phi(block) => {
                    let all = node.args.iter().fold(node.facts, |all, &arg| all.either(graph[arg].facts));
                    let last = last_count(graph, value, block).unwrap_or(node.width.ones()).max(node.facts.max);
                    let all = Facts::new(all.possible, all.max.min(last));
                    if all == node.facts {
                        continue;
                    }
                    widenings[value.index()] += 1;
                    let aligned = u64::MAX.checked_shl(all.trailing_zeros()).unwrap_or(0);
                    if widenings[value.index()] > MOST_WIDENINGS { Facts::new(aligned, last) } else { all }
                }
                ref op => graph.facts_of(op, &node.args, node.width),
            };
            changed |= std::mem::replace(&mut graph[value].facts, facts) != facts;
        }
    }
}

/// A phi that grows by a constant in each round of its loop: its first value, the step, and the edge that leads back.
fn induction(graph: &Graph, phi: Value) -> Option<(Value, u64, usize)> {
    let [a, b] = graph[phi].args[..] else { return None };
    [(a, b, 1), (b, a, 0)].into_iter().find_map(|(start, next, edge)| {
        graph.made_by_constant(Add, next).filter(|&(counter, _)| counter == phi).map(|(_, step)| (start, step, edge))
    })
}

/// The most that such a phi comes to, if a scalar counts the rounds of its loop from one constant to another.
fn last_count(graph: &Graph, phi: Value, header: Block) -> Option<u64> {
    let (start, step, edge) = induction(graph, phi)?;
    let Terminator::Branch(condition, [yes, no]) = graph[graph[header].predecessors[edge]].terminator else {
        return None;
    };
    let (is_done, again) = graph.made_by_constant(Xor, condition).map_or((condition, no), |(test, _)| (test, yes));
    let (tested, end) = graph.made_by_constant(Equal, is_done).filter(|_| again == header)?;
    let (counter, ahead) = graph.made_by_constant(Add, tested).unwrap_or((tested, 0));
    let (first, stride, _) =
        (graph[counter].op == Operator::Phi(header)).then(|| induction(graph, counter))?.filter(|it| it.2 == edge)?;
    let ones = graph[counter].width.ones();
    let distance = end.wrapping_sub(ahead).wrapping_sub(graph.constant_of(first)?);
    let [distance, stride] = [distance, stride].map(|it| if stride > ones / 2 { it.wrapping_neg() } else { it } & ones);
    let steps = distance.checked_div(stride).filter(|_| distance.is_multiple_of(stride))?;
    graph[start].facts.max.checked_add(step.checked_mul(steps)?).filter(|&last| last <= graph[phi].width.ones())
}
