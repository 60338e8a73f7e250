//! What only the text of a function tells, since compilers leave it out of the debug information.

use std::path::Path;

use symbols::debug_info::{Declared, ScopeId, TypeKind};
use symbols::source;

use super::tokens::{self, Token};
use crate::LoadedCode;

/// The lines of a function's file, up to the last of its own that has code.
fn lines(code: &LoadedCode, function: ScopeId) -> Option<Vec<String>> {
    let (_, statements) = code.statements(code.info().scope(function).ranges[0].start);
    let steps = || statements.iter().flat_map(|it| &it.path).filter(|step| step.function == function);
    let (path, last) = (Path::new(&*steps().next()?.source.file), steps().map(|step| step.source.line).max()?);
    let lines = source::raw_lines(path)?.take(last as usize);
    Some(lines.map(|line| String::from_utf8_lossy(&line).split("//").next().unwrap_or_default().to_owned()).collect())
}

/// The type's name in the last `extern __shared__ TYPE name[]` before the function ends.
pub fn dynamic_shared_type(code: &LoadedCode, function: ScopeId, name: &str) -> Option<String> {
    let declared = |statement: &str| {
        let before =
            statement.trim_end().strip_suffix(']')?.trim_end().strip_suffix('[')?.trim_end().strip_suffix(name)?;
        let words: Vec<_> = before.rsplit('{').next()?.split_whitespace().collect();
        let is_type = |word: &&str| !["extern", "__shared__"].contains(word) && !word.contains('(');
        let is_it = before.ends_with([' ', '\t', '*']) && words.contains(&"extern") && words.contains(&"__shared__");
        is_it.then(|| words.iter().copied().filter(is_type).collect::<Vec<_>>().join(" "))
    };
    lines(code, function)?.iter().flat_map(|line| line.split(';')).rev().find_map(declared)
}

/// What a mention of a variable does to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// It is a whole argument or initialiser, say, so a reference may be bound to it.
    Doubtful,
    Write,
}

/// The mentions of a variable after its declaration, each with its line. `None` if the source cannot be read, or does not
/// have the declaration where it should be.
pub fn uses(code: &LoadedCode, function: ScopeId, variable: &Declared) -> Option<Vec<(u32, Use)>> {
    const READING: [&str; 17] =
        ["+", "-", "*", "/", "%", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "|", "^"];
    const WRITING: [&str; 13] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];
    let (lines, is_pointer) = (lines(code, function)?, matches!(variable.ty.kind, TypeKind::Pointer(..)));
    let mut words = Vec::new();
    for (number, line) in (1..).zip(&lines).skip(variable.line.checked_sub(1)? as usize) {
        let mut rest = line.trim_start();
        while let Some(letter) = rest.chars().next() {
            let (token, length) = tokens::first(rest).unwrap_or((Token::Sign(";"), letter.len_utf8()));
            words.push((number, token));
            rest = rest[length..].trim_start();
        }
    }
    let sign = |at: usize| if let Some((_, Token::Sign(sign))) = words.get(at) { *sign } else { "" };
    // A member or an element is a part of the variable, unless that is a pointer.
    let end_of_part = |mut at: usize| {
        let mut open = 0;
        while at < words.len() && !is_pointer && (open > 0 || [".", "["].contains(&sign(at))) {
            open += i32::from(sign(at) == "[") - i32::from(sign(at) == "]");
            at += 1 + usize::from(open == 0 && sign(at) == ".");
        }
        at
    };
    let use_at = |at: usize| match (sign(at.wrapping_sub(1)), sign(end_of_part(at + 1))) {
        (_, "[" | "->") => Use::Read,
        ("*", after) if is_pointer && !["++", "--"].contains(&after) => Use::Read,
        (before, after) if ["++", "--"].contains(&before) || WRITING.contains(&after) => Use::Write,
        (before, after) if before != "&" && (READING.contains(&after) || after == "]" || after == "?") => Use::Read,
        (before, ")" | ";" | "," | ":") if READING.contains(&before) => Use::Read,
        _ => Use::Doubtful,
    };
    let is_mention =
        |&at: &usize| words[at].1 == Token::Name(&variable.name) && ![".", "->"].contains(&sign(at.wrapping_sub(1)));
    let mut mentions = (0..words.len()).filter(is_mention);
    mentions.next().filter(|&declaration| words[declaration].0 == variable.line)?;
    Some(mentions.map(|at| (words[at].0, use_at(at))).collect())
}
