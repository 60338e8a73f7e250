//! Where threads may go their own ways.
//!
//! Compiled code is right for any set of active lanes. So at a branch that skips work when no lane is active, each
//! thread may act as a wave by itself, provided that it needs nothing from the others until their paths join again,
//! and that no scalar, which they could then disagree on, outlives the join.
//!
//! A meeting does not wait for threads that have ended. So where one side of such a branch ends the wave, threads may
//! leave by themselves even if those that stay still have to meet.

use ir::{Block, Effect, LiftedKernel, Operator, Schedule, Terminator, Value};
use rustc_hash::FxHashSet;

pub struct Divergence(Vec<bool>);

struct Search<'a> {
    kernel: &'a LiftedKernel,
    /// For each block, the other blocks that use its scalars.
    scalar_users: Vec<Vec<Block>>,
    schedule: &'a Schedule,
}

impl Divergence {
    /// `is_collective` values need every thread of the warp, and those that `meet` all that have not ended.
    pub fn find(
        kernel: &LiftedKernel,
        schedule: &Schedule,
        is_collective: impl Fn(Value) -> bool,
        meets: impl Fn(Value) -> bool,
    ) -> Self {
        let blocks_with = |test: &dyn Fn(Value) -> bool| -> Vec<bool> {
            schedule.iter().map(|values| values.iter().any(|&value| test(value))).collect()
        };
        let (needs_all, needs_rest) = (blocks_with(&is_collective), blocks_with(&|it| is_collective(it) || meets(it)));
        let search = Search { kernel, scalar_users: scalar_users(kernel, schedule), schedule };
        let (joins, mut diverges) = (joins(kernel), vec![false; kernel.graph.block_count()]);
        for &block in &kernel.cfg.order {
            let tests_idleness =
                kernel.graph[block].effects.last().and_then(|&last| kernel.effect(last)) == Some(&Effect::AnyActive);
            if !tests_idleness || diverges[block.index()] {
                continue;
            }
            if let Some(region) = search.region(block, joins[block.index()], &needs_rest) {
                region.into_iter().chain([block]).for_each(|block| diverges[block.index()] = true);
            } else if kernel.graph[block].terminator.successors().iter().any(|&next| only_ends(kernel, next)) {
                diverges[block.index()] = search.region(block, None, &needs_all).is_some();
            }
        }
        Self(diverges)
    }

    /// Whether each thread takes the block's branch by itself.
    pub fn at(&self, block: Block) -> bool {
        self.0[block.index()]
    }
}

pub(super) fn only_ends(kernel: &LiftedKernel, mut block: Block) -> bool {
    let graph = &kernel.graph;
    while let (&Terminator::Jump(next), []) = (&graph[block].terminator, &graph[block].effects[..])
        && !kernel.cfg.is_back_edge(block, next)
    {
        block = next;
    }
    graph[block].effects.first().and_then(|&first| kernel.effect(first)) == Some(&Effect::End)
}

impl Search<'_> {
    /// The blocks between a branch and its join, if threads may part there.
    fn region(&self, branch: Block, join: Option<Block>, is_barred: &[bool]) -> Option<FxHashSet<Block>> {
        let graph = &self.kernel.graph;
        let is_scalar_phi = |&value: &Value| matches!(graph[value].op, Operator::Phi(_)) && !graph[value].varying;
        if join.is_some_and(|join| self.schedule[join.index()].iter().any(is_scalar_phi)) {
            return None;
        }
        let (mut region, mut pending) = (FxHashSet::default(), graph[branch].terminator.successors().to_vec());
        while let Some(block) = pending.pop() {
            if Some(block) != join && region.insert(block) {
                (!is_barred[block.index()]).then_some(())?;
                pending.extend(graph[block].terminator.successors());
            }
        }
        let keeps_scalars = |block: &Block| self.scalar_users[block.index()].iter().all(|user| region.contains(user));
        region.iter().all(keeps_scalars).then_some(region)
    }
}

fn scalar_users(LiftedKernel { graph, cfg, .. }: &LiftedKernel, schedule: &Schedule) -> Vec<Vec<Block>> {
    let mut homes = vec![None; graph.value_count()];
    for &block in &cfg.order {
        schedule[block.index()]
            .iter()
            .filter(|&&value| !graph[value].varying)
            .for_each(|value| homes[value.index()] = Some(block));
    }
    let mut users = vec![Vec::new(); graph.block_count()];
    let mut note = |value: Value, user: Block| {
        if let Some(home) = homes[value.index()].filter(|&home| home != user) {
            users[home.index()].push(user);
        }
    };
    for &block in &cfg.order {
        graph[block].terminator.operand().inspect(|&operand| note(operand, block));
        for node in schedule[block.index()].iter().map(|&value| &graph[value]) {
            for (index, &arg) in node.args.iter().enumerate() {
                note(arg, if let Operator::Phi(_) = node.op { graph[block].predecessors[index] } else { block });
            }
        }
    }
    users
}

/// Each block's immediate post-dominator, or `None` for the kernel's end. Paths that fail do not count.
fn joins(kernel: &LiftedKernel) -> Vec<Option<Block>> {
    const END: usize = 0;
    let graph = &kernel.graph;
    let is_end =
        |block: &Block| graph[*block].effects.last().and_then(|&last| kernel.effect(last)) == Some(&Effect::End);
    // Numbered from the end backwards, so that a block's post-dominators have lower numbers.
    let mut blocks: Vec<Block> = kernel.cfg.order.iter().copied().filter(is_end).collect();
    let mut numbers = vec![None; graph.block_count()];
    blocks.iter().zip(1..).for_each(|(block, number)| numbers[block.index()] = Some(number));
    let (mut parents, mut next) = (vec![END; blocks.len() + 1], 0);
    while let Some(&block) = blocks.get(next) {
        next += 1;
        for &earlier in &graph[block].predecessors {
            if numbers[earlier.index()].is_none() {
                blocks.push(earlier);
                numbers[earlier.index()] = Some(blocks.len());
                parents.push(next);
            }
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (&block, number) in blocks.iter().zip(1..) {
            let successors = graph[block].terminator.successors().iter().filter_map(|next| numbers[next.index()]);
            let common = successors.fold(parents[number], |mut a: usize, mut b: usize| {
                while a != b {
                    (a, b) = (parents[a.max(b)], a.min(b));
                }
                a
            });
            changed |= std::mem::replace(&mut parents[number], common) != common;
        }
    }
    numbers.iter().map(|number| Some(blocks[parents[(*number)?].checked_sub(1)?])).collect()
}
