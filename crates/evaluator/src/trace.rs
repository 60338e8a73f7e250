//! `--trace-source`: each line that one thread runs, with the variables that it changes.

use std::ops::Range;

use device::{ObservedAccess, Operation, Segment};
use report::Printable;
use symbols::debug_info::{DebugInfo, Type, TypeKind};

use crate::expression::named_members;
use crate::{Frame, Scope, Sight, Step, Term, Thread, flat_address, segment_of};

/// A line that is a whole loop may change any number.
const MOST_CHANGES: usize = 16;
/// A store is looked for among the variables of so many frames.
const MOST_FRAMES: usize = 8;

#[derive(Default)]
pub struct SourceTrace {
    /// The depth of calls and the path of the line that was printed last.
    line: (usize, Vec<Step>),
    /// Each name once, with its last value.
    changes: Vec<(String, String)>,
    has_more_changes: bool,
    /// The variables of optimised code that are not in memory, as they were last seen.
    in_registers: Vec<(String, String)>,
    /// The flat addresses that the current instruction writes.
    stores: Vec<Range<u64>>,
    /// The text that has not been taken.
    output: String,
}

impl SourceTrace {
    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output)
    }

    /// Comes before each instruction for which the thread is active.
    pub fn before(&mut self, thread: &Thread<'_>) {
        let code = &thread.launch.kernel.code;
        let pc = thread.wave.pc - code.base;
        let (_, statements) = code.statements(pc);
        let statement = statements.binary_search_by_key(&pc, |it| it.pc).ok().map(|index| &statements[index]);
        if let Some(statement) = statement.filter(|statement| statement.is_own) {
            let frames = thread.frames(Sight::default());
            if !self.line.1.is_empty() {
                self.compare_registers(&frames[0], thread);
            }
            self.enter(statement.path.clone(), thread.wave.callers.len(), &frames[0], thread);
        }
    }

    fn enter(&mut self, path: Vec<Step>, depth: usize, frame: &Frame, thread: &Thread<'_>) {
        let (old_depth, old_path) = std::mem::replace(&mut self.line, (depth, path.clone()));
        let Some(step) = path.last().filter(|_| (old_depth, &old_path) != (depth, &path)) else { return };
        self.end_line();
        if depth > old_depth || depth == old_depth && !old_path.iter().any(|old| old.function == step.function) {
            let arguments = Scope::of(thread, Some(frame)).variables(true).into_iter();
            let arguments: Vec<_> = arguments.map(|(name, term)| format!("{name}={}", term.brief(thread))).collect();
            self.output += &format!("{} ({})\n", Printable(&frame.function), arguments.join(", "));
        }
        let (file, line) = (&*step.source.file, step.source.line);
        let text = symbols::source::line(file.as_ref(), line).unwrap_or_default();
        self.output +=
            &format!("{}:{line}: {}\n", Printable(file.rsplit('/').next().unwrap_or(file)), Printable(&text));
    }

    /// Prints what the current line has changed.
    pub fn end_line(&mut self) {
        for (name, value) in self.changes.drain(..) {
            self.output += &format!("    {} = {}\n", Printable(&name), Printable(&value));
        }
        if std::mem::take(&mut self.has_more_changes) {
            self.output += "    ...\n";
        }
    }

    fn note(&mut self, name: String, value: String) {
        match self.changes.iter().position(|(known, _)| *known == name) {
            Some(index) => self.changes[index].1 = value,
            None if self.changes.len() < MOST_CHANGES => self.changes.push((name, value)),
            None => self.has_more_changes = true,
        }
    }

    fn compare_registers(&mut self, frame: &Frame, thread: &Thread<'_>) {
        let is_in_register =
            |term: &Term| term.value(thread).is_ok_and(|it| it.address().is_err() && it.bytes(thread).is_ok());
        for (name, term) in
            Scope::of(thread, Some(frame)).variables(false).into_iter().filter(|(_, it)| is_in_register(it))
        {
            let seen = (format!("{} {name}", frame.function), term.listed(thread));
            if !self.in_registers.contains(&seen) {
                self.in_registers.retain(|(known, _)| *known != seen.0);
                self.note(name, seen.1.clone());
                self.in_registers.push(seen);
            }
        }
    }

    pub fn access(&mut self, access: &ObservedAccess<'_>, lane: usize) {
        if access.operation != Operation::Load && access.lanes >> lane & 1 != 0 {
            let start = flat_address(access.segment, access.addresses[lane]);
            self.stores.push(start..start.saturating_add(access.bytes.into()));
        }
    }

    /// Comes after an instruction, with the wave's `pc` still at it. `allocation` gives the one that has an address.
    pub fn after(&mut self, thread: &Thread<'_>, allocation: &dyn Fn(u64) -> Option<Range<u64>>) {
        if self.stores.is_empty() {
            return;
        }
        let frames: Vec<_> = thread.frames(Sight::default()).into_iter().filter(Frame::is_own).collect();
        for store in std::mem::take(&mut self.stores) {
            let Some((name, term)) = name_of(&store, &frames, thread, allocation) else { continue };
            // The rest of a line runs after the calls in it.
            if frames[0].depth < self.line.0 {
                let mut path = thread.launch.kernel.code.path(frames[0].pc);
                path.truncate(frames[0].inline_depth);
                self.enter(path, frames[0].depth, &frames[0], thread);
            }
            self.note(name, term.listed(thread));
        }
    }
}

/// The names that a frame's line may mean, with their terms.
fn candidates(frame: &Frame, thread: &Thread<'_>) -> Vec<(String, Term)> {
    let scope = Scope::of(thread, Some(frame));
    // Only the text of the line leads to `extern __shared__` arrays.
    let line =
        frame.source.as_ref().and_then(|it| symbols::source::line((*it.file).as_ref(), it.line)).unwrap_or_default();
    let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let others =
        words.chain(scope.code.info().global_names()).filter_map(|it| Some((it.to_owned(), scope.parse(it).ok()?)));
    scope.variables(false).into_iter().chain(scope.variables(true)).chain(others).collect()
}

/// What the frames call the smallest thing that has all of a store: a part of a variable, or of what a pointer leads to.
fn name_of(
    store: &Range<u64>,
    frames: &[Frame],
    thread: &Thread<'_>,
    allocation: &dyn Fn(u64) -> Option<Range<u64>>,
) -> Option<(String, Term)> {
    let all: Vec<_> = frames.iter().take(MOST_FRAMES).flat_map(|frame| candidates(frame, thread)).collect();
    let variable = all.iter().find_map(|(name, term)| {
        let place = |it: Term| Some((name, it.value(thread).ok()?.address().ok()?, it.ty));
        let mut places = [term.clone(), term.clone().referent()].into_iter().filter_map(place);
        places.find(|(_, start, ty)| store.start.wrapping_sub(*start) < ty.bytes)
    });
    let pointed_to = || {
        let first = match segment_of(store.start) {
            (Segment::Global, _) => allocation(store.start)?.start,
            (Segment::Lds, offset) => store.start - offset,
            // What is no variable there is a spill or a temporary.
            (Segment::Scratch, _) => return None,
        };
        let pointers = all.iter().filter_map(|(name, term)| {
            let TypeKind::Pointer(target, _) = &term.ty.kind else { return None };
            let start = term.clone().integer(thread).ok().filter(|start| (first..=store.start).contains(start))?;
            Some((name, start, target.array(u64::MAX))).filter(|_| target.bytes > 0)
        });
        pointers.min_by_key(|(_, start, _)| store.start - start)
    };
    let (name, mut start, mut ty) = variable.or_else(pointed_to)?;
    let (mut name, info) = (name.clone(), thread.launch.kernel.code.info());
    while ty.bytes > store.end - store.start
        && let Some((suffix, part, offset)) = part_with(&ty, store.start - start..store.end - start, info)
    {
        (name, ty, start) = (name + &suffix, part, start + offset);
    }
    Some((name, Term::at(ty, start)))
}

/// The member or the elements of a type that have all of some bytes, with their offset.
fn part_with(ty: &Type, bytes: Range<u64>, info: &DebugInfo) -> Option<(String, Type, u64)> {
    match &ty.kind {
        TypeKind::Array(element, count) if element.bytes > 0 => {
            let (first, end) = (bytes.start / element.bytes, bytes.end.div_ceil(element.bytes));
            let (suffix, part) = match end - first {
                1 => (format!("[{first}]"), element.clone()),
                count => (format!("[{first}]@{count}"), element.array(count)),
            };
            Some((suffix, part, first * element.bytes)).filter(|(_, part, _)| part.bytes < ty.bytes || *count == 1)
        }
        _ => {
            let has_all = |it: &symbols::debug_info::Member| {
                it.bits.is_none() && it.offset <= bytes.start && bytes.end <= it.offset + it.ty.bytes
            };
            let member = named_members(ty, info).into_iter().find(has_all)?;
            Some((format!(".{}", member.name?), member.ty, member.offset))
        }
    }
}
