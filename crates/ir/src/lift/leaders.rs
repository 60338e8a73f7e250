//! Finding where blocks start before they are lifted, so that a loop's first pass is not lifted as part of what
//! comes before it.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;
use semantics::Mode;
use semantics::facts::Control;

use super::KernelSource;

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
    pub fn scan(&mut self, source: &KernelSource<'_>, start: u64) {
        self.targets.insert(start);
        let mut pending = vec![start];
        while let Some(pc) = pending.pop() {
            if self.scanned.contains_key(&pc) {
                continue;
            }
            let Some(inst) = source.decode(pc, Mode::default()) else {
                self.scanned.insert(pc, pc.saturating_add(MOST_BYTES));
                continue;
            };
            let next = pc + u64::from(inst.size);
            self.scanned.insert(pc, next);
            let control = Control::of(inst.op);
            if let Some(branch @ Control::Branch(_)) = control
                && let Some(target) = branch.target(&inst, next)
            {
                self.targets.insert(target);
                pending.push(target);
            }
            if control == Some(Control::Repeat) {
                self.targets.insert(pc);
            }
            if control.is_none_or(Control::falls_through) {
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
