//! gdb's commands. Each leaves its text in the console's output, for the terminal or an editor to show.

mod breakpoints;
mod commands;
mod data;
mod listing;
mod running;
mod stack;
mod stops;

use std::fmt::Display;

use anyhow::{Result, bail};
use debug_protocol::{Answer, Motion, Request, ThreadId};
use report::Printable;

use self::commands::{COMMANDS, Command, INFO};
use super::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Done,
    /// The program is running, and [`Console::report`] wants to know what happens.
    Running,
    Quit,
}

pub struct Console {
    pub session: Session,
    /// What an empty line means.
    pub repetition: String,
    output: String,
    /// The motion under way, and how many more times it is to be made.
    motion: Option<(Motion, u32)>,
    /// What the user has last been shown: the thread, and the depth and the function of its frame.
    shown: (Option<ThreadId>, usize, String),
    listing: Option<listing::Listing>,
    dump: data::Dump,
}

impl Console {
    pub fn new(session: Session) -> Self {
        let (repetition, output, shown, dump) = Default::default();
        Self { session, repetition, output, motion: None, shown, listing: None, dump }
    }

    fn say(&mut self, line: impl Display) {
        self.output += &format!("{line}\n");
    }

    pub fn take_output(&mut self) -> String {
        printable(&std::mem::take(&mut self.output))
    }

    pub fn knows(line: &str) -> bool {
        find(COMMANDS, first_word(line.trim()).0, "").is_ok()
    }

    pub fn execute(&mut self, line: &str) -> Result<Flow> {
        let (line, (word, rest)) = (line.trim(), first_word(line.trim()));
        if line.is_empty() || line.starts_with('#') {
            return Ok(Flow::Done);
        }
        let command = find(COMMANDS, if word.is_empty() { line } else { word }, "")?;
        self.repetition = command.repetition.of(command.name, line).to_owned();
        (command.run)(self, rest)
    }

    /// Gives where the last word of a line starts, and what it may become.
    pub fn completions(&mut self, line: &str) -> (usize, Vec<String>) {
        let start = line
            .trim_end_matches(|it: char| {
                it.is_alphanumeric() || it == '_' || it == '-' && !line.trim_start().contains(' ')
            })
            .len();
        let names = |table: &[Command]| table.iter().map(|command| command.name.to_owned()).collect();
        let mut all: Vec<String> = match find(COMMANDS, first_word(line.trim_start()).0, "").map(|command| command.name)
        {
            _ if line[..start].trim().is_empty() => names(COMMANDS),
            Ok("help") => names(COMMANDS),
            Ok("info") => names(INFO),
            Ok("break" | "tbreak" | "list" | "disassemble") if !line.contains(" if ") => {
                self.session.survey(None, None).map(|survey| survey.functions).unwrap_or_default()
            }
            _ if let Ok(Answer::Names(names)) = self.session.ask(Request::Names) => names,
            _ => Vec::new(),
        };
        all.retain(|name| name.starts_with(&line[start..]));
        all.sort();
        all.dedup();
        (start, all)
    }
}

/// A command's name, and what follows it.
fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) =
        line.split_at(line.find(|it: char| !it.is_ascii_alphabetic() && it != '-').unwrap_or(line.len()));
    (word, rest.trim_start())
}

/// By its name, an alias, or the start of no other's name. `kind` is the command that the table belongs to, with a space.
fn find(table: &'static [Command], word: &str, kind: &str) -> Result<&'static Command> {
    let word = &word.to_ascii_lowercase();
    if let Some(exact) = table.iter().find(|command| command.name == word || command.aliases.contains(&word.as_str())) {
        return Ok(exact);
    }
    match Vec::from_iter(table.iter().filter(|command| !word.is_empty() && command.name.starts_with(word)))[..] {
        [only] => Ok(only),
        [] => bail!("Undefined {kind}command: \"{word}\".  Try \"{}\".", format!("help {kind}").trim_end()),
        ref several => bail!(
            "Ambiguous {kind}command \"{word}\": {}.",
            Vec::from_iter(several.iter().map(|it| it.name)).join(", ")
        ),
    }
}

/// Names and source lines come from the program, and must not act on a terminal.
pub fn printable(text: &str) -> String {
    let piece = |piece: &str| {
        let body = piece.trim_end_matches(['\n', '\t']);
        format!("{}{}", Printable(body), &piece[body.len()..])
    };
    text.split_inclusive(['\n', '\t']).map(piece).collect()
}

/// A count that may be left out.
fn count(text: &str) -> Result<u32> {
    match text.parse() {
        _ if text.is_empty() => Ok(1),
        Ok(count) => Ok(count),
        Err(_) => bail!("\"{text}\" is not a count."),
    }
}
