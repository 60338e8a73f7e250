//! From the counts of instructions to those of source lines.

use std::collections::HashMap;
use std::sync::Arc;

use isa::{Inst, Op};
use report::{Coverage, Frame};
use semantics::facts::InstClass;
use target::WaveSize;

use super::tally::{MeasuredKernel, Tally};
use crate::code::WatchedModule;

/// How well an instruction speaks for a line, and how many threads ran it.
#[derive(Clone, Copy)]
struct Witness {
    is_vector: bool,
    is_lines_own: bool,
    threads: u64,
}

impl Witness {
    /// A scalar instruction is often moved to where more threads run. The code of an inlined call may have loops, so
    /// of that the first instruction that ran counts.
    fn is_better_than(self, earlier: Self) -> bool {
        let [rank, earlier_rank] = [self, earlier].map(|it| (it.is_vector, it.is_lines_own));
        let has_more = self.threads > earlier.threads && (self.is_lines_own || earlier.threads == 0);
        rank > earlier_rank || rank == earlier_rank && has_more
    }
}

pub fn coverage(modules: &[Arc<WatchedModule>], kernels: &[Arc<MeasuredKernel>]) -> Coverage {
    let mut coverage = Coverage::default();
    for module in modules {
        let mut tally = Tally::default();
        let own = kernels.iter().filter(|kernel| Arc::ptr_eq(&kernel.code.module, module));
        own.for_each(|kernel| tally.add(&kernel.tally.lock().instructions));
        add_module(&mut coverage, module, &tally);
    }
    coverage
}

/// A line's count is that of its best witness, summed over the copies that inlining and templates have made of it.
fn add_module(coverage: &mut Coverage, module: &WatchedModule, tally: &Tally) {
    let (symbols, mut copies) = (module.symbols(), HashMap::<Vec<Frame>, Witness>::new());
    for range in symbols.line_ranges() {
        let frames = symbols.raw_frames(range.start).into_iter().map(|frame| Frame { offset: 0, ..frame });
        let frames: Vec<_> = frames.collect();
        let own_depths: Vec<_> = (0..frames.len()).filter(|&depth| frames[depth].is_in_own_source()).collect();
        let code = module
            .instructions(range.start as u32, WaveSize::Wave64)
            .take_while(|(at, _)| range.contains(&u64::from(*at)));
        for (offset, inst) in code.filter(|(_, inst)| !is_epilogue(inst)) {
            let (is_vector, threads) = (acts_for_each_lane(&inst), tally.threads_at(offset));
            for &depth in &own_depths {
                let witness = Witness { is_vector, is_lines_own: depth == 0, threads };
                match copies.get_mut(&frames[depth..]) {
                    Some(best) if witness.is_better_than(*best) => *best = witness,
                    Some(_) => {}
                    None => _ = copies.insert(frames[depth..].to_vec(), witness),
                }
            }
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

/// A wave may get there with no lane active, which would make a kernel's closing brace seem never reached.
fn is_epilogue(inst: &Inst) -> bool {
    matches!(inst.op, Op::s_endpgm | Op::s_nop | Op::s_sendmsg)
}

fn acts_for_each_lane(inst: &Inst) -> bool {
    use InstClass::{ReadFirstLane, ReadLane, WriteLane};
    !inst.is_scalar() && !matches!(InstClass::of(inst.op, inst.encoding), Some(ReadLane | ReadFirstLane | WriteLane))
}
