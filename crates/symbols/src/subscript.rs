//! Which array a line of source indexes at a given column.
//!
//! Machine code does not say which variable an address was meant for, but clang gives a load the column of its array or
//! member, a store that of its operator, and an inlined atomic function that of its call.

use report::Frame;

use crate::source;

/// The place in the programmer's source that an access stands for.
pub struct Mention {
    /// As the linker names it.
    pub function: Option<String>,
    pub subscript: Option<Subscript>,
    /// Whether the source is known to be the one that was compiled.
    pub is_current: bool,
    line: Vec<u8>,
}

/// An expression such as `tile[y][x]` or `points[i].x`.
pub struct Subscript {
    pub name: String,
    /// How many pairs of brackets follow the name.
    pub depth: usize,
    /// Whether it is assigned to, or given to an atomic function, rather than read.
    pub is_target: bool,
}

impl Mention {
    /// `is_call` says that the access is in a function of HIP's that is called there.
    pub(crate) fn at(frame: Frame, column: u32, is_call: bool) -> Self {
        let text = frame.file.as_ref().zip(frame.line).and_then(|(file, line)| source::raw_line(file.as_ref(), line));
        let halves = text.as_ref().and_then(|text| text.split_at_checked(column as usize - 1));
        let subscript =
            halves.and_then(|(before, after)| if is_call { argument(after) } else { around(before, after) });
        let is_current = frame.file.is_some_and(|file| source::is_older_than_program(file.as_ref()));
        Self { function: frame.function, subscript, is_current, line: text.unwrap_or_default() }
    }

    /// Whether the line has a conditional operator, and this name.
    pub fn may_choose(&self, name: &str) -> bool {
        self.line.contains(&b'?') && self.line.split(|byte| !is_in_name(byte)).any(|word| word == name.as_bytes())
    }
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// Splits the name that `text` starts with from the rest.
fn name_of(text: &[u8]) -> (&[u8], &[u8]) {
    let (name, rest) = text.split_at(text.iter().take_while(|byte| is_in_name(byte)).count());
    (name, rest.trim_ascii_start())
}

/// The length of the brackets that `bytes` starts with, in whichever direction they are read.
fn bracketed<'a>(bytes: impl Iterator<Item = &'a u8>) -> Option<usize> {
    let mut depth = 0;
    let mut depths = bytes.map(|byte| {
        depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
        depth
    });
    depths.position(|depth| depth == 0).map(|last| last + 1)
}

fn subscript(name: &[u8], depth: usize, is_target: bool) -> Option<Subscript> {
    (depth > 0 && !name.is_empty()).then(|| Subscript { name: String::from_utf8_lossy(name).into(), depth, is_target })
}

/// Reads `name[...]` from the start of `text`.
fn starting(text: &[u8], is_target: bool) -> Option<Subscript> {
    let ((name, mut rest), mut depth) = (name_of(text), 0);
    while rest.starts_with(b"[") {
        (rest, depth) = (rest[bracketed(rest.iter())?..].trim_ascii_start(), depth + 1);
    }
    subscript(name, depth, is_target).filter(|_| !rest.starts_with(b"->"))
}

/// Reads `name[...]` and any members from the end of `text`.
fn ending(text: &[u8], is_target: bool) -> Option<Subscript> {
    let name_start = |text: &[u8]| text.len() - text.iter().rev().take_while(|byte| is_in_name(byte)).count();
    let (mut rest, mut depth) = (text.trim_ascii_end(), 0);
    while let Some(owner) = rest[..name_start(rest)].strip_suffix(b".") {
        rest = owner;
    }
    while rest.ends_with(b"]") {
        (rest, depth) = (rest[..rest.len() - bracketed(rest.iter().rev())?].trim_ascii_end(), depth + 1);
    }
    let (before, name) = rest.split_at(name_start(rest));
    subscript(name, depth, is_target).filter(|_| !qualifies(before) && !before.ends_with(b"*"))
}

/// Whether a name that follows `text` is a member of something else.
fn qualifies(text: &[u8]) -> bool {
    [&b"."[..], b"->", b"::"].iter().any(|operator| text.ends_with(operator))
}

fn around(before: &[u8], after: &[u8]) -> Option<Subscript> {
    let (name, rest) = name_of(after);
    match name {
        [] if after.starts_with(b"++") || after.starts_with(b"--") => {
            ending(before, true).or_else(|| starting(&after[2..], true))
        }
        [] if after.iter().take(3).any(|&byte| byte == b'=') => ending(before, true),
        _ if before.ends_with(b".") && !rest.starts_with(b"[") && !rest.starts_with(b"(") => ending(before, false),
        _ => starting(after, false).filter(|_| !qualifies(before)),
    }
}

/// Reads the first argument of `atomicAdd(&name[...], ...)` or `atomicAdd(name + ..., ...)`.
fn argument(call: &[u8]) -> Option<Subscript> {
    let (function, rest) = name_of(call);
    let first = rest.strip_prefix(b"(").filter(|_| function.starts_with(b"atomic"))?.trim_ascii_start();
    match (first.strip_prefix(b"&"), name_of(first)) {
        (Some(element), _) => starting(element.strip_prefix(b"(").unwrap_or(element), true),
        (None, (name, rest)) => subscript(name, usize::from(rest.starts_with(b"+")), true),
    }
}
