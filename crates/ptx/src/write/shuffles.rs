//! Reading a register of another thread. Most patterns have a mode of `shfl` that needs no register for the index.

use ir::Width::W32;

use super::lanes::WHOLE_WARP;
use super::{PtxOperand, Reusable, Writer};

/// The thread that `thread` reads, given the instruction's number and the bits that choose a segment.
type Source = fn(thread: usize, number: usize, segment: usize) -> usize;

fn within(segment: usize, thread: usize, source: usize) -> usize {
    if (thread & segment..=thread & segment | !segment & 31).contains(&source) { source } else { thread }
}

/// Each with the bound that goes with it.
const MODES: [(&str, u32, Source); 4] = [
    ("bfly", 31, |thread, number, _| thread ^ number),
    ("idx", 31, |thread, number, segment| thread & segment | number & !segment),
    ("down", 31, |thread, number, segment| within(segment, thread, thread + number)),
    ("up", 0, |thread, number, segment| within(segment, thread, thread.wrapping_sub(number))),
];

impl Writer<'_> {
    /// `threads` has the one that each position reads, within its warp.
    pub(super) fn shuffle(&mut self, value: PtxOperand, threads: &[usize]) -> PtxOperand {
        let is =
            |source: &dyn Fn(usize) -> usize| (0..).zip(threads).all(|(position, &it)| it == source(position % 32));
        if is(&|thread| thread) {
            return value;
        }
        let entries: Vec<u64> = threads.iter().map(|&thread| thread as u64).collect();
        self.reuse(Reusable::Shuffle(value, entries.clone()), |this| {
            for (mode, bound, source) in MODES {
                let number = if mode == "up" { 31 - threads[31] } else { threads[0] };
                let mut segments = [32, 16, 8, 4, 2].into_iter().map(|width| 32 - width);
                if let Some(segment) = segments.find(|&segment| is(&|thread| source(thread, number, segment))) {
                    let limits = (segment as u32) << 8 | bound;
                    let operands = [this.in_register(value), (number as u32).into(), limits.into(), WHOLE_WARP];
                    return this.compute(W32, format_args!("shfl.sync.{mode}.b32"), &operands);
                }
            }
            let thread = this.table(W32, &entries);
            this.shuffle_by_index(value, thread)
        })
    }

    pub(super) fn shuffle_by_index(&mut self, value: PtxOperand, thread: PtxOperand) -> PtxOperand {
        let value = self.in_register(value);
        self.compute(W32, "shfl.sync.idx.b32", &[value, thread, 31.into(), WHOLE_WARP])
    }
}
