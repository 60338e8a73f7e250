//! From the counts of instructions to those of source lines.

use std::collections::HashMap;
use std::sync::Arc;

use report::{Coverage, Frame};
use target::WaveSize;

use super::Tally;
use crate::Watcher;
use crate::code::{Module, is_scalar};

/// How well an instruction speaks for a line, and how many threads ran it.
///
/// A scalar instruction is often moved to where more threads run, and the code of an inlined call may have loops.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Witness {
    is_vector: bool,
    is_lines_own: bool,
    threads: u64,
}

impl Watcher {
    pub(crate) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for module in self.modules.lock().iter() {
            let mut tally = Tally::default();
            let kernels = self.kernels.lock();
            let own = kernels.iter().filter(|kernel| Arc::ptr_eq(&kernel.module, module));
            own.for_each(|kernel| tally.add(&kernel.tally.lock().instructions));
            add_module(&mut coverage, module, &tally);
        }
        coverage
    }
}

/// A line's count is that of its best witness, summed over the copies that inlining and templates have made of it.
fn add_module(coverage: &mut Coverage, module: &Module, tally: &Tally) {
    let (symbols, mut copies) = (module.symbols(), HashMap::<Vec<Frame>, Witness>::new());
    for range in symbols.line_ranges() {
        let frames = symbols.raw_frames(range.start).into_iter().map(|frame| Frame { offset: 0, ..frame });
        let frames: Vec<_> = frames.collect();
        let code = module
            .instructions(range.start as u32, WaveSize::Wave64)
            .take_while(|(at, _)| range.contains(&u64::from(*at)));
        let Some((is_vector, threads)) = code.map(|(offset, inst)| (!is_scalar(&inst), tally.threads_at(offset))).max()
        else {
            continue;
        };
        for depth in (0..frames.len()).filter(|&depth| frames[depth].is_in_own_source()) {
            let best = copies.entry(frames[depth..].to_vec()).or_default();
            *best = Witness { is_vector, is_lines_own: depth == 0, threads }.max(*best);
        }
    }
    for (frames, witness) in copies {
        let Some(Frame { function, file: Some(file), line: Some(line), .. }) = frames.into_iter().next() else {
            continue;
        };
        let file = coverage.0.entry(file).or_default();
        *file.lines.entry(line).or_default() += witness.threads;
        if let Some(function) = function {
            file.functions.entry(function).and_modify(|first| *first = line.min(*first)).or_insert(line);
        }
    }
}
