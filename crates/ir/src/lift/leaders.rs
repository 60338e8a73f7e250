//! Finding where blocks start before they are lifted, so that a loop's first pass is not lifted as part of what
//! comes before it.

use std::collections::BTreeMap;
use std::ops::Range;

use isa::Op;
use rustc_hash::FxHashSet;

use super::Source;

/// The longest instruction. It covers whatever made an undecodable one so.
const MOST_BYTES: u64 = 20;

#[derive(Default)]
pub struct Leaders {
    targets: FxHashSet<u64>,
    /// The end of each instruction, by its start.
    scanned: BTreeMap<u64, u64>,
}

impl Leaders {
    /// Follows the direct branches from `start`.
    pub fn scan(&mut self, source: &Source<'_>, start: u64) {
        self.targets.insert(start);
        let mut pending = vec![start];
        while let Some(pc) = pending.pop() {
            if self.scanned.contains_key(&pc) {
                continue;
            }
            let Some(inst) = source.decode(pc) else {
                self.scanned.insert(pc, pc.saturating_add(MOST_BYTES));
                continue;
            };
            let next = pc + u64::from(inst.size);
            self.scanned.insert(pc, next);
            if inst.op == Op::s_branch || inst.op.name().starts_with("s_cbranch") {
                let target = next.wrapping_add_signed(i64::from(inst.immediate) * 4);
                self.targets.insert(target);
                pending.push(target);
            }
            if !matches!(inst.op, Op::s_branch | Op::s_setpc_b64 | Op::s_endpgm) {
                pending.push(next);
            }
        }
    }

    pub fn contains(&self, pc: u64) -> bool {
        self.targets.contains(&pc)
    }

    pub fn into_ranges(self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (start, end) in self.scanned {
            match ranges.last_mut() {
                Some(last) if last.end >= start => last.end = last.end.max(end),
                _ => ranges.push(start..end),
            }
        }
        ranges
    }
}
