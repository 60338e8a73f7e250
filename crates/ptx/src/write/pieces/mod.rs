//! A long kernel is cut into functions. The assembler's time grows much faster than a function's length, and it works on
//! several functions at once.
//!
//! A piece is told at which block to start, and returns the block that comes next. Registers that are live there pass
//! through a frame in local memory. The kernel itself only calls the pieces.

mod cuts;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Formatter};
use std::ops::Range;

use ir::Width;
use rustc_hash::{FxHashMap, FxHashSet};

use self::listing::{Listing, Register, written_by};
use super::{PtxOperand, operand};

/// A register that is live at more of a piece's ways in and out is stored wherever that piece writes it, and not on the way out.
const MOST_CROSSINGS: usize = 8;

/// Whether the body is better written again for [`Pieces`].
pub fn is_long(body: &str) -> bool {
    cuts::is_long(&Listing::of(body))
}

pub struct Pieces<'a> {
    listing: Listing<'a>,
    ranges: Vec<Range<usize>>,
    /// The blocks at which a piece can start, each with the registers that are live there.
    entries: BTreeMap<usize, Vec<Register>>,
    /// For each piece, the registers that it stores as it writes them.
    written_through: Vec<FxHashSet<Register>>,
    /// Of registers in the frame.
    offsets: FxHashMap<Register, usize>,
    pub frame_bytes: usize,
}

fn operand_of((width, number): Register) -> PtxOperand {
    PtxOperand::Register(width, number)
}

impl<'a> Pieces<'a> {
    /// In `body`, `arguments` and `header` are registers with generic addresses, and `scratch` is one with a local address.
    pub fn of(body: &'a str) -> Self {
        let listing = Listing::of(body);
        let mut live = listing.liveness(0..listing.blocks.len(), |_| Vec::new());
        let ranges = cuts::pieces(&listing, &live);
        let starts: BTreeSet<usize> = ranges.iter().flat_map(|range| exits(&listing, range)).chain([0]).collect();
        let entries = starts.into_iter().map(|block| (block, std::mem::take(&mut live[block]))).collect();
        let mut this = Self {
            listing,
            ranges,
            entries,
            written_through: Vec::new(),
            offsets: FxHashMap::default(),
            frame_bytes: 0,
        };
        this.written_through = this.ranges.iter().map(|range| this.often_crossing(range)).collect();
        [&[Width::W64][..], &[Width::W32, Width::Bool]].into_iter().for_each(|widths| this.lay_out(widths));
        this
    }

    fn written_in(&self, range: &Range<usize>) -> FxHashSet<Register> {
        self.listing.blocks[range.clone()].iter().flat_map(|block| &block.writes).copied().collect()
    }

    fn often_crossing(&self, range: &Range<usize>) -> FxHashSet<Register> {
        let outward = exits(&self.listing, range).into_iter().map(|exit| &self.entries[&exit]);
        let mut crossings = FxHashMap::<Register, usize>::default();
        for &register in self.entries.range(range.clone()).map(|(_, live)| live).chain(outward).flatten() {
            *crossings.entry(register).or_default() += 1;
        }
        let mut registers = self.written_in(range);
        registers.retain(|register| crossings.get(register) > Some(&MOST_CROSSINGS));
        registers
    }

    /// Two registers share a slot only if no entry has both live. Such a slot is stored only on the way to an entry where
    /// its register is live, which overwrites nothing that is still needed. One that is written through shares with none.
    fn lay_out(&mut self, widths: &[Width]) {
        let mut places = BTreeMap::<Register, Vec<usize>>::new();
        for (entry, live) in self.entries.values().enumerate() {
            for &register in live.iter().filter(|(width, _)| widths.contains(width)) {
                places.entry(register).or_default().push(entry);
            }
        }
        let (bytes, mut slots) = (widths[0].bits() as usize / 8, Vec::<Vec<bool>>::new());
        for (register, mut entries) in places {
            if self.written_through.iter().any(|registers| registers.contains(&register)) {
                entries = (0..self.entries.len()).collect();
            }
            let free = slots.iter().position(|is_taken| entries.iter().all(|&entry| !is_taken[entry]));
            let slot = free.unwrap_or(slots.len());
            slots.resize_with(slots.len().max(slot + 1), || vec![false; self.entries.len()]);
            entries.into_iter().for_each(|entry| slots[slot][entry] = true);
            self.offsets.insert(register, self.frame_bytes + slot * bytes);
        }
        self.frame_bytes += slots.len() * bytes;
    }

    /// `preamble` declares and sets the registers that have names.
    pub fn define(&self, f: &mut Formatter<'_>, preamble: &str) -> fmt::Result {
        for (number, range) in self.ranges.iter().enumerate() {
            write!(f, ".func (.reg .b32 %next) piece{number}(.reg .b32 %first, .reg .b32 %frame, ")?;
            writeln!(f, ".reg .b32 scratch, .reg .b64 arguments, .reg .b64 header)\n{{")?;
            self.declare_registers(f, range)?;
            writeln!(f, "\t.reg .pred %is_first;\n\t.reg .b32 %truth;\n{preamble}")?;
            self.body(f, range, &self.written_through[number])?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }

    fn declare_registers(&self, f: &mut Formatter<'_>, range: &Range<usize>) -> fmt::Result {
        let blocks = &self.listing.blocks[range.clone()];
        for width in [Width::Bool, Width::W32, Width::W64] {
            let used = blocks.iter().flat_map(|block| block.reads.iter().chain(&block.writes));
            let numbers: BTreeSet<u32> = used.filter(|it| it.0 == width).map(|it| it.1).collect();
            for registers in Vec::from_iter(numbers.into_iter().map(|number| operand_of((width, number)))).chunks(16) {
                writeln!(f, "\t.reg .{} {};", operand::bits(width), operand::list(registers))?;
            }
        }
        Ok(())
    }

    fn body(&self, f: &mut Formatter<'_>, range: &Range<usize>, written_through: &FxHashSet<Register>) -> fmt::Result {
        let blocks = &self.listing.blocks;
        let written = &self.written_in(range) - written_through;
        // The frame still has all others.
        let stored_at = |exit| Vec::from_iter(self.entries[&exit].iter().copied().filter(|it| written.contains(it)));
        let live = self.listing.liveness(range.clone(), stored_at);
        let label = |block: usize| blocks[block].label.map_or_else(|| format!("s{block}"), str::to_owned);

        let entries = || self.entries.range(range.clone()).map(|(&entry, _)| entry);
        for entry in entries().skip(1) {
            writeln!(f, "\tsetp.eq.u32 %is_first, %first, {entry};\n\t@%is_first bra entry{entry};")?;
        }
        for entry in entries() {
            writeln!(f, "entry{entry}:")?;
            live[entry - range.start].iter().try_for_each(|&register| self.load(f, register))?;
            writeln!(f, "\tbra {};", label(entry))?;
        }
        for block in range.clone() {
            writeln!(f, "{}:", label(block))?;
            for line in &blocks[block].lines {
                writeln!(f, "{line}")?;
                written_by(line).filter(|it| written_through.contains(it)).try_for_each(|it| self.store(f, it))?;
            }
        }
        if blocks[range.end - 1].falls_through {
            writeln!(f, "\tbra {};", label(range.end))?;
        }
        for exit in exits(&self.listing, range) {
            writeln!(f, "{}:", label(exit))?;
            stored_at(exit).into_iter().try_for_each(|register| self.store(f, register))?;
            writeln!(f, "\tmov.u32 %next, {exit};\n\tret;")?;
        }
        Ok(())
    }

    fn load(&self, f: &mut Formatter<'_>, register: Register) -> fmt::Result {
        let (name, offset) = (operand_of(register), self.offsets[&register]);
        match register.0 {
            Width::Bool => writeln!(f, "\tld.local.b32 %truth, [%frame+{offset}];\n\tsetp.ne.u32 {name}, %truth, 0;"),
            width => writeln!(f, "\tld.local.b{} {name}, [%frame+{offset}];", width.bits()),
        }
    }

    fn store(&self, f: &mut Formatter<'_>, register: Register) -> fmt::Result {
        let (name, offset) = (operand_of(register), self.offsets[&register]);
        match register.0 {
            Width::Bool => writeln!(f, "\tselp.b32 %truth, 1, 0, {name};\n\tst.local.b32 [%frame+{offset}], %truth;"),
            width => writeln!(f, "\tst.local.b{} [%frame+{offset}], {name};", width.bits()),
        }
    }

    /// The body of the kernel, which has set `%scratch`, `%arguments` and `%header`.
    ///
    /// The calls come in the order of the code, so threads that have parted join up again before a piece that all need.
    pub fn call(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\t.local .align 8 .b8 frame[{}];", self.frame_bytes.max(8))?;
        writeln!(
            f,
            "\t.reg .pred %is_due;\n\t.reg .b32 %next, %frame;\n\tmov.u32 %frame, frame;\n\tmov.u32 %next, 0;"
        )?;
        for (number, range) in self.ranges.iter().enumerate() {
            writeln!(f, "turn{number}:\n\tsetp.lt.u32 %is_due, %next, {};", range.end)?;
            writeln!(f, "\t@%is_due call (%next), piece{number}, (%next, %frame, %scratch, %arguments, %header);")?;
            if let Some(earliest) = exits(&self.listing, range).first().filter(|&&exit| exit < range.start) {
                writeln!(f, "\tsetp.lt.u32 %is_due, %next, {};", range.start)?;
                writeln!(f, "\t@%is_due bra turn{};", self.ranges.partition_point(|it| it.end <= *earliest))?;
            }
        }
        writeln!(f, "\texit;")
    }
}

/// The blocks outside a piece to which it may go on.
fn exits(listing: &Listing<'_>, range: &Range<usize>) -> BTreeSet<usize> {
    let successors = listing.blocks[range.clone()].iter().flat_map(|block| &block.successors);
    successors.copied().filter(|next| !range.contains(next)).collect()
}
