//! From what a user calls a place to the addresses there.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use symbols::debug_info::{ScopeId, SourceLine};

use crate::{LoadedCode, Statement};

pub enum Sought<'a> {
    /// The file is named by the end of its path. Without one, the line is in a file that was compiled.
    Line(Option<&'a str>, u32),
    /// Its namespaces, template arguments and parameters may be left out.
    Function(&'a str),
    Address(u64),
}

#[derive(Clone)]
pub struct Position {
    pub pc: u64,
    /// How many of the function and its inlined calls there have been entered.
    pub depth: usize,
    pub source: Option<SourceLine>,
}

impl Position {
    fn of(statement: &Statement, depth: usize) -> Self {
        Self { pc: statement.pc, depth, source: Some(statement.path[depth - 1].source.clone()) }
    }
}

impl LoadedCode {
    pub fn locate(&self, sought: &Sought<'_>) -> Vec<Position> {
        let mut found = match *sought {
            Sought::Line(..) if !self.has_lines => Vec::new(),
            Sought::Line(file, line) => self.locate_line(file, line),
            Sought::Function(name) => self.locate_function(name),
            Sought::Address(pc) => {
                let mut around = self.instructions(self.function_around(pc).unwrap_or_default());
                around.any(|(address, _)| address == pc).then(|| self.position(pc)).into_iter().collect()
            }
        };
        found.sort_by_key(|position| position.pc);
        found.dedup_by_key(|position| position.pc);
        found
    }

    /// The line on which the first kernel in the programmer's own source starts.
    pub fn first_kernel(&self) -> Option<SourceLine> {
        let start = |kernel: &codeobj::Kernel| {
            let step = self.path(kernel.entry_address()).into_iter().next().filter(crate::Step::is_own)?;
            let first = Some(self.info().first_line(step.function)).filter(|&line| line > 0);
            Some(SourceLine { line: first.unwrap_or(step.source.line), ..step.source })
        };
        self.has_lines.then(|| self.kernels().iter().find_map(start))?
    }

    fn position(&self, pc: u64) -> Position {
        let mut path = self.path(pc);
        Position { pc, depth: path.len(), source: path.pop().map(|step| step.source) }
    }

    /// A line without code stands for the next one in its function.
    fn locate_line(&self, file: Option<&str>, line: u32) -> Vec<Position> {
        let info = self.info();
        let is_file = |path: &str| match file {
            Some(file) => Path::new(path).ends_with(file) || is_same_file(path, file),
            None => info.sources.iter().any(|source| **source == *path),
        };
        let (mut verdicts, mut found) = (HashMap::new(), Vec::new());
        for function in info.functions() {
            let (_, statements) = self.statements(info.scope(function).ranges[0].start);
            let is_optimised = info.is_optimised(function);
            let mut by_call = HashMap::<ScopeId, Vec<(&Statement, usize)>>::new();
            for (statement, (depth, step)) in
                statements.iter().flat_map(|it| (1..).zip(&it.path).map(move |step| (it, step)))
            {
                let file = &step.source.file;
                if step.source.line >= line && *verdicts.entry(file.clone()).or_insert_with(|| is_file(file)) {
                    by_call.entry(step.function).or_default().push((statement, depth));
                }
            }
            // Line tables alone do not say where a function starts.
            let has_begun = |call: ScopeId| match info.first_line(call) {
                0 => {
                    let steps = statements
                        .iter()
                        .flat_map(|it| it.path.clone())
                        .chain(self.path(info.scope(call).ranges[0].start));
                    steps.into_iter().any(|step| step.function == call && step.source.line <= line)
                }
                first => first <= line,
            };
            for (_, all) in by_call.into_iter().filter(|(call, _)| has_begun(*call)) {
                let line_of = |&(statement, depth): &(&Statement, usize)| statement.path[depth - 1].source.line;
                // An optimiser scatters a line, and may move its first parts far ahead of the lines before it.
                let weight = |it: &Statement| it.core.filter(|_| is_optimised).map(|core| core.has_effect);
                let rank = |it: &&(&Statement, usize)| (line_of(it), Reverse(weight(it.0)), !it.0.starts_line);
                let &(first, depth) = all.iter().min_by_key(rank).expect("no list is empty");
                let is_copy = |it: &Statement| weight(it).is_some() && it.core == first.core && it.path == first.path;
                let copies = statements.iter().filter(|it| is_copy(it));
                found.extend(copies.chain([first]).map(|statement| Position::of(statement, depth)));
            }
        }
        let line_of = |position: &Position| position.source.as_ref().map(|source| source.line);
        let nearest = found.iter().filter_map(line_of).min();
        found.retain(|position| line_of(position) == nearest);
        found
    }

    fn locate_function(&self, name: &str) -> Vec<Position> {
        let is_it = |mangled: &str| symbols::is_named(mangled, name);
        let own = self.symbols().functions().iter().filter(|(_, mangled)| is_it(mangled));
        let start = |(code, _): &(std::ops::Range<u64>, String)| {
            self.statements(code.start)
                .1
                .first()
                .map_or_else(|| self.position(code.start), |first| Position::of(first, 1))
        };
        let (mut found, info): (Vec<_>, _) = (own.map(start).collect(), self.info());
        for call in info.functions().flat_map(|function| info.inlined_calls(function)) {
            if info.linkage_name(call).is_some_and(|mangled| is_it(&mangled)) {
                let start = info.scope(call).ranges[0].start;
                let depth_in = |path: &[crate::Step]| Some(path.iter().position(|step| step.function == call)? + 1);
                let first = self.statements(start).1.iter().find_map(|it| Some(Position::of(it, depth_in(&it.path)?)));
                found.push(first.unwrap_or_else(|| Position { depth: usize::MAX, ..self.position(start) }));
            }
        }
        found
    }
}

/// An editor may know a file by another path than the compiler did.
fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(Path::new);
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
