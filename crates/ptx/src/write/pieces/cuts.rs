//! Where one piece ends and the next begins.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::LazyLock;

use super::listing::{BasicBlock, Listing, Register};

/// What a basic block adds to the assembler's work, beside its instructions, counted in instructions.
const WORK_OF_BLOCK: usize = 4;
/// What a call adds where the kernel is one function. Code built with `-O0` has hundreds, and a tuned kernel has none.
const WORK_OF_CALL: usize = 16;
/// A piece is as short as it may be, unless a later cut saves a loop or enough registers.
const WORK_FOR_REGISTER: usize = 16;
/// These are multiples of [`LEAST_WORK`]. The assembler takes about three seconds over the longest whole kernel.
const LONGEST_PIECE: usize = 4;
const LONGEST_WHOLE: usize = 8;

/// Of a piece. Tests set the variable, so that short kernels are cut too. A wrong number there panics.
static LEAST_WORK: LazyLock<usize> = LazyLock::new(|| {
    const VARIABLE: &str = "ROSEHIP_PIECE_LENGTH";
    let Ok(text) = std::env::var(VARIABLE) else { return 2500 };
    text.parse::<NonZeroU32>().unwrap_or_else(|_| panic!("{VARIABLE} is {text:?}, which is no length")).get() as usize
});

fn work(block: &BasicBlock<'_>) -> usize {
    block.lines.len() + WORK_OF_BLOCK
}

pub fn is_long(listing: &Listing<'_>) -> bool {
    let calls = listing.blocks.iter().flat_map(|block| &block.lines).filter(|line| line.starts_with("\tcall")).count();
    listing.blocks.iter().map(work).sum::<usize>() + WORK_OF_CALL * calls > LONGEST_WHOLE * *LEAST_WORK
}

/// The blocks of each piece. `live` has the registers that are live at the start of each block.
pub fn pieces(listing: &Listing<'_>, live: &[Vec<Register>]) -> Vec<Range<usize>> {
    let work_before: Vec<usize> =
        listing.blocks.iter().scan(0, |sum, block| Some(std::mem::replace(sum, *sum + work(block)))).collect();
    // For a cut before each block: the loops that it parts, and the registers that it sends through memory.
    let mut costs = vec![(0, 0); listing.blocks.len()];
    for (block, live) in live.iter().enumerate() {
        let sources = || listing.predecessors(block).iter().copied().chain([block]);
        let (first, last) = (sources().fold(block, usize::min), sources().fold(block, usize::max));
        // What comes from farther off, as from a dispatcher, is cut in any case.
        if work_before[block] - work_before[first] < LONGEST_PIECE * *LEAST_WORK {
            costs[first + 1..=last].iter_mut().for_each(|(_, registers)| *registers += live.len() + 1);
        }
        costs[block + 1..=last].iter_mut().for_each(|(loops, _)| *loops += 1);
    }
    let (mut pieces, mut start, count) = (Vec::new(), 0, listing.blocks.len());
    while start < count {
        let ends = (start + 1..=count).scan(0, |size, end| {
            let had_room = *size < LONGEST_PIECE * *LEAST_WORK;
            *size += work(&listing.blocks[end - 1]);
            had_room.then_some((end, *size))
        });
        let cost = |&(end, size): &(usize, usize)| {
            let (loops, registers) = costs.get(end).copied().unwrap_or_default();
            (loops, size + WORK_FOR_REGISTER * registers)
        };
        let end = ends.filter(|&(_, size)| size >= *LEAST_WORK).min_by_key(cost).map_or(count, |(end, _)| end);
        pieces.push(start..end);
        start = end;
    }
    pieces
}
