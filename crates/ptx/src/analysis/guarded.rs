//! Divisions and roots whose result only one side of a selection takes.
//!
//! AMD's compiler turns a short `if` into a selection, so that lanes take the roots of negative numbers and throw them
//! away. A card does those in a long subroutine. So that side goes behind a branch again, which is sound since it is pure.

use ir::Primitive::{FloatDiv, Select, SquareRoot};
use ir::{LiftedKernel, Operator, Schedule, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A selection, and which of its operands.
type Side = (Value, usize);

#[derive(Default)]
pub struct Guarded {
    /// The values that only this side needs, in the order of their block.
    sides: FxHashMap<Side, Vec<Value>>,
    members: FxHashSet<Value>,
}

impl Guarded {
    pub fn find(LiftedKernel { graph, cfg, .. }: &LiftedKernel, schedule: &Schedule) -> Self {
        let mut uses = vec![0u32; graph.value_count()];
        let operands = schedule.iter().flatten().flat_map(|&value| graph[value].args.iter().copied());
        operands
            .chain(cfg.order.iter().filter_map(|&it| graph[it].terminator.operand()))
            .for_each(|it| uses[it.index()] += 1);
        let is_dear = |&value: &Value| matches!(graph[value].op, Operator::Primitive(FloatDiv | SquareRoot, _));
        let mut this = Self::default();
        for values in schedule.iter().filter(|values| values.iter().any(is_dear)) {
            // The side of each value's users so far, and how many those are. The outermost selection counts.
            let mut users = FxHashMap::<Value, (Side, u32)>::default();
            let mut sides = FxHashMap::<Side, Vec<Value>>::default();
            for &value in values.iter().rev() {
                let is_pure = matches!(graph[value].op, Operator::Primitive(..) | Operator::Idiom(_));
                let side =
                    users.get(&value).filter(|&&(_, count)| is_pure && count == uses[value.index()]).map(|it| it.0);
                side.inspect(|&side| sides.entry(side).or_default().push(value));
                let is_selection = graph.made_by::<3>(Select, value).is_some();
                for (index, &arg) in graph[value].args.iter().enumerate() {
                    let Some(side) = side.or((is_selection && index > 0).then_some((value, index))) else { continue };
                    let (known, count) = users.entry(arg).or_insert((side, 0));
                    *count += u32::from(*known == side);
                }
            }
            for (side, mut members) in sides.into_iter().filter(|(_, members)| members.iter().any(is_dear)) {
                members.reverse();
                this.members.extend(&members);
                this.sides.insert(side, members);
            }
        }
        this
    }

    /// Whether the value is computed at its selection, and not in its own place.
    pub fn contains(&self, value: Value) -> bool {
        self.members.contains(&value)
    }

    pub fn behind(&self, selection: Value, operand: usize) -> &[Value] {
        self.sides.get(&(selection, operand)).map_or(&[], Vec::as_slice)
    }
}
