//! A barrier orders only effects, so arithmetic may go on either side of it. Compilers like to put it after, which
//! leaves its operands to be kept while the wave waits.

use crate::{Effect, LiftedKernel, Operator, Value};

/// Gives each barrier and each cut the position, short of the next effect, across which the fewest values live.
/// Only those count that `must_be_kept` accepts.
pub fn delay(kernel: &mut LiftedKernel, must_be_kept: impl Fn(Value) -> bool) {
    let crossing = values_crossing(kernel, must_be_kept);
    for &block in &kernel.cfg.order {
        let data = kernel.graph[block].clone();
        let successors = data.terminator.successors().iter().map(|&next| kernel.graph[next].position);
        let block_end = successors.filter(|&start| start > data.position).min().unwrap_or(data.position);
        for (index, &effect) in data.effects.iter().enumerate() {
            if !matches!(kernel.effect(effect), Some(Effect::Pause(_) | Effect::Cut)) {
                continue;
            }
            let next = data.effects.get(index + 1).map_or(block_end, |&next| kernel.graph[next].place.position);
            let own = &mut kernel.graph[effect].place.position;
            *own = (*own..=next)
                .min_by_key(|&position| crossing.get(position as usize).unwrap_or(&i32::MAX))
                .unwrap_or(*own);
        }
    }
}

/// For each position, about how many dwords of varying values are made before it and used at or after it.
fn values_crossing(LiftedKernel { graph, live, .. }: &LiftedKernel, counts: impl Fn(Value) -> bool) -> Vec<i32> {
    let position = |value: Value| graph[value].place.position as usize;
    let end = live.iter().map(|&value| position(value)).max().unwrap_or(0) + 1;
    let mut last_uses = vec![0; graph.value_count()];
    for &user in live {
        let used_at = if matches!(graph[user].op, Operator::Phi(_)) { end } else { position(user) };
        graph[user].args.iter().for_each(|arg| last_uses[arg.index()] = used_at.max(last_uses[arg.index()]));
    }
    let mut changes = vec![0; end + 2];
    for &value in live.iter().filter(|&&value| graph[value].varying && !graph.is_constant(value) && counts(value)) {
        let dwords = graph[value].width.bits().div_ceil(32) as i32;
        changes[position(value) + 1] += dwords;
        changes[last_uses[value.index()].max(position(value)) + 1] -= dwords;
    }
    let running_total = |total: &mut i32, change: i32| {
        *total += change;
        Some(*total)
    };
    changes.into_iter().scan(0, running_total).collect()
}
