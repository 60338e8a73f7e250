//! The control flow and the data flow of PTX that the writer has made.
//!
//! They are read from its text, since the writer adds branches and registers of which the IR knows nothing.

use std::ops::Range;

use ir::Width;
use rustc_hash::{FxHashMap, FxHashSet};

/// As in [`crate::write::PtxOperand::Register`].
pub type Register = (Width, u32);

/// Instructions that are entered only at the first, and of which only the last may branch.
#[derive(Default)]
pub struct BasicBlock<'a> {
    pub label: Option<&'a str>,
    pub lines: Vec<&'a str>,
    pub successors: Vec<usize>,
    pub falls_through: bool,
    /// Those whose earlier values it may read or keep.
    pub reads: FxHashSet<Register>,
    pub writes: FxHashSet<Register>,
}

pub struct Listing<'a> {
    pub blocks: Vec<BasicBlock<'a>>,
    predecessors: Vec<Vec<usize>>,
}

fn registers_in(text: &str) -> impl Iterator<Item = Register> {
    text.split('%').skip(1).filter_map(|name| {
        let (letter, rest) = name.split_at_checked(1)?;
        let (_, width) =
            [("p", Width::Bool), ("r", Width::W32), ("d", Width::W64)].into_iter().find(|it| it.0 == letter)?;
        Some((width, rest[..rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()?))
    })
}

/// Of a line. The operands are the results and then the sources.
struct Parts<'a> {
    guard: &'a str,
    instruction: &'a str,
    operands: &'a str,
    results: &'a str,
    sources: &'a str,
}

impl<'a> Parts<'a> {
    fn of(line: &'a str) -> Self {
        let text = line.trim().trim_end_matches(';');
        let (guard, text) = text.split_once(' ').filter(|_| text.starts_with('@')).unwrap_or(("", text));
        let (instruction, operands) = text.split_once(' ').unwrap_or((text, ""));
        // A result is a register or a list of them, and comes first.
        let end = match operands.chars().next() {
            Some('{') => operands.find('}'),
            Some('%') => operands.find(','),
            _ => None,
        };
        let (results, sources) = operands.split_at(end.unwrap_or(0));
        Self { guard, instruction, operands, results, sources }
    }
}

pub fn written_by(line: &str) -> impl Iterator<Item = Register> {
    registers_in(Parts::of(line).results)
}

impl<'a> BasicBlock<'a> {
    /// Returns whether the line ends the block, and then the label to which it may branch.
    fn add(&mut self, line: &'a str) -> Option<Option<&'a str>> {
        self.lines.push(line);
        let Parts { guard, instruction, operands, results, sources } = Parts::of(line);
        let kept = if guard.is_empty() { "" } else { results };
        let read = [guard, sources, kept].into_iter().flat_map(registers_in);
        self.reads.extend(read.filter(|register| !self.writes.contains(register)));
        self.writes.extend(registers_in(results));

        let is_branch = matches!(instruction, "bra" | "bra.uni");
        let ends = is_branch || instruction == "exit";
        self.falls_through = !ends || !guard.is_empty();
        ends.then(|| is_branch.then_some(operands))
    }
}

impl<'a> Listing<'a> {
    pub fn of(body: &'a str) -> Self {
        let (mut blocks, mut branches, mut has_ended) = (Vec::<BasicBlock>::new(), Vec::new(), true);
        for line in body.lines() {
            let label = line.strip_suffix(':').filter(|_| !line.starts_with('\t'));
            if std::mem::take(&mut has_ended) || label.is_some() {
                blocks.push(BasicBlock { label, falls_through: true, ..BasicBlock::default() });
            }
            let last = blocks.len() - 1;
            if let Some(target) = label.is_none().then(|| blocks[last].add(line)).flatten() {
                branches.extend(target.map(|target| (last, target)));
                has_ended = true;
            }
        }
        let labels: FxHashMap<&str, usize> =
            blocks.iter().zip(0..).filter_map(|(it, at)| Some((it.label?, at))).collect();
        let onward = (1..blocks.len()).filter(|&next| blocks[next - 1].falls_through).map(|next| (next - 1, next));
        let edges: Vec<_> = onward.chain(branches.into_iter().map(|(from, label)| (from, labels[label]))).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, to) in edges {
            blocks[from].successors.push(to);
            predecessors[to].push(from);
        }
        Self { blocks, predecessors }
    }

    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// The registers that are live at the start of each block of `range`, in order, on the paths that stay within it.
    /// `needed_at` gives those that count as read on the way to a block outside.
    pub fn liveness(&self, range: Range<usize>, needed_at: impl Fn(usize) -> Vec<Register>) -> Vec<Vec<Register>> {
        let mut readers = Vec::new();
        for index in range.clone() {
            let block = &self.blocks[index];
            let outside = block.successors.iter().filter(|next| !range.contains(next));
            let passed = outside.flat_map(|&next| needed_at(next)).filter(|it| !block.writes.contains(it));
            readers.extend(block.reads.iter().copied().chain(passed).map(|register| (register, index)));
        }
        readers.sort_unstable();
        let (mut live, mut pending) = (vec![Vec::new(); range.len()], Vec::new());
        for (register, reader) in readers {
            pending.push(reader);
            while let Some(index) = pending.pop() {
                let known = &mut live[index - range.start];
                if known.last() != Some(&register) {
                    known.push(register);
                    let passes_on =
                        |from: &&usize| range.contains(from) && !self.blocks[**from].writes.contains(&register);
                    pending.extend(self.predecessors[index].iter().filter(passes_on));
                }
            }
        }
        live
    }
}
