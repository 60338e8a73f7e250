//! Places in a program's code.

use std::fmt::{self, Display, Write};

use serde::{Deserialize, Serialize};

/// Where the headers of HIP, of the compiler and of the C++ library lie. A bug that shows there is their caller's.
const SYSTEM_FOLDERS: [&str; 4] = ["/include/hip/", "/include/c++/", "/lib/clang/", "/include/x86_64-linux-gnu/"];
/// Longer stacks lose their middle when printed.
const MOST_PRINTED: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Whether the compiler put this function's code into the next frame's.
    pub inlined: bool,
    /// The program or library, for host code.
    pub module: Option<String>,
    /// Within its ELF file, as a disassembler prints it.
    pub offset: u64,
    /// The text of the line.
    pub source: Option<String>,
}

pub fn is_own_source(file: &str) -> bool {
    !SYSTEM_FOLDERS.iter().any(|folder| file.contains(folder))
}

impl Frame {
    pub fn is_in_own_source(&self) -> bool {
        self.line.is_some() && self.file.as_deref().is_some_and(is_own_source)
    }

    /// The line, or else the offset.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.module) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (.., Some(module)) => format!("{module}+{:#x}", self.offset),
            _ => format!("offset {:#x}", self.offset),
        }
    }
}

/// The innermost frame first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack(pub Vec<Frame>);

impl Stack {
    /// The frame that the programmer should look at.
    pub fn culprit(&self) -> Option<&Frame> {
        self.0.iter().find(|frame| frame.is_in_own_source()).or(self.0.first())
    }
}

impl Display for Stack {
    /// A line for each frame, each after a line break. Recursion is folded.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs: Vec<_> = self.0.chunk_by(PartialEq::eq).collect();
        let left_out = MOST_PRINTED / 2..runs.len().saturating_sub(MOST_PRINTED / 2);
        for (index, run) in runs.into_iter().enumerate() {
            if left_out.contains(&index) {
                if index == left_out.start {
                    write!(out, "\n    ... {} more", left_out.len())?;
                }
                continue;
            }
            let frame = &run[0];
            let function = shortened(frame.function.as_deref().unwrap_or("??"));
            write!(out, "\n    {} at {}", Printable(&function), Printable(&frame.place()))?;
            if frame.inlined {
                write!(out, " (inlined)")?;
            }
            if run.len() > 1 {
                write!(out, " ({} times)", run.len())?;
            }
            if let (Some(line), Some(source)) = (frame.line, &frame.source) {
                write!(out, "\n      {line} | {}", Printable(source))?;
            }
        }
        Ok(())
    }
}

/// Templates and generated kernels have names of many lines.
pub(crate) fn shortened(name: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    name.char_indices().nth(MOST_CHARACTERS).map_or_else(|| name.to_owned(), |(end, _)| format!("{}...", &name[..end]))
}

/// The user's text, with the characters that a terminal or a reader of lines would act on spelled out.
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            if character.is_control() { character.escape_default().fmt(out) } else { out.write_char(character) }
        })
    }
}
